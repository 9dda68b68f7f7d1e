"""As `fused_logp`, for many answers among many items, whatever the task, and along many axes.

Each option is scored by its own pairs. The vectors run along a pair's axes while it is measured,
and across 64 answers while they are judged. Both are in float32, which moves an answer's log
probability by about 1e-6, and keeps a layout and its gradient in the processor's cache.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import perm

from bayes_infotuple._kernels.compiled import model_kernel
from bayes_infotuple._kernels.elementary import exp, log
from bayes_infotuple._kernels.lanes import SINGLE_LANES, filled, lane_sum, load, new_table, store
from bayes_infotuple._kernels.strips import zero_rows
from bayes_infotuple._kernels.transposes import AXES_AT_ONCE
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.data.tasks import by_shape, trait_of
from bayes_infotuple.response.distances import DOT
from bayes_infotuple.response.fused import choices_logp
from bayes_infotuple.response.pair_rows import (
    measure_pairs,
    measure_triangles,
    pull_pairs,
    pull_triangles,
)
from bayes_infotuple.response.response import Response
from bayes_infotuple.response.similarity_twins import dissimilarity

# With fewer, a fit is soon over by the kernels that round nothing.
LEAST_ANSWERS = 20_000
# The number of a longer one's orders nears the end of float32's range.
_LONGEST_TUPLE = 20
# Where each possible pair is scored more often than this, it is quicker to measure each once.
_MOST_REPEATS = 4
# Smaller coordinates count as 0. Their squares would be subnormal, which some processors crawl on.
_NEGLIGIBLE = 1e-15


def suits_pairs(response: Response, data: Rankings, n_axes: int) -> bool:
    """Whether `paired_logp` is a twin of this response on these answers, and the quickest."""
    if len(data) < LEAST_ANSWERS or data.tuple_sizes.max() > _LONGEST_TUPLE:
        return False
    if response.scorer.twin is None or not response.chooses_in_turn(data):
        return False
    has_heads = trait_of(data.tasks, "has_head").all()
    is_narrow = n_axes <= AXES_AT_ONCE and has_heads and response.can_fuse(data)
    pairs_recur = data.tuple_sizes.sum() > _MOST_REPEATS * len(data.items) ** 2 / 2
    return response.power in (DOT, 2) and not is_narrow and not pairs_recur


class PairBlocks(NamedTuple):
    """Answers, 64 to a block. A block has one rater, one task and one shape of answer."""

    # (block, 6): rater; task; how many options, choices and pairs an option; and 1 for triangles
    shapes: Ints
    ends: Ints  # (row, lane): two rows for each pair, option by option in the answer's order
    counts: Floats  # (block, lane): 1, or 0 in a spare lane
    chance: Floats  # (block,): the probability of guessing an answer
    blends: Floats  # (block,): an option's log score over the sum of its pairs'

    @classmethod
    def of(
        cls, data: Rankings, raters: Ints | None = None, tasks: Ints | None = None
    ) -> "PairBlocks":
        given = [np.zeros(len(data), np.int64) if x is None else x for x in (raters, tasks)]
        parts = []
        for task, rows, tuples, _ in by_shape(data):
            pairs = np.stack(task.scored_pairs(tuples, task.options(tuples)), axis=-1)
            is_triangle = not task.has_head and tuples.shape[1] == 3
            shape = pairs.shape[1], data.n_choices[rows[0]], pairs.shape[2], is_triangle
            blend = task.blend_weight(tuples.shape[1]) or 1.0
            ends, own = pairs.reshape(len(rows), -1), given[0][rows]
            # In this order, one of an answer's items is already in the nearest cache.
            order = np.lexsort([ends[:, 1], ends[:, 0], own])
            for theirs in np.split(order, np.flatnonzero(np.diff(own[order])) + 1):
                whose = own[theirs[0]], given[1][rows[0]]
                parts.append(cls._in_blocks(ends[theirs], (*whose, *shape), blend))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def _in_blocks(cls, ends: Ints, shape: tuple[int, ...], blend: float) -> "PairBlocks":
        n_blocks = -(-len(ends) // SINGLE_LANES)
        answers = np.arange(SINGLE_LANES * n_blocks).reshape(n_blocks, -1)
        rows = ends[answers % len(ends)].swapaxes(1, 2).reshape(-1, SINGLE_LANES).astype(np.int32)
        chance, blends = (np.full(n_blocks, x) for x in (1 / perm(*shape[2:4]), blend))
        counts = np.ascontiguousarray(answers < len(ends), np.float32)
        return cls(np.tile(np.array(shape, np.int64), (n_blocks, 1)), rows, counts, chance, blends)


@model_kernel
def paired_logp(
    layouts: Floats,
    sharpness: Floats,
    lapse: Floats,
    twin: Floats,
    power: Floats,
    shapes: Ints,
    ends: Ints,
    counts: Floats,
    chance: Floats,
    blends: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The total (1,), and its gradients in ``layouts`` (rater, item, dim), sharpness and lapse.

    Each has one entry for all, or one a rater; ``sharpness`` is (rater, task).
    """
    ends, counts = np.ascontiguousarray(ends), np.ascontiguousarray(counts)
    (n_layouts, n_items, dim), total, is_dot = layouts.shape, np.zeros(1), power[0] == DOT
    points, by_point = zero_rows(n_layouts * n_items, dim), zero_rows(n_layouts * n_items, dim)
    for layout in range(n_layouts):
        for item in range(n_items):
            for axis in range(dim):
                value = layouts[layout, item, axis]
                points[layout * n_items + item, axis] = value * (abs(value) > _NEGLIGIBLE)
    by_sharpness, by_lapse = np.zeros(sharpness.shape), np.zeros(len(lapse))

    width = 0
    for block in range(len(shapes)):
        width = max(width, shapes[block, 2] * shapes[block, 4])
    spans, unlikeness = new_table(width, counts), new_table(width, counts)
    chosen, passed = new_table(width, counts), new_table(width, counts)
    zero, offset, row = filled(spans, 0.0), max(twin[1], _NEGLIGIBLE**2), 0

    for block in range(len(shapes)):
        rater, task = shapes[block, 0], shapes[block, 1]
        size, n_choices, n_terms = shapes[block, 2], shapes[block, 3], shapes[block, 4]
        origin, is_triangle = min(rater, n_layouts - 1) * n_items, shapes[block, 5]
        own_sharpness, own_lapse = min(rater, len(sharpness) - 1), min(rater, len(lapse) - 1)
        exponent, guessing = -sharpness[own_sharpness, task] * blends[block], lapse[own_lapse]

        own_points, own_ends = points[origin:], ends[row : row + 2 * size * n_terms]
        if is_triangle:
            measure_triangles(own_points, own_ends, is_dot, spans)
        else:
            measure_pairs(own_points, own_ends, is_dot, spans)
        # From here on `spans` holds the slopes of the dissimilarities in what was measured.
        for place in range(size):
            summed = zero
            for pair in range(place * n_terms, (place + 1) * n_terms):
                if is_dot:
                    unlike, slope = zero - load(spans, pair), zero - 1.0
                else:
                    unlike, per_span = dissimilarity(twin[0], load(spans, pair) + offset)
                    slope = 2.0 / per_span
                store(spans, pair, slope)
                summed += unlike
            store(unlikeness, place, summed)
        logp = choices_logp(unlikeness, exponent, size, n_choices, chosen, passed)

        count = weight = load(counts, block)
        if guessing > 0:
            attentive = exp(logp)
            p = (1.0 - guessing) * attentive + guessing * chance[block]
            logp, weight = log(p), count / p
            by_lapse[own_lapse] += lane_sum(weight * (chance[block] - attentive))
            weight *= (1.0 - guessing) * attentive
        total[0] += lane_sum(count * logp)

        exposure, by_exponent = zero, zero
        for place in range(size):
            is_choice = 1.0 if place < n_choices else 0.0
            exposure = exposure * load(passed, place) + is_choice if place else zero + 1.0
            slope = weight * (is_choice - load(chosen, place) * exposure)
            by_exponent += slope * load(unlikeness, place)
            for pair in range(place * n_terms, (place + 1) * n_terms):
                store(spans, pair, load(spans, pair) * slope * exponent)
        by_sharpness[own_sharpness, task] -= blends[block] * lane_sum(by_exponent)
        if is_triangle:
            pull_triangles(own_points, own_ends, is_dot, spans, by_point[origin:])
        else:
            pull_pairs(own_points, own_ends, is_dot, spans, by_point[origin:])
        row += len(own_ends)

    gradient = np.empty(layouts.shape)
    for layout in range(n_layouts):
        for item in range(n_items):
            for axis in range(dim):
                gradient[layout, item, axis] = by_point[layout * n_items + item, axis]
    return total, gradient, by_sharpness, by_lapse
