"""Tests that relabel raters.

A *unit* is one rater's answers in one group. Its pull on the pooled layout is found without the
labels, so where groups do not differ, every relabelling is as likely as the true one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.stats import rankdata

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.workers import results_of

# The same split can give a statistic that differs in its last digits.
_DIGITS = 9
# Each task carries all of the pulls to its worker, so there are few.
_TASKS = 16


@dataclass(frozen=True)
class Design:
    raters: Ints  # (unit,)
    sides: Ints  # (unit,): 0 for the first group and 1 for the second

    @cached_property
    def paired(self) -> Ints:
        """The two units (rater, side) of each rater who is in both groups."""
        units = np.full((self.raters.max() + 1, 2), -1)
        units[self.raters, self.sides] = np.arange(len(self.raters))
        return units[(units >= 0).all(axis=1)]

    @cached_property
    def single(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.raters)), self.paired)

    @property
    def smallest_p_value(self) -> float:
        """Exchanging the groups whole changes no statistic, so it halves the distinct splits."""
        n_single, n_second = len(self.single), int(self.sides[self.single].sum())
        splits = math.comb(n_single, n_second) * 2 ** len(self.paired)
        return (1 + (2 * n_second == n_single)) / splits

    def relabelled(self, count: int, rng: np.random.Generator) -> Ints:
        """Sides (1 + count, unit), the true ones first."""
        sides = np.tile(self.sides, (1 + count, 1))
        sides[1:, self.single] = rng.permuted(sides[1:, self.single], axis=1)
        flips = rng.integers(2, size=(count, len(self.paired)))
        sides[1:, self.paired[:, 0]], sides[1:, self.paired[:, 1]] = flips, 1 - flips
        return sides


def overall_p_value(statistics: list[Floats]) -> float:
    """That of no difference at all: the smallest among some (split,), allowing for their number."""
    smallest = rankdata(-np.round(statistics, _DIGITS), "max", axis=1).min(axis=0)
    return float((smallest <= smallest[0]).mean())


def familywise_p_values(
    statistic: Callable[[Ints], Floats], splits: Ints, scheduler: str | None = None
) -> Floats:
    """Each quantity's, allowing for how many there are: Westfall and Young's step-down.

    Each is compared with the largest statistic, in every split, among it and those below it.
    ``statistic`` turns some of the ``splits``, whose first is the true one, to (split, quantity).
    """
    observed = statistic(splits[:1])[0]
    order = np.argsort(observed)
    least = observed[order] - 0.1**_DIGITS * (1 + np.abs(observed[order]))
    count = partial(_times_reached, statistic, order, least)
    counts = np.sum(results_of(count, np.array_split(splits, _TASKS), scheduler), axis=0)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(counts[::-1])[::-1] / len(splits)
    return adjusted


def _times_reached(
    statistic: Callable[[Ints], Floats], order: Ints, least: Floats, splits: Ints
) -> Floats:
    counts = np.zeros(len(order))
    for part in chunks(len(splits), 4 * len(order)):
        counts += (np.maximum.accumulate(statistic(splits[part])[:, order], axis=1) >= least).sum(0)
    return counts


def welch_ratios(pulls: Floats, shares: Floats, design: Design, sides: Ints) -> Floats:
    """For each split and item, the squared gap between the groups' mean pulls over its variance.

    ``pulls`` is (unit, item, axis). Each group has a variance of its own, so that groups of unequal
    size and spread are not mistaken for groups that differ.
    """
    parts = chunks(len(sides), 8 * (pulls[0].size + len(pulls)))
    return np.concatenate([_welch_ratios(pulls, shares, design, sides[part]) for part in parts])


def _welch_ratios(pulls: Floats, shares: Floats, design: Design, sides: Ints) -> Floats:
    members = np.stack([1 - sides, sides]).astype(float)  # (side, split, unit)
    weights = members / (members @ shares)[..., None]
    # Each rater's part in each side's mean, repeated for both of a rater's units.
    parts, (one, other) = weights * shares, design.paired.T
    theirs = parts.copy()
    theirs[..., one] = theirs[..., other] = parts[..., one] + parts[..., other]
    signed = weights[1] - weights[0]

    def summed(by_unit: Floats) -> Floats:
        return np.tensordot(by_unit, pulls, 1)

    def dot(a: Floats, b: Floats) -> Floats:
        return np.einsum("...k,...k->...", a, b)

    means = summed(weights) * np.array([-1.0, 1.0])[:, None, None, None]
    # The sum over raters of |their signed pulls - their parts of the means|^2, multiplied out.
    spread = signed**2 @ dot(pulls, pulls)
    spread += 2 * (signed[:, one] * signed[:, other]) @ dot(pulls[one], pulls[other])
    spread -= 2 * dot(summed(theirs * signed), means).sum(axis=0)
    for a, b in np.ndindex(2, 2):
        spread += dot(parts[a], theirs[b])[:, None] * dot(means[a], means[b])
    gap = means.sum(axis=0)
    return dot(gap, gap) / spread.clip(1e-300)
