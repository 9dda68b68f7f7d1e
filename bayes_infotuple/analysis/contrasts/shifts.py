"""Each group's shift from a shared layout, with the doubt that its raters leave.

There are two stages. The first knows no labels: it finds each unit's pull on the pooled layout, so
relabelling them is an exact test. But pulls are only a first order, which a large shift outruns.
So the second gives the items that stand out a place of their own in each group, and finds the
pulls again from there.
"""

from dataclasses import dataclass

import numpy as np

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.analysis.contrasts.matching import (
    laid_over,
    steady_weights,
    without_rigid_part,
)
from bayes_infotuple.analysis.contrasts.permutation import Design, welch_ratios
from bayes_infotuple.analysis.contrasts.sample import Sample
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.posterior.population.pulls import (
    Pulls,
    degrees_of_freedom,
    errors_of,
    relative_distances,
)
from bayes_infotuple.posterior.population.surface import (
    N_EXTRA,
    Surface,
    WeakPrior,
    joint_mode,
)
from bayes_infotuple.posterior.population.terms import Terms
from bayes_infotuple.response.response import Response

# An item stands out when its squared shift is this many times its noise.
_STANDS_OUT = 4.0


@dataclass(frozen=True)
class Estimates:
    """Quantities in two groups: (quantity, axis) in each."""

    design: Design
    # Each unit's share of its group's information, and that times its own view of the quantities.
    shares: Floats
    pulls: Floats

    @classmethod
    def of(
        cls, design: Design, shares: Floats, starts: list[Floats], steps: list[Floats]
    ) -> "Estimates":
        pulls = np.empty((len(shares), *starts[0].shape))
        for side, (start, step) in enumerate(zip(starts, steps, strict=True)):
            theirs = design.sides == side
            pulls[theirs] = shares[theirs, None, None] * start + step
        return cls(design, shares, pulls)

    def total(self, side: int) -> Floats:
        return self.pulls[self.design.sides == side].sum(axis=0)

    @property
    def gap(self) -> Floats:
        return self.total(1) - self.total(0)

    def errors(self) -> tuple[Floats, float]:
        """Of `gap`, independent by rater (rater, quantity, axis); Welch's degrees of freedom."""
        design = self.design
        errors, spreads, dofs = np.zeros((design.raters.max() + 1, *self.pulls.shape[1:])), [], []
        for side, sign in enumerate((-1, 1)):
            theirs = design.sides == side
            own = errors_of(self.pulls[theirs], self.shares[theirs])
            errors[design.raters[theirs]] += sign * own
            spreads.append((own**2).sum() + 1e-150)
            dofs.append(degrees_of_freedom(self.shares[theirs]))
        welch = sum(spreads) ** 2 / np.divide(np.square(spreads), dofs).sum()
        # A rater who is in both groups gives one error and not two.
        return errors, float(welch * len(errors) / len(design.raters))

    def for_relabelling(self, pooled_shares: Floats) -> tuple[Floats, Floats]:
        """Pulls about the pooled mean, and shares of both groups' information."""
        scales = np.bincount(self.design.sides, pooled_shares)[self.design.sides]
        pulls, shares = self.pulls * scales[:, None, None], self.shares * scales
        return pulls - shares[:, None, None] * pulls.sum(axis=0) / shares.sum(), shares


@dataclass(frozen=True)
class Shifts:
    # The first stage's, by unit.
    pooled_pulls: Floats
    pooled_shares: Floats
    rulers: Floats  # (item, axis, axis), from the pooled answers
    # On the relative scale. The distances are in the order of `np.triu_indices`.
    places: Estimates
    distances: Estimates

    def weighed(self, pulls: Floats) -> Floats:
        """``pulls`` (unit, item, axis), with each direction counting as far as answers can see it.

        Along a thin axis an item is loosely held, so its pulls there are long and mostly noise.
        Under ``dim="auto"`` a shift makes such an axis: the pooled fit lifts the item out of the
        others' space, to suit both groups. Unweighed, that noise would drown the shift.
        """
        return np.einsum("uik,ikl->uil", pulls, self.rulers)


def shifts_of(
    draws: CoordinateDraws, sample: Sample, everyone: Terms, centre: Floats, stand_ins: Ints
) -> Shifts:
    """``centre`` is the shared layout. Each item starts at its ``stand_ins`` (side, item)."""
    data, units, design, power = sample.data, sample.units, sample.design, draws.response.power
    prior, surface = WeakPrior.around(centre), Surface(everyone)
    [start] = joint_mode([surface], prior, [prior.mean])
    pooled = Pulls.at(start, surface, prior, units)
    pulls = without_rigid_part(pooled.by_rater, pooled.layout, np.ones(len(centre)), power == 2)

    stands_out = welch_ratios(pulls, pooled.shares, design, design.sides[None])[0] > _STANDS_OUT
    stands_out |= stand_ins[0] != stand_ins[1]
    is_own = np.append(stands_out.repeat(centre.shape[1]), [True] * N_EXTRA)
    rows = [design.sides[units] == side for side in (0, 1)]
    surfaces = [Surface(Terms(draws, data[theirs])) for theirs in rows]
    # Just short of the stand-in, since a distance of zero has no slope.
    layouts = 0.99 * pooled.layout[stand_ins] + 0.01 * pooled.layout
    modes = joint_mode(surfaces, prior, [np.append(x, start[-N_EXTRA:]) for x in layouts], is_own)
    groups = [
        Pulls.at(mode, surface, prior, np.unique(units[theirs], return_inverse=True)[1])
        for mode, surface, theirs in zip(modes, surfaces, rows, strict=True)
    ]
    shares = np.empty(len(design.sides))
    for side, group in enumerate(groups):
        shares[design.sides == side] = group.shares

    pairs = np.triu_indices(len(centre), k=1)
    found = [relative_distances(x.layout, x.by_rater, *pairs, power) for x in groups]
    starts, steps = ([x[..., None] for x in part] for part in zip(*found, strict=True))
    distances = Estimates.of(design, shares, starts, steps)
    places = _places(design, shares, groups, draws.response)
    return Shifts(pulls, pooled.shares, pooled.rulers(), places, distances)


def _places(design: Design, shares: Floats, groups: list[Pulls], response: Response) -> Estimates:
    """The second group laid over the first, in units of the first's RMS distance."""
    (first, second), can_turn = groups, response.power == 2
    target, layout = (x.layout + x.by_rater.sum(axis=0) for x in groups)
    weights = steady_weights(target, layout, can_turn)
    moved, move = laid_over(second.layout, first.layout, weights, can_turn)
    size = CoordinateDraws.of_layouts(response, first.layout[None]).rms[0]
    starts = [(layout - first.layout.mean(axis=0)) / size for layout in (first.layout, moved)]
    steps = [
        without_rigid_part(step / size, (starts[0] + starts[1]) / 2, weights, can_turn)
        for step in (first.by_rater, second.by_rater @ move)
    ]
    return Estimates.of(design, shares, starts, steps)
