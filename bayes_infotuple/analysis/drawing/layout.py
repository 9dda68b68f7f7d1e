"""The embedding, with credible regions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_rgb, to_rgba
from matplotlib.patches import Ellipse, Wedge

from bayes_infotuple._support.arrays import Floats, evenly_spaced
from bayes_infotuple._support.checks import one_of, share
from bayes_infotuple.analysis.drawing.canvas import COLOURS, axes_or_new, draw_arrow, tidy
from bayes_infotuple.analysis.drawing.captions import Captions
from bayes_infotuple.analysis.drawing.marks import (
    Thumbnails,
    by_position,
    checked_thumbnails,
    labelled,
    plane_of,
)
from bayes_infotuple.data.labels import positions_of
from bayes_infotuple.model.spec import alignment_of
from bayes_infotuple.posterior.alignment import centred, move_onto, placed, principal_axes
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.posterior.posterior import Posterior, kind_of
from bayes_infotuple.posterior.structure.axes import Axis, is_axis_of
from bayes_infotuple.posterior.tables import interval, size_of

# Among more items than the first number, only the second number get regions: more would blur.
_CROWD, _REGIONS_IN_CROWD = 500, 100
# Beyond this many, regions are fainter, or their overlaps would hide the dots.
_FEW = 30
_MOST_DRAWS, _SCATTERED_DRAWS = 1000, 150
# The best cut in two explains 64% of a normal's variance, and 75% of a uniform's.
_TWO_MODES_VARIANCE = 0.8


def embedding(
    fit: Posterior,
    *,
    ax: Axes | None = None,
    prob: float = 0.9,
    dims: Sequence[int] = (1, 2),
    scale: str = "relative",
    labels: bool | Sequence[str] | None = None,
    colors: Mapping[str, Any] | None = None,
    thumbnails: Thumbnails = None,
    align_to: Posterior | None = None,
    arrows: Axis | Sequence[Axis] = (),
) -> Axes:
    """Plot the items on the layout's principal axes, each with a credible region.

    A region is the ellipse that holds ``prob`` of the item's aligned draws. An item with two
    modes gets a scatter of its draws instead. A ``gaussian`` posterior has only its centre.
    Axes that are not free to rotate, as under raters' weights, are shown as they are. Among more
    than 500 items, only 100 evenly spaced ones and those with labels get regions, as the figure
    says.

    Parameters
    ----------
    fit : Posterior
        Up to 1,000 of its draws are used.
    ax : Axes, optional
    prob : float
    dims : pair of int
        Which principal axes to show, counted from 1.
    scale : {"relative", "raw"}
        Relative divides each draw by its RMS distance, so regions show doubt about shape alone.
        Under a dot product it divides by the items' RMS length, and nothing is centred.
    labels : bool or list of str, optional
        Which items to label. By default those without a picture, if there are at most 120 items.
        Labels and pictures move and shrink to keep clear of one another, at any size of figure.
    colors : dict, optional
        A Matplotlib colour by item.
    thumbnails : dict or path, optional
        An image file or array by item, or a folder of images that are named after the items.
    align_to : Posterior, optional
        Take the orientation of this fit of the same items.
    arrows : Axis or list of them
        This fit's, from `Posterior.axis`. Each is drawn in a fan that holds ``prob`` of its
        directions, and is shorter the more it points out of the page.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> ax = bi.plots.embedding(run.posterior, colors={"item1": "red"})
    """
    share("prob", prob)
    layouts, turn = _oriented(fit, scale, align_to)
    pictures = checked_thumbnails(fit.items, thumbnails)
    texts, is_line = labelled(fit.items, labels, pictures), layouts.shape[2] == 1
    check_colors(fit, colors)
    unit = f"RMS {'length' if kind_of(fit).response.is_dot else 'distance'} = 1"
    plane, titles = plane_of(layouts, dims, unit if scale == "relative" else "raw scale")
    arrows = [arrows] if isinstance(arrows, Axis) else list(arrows)
    if not all(is_axis_of(axis, kind_of(fit).layout_draws) for axis in arrows):
        raise ValueError("arrows must be what this same fit's axis method returns")
    ax = axes_or_new(ax, (6.5, 6))
    points, chosen = plane.mean(axis=0), by_position(colors, fit.items)
    palette = [to_rgba(chosen.get(item, COLOURS[0])) for item in range(len(points))]
    is_crowded = len(points) > _CROWD
    if len(plane) > 2:
        regions = evenly_spaced(len(points), _REGIONS_IN_CROWD if is_crowded else len(points))
        regions = np.union1d(regions, np.array(list(texts), int))
        for item in regions:
            _draw_region(ax, plane[:, item], prob, palette[item], min(1, _FEW / len(regions)))
        if len(regions) < len(points):
            remark = f"Regions for {len(regions):,} of the {len(points):,} items"
            ax.text(
                0.99, 0.01, remark, transform=ax.transAxes, ha="right", va="bottom", size="small"
            )
    size = 4 if is_crowded else 0.2 * rcParams["font.size"] ** 2
    dots: dict[str, Any] = {"s": size, "linewidths": 0 if is_crowded else 0.4, "zorder": 3}
    ax.scatter(points[:, 0], points[:, 1], facecolors=palette, edgecolors="0.15", **dots)
    tidy(ax, *titles).margins(0.08)
    shafts = []
    for axis in arrows:
        directions = axis.directions @ turn
        shown = np.pad(directions, [(0, 0), (0, 1)])[:, [0, 1] if is_line else np.add(dims, -1)]
        shafts.append(_draw_axis(ax, points, shown, prob))
    ax.autoscale_view()
    if is_line:
        ax.locator_params("y", integer=True)
        # Beyond the interval's end, so as not to hide it.
        points = np.column_stack([interval(plane[..., 0].T, prob)[:, 1], points[:, 1]])
        ax.set_xlim(right=points[:, 0].max() + 0.2 * np.ptp(ax.get_xlim()))
    else:
        ax.set_aspect("equal", adjustable="datalim")
    lines = np.reshape(shafts, (-1, 4))
    texts |= {len(points) + number: axis.name for number, axis in enumerate(arrows)}
    marked = np.vstack([points, lines[:, 2:]])
    captions = Captions(ax, marked, texts, by_position(pictures, fit.items), lines)
    captions.emphasise(range(len(points), len(marked)), COLOURS[1])
    return ax


def check_colors(fit: Posterior, colors: Mapping[str, Any] | None) -> None:
    for item, colour in by_position(colors, fit.items).items():
        if not is_color_like(colour):
            raise ValueError(f"colors gives {fit.items[item]!r} {colour!r}, which is no colour")


def _draw_axis(ax: Axes, points: Floats, directions: Floats, prob: float) -> Floats:
    """An arrow from the middle, for ``directions`` (draw, 2). It returns the two ends."""
    start, mean = points.mean(axis=0), directions.mean(axis=0)
    reach = 1.05 * np.abs((points - start) @ mean).max()
    end, middle = start + reach * mean / (np.hypot(*mean) or 1.0), np.arctan2(*mean[::-1])
    turns = np.angle(directions @ [1, 1j] * np.exp(-1j * middle))
    low, high = np.degrees(middle + interval(turns, prob))
    fan: dict[str, Any] = {"facecolor": (COLOURS[1], 0.2), "linewidth": 0, "zorder": 2}
    if directions[:, 1].any():
        ax.add_patch(Wedge(tuple(start), reach, low, high, **fan))
    draw_arrow(ax, start, end, color=COLOURS[1], linewidth=1.3, zorder=3.5)
    return np.append(start, end)


def _has_two_modes(points: Floats) -> bool:
    """Whether one cut across the draws' longest axis explains most of their spread along it."""
    values = np.sort((centred(points) @ principal_axes(points))[:, 0])
    below = np.arange(1, len(values))
    between = np.cumsum(values)[:-1] ** 2 / (below * (len(values) - below))
    return bool(between.max() > _TWO_MODES_VARIANCE * values.var())


