"""Removing the translation, rotation and reflection that rankings cannot see."""

import numpy as np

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
    axes = np.linalg.eigh(layout.T @ layout)[1][:, ::-1]
    return axes * np.where(((layout @ axes) ** 3).sum(axis=0) < 0, -1, 1)


def align(layouts: Floats) -> Floats:
    """Move layouts ``(..., item, dim)`` rigidly onto their common mean. No distance changes."""
    flat = centred(layouts.reshape(-1, *layouts.shape[-2:]))
    reference = flat[len(flat) // 2]
    for _ in range(_MAX_PASSES):
        flat = flat @ rotation_onto(flat, reference)
        previous, reference = reference, flat.mean(axis=0)
        if np.linalg.norm(reference - previous) <= 1e-4 * np.linalg.norm(reference):
            break
    return (flat @ principal_axes(reference)).reshape(layouts.shape)
