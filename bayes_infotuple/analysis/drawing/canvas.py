"""What the figures share: axes, colours, and text that stays text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.files import PathLike, replacing

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")

# Without these, a label such as $x_1$ would be typeset, and a stray $ or _ could raise.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

DPI = 130

_LABEL_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225])
_LABEL_GAPS = (4, 11, 20, 32)
_LONGEST_LABEL = 40


def axes_or_new(ax: Any, size: tuple[float, float], columns: int = 1) -> Any:
    if ax is not None:
        if columns > 1 and np.shape(ax) != (columns,):
            raise ValueError(f"ax must hold {columns} axes, one for each panel")
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(1, columns, figsize=size, layout="constrained")[1]


def save_png(figure: Figure, path: PathLike) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png", dpi=DPI)


def tidy(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set_xlabel(xlabel, **LITERAL)
    ax.set_ylabel(ylabel, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    # Set afterwards, since Matplotlib drops a label that starts with an underscore.
    box = ax.legend(handles, ["x"] * len(labels), frameon=False, fontsize="small", **options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def short(label: str) -> str:
    label = " ".join(label.split())
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"


def place_labels(ax: Axes, points: Floats, labels: Sequence[str], clearance: float = 0) -> None:
    """Put each label in the nearest free spot, crowded items first, with a line if it is far."""
    texts = [
        ax.annotate(
            short(label),
            tuple(point),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
            zorder=5,
            in_layout=False,
            **LITERAL,
        )
        for label, point in zip(labels, points, strict=True)
    ]
    figure: Any = ax.figure
    figure.draw_without_rendering()
    to_points = 72 / figure.dpi
    centres = ax.transData.transform(points) * to_points
    frame = ax.get_window_extent().get_points() * to_points
    radius = 3 + clearance
    taken = np.hstack([centres - radius, centres + radius])
    crowding = (np.linalg.norm(centres[:, None] - centres, axis=2) < 40).sum(axis=1)
    directions = np.column_stack([np.cos(_LABEL_ANGLES), np.sin(_LABEL_ANGLES)])
    gaps = np.repeat(_LABEL_GAPS, len(directions))
    directions = np.tile(directions, (len(_LABEL_GAPS), 1))
    for item in np.argsort(-crowding, kind="stable"):
        half = texts[item].get_window_extent().size * to_points / 2 + 0.5
        reach = directions * (gaps + clearance)[:, None]
        offsets = reach + np.sign(directions.round(6)) * half
        low, high = centres[item] + offsets - half, centres[item] + offsets + half
        shared = np.minimum(high[:, None], taken[:, 2:]) - np.maximum(low[:, None], taken[:, :2])
        outside = (frame[0] - low).clip(0).sum(axis=1) + (high - frame[1]).clip(0).sum(axis=1)
        best = (shared.clip(0).prod(axis=2).sum(axis=1) * 5 + 20 * outside + gaps).argmin()
        texts[item].xyann = tuple(offsets[best])
        taken = np.vstack([taken, [*low[best], *high[best]]])
        if gaps[best] > _LABEL_GAPS[0]:
            line = {"arrowstyle": "-", "lw": 0.4, "color": "0.35", "shrinkA": 0, "shrinkB": 2}
            start, end = tuple(points[item]), tuple(reach[best])
            ax.annotate("", start, end, textcoords="offset points", arrowprops=line)
