"""The twin of the commonest models' whole density, so that fitting them needs no PyTensor.

The definition is `build_model`'s polar form. One C function serves every such model, since the
priors reach it as data.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numba
import numpy as np

from bayes_infotuple._kernels.addresses import address_of, call_at
from bayes_infotuple._kernels.compiled import versioned
from bayes_infotuple.inference.nuts import LOG_DENSITY_TYPE, REJECTED, ROW, BoundDensity, as_pointer
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.habits import HabitPrior
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.layouts.learned_axes import (
    _FAR,
    _NEAR,
    TOTAL_VARIANCE,
    LearnedAxes,
)
from bayes_infotuple.model.layouts.normal import _LENGTH_REPULSION, NormalLayouts
from bayes_infotuple.model.spec import AUTO, ModelSpec, axis_count, response_of
from bayes_infotuple.model.terms import terms_of
from bayes_infotuple.parts.priors import Prior, transform_of, unconstrained_terms
from bayes_infotuple.response.fused import AnswerBlocks, fused_logp
from bayes_infotuple.response.similarity_twins import dissimilarity

# The single numbers, by their rows in the table of priors. The size is a polar layout's square.
_SIZE, _DECAY, _SHARPNESS, _LAPSE = range(4)
_NUMBERS = ("layout_size", "axis_decay", "sharpness", "lapse")
_FIXED = -1
# As in `LearnedAxes.sharpness_factor`.
_LEAST_LEAD = 1e-3
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def has_twin(spec: ModelSpec, data: Rankings) -> bool:
    habits = HabitPrior.of(spec, data)
    return (
        spec.raters == "pooled"
        and set(spec.learned) <= set(_NUMBERS)
        and type(layouts_of(spec, data.items)) in (NormalLayouts, LearnedAxes)
        and not habits.noise_shapes
        and {x: term.is_fused for x, term in terms_of(spec, data, habits).items()}
        == {"ranking": True}
    )


def twin_arrays(spec: ModelSpec, data: Rankings) -> dict[str, Any]:
    """What `build.answer_arrays` gives for a model with a twin, without importing PyMC."""
    blocks = AnswerBlocks.of(data, None, axis_count(spec, len(data.items)))
    named = {"twin": response_of(spec).scorer.twin, **blocks._asdict()}
    return {f"ranking_{name}": array for name, array in named.items()}


class TwinDensity:
    """As `CompiledDensity`, but it holds no data of its own."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._function = spec, _c_function()
        own = {x: x + transform_of(spec.priors[x]).suffix for x in spec.learned}
        if spec.dim == AUTO:
            self._layout, size, decay = "free", own["layout_size"], own["axis_decay"]
            names = [size, decay, self._layout]
            sharpness = "slope_log__" if "sharpness" in own else None
        else:
            self._layout, size, decay = "direction", "squared_size_log__", None
            names, sharpness = [self._layout, size], own.get("sharpness")
        self._numbers = size, decay, sharpness, own.get("lapse")
        self.names = names + [name for name in self._numbers[_SHARPNESS:] if name]

    def given(self, data: Mapping[str, Any], shapes: Mapping[str, Any]) -> BoundDensity:
        spec, (n_items, dim) = self._spec, shapes[self._layout]
        sizes = [math.prod(shapes[name]) for name in self.names]
        starts = dict(zip(self.names, np.cumsum([0, *sizes]), strict=False))
        scale = spec.priors["coordinates"].parameters["sigma"]
        chi_squared = Prior("Gamma", alpha=n_items * dim / 2, beta=0.5 / scale**2)
        # The row of a number that is fixed is never read.
        terms = [unconstrained_terms(spec.priors.get(name, chi_squared)) for name in _NUMBERS]
        fixed = [0 if x in spec.learned else getattr(spec, x) for x in ("sharpness", "lapse")]

        kinds = float, np.int64, np.int32, float, float, np.int64, np.int64
        answers = [
            np.array(data[f"ranking_{name}"], kind, order="C")
            for name, kind in zip(("twin", *AnswerBlocks._fields), kinds, strict=True)
        ]
        address = address_of(fused_logp, np.empty((1, 1, 1)), np.empty(1), np.empty(1), *answers)
        places = [starts[name] if name else _FIXED for name in self._numbers]
        integers = np.array([*places, starts[self._layout], n_items, dim, address], np.int64)
        constants = np.array([*fixed, scale, data["resolution"] if spec.dim == AUTO else 0], float)
        return BoundDensity.over(self._function, [integers, constants, np.array(terms), *answers])


@cache
def _c_function() -> Any:
    options = {"error_model": "numpy", "fastmath": {"contract"}}
    return numba.cfunc(LOG_DENSITY_TYPE, cache=True, **options)(_log_density)


