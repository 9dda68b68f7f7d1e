"""A vector of floats as one value in a kernel, for working on many problems at once.

Numba leaves a loop this short scalar, and keeps its running sums in memory. Lanes stay in
registers, and take ``+ - * /``, `maximum` and `where_above` with one another and with numbers.
There are 16 lanes of float64, or 64 of float32. A *table* is a C array of shape (row, lane).
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

from bayes_infotuple._kernels.compiled import kernel
from bayes_infotuple._support.arrays import Floats

LANES, SINGLE_LANES = 16, 64

_INDEX = ir.IntType(32)


@register_jitable
def _lane_count(itemsize: int) -> int:
    return LANES if itemsize == 8 else SINGLE_LANES


class Lanes(numba.types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or _lane_count(dtype.bitwidth // 8)
        super().__init__(name=f"Lanes({self.count} x {dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


@kernel
def new_table(n_rows: int, like: Floats) -> Floats:
    """Unfilled, of ``like``'s precision, and aligned so that no load straddles two cache lines."""
    width = _lane_count(like.itemsize)
    raw = np.empty((n_rows + 1) * width, like.dtype)
    start = -np.int64(raw.ctypes.data) % 64 // like.itemsize
    return raw[start : start + n_rows * width].reshape(n_rows, width)


def as_table(values: Floats) -> Floats:
    """Each row of (row, column) over as many table rows as it needs, filled up with zeros."""
    width = _lane_count(values.itemsize)
    table = new_table(len(values) * -(-values.shape[1] // width), values.ravel()[:0].copy())
    rows = table.reshape(len(values), -1)
    rows[:, : values.shape[1]], rows[:, values.shape[1] :] = values, 0
    return table


def _lanes_of(table: Any) -> Lanes | None:
    return Lanes(table.dtype) if table.layout == "C" and table.ndim == 2 else None


def data_pointer(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = signature.args[0]
    pointer = context.get_value_type(_lanes_of(table)).as_pointer()
    data = builder.bitcast(data_pointer(context, builder, table, arguments[0]), pointer)
    return builder.gep(data, [arguments[1]])


@intrinsic
def load(typing_context: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=4)

    return (kind(table, numba.int64), generate) if (kind := _lanes_of(table)) else None


@intrinsic
def store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    fits = value == _lanes_of(table)
    return (numba.void(table, numba.int64, value), generate) if fits else None


@intrinsic
def filled(typing_context: Any, table: Any, number: Any) -> Any:
    """``number`` in every lane, at the table's precision."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[1], number, signature.return_type)

    return (kind(table, number), generate) if (kind := _lanes_of(table)) else None


@intrinsic
def lane_sum(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            masks = (shuffle_pattern(range(start, start + half)) for start in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, m) for m in masks))
        return builder.extract_element(vector, _INDEX(0))

    return value.dtype(value), generate


def shuffle_pattern(positions: Any) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(positions)), list(positions))


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Lanes) -> Any:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(context.get_constant_undef(kind), number, _INDEX(0))
    return builder.shuffle_vector(first, first, shuffle_pattern([0] * kind.count))


def _common_kind(*operands: Any) -> Lanes | None:
    kinds = {x for x in operands if not isinstance(x, numba.types.Number)}
    return kind if len(kinds) == 1 and isinstance(kind := kinds.pop(), Lanes) else None


def _lane_by_lane(instruction: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(arguments, signature.args, strict=True)
        kind = signature.return_type
        return instruction(builder, *(_spread(context, builder, *x, kind) for x in given))

    return generate


def _choose(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)


@intrinsic
def where_above(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """``np.where(left > right, then, otherwise)``."""
    kind = _common_kind(left, right, then, otherwise)
    return (kind(left, right, then, otherwise), _lane_by_lane(_choose)) if kind else None


@intrinsic
def maximum(typing_context: Any, left: Any, right: Any) -> Any:
    generate = _lane_by_lane(lambda builder, a, b: _choose(builder, a, b, a, b))
    return (kind(left, right), generate) if (kind := _common_kind(left, right)) else None


def _define(operation: Any, instruction: str) -> None:
    generate = _lane_by_lane(lambda b, *x: getattr(b, instruction)(*x, flags=["contract"]))
    type_callable(operation)(lambda context: lambda left, right: _common_kind(left, right))
    for operands in ((Lanes, Lanes), (Lanes, numba.types.Number), (numba.types.Number, Lanes)):
        lower_builtin(operation, *operands)(generate)


for _name in ("add", "sub", "mul", "truediv"):
    for _form in (_name, f"i{_name}"):
        _define(getattr(operator, _form), f"f{_name.removeprefix('true')}")
