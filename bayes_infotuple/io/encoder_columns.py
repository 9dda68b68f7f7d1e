"""The columns of an encoder's vectors, whose names say which encoder made them: ``model#0``."""

import re
from collections.abc import Iterable, Sequence
from typing import Any


def columns_for(name: str, count: int) -> list[str]:
    return [f"{name}#{number}" for number in range(count)]


def encoders_of(columns: Iterable[Any]) -> dict[str, list[int]]:
    """The positions of each encoder's columns, which run from 0 with no gap, in any order.

    Others are left out, such as a survey's ``Q#1, Q#2``.
    """
    positions: dict[str, dict[int, int]] = {}
    for position, column in enumerate(columns):
        if match := re.fullmatch(r"(.*\S)#([0-9]+)", str(column)):
            positions.setdefault(match[1], {})[position] = int(match[2])
    return {
        name: list(numbers)
        for name, numbers in positions.items()
        if sorted(numbers.values()) == list(range(len(numbers)))
    }


def plain_columns(columns: Sequence[Any]) -> list[int]:
    """The positions of those that no encoder made."""
    encoded = {position for positions in encoders_of(columns).values() for position in positions}
    return [position for position in range(len(columns)) if position not in encoded]