@versioned
def _log_density(size: int, vector: Any, gradient: Any, logp: Any, table: Any) -> int:
    """Both priors give the layout as the free variable times a factor for each axis."""
    rows = numba.carray(table, (11, ROW), np.int64)
    if rows[0, 0]:
        return REJECTED
    # A C function that raises, for want of memory, returns 0.
    logp[0] = -np.inf
    places = numba.carray(as_pointer(rows[1, 0]), 8, np.int64)
    constants = numba.carray(as_pointer(rows[2, 0]), 4, np.float64)
    terms = numba.carray(as_pointer(rows[3, 0]), (4, rows[3, 2]), np.float64)
    twin = numba.carray(as_pointer(rows[4, 0]), 2, np.float64)
    start, n_items, dim, address = places[4], places[5], places[6], places[7]
    scale, resolution, learns_axes = constants[2], constants[3], places[_DECAY] != _FIXED

    numbers, slopes = np.zeros(4), np.zeros(4)
    for number in range(4):
        if places[number] != _FIXED:
            numbers[number] = vector[places[number]]
    # The sampler moves a slope, whose log differs from the sharpness's by a function of the size.
    sharpness_by_size = 0.0
    if learns_axes:
        squared = (math.exp(numbers[_SIZE]) * scale) ** 2
        near, per_near = dissimilarity(twin[0], squared * _NEAR * _NEAR + twin[1])
        far, per_far = dissimilarity(twin[0], squared * _FAR * _FAR + twin[1])
        lead = far - near + _LEAST_LEAD
        numbers[_SHARPNESS] -= math.log(lead)
        sharpness_by_size = 2 * squared * (_NEAR * _NEAR / per_near - _FAR * _FAR / per_far) / lead

    total = 0.0
    for number in range(4):
        if places[number] != _FIXED:
            u, own = numbers[number], terms[number]
            x, gap = math.exp(u), u - own[3]
            total += own[0] + own[1] * u - own[2] * gap * gap - own[4] * x - own[5] * x * x
            total -= own[6] * math.log1p(x)
            slopes[number] = own[1] - 2 * own[2] * gap - own[4] * x - 2 * own[5] * x * x
            slopes[number] -= own[6] * x / (1 + x)
    sharpness, lapse = np.zeros(1), np.zeros(1)
    sharpness[0], lapse[0] = constants[0], constants[1]
    if places[_SHARPNESS] != _FIXED:
        sharpness[0] = math.exp(numbers[_SHARPNESS])
    if places[_LAPSE] != _FIXED:
        lapse[0] = 1 / (1 + math.exp(-numbers[_LAPSE]))

    # By axis: the free variable's squares and prior precision, and the factor.
    squares, precisions, factors = np.zeros(dim), np.zeros(dim), np.zeros(dim)
    # Under learned axes, the slope of the log of an axis's width in the log of its sd.
    followed, length, decay, mean_rank = np.zeros(dim), 0.0, math.exp(numbers[_DECAY]), 0.0
    for item in range(n_items):
        for axis in range(dim):
            squares[axis] += vector[start + item * dim + axis] ** 2
    if learns_axes:
        variance = 0.0
        for axis in range(dim):
            factors[axis] = math.exp(-decay * axis)
            variance += factors[axis] ** 2
            mean_rank += axis * factors[axis] ** 2
        mean_rank /= variance
        for axis in range(dim):
            sd = factors[axis] * scale * math.sqrt(TOTAL_VARIANCE / variance)
            width = math.sqrt(math.sqrt(sd**4 + resolution**4))
            factors[axis], followed[axis] = math.exp(numbers[_SIZE]) * sd / width, (sd / width) ** 4
            precisions[axis] = 1 / width**2
            total -= n_items * math.log(width)
    else:
        for axis in range(dim):
            length += squares[axis]
        total += _LENGTH_REPULSION * math.log(length)
        for axis in range(dim):
            factors[axis], precisions[axis] = math.sqrt(math.exp(numbers[_SIZE]) / length), 1.0

    layouts = np.zeros((1, n_items, dim))
    for item in range(n_items):
        for axis in range(dim):
            layouts[0, item, axis] = vector[start + item * dim + axis] * factors[axis]
    arguments = (
        layouts,
        sharpness,
        lapse,
        twin,
        numba.carray(as_pointer(rows[5, 0]), (rows[5, 1], rows[5, 2]), np.int64),
        numba.carray(as_pointer(rows[6, 0]), (rows[6, 1], rows[6, 2]), np.int32),
        numba.carray(as_pointer(rows[7, 0]), (rows[7, 1], rows[7, 2]), np.float64),
        numba.carray(as_pointer(rows[8, 0]), rows[8, 1], np.float64),
        numba.carray(as_pointer(rows[9, 0]), rows[9, 1], np.int64),
        numba.carray(as_pointer(rows[10, 0]), rows[10, 1], np.int64),
    )
    answered, by_layouts, by_sharpness, by_lapse = call_at(address, fused_logp, arguments)
    total += answered[0]
    slopes[_LAPSE] += by_lapse[0] * lapse[0] * (1 - lapse[0])
    if places[_SHARPNESS] != _FIXED:
        slopes[_SHARPNESS] += by_sharpness[0] * sharpness[0]
        slopes[_SIZE] += slopes[_SHARPNESS] * sharpness_by_size

    # The slope in the log of each axis's factor, and of all at once.
    stretches, stretch = np.zeros(dim), 0.0
    for item in range(n_items):
        for axis in range(dim):
            stretches[axis] += by_layouts[0, item, axis] * layouts[0, item, axis]
    for axis in range(dim):
        standard = squares[axis] * precisions[axis]
        total -= standard / 2 + n_items * _LOG_ROOT_TWO_PI
        stretch += stretches[axis]
        by_sd = stretches[axis] + followed[axis] * (standard - n_items - stretches[axis])
        slopes[_DECAY] += by_sd * decay * (mean_rank - axis)
    slopes[_SIZE] += stretch if learns_axes else stretch / 2
    outwards = 0.0 if learns_axes else (2 * _LENGTH_REPULSION - stretch) / length
    for item in range(n_items):
        for axis in range(dim):
            place = start + item * dim + axis
            pull = (outwards - precisions[axis]) * vector[place]
            gradient[place] = by_layouts[0, item, axis] * factors[axis] + pull
    for number in range(4):
        if places[number] != _FIXED:
            gradient[places[number]] = slopes[number]

    logp[0] = total
    for place in range(np.int64(size)):
        total += gradient[place]
    return 0 if math.isfinite(total) else REJECTED
