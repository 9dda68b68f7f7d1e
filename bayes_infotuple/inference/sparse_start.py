"""Starts for sparse axes, and how many axes they need room for.

A mode would fit noise with every spare axis. So a start is a draw from a rough mean-field
approximation, which Adam finds in some hundreds of gradients, with no cross-validation.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.progress import announce
from bayes_infotuple.inference.point import Landscape, Modes, Optimum
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.layouts.sparse import (
    depth_prior,
    likeliest_levels,
    ramp,
    ramp_and_slope,
)
from bayes_infotuple.model.spec import AUTO, MAX_DIM, ModelSpec, axis_count, typical_value
from bayes_infotuple.posterior.loadings import LOADING

_GROWING_STEPS, _SETTLING_STEPS = 100, 300
_RATE, _LAST_RATE, _MOMENTUM, _MEMORY = 0.25, 0.05, 0.9, 0.98
# A fresh axis begins nearly flat and nearly sure, or its own noise would push it to the floor.
_FRESH_LEVEL, _FRESH_SPREAD, _FRESH_SD = -0.7, 0.3, 0.2
# For these first steps only the means move, so that fresh axes find what there is to explain.
_SHELTERED = 40
_SPARE_AXES, _GROWTH = 3, 2
# Posteriors had 1.6 to 4 times the approximation's sharpness, and smaller coordinates to match.
_SHARPER = 2.0
# Further starts are made while all of them together see no more answers than this.
_ANSWERS_FOR_STARTS = 40_000


@dataclass(frozen=True)
class _Guess:
    """Independent normals for the variables under the ramp."""

    means: Floats
    sds: Floats
    sharpness: float
    loss: float = np.inf  # minus the evidence's lower bound, up to a constant

    @property
    def n_loading(self) -> Any:
        """For each axis, how many items surely load on it."""
        lower = ramp(self.means - 1.645 * self.sds) * np.sqrt(self.sharpness)
        return (lower > LOADING).sum(axis=0)

    @property
    def n_used(self) -> int:
        """One item alone adds to no dot product."""
        return int((self.n_loading > 1).sum())

    def drawn(self, sharpness: float, rng: np.random.Generator) -> Floats:
        """A layout that gives this guess's scores under another sharpness."""
        return ramp(rng.normal(self.means, self.sds)) * np.sqrt(self.sharpness / sharpness)

    def with_axes(self, count: int, rng: np.random.Generator) -> "_Guess":
        """The fullest axes, and then fresh ones."""
        kept = np.argsort(-self.n_loading, kind="stable")[:count]
        shape = len(self.means), count - len(kept)
        means = np.hstack([self.means[:, kept], rng.normal(_FRESH_LEVEL, _FRESH_SPREAD, shape)])
        sds = np.hstack([self.sds[:, kept], np.full(shape, _FRESH_SD)])
        return _Guess(means, sds, self.sharpness)


def find_sparse_axes(
    spec: ModelSpec,
    data: Rankings,
    n_starts: int,
    rng: np.random.Generator,
    *,
    known: Sequence[Floats] = (),
    progressbar: bool = False,
) -> Modes:
    """As `find_modes`, but ``known`` layouts are not tried: only refits have any."""
    n_items, lapse = len(data.items), typical_value(spec, "lapse")
    room, can_grow = axis_count(spec, n_items), spec.dim == AUTO and spec.max_dim is None
    most = min(n_items - 1, MAX_DIM) if can_grow else room
    empty = _Guess(np.empty((n_items, 0)), np.empty((n_items, 0)), typical_value(spec, "sharpness"))

    def with_room(count: int) -> ModelSpec:
        return spec.replace(max_dim=count) if spec.dim == AUTO else spec

    def grown(guess: _Guess, count: int) -> _Guess:
        return climb(guess.with_axes(count, rng), _GROWING_STEPS, _SHELTERED)

    with announce("Finding the axes", progressbar):
        climb = _climber(Landscape(with_room(most), data, empty.sharpness, lapse), rng)
        guess = grown(empty, room)
        while (width := guess.means.shape[1]) < most and guess.n_used + _SPARE_AXES > width:
            guess = grown(guess, min(_GROWTH * width, most))
        if width > room:
            guess = climb(guess, _GROWING_STEPS)
            room = int(np.clip(guess.n_used + _SPARE_AXES, room, width))
        guesses = [climb(guess.with_axes(room, rng), _SETTLING_STEPS)]
        for _ in range(min(n_starts, math.ceil(_ANSWERS_FOR_STARTS / len(data))) - 1):
            guesses.append(climb(grown(empty, room), _SETTLING_STEPS))
    guesses.sort(key=lambda guess: guess.loss)
    sharpness = guesses[0].sharpness * (_SHARPER if "sharpness" in spec.learned else 1)
    optima = [Optimum(guess.drawn(sharpness, rng), guess.loss, True) for guess in guesses]
    # These are draws already, and jitter would carry them below zero.
    return Modes(with_room(room), optima, sharpness, lapse, jitter=np.zeros(room))


def _climber(landscape: Landscape, rng: np.random.Generator) -> Callable[..., _Guess]:
    spec, is_learned = landscape.spec, "sharpness" in landscape.spec.learned
    depth, depth_sd = depth_prior(spec)
    # The sharpness's prior is taken as log-normal.
    ends = spec.priors["sharpness"].to_scipy().ppf([0.16, 0.84]) if is_learned else [1, 2]
    centre, spread = np.log(ends).mean(), np.ptp(np.log(ends)) / 2

    def climb(guess: _Guess, n_steps: int, sheltered: int = 0) -> _Guess:
        values = [guess.means.copy(), np.log(guess.sds), np.log([guess.sharpness])]
        (means, log_sds, log_sharpness), losses = values, []
        adams = [_Adam(values[0], 1), _Adam(values[1], 0.3), _Adam(values[2], 0.1 * is_learned)]
        for step, rate in enumerate(np.geomspace(_RATE, _LAST_RATE, n_steps)):
            sds, levels = np.exp(log_sds), likeliest_levels(spec, means)
            noise, gaps = sds * rng.standard_normal(means.shape), means - levels
            layout, slopes = ramp_and_slope(means + noise)
            landscape.sharpness = float(np.exp(log_sharpness[0]))
            logp, by_layout = landscape.log_likelihood(layout)
            by_latent, unusual = by_layout * slopes, (log_sharpness - centre) / spread
            # Scores are linear in the sharpness, and quadratic in the layout's size.
            by_sharpness = np.vdot(by_layout, layout) / 2 - unusual / spread
            gradients = by_latent - gaps, by_latent * noise - sds**2 + 1, by_sharpness
            squares = (gaps, sds, (levels + depth) / depth_sd, unusual)
            losses.append(sum(np.vdot(x, x) for x in squares) / 2 - log_sds.sum() - logp)
            moving = adams[:1] if step < sheltered else adams
            for adam, gradient in zip(moving, gradients, strict=False):
                adam.step(gradient, rate)
        loss = float(np.mean(losses[-n_steps // 4 :]))
        return _Guess(means, np.exp(log_sds), float(np.exp(log_sharpness[0])), loss)

    return climb


class _Adam:
    """Moves an array uphill, in place."""

    def __init__(self, values: Floats, pace: float) -> None:
        self._values, self._pace, self._steps = values, pace, 0
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient**2 - self._square)
        rate *= self._pace * math.sqrt(1 - _MEMORY**self._steps) / (1 - _MOMENTUM**self._steps)
        self._values += rate * self._mean / (np.sqrt(self._square) + 1e-8)
