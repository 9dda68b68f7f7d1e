"""Removing the translation, rotation and reflection that rankings cannot see."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_infotuple._support.arrays import Floats

_MAX_PASSES = 30


def centred(layouts: Floats) -> Floats:
    return layouts - layouts.mean(axis=-2, keepdims=True)


def rotation_onto(layouts: Floats, reference: Floats) -> Floats:
    """Orthogonal Procrustes: for each centred layout X, the R that brings X R nearest."""
    left, _, right = np.linalg.svd(np.swapaxes(layouts, -1, -2) @ reference)
    return left @ right


def principal_axes(layout: Floats) -> Floats:
    """The rotation to principal axes, each pointing toward its longer tail."""
    layout = centred(layout)
    return _toward_longer_tails(layout, np.linalg.eigh(layout.T @ layout)[1][:, ::-1])


def aligned_values(values: Mapping[str, Floats]) -> dict[str, Floats]:
    """Draws (chain, draw, ...) with the layouts moved rigidly onto their mean.

    No distance changes. Raters' weights fix the axes, which may then only swap and flip.
    """
    layouts = centred(values["coordinates"])
    flat = layouts.reshape(-1, *layouts.shape[2:])
    has_axes = "rater_weights" in values
    reference = flat[len(flat) // 2]
    for _ in range(_MAX_PASSES):
        moves = (_relabelling_onto if has_axes else rotation_onto)(flat, reference)
        previous, reference = reference, (flat @ moves).mean(axis=0)
        if np.linalg.norm(reference - previous) <= 1e-4 * np.linalg.norm(reference):
            break
    moves = moves @ (_longest_first if has_axes else principal_axes)(reference)
    moves = moves.reshape(*layouts.shape[:2], *moves.shape[1:])
    moved: dict[str, Floats] = {"coordinates": layouts @ moves}
    if "projection" in values:
        moved["projection"] = values["projection"] @ moves
    if has_axes:
        moved["rater_weights"] = values["rater_weights"] @ np.abs(moves)
    if (offsets := values.get("rater_offsets")) is not None:
        moved["rater_offsets"] = offsets @ moves[:, :, None].astype(offsets.dtype)
    return {**values, **moved}


def _relabelling_onto(layouts: Floats, reference: Floats) -> Floats:
    """`rotation_onto`, among the matrices that only swap and flip axes."""
    overlaps = np.swapaxes(layouts, -1, -2) @ reference
    moves = np.zeros_like(overlaps)
    for move, overlap in zip(moves, overlaps, strict=True):
        matched = linear_sum_assignment(np.abs(overlap), maximize=True)
        move[matched] = np.where(overlap[matched] < 0, -1, 1)
    return moves


def _longest_first(layout: Floats) -> Floats:
    order = np.argsort(-layout.var(axis=0), kind="stable")
    return _toward_longer_tails(layout, np.eye(len(order))[:, order])


def _toward_longer_tails(layout: Floats, axes: Floats) -> Floats:
    return axes * np.where(((layout @ axes) ** 3).sum(axis=0) < 0, -1, 1)
