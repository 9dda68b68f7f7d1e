"""Where fitting begins: the point estimates that suit a model, and chains spread around them."""

from typing import Any

import numpy as np
from scipy.spatial import procrustes

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import next_seed
from bayes_infotuple.inference.axes import find_axes
from bayes_infotuple.inference.point import Modes, find_modes
from bayes_infotuple.inference.sparse_start import find_sparse_axes
from bayes_infotuple.inference.variables import ChainStart
from bayes_infotuple.model.spec import AUTO, SPARSE, ModelSpec
from bayes_infotuple.parts.priors import transform_of

# An optimum within this many nats of the best could hold real posterior mass.
_COMPETITIVE_NATS = 5.0
_SAME_LAYOUT_DISPARITY = 1e-3
_JITTER = 0.15


def modes_of(spec: ModelSpec, *arguments: Any, **options: Any) -> Modes:
    usual = find_axes if spec.dim == AUTO else find_modes
    return (find_sparse_axes if spec.axes == SPARSE else usual)(spec, *arguments, **options)


def dispersed_starts(modes: Modes, chains: int, rng: np.random.Generator) -> list[ChainStart]:
    """Share the chains among the distinct competitive optima, so that R-hat can see them."""
    layouts: list[Floats] = []
    for optimum in modes.optima:
        is_competitive = optimum.loss <= modes.optima[0].loss + _COMPETITIVE_NATS
        if is_competitive and not any(_same(optimum.coordinates, seen) for seen in layouts):
            layouts.append(optimum.coordinates)

    def jittered(layout: Floats) -> ChainStart:
        usual = _JITTER * max(float(layout.std()), 0.1)
        coordinates = rng.normal(layout, usual if modes.jitter is None else modes.jitter)
        sharpness = modes.sharpness * rng.lognormal(sigma=2 * _JITTER)
        shared = dict(modes.shared) | {
            name: transform_of(modes.spec.priors[name]).moved(value, rng.normal(scale=_JITTER))
            for name, value in modes.shared.items()
            if name in modes.spec.learned
        }
        return ChainStart(coordinates, sharpness, modes.lapse, next_seed(rng), shared)

    return [jittered(layouts[chain % len(layouts)]) for chain in range(chains)]


def _same(layout: Floats, other: Floats) -> bool:
    if not (np.ptp(layout, axis=0).any() and np.ptp(other, axis=0).any()):
        return True
    return bool(procrustes(layout, other)[2] < _SAME_LAYOUT_DISPARITY)
