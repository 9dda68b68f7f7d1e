"""Removing the translation, rotation and reflection that rankings cannot see.

A dot product sees translation, so its alignments, which are *about zero*, centre nothing. Sparse
axes cannot flip either, and are only *reordered*.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_infotuple._support.arrays import Floats, chunks
from bayes_infotuple.posterior.groups import DIMS, Dims
from bayes_infotuple.posterior.roles import Frames

_MAX_PASSES = 30


def centred(layouts: Floats) -> Floats:
    return layouts - layouts.mean(axis=-2, keepdims=True)


def rotation_onto(layouts: Floats, reference: Floats) -> Floats:
    """Orthogonal Procrustes: for each centred layout X, the R that brings X R nearest."""
    left, _, right = np.linalg.svd(np.swapaxes(layouts, -1, -2) @ reference)
    return left @ right


def placed(layouts: Floats, alignment: str) -> Floats:
    """Centred, if ``alignment`` allows that."""
    return centred(layouts) if alignment in ("rotate", "permute") else layouts


def principal_axes(layout: Floats) -> Floats:
    """The rotation to principal axes, each pointing toward its longer tail."""
    return axes_about_zero(centred(layout))


def axes_about_zero(layout: Floats) -> Floats:
    """`principal_axes`, through the origin and not through the mean."""
    return _toward_longer_tails(layout, np.linalg.eigh(layout.T @ layout)[1][:, ::-1])


def oriented(layout: Floats, alignment: str) -> Floats:
    """One layout, centred and on its principal axes as far as ``alignment`` allows."""
    layout = placed(layout, alignment)
    return layout if alignment == "none" else layout @ _MOVES[alignment][1](layout)


def move_onto(layout: Floats, reference: Floats, alignment: str) -> Floats:
    """The matrix that brings one centred layout nearest to another, as ``alignment`` allows."""
    if alignment == "none":
        return np.eye(layout.shape[1])
    return _MOVES[alignment][0](layout[None], reference)[0]


def aligned_values(
    values: Mapping[str, Floats],
    alignment: str,
    dims: Dims = DIMS,
    roles: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, Floats]:
    """Draws (chain, draw, ...) with the layouts moved rigidly onto their mean.

    No distance changes, and every other variable along ``"dim"`` moves with the layout.
    """
    if alignment == "none":
        return dict(values)
    layouts, (onto, upright) = placed(values["coordinates"], alignment), _MOVES[alignment]
    flat = layouts.reshape(-1, *layouts.shape[2:])
    reference: Any = flat[len(flat) // 2]
    # A large fit has no room for another copy of its draws.
    parts = list(chunks(len(flat), reference.size))
    for _ in range(_MAX_PASSES):
        moves = onto(flat, reference).astype(flat.dtype)
        previous, reference = reference, sum((flat[x] @ moves[x]).sum(axis=0) for x in parts)
        reference = reference / len(flat)
        if np.linalg.norm(reference - previous) <= 1e-4 * np.linalg.norm(reference):
            break
    moves = moves @ upright(reference)
    moved = flat.copy() if layouts is values["coordinates"] else flat
    for part in parts:
        moved[part] = flat[part] @ moves[part]
    moves = moves.reshape(*layouts.shape[:2], *moves.shape[1:])
    origins = values["coordinates"].mean(axis=2) * (layouts is not values["coordinates"])
    frames = Frames(moves, origins, swaps_only=onto is not rotation_onto)
    others = {name: x for name, x in values.items() if name != "coordinates"}
    if alignment == "reorder":
        # With no flip and no shift, places, vectors and magnitudes all move alike.
        roles = {name: "vector" for name in others if "dim" in dims.get(name, ())} | dict(roles)
    return {
        **values,
        "coordinates": moved.reshape(layouts.shape),
        **frames.moved(others, dims, roles),
    }


def _relabelling_onto(layouts: Floats, reference: Floats) -> Floats:
    """`rotation_onto`, among the matrices that only swap and flip axes."""
    overlaps = np.swapaxes(layouts, -1, -2) @ reference
    moves = np.zeros_like(overlaps)
    for move, overlap in zip(moves, overlaps, strict=True):
        matched = linear_sum_assignment(np.abs(overlap), maximize=True)
        move[matched] = np.where(overlap[matched] < 0, -1, 1)
    return moves


def _reordering_onto(layouts: Floats, reference: Floats) -> Floats:
    """`rotation_onto`, among the matrices that only swap axes."""
    overlaps = np.swapaxes(layouts, -1, -2) @ reference
    moves = np.zeros_like(overlaps)
    for move, overlap in zip(moves, overlaps, strict=True):
        move[linear_sum_assignment(overlap, maximize=True)] = 1
    return moves


def _heaviest_first(layout: Floats) -> Floats:
    order = np.argsort(-layout.sum(axis=0), kind="stable")
    return np.eye(len(order), dtype=layout.dtype)[:, order]


def _longest_first(layout: Floats) -> Floats:
    order = np.argsort(-(layout**2).sum(axis=0), kind="stable")
    return _toward_longer_tails(layout, np.eye(len(order))[:, order])


def _toward_longer_tails(layout: Floats, axes: Floats) -> Floats:
    return axes * np.where(((layout @ axes) ** 3).sum(axis=0) < 0, -1, 1)


# For each alignment: the moves onto a reference, and the move that sets one layout upright.
_MOVES: dict[str, Any] = {
    "rotate": (rotation_onto, principal_axes),
    "permute": (_relabelling_onto, _longest_first),
    "rotate about zero": (rotation_onto, axes_about_zero),
    "permute about zero": (_relabelling_onto, _longest_first),
    "reorder": (_reordering_onto, _heaviest_first),
}
