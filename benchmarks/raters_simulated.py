"""A fifth of the simulated raters answer at random: are they found, and does it help?"""

import numpy as np
import pandas as pd
from common import RESULTS, mean_and_se, print_table
from joblib import Memory

import bayes_infotuple as bi

N_ITEMS, N_RATERS, N_GUESSERS, ANSWERS_EACH, TUPLE_SIZE, SEEDS = 24, 20, 4, 30, 4, range(8)
SAMPLING = {"chains": 2, "tune": 150, "draws": 150, "progressbar": False}


def simulate(seed: int) -> tuple[pd.DataFrame, bi.Rankings]:
    """The first raters guess. The others follow a rater model that is not the fitted one."""
    rng = np.random.default_rng(seed)
    truth = bi.oracles.random_layout(N_ITEMS, random_seed=rng)
    items, oracle = list(truth.index), bi.oracles.GaussianNoise(truth, random_seed=rng)
    raters = np.repeat(np.arange(N_RATERS), ANSWERS_EACH)
    tuples = np.array([rng.choice(N_ITEMS, TUPLE_SIZE, replace=False) for _ in raters])
    for row in tuples[N_GUESSERS * ANSWERS_EACH :]:
        row[1:] = [items.index(x) for x in oracle(items[row[0]], [items[i] for i in row[1:]])]
    return truth, bi.Rankings(items, tuples[:, 0], tuples[:, 1:], raters=raters)


@Memory(RESULTS / "raters_simulated", verbose=0).cache
def run(seed: int) -> tuple[float, float, int, int]:
    truth, data = simulate(seed)
    pooled, reliability = (
        bi.EmbeddingModel(raters=raters).fit(data, random_seed=seed, **SAMPLING)
        for raters in ("pooled", "reliability")
    )
    flagged = (reliability.rater_table().flag != "").to_numpy()
    taus = (bi.metrics.kendall_tau(fit, truth) for fit in (pooled, reliability))
    return *taus, flagged[:N_GUESSERS].sum(), flagged[N_GUESSERS:].sum()


def main() -> None:
    pooled, reliability, found, wronged = np.array([run(seed) for seed in SEEDS]).T
    row = {
        "Tau, `pooled`": mean_and_se(pooled),
        "Tau, `reliability`": mean_and_se(reliability),
        "Difference": mean_and_se(reliability - pooled, "+.3f"),
        "Guessers flagged": f"{found.sum():.0f} of {N_GUESSERS * len(SEEDS)}",
        "Others flagged": f"{wronged.sum():.0f} of {(N_RATERS - N_GUESSERS) * len(SEEDS)}",
    }
    print_table("Simulated raters", [row])


if __name__ == "__main__":
    main()
