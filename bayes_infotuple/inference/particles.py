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

    def sample(
        self, n_draws: int, thin: int, description: str = ""
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Values, not yet aligned, and the sampler's statistics: (chain, draw, ...) each."""
        size = len(self._chains[0].position)
        kept = {
            name: np.empty(
                (len(self._chains), n_draws, *x.shape), np.float32 if x.ndim > 1 else float
            )
            for name, x in self.now(0).items()
        }

        def run(chain: int, tick: Callable[[], None]) -> list[Stretch]:
            particle, stretches = self._chains[chain], []
            for part in chunks(n_draws, 4 * size):
                vectors = np.empty((part.stop - part.start, size))
                for vector in vectors:
                    stretches.append(particle.move(thin, tick))
                    vector[:] = particle.position
                for name, draws in self._values(vectors).items():
                    kept[name][chain, part] = draws
            return stretches

        stretches = self._each(run, n_draws * thin, description or "Sampling by Langevin dynamics")
        return kept, {
            name: np.array([[getattr(x, name) for x in chain] for chain in stretches])
            for name in Stretch._fields
        }

    def now(self, chain: int) -> dict[str, Floats]:
        """The documented variables, where one chain stands."""
        values = self._values(self._chains[chain].position[None].copy())
        return {name: x[0] for name, x in values.items()}

    def _values(self, vectors: Floats) -> dict[str, Floats]:
        points = self._point | self._sampler.named(vectors[None], self._point)
        return {name: x[0] for name, x in values_at(self._spec, self._data, points).items()}

    def _each(self, work: Callable[..., Any], n_steps: int, description: str) -> list[Any]:
        done = [0] * len(self._chains)
        with progress_bar(description, n_steps * len(done), self._progressbar) as report:

            def on_chain(chain: int) -> Any:
                def tick() -> None:
                    done[chain] += 1
                    report(sum(done))

                return work(chain, tick)

            return list(threaded_map(on_chain, range(len(done))))
