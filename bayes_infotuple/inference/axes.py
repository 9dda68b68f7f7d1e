"""The point estimate under ``dim="auto"``, and how many axes it needs room for.

A joint mode would flatten every axis or none, so the sharpness, the layout's size, the decay and
the features' share are chosen by cross-validation within the training answers.
"""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.progress import announce
from bayes_infotuple.inference.point import (
    MAX_ITERATIONS,
    ROUGH_TOLERANCE,
    Landscape,
    Modes,
    Optimum,
    can_validate,
    minimise,
    project,
    validation_folds,
)
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.layouts.learned_axes import TOTAL_VARIANCE
from bayes_infotuple.model.spec import MAX_DIM, ModelSpec, axis_count, typical_value
from bayes_infotuple.parts.priors import transform_of, unconstrained_logp

# Each step of the climb multiplies or divides one of these, or a share's odds.
_STEPS = {"feature_share": 6.0, "sharpness": 1.5, "layout_size": 2.0, "axis_decay": 2.0}
_MOST_STEPS = 8
# An axis is in use if it holds this much of an even share of the variance. The mode flattens a few
# small axes that the posterior would find, so several must be spare.
_IN_USE, _SPARE_AXES, _GROWTH = 0.05, 3, 1.5
# Chosen on splits of training answers and on simulated ones; at 1, energy mixed poorly on a few.
_RESOLUTION_FACTOR = 2.0
_PROBES = 8


def find_axes(
    spec: ModelSpec,
    data: Rankings,
    n_starts: int,
    rng: np.random.Generator,
    *,
    max_iterations: int = MAX_ITERATIONS,
    known: Sequence[Floats] = (),
    progressbar: bool = False,
) -> Modes:
    """As `find_modes`. Spare axes let items pass one another, so one start is enough."""
    most = spec.max_dim or min(len(data.items) - 1, MAX_DIM)
    room = max([axis_count(spec, len(data.items)), *(min(x.shape[1], most) for x in known)])
    with announce("Finding the axes", progressbar):
        while True:
            landscape, layout = _validated(spec.replace(max_dim=room), data, rng)
            if room >= most or not needs_room(layout):
                break
            room = min(math.ceil(_GROWTH * room), most)
        if landscape.response.fixes_axes:
            n_used = int(_in_use(layout).sum())
            turned = [landscape.turned_to_axes(layout, n_used, rng) for _ in range(n_starts)]
            optima = [descend(landscape, start, max_iterations) for start in turned]
            layout = min(optima, key=lambda optimum: optimum.loss).coordinates
            layout = layout[:, np.argsort(-layout.var(axis=0))]
        optimum = descend(landscape, layout, max_iterations)
    return as_modes(landscape, optimum, rng)


def needs_room(layout: Floats) -> bool:
    """Of a layout on its principal axes."""
    return bool(_in_use(layout)[-_SPARE_AXES])


def _in_use(layout: Floats) -> Any:
    variances = layout.var(axis=0)
    return variances > _IN_USE * variances.mean()


