"""Time and peak memory of GerrymanderingMetric's defaults on large synthetic tables.

Each size runs in a new process, so that its peak is its own. The baseline is one Euclidean
leave-one-out neighbour search by scikit-learn: an epoch must do at least that much.
Exits with an error if a fit passes 2 minutes or a process 1 GB.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from common import print_table
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import bayes_infotuple as bi

# Points, columns, informative columns and classes.
SIZES = ((10_000, 16, 12, 26), (20_000, 16, 12, 26), (7_000, 256, 24, 10))
MOST_SECONDS, MOST_MEGABYTES = 120, 1000


def measure(n_points: int, n_columns: int, n_informative: int, n_classes: int) -> dict[str, Any]:
    X, y = make_classification(
        2 * n_points,
        n_columns,
        n_informative=n_informative,
        n_classes=n_classes,
        class_sep=2,
        random_state=0,
    )
    train, test = (X[:n_points], y[:n_points]), (X[n_points:], y[n_points:])
    wall, cpu = time.perf_counter(), time.process_time()
    metric = bi.GerrymanderingMetric(random_state=0).fit(*train)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    accuracy = metric.score(*test)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    started = time.process_time()
    NearestNeighbors(n_neighbors=3, algorithm="brute").fit(train[0]).kneighbors()
    search = time.process_time() - started
    return {
        "Points x columns": f"{n_points:,} x {n_columns}",
        "Classes": n_classes,
        "Fit, s": round(wall),
        "Fit, CPU s": round(cpu),
        "Epoch over search, CPU": f"{cpu / len(metric.loss_history_) / search:.1f}",
        "Peak MB": round(peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6),
        "Error": f"{1 - accuracy:.1%}",
        "Euclidean error": f"{1 - KNeighborsClassifier(3).fit(*train).score(*test):.1%}",
    }


def main() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, *size).result() for size in SIZES]
    print_table("Fit with the defaults, then predict as many new points; seed 0", rows)
    if any(row["Fit, s"] > MOST_SECONDS or row["Peak MB"] > MOST_MEGABYTES for row in rows):
        sys.exit(f"A fit passed {MOST_SECONDS} s or {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
