"""The InfoTuple paper's figures 2 and 6 at its own size, and figure 5 on the animal data.

500 items in 2 dimensions with simulated raters. The paper gives no burn-in, rate or Gaussian noise
level; here they are 5 triplets a head, 200 candidates a head and sd 0.35.
Resumable: finished runs are kept in benchmarks/results.
"""

import argparse
from itertools import product

import joblib
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from common import FIGURES, RESULTS, mean_and_se, print_table, read_split

import bayes_infotuple as bi
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple._support.workers import results_of

ORACLES = ["deterministic", "plackett-luce", "gaussian"]
NAMES = {"paper": "InfoTuple", "ckl": "CKL", "random+mds": "Random", "infotuple": "Our default"}
DIMS, MUS, SPLITS = (1, 2, 3, 4, 6, 8), (0.01, 0.05, 0.1, 0.5, 1.0, 5.0), 5


def synthetic(seeds: int, scheduler: str | None) -> None:
    def run(strategies: list[str], sizes: list[int], model: str) -> xr.Dataset:
        return bi.simulate(
            500,
            strategies=strategies,
            tuple_sizes=sizes,
            oracles=ORACLES,
            seeds=seeds,
            model=bi.EmbeddingModel.load(model),
            inversion_rate=0.33,
            folder=RESULTS / "paper_figures",
            scheduler=scheduler,
        )

    parts = [
        run(["paper", "ckl", "random+mds"], [3, 4, 5], "paper-synthetic"),
        run(["infotuple"], [5], "default"),
    ]
    result = xr.concat(parts, "strategy", join="outer")
    result = result.assign_coords(strategy=[NAMES[name] for name in result.strategy.to_numpy()])
    final = result.tau.where(result.cost == result.cost.max()).max("round")
    rows = [
        {"Method": f"{name}-{size}"}
        | {o: mean_and_se(final.sel(strategy=name, tuple_size=size, oracle=o)) for o in ORACLES}
        for name, size in product(NAMES.values(), (3, 4, 5))
        if final.sel(strategy=name, tuple_size=size).notnull().all()
    ]
    print_table(f"Mean Kendall's tau at 29 normalised queries an item, {seeds} seeds", rows)
    figure, axes = plt.subplots(1, 3, figsize=(14, 4.6), layout="constrained")
    for oracle, ax in zip(ORACLES, axes, strict=True):
        bi.plots.learning_curves(result, oracle=oracle, ax=ax)
    figure.savefig(FIGURES / "paper-synthetic.png", dpi=100)


def validation_accuracy(data: bi.Rankings, dim: int, mu: float, split: int) -> float:
    training, validation = data.split(random_seed=split)
    model = bi.EmbeddingModel.load("paper-food").replace(dim=dim, mu=mu)
    fit = model.fit(
        training, "gaussian", centre="mds", n_starts=2, random_seed=split, progressbar=False
    )
    return bi.metrics.held_out_accuracy(fit, validation)


def sweep(scheduler: str | None) -> None:
    data = read_split("animals", "train")
    cached = joblib.Memory(RESULTS / "paper_sweep", verbose=0).cache(validation_accuracy)
    cells = list(product(DIMS, MUS, range(SPLITS)))
    with progress_bar("Sweeping", len(cells), True) as report:
        found = results_of(lambda cell: cached(data, *cell), cells, scheduler, -1, report)
    scores = np.reshape(found, (len(DIMS), len(MUS), SPLITS))
    rows = [
        {"d": dim} | {f"mu = {mu:g}": mean_and_se(s) for mu, s in zip(MUS, row, strict=True)}
        for dim, row in zip(DIMS, scores, strict=True)
    ]
    print_table(f"Validation accuracy on the animal data, {SPLITS} splits by query", rows)
    figure, ax = plt.subplots(figsize=(5.5, 3.8), layout="constrained")
    for dim, row in zip(DIMS, scores, strict=True):
        errors = row.std(axis=1, ddof=1) / np.sqrt(SPLITS)
        ax.errorbar(MUS, row.mean(axis=1), errors, marker="o", ms=3, label=f"d = {dim}")
    ax.set(xscale="log", xlabel="mu", ylabel="Validation accuracy (± 1 SE)")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(FIGURES / "paper-sweep.png", dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    arguments = parser.parse_args()
    synthetic(arguments.seeds, arguments.scheduler)
    sweep(arguments.scheduler)