def _validated(
    spec: ModelSpec, data: Rankings, rng: np.random.Generator
) -> tuple[Landscape, Floats]:
    """Climb from the prior medians to the best held-out log-likelihood plus log prior."""
    whole = Landscape(spec, data, typical_value(spec, "sharpness"), typical_value(spec, "lapse"))
    names = [name for name in _STEPS if name in spec.learned]
    folds = validation_folds(spec, data, rng) if can_validate(data) else []
    layouts = [whole.random_layout(rng)] * max(len(folds), 1)

    def setting(steps: tuple[int, ...]) -> dict[str, Any]:
        values = {
            x: transform_of(spec.priors[x]).moved(typical_value(spec, x), n * np.log(_STEPS[x]))
            for x, n in zip(names, steps, strict=True)
        }
        if "sharpness" in values:
            values["sharpness"] *= whole.prior.sharpness_factor(values) / at_first
        return values

    def fitted(landscape: Landscape, layout: Floats) -> Floats:
        sds, smooth = landscape.prior.typical_sds(landscape.shared), copy(landscape)
        smooth.response, is_dot = landscape.response.free_to_turn, landscape.response.is_dot
        layout = project(layout, len(sds), is_dot)
        layout *= np.linalg.norm(sds) / (np.linalg.norm(layout.std(axis=0)) + 1e-12)
        # The noise revives axes that an earlier setting flattened.
        layout = descend(smooth, rng.normal(layout, 0.1 * sds)).coordinates
        return project(layout, len(sds), is_dot)

    @cache
    def merit(steps: tuple[int, ...]) -> float:
        values = setting(steps)
        total = sum(unconstrained_logp(spec.priors[x], value) for x, value in values.items())
        for k, (training, held_out) in enumerate(folds):
            training.hold(values)
            held_out.hold(values)
            held_out.response = held_out.response.free_to_turn
            layouts[k] = fitted(training, layouts[k])
            total += held_out.log_likelihood(layouts[k])[0]
        return float(total)

    at_first = whole.prior.sharpness_factor(whole.shared)
    best, last = (0,) * len(names), None
    while folds and best != last:
        last = best
        for move in np.kron(np.eye(len(names), dtype=int), [[1], [-1]]):
            while np.abs(best + move).max() <= _MOST_STEPS and merit(best) < merit(
                further := tuple((best + move).tolist())
            ):
                best = further
    whole.hold(setting(best))
    return whole, fitted(whole, layouts[0])


def descend(landscape: Landscape, start: Floats, max_iterations: int = MAX_ITERATIONS) -> Optimum:
    """In units between those of the answers and of the prior, or the spare axes would be stiff."""
    prior: Any = landscape.prior
    from_units, to_units = (prior.spread(landscape.shared, power) for power in (0.25, -0.25))
    precision = prior.spread(landscape.shared, -0.5)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        logp, gradient = landscape.log_likelihood(from_units(scaled))
        pull = precision(scaled)
        return float((pull * scaled).sum()) / 2 - logp, pull - from_units(gradient)

    found = minimise(objective, to_units(start), max_iterations, ROUGH_TOLERANCE)
    return replace(found, coordinates=from_units(found.coordinates))


def as_modes(landscape: Landscape, optimum: Optimum, rng: np.random.Generator) -> Modes:
    """Cross-validation hardly sees the size and the decay, so chains take them from the layout."""
    layout, prior = optimum.coordinates, landscape.prior
    shared = {name: landscape.shared[name] for name in prior.hyperparameters}
    sds, scale = layout.std(axis=0), prior.scale * shared["layout_size"]
    blur = _blur(landscape, layout, 0.01 * max(float(sds.max()), 0.1 * scale), rng)
    if n_seen := int((sds > blur / 2).sum()):
        shared["layout_size"] = np.linalg.norm(sds) / (prior.scale * np.sqrt(TOTAL_VARIANCE))
        seen = np.log(sds[: n_seen + 1].clip(blur / 4))
        if len(seen) > 1:
            shared["axis_decay"] = max(-np.polyfit(np.arange(len(seen)), seen, 1)[0], 0.02)
    shared["resolution"] = min(_RESOLUTION_FACTOR * blur / shared["layout_size"], 4 * prior.scale)
    jitter = np.minimum(prior.typical_sds(shared), blur) * np.where(sds > blur / 2, 0.5, 1)
    return Modes(landscape.spec, [optimum], landscape.sharpness, landscape.lapse, shared, jitter)


def _blur(landscape: Landscape, layout: Floats, step: float, rng: np.random.Generator) -> float:
    """The sd below which the answers cannot see a further axis, from their pull on slight ones."""
    probes = rng.normal(scale=step, size=(len(layout), _PROBES))
    pull = landscape.log_likelihood(np.hstack([layout, probes]))[1][:, -_PROBES:]
    return float(((probes**2).sum() / ((pull**2).sum() + 1e-100)) ** 0.25)
