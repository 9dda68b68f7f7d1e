"""A PyMC model's log density and gradient, as the C function that nutpie calls.

nutpie can make one itself, but cannot cache it, and compiling takes longer than most fits. This
one is kept on disk beside PyTensor's own, and serves any number of items, dimensions and answers.
"""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_pymc
from pytensor.graph.replace import graph_replace
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.linker import NumbaLinker

from bayes_infotuple._kernels.compiled import source_digest
from bayes_infotuple.inference.nuts import LOG_DENSITY_TYPE, REJECTED, ROW, BoundDensity, as_pointer

# nuts.py lays out the table. Each operation inside a try is slow to compile.
_SOURCE = """
def log_density(size, vector, gradient, logp, table):
    rows = carray(table, ({n_rows}, {width}), np.int64)
    if rows[0, 0]:
        return {rejected}
    inputs = (carray(vector, size).copy(), {arrays})
    try:
        value, slopes = graph(*inputs)
    except Exception:
        return {rejected}
    logp[0] = total = value.item()
    for i in range(len(slopes)):
        gradient[i] = slopes[i]
        total += slopes[i]
    return 0 if np.isfinite(total) else {rejected}
"""


class _GraphKeeper(NumbaLinker):
    """Hands back the graph's function and its key in the cache, with nothing compiled."""

    def jit_compile(self, function_and_key: Any) -> Any:
        return function_and_key


class CompiledDensity:
    """A function of the unconstrained values of the model's free variables, in their order."""

    def __init__(self, model: Any) -> None:
        self.names = [variable.name for variable in model.value_vars]
        vector, start, pieces = pt.dvector("vector"), 0, {}
        for variable in model.value_vars:
            shape = pytensor.shared(np.zeros(variable.ndim, np.int64), f"{variable.name}.shape")
            sizes = [shape[axis] for axis in range(variable.ndim)]
            stop = start + math.prod(sizes)
            piece = vector[start:stop].reshape(sizes) if sizes else vector[start]
            pieces[variable], start = variable.type.filter_variable(piece), stop
        logp = model.logp()
        gradient = pt.concatenate([part.ravel() for part in pt.grad(logp, list(pieces))])
        # With reordered sums, a graph from the cache and a fresh one differ in the last digit.
        with pytensor.config.change_flags(numba__fastmath=False), model:
            mode = pytensor.compile.get_mode("NUMBA")
            mode = type(mode)(_GraphKeeper(), mode.provided_optimizer)
            function = compile_pymc([vector], graph_replace([logp, gradient], pieces), mode=mode)
            self._inputs = function.get_shared()
            graph, key = function.vm.jit_fn
            self._function = _c_function(graph, key, self._inputs)

    def given(self, data: Mapping[str, Any], shapes: Mapping[str, Any]) -> BoundDensity:
        """``data`` replaces shared arrays by name, and ``shapes`` are the free variables'."""
        values = {**data, **{f"{name}.shape": shape for name, shape in shapes.items()}}
        arrays = [
            np.array(values.get(x.name, x.get_value(borrow=True)), x.dtype, order="C")
            for x in self._inputs
        ]
        return BoundDensity.over(self._function, arrays)


def _c_function(graph: Any, key: str | None, inputs: list[Any]) -> Any:
    def array(row: int, variable: Any) -> str:
        shape = "".join(f"rows[{row}, {axis + 1}], " for axis in range(variable.ndim))
        return f"carray(as_pointer(rows[{row}, 0]), ({shape}), np.{variable.dtype})"

    arrays = ", ".join(array(row, variable) for row, variable in enumerate(inputs, start=1))
    source = _SOURCE.format(n_rows=1 + len(inputs), width=ROW, arrays=arrays, rejected=REJECTED)
    names = {"graph": graph, "carray": numba.carray, "as_pointer": as_pointer, "np": np}
    key = key and f"{key}_{zlib.crc32(source.encode())}_{source_digest()}"
    function = compile_numba_function_src(source, "log_density", globals() | names, cache_key=key)
    return numba.cfunc(LOG_DENSITY_TYPE, cache=bool(key))(function)
