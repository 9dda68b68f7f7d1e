"""NUTS on any density: compiled once, then run on any of its data from any starts."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.inference.nuts import BoundDensity, run_nuts


class Density(Protocol):
    """A function of one vector, which holds the unconstrained variables in the order of `names`."""

    names: list[str]

    def given(self, data: Mapping[str, Any], shapes: Mapping[str, Any]) -> BoundDensity: ...


class Sampler:
    """A *point* holds a value for each of the model's unconstrained variables, by name."""

    def __init__(self, density: Density) -> None:
        self._names, self._density = density.names, density

    def sample(
        self,
        points: Sequence[Mapping[str, Any]],
        seeds: Sequence[int],
        data: Mapping[str, Any],
        **options: Any,
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        """A chain from each point: draws and statistics, (chain, draw, ...) each.

        ``data`` replaces any of the model's shared arrays and dimensions' lengths, by name.
        """
        vectors, statistics = run_nuts(*self.bound(points, data), seeds, **options)
        return self.named(vectors, points[0]), statistics

    def bound(
        self, points: Sequence[Mapping[str, Any]], data: Mapping[str, Any]
    ) -> tuple[BoundDensity, list[Floats]]:
        """The density on these data, and each point as the vector that it takes."""
        shapes = {name: np.shape(points[0][name]) for name in self._names}
        starts = [np.concatenate([np.ravel(point[name]) for name in shapes]) for point in points]
        return self._density.given(data, shapes), starts

    def named(self, vectors: Floats, like: Mapping[str, Any]) -> dict[str, Floats]:
        """From vectors (chain, draw, parameter), views in the shapes of the point ``like``."""
        ends = np.cumsum([np.size(like[name]) for name in self._names])
        pieces = zip(self._names, np.split(vectors, ends[:-1], axis=2), strict=True)
        return {name: x.reshape(*x.shape[:2], *np.shape(like[name])) for name, x in pieces}
