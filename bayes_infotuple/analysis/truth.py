"""A true layout, as simulations and their measures take it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import name_some
from bayes_infotuple.data.labels import item_labels, positions_of


def true_points(truth: pd.DataFrame, items: Sequence[str] | None = None) -> Floats:
    """The coordinates (item, dim) of ``items``, or of every row."""
    if not isinstance(truth, pd.DataFrame):
        raise TypeError("truth must be a DataFrame of coordinates, indexed by item")
    if items is not None:
        truth = truth.iloc[positions_of(items, item_labels(truth.index))]
    if truth.empty:
        raise ValueError("truth holds no coordinates")
    points = truth.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if (unusable := ~np.isfinite(points).all(axis=1)).any():
        raise ValueError(
            f"truth must hold only finite numbers, and {name_some(truth.index[unusable])} do not"
        )
    return points
