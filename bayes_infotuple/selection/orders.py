"""The probability of every order of a body, under every draw. Draws are the innermost axis."""

from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import whole_number
from bayes_infotuple.model.compiled import exp, kernel

# The full orders at tuple size 7.
MAX_ENUMERATED_ANSWERS = 720


class OrderPlan(NamedTuple):
    """An order's weight is a product of factors, and neighbouring orders share its first ones."""

    is_chain: bool
    # (factor, 2): an item, and the item before it (chain) or the bits of those that remain.
    choices: Ints
    factors: Ints  # (order, step): rows of choices
    shared: Ints  # (order,): how many steps it shares with the order before it


def choices_made(likelihood: str, size: int, n_ranked: int | None) -> int:
    """How many choices an answer makes when it ranks ``n_ranked`` of ``size`` body items."""
    if n_ranked is None:
        return size - 1
    count = min(whole_number("n_ranked", n_ranked, 1, size), size - 1)
    if likelihood == "chain" and count < size - 1:
        raise ValueError("the chain likelihood needs full rankings, and cannot score top-r queries")
    return count


@cache
def order_plan(likelihood: str, size: int, n_choices: int) -> OrderPlan:
    is_chain = likelihood == "chain"
    orders = np.array(list(permutations(range(size), size if is_chain else n_choices)))
    if is_chain:
        steps = np.stack([orders[:, 1:], orders[:, :-1]], axis=-1)
    else:
        taken = np.cumsum(1 << orders, axis=1) - (1 << orders)
        steps = np.stack([orders, (1 << size) - 1 - taken], axis=-1)
    choices, factors = np.unique(steps.reshape(-1, 2), axis=0, return_inverse=True)
    factors = factors.reshape(len(orders), -1)
    shared = np.r_[0, (factors[1:] != factors[:-1]).argmax(axis=1)]
    return OrderPlan(is_chain, np.ascontiguousarray(choices), factors, shared)


@kernel
def score_ratios(log_scores: Floats, body: Ints, ratios: Floats) -> None:
    """Fill ``ratios[i, j, draw]`` with s_j / s_i. Unlike the scores, ratios never underflow."""
    n_draws = log_scores.shape[1]
    for i in range(len(body)):
        a = body[i]
        for draw in range(n_draws):
            ratios[i, i, draw] = 1.0
        for j in range(i):
            b = body[j]
            for draw in range(n_draws):
                ratios[i, j, draw] = exp(log_scores[b, draw] - log_scores[a, draw])
            for draw in range(n_draws):
                ratios[j, i, draw] = 1.0 / ratios[i, j, draw]


@kernel
def order_probabilities(log_scores: Floats, body: Ints, lapse: Floats, plan: OrderPlan) -> Floats:
    """Shaped (order, draw), from ``log_scores`` (item, draw); orders as `itertools` lists them."""
    size, n_draws, n_orders = len(body), log_scores.shape[1], len(plan.shared)
    ratios = np.empty((size, size, n_draws))
    score_ratios(log_scores, body, ratios)
    table, n_steps = _factors(ratios, plan), plan.factors.shape[1]

    partial = np.ones((n_steps + 1, n_draws))
    weights, totals = np.empty((n_orders, n_draws)), np.zeros(n_draws)
    for order in range(n_orders):
        for step in range(plan.shared[order], n_steps):
            before, after, factor = partial[step], partial[step + 1], plan.factors[order, step]
            for draw in range(n_draws):
                after[draw] = before[draw] * table[factor, draw]
        for draw in range(n_draws):
            weights[order, draw] = partial[n_steps, draw]
            totals[draw] += partial[n_steps, draw]
    for draw in range(n_draws):
        totals[draw] = (1.0 - lapse[draw]) / totals[draw]
    chance = 1.0 / n_orders
    for order in range(n_orders):
        for draw in range(n_draws):
            weights[order, draw] = weights[order, draw] * totals[draw] + lapse[draw] * chance
    return weights


@kernel
def _factors(ratios: Floats, plan: OrderPlan) -> Floats:
    """s_j / (s_j + s_i) for the item j before i, or s_i / (the sum of the remaining s)."""
    size, _, n_draws = ratios.shape
    table, total = np.empty((len(plan.choices), n_draws)), np.empty(n_draws)
    for factor in range(len(table)):
        i, state = plan.choices[factor, 0], plan.choices[factor, 1]
        chosen, rivals = (state, 1 << i) if plan.is_chain else (i, state ^ 1 << i)
        total.fill(1.0)
        for j in range(size):
            if rivals >> j & 1:
                for draw in range(n_draws):
                    total[draw] += ratios[chosen, j, draw]
        for draw in range(n_draws):
            table[factor, draw] = 1.0 / total[draw]
    return table
