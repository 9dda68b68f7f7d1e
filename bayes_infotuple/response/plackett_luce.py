"""Plackett-Luce: pick items in turn, each with probability s / (sum of the remaining s)."""

import math
from typing import Any

import numpy as np

from bayes_infotuple._kernels.compiled import model_kernel, spliced
from bayes_infotuple._kernels.elementary import exp, log
from bayes_infotuple._support.arrays import PAD, Floats, Ints
from bayes_infotuple.data.validity import MAX_TUPLE_SIZE
from bayes_infotuple.response.answer_index import body_size, is_permutation
from bayes_infotuple.response.picks import pick_logp
from bayes_infotuple.response.rule import Twinned, subset_levels

# Below this a score or a product has lost precision, and the row is redone in logs.
_TINY = 1e-250


@model_kernel
def plackett_luce_logp(
    log_scores: Floats, orders: Ints, slots: Ints, n_choices: Ints, unordered: Ints, leaders: Ints
) -> tuple[Floats, Floats]:
    """Each answer's log probability, and its slope in the log score at each position.

    With T_j the sum of the scores from place j on, p = prod_j s_j / T_j over the choices made,
    and d log p / d log s_i = [i was chosen] - s_i sum_{j <= i} 1 / T_j.
    """
    n_answers, width = slots.shape
    largest = -np.inf
    for pair in range(len(log_scores)):
        largest = max(largest, log_scores[pair])
    scores = np.empty(len(log_scores))
    for pair in range(len(log_scores)):
        scores[pair] = exp(log_scores[pair] - largest)

    probabilities, slopes = np.zeros(n_answers), np.zeros((n_answers, width))
    ranked, inverse_totals = np.empty(width), np.empty(width)
    for row in range(n_answers):
        size, choices = body_size(slots, row), n_choices[row]
        if not is_permutation(orders, row, size) or (unordered[row] and choices > 1):
            continue
        total, smallest, probability = 0.0, 1.0, 1.0
        for step in range(size):
            place = np.uintp(size - 1 - step)
            score = scores[np.uintp(slots[row, np.uintp(orders[row, place])])]
            total += score
            smallest = min(smallest, score)
            ranked[place] = score
            chosen = size - 1 - step < choices
            inverse_totals[place] = 1.0 / total if chosen else 0.0
            probability *= score * inverse_totals[place] if chosen else 1.0
        exposure = 0.0
        for index in range(size):
            exposure += inverse_totals[index]
            slopes[row, np.uintp(orders[row, index])] = (index < choices) - ranked[index] * exposure
        probabilities[row] = probability if smallest > _TINY else 0.0

    logp = np.empty(n_answers)
    for row in range(n_answers):
        logp[row] = log(probabilities[row])
    for row in range(n_answers):
        if not probabilities[row] > _TINY:
            logp[row] = _in_logs(log_scores, slots, orders, n_choices, unordered, row, slopes)
    return logp, slopes


@spliced
def _in_logs(
    log_scores: Floats,
    slots: Ints,
    orders: Ints,
    n_choices: Ints,
    unordered: Ints,
    row: int,
    slopes: Floats,
) -> float:
    """One row of `plackett_luce_logp`, slowly, for scores of any range and for unordered picks."""
    size, choices = body_size(slots, row), n_choices[row]
    if not is_permutation(orders, row, size):
        return -np.inf
    ranked = np.empty(size)
    for place in range(size):
        ranked[place] = log_scores[slots[row, orders[row, place]]]
        slopes[row, orders[row, place]] = place < choices
    if unordered[row]:
        by_place = np.empty(size)
        logp = pick_logp(ranked, choices, by_place)
        for place in range(size):
            slopes[row, orders[row, place]] = by_place[place]
        return logp
    logp = 0.0
    for place in range(choices):
        largest, total = -np.inf, 0.0
        for later in range(place, size):
            largest = max(largest, ranked[later])
        for later in range(place, size):
            total += math.exp(ranked[later] - largest)
        for later in range(place, size):
            slopes[row, orders[row, later]] -= math.exp(ranked[later] - largest) / total
        logp += ranked[place] - largest - math.log(total)
    return logp


@model_kernel
def draw_by_gumbel(log_scores: Floats, uniforms: Floats, order: Ints) -> None:
    """Fill ``order`` with one draw: sorting log scores plus Gumbel noise is Plackett-Luce."""
    keys = np.empty(len(log_scores))
    for position in range(len(log_scores)):
        key = log_scores[position] - math.log(-math.log(uniforms[position]))
        place = position
        while place > 0 and keys[place - 1] < key:
            keys[place], order[place] = keys[place - 1], order[place - 1]
            place -= 1
        keys[place], order[place] = key, position


@model_kernel
def plackett_luce_draws(log_scores: Floats, slots: Ints, uniforms: Floats) -> Ints:
    """One random full order per row of ``slots``."""
    orders = np.full(slots.shape, PAD)
    body = np.empty(slots.shape[1])
    for row in range(len(slots)):
        size = body_size(slots, row)
        for position in range(size):
            body[position] = log_scores[slots[row, position]]
        draw_by_gumbel(body[:size], uniforms[row], orders[row])
    return orders


class PlackettLuce(Twinned):
    name, description = "plackett-luce", "a Plackett-Luce model (Luce, 1959; Plackett, 1975)"
    max_tuple_size, needs_full_rankings = MAX_TUPLE_SIZE, False
    logp_kernel, draw_kernel, is_chain = plackett_luce_logp, plackett_luce_draws, False

    def ranked_logp(self, ranked: Any, size: int, n_choices: int, unordered: int) -> Any:
        if not unordered:
            return sum(ranked[:, j] - _logsumexp(ranked[:, j:]) for j in range(n_choices))
        # p(M) = sum over i in M of s_i p(M - i) / T(M), where M holds the picks still to come.
        logp = ranked[:, :1].zeros_like()
        for members, without in subset_levels(n_choices):
            offered = np.hstack([members, np.tile(np.arange(n_choices, size), (len(members), 1))])
            ways = _logsumexp(ranked[:, members] + logp[:, without])
            logp = ways - _logsumexp(ranked[:, offered])
        return logp[:, 0]


def _logsumexp(values: Any) -> Any:
    """PyTensor's own is stable only once it has been rewritten, and its gradient not even then."""
    import pytensor.tensor as pt
    from pytensor.gradient import disconnected_grad

    largest = disconnected_grad(values.max(axis=-1, keepdims=True))
    return pt.log(pt.exp(values - largest).sum(axis=-1)) + largest[..., 0]
