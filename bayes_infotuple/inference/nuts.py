"""Running nutpie on a compiled log density, a chain to a thread.

nutpie's documented way to take a function calls it through Python, which costs more than a small
model's gradient and lets only one chain run at a time. So this fills in the class that its own
compiler returns. That class is not documented; the version is pinned, and tests cover it.
"""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from bayes_infotuple._kernels.compiled import versioned
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.threads import thread_count

_DOUBLES = types.CPointer(types.double)
LOG_DENSITY_TYPE = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
# A positive result is a divergence, which ends the trajectory. A negative one makes nutpie panic.
REJECTED = 4
# The first row of a chain's table: a request to stop, where the draws go, how many have been made
# (counted from minus the tuning steps), and how many fit.
_STOP, _DRAWS, _MADE, _ROOM = range(4)
# Each later row holds the address of one of the density's arrays, and then its shape.
ROW = 8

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
_POLL_SECONDS = 0.01


class BoundDensity(NamedTuple):
    function: Any
    rows: Ints
    arrays: list[Any]  # which the rows point into

    @classmethod
    def over(cls, function: Any, arrays: list[Any]) -> "BoundDensity":
        rows = np.zeros((len(arrays), ROW), np.int64)
        for row, array in zip(rows, arrays, strict=True):
            row[: 1 + array.ndim] = array.ctypes.data, *array.shape
        return cls(function, rows, arrays)


@intrinsic
def as_pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


@versioned
def _keep_draw(size: int, n_outputs: int, vector: Any, outputs: Any, table: Any) -> int:
    """Given to nutpie as the function that expands a draw. Kept here, the draws are held once."""
    state = numba.carray(table, 4, np.int64)
    if 0 <= state[_MADE] < state[_ROOM]:
        draws = numba.carray(as_pointer(state[_DRAWS]), (state[_ROOM], np.int64(size)), np.float64)
        for i in range(draws.shape[1]):
            draws[state[_MADE], i] = vector[i]
    state[_MADE] += 1
    return 0


@cache
def _draw_keeper() -> Any:
    signature = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)
    return numba.cfunc(signature, cache=True)(_keep_draw)


def run_nuts(
    density: BoundDensity,
    starts: Sequence[Floats],
    seeds: Sequence[int],
    *,
    draws: int,
    tune: int,
    report: Callable[[float], None] | None = None,
    **options: Any,
) -> tuple[Floats, dict[str, Any]]:
    """Draws (chain, draw, parameter), and statistics (chain, draw). ``report`` counts all steps."""
    import nutpie

    vectors = np.empty((len(starts), draws, len(starts[0])))
    tables = np.pad(np.tile(density.rows, (len(starts), 1, 1)), ((0, 0), (1, 0), (0, 0)))
    tables[:, 0, :4] = [[0, kept.ctypes.data, -tune, draws] for kept in vectors]
    waiting, running, finished = list(range(len(starts))), dict[int, Any](), {}

    def launch(chain: int) -> Any:
        # nutpie tells the start's function a seed but no chain, so each chain is a run of its own.
        model = _nutpie_model(density, tables[chain], starts[chain], vectors)
        quiet = {"blocking": False, "progress_bar": False, "return_raw_trace": True}
        sizes = {"chains": 1, "cores": 1, "draws": draws, "tune": tune}
        return nutpie.sample(model, seed=seeds[chain], **sizes, **quiet, **options)

    # Wait here and not inside nutpie, which answers Ctrl-C with a partial trace and no error.
    try:
        while waiting or running:
            while waiting and len(running) < thread_count():
                chain = waiting.pop(0)
                running[chain] = launch(chain)
            for chain, run in list(running.items()):
                with suppress(TimeoutError):
                    finished[chain] = run.wait(timeout=_POLL_SECONDS).get_arrow_trace()[1][0]
                    del running[chain]
            if report:
                report(int((tables[:, 0, _MADE] + tune).sum()))
    finally:
        tables[:, 0, _STOP] = 1
        for run in running.values():
            with suppress(RuntimeError):
                run.cancel()
    if (tables[:, 0, _MADE] != draws).any():
        raise RuntimeError(f"nutpie made {tables[:, 0, _MADE]} draws, and not {draws} a chain")
    return vectors, {
        ours: np.stack([_column(finished[chain], theirs)[-draws:] for chain in sorted(finished)])
        for theirs, ours in _STATISTICS.items()
    }


def _nutpie_model(density: BoundDensity, table: Ints, start: Floats, vectors: Floats) -> Any:
    from nutpie.compile_pymc import CompiledPyMCModel

    fields = dict.fromkeys(field.name for field in dataclasses.fields(CompiledPyMCModel))
    fields |= {
        "compiled_logp_func": density.function,
        "compiled_expand_func": _draw_keeper(),
        "initial_point_func": lambda seed: start.copy(),
        "user_data": table,
        # What the table points into must last as long as the chain does.
        "shared_data": {"inputs": density.arrays, "draws": vectors},
        "n_expanded": 0,
        "shape_info": ([], [], []),
        "_n_dim": len(start),
    }
    return CompiledPyMCModel(**fields)


def _column(table: Any, name: str) -> Any:
    import pyarrow

    return pyarrow.array(table.column(name)).to_numpy(zero_copy_only=False)
