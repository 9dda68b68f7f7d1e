"""The methods of a whole paper: who answered, each fit, and each analysis of them."""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.checks import counted, whole_number
from bayes_infotuple.analysis.citations import cited_in
from bayes_infotuple.analysis.contrasts.result import Contrast
from bayes_infotuple.analysis.methods_text import in_words, inference_sentences, methods_paragraph
from bayes_infotuple.data.reading_record import Reading
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.posterior import Posterior, require_posterior
from bayes_infotuple.posterior.structure.axes import Axis
from bayes_infotuple.posterior.structure.clusters import Clusters

_MOST_CAUSES = 3


def write_methods(*results: Any, set_aside: Mapping[str, int] | None = None) -> str:
    """A methods section that says what was done and claims nothing more, then its references.

    Square brackets mark what only you can supply.

    Parameters
    ----------
    *results
        Fits, or a dict of them by name; and what `compare_groups`, `Posterior.explain`,
        `Posterior.compare_explanations`, `Posterior.clusters` and `Posterior.axis` return.
    set_aside : dict, optional
        The numbers of answers that you left out yourself, by the reason, which follows "because".
        What `read_rankings` set aside is known already, unless the answers were then sliced.

    Returns
    -------
    str

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> text = bi.write_methods(run.posterior, set_aside={"they took under 0.3 s": 4})
    >>> "We set aside 4 answers because they took under 0.3 s." in text
    True
    """
    text = "\n\n".join(paragraphs(results, set_aside))
    return "\n".join([text, "", "References", *cited_in(text)])


def paragraphs(results: Any, set_aside: Mapping[str, int] | None = None) -> list[str]:
    if not results:
        raise ValueError("give at least one fit or result to describe")
    fits: list[tuple[str, Posterior]] = []
    analyses, readings = [], {}
    for result in results:
        if isinstance(result, Mapping):
            fits += [(f" ({x})", require_posterior(f"fit {x!r}", y)) for x, y in result.items()]
        elif isinstance(result, Posterior):
            fits.append(("", result))
        else:
            analyses.append(_described(result))
        if isinstance(result, Contrast):
            fits.append(("", result.fit))
            readings[id(result.fit)] = result.readings
    found, done = [], list[Posterior]()
    for name, fit in fits:
        if any(fit is other for other in done):
            continue
        if done and fit.data == done[-1].data and fit.model == done[-1].model:
            opening = f"We also fitted the same model to the same answers{name}."
            found.append(" ".join([opening, *inference_sentences(fit)]))
        else:
            is_known = bool(done) and fit.data == done[-1].data
            own = readings.get(id(fit)) or {"": fit.data.reading}
            people = [*_raters(fit.data), *_exclusions(own, None if done else set_aside)]
            opening = f"A further fit{name} used {'the same' if is_known else 'other'} answers."
            sentences = [*[opening] * bool(done), *people * (not is_known), methods_paragraph(fit)]
            found.append(" ".join(sentences))
        done.append(fit)
    return found + list(dict.fromkeys(analyses))


def _raters(data: Rankings) -> list[str]:
    if data.raters is None or not any(data.raters):
        return ["[The answers name no raters. Say who gave them.]"]
    is_named = data.raters != ""
    counts = np.unique(data.raters[is_named], return_counts=True)[1]
    each = f"{counts[0]:,} each"
    if np.ptp(counts):
        each = f"{counts.min():,} to {counts.max():,} each, median {np.median(counts):,.0f}"
    text = f"{counted(len(counts), 'rater')} gave {counted(int(counts.sum()), 'answer')}"
    text += f" ({each})" * (len(counts) > 1)
    text += f", and unnamed raters gave {(~is_named).sum():,} more" * (not is_named.all())
    if data.seconds is not None and np.isfinite(data.seconds).any():
        text += f"; the median answer took {np.nanmedian(data.seconds):.1f} s"
    return [f"In all, {text}."]


def _exclusions(readings: Mapping[str, Reading | None], own: Mapping[str, int] | None) -> list[str]:
    sentences = []
    for group, reading in readings.items():
        whose = f"the answers of {group}" if group else "the answers"
        if reading is None:
            sentences += [f"[Say whether any of {whose} were set aside, and why.]"] * (own is None)
        elif not reading.set_aside:
            sentences.append(f"Nothing was set aside in reading {whose}.")
        else:
            sentences.append(f"In reading {whose} we set aside {reading.set_aside}.")
            sentences += _reasons(reading)
    return sentences + _because(own or {})


