"""The paper's approximate method at the size of its human study, and large tuples."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from common import mean_and_se, timed
from speed_baselines import peak_bytes, simulated_answers

import bayes_infotuple as bi
from bayes_infotuple.inference.point import Landscape

SIZES = {"300 items, 19,200 answers": 300, "3,000 items, 192,000 answers": 3000}
ANSWERS_PER_ITEM = 64
MODEL = bi.EmbeddingModel(dim=4)


def measured(cells: dict[str, str], name: str, work: Callable[[], object]) -> object:
    seconds, result = timed(work)
    cells[name] = f"{seconds:,.0f} s, {peak_bytes() / 1e9:.2f} GB"
    print(f"{name}: {cells[name]}", file=sys.stderr, flush=True)
    return result


def approximately(data: bi.Rankings) -> dict[str, str]:
    cells: dict[str, str] = {}
    fit = measured(cells, "`gaussian` fit", partial(MODEL.fit, data, "gaussian", random_seed=0))
    measured(cells, "then a query for every head", partial(bi.select_queries, fit, random_seed=0))
    landscape = Landscape(MODEL, data, sharpness=3.0, lapse=0.0)
    gradient = partial(landscape, fit.mean_coordinates().to_numpy())
    cells["One gradient"] = f"{1e3 * np.median([timed(gradient)[0] for _ in range(100)]):.2f} ms"
    return cells


def scale() -> Iterator[dict[str, str]]:
    """Each size has a new process, so that the peak is its own."""
    columns: dict[str, dict[str, str]] = {}
    for size, n_items in SIZES.items():
        data = simulated_answers(n_items, ANSWERS_PER_ITEM * n_items, MODEL.dim, seed=0)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            columns[size] = process.submit(approximately, data).result()
    for step in columns[size]:
        yield {"Step": step, **{size: cells[step] for size, cells in columns.items()}}


def wide_selection() -> Iterator[dict[str, str]]:
    data = simulated_answers(100, 1000, 2, seed=0)
    for likelihood in ("plackett-luce", "chain"):
        model = bi.EmbeddingModel(likelihood=likelihood)
        fit = model.fit(data, draws=200, tune=200, chains=2, random_seed=0, progressbar=False)
        choose = partial(bi.select_queries, fit, tuple_size=10, random_seed=0, progressbar=False)
        one_head = [timed(partial(choose, heads=[head]))[0] for head in data.items[:6]][1:]
        yield {
            "Likelihood": likelihood,
            "One head": f"{mean_and_se(one_head)} s",
            "All 100 heads": f"{timed(choose)[0]:.0f} s",
        }
