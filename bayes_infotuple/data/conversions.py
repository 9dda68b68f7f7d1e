"""Arrays to and from cblearn and PsiZ, behind the methods of `Rankings`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_infotuple._support.checks import one_of
from bayes_infotuple.data.formats import arrays
from bayes_infotuple.data.formats.options import Options
from bayes_infotuple.data.labels import MAX_ITEMS, item_labels
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.data.reading import read_sources


def from_cblearn(
    triplets: ArrayLike, responses: ArrayLike | None, items: Iterable[Any] | None
) -> Rankings:
    rows = arrays.as_indices("triplets", triplets)
    if responses is not None:
        votes = np.asarray(responses)
        if votes.dtype.kind != "b" and (votes == 0).any():
            raise ValueError(
                "responses holds 0, which cblearn reads as undecided, and ties are not modelled; "
                "leave those rows out, or pass responses.astype(bool) if 0 means False"
            )
        rows = arrays.in_order(rows, votes)
    labels = _labels(items, rows, first=0)
    return read_sources([arrays.array_source(rows, "list-order", labels)], Options(items=labels))


def to_cblearn(data: Rankings, format: str) -> Any:
    one_of("format", format, ("list-order", "list-boolean"))
    answers, heads, nearer, farther = data.ordered_pairs()
    triplets = np.column_stack([heads, nearer, farther])[np.argsort(answers, kind="stable")]
    if format == "list-order":
        return triplets
    responses = triplets[:, 1] < triplets[:, 2]
    return arrays.in_order(triplets, responses), responses


def from_psiz(
    stimulus_set: ArrayLike, n_select: ArrayLike, is_ranked: ArrayLike, items: Iterable[Any] | None
) -> Rankings:
    rows = arrays.as_indices("stimulus_set", stimulus_set)
    labels = _labels(items, rows, first=1)
    source = arrays.psiz_source(rows, n_select, is_ranked, labels)
    return read_sources([source], Options(items=labels))


def _labels(items: Iterable[Any] | None, rows: Any, first: int) -> tuple[str, ...]:
    if items is None and rows.max() - first >= MAX_ITEMS:
        raise ValueError(f"the array names item {rows.max():,}; the limit is {MAX_ITEMS:,} items")
    return item_labels(range(first, rows.max() + 1) if items is None else items)
