"""The figures of the README, the tutorials and the explanations.

The fits are the tutorials', and take about four minutes of CPU. docs/results.md names the sources
of the answers.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from common import FIGURES, RESULTS, SPLITS, read_split
from matplotlib.figure import Figure
from PIL import Image
from scipy.stats import beta

import bayes_infotuple as bi

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "0.55"


def kept_fit(name: str, answers: Callable[[], bi.Rankings]) -> bi.Posterior:
    if not (saved := RESULTS / f"tutorial-{name}.nc").exists():
        RESULTS.mkdir(exist_ok=True)
        bi.EmbeddingModel(dim="auto").fit(answers(), random_seed=0).save(saved)
    return bi.load(saved)


def shapes_answers() -> bi.Rankings:
    table = pd.concat(pd.read_csv(SPLITS / "shapes" / f"{x}.csv") for x in ("train", "test"))
    # The source's labels lack this prefix.
    table = table.replace("^shape_", "", regex=True).sort_values("rater", kind="stable")
    return bi.read_rankings(table)


def canvas(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def save(figure: Figure, name: str) -> None:
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path := FIGURES / f"{name}.png", dpi=110)
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    small.save(path, optimize=True)


def choices() -> None:
    ax = (figure := canvas(6, 3.3)).subplots()
    fox, mu = np.linspace(0, 2.5, 200), bi.EmbeddingModel().mu
    for sharpness, colour in {8: BLUE, 2: ORANGE, 0.5: GREY}.items():
        odds = ((fox**2 + mu) / (1 + mu)) ** sharpness
        ax.plot(fox, odds / (1 + odds), color=colour, label=f"sharpness {sharpness}")
    ax.axvline(1, color="0.8", linestyle=":", zorder=0)
    ax.set_xlabel("Distance from dog to fox, when that from dog to cat is 1")
    ax.set_ylabel("Chance of ranking cat first")
    ax.legend(frameon=False, loc="lower right")
    save(figure, "choices")


def intervals(animals: bi.Posterior) -> None:
    figure = canvas(8, 2.9)
    for ax, scale in zip(figure.subplots(1, 2), ("raw", "relative"), strict=True):
        draws = animals.distance_draws("bat", scale=scale)
        for item, colour in {"rat": BLUE, "owl": ORANGE}.items():
            values = draws.sel(item=item).to_numpy()
            ax.hist(values, 40, color=colour, alpha=0.55, density=True, label=f"bat to {item}")
            for end in np.quantile(values, [0.05, 0.95]):
                ax.axvline(end, color=colour, linestyle=":")
        ax.set(xlabel=f"{scale.capitalize()} distance", ylabel="Draws", yticks=[])
    figure.axes[0].legend(frameon=False)
    save(figure, "intervals")


def queries() -> None:
    """A sketch, not a fit."""
    figure, chance = canvas(8, 2.4), np.linspace(0.01, 0.99, 200)
    kinds = {
        "The answer is known": (30, 2),
        "Known to be a toss-up": (40, 40),
        "The draws disagree: ask this": (0.6, 0.6),
    }
    for ax, (title, shape) in zip(figure.subplots(1, 3), kinds.items(), strict=True):
        ax.fill_between(chance, beta.pdf(chance, *shape), color=BLUE if shape[0] < 1 else GREY)
        ax.set(title=title, yticks=[], xticks=[0, 0.5, 1], ylim=(0, None))
    figure.axes[0].set_ylabel("Draws")
    figure.supxlabel("A draw's chance that the rater picks the first item", fontsize="medium")
    save(figure, "queries")


def faces() -> None:
    answers = read_split("faces", "train")
    expression = pd.Series({face: face.split("-")[-1] for face in answers.items})
    turn = pd.Series(answers.raters).groupby(answers.raters).cumcount().to_numpy()
    first, rest = answers[turn < 100], answers[turn >= 100]
    early, late = (
        pd.Series(
            {
                rater: bi.metrics.matrix_accuracy(expression, part[part.raters == rater])
                for rater in np.unique(answers.raters)
            }
        )
        for part in (first, rest)
    )
    ax = (figure := canvas(4.8, 3.9)).subplots()
    ax.scatter(early, late, color=BLUE)
    ax.set_title("Agreement with grouping by expression")
    ax.set(xlabel="In a rater's first 100 answers", ylabel="In the rest of their answers")
    save(figure, "raters")

    groups = (early > early.median()).map({True: "expression-led", False: "others"})
    contrast = bi.compare_groups(
        rest, by=groups, between=["others", "expression-led"], method="gaussian", random_seed=0
    )
    bi.plots.contrast(contrast, labels=False, ax=(figure := canvas(6, 5.2)).subplots())
    save(figure, "faces")


def main() -> None:
    animals = kept_fit("animals", lambda: bi.datasets.fetch_animals().split(0.2, random_seed=0)[0])
    bi.plots.embedding(animals, ax=(figure := canvas(8, 5.6)).subplots())
    save(figure, "animals")
    bi.plots.dimensionality(animals.dimensionality(), ax=(figure := canvas(8, 3)).subplots(1, 2))
    save(figure, "dimensions")
    intervals(animals)

    shapes = kept_fit("shapes", shapes_answers)
    bi.plots.embedding(shapes, ax=(figure := canvas(7.5, 6)).subplots())
    save(figure, "shapes")

    faces()
    choices()
    queries()


if __name__ == "__main__":
    main()
