"""Two groups' layouts, one over the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayes_infotuple.analysis.contrasts.result import Contrast
from bayes_infotuple.analysis.drawing.canvas import (
    COLOURS,
    axes_or_new,
    draw_arrow,
    legend,
    short,
    tidy,
)
from bayes_infotuple.analysis.drawing.captions import Captions
from bayes_infotuple.analysis.drawing.marks import (
    Thumbnails,
    by_position,
    checked_thumbnails,
    labelled,
    plane_of,
)

_MOST_LABELS = 40
_MOVED: dict[str, Any] = {"color": "black", "linewidth": 1.0}
_STILL: dict[str, Any] = {"color": "0.65", "linewidth": 0.5}


def contrast(
    contrast: Contrast,
    *,
    ax: Axes | None = None,
    dims: Sequence[int] = (1, 2),
    labels: bool | Sequence[str] | None = None,
    thumbnails: Thumbnails = None,
) -> Axes:
    """Plot both groups' items, with an arrow from the first's place to the second's.

    Items that are shown to have moved have black arrows. The grey ones may be only noise.

    Parameters
    ----------
    contrast : Contrast
        From `compare_groups`.
    ax : Axes, optional
    dims, labels, thumbnails
        As for `embedding`. Among more than 40 items, only those that moved get labels by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> bi.plots.contrast(bi.compare_groups({"experts": a, "novices": b}))  # doctest: +SKIP
    """
    if not isinstance(contrast, Contrast):
        raise TypeError(
            f"contrast must be what compare_groups returns, not {type(contrast).__name__}"
        )
    items, names, moved = (
        tuple(contrast.items.index),
        list(contrast.groups.index),
        contrast.items.moved,
    )
    layouts = np.array([contrast.layouts.loc[name].to_numpy() for name in names])
    planes, titles = plane_of(layouts, dims, "RMS distance = 1")
    if labels is None and len(items) > _MOST_LABELS:
        labels = list(moved.index[moved])
    pictures = checked_thumbnails(contrast.fit.items, thumbnails)
    pictures = {item: pixels for item, pixels in pictures.items() if item in items}

    ax = axes_or_new(ax, (6.5, 6.3))
    for start, end, has_moved in zip(*planes, moved, strict=True):
        draw_arrow(ax, start, end, zorder=2.6 + has_moved, **(_MOVED if has_moved else _STILL))
    handles: list[Any] = [
        ax.scatter(*plane.T, s=14, color=colour, marker=marker, linewidths=0, zorder=3)
        for plane, colour, marker in zip(planes, COLOURS, "o^", strict=False)
    ]
    handles += [Line2D([], [], **_MOVED), Line2D([], [], **_STILL)]
    above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "borderaxespad": 0}
    legend(ax, handles, [*map(short, names), "Moved", "Not shown to move"], **above)
    tidy(ax, *titles).margins(0.1)
    if layouts.shape[2] > 1:
        ax.set_aspect("equal", adjustable="datalim")
    texts, by_row = labelled(items, labels, pictures), by_position(pictures, items)
    Captions(ax, np.vstack(list(planes)), texts, by_row, np.hstack(list(planes)))
    return ax
