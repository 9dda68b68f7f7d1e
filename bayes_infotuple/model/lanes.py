"""A vector of ``LANES`` floats as one value in a kernel, for working on many problems at once.

Numba leaves a loop this short scalar, and keeps its running sums in memory. These few vector
instructions keep them in registers. Tables are C arrays of shape (row, LANES).
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, models, register_model

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.model.compiled import kernel

LANES = 16

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(numba.types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES_TYPE = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [arguments[1]])


def _is_table(table: Any) -> bool:
    return bool(table.layout == "C" and table.ndim == 2 and table.dtype == numba.float64)


@kernel
def new_table(n_rows: int) -> Floats:
    """Unfilled, and aligned so that no vector straddles two cache lines."""
    raw = np.empty(n_rows * LANES + 8)
    start = -np.int64(raw.ctypes.data) % 64 // 8
    return raw[start : start + n_rows * LANES].reshape(n_rows, LANES)


@intrinsic
def zeros(typing_context: Any) -> Any:
    return _LANES_TYPE(), lambda *_: ir.Constant(_VECTOR, [0.0] * LANES)


@intrinsic
def load(typing_context: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=8)

    return (_LANES_TYPE(table, numba.int64), generate) if _is_table(table) else None


@intrinsic
def store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=8)

    return (numba.void(table, numba.int64, value), generate) if _is_table(table) else None


@intrinsic
def add_product(typing_context: Any, total: Any, left: Any, right: Any) -> Any:
    """``total + left * right``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _LANES_TYPE(total, left, right), generate
