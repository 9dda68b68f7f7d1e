"""How far each rater's answers move a layout, to first order.

Raters are independent, so the spread of their pulls is the doubt about the population's layout.
It assumes nothing about how raters differ.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.posterior.population.surface import (
    N_EXTRA,
    Surface,
    WeakPrior,
    distance_slopes,
    precision_root,
    summing,
)
from bayes_infotuple.response.distances import pair_distances


@dataclass(frozen=True)
class Pulls:
    layout: Floats  # (item, axis)
    # (rater, item, axis). They sum to the Newton step from the layout that the answers ask for.
    by_rater: Floats
    shares: Floats  # (rater,): of the information
    # The unknowns' information, and the Cholesky factor of that plus the prior's precision.
    information: Floats
    root: Floats

    @classmethod
    def at(cls, unknowns: Floats, surface: Surface, prior: WeakPrior, raters: Ints) -> "Pulls":
        """``raters`` numbers each answer's rater, from 0 with no gaps."""
        linear, layout = surface.linearised(unknowns), surface.layout(unknowns)
        root = precision_root(linear.information, prior.precision)
        by_rater = summing(raters[surface.terms.answers])
        scores = (by_rater @ linear.by_pair @ linear.pair_slopes).toarray()
        steps = cho_solve((root, True), scores.T).T[:, :-N_EXTRA].reshape(-1, *layout.shape)
        amounts = (by_rater @ linear.term_information).clip(1e-12)
        return cls(layout, steps, amounts / amounts.sum(), linear.information, root)

    def rulers(self) -> Floats:
        """(item, axis, axis): the square root of the information about each item's own place."""
        (n_items, n_axes), items = self.layout.shape, np.arange(len(self.layout))
        blocks = self.information[:-N_EXTRA, :-N_EXTRA].reshape(n_items, n_axes, n_items, n_axes)
        values, vectors = np.linalg.eigh(blocks[items, :, items])
        # With lapses, surprising answers can leave a negative curvature.
        return vectors * np.sqrt(np.abs(values))[:, None]


def errors_of(pulls: Floats, shares: Floats) -> Floats:
    """From pulls (rater, ...), independent errors whose squares sum to their total's variance."""
    shares = shares.reshape(-1, *[1] * (pulls.ndim - 1))
    return (pulls - shares * pulls.sum(axis=0)) / np.sqrt((1 - shares).clip(1e-12))


def degrees_of_freedom(shares: Floats) -> float:
    """One less than the number of equally informative raters that these are worth."""
    return max(float(1 / (shares**2).sum()) - 1, 1.0)


def relative_distances(
    layout: Floats, changes: Floats, first: Ints, second: Ints, power: float
) -> tuple[Floats, Floats]:
    """Distances over their RMS, and what small ``changes`` (change, item, axis) add to them."""
    distances = pair_distances(np.ascontiguousarray(layout), first, second, np.array([power]))
    size = np.sqrt((distances**2).mean())
    slopes, relative = distance_slopes(layout, first, second, power), distances / size
    added = (slopes @ changes.reshape(len(changes), -1).T).T / size
    return relative, added - np.outer(added @ relative / len(relative), relative)
