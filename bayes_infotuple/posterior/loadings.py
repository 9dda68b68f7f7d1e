"""Loadings: a dot product's coordinates at a sharpness of 1, as SPoSE and VICE have theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.model.spec import AUTO, SPARSE
from bayes_infotuple.posterior.kinds import Kind

# An item loads on an axis if its loading is above this, which is SPoSE's threshold too.
LOADING = 0.1
_SURE = 0.95


@dataclass(frozen=True)
class Loadings:
    """Of the axes in use, the largest first."""

    axes: Ints  # their numbers in the fit, from 1
    by_chain: Floats  # (chain, item, axis): means
    sds: Floats  # (item, axis)
    is_sure: np.ndarray  # (item, axis): whether the item loads on the axis
    n_chains: Ints  # (axis,): how many have it in use

    @classmethod
    def of(cls, kind: Kind) -> Self:
        n_chains, layouts = kind.sampled("Loadings").sizes["chain"], kind.layouts().to_numpy()
        means, squares, shares = sums = np.zeros((3, n_chains, *layouts.shape[1:]))
        for draw, (layout, sharpness) in enumerate(zip(layouts, kind.draws.sharpness, strict=True)):
            loadings, chain = layout * np.sqrt(sharpness), draw * n_chains // len(layouts)
            means[chain] += loadings
            squares[chain] += loadings**2
            shares[chain] += loadings > LOADING
        sums /= len(layouts) / n_chains
        # One item alone adds to no dot product.
        users, used = ((shares >= _SURE).sum(axis=1) > 1).sum(axis=0), np.arange(layouts.shape[2])
        if kind.spec.axes == SPARSE:
            used = np.argsort(-means.sum(axis=(0, 1)), kind="stable")
        if kind.spec.axes == SPARSE and kind.spec.dim == AUTO:
            used = used[users[used] > 0]
        sds = np.sqrt((squares.mean(axis=0) - means.mean(axis=0) ** 2).clip(0))
        is_sure = shares.mean(axis=0) >= _SURE
        return cls(used + 1, means[..., used], sds[:, used], is_sure[:, used], users[used])

    @classmethod
    def to_export(cls, kind: Kind) -> Self:
        if not kind.response.is_dot:
            raise ValueError(
                "readers of this layout take dot products, so it needs a fit with "
                "similarity='dot'; coordinate_table() has any fit's coordinates"
            )
        if not len((loadings := cls.of(kind)).axes):
            raise ValueError("no axis is in use; fit more answers, or give a number as dim")
        return loadings

    @property
    def means(self) -> Floats:
        return self.by_chain.mean(axis=0)


def sparse_loadings(kind: Kind) -> Loadings:
    if kind.spec.axes != SPARSE:
        raise ValueError("only sparse axes can be read; fit with similarity='dot', axes='sparse'")
    return Loadings.of(kind)


def axis_table(
    loadings: Loadings, items: tuple[str, ...], n_top: int, others: Sequence[Floats]
) -> pd.DataFrame:
    """``others`` are other fits' mean loadings (item, axis)."""
    means, chains = loadings.means, loadings.by_chain
    table = pd.DataFrame(index=pd.Index(loadings.axes, name="axis"))
    table["weight"] = means.sum(axis=0) / means.sum()
    table["n_items"] = loadings.is_sure.sum(axis=0)
    table["n_chains"] = loadings.n_chains
    # Alignment has already matched the chains' axes.
    pairs = zip(*np.triu_indices(len(chains), k=1), strict=True)
    between = [_correlations(chains[a], chains[b]).diagonal() for a, b in pairs]
    table["across_chains"] = np.mean(between, axis=0) if between else np.nan
    if others:
        table["across_fits"] = np.mean([_matched(means, other) for other in others], axis=0)
    tops = np.argsort(-means, axis=0, kind="stable")[:n_top].T
    table["top_items"] = [tuple(items[row] for row in top) for top in tops]
    return table


def _correlations(one: Floats, other: Floats) -> Floats:
    """Over items: (axis of one, axis of other)."""
    one, other = ((x - x.mean(axis=0)) / x.std(axis=0).clip(1e-150) for x in (one, other))
    return one.T @ other / len(one)


def _matched(ours: Floats, theirs: Floats) -> Floats:
    """Each axis's correlation with its own partner, or 0 where none is left for it."""
    correlations, found = _correlations(ours, theirs), np.zeros(ours.shape[1])
    rows, partners = linear_sum_assignment(correlations, maximize=True)
    found[rows] = correlations[rows, partners]
    return found
