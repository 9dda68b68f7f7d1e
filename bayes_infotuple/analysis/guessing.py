"""Whether answers can be predicted better than by guessing.

No posterior is asked. An approximate one, or a chain that has not mixed, cannot forget an answer,
so its leave-one-out scores would find structure in noise. Quick maps are fitted afresh instead.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bayes_infotuple._support.arrays import Floats, Ints, row_numbers
from bayes_infotuple._support.checks import Seed, generator, share
from bayes_infotuple._support.progress import tracked
from bayes_infotuple._support.threads import single_threaded_blas
from bayes_infotuple.analysis.arguments import model_or_default
from bayes_infotuple.data.comparisons import comparisons_of
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.data.tasks import RATING, tuples_of
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.inference.point import ROUGH_TOLERANCE, Landscape, minimise
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.features import with_featured_items
from bayes_infotuple.model.spec import ModelSpec

_FALSE_ALARMS = 0.01
_FOLDS, _FEWEST_QUERIES, _ENOUGH_QUERIES = 5, 25, 10_000
# Each left-out rating is compared with about this many others.
_PAIRINGS = 4
# One map is fitted at each sharpness, so that no setting is tuned on the answers that judge it.
_SHARPNESSES, _LAPSE, _AXES, _ITERATIONS, _START = (1.0, 2.0, 4.0), 0.1, 12, 60, 0.3
# An accuracy that would be worth having.
_USEFUL = 0.6


@dataclass(frozen=True, repr=False)
class Predictability:
    """The result of `checks.against_guessing`. Printing it gives the verdict.

    Attributes
    ----------
    has_structure : bool or None
        Whether ``p_value`` is below 0.01. None if there are too few queries to tell.
    verdict : str
        The same in words.
    accuracy, lower, upper : float
        The share of the left-out comparisons that were predicted, with an interval. Chance is 0.5.
    p_value : float
        How often raters who guess would be predicted as well.
    """

    has_structure: bool | None
    verdict: str
    accuracy: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan

    def __repr__(self) -> str:
        return self.verdict


_UNTESTED = Predictability(
    None,
    "There are too few answers to test for structure. Telling them from guesses takes "
    f"{_FEWEST_QUERIES} queries about different items, with answers that are not all ties.",
)


def against_guessing(
    data: Rankings,
    *,
    model: EmbeddingModel | None = None,
    prob: float = 0.9,
    random_seed: Seed = 0,
    progressbar: bool = True,
) -> Predictability:
    """Do the answers show any structure? Quick maps predict queries that they have not seen.

    Each fifth of the queries is left out in turn, or fewer fifths of large data. A query's repeats
    are left out with it and count once, as do triplets of the same three items. A full fit
    usually predicts a little better than these maps; `Posterior.score` measures that.

    Parameters
    ----------
    data : Rankings
    model : EmbeddingModel, optional
        The maps use its features, if it has any, and nothing else of it.
    prob : float
        The mass of the accuracy's interval.
    random_seed : int, optional
    progressbar : bool

    Returns
    -------
    Predictability

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> bi.checks.against_guessing(run.rankings).has_structure
    True
    """
    model, prob, rng = model_or_default(model), share("prob", prob), generator(random_seed)
    data = with_featured_items(model, require_rankings("data", data))
    queries = _unrelated_queries(data)
    if (n_queries := queries.max() + 1) < _FEWEST_QUERIES:
        return _UNTESTED
    spec = ModelSpec(
        min(_AXES, len(data.items) - 1),
        features=model.features,
        scale_features=model.scale_features,
    )
    fold_of = rng.permutation(n_queries)[queries] % _FOLDS
    n_folds = min(_FOLDS, math.ceil(_ENOUGH_QUERIES * _FOLDS / n_queries))
    with single_threaded_blas():
        folds = [
            _predicted(spec, data, queries, fold_of == fold, rng)
            for fold in tracked(range(n_folds), "Testing against guessing", n_folds, progressbar)
        ]
    margins, sources = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    if (n_sources := len(np.unique(sources))) < _FEWEST_QUERIES or not np.ptp(margins):
        return _UNTESTED

    def standard_error(values: Floats) -> float:
        # Two folds that predict each other share their luck, which can double the variance.
        overlap = 1 + (n_folds - 1) / (_FOLDS - 1)
        return np.sqrt(overlap * _variance_of_sum(values - values.mean(), sources)) / len(values)

    student, hits = stats.t(n_sources - 1), (np.sign(margins) + 1) / 2
    p_value = float(student.sf(margins.mean() / standard_error(margins)))
    # Hits alone have no variance, but one more query could still be a miss.
    error = max(standard_error(hits), 1 / n_sources)
    lower, upper = (hits.mean() + error * np.array(student.interval(prob))).clip(0, 1)
    return _tested(float(hits.mean()), float(lower), float(upper), p_value, prob)


def _unrelated_queries(data: Rankings) -> Ints:
    """Triplets of the same three items are one: an odd one out is often stored as two of them."""
    tuples, larger = np.sort(tuples_of(data)), np.where(data.tuple_sizes > 3, data.query_ids, -1)
    return row_numbers(np.column_stack([larger, tuples]))


def _predicted(
    spec: ModelSpec, data: Rankings, queries: Ints, is_left_out: Ints, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Each left-out comparison's log odds, and the two queries (comparison, 2) that it rests on."""
    rows = np.flatnonzero(is_left_out)
    rows = rows.repeat(np.where(data.tasks[rows] == RATING, _PAIRINGS, 1))
    left_out = data[rows]
    answers, *ends = comparisons_of(left_out)
    landscape, margins = Landscape(spec, data[~is_left_out], 1.0, _LAPSE), np.zeros(len(answers))
    for sharpness in _SHARPNESSES:
        landscape.sharpness, start = sharpness, _START * landscape.random_layout(rng)
        layout = minimise(landscape, start, _ITERATIONS, ROUGH_TOLERANCE).coordinates
        near, far = (((layout[a] - layout[b]) ** 2).sum(axis=1) for a, b in (ends[:2], ends[2:]))
        margins += sharpness * np.log((far + spec.mu) / (near + spec.mu)) / len(_SHARPNESSES)
    # A choice is one answer, but a rating is compared with that of another pair.
    pairs = np.sort(np.column_stack(ends).reshape(-1, 2, 2)) @ [len(data.items), 1]
    is_rating = (left_out.tasks[answers] == RATING)[:, None]
    return margins, np.where(is_rating, len(data) + pairs, queries[rows[answers], None])


