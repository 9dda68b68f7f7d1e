"""The summed Plackett-Luce log-likelihood and its gradient, in one pass over the answers.

Fitting spends nearly all of its time here. Sixteen answers of one shape share each instruction,
and nothing as large as the answers is written to memory.

Where few pairs of items recur along many axes, each pair's distance is worked out once. The answers
then see a line, with every head at zero and each pair at its distance. So do answers without a
head, if one pair scores each of their options. A line needs all raters to share one layout.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import perm

from bayes_infotuple._kernels.compiled import inlined, model_kernel
from bayes_infotuple._kernels.elementary import exp, log, sqrt
from bayes_infotuple._kernels.lanes import (
    LANES,
    filled,
    lane_sum,
    load,
    maximum,
    new_table,
    store,
    where_above,
)
from bayes_infotuple._kernels.transposes import AXES_AT_ONCE, gather, scatter_add
from bayes_infotuple._support.arrays import PAD, Floats, Ints, distinct_pairs
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.data.tasks import trait_of
from bayes_infotuple.response.answer_index import AnswerIndex
from bayes_infotuple.response.similarity_twins import TINY, dissimilarity

# A pair's distance costs about as much as this many of an answer's.
_PAIR_COST = 4
# And under each rater's weights, as much as this many.
_WEIGHTED_PAIR_COST = 0.5


class AnswerBlocks(NamedTuple):
    """Distinct answers, ``LANES`` to a block. A block has one rater and one shape of answer."""

    shapes: Ints  # (block, 3): the rater, the body's size and the number of choices
    members: Ints  # (row, lane): each block's heads, then its bodies place by place
    counts: Floats  # (block, lane): how often that answer was given; 0 in a spare lane
    chance: Floats  # (block,): the probability of guessing an answer
    first: Ints  # (pair,): empty, unless the members are pairs on a line
    second: Ints

    @classmethod
    def of(
        cls, data: Rankings, raters: Ints | None = None, shared_axes: int = 0, weighed: bool = False
    ) -> "AnswerBlocks":
        """``shared_axes`` counts the layout's, if all raters have the same or only weigh them."""
        raters = np.zeros(len(data), np.int64) if raters is None else raters
        heads, bodies = data.heads, data.bodies
        on_line: list[Ints] = [np.empty(0, np.int64)] * 2
        if is_headless := not trait_of(data.tasks, "has_head").all():
            index = AnswerIndex.of(data)
            places = LANES + np.take_along_axis(index.slots, index.orders, 1)
            heads, bodies = 0 * heads, np.where(index.orders == PAD, PAD, places)
            on_line = [index.first, index.second]
        rows = np.column_stack([raters, (bodies != PAD).sum(axis=1), data.n_choices, heads, bodies])
        rows = rows[np.lexsort(rows.T[::-1])]
        firsts = _run_starts(rows)
        rows, repeats = rows[firsts], np.diff(firsts, append=len(rows))

        starts = _run_starts(rows[:, :3])
        lengths = np.diff(starts, append=len(rows))
        n_blocks = -(-lengths // LANES)
        shapes = np.repeat(rows[starts, :3], n_blocks, axis=0)
        # Dealing a group across its blocks keeps one head out of neighbouring lanes, whose
        # additions to the gradient would otherwise wait for one another.
        rank = np.arange(len(rows)) - np.repeat(starts, lengths)
        lane, block = np.divmod(rank, np.repeat(n_blocks, lengths))
        block += np.repeat(np.cumsum(n_blocks) - n_blocks, lengths)
        members = np.zeros((len(shapes), rows.shape[1] - 3, LANES), np.int32)
        counts = np.zeros((len(shapes), LANES))
        members[block, :, lane], counts[block, lane] = rows[:, 3:], repeats
        used = members[:, :, 0] != PAD
        if is_headless:
            members[:, 0] = np.arange(LANES)
        elif shared_axes > AXES_AT_ONCE:
            is_body = (counts[:, None] > 0) & (members[:, 1:] != PAD)
            heads = np.broadcast_to(members[:, :1], is_body.shape)
            *ends, pairs = distinct_pairs(heads[is_body], members[:, 1:][is_body], len(data.items))
            cost = _WEIGHTED_PAIR_COST * (raters.max() + 1) if weighed else _PAIR_COST
            if cost * len(ends[0]) < len(pairs):
                # Each lane has a zero of its own, so that their additions do not wait.
                on_line, members[:] = [x.astype(np.int64) for x in ends], np.arange(LANES)
                members[:, 1:][is_body] = LANES + pairs
        chance = 1 / perm(shapes[:, 1], shapes[:, 2])
        return cls(shapes, members[used], counts, chance, *on_line)


def _run_starts(rows: Ints) -> Ints:
    return np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])