def _reasons(reading: Reading) -> list[str]:
    sentences = []
    if reading.n_catch_trials:
        passed = reading.catch_trials.passed.sum() / reading.n_catch_trials
        sentences.append(f"Catch trials showed an item twice, and {passed:.0%} were passed.")
    if len(causes := reading.dropped.cause.value_counts()):
        listed = "; ".join(f"{cause} ({n:,})" for cause, n in causes[:_MOST_CAUSES].items())
        sentences.append(f"The commonest faults of the bad rows were: {listed}.")
    if reading.other_rows:
        sentences.append("The other rows were not queries, or were filtered out [say how].")
    return sentences


def _because(counts: Mapping[str, int], whence: str = "") -> list[str]:
    return [
        f"We set aside {counted(whole_number('each count in set_aside', count, 0), 'answer')}"
        f"{whence} because {reason}."
        for reason, count in counts.items()
    ]


@singledispatch
def _described(result: Any) -> str:
    raise TypeError(f"a {type(result).__name__} is neither a fit nor the result of an analysis")


@_described.register
def _contrast(found: Contrast) -> str:
    groups = " with ".join(
        f"{name} ({counted(row.raters, 'rater')}, {counted(row.answers, 'answer')})"
        for name, row in found.groups.iterrows()
    )
    shared = f"Those in both groups ({found.n_shared_raters:,}) had their own two labels swapped."
    sentences = [
        f"We compared {groups} in {counted(found.layouts.shape[1], 'dimension')} of their space.",
        *_because(found.set_aside, " from this"),
        "We measured each rater's first-order pull on each item, weighted by the pooled "
        "information about its place, and how well their answers fitted that item in other items' "
        "places, allowing each their own sharpness.",
        f"The p-values come from {found.n_permutations:,} random relabellings of raters (seed "
        f"{found.random_seed}).",
        *[shared] * bool(found.n_shared_raters),
        f"The family-wise error rate was held at {100 * found.alpha:g}% over items, and again over "
        "distances, by stepping down (Westfall and Young, 1993).",
        f"Shifts are in units of the root-mean-square distance, after a robust alignment; their "
        f"{found.prob:.0%} intervals use a sandwich variance, clustered by rater.",
    ]
    return " ".join(sentences)


@_described.register
def _explanation(table: pd.DataFrame) -> str:
    if (facts := table.attrs.get("explanation")) is None:
        raise TypeError("this table is not one that explain or compare_explanations returned")
    doubts = "the larger of those over posterior draws and over raters"
    return (
        "By representational similarity analysis (Kriegeskorte et al., 2008), we correlated the "
        f"posterior mean distances with those of {in_words(facts['models'])} "
        f"({facts['method'].capitalize()}). The {facts['prob']:.0%} intervals add the variance "
        f"over resampled items to {doubts if facts['population'] else 'that over posterior draws'}."
        " A model's unique share is the fall in R-squared when it is left out of a regression on "
        "all of them. The ceiling is the correlation expected between the fitted distances and "
        f"the true ones of {'the population' if facts['population'] else 'these raters'}."
    )


@_described.register
def _clusters(found: Clusters) -> str:
    method = (
        "Ward's linkage (Ward, 1963)" if found.linkage == "ward" else f"{found.linkage} linkage"
    )
    counts = found.silhouettes.index
    chosen = f", the number from {counts.min()} to {counts.max()} with the best mean silhouette"
    return (
        f"We clustered the posterior mean distances by {method} into {found.labels.max()} clusters"
        f"{chosen * found.is_count_chosen}. A branch's support is the share of posterior draws "
        "whose own tree had it, and its overlap the mean Jaccard index of its best match there."
    )


@_described.register
def _axis(found: Axis) -> str:
    return (
        f"We fitted {found.name}, known for {found.positions.value.count():,} items, as a "
        "direction by ridge regression, and correlated it with predictions that each left out "
        f"their own item. The {found.prob:.0%} interval is over reweighted items and posterior "
        "draws, and the p-value is from shuffling the values."
    )
