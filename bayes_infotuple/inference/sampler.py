"""NUTS through nutpie: compiled once, then run on any answers from any starts."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayes_infotuple._compat import import_arviz_quietly
from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import next_seed
from bayes_infotuple._support.threads import thread_count
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.inference.variables import (
    ChainStart,
    free_values,
    transforms_of,
    with_coordinates,
)
from bayes_infotuple.model.answer_index import AnswerIndex
from bayes_infotuple.model.features import FeatureBasis
from bayes_infotuple.model.raters import rater_numbers
from bayes_infotuple.model.spec import ModelSpec

# nutpie's sampler statistics that are kept, under ArviZ's names.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "step_size": "step_size",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "maxdepth_reached": "reached_max_treedepth",
    "mean_tree_accept": "acceptance_rate",
}
_POLL_SECONDS = 0.02


class Chains(NamedTuple):
    """Arrays (chain, draw, ...), without the tuning steps and not yet aligned."""

    values: dict[str, Floats]
    statistics: dict[str, Any]

    def resumed(self, starts: Sequence[ChainStart], rng: np.random.Generator) -> list[ChainStart]:
        """Where the chains that began at ``starts`` now stand."""
        ends = []
        for chain, start in enumerate(starts):
            last = {name: values[chain, -1] for name, values in self.values.items()}
            named = {name: last.pop(name) for name in ChainStart._fields if name in last}
            ends.append(start._replace(seed=next_seed(rng), others=last, **named))
        return ends

    def followed_by(self, more: "Chains") -> "Chains":
        return Chains(
            *(
                {name: np.concatenate([ours[name], theirs[name]], axis=1) for name in ours}
                for ours, theirs in zip(self, more, strict=True)
            )
        )


class Sampler:
    """The compiled model for one specification, number of items and number of raters."""

    def __init__(self, spec: ModelSpec, n_items: int, n_raters: int) -> None:
        import_arviz_quietly()
        import nutpie
        import pytensor

        from bayes_infotuple.model.build import build_model, direction_length

        # The answers and the features sit in pm.Data, so any will do for compiling.
        rows = np.zeros(max(n_raters, 1), int)
        items, raters = tuple(map(str, range(n_items))), np.arange(len(rows)).astype(object)
        placeholder = Rankings(items, rows, np.column_stack([rows + 1, rows + 2]), raters=raters)
        basis = FeatureBasis.placeholder(n_items) if "feature_share" in spec.priors else None
        self.spec, self.n_items, self.n_raters = spec, n_items, n_raters
        model = build_model(spec, placeholder, "polar", basis)
        self._direction_length = direction_length(n_items * spec.dim)
        self._transforms = {x.name: transforms_of(model, x.name)[0] for x in model.free_RVs}
        # With reordered sums, a graph from the cache and a fresh one differ in the last digit.
        with pytensor.config.change_flags(numba__fastmath=False):
            self._compiled = nutpie.compile_pymc_model(model)
        # nutpie rejects data that the log density does not use.
        self._data_names = {variable.name for variable in self._compiled.logp_func.get_shared()}

    def run(
        self,
        data: Rankings,
        starts: Sequence[ChainStart],
        *,
        draws: int,
        tune: int,
        basis: FeatureBasis | None = None,
        report: Callable[[float], None] | None = None,
        **nuts_options: Any,
    ) -> Chains:
        """One chain per start. ``report`` counts up to ``len(starts) * (tune + draws)``."""
        import nutpie

        if len(data.items) != self.n_items:
            raise ValueError(f"compiled for {self.n_items} items, not {len(data.items)}")
        index = AnswerIndex.of(data, rater_numbers(data)[1] if self.n_raters else None)
        arrays = {f"ranking_{name}": x for name, x in index._asdict().items()}
        if basis:
            arrays |= {"feature_axes": basis.axes, "feature_lengths": basis.lengths}
        compiled = self._compiled.with_data(
            **{name: array for name, array in arrays.items() if name in self._data_names}
        )

        def launch(start: ChainStart) -> Any:
            # nutpie ignores init_mean, and tells initial_point_func a seed but no chain number.
            # So each chain is a run of its own.
            point = self._unconstrained(start, basis)
            return nutpie.sample(
                dataclasses.replace(compiled, initial_point_func=lambda seed: point.copy()),
                chains=1,
                cores=1,
                draws=draws,
                tune=tune,
                seed=start.seed,
                blocking=False,
                progress_bar=False,
                return_raw_trace=True,
                **nuts_options,
            )

        traces = _run_all(launch, starts, tune + draws, report)
        values = {name: _stack([t[0] for t in traces], name, draws) for name in self._transforms}
        direction, squared_size = values.pop("direction"), values.pop("squared_size")
        direction *= np.sqrt(squared_size / (direction**2).sum(axis=-1))[..., None]
        values["whitened"] = direction
        for name, example in free_values(self.spec, starts[0], self.n_raters, basis).items():
            values[name] = values[name].reshape(len(starts), draws, *np.shape(example))
        statistics = {
            ours: _stack([trace[1] for trace in traces], theirs, draws)
            for theirs, ours in _STATISTICS.items()
        }
        return Chains(with_coordinates(values, basis), statistics)

    def _unconstrained(self, start: ChainStart, basis: FeatureBasis | None) -> Floats:
        values = free_values(self.spec, start, self.n_raters, basis)
        size = np.linalg.norm(values["whitened"])
        values["direction"] = values["whitened"] * self._direction_length / size
        values["squared_size"] = size**2
        return np.concatenate([np.ravel(to(values[name])) for name, to in self._transforms.items()])


_compiled_samplers = lru_cache(maxsize=16)(Sampler)
_compiling = threading.Lock()


def sampler_for(spec: ModelSpec, n_items: int, n_raters: int = 0) -> Sampler:
    """Compile on first use in a process. PyTensor cannot compile on two threads at once."""
    without_tables = dataclasses.replace(spec, features=None, metric=None)
    with _compiling:
        return _compiled_samplers(without_tables, n_items, n_raters)


def _run_all(
    launch: Callable[[ChainStart], Any],
    starts: Sequence[ChainStart],
    steps_each: int,
    report: Callable[[float], None] | None,
) -> list[tuple[Any, Any]]:
    """Wait here and not inside nutpie, which answers Ctrl-C with a partial trace and no error."""
    waiting, running, finished = list(enumerate(starts)), dict[int, Any](), {}
    next_report = time.monotonic() + 0.5
    try:
        while waiting or running:
            while waiting and len(running) < thread_count():
                chain, start = waiting.pop(0)
                running[chain] = launch(start)
            for chain, run in list(running.items()):
                with suppress(TimeoutError):
                    values, statistics = run.wait(timeout=_POLL_SECONDS).get_arrow_trace()
                    finished[chain] = values[0], statistics[0]
                    del running[chain]
            if report and (now := time.monotonic()) > next_report:
                traces = [run.inspect().get_arrow_trace()[0] for run in running.values()]
                steps = sum(batch.num_rows for trace in traces for batch in trace)
                report(steps + steps_each * len(finished))
                # Inspecting copies the trace, so a large one is inspected less often.
                next_report = now + max(0.5, 50 * (time.monotonic() - now))
    finally:
        for run in running.values():
            run.cancel()
    return [finished[chain] for chain in range(len(starts))]


def _stack(batches: list[Any], name: str, draws: int) -> Any:
    import pyarrow

    def last_draws(batch: Any) -> Any:
        column = pyarrow.array(batch.column(name))
        if hasattr(column, "flatten"):
            return column.flatten().to_numpy().reshape(len(column), -1)[-draws:]
        return column.to_numpy(zero_copy_only=False)[-draws:]

    return np.stack([last_draws(batch) for batch in batches])
