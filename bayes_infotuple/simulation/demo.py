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
from bayes_infotuple.io.reading import read_rankings
from bayes_infotuple.selection.queries import select_queries
from bayes_infotuple.simulation.active import run_to_the_end
from bayes_infotuple.simulation.oracles import PlackettLuce

_TITLE = "Colours, as ranked by a simulated rater"
_FILES = {
    "answers.csv": "the simulated answers",
    "features.csv": "each colour's red, green and blue: its content",
    "fit.nc": "the posterior",
    "next-queries.csv": "what to ask next",
    "embedding.png": "the wheel, with 90% credible regions",
    "report.html": "the report; open this first",
}
# Twice the wheel's axes, and short chains, keep it quick. Content this good needs small steps.
_ROOM = 4
_CHAINS: dict[str, Any] = {"draws": 750, "tune": 200, "max_draws": 4000, "target_accept": 0.9}


class Demo(NamedTuple):
    history: pd.DataFrame
    findings: Findings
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
    model = EmbeddingModel("auto", features=features, max_dim=_ROOM)
    options: dict[str, Any] = {"random_seed": next_seed(rng), "progressbar": progressbar}
    run = run_to_the_end(rater, truth.index, model=model, burn_in=7, rounds=4, **options)
    run.rankings.to_csv(answers)
    write_csv(features.reset_index(names="item"), content)
    fit = model.fit(run.rankings, **_CHAINS, **options)
    fit.save(saved)
    write_csv(select_queries(fit, random_seed=next_seed(rng), progressbar=progressbar), queries)

    figure = Figure(figsize=(6.5, 6), layout="constrained")
    ax = figure.subplots()
    ax.set_title(f"{_TITLE}\n{len(run.rankings)} answers, 90% credible regions")
    plots.embedding(fit, ax=ax, colors=rgb)
    save_png(figure, picture)
    note = "No people took part: a simulated rater gave every answer."
    report(fit, page, title=_TITLE, note=note, colors=rgb, progressbar=progressbar)
    return Demo(run.history, findings_of(fit), {folder / name: x for name, x in _FILES.items()})


def _holds_answers_about(path: Path, items: set[str]) -> bool:
    """An earlier demo, even an interrupted one, is known by its answers, which it writes first."""
    try:
        data = read_rankings(path)
    except (OSError, ValueError):
        return False
    return set(data.items) == items and data.raters is None and data.seconds is None
