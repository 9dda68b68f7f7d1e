"""The default strategy against the paper's and random, with simulated raters.

60 items in 2 dimensions, 5-tuples, 5 burn-in triplets a head, 8 rounds, 200 candidates, 8 seeds.
Resumable: finished runs are kept in benchmarks/results.
"""

import matplotlib.pyplot as plt
import numpy as np
from common import FIGURES, RESULTS, mean_and_se, print_table

import bayes_infotuple as bi
from bayes_infotuple.simulation.results import first_crossing

# Algorithm 1 around probabilistic MDS, a free fit to adjacent triplets, and one to whole rankings.
PAPERS = ["paper", "gaussian", "gaussian+gaussian"]
STRATEGIES = ["infotuple", "information", "random", *PAPERS, "random+triplets", "random+gaussian"]
ORACLES = ["deterministic", "plackett-luce", "gaussian"]


def main() -> None:
    result = bi.simulate(
        60,
        strategies=STRATEGIES,
        tuple_sizes=[5],
        oracles=ORACLES,
        seeds=8,
        folder=RESULTS / "active_simulated",
    )
    tau = result.tau.sel(tuple_size=5)
    final, cost = tau.isel(round=-1), result.cost.mean(set(result.dims) - {"round"})
    print_table(
        "Mean Kendall's tau after 8 rounds",
        [
            {"Strategy": s, **{o: mean_and_se(final.sel(strategy=s, oracle=o)) for o in ORACLES}}
            for s in STRATEGIES
        ],
    )

    columns = {}
    for oracle in ORACLES:
        end = final.sel(oracle=oracle)
        paper = max(PAPERS, key=lambda name, end=end: end.sel(strategy=name).mean())
        gaps = {
            "Default minus the paper": ("infotuple", paper),
            "Response model: random+gaussian minus random+triplets": (
                "random+gaussian",
                "random+triplets",
            ),
            "Posterior: random minus random+gaussian": ("random", "random+gaussian"),
            "Selection: infotuple minus random": ("infotuple", "random"),
            "Default minus information": ("infotuple", "information"),
        }
        columns[oracle] = {"The strongest form of the paper": paper}
        for name, (ours, theirs) in gaps.items():
            columns[oracle][name] = mean_and_se(
                end.sel(strategy=ours) - end.sel(strategy=theirs), "+.3f"
            )
        curves = tau.sel(oracle=oracle, strategy="infotuple").to_numpy()
        goals = end.sel(strategy=paper).to_numpy()

        def saving(
            kept: np.ndarray, curves: np.ndarray = curves, goals: np.ndarray = goals
        ) -> float:
            reached_at = first_crossing(cost, curves[kept].mean(axis=0), goals[kept].mean())
            return float(cost[-1]) / reached_at

        seeds = np.arange(len(goals))
        error = np.std([saving(seeds != seed) for seed in seeds]) * np.sqrt(len(seeds) - 1)
        name = "The paper's cost over the default's, for the paper's final tau"
        columns[oracle][name] = f"{saving(seeds):.2f} ± {error:.2f}"
    print_table(
        "Paired by seed",
        [{"": name, **{o: columns[o][name] for o in ORACLES}} for name in columns[ORACLES[0]]],
    )

    figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
    for oracle, ax in zip(ORACLES, axes, strict=True):
        bi.plots.learning_curves(result.sel(strategy=STRATEGIES[:5]), oracle=oracle, ax=ax)
    figure.savefig(FIGURES / "active-simulated.png", dpi=100)


if __name__ == "__main__":
    main()
