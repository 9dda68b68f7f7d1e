"""Langevin dynamics with momentum on a compiled log density, with no step ever rejected.

NUTS must shorten its steps as parameters multiply, to keep their total energy error near one. This
need only keep each parameter's error small. The splitting is BAOAB (Leimkuhler and Matthews 2013),
whose positions are exact for a normal posterior at any stable step, correlations included.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.threads import stop_if_abandoned
from bayes_infotuple.inference.nuts import BoundDensity

# In units in which each row of the Hessian has length 1, where steps are stable up to about 2.
# Less friction mixes the shared parameters sooner, and biases them less.
STEP, _FRICTION = 0.7, 0.2
_SHORTER = 0.9
_FIRST_SCALE, _MOST_GROWTH = 0.01, 4.0
_FIRST_MEASURINGS, _PROBES, _PROBE_STEP = 4, 6, 0.002
# Shares of the tuning steps, after each of which the scales are measured.
_WINDOWS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1])
# Far from equilibrium a parameter would gather speed and overshoot.
_TOP_SPEED = 4.0
# A stable step's energy error is about 0.05 of the root of the number of parameters.
_DIVERGENT_ENERGY, _DIVERGENT_PER_ROOT = 100.0, 2.0


class Stretch(NamedTuple):
    """What happened between two kept draws, under the names of the sampler's statistics."""

    lp: float
    energy: float
    diverging: bool
    # The mean of -(x - centre) d log p / dx, which is 1 under the exact posterior.
    temperature: float
    step_size: float
    n_steps: int

    @classmethod
    def joined(cls, parts: Sequence["Stretch"]) -> "Stretch":
        return parts[-1]._replace(
            diverging=any(part.diverging for part in parts),
            temperature=float(np.mean([part.temperature for part in parts])),
            n_steps=sum(part.n_steps for part in parts),
        )


class Particle:
    """One chain. It is tuned once, and can then be moved on for as long as is needed."""

    def __init__(self, density: BoundDensity, start: Floats, seed: int) -> None:
        self._density, self._rng = density, np.random.Generator(np.random.SFC64(seed))
        # The first row is that of a request to stop.
        self._table = np.pad(density.rows, ((1, 0), (0, 0)))
        self.position, self.step = np.array(start, float), STEP
        self._scales = np.full(len(start), _FIRST_SCALE)
        self._momentum, self._centre = self._rng.standard_normal(len(start)), self.position
        self.logp, self._gradient = self._evaluated(self.position)
        if not np.isfinite(self.logp):
            raise ValueError("the model's density is not finite where the chain starts")

    def tune(self, n_steps: int, tick: Callable[[], None]) -> None:
        """Settle, with the scales measured again now and then.

        They must not follow the chain step by step. That heats it a little, and among so many
        parameters a little heat moves the shared ones far.
        """
        for _ in range(_FIRST_MEASURINGS):
            self._rescale(1.0)
        for number, length in enumerate(np.diff((n_steps * _WINDOWS).astype(int))):
            for _ in range(length):
                self.step *= 1 if self._advanced(tick) else _SHORTER
                np.clip(self._momentum, -_TOP_SPEED, _TOP_SPEED, out=self._momentum)
            self._rescale(max(1 / (number + 1), 1 / 3))
        self._centre = self.position

    def _rescale(self, weight: float) -> None:
        """Move toward rows of the Hessian of length 1, by random probes (Dauphin et al. 2015).

        The slopes' own sizes would mislead until the chain has settled.
        """
        changes = np.zeros(len(self._scales))
        for _ in range(_PROBES):
            signs = self._rng.integers(2, size=len(changes), dtype=np.int8) * 2 - 1
            gradient = self._evaluated(self.position + _PROBE_STEP * self._scales * signs)[1]
            changes += np.square((gradient - self._gradient) * self._scales / _PROBE_STEP)
        squared_lengths = np.maximum(changes / _PROBES, _MOST_GROWTH**-4)
        self._scales = self._scales * (1 - weight + weight * squared_lengths) ** -0.25

    def move(self, n_steps: int, tick: Callable[[], None]) -> Stretch:
        is_stable, virial = True, 0.0
        for _ in range(n_steps):
            is_stable &= self._advanced(tick)
            virial += (self._centre - self.position) @ self._gradient
        temperature = virial / n_steps / len(self.position)
        energy = float(self._momentum @ self._momentum) / 2 - self.logp
        return Stretch(self.logp, energy, not is_stable, temperature, self.step, n_steps)

    def _advanced(self, tick: Callable[[], None]) -> bool:
        """One step. If it flies off, the particle stays where it was, with a fresh momentum."""
        stop_if_abandoned()
        tick()
        half, kept = self._scales * (self.step / 2), np.exp(-_FRICTION * self.step)
        noise = self._rng.standard_normal(len(half))
        before = self._momentum + half * self._gradient
        after = kept * before + np.sqrt(1 - kept**2) * noise
        position = self.position + half * (before + after)
        logp, gradient = self._evaluated(position)
        # The change that the slopes at both ends predict, against the true one.
        error = (position - self.position) @ (gradient + self._gradient) / 2 - (logp - self.logp)
        if not abs(error) < _DIVERGENT_ENERGY + _DIVERGENT_PER_ROOT * np.sqrt(len(half)):
            self._momentum = noise
            return False
        self.position, self.logp, self._gradient = position, logp, gradient
        self._momentum = after + half * gradient
        return True

    def _evaluated(self, position: Floats) -> tuple[float, Floats]:
        logp, gradient = np.empty(1), np.empty(len(position))
        arrays = (np.ctypeslib.as_ctypes(x) for x in (position, gradient, logp))
        table = ctypes.c_void_p(self._table.ctypes.data)
        if self._density.function.ctypes(len(position), *arrays, table):
            return -np.inf, np.zeros(len(position))
        return float(logp[0]), gradient
