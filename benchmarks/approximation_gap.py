"""How the approximations' distance from MCMC moves as the animal answers accumulate.

The fitted sigma is the best case for the paper's approximation: it is read off the MCMC draws.
Resumable: finished comparisons are kept in benchmarks/results.
"""

from itertools import product

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import FIGURES, RESULTS, mean_and_se, print_table, read_split

import bayes_infotuple as bi

SIZES, SEEDS = (50, 200, 800), 2
MEASURES = {
    "sd_ratio": "Sd over MCMC's",
    "overlap": "Interval overlap",
    "information_lost": "Information lost",
    "log_score_diff": "Log score minus MCMC's",
}


def compare(n_answers: int, seed: int) -> pd.DataFrame:
    data, test = read_split("animals", "train"), read_split("animals", "test")
    data = data[np.random.default_rng(seed).permutation(len(data))[:n_answers]]
    model, common = bi.EmbeddingModel(dim=4), {"random_seed": seed, "progressbar": False}
    fits = {
        method: model.fit(data, method, draws=1000, **common) for method in ("mcmc", "gaussian")
    }
    sigma = bi.compare_posteriors(fits, **common).summary.fitted_sigma["gaussian"]
    fits["gaussian, fitted sigma"] = model.fit(data, "gaussian", sigma=sigma, **common)
    fits["advi"] = model.fit(data, "advi", **common)
    summary = bi.compare_posteriors(fits, held_out=test, **common).summary
    return summary.reset_index().assign(answers=n_answers, converged=fits["mcmc"].diagnose().ok)


def main() -> None:
    cached = joblib.Memory(RESULTS / "approximation_gap", verbose=0).cache(compare)
    tasks = (joblib.delayed(cached)(*cell) for cell in product(SIZES, range(SEEDS)))
    results = pd.concat(joblib.Parallel(-1, verbose=1)(tasks))
    rows = [
        {"Answers": answers, "Fit": name}
        | {title: mean_and_se(group[column], ".2f") for column, title in MEASURES.items()}
        for (answers, name), group in results.groupby(["answers", "fit"], sort=False)
    ]
    print_table(f"Against MCMC on the animal data, {SEEDS} random subsets of each size", rows)
    print(results[results.fit == "mcmc"].groupby("answers").converged.sum())

    figure, axes = plt.subplots(1, len(MEASURES), figsize=(12, 3.2), layout="constrained")
    for (column, title), ax in zip(MEASURES.items(), axes, strict=True):
        for name, group in results.groupby("fit", sort=False):
            values = group.groupby("answers")[column]
            ax.errorbar(SIZES, values.mean(), values.sem(), marker="o", ms=3, label=name)
        ax.set(title=title, xscale="log", xlabel="Answers")
        ax.set_xticks(SIZES, SIZES)
        ax.minorticks_off()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(FIGURES / "approximation-gap.png", dpi=100)


if __name__ == "__main__":
    main()
