"""`explain`, `clusters`, `axis` and population intervals.

docs/reference/explaining.md has the results.

    python benchmarks/structure.py [shapes] [cars] [eggs] [population]

The shapes need the encode extra, and rsatoolbox as a check.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from common import SPLITS, mean_and_se, print_table, read_split
from contrasts import FOLDER, shared_fit
from populations import simulated_answers
from scipy.spatial.distance import pdist
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import adjusted_rand_score

import bayes_infotuple as bi

QUIET = {"progressbar": False}
N_NOISES, N_POPULATIONS = 20, 20


def shapes() -> None:
    from rsatoolbox.rdm import RDMs, compare

    fit = shared_fit("shapes")
    vectors = bi.encode(SPLITS / "shapes" / "images", **QUIET).loc[list(fit.items)]
    tables = np.random.default_rng(0).normal(size=(N_NOISES, *vectors.shape))
    noises = {f"noise {n}": pd.DataFrame(x, vectors.index) for n, x in enumerate(tables)}
    models = {"dinov2-small": vectors, "noise": noises["noise 0"]}
    table = fit.explain(models, held_out=read_split("shapes", "test"), **QUIET)
    print_table("The shapes", table.round(3).reset_index())
    print_table("Their difference", fit.compare_explanations(models, **QUIET).round(3).head(1))
    table = fit.explain(noises, **QUIET)
    print(f"\n{((table.lower < 0) & (table.upper > 0)).sum()} of {N_NOISES} noises hold zero.")
    theirs = RDMs(np.array([pdist(x) for x in models.values()]))
    for method, name in {"spearman": "spearman", "pearson": "corr"}.items():
        ours = fit.explain(models, method=method, **QUIET).correlation
        gap = np.abs(ours - compare(RDMs(**fit.to_rdms()), theirs, name)[0]).max()
        print(f"{method}: at most {gap:.0e} from rsatoolbox")


def cars() -> None:
    fit, rows = shared_fit("cars"), []
    classes = pd.read_csv(SPLITS / "cars" / "classes.csv", index_col=0)["class"][list(fit.items)]
    pairs = np.triu_indices(len(classes), k=1)
    is_alike = np.equal.outer(*[classes.to_numpy()] * 2)[pairs]
    for count in (None, 3, 4):
        found = fit.clusters(count, **QUIET)
        together = found.together.to_numpy()[pairs]
        rows.append(
            {
                "clusters": f"{found.labels.max()}{' (chosen)' * (count is None)}",
                "adjusted Rand": f"{adjusted_rand_score(classes, found.labels):.2f}",
                "together within a class": f"{together[is_alike].mean():.2f}",
                "between classes": f"{together[~is_alike].mean():.2f}",
            }
        )
    print_table("The cars, against their authors' classes", rows)
    print_table("Four clusters", pd.crosstab(found.labels, classes).reset_index())


def eggs() -> None:
    fit = shared_fit("eggs30")
    axis = fit.axis(pd.Series({item: int(item[1:]) for item in fit.items}, name="true position"))
    tau = kendalltau(axis.positions.value, axis.positions["mean"])[0]
    print(f"\n{axis}\nKendall's tau of the positions with the truth: {tau:.3f}")


def population() -> None:
    rows, short = [], {"draws": 200, "tune": 100, "chains": 1, "n_starts": 2, **QUIET}
    for (n_raters, count), seed in product([(6, 600), (20, 150)], range(N_POPULATIONS)):
        layout, raters = bi.oracles.random_layout(20, random_seed=seed), range(n_raters)
        data = simulated_answers(layout, list(map(str, raters)), count, np.random.default_rng(seed))
        fit = bi.EmbeddingModel(2).fit(data, random_seed=seed, **short)
        truth, row = pdist(layout) / np.sqrt((pdist(layout) ** 2).mean()), {"raters": n_raters}
        for name, is_wide in {"own": False, "population": True}.items():
            table = fit.distance_table(scale="relative", population=is_wide, **QUIET)
            row[name] = ((table.lower <= truth) & (truth <= table.upper)).mean()
        row["ceiling"] = fit.explain({"truth": layout}, **QUIET).ceiling.item()
        rows.append(row | {"truth's correlation": spearmanr(truth, table["mean"])[0]})
    table = pd.DataFrame(rows).groupby("raters").agg(mean_and_se).reset_index()
    print_table("Coverage of 90% intervals of distances, and the ceiling: simulated raters", table)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts = {part.__name__: part for part in (shapes, cars, eggs, population)}
    for name in sys.argv[1:] or parts:
        parts[name]()
