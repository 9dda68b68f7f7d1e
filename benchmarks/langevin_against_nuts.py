"""The two samplers on 200 items, where both can run.

    python benchmarks/langevin_against_nuts.py     # about 3 minutes

Any 200 of THINGS' objects share few answers. So the same model is also fitted to simulated odd ones
out, as many for each item as in the whole of THINGS.
"""

import numpy as np
from common import print_table, read_split
from scipy.special import softmax

import bayes_infotuple as bi
from bayes_infotuple.data.tasks import tuples_of

N_ITEMS, N_AXES, ANSWERS_PER_ITEM, SEED = 200, 16, 200, 0
CHAINS = {"chains": 2, "draws": 500, "tune": 300, "random_seed": SEED}


def odd_ones_out(labels: list[str], triples: np.ndarray) -> bi.Rankings:
    ranked = np.ones(len(triples), int)
    return bi.Rankings(labels, triples[:, 0], triples[:, 1:], ranked, tasks="odd")


def densest_subset() -> bi.Rankings:
    """The object with the fewest answers among those left is dropped, until 200 remain."""
    data = read_split("things", "train")
    triples, kept = tuples_of(data), np.ones(len(data.items), bool)
    while kept.sum() > N_ITEMS:
        counts = np.bincount(triples.ravel(), minlength=len(kept))
        kept[dropped := np.where(kept, counts, np.inf).argmin()] = False
        triples = triples[(triples != dropped).all(axis=1)]
    return odd_ones_out(np.array(data.items)[kept].tolist(), (kept.cumsum() - 1)[triples])


def simulated() -> bi.Rankings:
    rng = np.random.default_rng(SEED)
    points = rng.normal(size=(N_ITEMS, N_AXES)) * 2 * np.exp(-0.15 * np.arange(N_AXES))
    triples = rng.random((ANSWERS_PER_ITEM * N_ITEMS, N_ITEMS)).argsort()[:, :3]
    orders = np.array([[0, 1, 2], [0, 2, 1], [1, 2, 0]])
    squares = np.square(points[triples[:, orders[:, 0]]] - points[triples[:, orders[:, 1]]])
    chosen = rng.multinomial(1, softmax(-2.6 * np.log(squares.sum(axis=2) + 0.5), axis=1))
    triples = np.take_along_axis(triples, orders[chosen.argmax(axis=1)], axis=1)
    return odd_ones_out([f"item{number}" for number in range(N_ITEMS)], triples)


def compared(data: bi.Rankings) -> dict[str, str]:
    model = bi.EmbeddingModel("auto", max_dim=N_AXES)
    fits = {"nuts": model.fit(data, sampler="nuts", **CHAINS)}
    fits["langevin"] = model.fit(data, thin=10, **CHAINS)
    comparison = bi.compare_posteriors(fits, tuple_size=3)
    ratios, summary = comparison.pairs.loc["langevin"].sd_ratio, comparison.summary.loc["langevin"]
    row = {
        "Answers": f"{len(data):,}",
        "sd ratio: median (least, most)": f"{ratios.median():.3f} "
        f"({ratios.min():.2f}, {ratios.max():.2f})",
        "Overlap of intervals": f"{summary.overlap:.3f}",
    }
    exact, ours = (fit.idata.posterior for fit in fits.values())
    for name in ("sharpness", "axis_decay"):
        gap = (ours[name].mean() - exact[name].mean()).item()
        row[f"{name}: gap"] = f"{gap / exact[name].mean():+.1%}, {gap / exact[name].std():+.1f} sd"
    steps = [f"{int(fit.idata.sample_stats['n_steps'].sum()):,}" for fit in fits.values()]
    return row | {"Gradients: NUTS, Langevin": ", ".join(steps)}


if __name__ == "__main__":
    sets = {"THINGS, the densest 200": densest_subset, "Simulated": simulated}
    rows = [{"Data": name, **compared(data())} for name, data in sets.items()]
    print_table(f"Langevin over NUTS, on 2,000 distances, seed {SEED}", rows)