def _variance_of_sum(values: Floats, sources: Ints) -> float:
    """Of values with a mean of zero, of which any two may be alike if they share a source."""
    sums = pd.Series(values).groupby([*np.sort(sources).T]).sum()
    one, other = (sums.index.get_level_values(end).to_numpy() for end in range(2))
    between = sums[one != other]
    by_source = sums.groupby(one).sum().add(between.groupby(level=1).sum(), fill_value=0)
    return float(max((by_source**2).sum() - (between**2).sum(), (sums**2).sum()))


def _tested(
    accuracy: float, lower: float, upper: float, p_value: float, prob: float
) -> Predictability:
    digits = 0 if upper - lower > 0.03 else 1
    evidence = (
        f"Quick maps, fitted with some queries left out, predicted {accuracy:.{digits}%} of the "
        f"comparisons in those ({100 * prob:g}% interval {lower:.{digits}%} to {upper:.{digits}%})"
        f", where guessing gives 50% ({'p < 0.001' if p_value < 0.001 else f'p = {p_value:.2g}'})."
    )
    if has_structure := p_value < _FALSE_ALARMS:
        opening = f"The answers show {'weak ' * (upper < _USEFUL)}structure."
    elif lower > 0.5:
        opening = "The answers hint at structure, but do not show it yet."
    else:
        opening = f"The answers show no structure{' yet' * (upper >= _USEFUL)}."
    return Predictability(has_structure, f"{opening} {evidence}", accuracy, lower, upper, p_value)
