"""Langevin chains of this package's model, a chain to a thread."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats, chunks
from bayes_infotuple._support.progress import announce, progress_bar
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.inference.chains import COMPILING, compile_model, model_arrays
from bayes_infotuple.inference.langevin import Particle, Stretch
from bayes_infotuple.inference.variables import ChainStart, point_at, values_at
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import ModelSpec


class Particles:
    """Once sampled, ``values`` (not yet aligned) and ``statistics`` are (chain, draw, ...)."""

    def __init__(
        self, spec: ModelSpec, data: Rankings, starts: Sequence[ChainStart], progressbar: bool
    ) -> None:
        self._spec, self._data, self._progressbar = spec, data, progressbar
        with announce(COMPILING, progressbar):
            self._sampler = compile_model(spec, data)
        points = [point_at(spec, data, start, polar=True) for start in starts]
        self._point = points[0]
        density, vectors = self._sampler.bound(points, model_arrays(spec, data, self._point))
        self._chains = [Particle(density, x, s.seed) for x, s in zip(vectors, starts, strict=True)]

    def tune(self, n_steps: int) -> None:
        self._each(lambda chain, tick: self._chains[chain].tune(n_steps, tick), n_steps, "Tuning")
        # The bias goes with the step, so chains with different steps would never agree.
        shortest = min(chain.step for chain in self._chains)
        for chain in self._chains:
            chain.step = shortest

    def halve_steps(self) -> None:
        for chain in self._chains:
            chain.step /= 2

    def sample(self, n_draws: int, thin: int) -> None:
        def empty(like: Floats) -> Floats:
            shape = len(self._chains), n_draws, *like.shape
            return np.empty(shape, np.float32 if like.ndim > 1 else float)

        self.thin, self.values = thin, {name: empty(x) for name, x in self.now(0).items()}
        self._stretches: list[list[Stretch]] = [[] for _ in self._chains]
        self._fill(n_draws, "Sampling by Langevin dynamics")

    def lengthen(self, factor: int) -> None:
        """More draws would not fit in memory, so as many are kept, further apart."""
        n_draws = len(self._stretches[0])
        ends = np.arange(n_draws % factor + factor, n_draws + 1, factor)
        for values in self.values.values():
            for chain in values:
                chain[: len(ends)] = chain[ends - 1]
        self._stretches = [
            [Stretch.joined(chain[end - factor : end]) for end in ends] for chain in self._stretches
        ]
        self.thin *= factor
        self._fill(n_draws, f"Not yet converged; going on, with {self.thin} steps to a draw")

    @property
    def statistics(self) -> dict[str, Any]:
        return {
            name: np.array([[getattr(x, name) for x in chain] for chain in self._stretches])
            for name in Stretch._fields
        }

    def _fill(self, n_draws: int, description: str) -> None:
        size, n_kept = len(self._chains[0].position), len(self._stretches[0])

        def run(chain: int, tick: Callable[[], None]) -> None:
            for part in chunks(n_draws - n_kept, 4 * size):
                vectors = np.empty((part.stop - part.start, size))
                for vector in vectors:
                    self._stretches[chain].append(self._chains[chain].move(self.thin, tick))
                    vector[:] = self._chains[chain].position
                for name, draws in self._values(vectors).items():
                    self.values[name][chain, n_kept:][part] = draws

        self._each(run, (n_draws - n_kept) * self.thin, description)

    def now(self, chain: int) -> dict[str, Floats]:
        """The documented variables, where one chain stands."""
        values = self._values(self._chains[chain].position[None].copy())
        return {name: x[0] for name, x in values.items()}

    def _values(self, vectors: Floats) -> dict[str, Floats]:
        points = self._point | self._sampler.named(vectors[None], self._point)
        return {name: x[0] for name, x in values_at(self._spec, self._data, points).items()}

    def _each(self, work: Callable[..., Any], n_steps: int, description: str) -> None:
        done = [0] * len(self._chains)
        with progress_bar(description, n_steps * len(done), self._progressbar) as report:

            def on_chain(chain: int) -> None:
                def tick() -> None:
                    done[chain] += 1
                    report(sum(done))

                work(chain, tick)

            list(threaded_map(on_chain, range(len(done))))
