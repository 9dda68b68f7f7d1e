"""The InfoTuple paper's likelihood (its section 3.3), normalised exactly.

An order weighs the product of w_ij = s_i / (s_i + s_j) over its adjacent items. The normaliser sums
that over all Hamiltonian paths, which dynamic programming over subsets does in O(2^m m^2).
Arrays end in an axis of ``LANES`` independent problems, so that the inner loops vectorise.
"""

import math

import numpy as np

from bayes_infotuple._support.arrays import PAD, Floats, Ints
from bayes_infotuple.model.answer_index import body_size, is_permutation
from bayes_infotuple.model.compiled import LANES, add_product, exp, kernel, log

MAX_CHAIN_TUPLE_SIZE = 12
_TINY = 1e-250


@kernel
def link_weights(log_scores: Floats, weights: Floats) -> None:
    """Fill ``weights[i, j, lane]`` with w_ij, from ``log_scores[i, lane]``."""
    size, lanes = log_scores.shape
    for i in range(size):
        for j in range(size):
            for lane in range(lanes):
                weights[i, j, lane] = 1.0 / (1.0 + exp(log_scores[j, lane] - log_scores[i, lane]))


@kernel
def path_sums(weights: Floats, sums: Floats) -> None:
    """Fill ``sums[subset, j, lane]``: the weight of all paths through ``subset`` that end at j."""
    size = len(weights)
    sums.reshape(-1).fill(0.0)
    for j in range(size):
        sums[1 << j, j].fill(1.0)
    for subset in range(1, 1 << size):
        for j in range(size):
            if not subset >> j & 1:
                for i in range(size):
                    if subset >> i & 1:
                        add_product(sums, (subset | 1 << j, j), sums, (subset, i), weights, (i, j))


@kernel
def normaliser(sums: Floats, lane: int) -> float:
    """Never below 2^-(m - 1), the least that the sorted order can weigh, so it cannot underflow."""
    total = 0.0
    for last in range(sums.shape[1]):
        total += sums[-1, last, lane]
    return total


@kernel
def draw_path(weights: Floats, sums: Floats, lane: int, uniforms: Floats, order: Ints) -> None:
    """Fill ``order`` with one exact draw, from its last item to its first."""
    size = weights.shape[0]
    subset = (1 << size) - 1
    cumulative = np.empty(size)
    for place in range(size - 1, -1, -1):
        total = 0.0
        for i in range(size):
            if subset >> i & 1:
                link = weights[i, order[place + 1], lane] if place < size - 1 else 1.0
                total += sums[subset, i, lane] * link
            cumulative[i] = total
        for i in range(size):
            if subset >> i & 1:
                order[place] = i
                if cumulative[i] > uniforms[place] * total:
                    break
        subset ^= 1 << order[place]


@kernel
def _fill_lanes(log_scores: Floats, slots: Ints, rows: Ints, weights: Floats) -> None:
    """Give each lane the link weights of one of ``rows``; spare lanes get equal scores."""
    block = np.zeros(weights.shape[1:])
    for lane in range(len(rows)):
        for position in range(len(block)):
            block[position, lane] = log_scores[slots[rows[lane], position]]
    link_weights(block, weights)


@kernel
def _rows_of_size(slots: Ints, size: int, leaders: Ints) -> Ints:
    rows, count = np.empty(len(slots), np.int64), 0
    for row in range(len(slots)):
        if leaders[row] == row and body_size(slots, row) == size:
            rows[count] = row
            count += 1
    return rows[:count]


@kernel
def _link_slopes(weights: Floats, sums: Floats, onward: Floats) -> Floats:
    """d normaliser / d w_ij, by running `path_sums` backwards.

    ``onward[subset, i]`` becomes the weight of all ways to finish a path that covers ``subset``
    and stands at i.
    """
    size = len(weights)
    slopes = np.zeros(weights.shape)
    onward.reshape(-1).fill(0.0)
    onward[-1].fill(1.0)
    for subset in range((1 << size) - 2, 0, -1):
        for j in range(size):
            if not subset >> j & 1:
                grown = (subset | 1 << j, j)
                for i in range(size):
                    if subset >> i & 1:
                        add_product(onward, (subset, i), weights, (i, j), onward, grown)
                        add_product(slopes, (i, j), sums, (subset, i), onward, grown)
    return slopes


@kernel
def chain_logp(
    log_scores: Floats, slots: Ints, orders: Ints, leaders: Ints
) -> tuple[Floats, Floats]:
    """Each answer's log probability, and its slope in the log score at each position.

    A link i -> j adds w_ji to the slope at i and takes it from the slope at j. The normaliser
    subtracts the same for every link, times its probability, and is computed once per query.
    """
    n_answers, width = slots.shape
    links, totals = np.empty((n_answers, width, width)), np.empty(n_answers)
    expected = np.zeros((n_answers, width))
    for size in range(2, width + 1):
        rows = _rows_of_size(slots, size, leaders)
        if len(rows) == 0:
            continue
        weights = np.empty((size, size, LANES))
        sums, onward = np.empty((1 << size, size, LANES)), np.empty((1 << size, size, LANES))
        for start in range(0, len(rows), LANES):
            block = rows[start : start + LANES]
            _fill_lanes(log_scores, slots, block, weights)
            path_sums(weights, sums)
            by_link = _link_slopes(weights, sums, onward)
            for lane in range(len(block)):
                row = block[lane]
                totals[row] = normaliser(sums, lane)
                for i in range(size):
                    for j in range(size):
                        links[row, i, j] = weights[i, j, lane]
                        probability = by_link[i, j, lane] * weights[i, j, lane] / totals[row]
                        pull = probability * weights[j, i, lane]
                        expected[row, i] += pull
                        expected[row, j] -= pull

    logp, slopes = np.empty(n_answers), np.zeros((n_answers, width))
    for row in range(n_answers):
        size, leader = body_size(slots, row), leaders[row]
        if not is_permutation(orders, row, size):
            logp[row] = -np.inf
            continue
        for position in range(size):
            slopes[row, position] = -expected[leader, position]
        weight = 1.0
        for place in range(size - 1):
            i, j = orders[row, place], orders[row, place + 1]
            weight *= links[leader, i, j]
            slopes[row, i] += links[leader, j, i]
            slopes[row, j] -= links[leader, j, i]
        if weight > _TINY:
            logp[row] = log(weight / totals[leader])
            continue
        logp[row] = -math.log(totals[leader])
        for place in range(size - 1):
            i, j = orders[row, place], orders[row, place + 1]
            logp[row] -= np.logaddexp(0.0, log_scores[slots[row, j]] - log_scores[slots[row, i]])
    return logp, slopes


@kernel
def chain_draws(log_scores: Floats, slots: Ints, uniforms: Floats) -> Ints:
    """One random order per row of ``slots``."""
    orders = np.full(slots.shape, PAD)
    for size in range(2, slots.shape[1] + 1):
        rows = _rows_of_size(slots, size, np.arange(len(slots)))
        weights, sums = np.empty((size, size, LANES)), np.empty((1 << size, size, LANES))
        for start in range(0, len(rows), LANES):
            block = rows[start : start + LANES]
            _fill_lanes(log_scores, slots, block, weights)
            path_sums(weights, sums)
            for lane in range(len(block)):
                draw_path(weights, sums, lane, uniforms[block[lane]], orders[block[lane]])
    return orders
