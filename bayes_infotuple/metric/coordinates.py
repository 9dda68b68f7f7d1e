"""The coordinates in which W is learned, and the way back to the user's columns."""

from dataclasses import replace

import numpy as np

from bayes_infotuple._support.arrays import Floats, evenly_spaced
from bayes_infotuple.metric.objective import Objective, project

SCALINGS = ("auto", "columns", "common", "none")

_PROBES = 2000
# The objective's subgradient is squared, which takes the data to their fourth power.
_UNSCALED_RANGE = (1e-30, 1e30)


def varying_columns(X: Floats) -> np.ndarray:
    """A mask of the columns that differ by more than rounding."""
    return np.ptp(X, axis=0) > 4 * np.finfo(float).eps * np.abs(X).max(axis=0)


def column_scales(unscaled: Objective, scaling: str) -> Floats:
    """What to divide each column by."""
    reach = np.abs(unscaled.points).max(axis=0)
    own = (unscaled.points / reach).std(axis=0) * reach
    if scaling == "none":
        if not _UNSCALED_RANGE[0] < own.max() < _UNSCALED_RANGE[1]:
            raise ValueError(
                f"X has a spread of {own.max():.3g}, which is too extreme for scaling='none'"
            )
        return np.ones_like(own)
    common = np.full_like(own, own.max() * np.sqrt(np.mean((own / own.max()) ** 2)))
    if scaling == "auto":
        differ = not np.allclose(own / common, 1)
        return common if differ and _votes_clearly_better(unscaled, common, own) else own
    return common if scaling == "common" else own


def _votes_clearly_better(unscaled: Objective, scales: Floats, other: Floats) -> bool:
    """Whether the leave-one-out loss is lower by two standard errors of the paired difference."""
    probes = evenly_spaced(len(unscaled.points), _PROBES)

    def losses(divisors: Floats) -> Floats:
        blocks = unscaled.inferred(1 / divisors, probes)
        return np.concatenate([found.vote_losses() for found in blocks])

    gain = losses(other) - losses(scales)
    return bool(gain.mean() > 2 * gain.std() / np.sqrt(len(gain)))


def within_span(objective: Objective) -> tuple[Objective, Floats]:
    """The same problem in a basis of the points' span, and that basis as columns.

    Nothing is lost: any part of W outside the span adds to its norm and changes no distance.
    """
    _, spreads, directions = np.linalg.svd(objective.points, full_matrices=False)
    basis = directions[spreads > 1e-10 * spreads[0]].T
    return replace(objective, points=objective.points @ basis), basis


def principal_factor(matrix: Floats, points: Floats) -> Floats:
    """F with W = F F', turned so that its first columns spread the points most."""
    factor = project(np.diag(matrix) if matrix.ndim == 1 else matrix)[1]
    mapped = points @ factor
    factor = factor @ np.linalg.eigh(mapped.T @ mapped)[1][:, ::-1]
    largest = np.abs(factor).argmax(axis=0)
    return factor * np.sign(factor[largest, np.arange(factor.shape[1])])
