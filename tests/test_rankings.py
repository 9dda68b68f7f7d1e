import numpy as np
import pytest
from synthetic import random_answers

import bayes_infotuple as bi

TOP_TWO = bi.Rankings(list("abcde"), [0], [[4, 3, 1, 2]], n_ranked=[2])


def test_a_top_r_answer_orders_only_pairs_with_a_ranked_item():
    _, _, nearer, farther = TOP_TWO.ordered_pairs()
    assert list(zip(nearer, farther, strict=True)) == [(4, 3), (4, 1), (4, 2), (3, 1), (3, 2)]
    assert TOP_TWO.adjacent_triplets().bodies.tolist() == [[4, 3], [3, 1], [3, 2]]


def test_joining_matches_items_by_label():
    other = bi.Rankings(list("fca"), [0], [[2, 1]], raters=["r1"])
    frame = (TOP_TWO + other).to_frame().fillna("")
    assert frame.to_numpy().tolist() == [
        ["a", "e", "d", "b", "c", ""],
        ["f", "a", "c", "", "", "r1"],
    ]


def test_a_split_never_separates_a_query():
    once = random_answers([4] * 30)
    twice = once + bi.Rankings(once.items, once.heads, once.bodies[:, ::-1])
    training, held_out = twice.split(0.3, random_seed=0)
    ids = (training + held_out).query_ids
    assert len(training) + len(held_out) == 60
    assert 14 <= len(held_out) <= 22
    assert not np.isin(ids[: len(training)], ids[len(training) :]).any()


def test_rankings_cannot_change():
    with pytest.raises(ValueError, match="read-only"):
        TOP_TWO.bodies[0, 0] = 1


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ([[1, 5]], "not that of an item"),
        ([[1, -1, 2]], "padding"),
        ([[1, 0]], "twice"),
        ([[1]], "at least two"),
        ([[1.5, 2]], "whole numbers"),
    ],
)
def test_invalid_arrays_are_refused(bodies, message):
    with pytest.raises(ValueError, match=message):
        bi.Rankings(list("abcde"), [0], bodies)
