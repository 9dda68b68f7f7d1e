"""The probability of every order of a body, under every draw. Draws are the innermost axis."""

from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.model.compiled import exp, kernel

# 720 orders, at tuple size 7.
MAX_ENUMERATED_BODY = 6


class OrderPlan(NamedTuple):
    """An order's weight is a product of factors, and neighbouring orders share its first ones."""

    is_chain: bool
    factors: Ints  # (order, step): rows of the factor table
    shared: Ints  # (order,): how many steps it shares with the order before it


@cache
def order_plan(likelihood: str, size: int) -> OrderPlan:
    """Row ``state * size + i`` is the factor for item i, where the state is the item before it
    (chain) or the subset that remains (Plackett-Luce)."""
    is_chain = likelihood == "chain"
    orders = np.array(list(permutations(range(size))))
    if is_chain:
        factors = orders[:, :-1] * size + orders[:, 1:]
    else:
        remaining = np.cumsum(1 << orders[:, ::-1], axis=1)[:, ::-1]
        factors = np.ascontiguousarray((remaining * size + orders)[:, :-1])
    shared = np.r_[0, (factors[1:] != factors[:-1]).argmax(axis=1)]
    return OrderPlan(is_chain, factors, shared)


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
    table = _chain_factors(ratios) if plan.is_chain else _choice_factors(ratios)

    partial = np.ones((size, n_draws))
    weights, totals = np.empty((n_orders, n_draws)), np.zeros(n_draws)
    for order in range(n_orders):
        for step in range(plan.shared[order], size - 1):
            before, after, factor = partial[step], partial[step + 1], plan.factors[order, step]
            for draw in range(n_draws):
                after[draw] = before[draw] * table[factor, draw]
        for draw in range(n_draws):
            weights[order, draw] = partial[size - 1, draw]
            totals[draw] += partial[size - 1, draw]
    for draw in range(n_draws):
        totals[draw] = (1.0 - lapse[draw]) / totals[draw]
    chance = 1.0 / n_orders
    for order in range(n_orders):
        for draw in range(n_draws):
            weights[order, draw] = weights[order, draw] * totals[draw] + lapse[draw] * chance
    return weights


@kernel
def _chain_factors(ratios: Floats) -> Floats:
    """s_i / (s_i + s_j)."""
    size, _, n_draws = ratios.shape
    table = np.empty((size * size, n_draws))
    for i in range(size):
        for j in range(size):
            for draw in range(n_draws):
                table[i * size + j, draw] = 1.0 / (1.0 + ratios[i, j, draw])
    return table


@kernel
def _choice_factors(ratios: Floats) -> Floats:
    """s_i / (sum of s over the subset)."""
    size, _, n_draws = ratios.shape
    table, total = np.empty((size << size, n_draws)), np.empty(n_draws)
    for subset in range(1 << size):
        for i in range(size):
            if subset >> i & 1 and subset != 1 << i:
                total.fill(1.0)
                for j in range(size):
                    if subset >> j & 1 and j != i:
                        for draw in range(n_draws):
                            total[draw] += ratios[i, j, draw]
                for draw in range(n_draws):
                    table[subset * size + i, draw] = 1.0 / total[draw]
    return table
