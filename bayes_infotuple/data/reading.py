"""Reading the project's own answers table."""

import math
import re
import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import PAD
from bayes_infotuple._support.checks import name_some
from bayes_infotuple._support.files import PathLike
from bayes_infotuple.data.csv_files import read_rows
from bayes_infotuple.data.labels import MAX_ITEMS, as_label, natural_order, tidy, unguard_formula
from bayes_infotuple.data.rankings import MAX_TUPLE_SIZE, Rankings

_LAYOUT = "head, rank_1, rank_2, ... and optionally unranked_1, ..., rater and seconds"
_MAX_FAULTS_SHOWN = 10


def read_rankings(
    source: PathLike | pd.DataFrame, *, items: Iterable[Any] | None = None
) -> Rankings:
    """Read an answers table from a CSV file or a DataFrame.

    The table has a row per answer: ``head, rank_1, rank_2, ...`` (most similar first), then
    optionally ``unranked_1, ...`` (shown but not chosen), ``rater`` and ``seconds``. Rows may
    differ in length, labels are text, and other columns are ignored.

    Parameters
    ----------
    source : path or DataFrame
    items : list of str, optional
        The items and their order; it may add some that no answer shows. By default, the
        table's labels in natural order.

    Raises
    ------
    ValueError
        For bad rows, naming the line, the column and the cause of each.

    Examples
    --------
    >>> table = pd.DataFrame({"head": ["dog"], "rank_1": ["cat"], "rank_2": ["whale"]})
    >>> read_rankings(table)
    Rankings(1 answers, 3 items, tuple size 3)
    """
    rows: Iterator[tuple[Any, list[str]]]
    if isinstance(source, pd.DataFrame):
        name, unit, rows = "the DataFrame", "row", _frame_rows(source)
    elif isinstance(source, str) or hasattr(source, "__fspath__"):
        name, unit = str(source), "line"
        file_rows = read_rows(source, lambda cells: "head" in map(_column_name, cells))
        rows = ((line, [unguard_formula(cell) for cell in cells]) for line, cells in file_rows)
    else:
        raise TypeError(f"source must be a path or a DataFrame, not {type(source).__name__}")
    _, header = next(rows, (None, []))
    rankings = _collect(rows, _Columns.from_header(header, name), name, unit)
    _warn_of_lookalikes(rankings.items)
    return rankings.with_items(natural_order(rankings.items) if items is None else items)


class _BadCell(Exception):
    def __init__(self, column: str, cause: str) -> None:
        super().__init__(f"column {column}: {cause}")


@dataclass(frozen=True)
class _Columns:
    """Where the table's columns stand, and how one row is read from them."""

    names: list[str]
    head: int
    ranks: list[int]
    unranked: list[int]
    rater: int | None
    seconds: int | None

    @classmethod
    def from_header(cls, header: list[str], source: str) -> "_Columns":
        names = [_column_name(cell) for cell in header]
        place: dict[str, int] = {}
        for index, name in enumerate(names):
            if name in place:
                raise ValueError(f"{source} has two columns named {name}")
            if re.fullmatch(r"head|rater|seconds|(rank|unranked)_\d+", name):
                place[name] = index
            elif _is_misspelt(name):
                # Ignoring a misspelt column would silently shorten every answer.
                raise ValueError(f"{source} has a column {header[index]!r}; expected {_LAYOUT}")

        def numbered(prefix: str, at_least: int) -> list[str]:
            count = sum(name.startswith(prefix) for name in place)
            return [f"{prefix}{number + 1}" for number in range(max(count, at_least))]

        if "rank_0" in place or "unranked_0" in place:
            raise ValueError(f"{source} numbers its columns from 0; expected {_LAYOUT}")
        ranks, unranked = numbered("rank_", 1), numbered("unranked_", 0)
        for name in ["head", *ranks, *unranked]:
            if name not in place:
                raise ValueError(f"{source} has no column named {name}; expected {_LAYOUT}")
        return cls(
            names,
            place["head"],
            [place[name] for name in ranks],
            [place[name] for name in unranked],
            place.get("rater"),
            place.get("seconds"),
        )

    def answer(self, cells: list[str]) -> tuple[list[str], int]:
        """The row's labels, head first, and how many of them are ranked."""
        if any(cells[len(self.names) :]):
            raise _BadCell(
                str(len(cells)),
                f"the header has only {len(self.names)} columns; quote a label that holds a comma",
            )
        if not cells[self.head]:
            raise _BadCell("head", "it is empty")
        ranked = [column for column in self.ranks if cells[column]]
        if not ranked:
            raise _BadCell("rank_1", "it is empty, so nothing was ranked")
        if ranked[-1] != self.ranks[len(ranked) - 1]:
            gap = next(column for column in self.ranks if not cells[column])
            raise _BadCell(self.names[gap], "it is empty, but a later rank is filled")
        used = [self.head, *ranked, *(column for column in self.unranked if cells[column])]
        labels = [cells[column] for column in used]
        if len(labels) < 3:
            raise _BadCell("rank_2", "an answer needs at least two items besides its head")
        if len(labels) > MAX_TUPLE_SIZE:
            cause = f"the tuple has {len(labels)} items; the limit is {MAX_TUPLE_SIZE}"
            raise _BadCell(self.names[used[MAX_TUPLE_SIZE]], cause)
        if len(set(labels)) < len(labels):
            again = next(index for index, label in enumerate(labels) if label in labels[:index])
            first = self.names[used[labels.index(labels[again])]]
            raise _BadCell(self.names[used[again]], f"{labels[again]!r} is also in {first}")
        return labels, len(ranked)


