"""Approximate posteriors against the exact one."""

from __future__ import annotations

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import Floats, evenly_spaced
from bayes_infotuple._support.checks import (
    Seed,
    generator,
    name_some,
    next_seed,
    one_of,
    share,
    whole_number,
)
from bayes_infotuple._support.markup import without_mathematics
from bayes_infotuple._support.progress import tracked
from bayes_infotuple.analysis import agreement
from bayes_infotuple.analysis.arguments import true_points
from bayes_infotuple.analysis.checks import reliability
from bayes_infotuple.analysis.verdict import judge
from bayes_infotuple.data.labels import positions_of
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import rms_distance
from bayes_infotuple.posterior.posterior import Posterior, draws_of, kind_of, require_posterior
from bayes_infotuple.posterior.prediction import answer_log_scores, score_answers

Fits = Posterior | Mapping[str, Posterior] | Sequence[Posterior]

_JUDGING_DRAWS, _ASKING_DRAWS = 1000, 500
_OTHER_ANSWERS = (
    "These fits are of different answers, so their gaps do not show that any raters differ: each "
    "fit's intervals speak only of its own. To compare groups or conditions, use compare_groups."
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare_posteriors`. docs/reference/checks.md defines every column.

    Attributes
    ----------
    reference : str
        The fit that the others are measured against.
    summary : DataFrame
        One row per fit.
    pairs : DataFrame
        Indexed by (fit, item, other), on the relative scale.
    information : DataFrame
        One row per candidate query and one column per fit, in nats.
    calibration : DataFrame or None
        `checks.reliability` for each fit, given held-out answers.
    good_enough : DataFrame
        For each other fit, whether it is shown to serve for intervals, asking and prediction.
    verdict : str
        The same in words.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> comparison = bi.compare_posteriors({"fit": run.posterior, "itself": run.posterior})
    >>> comparison.summary.sd_ratio.to_dict()
    {'fit': 1.0, 'itself': 1.0}
    """

    reference: str
    summary: pd.DataFrame
    pairs: pd.DataFrame
    information: pd.DataFrame
    calibration: pd.DataFrame | None
    good_enough: pd.DataFrame
    verdict: str

    def plot(self, *, ax: Any = None) -> Any:
        """Means, standard deviations and information against the reference's, on three axes."""
        from bayes_infotuple.analysis.drawing.statistics import comparison

        return comparison(self.pairs, self.information, self.reference, ax)

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.summary.T.to_string(float_format='{:.3f}'.format)}"

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{line}</p>" for line in html.escape(self.verdict).split("\n"))
        table = self.summary.T.to_html(float_format="{:.3f}".format, na_rep="", border=0)
        return without_mathematics(f"{lines}{table}")


def compare_posteriors(
    fits: Mapping[str, Posterior] | Sequence[Posterior],
    *,
    held_out: Rankings | None = None,
    truth: pd.DataFrame | None = None,
    reference: str | None = None,
    tuple_size: int | None = None,
    prob: float = 0.9,
    random_seed: Seed = 0,
    progressbar: bool = True,
) -> Comparison:
    """Measure fits of the same items against a reference, and say if they are good enough.

    Distances are compared on the relative scale: each draw divided by its own RMS distance. To ask
    whether groups of raters differ, use `compare_groups`.

    Parameters
    ----------
    fits : dict of str to Posterior
    held_out : Rankings, optional
        Adds predictive scores and calibration.
    truth : DataFrame, optional
        True coordinates, indexed by item. Adds the intervals' coverage.
    reference : str, optional
        By default the first MCMC fit, or else the first.
    tuple_size : int, optional
        Of the candidate queries; 5 by default.
    prob : float
        The mass of the equal-tailed intervals.
    random_seed : int
        Picks the candidates, and the pairs where there are more than 2,000.
    progressbar : bool

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> narrow = run.posterior.model.fit(run.rankings, "gaussian", sigma=0.1, random_seed=0)
    >>> comparison = bi.compare_posteriors({"narrow": narrow, "wide": run.posterior})
    >>> comparison.good_enough.intervals.to_dict()
    {'wide': False}
    """
    fits = named_fits(fits)
    if len(fits) < 2:
        raise ValueError("compare_posteriors needs at least two fits")
    reference = one_of("reference", main_fit(fits) if reference is None else reference, fits)
    items, rng = fits[reference].items, generator(random_seed)
    size = min(5, len(items)) if tuple_size is None else tuple_size
    whole_number("tuple_size", size, 3, len(items))
    for name, fit in fits.items():
        (response := kind_of(fit).response).check_tuple_size(size)
        if not all(kind_of(other).response.is_dot for other in fits.values()):
            response.refuse_dot("fits whose distances mean another thing", "use compare_models")
        if truth is not None:
            response.refuse_dot("truth=, whose distances are Euclidean", "leave it out")
        if odd := set(fit.items) ^ set(items):
            raise ValueError(
                f"{name!r} and {reference!r} are fits of different items: {name_some(sorted(odd))}"
            )
    share("prob", prob)
    if truth is not None:
        true_points(truth, items)
    if held_out is not None:
        held_out = require_rankings("held_out", held_out).with_items(items)
        logs = {
            name: answer_log_scores(draws_of(fit), held_out.with_items(fit.items))
            for name, fit in tracked(fits.items(), "Predicting", len(fits), progressbar)
        }

    yardstick = _Yardstick(fits[reference], size, prob, rng)
    rows, pairs, scores, calibration = {}, {}, {}, {}
    for name, fit in tracked(fits.items(), "Comparing", len(fits), progressbar):
        pairs[name], scores[name], rows[name] = yardstick.measure(fit, truth)
        if held_out is not None:
            calibration[name] = reliability(fit, held_out)
            rows[name] |= _prediction(fit, logs[name], logs[reference], held_out, calibration[name])
    summary = pd.DataFrame.from_dict(rows, orient="index").rename_axis("fit")
    good_enough, verdict = judge(summary, fits, reference, yardstick.lost_at_random, held_out)
    if (n_compared := len(yardstick.first)) < (n_pairs := math.comb(len(items), 2)):
        verdict += f"\nIntervals were compared on a random {n_compared:,} of the {n_pairs:,} pairs."
    if any(fit.data.with_items(items) != fits[reference].data for fit in fits.values()):
        verdict += f"\n{_OTHER_ANSWERS}"
    return Comparison(
        reference,
        summary,
        pd.concat(pairs, names=["fit"]),
        pd.DataFrame({name: s.ravel() for name, s in scores.items()} | yardstick.judged(reference)),
        pd.concat(calibration, names=["fit"]) if calibration else None,
        good_enough,
        verdict,
    )


def named_fits(fits: Fits) -> dict[str, Posterior]:
    """Unnamed fits go by their methods."""
    if isinstance(fits, Mapping):
        named = {str(name): require_posterior(f"fit {name!r}", fit) for name, fit in fits.items()}
    else:
        listed: Any = fits if isinstance(fits, list | tuple) else [fits]
        methods = [require_posterior("each fit", fit).method for fit in listed]
        named = {
            method if methods.count(method) == 1 else f"{method} {number}": fit
            for number, (method, fit) in enumerate(zip(methods, listed, strict=True), start=1)
        }
    if not named:
        raise ValueError("no fits were given")
    return named


def main_fit(fits: Mapping[str, Posterior]) -> str:
    return max(fits, key=lambda x: (kind_of(fits[x]).is_exact, not kind_of(fits[x]).sampler))


class _Yardstick:
    """The reference's draws at the chosen pairs, and its judgement of the candidate queries."""

    def __init__(self, fit: Posterior, size: int, prob: float, rng: np.random.Generator) -> None:
        self.fit, self.prob, draws = fit, prob, draws_of(fit)
        self.first, self.second = agreement.sample_pairs(len(fit.items), rng)
        raw = draws.between(self.first, self.second)
        self.relative, self.raw_sd = raw / draws.rms, raw.std(axis=1)
        self.candidates = agreement.CandidateSet.sample(len(fit.items), size, next_seed(rng))
        # Half the draws judge. The reference asks with the other half, so its own row shows how
        # much information Monte Carlo noise alone appears to lose.
        halves = np.array_split(np.arange(max(2, draws.n_draws)) % draws.n_draws, 2)
        judges, self.askers = (
            draws.take(half[evenly_spaced(len(half), count)])
            for half, count in zip(halves, (_JUDGING_DRAWS, _ASKING_DRAWS), strict=True)
        )
        self.information = self.candidates.information(judges, np.arange(len(fit.items)))
        best = self.information.max(axis=1).mean()
        self.lost_at_random = float(1 - self.information.mean() / best) if best > 0 else 0.0

    def judged(self, name: str) -> dict[str, Floats]:
        return {name: self.information.ravel()}

    def measure(
        self, fit: Posterior, truth: pd.DataFrame | None
    ) -> tuple[pd.DataFrame, Floats, dict[str, Any]]:
        draws, own = draws_of(fit), positions_of(self.fit.items, fit.items)
        first, second = own[self.first], own[self.second]
        raw = draws.between(first, second)
        pairs = agreement.distance_agreement(raw / draws.rms, self.relative, self.prob)
        labels = np.array(fit.items, dtype=object)
        pairs.index = pd.MultiIndex.from_arrays(
            [labels[first], labels[second]], names=["item", "other"]
        )
        askers = self.askers if fit is self.fit else draws.thinned(_ASKING_DRAWS)
        scores = self.candidates.information(askers, own)
        row = {
            "seconds": np.nan if fit.seconds is None else fit.seconds,
            "absolute_bias": pairs.bias.abs().mean(),
            "sd_ratio": pairs.sd_ratio.median(),
            "sd_ratio_raw": np.median(raw.std(axis=1) / self.raw_sd),
            "overlap": pairs.overlap.mean(),
            "wasserstein": pairs.wasserstein.mean(),
            **agreement.asking_agreement(scores, self.information),
            **draws.own_measures(first, second, self.relative),
        }
        if truth is not None:
            points = true_points(truth, fit.items)
            distances = np.linalg.norm(points[first] - points[second], axis=1)
            rms = rms_distance(points)
            row["coverage"] = agreement.coverage(raw / draws.rms, distances / rms, self.prob)
            row["coverage_raw"] = agreement.coverage(raw, distances, self.prob)
        return pairs, scores, row


def _prediction(
    fit: Posterior, ours: Floats, theirs: Floats, held_out: Rankings, calibration: pd.DataFrame
) -> dict[str, float]:
    """``ours`` and ``theirs`` are the answers' log scores, by the fit and its reference."""
    gaps, score = ours - theirs, score_answers(draws_of(fit), held_out.with_items(fit.items), ours)
    by_query = np.bincount(held_out.query_ids, gaps - gaps.mean())
    errors = (calibration.observed - calibration.predicted).abs()
    return {
        "accuracy": score.accuracy,
        "log_loss": score.log_loss,
        "log_score": score.log_score,
        "log_score_diff": float(gaps.mean()),
        "log_score_diff_se": float(np.sqrt((by_query**2).sum()) / len(gaps)),
        "calibration_error": float(np.average(errors, weights=calibration.pairs)),
    }
