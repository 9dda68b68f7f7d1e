"""The default strategy against random on recorded human answers.

Training answers are replayed, less any whose query is also in the test file, which scores them.
Resumable: finished runs are kept in benchmarks/results.
"""

import matplotlib.pyplot as plt
import numpy as np
from common import FIGURES, RESULTS, mean_and_se, print_table, read_split

import bayes_infotuple as bi
from bayes_infotuple.simulation.results import first_crossing

# Dimensions, tuple size, and normalised queries a head after the burn-in.
POOLS = {"animals": (4, 5, 24), "eggs30": (2, 3, 20), "faces": (4, 3, 20)}
SEEDS = 8


def main() -> None:
    figure, axes = plt.subplots(1, len(POOLS), figsize=(13, 4), layout="constrained")
    rows = []
    for (pool, (dim, size, budget)), ax in zip(POOLS.items(), axes, strict=True):
        result = bi.simulate(
            read_split(pool, "train"),
            held_out=read_split(pool, "test"),
            model=bi.EmbeddingModel(dim),
            strategies=["infotuple", "random", "gaussian"],
            tuple_sizes=[size],
            budget=budget,
            seeds=SEEDS,
            folder=RESULTS / "active_replayed",
            random_seed=1,
        )
        bi.plots.learning_curves(result, ax=ax).set_title(f"{pool}: replayed human answers")
        accuracy = result.accuracy.squeeze().transpose("strategy", "seed", "round")
        ours, random, paper = accuracy.to_numpy()
        gaps = (ours - random)[:, 1:]
        z = gaps.mean(axis=0) / (gaps.std(axis=0, ddof=1) / np.sqrt(SEEDS))
        answers = result.answers.mean(set(result.dims) - {"round"}).to_numpy()
        needed = first_crossing(answers, ours.mean(axis=0), random[:, -1].mean())
        rows.append(
            {
                "Pool": pool,
                "Answers": f"{answers[-1]:.0f}",
                "Default": mean_and_se(ours[:, -1]),
                "Random": mean_and_se(random[:, -1]),
                "The paper (gaussian)": mean_and_se(paper[:, -1]),
                "Default minus random, over all rounds": mean_and_se(gaps.mean(axis=1), "+.3f"),
                "Its worst round, in SEs": f"{z.min():+.1f}",
                "Share of answers to match random": (
                    "not reached" if np.isnan(needed) else f"{needed / answers[-1]:.2f}"
                ),
            }
        )
    print_table("Held-out accuracy", rows)
    figure.savefig(FIGURES / "active-replayed.png", dpi=100)


if __name__ == "__main__":
    main()
