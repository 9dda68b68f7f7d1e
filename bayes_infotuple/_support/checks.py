"""Argument checks whose errors name the argument and the cause."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

Seed = int | np.random.Generator | None

_MAX_SEED = 2**63 - 1


def whole_number(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {number}")
    if maximum is not None and number > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {number:,}")
    return number


def finite_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def positive_number(name: str, value: Any) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be above 0, not {value!r}")
    return number


def share(name: str, value: Any, *, zero: bool = False, one: bool = False) -> float:
    """A number between 0 and 1; the flags admit the ends."""
    number = finite_number(name, value)
    if not (0 < number < 1 or (zero and number == 0) or (one and number == 1)):
        interval = f"{'[' if zero else '('}0, 1{']' if one else ')'}"
        raise ValueError(f"{name} must lie in {interval}, not {value!r}")
    return number


def as_numbers(name: str, values: Any, dtype: Any = float) -> Any:
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers, in rows of equal length") from error


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def count_fields(options: Any, *names: str) -> None:
    """Check that these fields of a frozen dataclass are counts, and store them as plain ints."""
    for name in names:
        object.__setattr__(options, name, whole_number(name, getattr(options, name), 1))


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {name_some(choices, 12)}, not {value!r}")
    return value


def name_some(names: Iterable[Any], most: int = 6) -> str:
    """``'a', 'b' and 4 more``."""
    names = list(names)
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """``1 query``, ``2,000 queries``."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def resolve_seed(random_seed: Seed) -> int:
    """A seed that can be stored, so that an unseeded run can be repeated too."""
    if random_seed is None or isinstance(random_seed, np.random.Generator):
        return next_seed(np.random.default_rng(random_seed))
    return whole_number("random_seed", random_seed, 0, _MAX_SEED)


def next_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def generator(random_seed: Seed) -> np.random.Generator:
    return np.random.default_rng(resolve_seed(random_seed))
