"""Error rates, power, coverage and cost of `compare_groups`.

    python benchmarks/contrasts.py [halvings] [swaps] [coverage] [sharpness] [power] [cost]

Each finished run is kept in benchmarks/results/contrasts, so it can be stopped and resumed.
docs/reference/groups.md has the results.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from common import RESULTS, mean_and_se, print_table, read_split
from populations import simulated_answers, with_shifts
from scipy.spatial.distance import pdist

import bayes_infotuple as bi

FOLDER = RESULTS / "contrasts"
DATASETS = ("faces", "shapes")
SHORT = {"draws": 200, "tune": 200, "chains": 2, "n_starts": 2, "progressbar": False}
# The swaps each need a fit of their own.
SHORTER = {"draws": 50, "tune": 100, "chains": 1, "n_starts": 1, "progressbar": False}
N_HALVINGS, N_SWAPS, N_POPULATIONS, N_NULLS, N_COLOURS = 40, 10, 60, 50, 12
N_ITEMS, SHIFTS = 20, [0.2, 0.3, 0.4, 0.6, 0.8]
# Each group's raters, the triplets of each, and the second group's sharpness.
DESIGNS = {
    "20 and 20 raters": (20, 20, 150, 2.0),
    "8 and 8 raters": (8, 8, 300, 2.0),
    "10 and 40, the 40 sharper": (10, 40, 150, 3.0),
    "20 raters in both conditions": (20, 0, 150, 2.0),
}


def kept(name: str, count: int, run: Callable[[int], dict[str, Any]]) -> pd.DataFrame:
    paths = [FOLDER / f"{name} {seed}.json" for seed in range(count)]
    for seed, path in enumerate(paths):
        if not path.exists():
            print(f"{name}: run {seed + 1} of {count}", file=sys.stderr, flush=True)
            path.write_text(json.dumps(run(seed), default=float))
    return pd.DataFrame([json.loads(path.read_text()) for path in paths])


@cache
def shared_fit(dataset: str) -> bi.Posterior:
    """It knows no labels, so one serves every halving."""
    if not (path := FOLDER / f"{dataset}.nc").exists():
        data = read_split(dataset, "train")
        bi.EmbeddingModel("auto").fit(data, random_seed=0, **SHORT).save(path)
    return bi.load(path)


def halves(data: bi.Rankings, rng: np.random.Generator) -> dict[str, str]:
    raters = rng.permutation(sorted(set(data.raters)))
    return {rater: "ab"[number % 2] for number, rater in enumerate(raters)}


def halving(dataset: str, seed: int) -> dict[str, Any]:
    fit = shared_fit(dataset)
    by = halves(fit.data, np.random.default_rng(seed))
    found = bi.compare_groups(fit, by=by, random_seed=seed, progressbar=False)
    changes = found.distances
    return {
        "differs": found.differs,
        "names an item": found.items.moved.any(),
        "names a distance": changes.changed.any(),
        "items": (found.items.lower == 0).mean(),
        "distances": ((changes.lower <= 0) & (changes.upper >= 0)).mean(),
    }


def halvings() -> None:
    rows = []
    for dataset in DATASETS:
        runs = kept(f"{dataset} halving", N_HALVINGS, partial(halving, dataset))
        counts = {name: f"{runs[name].sum():.0f} of {len(runs)}" for name in runs.columns[:3]}
        holding = {f"{name} holding 0": mean_and_se(runs[name]) for name in runs.columns[3:]}
        rows.append({"data": dataset, **counts, **holding})
    print_table("Random halves of the raters", rows)


def swap(dataset: str, seed: int) -> dict[str, Any]:
    """A random pair from the most distant tenth changes labels in one half."""
    fit, rng = shared_fit(dataset), np.random.default_rng([seed, 1])
    data, distances = fit.data, fit.mean_distances().to_numpy()
    pair = rng.choice(np.argwhere(distances >= np.quantile(distances, 0.9)))
    by, labels = halves(data, rng), np.array(data.items, object)
    labels[pair] = labels[pair[::-1]]
    is_second = np.array([by[rater] == "b" for rater in data.raters])
    groups = {"a": data[~is_second], "b": replace(data[is_second], items=tuple(labels))}
    found = bi.compare_groups(groups, random_seed=seed, **SHORTER)
    named = found.items.moved[labels[pair]].sum()
    return {"differs": found.differs, "both": named == 2, "others": found.items.moved.sum() - named}


def swaps() -> None:
    rows = []
    for dataset in DATASETS:
        runs = kept(f"{dataset} swap", N_SWAPS, partial(swap, dataset))
        counts = {name: f"{runs[name].sum():.0f} of {len(runs)}" for name in ("differs", "both")}
        rows.append({"data": dataset, **counts, "others named": mean_and_se(runs.others, ".1f")})
    print_table("Two distant items swapped in one half", rows)


def population(design: str, seed: int) -> dict[str, Any]:
    n_first, n_second, count, sharpness = DESIGNS[design]
    rng, first = np.random.default_rng(seed), bi.oracles.random_layout(N_ITEMS, random_seed=seed)
    second = with_shifts(first, SHIFTS, rng)
    ours, theirs = [f"a{n}" for n in range(n_first)], [f"b{n}" for n in range(n_second)]
    same = None if n_second else seed + 10**6
    groups = {
        "a": simulated_answers(first, ours, count, rng, personalities=same),
        "b": simulated_answers(second, theirs or ours, count, rng, sharpness, same),
    }
    found = bi.compare_groups(groups, model=bi.EmbeddingModel(2), random_seed=seed, **SHORTER)
    before, after = (pdist(x) / np.sqrt((pdist(x) ** 2).mean()) for x in (first, second))
    shifts, changes = np.pad(SHIFTS, (0, N_ITEMS - len(SHIFTS))), after - before

    def held(table: Any, truth: Any, kind: str = "") -> Any:
        return np.asarray((table[f"{kind}lower"] <= truth) & (truth <= table[f"{kind}upper"]))

    return {
        "shifts": held(found.items, shifts).mean(),
        "moved items": held(found.items, shifts)[: len(SHIFTS)].mean(),
        "other items": held(found.items, shifts)[len(SHIFTS) :].mean(),
        "distances": held(found.distances, changes).mean(),
        "all items at once": held(found.items, shifts, "joint_").all(),
        "all distances at once": held(found.distances, changes, "joint_").all(),
        "RMS change": held(found.difference, np.sqrt((changes**2).mean())).mean(),
        "names a still item": found.items.moved[len(SHIFTS) :].any(),
    }


def coverage() -> None:
    rows = []
    for design in DESIGNS:
        runs = kept(design, N_POPULATIONS, partial(population, design))
        rows.append({"design": design, **{name: mean_and_se(x) for name, x in runs.items()}})
    print_table("Coverage of 90% intervals, with simulated raters", rows)


def sharper(n_vague: int, seed: int) -> dict[str, Any]:
    rng, layout = np.random.default_rng(seed), bi.oracles.random_layout(N_ITEMS, random_seed=seed)
    names = [f"r{n}" for n in range(40)]
    groups = {
        "vague": simulated_answers(layout, names[:n_vague], 150, rng, 1.5),
        "sharp": simulated_answers(layout, names[n_vague:], 150, rng, 3.0),
    }
    found = bi.compare_groups(groups, model=bi.EmbeddingModel(2), random_seed=seed, **SHORTER)
    return {"differs": found.differs}


def sharpness() -> None:
    rows = []
    for n_vague in (10, 30):
        runs = kept(f"{n_vague} vague", N_NULLS, partial(sharper, n_vague))
        rows.append({"vague, of 40": n_vague, "differs": f"{runs.differs.sum()} of {len(runs)}"})
    print_table("One space, with one group of simulated raters twice as sharp", rows)


def colours(is_shifted: bool, seed: int) -> dict[str, Any]:
    """The study of docs/how-to/compare-groups.md, under the default model."""
    rng, (truth, _) = np.random.default_rng([seed, 1]), bi.datasets.colours()
    other, rows = truth.copy(), []
    if is_shifted:
        other.loc["orange"] = truth.loc["pale red"] + 0.1
    for group, layout in {"experts": truth, "novices": other}.items():
        for rater in range(12):
            own = layout + rng.normal(0, 0.2, layout.shape)
            oracle = bi.oracles.GaussianNoise(own, random_seed=rng)
            for _ in range(60):
                head, *body = rng.choice(truth.index, 4, replace=False)
                rows.append([group, f"{group}{rater}", head, *oracle(head, body)])
    table = pd.DataFrame(rows, columns=["group", "rater", "head", "rank_1", "rank_2", "rank_3"])
    found = bi.compare_groups(bi.read_rankings(table), random_seed=seed, **SHORTER)
    moved = found.items.moved
    return {"differs": found.differs, "orange": moved.pop("orange"), "another": moved.any()}


def power() -> None:
    rows = []
    for name, is_shifted in {"orange moved": True, "nothing moved": False}.items():
        runs = kept(name, N_COLOURS, partial(colours, is_shifted))
        rows.append({"truth": name, **{x: f"{runs[x].sum():.0f} of {len(runs)}" for x in runs}})
    print_table('Simulated raters of the colours, under dim="auto"', rows)


def cost() -> None:
    data, model = read_split("faces", "train"), bi.EmbeddingModel("auto")
    by = halves(data, np.random.default_rng(0))
    bi.compare_groups(data, by=by, random_seed=0, **SHORTER)  # compiles
    times = [time.process_time()]
    model.fit(data, random_seed=0, **SHORT)
    times.append(time.process_time())
    bi.compare_groups(data, by=by, model=model, random_seed=0, **SHORT)
    fit, contrast = np.diff([*times, time.process_time()])
    row = {"fit": f"{fit:.1f}", "contrast": f"{contrast:.1f}", "ratio": f"{contrast / fit:.2f}"}
    print_table("Seconds of CPU on the faces", [row])


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts = {part.__name__: part for part in (halvings, swaps, coverage, sharpness, power, cost)}
    for name in sys.argv[1:] or parts:
        parts[name]()
