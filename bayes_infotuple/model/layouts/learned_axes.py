"""``dim="auto"``: normal coordinates whose sd falls from each axis to the next.

Axis k has the sd ``layout_size`` s_k, where s_k is proportional to exp(-``axis_decay`` k). The
answers pin the strong axes and leave the weak ones to the prior, so neither the centred form nor
the non-centred one mixes. An axis's free variable has the sd s_k where that is above the answers'
*resolution*, and the resolution where it is below.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.model.layouts.base import Values, learned_variable
from bayes_infotuple.model.layouts.normal import DIMS, NormalLayouts
from bayes_infotuple.model.spec import response_of, typical_value

# The sum of the s_k^2, in units of the variance of the coordinates' prior.
TOTAL_VARIANCE = 3.0
# An optimiser would stall on axes much narrower than the first.
FLOOR = 0.01
# Distances that a layout of size 1 often asks raters to tell apart.
_NEAR, _FAR = np.float64(1.7), np.float64(3.0)


class LearnedAxes(NormalLayouts):
    # The decay moves only over long trajectories, which the strong axes would cut short.
    least_tree_depth = 5
    hyperparameters: tuple[str, ...] = ("layout_size", "axis_decay")

    def axis_sds(self, shared: Mapping[str, Any], xp: Any = np, floor: float = 0) -> Any:
        return _along_axes(shared["layout_size"]) * self._relative_sds(shared, xp, floor)

    def define(self) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        noise = pm.Normal("coordinate_noise", dims=DIMS)
        layout = noise * self.axis_sds(self._define_shared(), pt)
        return pm.Deterministic("coordinates", layout, dims=DIMS)

    def define_for_fitting(self, polar: bool) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        shared = self._define_shared() | {"resolution": pm.Data("resolution", np.float64(1))}
        widths = self._widths(shared, pt)
        return pm.Normal("free", sigma=widths, dims=DIMS) * (self._sds(shared, pt) / widths)

    def sharpness_factor(self, shared: Mapping[str, Any], is_graph: bool = False) -> Any:
        """A smaller layout needs more sharpness to give the same answers, by about this much."""
        scorer, size = response_of(self.spec).scorer, shared["layout_size"] * self.scale
        if response_of(self.spec).is_dot:
            return 1 / size**2
        score: Any = scorer.graph if is_graph else scorer.values
        typical = {name: typical_value(self.spec, name) for name in scorer.similarity.parameters}
        lead = score(size * _NEAR, 1.0, typical) - score(size * _FAR, 1.0, typical)
        # A user's similarity may be flat out here.
        return 1 / (abs(lead) + 1e-3)

    @property
    def identity(self) -> Any:
        return response_of(self.spec).similarity

    def point_at(self, layout: Floats, shared: Mapping[str, Any], polar: bool) -> Values:
        standard = (layout / self._sds(shared).clip(1e-100)).clip(-6, 6)
        return {"free": standard * self._widths(shared), "resolution": shared["resolution"]}

    def expand(self, points: Values, shared: Mapping[str, Any]) -> Values:
        shared = {**points, **shared}
        layouts = points["free"]
        layouts /= self._widths(shared)
        layouts *= self._sds(shared)
        return {"coordinates": layouts, "axis_sds": self.axis_sds(shared)}

    def completed(self, values: Values, rng: np.random.Generator) -> Values:
        """Alignment turns the axes, and their sds would then mean nothing."""
        return {name: x for name, x in values.items() if name != "axis_sds"}

    def penalty(self, layout: Floats, shared: Mapping[str, Any]) -> tuple[float, Floats]:
        pull = self.spread(shared, -1)(layout)
        return float((pull * layout).sum()) / 2, pull

    def spread(self, shared: Mapping[str, Any], power: float) -> Callable[[Floats], Floats]:
        """For point estimates: multiplying a layout by the prior's covariance, to a power."""
        factors = self.typical_sds(shared) ** (2 * power)
        return lambda layout: factors * layout

    def typical_sds(self, shared: Mapping[str, Any]) -> Floats:
        return self.axis_sds(shared, np, FLOOR)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        sds = self._sds(self._draw_shared(count, rng))
        return rng.normal(size=(count, len(self.items), self.n_axes)) * sds

    def _define_shared(self) -> Values:
        return {name: learned_variable(self.spec, name) for name in self.hyperparameters}

    def _draw_shared(self, count: int, rng: np.random.Generator) -> Values:
        return {x: self.spec.priors[x].to_scipy().rvs(count, rng) for x in self.hyperparameters}

    def _ranks(self, shared: Mapping[str, Any], xp: Any) -> Any:
        return xp.arange(self._length_of("dim", xp))

    def _relative_sds(self, shared: Mapping[str, Any], xp: Any = np, floor: float = 0) -> Any:
        # Not the root of a variance, whose slope is NaN once it underflows.
        shape = xp.exp(-_along_axes(shared["axis_decay"]) * self._ranks(shared, xp)) + floor
        return shape * self.scale * (TOTAL_VARIANCE / (shape**2).sum(axis=-1, keepdims=True)) ** 0.5

    def _widths(self, shared: Mapping[str, Any], xp: Any = np) -> Any:
        sds = self._row_sds(shared, xp) * self._relative_sds(shared, xp)[..., None, :]
        return xp.sqrt(xp.sqrt((sds**2) ** 2 + shared["resolution"] ** 4))

    def _sds(self, shared: Mapping[str, Any], xp: Any = np) -> Any:
        return self._row_sds(shared, xp) * self.axis_sds(shared, xp)[..., None, :]

    def _row_sds(self, shared: Mapping[str, Any], xp: Any = np) -> Any:
        """A factor for each of the layout's rows: (..., row, 1)."""
        return 1

    def _length_of(self, dim: str, xp: Any) -> Any:
        """In a graph it is a variable, so that one compiled model serves every size."""
        if xp is np:
            return {"item": len(self.items), "dim": self.n_axes}[dim]
        import pymc as pm

        return pm.modelcontext(None).dim_lengths[dim]


class UnorderedAxes(LearnedAxes):
    """Each axis has a uniform rank of its own, so that swapping two changes nothing.

    Where raters' weights or a Minkowski distance fix the axes, one cannot turn into another, and
    chains that put them in different orders would never agree.
    """

    def point_at(self, layout: Floats, shared: Mapping[str, Any], polar: bool) -> Values:
        ranks = {"rank_noise": self._rank_noise(shared)}
        return super().point_at(layout, shared, polar) | ranks

    def _define_shared(self) -> Values:
        import pymc as pm

        return super()._define_shared() | {"rank_noise": pm.Logistic("rank_noise", dims="dim")}

    def _draw_shared(self, count: int, rng: np.random.Generator) -> Values:
        noise = rng.logistic(size=(count, self.n_axes))
        return super()._draw_shared(count, rng) | {"rank_noise": noise}

    def _rank_noise(self, shared: Mapping[str, Any]) -> Floats:
        return shared.get("rank_noise", logit((np.arange(self.n_axes) + 0.5) / self.n_axes))

    def _ranks(self, shared: Mapping[str, Any], xp: Any) -> Any:
        if xp is np:
            ranks = self.n_axes * expit(self._rank_noise(shared))
        else:
            ranks = self._length_of("dim", xp) * xp.sigmoid(shared["rank_noise"])
        return ranks - ranks.min(axis=-1, keepdims=True)


def _along_axes(value: Any) -> Any:
    return value[..., None] if hasattr(value, "ndim") else value