def _oriented(fit: Posterior, scale: str, align_to: Posterior | None) -> tuple[Floats, Floats]:
    """Layouts (draw, item, dim), and the matrix that turned them."""
    kind, alignment = kind_of(fit), alignment_of(fit.model)
    layouts = kind.layouts().to_numpy()
    layouts = layouts[evenly_spaced(len(layouts), _MOST_DRAWS)]
    shown = CoordinateDraws.of_layouts(kind.response, layouts)
    layouts = placed(layouts, alignment)
    if one_of("scale", scale, ("raw", "relative")) == "relative":
        sizes = size_of(shown)[:, None, None]
        layouts = layouts / np.where(sizes, sizes, 1)
    mean = layouts.mean(axis=0)
    if align_to is None:
        turn = principal_axes(mean) if alignment == "rotate" else np.eye(mean.shape[1])
        return layouts @ turn, turn
    other = _oriented(align_to, scale, None)[0].mean(axis=0)
    other = other[positions_of(fit.items, align_to.items)]
    target = np.zeros_like(mean)
    target[:, : other.shape[1]] = other[:, : mean.shape[1]]
    turn = move_onto(mean, target, "rotate" if kind.response.power == 2 else alignment)
    return layouts @ turn, turn


def _draw_region(ax: Axes, points: Floats, prob: float, colour: Any, strength: float) -> None:
    if _has_two_modes(points):
        some = points[evenly_spaced(len(points), _SCATTERED_DRAWS)]
        ax.scatter(some[:, 0], some[:, 1], s=5, color=colour, alpha=0.35, linewidths=0, zorder=2)
    elif not np.ptp(points[:, 1]):
        ax.hlines(points[0, 1], *interval(points[:, 0], prob), color=colour, alpha=0.5, lw=3)
    else:
        variances, axes = np.linalg.eigh(np.cov(points.T))
        spreads = np.sqrt(variances.clip(1e-300))
        # The draws' own quantile, so the ellipse holds its stated share whatever their shape.
        radius = np.quantile(np.linalg.norm(centred(points) @ axes / spreads, axis=1), prob)
        height, width = 2 * radius * spreads
        angle = np.degrees(np.arctan2(axes[1, 1], axes[0, 1]))
        # A darker edge keeps a pale colour's region visible.
        edge = tuple(0.7 * channel for channel in to_rgb(colour))
        style = {
            "facecolor": (colour, 0.18 * strength),
            "edgecolor": (edge, 0.5 * strength),
            "linewidth": 0.6,
        }
        ax.add_patch(Ellipse(tuple(points.mean(axis=0)), width, height, angle=angle, **style))
