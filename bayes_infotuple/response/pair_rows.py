"""Measuring pairs of a layout's rows, and handing the slopes back to the rows.

A measure is a squared distance, or a dot product. ``ends`` has two rows for each row of the table
(pair, lane). A *triangle* is the pairs bc, ac and ab, whose three rows need be read only once.
"""

from typing import Any

from bayes_infotuple._kernels.compiled import inlined
from bayes_infotuple._kernels.lanes import SINGLE_LANES, lane_sum
from bayes_infotuple._kernels.strips import STRIP, load_strip, store_strip
from bayes_infotuple._support.arrays import Floats, Ints


@inlined
def measure_pairs(points: Floats, ends: Ints, is_dot: bool, measures: Floats) -> None:
    n_strips = points.shape[1] // STRIP
    for pair in range(len(ends) // 2):
        for lane in range(SINGLE_LANES):
            a, b = ends[2 * pair, lane] * n_strips, ends[2 * pair + 1, lane] * n_strips
            ab = _product(load_strip(points, a), load_strip(points, b), is_dot)
            for strip in range(1, n_strips):
                ab += _product(load_strip(points, a + strip), load_strip(points, b + strip), is_dot)
            measures[pair, lane] = lane_sum(ab)


@inlined
def measure_triangles(points: Floats, ends: Ints, is_dot: bool, measures: Floats) -> None:
    n_strips = points.shape[1] // STRIP
    for lane in range(SINGLE_LANES):
        b, c, a = ends[0, lane] * n_strips, ends[1, lane] * n_strips, ends[2, lane] * n_strips
        x, y, z = load_strip(points, a), load_strip(points, b), load_strip(points, c)
        bc, ac, ab = _product(y, z, is_dot), _product(x, z, is_dot), _product(x, y, is_dot)
        for strip in range(1, n_strips):
            x, y = load_strip(points, a + strip), load_strip(points, b + strip)
            z = load_strip(points, c + strip)
            bc += _product(y, z, is_dot)
            ac += _product(x, z, is_dot)
            ab += _product(x, y, is_dot)
        measures[0, lane], measures[1, lane] = lane_sum(bc), lane_sum(ac)
        measures[2, lane] = lane_sum(ab)


@inlined
def pull_pairs(points: Floats, ends: Ints, is_dot: bool, pulls: Floats, gradient: Floats) -> None:
    """Add each pull times the other row; or, for a distance, times the gap from the other row."""
    n_strips = points.shape[1] // STRIP
    for pair in range(len(ends) // 2):
        for lane in range(SINGLE_LANES):
            a, b = ends[2 * pair, lane] * n_strips, ends[2 * pair + 1, lane] * n_strips
            ab = pulls[pair, lane]
            for strip in range(n_strips):
                x, y = load_strip(points, a + strip), load_strip(points, b + strip)
                _add(gradient, a + strip, ab * (y if is_dot else x - y))
                _add(gradient, b + strip, ab * (x if is_dot else y - x))


@inlined
def pull_triangles(
    points: Floats, ends: Ints, is_dot: bool, pulls: Floats, gradient: Floats
) -> None:
    n_strips = points.shape[1] // STRIP
    for lane in range(SINGLE_LANES):
        b, c, a = ends[0, lane] * n_strips, ends[1, lane] * n_strips, ends[2, lane] * n_strips
        bc, ac, ab = pulls[0, lane], pulls[1, lane], pulls[2, lane]
        for strip in range(n_strips):
            x, y = load_strip(points, a + strip), load_strip(points, b + strip)
            z = load_strip(points, c + strip)
            if is_dot:
                on_a, on_b, on_c = ab * y + ac * z, ab * x + bc * z, ac * x + bc * y
            else:
                xy, xz, zy = ab * (x - y), ac * (x - z), bc * (z - y)
                on_a, on_b, on_c = xy + xz, 0.0 - xy - zy, zy - xz
            _add(gradient, a + strip, on_a)
            _add(gradient, b + strip, on_b)
            _add(gradient, c + strip, on_c)


@inlined
def _product(one: Any, other: Any, is_dot: bool) -> Any:
    return one * other if is_dot else (one - other) * (one - other)


@inlined
def _add(gradient: Floats, strip: int, amount: Any) -> None:
    store_strip(gradient, strip, load_strip(gradient, strip) + amount)
