"""Ratings of pairs: their numbers and direction, and square matrices of them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import name_some
from bayes_infotuple.data.labels import tidy
from bayes_infotuple.io.containers.tables import Column, Mask, Source, column_of, load
from bayes_infotuple.io.layouts.headers import Unrecognised
from bayes_infotuple.io.layouts.trials import Verdicts
from bayes_infotuple.io.numerals import parse_number, unmarked
from bayes_infotuple.io.spelling import as_word, column_key, whole_numeral

MATRIX = "matrix of ratings"
_DIRECTIONS = {
    **dict.fromkeys(("rating", "similarity", "similarityrating"), "alike"),
    **dict.fromkeys(
        ("dissimilarity", "dissimilarityrating", "distance", "difference"), "different"
    ),
}
_SUMMARIES = (
    *("mean", "means", "average", "avg", "median", "sd", "std", "stdev", "sum", "total", "all"),
    *("rowmean", "rowmeans", "colmeans", "columnmean", "grandmean", "grandtotal"),
)


def read_ratings(
    source: Source, column: Column, rows: Mask, higher: str | None, verdicts: Verdicts
) -> Floats:
    """These rows' ratings, with higher for more alike. The other rows get NaN."""
    column = replace(column, codes=np.where(rows, column.codes, -1), texts=[*column.texts, ""])
    if source.untyped:
        column = replace(column, texts=unmarked(column.texts, f"{source.name}, {column.name}"))
    values = column.map(parse_number, float)
    if np.isinf(values).any() and not np.isfinite(values).any():
        raise ValueError(
            f"{source.name}: column {column.name} holds no number, so it is no rating of the pair. "
            "If it is a choice, name the head with columns={'head': NAME} (--column head=NAME)"
        )
    verdicts.bad(
        np.isinf(values), lambda row: f"column {column.name}: {column[row]!r} is no number"
    )
    verdicts.no_answer(rows & np.isnan(values))
    higher = higher or _DIRECTIONS.get(column_key(column.name.removeprefix("Answer.")))
    if higher is None:
        raise ValueError(
            f"{source.name} holds ratings of pairs, but does not say what a higher {column.name} "
            "means; pass higher='alike' (--higher alike) or higher='different' (--higher different)"
        )
    return values if higher == "alike" else 0.0 - values


def matrix_source(source: Source) -> Source | None:
    """A row for each rated pair, if the table's rows and columns name the same items."""
    if (found := _labelled_cells(source)) is None:
        return None
    rows, columns, cells, places = found
    order = {label: n for n, label in enumerate(dict.fromkeys(map(_key, [*columns, *rows])))}
    if any(len(set(map(_key, labels))) < len(labels) for labels in (rows, columns)):
        raise ValueError(
            f"{source.name} is a matrix that names an item twice; give each rater a file"
        )
    i, j = np.meshgrid(*([order[_key(x)] for x in xs] for xs in (rows, columns)), indexing="ij")
    values = np.full((len(order), len(order)), np.nan)
    values[i, j] = np.vectorize(parse_number, otypes=[float])(cells)
    upper, lower = (x[np.triu_indices(len(order), 1)] for x in (values, values.T))
    # The half of a triangle that was left out is blank or zero. A mirrored half says nothing new.
    is_void = [not np.nan_to_num(half).any() for half in (upper, lower)]
    if is_void[0] and not (is_void[1] and np.isnan(lower).all()):
        kept = i > j
    elif is_void[1]:
        kept = i < j
    elif (both := ~np.isnan(upper + lower)).any() and (upper == lower)[both].all():
        # Mirrored, perhaps but for blanks: the lower half gives only what the upper lacks.
        only_lower = np.isnan(values[j, i]) & ~np.isnan(values[i, j])
        in_upper = ~np.isnan(values[i, j]) | np.isnan(values[j, i])
        kept = (i < j) & in_upper | (i > j) & only_lower
    else:
        kept = (i != j) & (~np.isnan(values[i, j]) | (np.isnan(values[j, i]) & (i < j)))
    at, across = np.nonzero(kept)
    pairs = {"item_1": rows[at], "item_2": columns[across], "value": cells[kept]}
    frame = pd.DataFrame(pairs, places[at], dtype=object)
    return replace(source, header=list(pairs), rows=frame, text=None, known={"format": MATRIX})


def _key(label: str) -> str:
    return whole_numeral(tidy(label))


def _labelled_cells(source: Source) -> tuple[Any, Any, Any, Any] | None:
    """The labels of the rows and of the columns, the cells, and each row's place."""
    header = np.array(source.header, object)
    if len(header) < 3 or len(table := load(source, range(len(header)))) > len(header) + 2:
        return None
    cells = np.column_stack([column.cells() for column in table.columns.values()])
    # The rows' labels are a DataFrame's index, or the column that is most like the header.
    index = [column_of("", table.places).cells()] * isinstance(source.rows, pd.DataFrame)
    words = set(map(as_word, header)) - {""}
    rows = max([*index, *cells.T], key=lambda side: len(words.intersection(map(as_word, side))))
    ours, spelt = set(map(_key, rows)), {as_word(label): label for label in rows}
    # As R's make.names spells them.
    spelt = {as_word(re.sub(r"\W", ".", re.sub(r"^(?=\d)", "X", x))): x for x in rows} | spelt
    header = np.array([x if _key(x) in ours else spelt.get(as_word(x), x) for x in header], object)
    is_number = np.isfinite(np.vectorize(parse_number, otypes=[float])(cells))
    is_item = [_key(x) in ours or is_number[:, n].any() for n, x in enumerate(header)]
    at = [n for n in np.flatnonzero(is_item) if header[n].strip() and (cells[:, n] != rows).any()]
    theirs = set(map(_key, header[at]))
    if len(ours & theirs) < max(2, len(theirs) / 2):
        return None
    for last in (rows[-1], header[at[-1]]):
        if column_key(last) in _SUMMARIES:
            raise ValueError(
                f"{source.name} is a matrix whose last row or column is {last!r}. If that sums up "
                "the others, delete it; if it is an item, move it from the last place"
            )
    # A bare triangle lacks an item's row, or its column, or one's row and another's column.
    is_triangle = is_number[:, at].sum() <= max(len(ours), len(at)) * (len(at) + 1) / 2
    if ours != theirs and not (is_triangle and len(ours - theirs) <= 1 >= len(theirs - ours)):
        raise Unrecognised(
            f"{source.name} looks like a matrix, but only its rows or only its columns name "
            + name_some(sorted(ours ^ theirs))
        )
    if (table.widths > len(header)).any():
        raise ValueError(f"{source.name} is a matrix with a row longer than its header")
    return rows, header[at], cells[:, at], table.places