def _collect(
    rows: Iterator[tuple[Any, list[str]]], columns: _Columns, source: str, unit: str
) -> Rankings:
    index: dict[str, int] = {}
    codes, sizes, n_ranked, seconds = array("q"), array("q"), array("q"), array("d")
    raters: list[str] = []
    faults: list[str] = []
    # In a row with too few commas, a rater or a time may have slid into an item's column.
    may_slide = any(columns.names[max(columns.ranks + columns.unranked) + 1 :])
    doubtful: list[tuple[Any, str]] = []
    for where, raw_cells in rows:
        cells = [tidy(cell) for cell in raw_cells] + [""] * (len(columns.names) - len(raw_cells))
        if not any(cells) or _repeats_header(cells, columns):
            continue
        try:
            labels, ranked = columns.answer(cells)
            if columns.seconds is not None:
                seconds.append(_seconds(cells[columns.seconds]))
        except _BadCell as fault:
            faults.append(f"{unit} {where}, {fault}")
            continue
        codes.extend([index.setdefault(label, len(index)) for label in labels])
        if may_slide and len(raw_cells) < len(columns.names):
            doubtful += [(where, label) for label in labels[3:]]
        sizes.append(len(labels))
        n_ranked.append(ranked)
        if columns.rater is not None:
            raters.append(cells[columns.rater])
        if len(index) > MAX_ITEMS:
            raise ValueError(f"{source} names more than {MAX_ITEMS:,} items, which is the limit")
    uses, doubts = np.bincount(np.array(codes, dtype=int)), Counter(label for _, label in doubtful)
    faults += [
        f"{unit} {where}: it has fewer cells than the header, so {label!r} may be in the wrong "
        "column; give the row a cell, even an empty one, for every column"
        for where, label in doubtful
        if uses[index[label]] == doubts[label]
    ]
    if faults:
        raise ValueError(_describe_faults(source, faults))
    if not sizes:
        raise ValueError(f"{source} has a header but no answers")
    tuples = np.full((len(sizes), max(sizes)), PAD)
    tuples[np.arange(max(sizes)) < np.array(sizes)[:, None]] = codes
    return Rankings(
        tuple(index),
        tuples[:, 0],
        tuples[:, 1:],
        np.array(n_ranked),
        None if columns.rater is None else np.array(raters, dtype=object),
        None if columns.seconds is None else np.array(seconds),
    )


def _frame_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, list[str]]]:
    yield None, [str(name) for name in frame.columns]
    for where, *cells in frame.astype(object).where(frame.notna(), "").itertuples(name=None):
        yield where, [as_label(cell) for cell in cells]


def _column_name(cell: str) -> str:
    """``Rank 01``, ``rank.1`` and ``RANK1`` are all ``rank_1``."""
    name = cell.strip().strip("\ufeff").casefold()
    numbered = re.fullmatch(r"([a-z]+)[\s_.-]*(\d{1,6})", name)
    return f"{numbered[1]}_{int(numbered[2])}" if numbered else name


def _is_misspelt(name: str) -> bool:
    stem, number = re.sub(r"[^a-z]", "", name), re.search(r"\d\W*$", name)
    is_close = sorted(stem) == sorted("rank") or get_close_matches(
        stem, ["rank", "unranked"], 1, 0.8
    )
    return bool(is_close and number) or stem == "unranked"


def _repeats_header(cells: list[str], columns: _Columns) -> bool:
    """Files that were joined end to end carry their header more than once."""
    return _column_name(cells[columns.ranks[0]]) == "rank_1" and (
        [_column_name(cell) for cell in cells] == columns.names
    )


def _seconds(cell: str) -> float:
    if cell.casefold() in ("", "na", "n/a", "nan", "null", "none"):
        return math.nan
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise _BadCell("seconds", f"{cell!r} is not a number of seconds")
    return value


def _describe_faults(source: str, faults: list[str]) -> str:
    if len(faults) == 1:
        return f"{source}, {faults[0]}"
    lines = [f"{source} has {len(faults):,} bad rows:", *faults[:_MAX_FAULTS_SHOWN]]
    if len(faults) > _MAX_FAULTS_SHOWN:
        lines.append(f"and {len(faults) - _MAX_FAULTS_SHOWN:,} more")
    return "\n  ".join(lines)


def _warn_of_lookalikes(labels: Iterable[str]) -> None:
    spellings = defaultdict(list)
    for label in labels:
        spellings["".join(label.casefold().split())].append(label)
    if alike := [tuple(group) for group in spellings.values() if len(group) > 1]:
        warnings.warn(
            "these labels differ only in case or spacing, and are read as different items: "
            + name_some(alike),
            stacklevel=3,
        )
