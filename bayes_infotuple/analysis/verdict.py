"""Whether an approximation is good enough, in plain words.

docs/reference/checks.md gives the rules.
"""

from collections.abc import Mapping

import pandas as pd

from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.leakage import leak_between
from bayes_infotuple.posterior.posterior import Posterior, kind_of

SD_RATIO_RANGE = (0.8, 1.25)
LEAST_OVERLAP = 0.75
MOST_INFORMATION_LOST = 0.10
# In nats per choice; a smaller loss of log score passes even when it is measurable.
NEGLIGIBLE_LOG_SCORE = 0.005
# And one this large must be ruled out, or few held-out answers would pass anything.
MATERIAL_LOG_SCORE = 0.02
# An overconfident fit loses on rare answers, which a small sample and its standard error both miss.
LEAST_ANSWERS, LEAST_QUERIES = 100, 20
_WORDS = {True: "Good enough", False: "Not good enough", None: "Too few held-out answers to vouch"}


def judge(
    summary: pd.DataFrame,
    fits: Mapping[str, Posterior],
    reference: str,
    lost_at_random: float,
    held_out: Rankings | None,
) -> tuple[pd.DataFrame, str]:
    lines, passes = _caveats(fits, reference, held_out), {}
    floor = summary.information_lost[reference]
    for name, row in summary.drop(index=reference).iterrows():
        low, high = SD_RATIO_RANGE
        findings = {
            "intervals": (
                low <= row.sd_ratio <= high and row.overlap >= LEAST_OVERLAP,
                f"on the relative scale its sds are {row.sd_ratio:.2f} times those of {reference}, "
                f"and the intervals overlap by {row.overlap:.0%} (on the raw scale, which this "
                f"does not vouch for, {row.sd_ratio_raw:.2f} times)",
            ),
            "asking": (
                row.information_lost - floor <= MOST_INFORMATION_LOST,
                f"its favourite queries lose {row.information_lost:.0%} of the information, where "
                f"random ones lose {lost_at_random:.0%} and Monte Carlo noise {floor:.0%}",
            ),
        }
        if held_out is not None:
            findings["prediction"] = (
                _predicts_as_well(row.log_score_diff, row.log_score_diff_se, held_out),
                f"its held-out log score differs by {row.log_score_diff:+.3f} nats an answer, "
                f"with a standard error of {row.log_score_diff_se:.3f}",
            )
        passes[name] = {use: bool(ok) for use, (ok, _) in findings.items()}
        sentences = [f"{_WORDS[ok]} for {use}: {why}." for use, (ok, why) in findings.items()]
        lines.append(f"{name}: {' '.join(sentences)}")
    return pd.DataFrame.from_dict(passes, orient="index").rename_axis("fit"), "\n".join(lines)


def _predicts_as_well(gain: float, error: float, held_out: Rankings) -> bool | None:
    """None where the answers can show neither that it does nor that it does not."""
    choices = held_out.n_choices.mean()
    if gain < -max(2 * error, NEGLIGIBLE_LOG_SCORE * choices):
        return False
    is_enough = len(held_out) >= LEAST_ANSWERS and held_out.query_ids.max() + 1 >= LEAST_QUERIES
    return True if is_enough and gain - 2 * error >= -MATERIAL_LOG_SCORE * choices else None


def _caveats(fits: Mapping[str, Posterior], reference: str, held_out: Rankings | None) -> list[str]:
    standard, caveats = fits[reference], []
    if not kind_of(standard).is_exact:
        caveats.append(f"Caution: the reference, {reference}, is itself an approximation.")
    for name, fit in fits.items():
        if not fit.diagnose(progressbar=False).ok:
            caveats.append(f"Caution: {name} fails its own diagnostics.")
        if fit.model.to_toml() != standard.model.to_toml():
            caveats.append(f"Caution: {name} and {reference} are fits of different models.")
        if fit.data.with_items(standard.items) != standard.data:
            caveats.append(f"Caution: {name} and {reference} are fits of different answers.")
        if held_out is not None and (leak := leak_between(fit.data, held_out)):
            caveats.append(f"Caution: for {name}, {leak}.")
    return caveats
