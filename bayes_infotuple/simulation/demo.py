"""The demo: a colour wheel, learned from a simulated rater."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from bayes_infotuple._support.checks import Seed, generator, next_seed
from bayes_infotuple._support.files import check_writable, output_folder
from bayes_infotuple.analysis import plots
from bayes_infotuple.analysis.drawing.canvas import save_png
from bayes_infotuple.analysis.findings import Findings, findings_of
from bayes_infotuple.analysis.report import report
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.io.csv_files import write_csv
from bayes_infotuple.io.datasets import colours
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.io.reading import read_rankings
from bayes_infotuple.selection.queries import select_queries
from bayes_infotuple.simulation.active import run_to_the_end
from bayes_infotuple.simulation.metrics import kendall_tau
from bayes_infotuple.simulation.oracles import PlackettLuce

_TITLE = "Colours, as ranked by a simulated rater"
_FILES = {
    "answers.csv": "the simulated answers",
    "rgb.csv": "each colour's red, green and blue, for fit --features",
    "fit.nc": "the posterior",
    "next-queries.csv": "what to ask next",
    "embedding.png": "the wheel, with 90% credible regions",
    "report.html": "the report; open this first",
}
# Twice the wheel's own axes, which is quicker than the usual room.
_MODEL = EmbeddingModel("auto", max_dim=4)


class Demo(NamedTuple):
    history: pd.DataFrame
    findings: Findings
    of_content: str
    files: dict[Path, str]


def run_demo(folder: Path, seed: Seed, progressbar: bool) -> Demo:
    (truth, rgb), rng, folder = colours(), generator(seed), output_folder(folder)
    answers, content, saved, queries, picture, page = (
        check_writable(folder / name, for_answers=name == "answers.csv") for name in _FILES
    )
    taken = [name for name in _FILES if (folder / name).exists()]
    if taken and not _holds_answers_about(answers, set(truth.index)):
        raise FileExistsError(
            f"the demo would overwrite your {folder / taken[0]}; choose another --out"
        )
    rater = PlackettLuce(truth, exponent=9, random_seed=next_seed(rng))
    features = pd.DataFrame.from_dict(rgb, "index", columns=["red", "green", "blue"])
    options: dict[str, Any] = {"random_seed": next_seed(rng), "progressbar": progressbar}
    run = run_to_the_end(rater, truth.index, model=_MODEL, burn_in=7, rounds=4, **options)
    run.rankings.to_csv(answers)
    write_csv(features.reset_index(names="item"), content)
    fit = run.posterior
    fit.save(saved)
    write_csv(select_queries(fit, random_seed=next_seed(rng), progressbar=progressbar), queries)

    figure = Figure(figsize=(6.5, 6), layout="constrained")
    ax = figure.subplots()
    ax.set_title(f"{_TITLE}\n{len(run.rankings)} answers, 90% credible regions")
    plots.embedding(fit, ax=ax, colors=rgb)
    save_png(figure, picture)
    of_content = _what_content_buys(run.rankings, features, truth, next_seed(rng))
    note = f"No people took part: a simulated rater gave every answer. {of_content}"
    report(fit, page, title=_TITLE, note=note, colors=rgb, progressbar=progressbar)
    files = {folder / name: description for name, description in _FILES.items()}
    return Demo(run.history, findings_of(fit), of_content, files)


def _what_content_buys(
    answers: Rankings, features: pd.DataFrame, truth: pd.DataFrame, seed: int
) -> str:
    """By point estimates. The saved fit has no content, so that it can test theories fairly."""
    first = answers[: len(truth)]
    without, helped = (
        kendall_tau(model.fit(first, "gaussian", random_seed=seed, progressbar=False), truth)
        for model in (_MODEL, _MODEL.replace(features=features))
    )
    return (
        f"From only the first {len(first)} answers, tau (the agreement with the true wheel) is "
        f"{without:.2f}. Given each colour's red, green and blue as content, it is {helped:.2f}."
    )


def _holds_answers_about(path: Path, items: set[str]) -> bool:
    """An earlier demo, even an interrupted one, is known by its answers, which it writes first."""
    try:
        data = read_rankings(path)
    except (OSError, ValueError):
        return False
    return set(data.items) == items and data.raters is None and data.seconds is None
