"""An embedding as SPoSE and VICE write theirs: no labels, and row i is the item of index i."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import counted, name_some, one_of
from bayes_infotuple._support.files import PathLike, replacing
from bayes_infotuple.data.labels import positions_of
from bayes_infotuple.data.rankings import Rankings


def write_embedding(
    path: PathLike, means: Floats, sds: Floats, data: Rankings, order: Sequence[str] | None
) -> None:
    """``means`` and ``sds`` are (item, axis), for ``data.items``."""
    suffix = one_of("the file's ending", Path(path).suffix.lower(), (".txt", ".npy", ".npz"))
    rows, n_rows = _rows_of(data.items, order)
    loc, scale = np.full((2, n_rows, means.shape[1]), np.nan)
    loc[rows], scale[rows] = means, sds
    with replacing(path) as temporary, temporary.open("wb") as file:
        if suffix == ".npz":
            np.savez_compressed(file, pruned_loc=loc, pruned_scale=scale)
        elif suffix == ".npy":
            np.save(file, loc)
        else:
            np.savetxt(file, loc, fmt="%.8f")
    for found, why in (
        (np.setdiff1d(np.arange(n_rows), rows), "are NaN, since the fit has no such item"),
        (rows[data.answers_per_item() == 0], "rest on the prior, since no answer shows the item"),
    ):
        if len(found):
            warnings.warn(f"these rows, from 0, {why}: {name_some(found.tolist())}", stacklevel=3)


def _rows_of(items: tuple[str, ...], order: Sequence[str] | None) -> tuple[Ints, int]:
    """Each item's row, and how many rows there are."""
    are_indices = all(re.fullmatch(r"0|[1-9][0-9]{0,15}", item) for item in items)
    if order is not None and (not are_indices or any(name.isdecimal() for name in order)):
        return positions_of(items, order), len(order)
    if not are_indices:
        return np.arange(len(items)), len(items)
    rows = np.array([int(item) for item in items])
    if order is None and rows.max() >= 2 * len(rows):
        raise ValueError(
            f"the fit's {len(rows):,} items have numbers up to {rows.max():,}, so those may not be "
            "indices; list every row's item, in order, with items= (--names)"
        )
    if order is not None and rows.max() >= len(order):
        raise ValueError(
            f"the fit has an item of index {rows.max():,}, from 0, but the list has only "
            f"{counted(len(order), 'name')}"
        )
    return rows, int(rows.max()) + 1 if order is None else len(order)
