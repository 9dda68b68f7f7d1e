"""Whether a known property of the items is a direction of the space.

With many axes, any property can be fitted. So it is judged by ridge regressions that each leave
out the item that they predict.
"""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import Seed, generator, name_some, share
from bayes_infotuple._support.markup import without_mathematics
from bayes_infotuple.data.labels import item_labels, positions_of
from bayes_infotuple.posterior.alignment import centred
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.posterior.tables import size_of, summarise

_DRAWS, _SHUFFLES, _FEWEST_ITEMS = 1000, 1999, 6
# As shares of the layout's sum of squares.
_PENALTIES = np.geomspace(1e-4, 0.3, 12)
_ALMOST_ONE = 1 - 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Axis:
    """The result of `Posterior.axis`. ``plots.embedding(fit, arrows=[axis])`` draws it.

    Attributes
    ----------
    name : str
    correlation, lower, upper : float
        Between the values and their predictions, each made without its own item. The interval is
        over items and draws. For a property that is no direction, it tends to be below zero.
    p_value : float
        The share of shufflings of the values that are predicted as well.
    positions : DataFrame by item
        The given ``value``, and the place along the direction in the values' units: ``mean``,
        ``sd``, ``lower`` and ``upper``. Items without a value are placed too.
    directions : ndarray (draw, dim)
        Unit vectors in the fit's coordinates, one for each of up to 1,000 draws and reweightings
        of the items.
    prob : float
    """

    name: str
    correlation: float
    lower: float
    upper: float
    p_value: float
    positions: pd.DataFrame
    directions: Floats
    prob: float
    # Tells the fit from any other, in whose coordinates the directions would be wrong.
    _first_draw: Floats

    def _verdict(self) -> str:
        return (
            f"The best direction predicts {self.name} for an item left out with a correlation of "
            f"{self.correlation:.2f} ({self.prob:.0%} interval {self.lower:.2f} to "
            f"{self.upper:.2f}; {self.positions.value.count():,} items; p = {self.p_value:.2g})."
        )

    def __repr__(self) -> str:
        return textwrap.fill(self._verdict(), 100)

    def _repr_html_(self) -> str:
        return without_mathematics(f"<p>{html.escape(self._verdict())}</p>")


def axis_of(
    draws: CoordinateDraws, items: tuple[str, ...], values: Any, prob: float, random_seed: Seed
) -> Axis:
    (rows, given), rng = _checked(values, items), generator(random_seed)
    reach = student.ppf((1 + share("prob", prob)) / 2, len(rows) - 2)
    few = draws.thinned(_DRAWS)
    everyone = centred(np.moveaxis(few.coordinates / size_of(few), 2, 0))
    everyone -= everyone[:, rows].mean(axis=1, keepdims=True)
    layouts, target = everyone[:, rows], (given - given.mean()) / given.std()
    mean = layouts.mean(axis=0)
    penalties = _PENALTIES * (mean**2).sum()

    shuffled = np.vstack([target, rng.permuted(np.tile(target, (_SHUFFLES, 1)), axis=1)]).T
    errors = np.array([((_left_out(mean, shuffled, x) - shuffled) ** 2).sum(0) for x in penalties])
    penalty, least = penalties[errors[:, 0].argmin()], errors.min(axis=0)

    predicted = _left_out(mean, target[:, None], penalty)[:, 0]
    weights = rng.dirichlet(np.ones(len(rows)), _DRAWS)
    by_draw = _left_out(layouts, target[:, None], penalty)[..., 0]
    even = np.full(len(rows), 1 / len(rows))
    variance = _fisher_z(predicted, target, weights).var() + _fisher_z(by_draw, target, even).var()
    z = _fisher_z(predicted, target, even) + np.array([0, -reach, reach]) * np.sqrt(variance)

    slopes = _slopes(mean, target, even, penalty)
    places = given.mean() + given.std() * (everyone @ slopes).T
    positions = summarise(places, prob).set_axis(pd.Index(items, name="item"))
    positions.insert(0, "value", pd.Series(given, positions.index[rows]))
    directions = _slopes(layouts, target, weights[: len(layouts)], penalty)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    name, (correlation, lower, upper) = getattr(values, "name", None), np.tanh(z).tolist()
    p_value = float((least <= least[0] * (1 + 1e-9)).mean())
    first = draws.coordinates[..., 0].copy()
    name = "the property" if name is None else str(name)
    return Axis(name, correlation, lower, upper, p_value, positions, directions, prob, first)


def is_axis_of(axis: Any, draws: CoordinateDraws) -> bool:
    return isinstance(axis, Axis) and np.array_equal(axis._first_draw, draws.coordinates[..., 0])


def _checked(values: Any, items: tuple[str, ...]) -> tuple[Ints, Floats]:
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(f"values must be a Series or a dict by item, not {type(values).__name__}")
    known = (values if isinstance(values, pd.Series) else pd.Series(dict(values))).dropna()
    numbers = pd.to_numeric(known.astype(object), errors="coerce").to_numpy(float)
    if (unusable := ~np.isfinite(numbers)).any():
        raise ValueError(
            f"values must be finite numbers, and those of {name_some(known.index[unusable])} are "
            "not; for categories, use fit.explain"
        )
    rows = positions_of(item_labels(known.index), items)
    if len(rows) < _FEWEST_ITEMS or not np.ptp(numbers):
        raise ValueError(f"values must cover at least {_FEWEST_ITEMS} items, and not all be equal")
    return rows, numbers


def _left_out(layouts: Floats, targets: Floats, penalty: float) -> Floats:
    """For centred layouts (..., item, dim), predictions of centred targets (item, target)."""
    turned = np.swapaxes(layouts, -1, -2)
    inverse = np.linalg.solve(turned @ layouts + penalty * np.eye(layouts.shape[-1]), turned)
    leverages = 1 / len(targets) + (turned * inverse).sum(axis=-2)
    return targets - (targets - layouts @ (inverse @ targets)) / (1 - leverages)[..., None]


def _slopes(layouts: Floats, target: Floats, weights: Floats, penalty: float) -> Floats:
    """Of a ridge regression, whose ``weights`` (..., item) sum to one."""
    layouts = layouts - weights[..., None, :] @ layouts
    turned = np.swapaxes(layouts, -1, -2) * weights[..., None, :] * len(target)
    squares = turned @ layouts + penalty * np.eye(layouts.shape[-1])
    return np.linalg.solve(squares, turned @ target[:, None])[..., 0]


def _fisher_z(one: Floats, other: Floats, weights: Floats) -> Floats:
    """Of the weighted correlation over the last axis."""
    a, b = (x - (weights * x).sum(axis=-1, keepdims=True) for x in (one, other))
    ab, aa, bb = ((weights * x).sum(axis=-1) for x in (a * b, a * a, b * b))
    return np.arctanh((ab / np.sqrt(aa * bb)).clip(-_ALMOST_ONE, _ALMOST_ONE))