@model_kernel
def fused_logp(
    layouts: Floats,
    sharpness: Floats,
    lapse: Floats,
    twin: Floats,
    shapes: Ints,
    members: Ints,
    counts: Floats,
    chance: Floats,
    first: Ints,
    second: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The total (1,), and its gradients in ``layouts`` (rater, item, dim), sharpness and lapse.

    Each of those three has one entry for all, or one a rater; ``twin`` is the similarity's.
    With T_j the sum of the scores from place j on, choice j has probability q_j = s_j / T_j, and

    d log p / d log s_i = [i was chosen] - q_i sum over choices j <= i of T_i / T_j.
    """
    # This is all one function, since Numba would compile a part and then optimise it again here.
    members, counts = np.ascontiguousarray(members), np.ascontiguousarray(counts)
    n_layouts, n_items, dim = (1, LANES + len(first), 1) if len(first) else layouts.shape
    n_groups = -(-dim // AXES_AT_ONCE)
    n_axes, total = n_groups * AXES_AT_ONCE, np.zeros(1)
    # Each is an array (layout, group of axes, item, axis), with its first three axes as one.
    n_records = n_layouts * n_groups * n_items
    points, by_point = _zero_records(n_records, total), _zero_records(n_records, total)
    for pair in range(len(first)):
        a, b, squared = np.uintp(first[pair]), np.uintp(second[pair]), TINY
        for axis in range(layouts.shape[2]):
            apart = layouts[0, a, axis] - layouts[0, b, axis]
            squared += apart * apart
        points[LANES + pair, 0] = sqrt(squared)
    for layout in range(0 if len(first) else n_layouts):
        for axis in range(dim):
            start = (layout * n_groups + axis // AXES_AT_ONCE) * n_items
            for item in range(n_items):
                points[start + item, axis % AXES_AT_ONCE] = layouts[layout, item, axis]
    by_sharpness, by_lapse = np.zeros(len(sharpness)), np.zeros(len(lapse))

    width: Any = np.int64(0)  # a literal would compile new_table again
    for block in range(len(shapes)):
        width = max(width, shapes[block, 1])
    gaps, spans = new_table((width + 1) * n_axes, total), new_table(width, total)
    unlikeness, pulls = new_table(width, total), new_table(width, total)
    chosen, passed = new_table(width, total), new_table(width, total)
    zero, heads = filled(spans, 0.0), 0

    for block in range(len(shapes)):
        rater, size, n_choices = shapes[block, 0], shapes[block, 1], shapes[block, 2]
        origin = min(rater, n_layouts - 1) * n_groups * n_items
        own_sharpness, own_lapse = min(rater, len(sharpness) - 1), min(rater, len(lapse) - 1)
        exponent, guessing = -sharpness[own_sharpness], lapse[own_lapse]

        # `gaps` holds the members' coordinates, then their gaps from the head, then gradients.
        for member in range(size + 1):
            for group in range(n_groups):
                row, start = member * n_axes + group * AXES_AT_ONCE, origin + group * n_items
                gather(gaps, row, points, start, members, heads + member)
        for place in range(size):
            span = zero + twin[1]
            for axis in range(dim):
                gap = load(gaps, (place + 1) * n_axes + axis) - load(gaps, axis)
                store(gaps, (place + 1) * n_axes + axis, gap)
                span += gap * gap
            store(spans, place, span)
        for place in range(size):
            unlike, per_span = dissimilarity(twin[0], load(spans, place))
            store(unlikeness, place, unlike)
            store(spans, place, per_span)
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
            # d log s / d x = 2 exponent (x - head) g', and `spans` now holds 1 / g'.
            store(pulls, place, slope * (2.0 * exponent) / load(spans, place))
        by_sharpness[own_sharpness] -= lane_sum(by_exponent)
        for axis in range(dim):
            on_head = zero
            for place in range(size):
                step = load(pulls, place) * load(gaps, (place + 1) * n_axes + axis)
                store(gaps, (place + 1) * n_axes + axis, step)
                on_head -= step
            store(gaps, axis, on_head)
        for member in range(size + 1):
            for group in range(n_groups):
                row, start = member * n_axes + group * AXES_AT_ONCE, origin + group * n_items
                scatter_add(gaps, row, by_point, start, members, heads + member)
        heads += size + 1

    gradient = np.zeros(layouts.shape)
    for pair in range(len(first)):
        a, b = np.uintp(first[pair]), np.uintp(second[pair])
        pull = by_point[LANES + pair, 0] / points[LANES + pair, 0]
        for axis in range(layouts.shape[2]):
            # Only some builds would fuse a product that is used twice.
            here, there = layouts[0, a, axis], layouts[0, b, axis]
            gradient[0, a, axis] += pull * (here - there)
            gradient[0, b, axis] += pull * (there - here)
    for layout in range(0 if len(first) else n_layouts):
        for axis in range(dim):
            start = (layout * n_groups + axis // AXES_AT_ONCE) * n_items
            for item in range(n_items):
                gradient[layout, item, axis] = by_point[start + item, axis % AXES_AT_ONCE]
    return total, gradient, by_sharpness, by_lapse


@inlined
def choices_logp(
    unlikeness: Floats, exponent: float, size: int, n_choices: int, chosen: Floats, passed: Floats
) -> Any:
    """log p, working from the last place to the first. It fills in q_j, and T_j / T_j-1.

    T_j is held relative to the largest of its scores, so no range of scores can overflow.
    """
    zero = filled(unlikeness, 0.0)
    largest, relative_total = exponent * load(unlikeness, size - 1), zero + 1.0
    logp, denominator = zero, zero + 1.0
    store(chosen, size - 1, relative_total)
    for place in range(size - 2, -1, -1):
        score = exponent * load(unlikeness, place)
        lesser = exp(where_above(score, largest, largest - score, score - largest))
        own = where_above(score, largest, 1.0, lesser)
        rest = where_above(score, largest, lesser, 1.0) * relative_total
        largest, relative_total = maximum(score, largest), own + rest
        inverse = 1.0 / relative_total
        store(chosen, place, own * inverse)
        store(passed, place + 1, rest * inverse)
        if place < n_choices:
            logp += score - largest
            denominator *= relative_total
    return logp - log(denominator)


@inlined
def _zero_records(count: int, like: Floats) -> Floats:
    table = new_table(count * AXES_AT_ONCE // LANES + 1, like)
    for row in range(len(table)):
        store(table, row, filled(table, 0.0))
    return table.reshape(len(table) * LANES // AXES_AT_ONCE, AXES_AT_ONCE)
