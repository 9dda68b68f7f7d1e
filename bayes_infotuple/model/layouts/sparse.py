"""``axes="sparse"``: each coordinate is a soft ramp of a normal variable with an sd of 1.

That variable's mean is its axis's *level*. The lower the level, the fewer items rise off the ramp's
floor, until an axis that is not needed has none. Axes differ in a mean and not in a scale, so there
is no funnel: the prior's curvature along every coordinate is 1.

A level is minus the ramp of a normal *depth*, and so is negative. Left free, it rises until every
item is off the floor, and such axes can turn into one another, which leaves none of them readable.

Answers see nothing on the floor, and pin a variable that is off it several times more tightly than
the prior does. A step that suits the floor would then be unstable. So fitting moves a variable that
is *stretched* below zero, which brings the two curvatures together and leaves the prior as it is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import roots_hermitenorm

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.model.layouts.base import Layouts, Values
from bayes_infotuple.model.layouts.normal import DIMS
from bayes_infotuple.model.spec import AUTO, ModelSpec

# The mean and sd of a depth. At 1, a sixth of the items are above the ramp's bend.
_DEPTHS, _DEPTHS_WITH_SPARE_AXES = (1.0, 1.0), (2.5, 1.5)
_HIGHEST_START = -0.1
_STRETCH, _BEND = 4.0, 0.3
_MEAN_SLOPE, _HALF_TURN = (_STRETCH + 1) / 2, (_STRETCH - 1) / 2
# A start's zeros are raised to this, which lies 5 sds below the bend.
_FLOOR = 5e-4


def ramp(u: Any) -> Any:
    """About u above 0, and 1 / (16 |u|^3) below. It is like a softplus, but needs no exp or log."""
    root = (u * u + 1) ** 0.5
    return (u + root) ** 2 / (4 * root)


def ramp_and_slope(u: Floats) -> tuple[Floats, Floats]:
    values, squares = ramp(u), u * u + 1
    return values, values * (2 * np.sqrt(squares) - u) / squares


def unramp(x: Floats) -> Floats:
    """With u = sinh(log w), w solves w^3 = 2 x (w^2 + 1), whose one real root is Cardano's."""
    third = 2 * x / 3
    cube_root = np.cbrt(third**3 + x + np.sqrt(x * (x + 2 * third**3)))
    w = third + cube_root + third**2 / cube_root
    return (w - 1 / w) / 2


def _stretched(free: Any) -> tuple[Any, Any]:
    """A hyperbola whose slope is `_STRETCH` below zero and 1 above; and that slope."""
    root = (free * free + _BEND**2) ** 0.5
    return _MEAN_SLOPE * free - _HALF_TURN * root, _MEAN_SLOPE - _HALF_TURN * free / root


def _unstretched(u: Floats) -> Floats:
    return (_MEAN_SLOPE * u + _HALF_TURN * np.sqrt(u * u + _STRETCH * _BEND**2)) / _STRETCH


def depth_prior(spec: ModelSpec) -> tuple[float, float]:
    return _DEPTHS_WITH_SPARE_AXES if spec.dim == AUTO else _DEPTHS


def likeliest_levels(spec: ModelSpec, latent: Floats) -> Floats:
    """Roughly: as if a level were minus its depth, and then capped."""
    mean, sd = depth_prior(spec)
    levels = (latent.sum(axis=0) - mean / sd**2) / (len(latent) + 1 / sd**2)
    return np.minimum(levels, _HIGHEST_START)


def description_of(spec: ModelSpec) -> str:
    return (
        "Axes were sparse and non-negative: each coordinate was g(u), with "
        "u ~ Normal(-g(depth), 1), each axis's depth ~ Normal({:g}, {:g}), and the soft ramp "
        "g(u) = (u + r)^2 / (4r), where r = sqrt(u^2 + 1).".format(*depth_prior(spec))
    )


class SparseAxes(Layouts):
    mean: Floats
    # The levels and the sharpness move only over long trajectories.
    least_tree_depth = 5

    def __init__(self, spec: ModelSpec, items: tuple[str, ...]) -> None:
        super().__init__(spec, items)
        (depth, sd), (nodes, weights) = depth_prior(spec), roots_hermitenorm(40)
        values = ramp(nodes[:, None] - ramp(depth + sd * nodes)).ravel()
        weights = np.kron(weights, weights) / weights.sum() ** 2
        self._typical = float(weights @ values)
        self.mean = np.full((len(items), self.n_axes), self._typical)
        self.scale = float(np.sqrt(weights @ (values - self._typical) ** 2))

    def define(self) -> Any:
        import pymc as pm

        levels = -ramp(pm.Normal("axis_depth", *depth_prior(self.spec), dims="dim"))
        layout = ramp(pm.Normal("latent", levels, 1, dims=DIMS))
        return pm.Deterministic("coordinates", layout, dims=DIMS)

    def define_for_fitting(self, polar: bool) -> Any:
        """Half centred: answers pin a full axis's variables, and its level an empty one's."""
        import pymc as pm

        mean, sd = (pm.Data(name, x) for name, x in self.arrays.items())
        halves = -ramp(pm.Normal("axis_depth", mean, sd, dims="dim")) / 2
        rest, slopes = _stretched(pm.Flat("free", dims=DIMS))
        pm.Potential("latent_prior", (pm.math.log(slopes) - (rest - halves) ** 2 / 2).sum())
        return ramp(rest + halves)

    @property
    def arrays(self) -> Values:
        return dict(zip(("depth_mean", "depth_sd"), np.array(depth_prior(self.spec)), strict=True))

    def point_at(self, layout: Floats, shared: Mapping[str, Any], polar: bool) -> Values:
        latent = unramp(np.where(layout > 0, layout, _FLOOR))
        levels = likeliest_levels(self.spec, latent)
        return {"free": _unstretched(latent - levels / 2), "axis_depth": unramp(-levels)}

    def expand(self, points: Values, shared: Mapping[str, Any]) -> Values:
        # In place, a draw at a time: these are nearly all of a large fit's memory.
        layouts, levels = points["free"], -ramp(points["axis_depth"])
        for draw in np.ndindex(layouts.shape[:2]):
            layouts[draw] = ramp(_stretched(layouts[draw])[0] + levels[draw] / 2)
        return {"coordinates": layouts}

    def penalty(self, layout: Floats, shared: Mapping[str, Any]) -> tuple[float, Floats]:
        """That of the normal prior with the same mean and sd."""
        pull = (layout - self._typical) / self.scale**2
        return float((pull * (layout - self._typical)).sum()) / 2, pull

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        levels = -ramp(rng.normal(*depth_prior(self.spec), (count, 1, self.n_axes)))
        return ramp(rng.normal(levels, size=(count, len(self.items), self.n_axes)))
