"""Exact sums over every order of a body, in the precision of the scores that they are given."""

from functools import cache, partial

import numpy as np

from bayes_infotuple._kernels.compiled import kernel
from bayes_infotuple._kernels.elementary import rough_log
from bayes_infotuple._kernels.lanes import as_table, filled, lane_sum, load, new_table, store
from bayes_infotuple._kernels.transposes import store_transposed
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.response.response import Response
from bayes_infotuple.response.rule import Twinned
from bayes_infotuple.response.similarity_twins import dissimilarity
from bayes_infotuple.selection.listed import ListedAnswers
from bayes_infotuple.selection.orders import (
    OrderPlan,
    Responses,
    choices_made,
    order_plan,
    weigh_orders,
)

# So few candidates' scores stay in the processor's cache.
_CANDIDATES_AT_ONCE = 64
# Below this, float32 holds a log score to 1e-5.
_MOST_SINGLE_SCORE = 256


@kernel
def information_of_bodies(
    log_scores: Floats, bodies: Ints, responses: Responses, plan: OrderPlan
) -> Floats:
    """I = (sum over orders of [sum_s p_s log p_s - m log(m / S)]) / S, where m = sum_s p_s.

    ``log_scores`` is the table of an array (item, draw), and ``bodies`` indexes the items.
    """
    n_draws, attention, guessing = responses
    n_orders, width = plan.n_orders, attention.shape[1]
    table, masses = new_table(plan.n_rows, attention), new_table(n_orders, attention)
    means = np.zeros((-(-n_orders // width), width), attention.dtype)
    flat_means, zero = means.reshape(-1), filled(table, 0.0)
    information = np.empty(len(bodies))
    for candidate in range(len(bodies)):
        body, weighted_logs = bodies[candidate], zero
        for block in range(len(attention)):
            total = weigh_orders(log_scores, body, block, len(attention), plan, table)
            scale, floor, in_block = load(attention, block) / total, load(guessing, block), zero
            for order in range(n_orders):
                p = load(table, plan.n_rows - n_orders + order) * scale + floor
                in_block += p * rough_log(p)
                store(masses, order, load(masses, order) + p if block else p)
            weighted_logs += in_block
        for order in range(n_orders):
            flat_means[order] = lane_sum(load(masses, order))
        weighted_logs *= 1.0 / n_draws
        for row in range(len(means)):
            mean = load(means, row) * (1.0 / n_draws)
            weighted_logs -= mean * rough_log(mean)
        information[candidate] = max(lane_sum(weighted_logs), 0.0)
    return information


@kernel
def information_of_distances(
    distances: Floats, exponents: Floats, twin: Floats, responses: Responses, plan: OrderPlan
) -> Floats:
    """The same from distances (candidate, draw, body), and a table of minus the sharpness.

    It gives NaN, among the results of some candidates, if one of their distances is not finite.
    """
    n_candidates, n_draws, size = distances.shape
    n_blocks, width = exponents.shape
    bodies = np.empty((_CANDIDATES_AT_ONCE, size), np.int64)
    for item in range(bodies.size):
        bodies[item // size, item % size] = item
    log_scores, information = new_table(bodies.size * n_blocks, exponents), np.empty(n_candidates)
    by_position, case, offset = new_table(size, exponents), twin[0], filled(exponents, twin[1])
    for first in range(0, n_candidates, _CANDIDATES_AT_ONCE):
        count, check = min(_CANDIDATES_AT_ONCE, n_candidates - first), filled(exponents, 0.0)
        for candidate in range(count):
            for block in range(n_blocks):
                draw = (first + candidate) * n_draws + block * width
                store_transposed(by_position, distances, draw * size, n_draws - block * width)
                for position in range(size):
                    span = load(by_position, position) * load(by_position, position) + offset
                    row = (candidate * size + position) * n_blocks + block
                    store(log_scores, row, load(exponents, block) * dissimilarity(case, span)[0])
                    check += span - span
        found = information_of_bodies(log_scores, bodies[:count], responses, plan)
        for candidate in range(count):
            information[first + candidate] = found[candidate] + lane_sum(check)
    return information


@kernel
def contrasts(log_scores: Floats, bodies: Ints, responses: Responses, plan: OrderPlan) -> Floats:
    """(p_s - m / S) / sqrt(m) for each candidate, order and draw s, where m = sum_s p_s."""
    n_draws, attention, guessing = responses
    n_blocks, n_orders = len(attention), plan.n_orders
    table, p = new_table(plan.n_rows, attention), new_table(n_orders * n_blocks, attention)
    by_order = p.reshape(n_orders, -1)
    result = np.empty((len(bodies), n_orders, n_draws), attention.dtype)
    for candidate in range(len(bodies)):
        body = bodies[candidate]
        for block in range(n_blocks):
            total = weigh_orders(log_scores, body, block, n_blocks, plan, table)
            scale, floor = load(attention, block) / total, load(guessing, block)
            for order in range(n_orders):
                weight = load(table, plan.n_rows - n_orders + order)
                store(p, order * n_blocks + block, weight * scale + floor)
        for order in range(n_orders):
            masses = filled(table, 0.0)
            for block in range(n_blocks):
                masses += load(p, order * n_blocks + block)
            mass = lane_sum(masses)
            # An order this unlikely adds nothing, and its tiny numbers would slow the products.
            factor = 1.0 / np.sqrt(mass) if mass > 1e-12 else 0.0
            for draw in range(n_draws):
                result[candidate, order, draw] = (by_order[order, draw] - mass / n_draws) * factor
    return result


class EnumeratedAnswers:
    """The twin of `ListedAnswers`."""

    def __init__(self, rule: Twinned, size: int, n_choices: int, lapse: Floats) -> None:
        self.plan = order_plan(rule.is_chain, size, n_choices)
        self.n_answers = self.plan.n_orders
        self._responses = cache(partial(Responses.of, lapse, self.n_answers))

    def information(self, log_scores: Floats, bodies: Ints) -> Floats:
        responses = self._responses(log_scores.dtype)
        return information_of_bodies(as_table(log_scores), bodies, responses, self.plan)

    def contrasts(self, log_scores: Floats, bodies: Ints) -> Floats:
        return contrasts(as_table(log_scores), bodies, self._responses(log_scores.dtype), self.plan)


def narrowed(log_scores: Floats, answers: object) -> Floats:
    """As float32, if these answers' kernels take that and it holds the scores well enough."""
    fits = isinstance(answers, EnumeratedAnswers) and np.abs(log_scores).max() < _MOST_SINGLE_SCORE
    return log_scores.astype(np.float32) if fits else log_scores


def every_answer(
    response: Response, size: int, n_ranked: int | None, lapse: Floats
) -> EnumeratedAnswers | ListedAnswers:
    rule, n_choices = response.rule_for(size), choices_made(response.rule, size, n_ranked)
    if isinstance(rule, Twinned):
        return EnumeratedAnswers(rule, size, n_choices, lapse)
    return ListedAnswers(rule, size, n_choices, lapse)
