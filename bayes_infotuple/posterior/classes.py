"""Class probabilities for items without a label, by their nearest labelled neighbours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import counted, name_some, whole_number
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.data.labels import positions_of
from bayes_infotuple.response.distances import DOT


def class_probabilities(
    layouts: Floats, items: tuple[str, ...], labels: Any, n_neighbors: int, power: float
) -> pd.DataFrame:
    """``layouts`` is (draw, item, dim)."""
    if not isinstance(labels, Mapping | pd.Series):
        raise TypeError(f"labels must be a dict or a Series by item, not {type(labels).__name__}")
    given = (labels if isinstance(labels, pd.Series) else pd.Series(dict(labels))).dropna()
    if given.empty:
        raise ValueError("labels gives no item a class")
    labelled = positions_of(given.index, items)
    if len(twice := np.flatnonzero(np.bincount(labelled) > 1)):
        raise ValueError(f"labels repeats the items {name_some(items[i] for i in twice)}")
    if whole_number("n_neighbors", n_neighbors, 1) > len(labelled):
        raise ValueError(
            f"n_neighbors is {n_neighbors}, but labels has only {counted(len(labelled), 'item')}"
        )
    codes, classes = pd.factorize(given, sort=True)
    others = np.setdiff1d(np.arange(len(items)), labelled)
    rows = np.arange(len(others))[:, None] * len(classes)

    def votes(layout: Floats) -> Ints:
        if power == DOT:
            products = layout[others] @ layout[labelled].T
            nearest = np.argpartition(-products, n_neighbors - 1)[:, :n_neighbors]
        else:
            tree, ranks = KDTree(layout[labelled]), range(1, n_neighbors + 1)
            _, nearest = tree.query(layout[others], ranks, p=power)
        return np.bincount((rows + codes[nearest]).ravel(), minlength=rows.size * len(classes))

    shares = sum(threaded_map(votes, layouts)) / (len(layouts) * n_neighbors)
    index = pd.Index([items[i] for i in others], name="item")
    return pd.DataFrame(np.reshape(shares, (-1, len(classes))), index, classes.rename("class"))
