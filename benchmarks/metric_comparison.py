"""kNN error and fit time of GerrymanderingMetric beside Euclidean distance, NCA and LMNN.

Every method gets the same z-scored folds and one thread, and is scored by the same classifier.
metric-learn needs an old scikit-learn, so it gets an environment of its own: the one that
--peer-python names, or else one made in benchmarks/results. Finished fits are kept there too.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from common import RESULTS, mean_and_se, peer_environment, print_table
from sklearn import datasets
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.preprocessing import StandardScaler

import bayes_infotuple as bi
from bayes_infotuple._support.progress import tracked

CACHE = RESULTS / "metric_comparison"
PEER_PACKAGES = ("metric-learn==0.7.0", "scikit-learn==1.5.2")
THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA")
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in THREAD_SETTINGS}
LOADERS = {
    "Iris": datasets.load_iris,
    "Wine": datasets.load_wine,
    "Breast cancer": datasets.load_breast_cancer,
    "Digits": datasets.load_digits,
    "Noisy wine": datasets.load_wine,
}
NEIGHBOURS = (3, 7)
# The default comes first, so that it wins a tie.
C_GRID = (0.1, 0.01, 1.0)
# Half of LMNN's default, to keep the run short.
LMNN_DIGITS_ITERATIONS = 500
TUNED = "Gerrymandering, C chosen"

memory = joblib.Memory(CACHE, verbose=0)


class Split(NamedTuple):
    dataset: str
    seed: int
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def folds(name: str, seeds: Iterable[int]) -> Iterator[Split]:
    for seed in seeds:
        X, y = LOADERS[name](return_X_y=True)
        if name == "Noisy wine":
            X = np.hstack([X, np.random.default_rng(seed).normal(size=(len(X), 20))])
        splitter = StratifiedKFold(3 if name == "Digits" else 5, shuffle=True, random_state=seed)
        for train, test in splitter.split(X, y):
            Z = StandardScaler().fit(X[train]).transform(X)
            yield Split(name, seed, Z[train], y[train], Z[test], y[test])


def splits() -> Iterator[Split]:
    """Noisy wine gets a second seed, with new noise."""
    for name in LOADERS:
        yield from folds(name, (0, 1) if name == "Noisy wine" else (0,))


@memory.cache
def timed_fit(learner: Any, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    started = time.process_time()
    learner.fit(X, y)
    seconds = time.process_time() - started
    return getattr(learner, "best_estimator_", learner).components_, seconds


def peer_job(split: Split, k: int, method: str) -> Path:
    settings: dict[str, Any] = {"method": method, "random_state": split.seed}
    if method == "LMNN":
        settings["n_neighbors"] = k
        if split.dataset == "Digits":
            settings["max_iter"] = LMNN_DIGITS_ITERATIONS
    path = CACHE / f"{joblib.hash((split.X, split.y, settings))}.npz"
    if not path.with_suffix(".done").exists():
        np.savez(path, X=split.X, y=split.y, settings=json.dumps(settings))
    return path


def run_peers(cells: list[tuple[Split, int]], python: Path | None) -> None:
    jobs = dict.fromkeys(peer_job(*cell, method) for cell in cells for method in ("NCA", "LMNN"))
    if pending := [job for job in jobs if not job.with_suffix(".done").exists()]:
        script = Path(__file__).with_name("metric_peer.py")
        python = python or peer_environment("metric-learn", PEER_PACKAGES)
        subprocess.run([python, script, *pending], check=True)


def peer_fit(split: Split, k: int, method: str) -> tuple[np.ndarray, float]:
    with np.load(peer_job(split, k, method).with_suffix(".done")) as result:
        return result["components"], float(result["seconds"])


def measure(split: Split, k: int, peers: bool = True) -> Iterator[dict[str, Any]]:
    ours = bi.GerrymanderingMetric(k, random_state=split.seed, progressbar=False)
    inner = StratifiedKFold(3, shuffle=True, random_state=split.seed)
    fits = {"Euclidean": (np.eye(split.X.shape[1]), np.nan)}
    if peers:
        nca = NeighborhoodComponentsAnalysis(random_state=split.seed)
        fits["NCA (scikit-learn)"] = timed_fit(nca, split.X, split.y)
        fits["NCA (metric-learn)"] = peer_fit(split, k, "NCA")
        fits["LMNN"] = peer_fit(split, k, "LMNN")
    # Fitting `ours` itself would change the search's key in the cache.
    fits["Gerrymandering, defaults"] = timed_fit(clone(ours), split.X, split.y)
    fits[TUNED] = timed_fit(GridSearchCV(ours, {"C": C_GRID}, cv=inner), split.X, split.y)
    for method, (components, seconds) in fits.items():
        vote = KNeighborsClassifier(k).fit(split.X @ components.T, split.y)
        error = 100 * (1 - vote.score(split.X_test @ components.T, split.y_test))
        cell = {"dataset": split.dataset, "seed": split.seed, "k": k, "method": method}
        yield cell | {"error": error, "cpu": seconds}


def print_iris_again() -> None:
    """One flower is 0.7 points, so the widest gap to Euclidean gets ten more seeds."""
    more = list(folds("Iris", range(1, 11)))
    progress = tracked(more, "Iris again", len(more), show=True)
    results = pd.DataFrame([row for split in progress for row in measure(split, 7, peers=False)])
    errors = results.pivot_table("error", "seed", "method", sort=False)
    rows = [
        {
            "Method": method,
            "Error": mean_and_se(errors[method], ".1f"),
            "Minus Euclidean": mean_and_se(errors[method] - errors["Euclidean"], "+.1f"),
        }
        for method in errors
    ]
    print_table("7-NN on iris under seeds 1 to 10, with standard errors over seeds", rows)


def print_results(results: pd.DataFrame) -> None:
    for k, table in results.groupby("k"):
        errors = table.groupby(["method", "dataset"], sort=False).error.agg(np.array)
        rows = [
            {"Method": method}
            | {name: mean_and_se(errors[method, name], ".1f") for name in LOADERS}
            | {"Mean": f"{errors[method].map(np.mean).mean():.2f}"}
            for method in table.method.unique()
        ]
        gaps = {name: errors[TUNED, name] - errors["Euclidean", name] for name in LOADERS}
        rows.append(
            {"Method": "C chosen minus Euclidean, paired"}
            | {name: mean_and_se(gap, "+.1f") for name, gap in gaps.items()}
        )
        print_table(f"{k}-NN test error in percent", rows)
    seconds = results.dropna().groupby(["method", "dataset"], sort=False).cpu.mean()
    rows = [
        {"Method": method} | {name: f"{seconds[method, name]:.2f}" for name in LOADERS}
        for method in seconds.index.unique("method")
    ]
    print_table("CPU seconds a fit, over both k; choosing C includes its search", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, help=f"has {' and '.join(PEER_PACKAGES)}")
    peer_python = parser.parse_args().peer_python
    if not ONE_THREAD.items() <= os.environ.items():
        # The libraries read these settings as they load, so start again with them set.
        again = subprocess.run([sys.executable, *sys.argv], env=os.environ | ONE_THREAD)
        sys.exit(again.returncode)
    cells = [(split, k) for split in splits() for k in NEIGHBOURS]
    run_peers(cells, peer_python)
    # Compile before anything is timed.
    bi.GerrymanderingMetric(n_epochs=1).fit(*datasets.load_iris(return_X_y=True))
    progress = tracked(cells, "Fitting", len(cells), show=True)
    print_results(pd.DataFrame([row for cell in progress for row in measure(*cell)]))
    print_iris_again()


if __name__ == "__main__":
    main()
