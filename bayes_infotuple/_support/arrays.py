"""Array aliases and the few array idioms that several modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

# Fills the end of a row that is shorter than its array.
PAD = -1

# How many numbers a temporary array may hold (32 MB).
_CHUNK_VALUES = 4_000_000


def chunks(total: int, values_each: int) -> Iterator[slice]:
    """Slices of ``range(total)`` that keep a ``(slice, values_each)`` array small."""
    step = max(1, _CHUNK_VALUES // max(1, values_each))
    return (slice(start, min(start + step, total)) for start in range(0, total, step))


def evenly_spaced(total: int, count: int) -> Ints:
    """At most ``count`` indices spread over ``range(total)``."""
    count = min(total, count)
    return np.arange(count) * total // count


def random_rows(total: int, most: int, rng: np.random.Generator) -> Ints:
    """At most ``most`` distinct indices from ``range(total)``, in ascending order."""
    return np.sort(rng.choice(total, min(total, most), replace=False))


def distinct_pairs(first: Ints, second: Ints, n_items: int) -> tuple[Ints, Ints, Ints]:
    """The distinct unordered pairs among the given ones, and where each given pair went."""
    keys = np.minimum(first, second).astype(np.int64) * n_items + np.maximum(first, second)
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct // n_items, distinct % n_items, inverse.reshape(keys.shape)


def row_numbers(rows: Ints) -> Ints:
    """One number for each distinct row, as ``np.unique`` gives them, and much sooner."""
    order, numbers = np.lexsort(rows.T[::-1]), np.zeros(len(rows), np.int64)
    numbers[order[1:]] = np.diff(rows[order], axis=0).any(axis=1).cumsum()
    return numbers
