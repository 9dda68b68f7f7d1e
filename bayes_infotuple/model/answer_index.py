"""Rankings rearranged for the likelihood kernels."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_infotuple._support.arrays import PAD, Floats, Ints, distinct_pairs
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.model.compiled import inlined


class AnswerIndex(NamedTuple):
    """Scores are computed once per distinct pair of items; answers point into that list.

    A body's *positions* number its items by their place in ``Rankings.items``, so they carry no
    trace of the answer.
    """

    first: Ints  # (pair,)
    second: Ints  # (pair,)
    slots: Ints  # (answer, position): the pair that the head makes with that body item
    n_choices: Ints  # (answer,)
    leaders: Ints  # (answer,): the first answer to the same query
    log_chance: Floats  # (answer,): the log probability of guessing this answer
    orders: Ints  # (answer, place): positions, most similar first, then the unranked ones

    @classmethod
    def of(cls, data: Rankings) -> "AnswerIndex":
        shown = data.bodies != PAD
        places = np.argsort(np.where(shown, data.bodies, len(data.items)), axis=1, kind="stable")
        bodies = np.take_along_axis(data.bodies, places, axis=1)
        heads = np.broadcast_to(data.heads[:, None], bodies.shape)
        first, second, pairs = distinct_pairs(heads[shown], bodies[shown], len(data.items))
        slots = np.full(bodies.shape, PAD)
        slots[shown] = pairs
        sizes, n_choices, ids = data.tuple_sizes - 1, data.n_choices, data.query_ids
        return cls(
            first,
            second,
            slots,
            n_choices,
            np.unique(ids, return_index=True)[1][ids],
            gammaln(sizes - n_choices + 1) - gammaln(sizes + 1),
            sort_unranked(np.where(shown, np.argsort(places, axis=1), PAD), n_choices),
        )


def sort_unranked(orders: Ints, n_choices: Ints) -> Ints:
    """Put the unranked positions in ascending order, so that an answer has one spelling."""
    width = orders.shape[1]
    places = np.arange(width)
    key = np.where(places < n_choices[:, None], places - width, np.where(orders < 0, width, orders))
    return np.take_along_axis(orders, np.argsort(key, axis=1), axis=1)


@inlined
def body_size(slots: Ints, row: int) -> int:
    size = slots.shape[1]
    while slots[row, size - 1] == PAD:
        size -= 1
    return size


@inlined
def is_permutation(orders: Ints, row: int, size: int) -> bool:
    seen = 0
    for place in range(size):
        position = orders[row, place]
        seen |= 1 << position if 0 <= position < size else 0
    return seen == (1 << size) - 1
