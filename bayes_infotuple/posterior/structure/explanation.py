"""Representational similarity analysis, with three sources of doubt.

Every statistic is measured on the posterior mean distances. Its variance is that over resampled
items, plus the larger of those over draws and over raters, which both hold the answers' noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from scipy.stats import t as student

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import Seed, flag, generator, one_of, share
from bayes_infotuple._support.progress import announce
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import CoordinateDraws, spread_pairs
from bayes_infotuple.posterior.population.distances import (
    RaterDoubt,
    has_enough_raters,
    rater_doubt,
)
from bayes_infotuple.posterior.structure.candidates import Candidate, candidates_of

_DRAWS, _RESAMPLES = 200, 500
_FEWEST_ITEMS = 6
_ALMOST_ONE = 1 - 1e-12


@dataclass(frozen=True)
class Explanation:
    """Each statistics array is (..., 2, model): the correlations, then the unique shares."""

    candidates: dict[str, Candidate]
    point: Floats
    by_items: Floats
    by_draws: Floats
    by_raters: Floats  # one for each rater's error; none without them
    dofs: tuple[float, float]  # of items and of raters
    ceiling: float
    facts: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return list(self.candidates)

    def table(self, held_out: Rankings | None) -> pd.DataFrame:
        def steadied(statistics: Floats) -> Floats:
            return np.arctanh(statistics[..., 0, :].clip(-_ALMOST_ONE, _ALMOST_ONE))

        lower, upper = np.tanh(self._interval(steadied))
        least, most = self._interval(lambda statistics: statistics[..., 1, :]).clip(0, 1)
        columns = {"correlation": self.point[0], "lower": lower, "upper": upper}
        columns |= {"unique": self.point[1], "unique_lower": least, "unique_upper": most}
        table = pd.DataFrame(columns, pd.Index(self.names, name="model"))
        table["ceiling"], table.attrs["explanation"] = self.ceiling, self.facts
        if held_out is not None:
            scores = [candidate.accuracy(held_out) for candidate in self.candidates.values()]
            table[["accuracy", "accuracy_se"]] = scores
        return table

    def differences(self) -> pd.DataFrame:
        if len(self.names) < 2:
            raise ValueError("a comparison needs at least two models")
        one, other = np.transpose(list(permutations(range(len(self.names)), 2)))

        def gaps(statistics: Floats) -> Floats:
            return statistics[..., 0, one] - statistics[..., 0, other]

        (lower, upper), names = self._interval(gaps), pd.Index(self.names, name="model")
        index = pd.MultiIndex.from_arrays([names[one], names[other].rename("other")])
        table = pd.DataFrame(
            {"difference": gaps(self.point), "lower": lower, "upper": upper}, index
        )
        table.attrs["explanation"] = self.facts
        return table

    def _interval(self, measure: Any) -> Floats:
        items, others = measure(self.by_items).var(axis=0), measure(self.by_draws).var(axis=0)
        if len(self.by_raters):
            others = np.maximum(others, len(self.by_raters) * measure(self.by_raters).var(axis=0))
        variance = items + others + 1e-100
        dof = 1 / (
            (items / variance) ** 2 / self.dofs[0] + (others / variance) ** 2 / self.dofs[1] + 1e-6
        )
        reach = student.ppf((1 + self.facts["prob"]) / 2, dof) * np.sqrt(variance)
        return measure(self.point) + np.array([-reach, reach])


def explanation_of(
    draws: CoordinateDraws,
    data: Rankings,
    models: Any,
    method: str,
    population: bool | None,
    prob: float,
    random_seed: Seed,
    progressbar: bool,
) -> Explanation:
    candidates = candidates_of(models, data.items)
    is_ranked = one_of("method", method, ("spearman", "pearson")) == "spearman"
    population = has_enough_raters(data) if population is None else flag("population", population)
    facts = {"method": method, "prob": share("prob", prob), "population": population}
    if (n_items := draws.n_items) < _FEWEST_ITEMS:
        raise ValueError(f"a claim about items needs at least {_FEWEST_ITEMS}, not {n_items}")
    everything, rng = np.triu_indices(n_items, k=1), generator(random_seed)
    for name, candidate in candidates.items():
        if not np.ptp(candidate.matrix[everything]):
            raise ValueError(f"the model {name!r} puts every pair of items equally far apart")

    def statistics(columns: Any) -> Floats:
        return _statistics(correlations(np.asarray(columns), is_ranked))

    with announce("Explaining the distances", progressbar):
        matrices = [draws.mean_matrix(), *(x.matrix for x in candidates.values())]
        # Among many items some pairs stand for all, which can only widen an interval.
        first, second = spread_pairs(n_items)
        columns, few = np.array([x[first, second] for x in matrices]), draws.thinned(_DRAWS)
        drawn: list[Floats] = [few.between(first, second) / few.rms]
        drawn += [x.drawn(first, second, rng.permutation(few.n_draws)) for x in candidates.values()]
        doubt = rater_doubt(draws, data, first, second) if population else None
        relative = drawn[0].mean(axis=1)
        return Explanation(
            candidates,
            statistics([x[everything] for x in matrices]),
            np.array([statistics(columns[:, x]) for x in _resamples(first, second, n_items, rng)]),
            np.array([statistics([x[:, draw] for x in drawn]) for draw in range(few.n_draws)]),
            np.array(
                [statistics([relative + x, *columns[1:]]) for x in (doubt.errors if doubt else ())]
            ),
            (n_items - 1, doubt.dof if doubt else np.inf),
            _ceiling(drawn[0], doubt, is_ranked, rng),
            facts | {"models": list(candidates)},
        )


def correlations(rows: Floats, is_ranked: bool) -> Floats:
    """Between rows. One that is constant, as a rare category can be in a resample, has none."""
    rows = rankdata(rows, axis=1) if is_ranked else rows
    centred = rows - rows.mean(axis=1, keepdims=True)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-150)
    return unit @ unit.T


def _statistics(matrix: Floats) -> Floats:
    """From the correlations among the fit, which is first, and the models."""

    def explained(models: Ints) -> float:
        weights = np.linalg.lstsq(matrix[np.ix_(models, models)], matrix[models, 0], 1e-10)[0]
        return float(weights @ matrix[models, 0])

    models = np.arange(1, len(matrix))
    without = [explained(np.delete(models, k)) if len(models) > 1 else 0 for k in models - 1]
    return np.array([matrix[0, 1:], (explained(models) - np.array(without)).clip(0)])


def _resamples(first: Ints, second: Ints, n_items: int, rng: np.random.Generator) -> Iterator[Ints]:
    """The pairs among items drawn with replacement. No item is paired with a copy of itself."""
    for counts in rng.multinomial(n_items, np.full(n_items, 1 / n_items), _RESAMPLES):
        if np.count_nonzero(counts) > 2:
            yield np.arange(len(first)).repeat(counts[first] * counts[second])


def _ceiling(
    drawn: Floats, doubt: RaterDoubt | None, is_ranked: bool, rng: np.random.Generator
) -> float:
    """How well the true distances would correlate with the fitted ones.

    Each draw (pair, draw) is a possible truth for these raters. Where raters disagree, the
    population's lies further off, by a random mixture of their errors.
    """
    truths, mean = drawn.T, drawn.mean(axis=1)
    if doubt is not None:
        scale = np.sqrt(max(float(doubt.excess.sum()), 0) / ((doubt.errors**2).sum() + 1e-300))
        truths = truths + scale * rng.normal(size=(len(truths), len(doubt.errors))) @ doubt.errors
    return float(np.mean([correlations(np.array([mean, x]), is_ranked)[0, 1] for x in truths]))
