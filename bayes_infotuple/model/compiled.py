"""How kernels are compiled, and a log and an exp that the compiler can vectorise.

A call into the C library stops a loop from being vectorised, and log and exp are nearly all the
cost of the likelihood. These two are plain arithmetic, accurate to a few units in the last place.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# exp() clips its argument here, so that a result and its reciprocal both stay finite.
EXP_LIMIT = 700.0

_CACHED = {"cache": True, "nogil": True, "error_model": "numpy"}
_LN2 = math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Adding 1.5 * 2^52 leaves a number's nearest integer in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let sums be reordered."""
    return cast(F, numba.njit(function, fastmath={"contract", "reassoc", "nsz"}, **_CACHED))


def model_kernel(function: F) -> F:
    """`kernel`, with sums in their written order, for code that is linked into PyTensor's graphs.

    There it is optimised again, differently when it comes from a cache, and NUTS would turn a
    change in the last digit into other draws.
    """
    return cast(F, numba.njit(function, fastmath={"contract"}, **_CACHED))


def inlined(function: F) -> F:
    """Compile into the caller's loop, with the arithmetic kept in its written order."""
    options = {"forceinline": True, "error_model": "numpy"}
    return cast(F, numba.njit(function, fastmath={"contract"}, **options))


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def _bits_of(typing_context: Any, value: Any) -> Any:
    return numba.int64(numba.float64), _reinterpret


@intrinsic
def _float_of(typing_context: Any, bits: Any) -> Any:
    return numba.float64(numba.int64), _reinterpret


@inlined
def log(x: float) -> float:
    """log x = e log 2 + 2 atanh((f - 1) / (f + 1)), where x = 2^e f. It gives about -709 at 0."""
    bits = _bits_of(x)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    fraction = _float_of(bits - (exponent << 52))
    z = (fraction - 1.0) / (fraction + 1.0)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (z * z) + coefficient
    return (_float_of(exponent + _ROUNDER_BITS) - _ROUNDER) * _LN2 + z * series


@inlined
def exp(x: float) -> float:
    """exp x = 2^n exp(x - n log 2), the remainder by its Taylor series."""
    x = min(max(x, -EXP_LIMIT), EXP_LIMIT)
    rounded = x * (1 / _LN2) + _ROUNDER
    n = rounded - _ROUNDER
    remainder = x - n * _LN2_HIGH - n * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * remainder + coefficient
    return series * _float_of((_bits_of(rounded) - _ROUNDER_BITS + 1023) << 52)
