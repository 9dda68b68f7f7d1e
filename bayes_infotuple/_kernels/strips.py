"""Lanes that lie along one item's axes, in float32. A *strip* is `STRIP` axes of a flat array."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from bayes_infotuple._kernels.compiled import model_kernel
from bayes_infotuple._kernels.lanes import Lanes, data_pointer
from bayes_infotuple._support.arrays import Floats

STRIP = 16
_KIND = Lanes(numba.float32, STRIP)


@model_kernel
def zero_rows(n_rows: int, n_axes: int) -> Floats:
    """Shaped (row, axis), with whole strips to a row, and no strip across two cache lines."""
    width = -(-n_axes // STRIP) * STRIP
    raw = np.zeros(n_rows * width + STRIP, np.float32)
    start = -np.int64(raw.ctypes.data) % 64 // 4
    return raw[start : start + n_rows * width].reshape(n_rows, width)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = data_pointer(context, builder, signature.args[0], arguments[0])
    strips = builder.bitcast(data, context.get_value_type(_KIND).as_pointer())
    return builder.gep(strips, [arguments[1]])


def _holds_strips(array: Any) -> bool:
    return array.layout == "C" and array.dtype == numba.float32


@intrinsic
def load_strip(typing_context: Any, array: Any, strip: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=4)

    return (_KIND(array, numba.int64), generate) if _holds_strips(array) else None


@intrinsic
def store_strip(typing_context: Any, array: Any, strip: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=4)

    fits = _holds_strips(array) and value == _KIND
    return (numba.void(array, numba.int64, value), generate) if fits else None
