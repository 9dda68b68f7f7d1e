"""The objective ||W||_F^2 + C sum_i L(x_i, y_i, W), and its subgradient.

A diagonal W is held as a vector throughout, and so are its factor and its subgradient.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from bayes_infotuple._support.arrays import PAD, Floats, Ints, chunks
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.metric.districts import infer

R = TypeVar("R")

# Enough queries for an efficient matrix product, and few enough to share a batch among threads.
_BLOCK_QUERIES = 64
_BLOCK_POINTS = 1024
# Below this many numbers in the data, starting threads costs more than they save.
_THREADED_SIZE = 150_000


def project(matrix: Floats) -> tuple[Floats, Floats]:
    """The nearest positive semidefinite matrix W, and a factor F of it with W = F F'."""
    if matrix.ndim == 1:
        weights = matrix.clip(0)
        return weights, np.sqrt(weights)
    values, vectors = np.linalg.eigh(matrix)
    positive = values > 0
    factor = vectors[:, positive] * np.sqrt(values[positive])
    return factor @ factor.T, factor


class Inferred(NamedTuple):
    """What `districts.infer` found for some queries, and their rows of the loss matrix."""

    queries: Ints
    losses: Floats
    correct: Ints
    rivals: Ints
    leads: Floats

    def hinges(self) -> Floats:
        """Each query's surrogate loss. The correct district itself scores the floor of 0."""
        return (self.losses + self.leads).max(axis=1, initial=0.0)

    def vote_losses(self) -> Floats:
        """Each query's leave-one-out loss, with any tie going the worst way."""
        nearest = self.leads == self.leads.max(axis=1, initial=0.0, keepdims=True)
        return (self.losses * nearest).max(axis=1)


@dataclass(frozen=True)
class Objective:
    """``points`` are centred and sorted by ``labels``, which index ``loss_matrix``."""

    points: Floats
    labels: Ints
    loss_matrix: Floats
    k: int
    C: float

    def inferred(self, factor: Floats, queries: Ints) -> Iterator[Inferred]:
        """Districts under W = F F', a block of queries at a time, each query left out."""
        n_points = len(self.points)
        # With columns (z, |z|^2), one product gives |z_j|^2 - 2 z_i.z_j. That omits |z_i|^2 from
        # every distance of query i, which changes neither its districts nor their leads.
        lifted = np.empty((factor.shape[-1] + 1, n_points))
        starts = np.searchsorted(self.labels, np.arange(len(self.loss_matrix) + 1))

        def lift(start: int) -> None:
            rows = slice(start, start + _BLOCK_POINTS)
            mapped = lifted[:-1, rows]
            if factor.ndim == 1:
                np.multiply(factor[:, None], self.points[rows].T, out=mapped)
            else:
                np.matmul(factor.T, self.points[rows].T, out=mapped)
            lifted[-1, rows] = np.einsum("ij,ij->j", mapped, mapped)

        def solve(block: Ints) -> Inferred:
            probes = -2 * lifted[:, block].T
            probes[:, -1] = 1
            distances = probes @ lifted
            distances[np.arange(len(block)), block] = np.inf
            losses = self.loss_matrix[self.labels[block]]
            return Inferred(block, losses, *infer(distances, starts, losses, self.k))

        list(self._map(lift, range(0, n_points, _BLOCK_POINTS)))
        width = max(n_points, len(self.loss_matrix) * self.k)
        size = min(_BLOCK_QUERIES, next(chunks(len(queries), width)).stop)
        return self._map(solve, [queries[at : at + size] for at in range(0, len(queries), size)])

    def along_ray(self, matrix: Floats, multiples: Floats) -> tuple[Floats, int]:
        """The exact objective at each multiple of a matrix, and how many points it leaves out.

        One pass serves them all, since multiples of a matrix have the same districts.
        """
        matrix, factor = project(matrix)
        total, skipped = np.zeros(len(multiples)), 0
        for found in self.inferred(factor, np.arange(len(self.points))):
            scores = found.losses.T[:, None] + found.leads.T[:, None] * multiples[:, None]
            total += scores.max(axis=0, initial=0.0).sum(axis=1)
            skipped += int((found.correct[:, 0] == PAD).sum())
        return np.sum(matrix**2) * multiples**2 + self.C * total, skipped

    def estimate(self, matrix: Floats, factor: Floats, batch: Ints) -> tuple[float, Floats]:
        """The objective and a subgradient: unbiased for a random batch, exact for all points."""
        total, pulled, pushed = 0.0, [], []
        for found in self.inferred(factor, batch):
            hinges = found.hinges()
            active = np.flatnonzero(hinges > 0)
            worst = (found.losses + found.leads)[active].argmax(axis=1)
            queries = self.points[found.queries[active], None]
            pulled.append(self.points[found.correct[active]] - queries)
            pushed.append(self.points[found.rivals[active, worst]] - queries)
            total += float(hinges.sum())
        weight = self.C * len(self.points) / len(batch)
        slope = _scatter(pulled, matrix.ndim) - _scatter(pushed, matrix.ndim)
        return float(np.sum(matrix**2) + weight * total), 2 * matrix + weight * slope

    def _map(self, function: Callable[..., R], tasks: range | list[Ints]) -> Iterator[R]:
        threaded = self.points.size >= _THREADED_SIZE
        return threaded_map(function, tasks) if threaded else map(function, tasks)


def _scatter(blocks: list[np.ndarray], ndim: int) -> np.ndarray:
    differences = np.concatenate(blocks).reshape(-1, blocks[0].shape[-1])
    return (differences**2).sum(axis=0) if ndim == 1 else differences.T @ differences
