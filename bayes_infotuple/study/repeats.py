"""A batch's repeated query: how it is shown again, and how its two answers compare."""

from collections.abc import Sequence
from itertools import combinations
from random import Random
from statistics import fmean


def agreement(body: Sequence[int], first: Sequence[int], second: Sequence[int]) -> float:
    """Of the pairs that either ranking orders, the share that both order the same way."""

    def order(ranking: Sequence[int], pair: tuple[int, int]) -> int:
        a, b = (ranking.index(item) if item in ranking else len(ranking) for item in pair)
        return (a > b) - (a < b)

    pairs = [(order(first, pair), order(second, pair)) for pair in combinations(body, 2)]
    return fmean(a == b for a, b in pairs if a or b)


def reshuffled(shown: Sequence[int], rng: Random) -> list[int]:
    """An order so unlike the first that picking from left to right cannot pass the repeat."""
    body = list(shown)
    while body[0] == shown[0] or agreement(shown, shown, body) >= 0.5:
        rng.shuffle(body)
    return body
