"""Distances between pairs of items: Minkowski's, (sum over axes of |gap|^power)^(1 / power).

The power `DOT` stands for a dot product. The distance is then exp(-x.y / 2), and zero from an item
to itself. It falls as items grow alike, but it is no metric, and moving the origin changes it.
"""

import math
from typing import Any

import numpy as np

from bayes_infotuple._kernels.compiled import kernel, model_kernel, unfused_kernel
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import finite_number, one_of
from bayes_infotuple.response import DISTANCES
from bayes_infotuple.response.similarity_twins import TINY

DOT = 0.0
_MAX_POWER = 20


def power_of(distance: Any) -> float:
    if isinstance(distance, str):
        return DISTANCES[one_of("distance, unless it is a Minkowski power,", distance, DISTANCES)]
    if not 1 <= (power := finite_number("distance", distance)) <= _MAX_POWER:
        raise ValueError(
            f"a Minkowski distance needs a power from 1 to {_MAX_POWER}, not {power:g}"
        )
    return power


def axis_terms(one: Floats, other: Floats, power: float) -> Floats:
    """What each axis adds to the sum from which `from_terms` makes a distance."""
    return one * other if power == DOT else np.abs(one - other) ** power


def from_terms(totals: Floats, power: float) -> Floats:
    return np.exp(-totals / 2) if power == DOT else totals.clip(1e-300) ** (1 / power)


def distance_graph(coordinates: Any, first: Any, second: Any, power: Any) -> Any:
    """The definition, in PyTensor."""
    import pytensor.tensor as pt

    one, other, is_dot = coordinates[first], coordinates[second], pt.eq(power[0], DOT)
    # The case that is not taken must stay finite, or its gradient would spoil the other's.
    p, products = power[0] + 2 * is_dot, is_dot * (one * other).sum(axis=1)
    minkowski = ((abs(one - other) ** p).sum(axis=1) + TINY) ** (1 / p)
    return pt.where(is_dot, pt.neq(first, second) * pt.exp(-products / 2), minkowski)


@model_kernel
def pair_distances(coordinates: Floats, first: Ints, second: Ints, power: Floats) -> Floats:
    distances, p = np.empty(len(first)), power[0]
    if p == DOT:
        for pair in range(len(first)):
            a, b, total = np.uintp(first[pair]), np.uintp(second[pair]), 0.0
            for axis in range(coordinates.shape[1]):
                total += coordinates[a, axis] * coordinates[b, axis]
            distances[pair] = 0.0 if a == b else math.exp(-0.5 * total)
        return distances
    for pair in range(len(first)):
        a, b, total = np.uintp(first[pair]), np.uintp(second[pair]), TINY
        for axis in range(coordinates.shape[1]):
            gap = abs(coordinates[a, axis] - coordinates[b, axis])
            total += gap * gap if p == 2 else gap if p == 1 else gap**p
        distances[pair] = math.sqrt(total) if p == 2 else total if p == 1 else total ** (1 / p)
    return distances


@unfused_kernel
def coordinate_gradient(
    by_distance: Floats,
    distances: Floats,
    coordinates: Floats,
    first: Ints,
    second: Ints,
    power: Floats,
) -> Floats:
    """The chain rule through `pair_distances`: d d / d gap = sign(gap) |gap / d|^(power - 1)."""
    gradient, p = np.zeros(coordinates.shape), power[0]
    if p == DOT:
        for pair in range(len(first)):
            a, b = np.uintp(first[pair]), np.uintp(second[pair])
            by_product = -0.5 * by_distance[pair] * distances[pair]
            for axis in range(coordinates.shape[1]):
                gradient[a, axis] += by_product * coordinates[b, axis]
                gradient[b, axis] += by_product * coordinates[a, axis]
        return gradient
    for pair in range(len(first)):
        a, b, scale = np.uintp(first[pair]), np.uintp(second[pair]), 1.0 / distances[pair]
        for axis in range(coordinates.shape[1]):
            slope = (coordinates[a, axis] - coordinates[b, axis]) * scale
            if p != 2:
                slope = np.sign(slope) * (1.0 if p == 1 else abs(slope) ** (p - 1))
            gradient[a, axis] += by_distance[pair] * slope
            gradient[b, axis] -= by_distance[pair] * slope
    return gradient


@kernel
def distances_by_draw(coordinates: Floats, first: Ints, second: Ints, power: float) -> Floats:
    """From coordinates (item, dim, draw), distances (pair, draw)."""
    _, dim, n_draws = coordinates.shape
    distances = np.zeros((len(first), n_draws))
    for pair in range(len(first)):
        a, b, totals = coordinates[first[pair]], coordinates[second[pair]], distances[pair]
        # Apart, so that the usual loops are vectorised.
        if power == 2:
            for axis in range(dim):
                for draw in range(n_draws):
                    totals[draw] += (a[axis, draw] - b[axis, draw]) ** 2
            for draw in range(n_draws):
                totals[draw] = math.sqrt(totals[draw])
            continue
        if power == DOT:
            if first[pair] != second[pair]:
                for axis in range(dim):
                    for draw in range(n_draws):
                        totals[draw] += a[axis, draw] * b[axis, draw]
                for draw in range(n_draws):
                    totals[draw] = math.exp(-0.5 * totals[draw])
            continue
        for draw in range(n_draws):
            for axis in range(dim):
                gap = abs(a[axis, draw] - b[axis, draw])
                totals[draw] += gap if power == 1 else gap**power
            totals[draw] = totals[draw] if power == 1 else totals[draw] ** (1 / power)
    return distances
