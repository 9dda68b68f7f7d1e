"""An experiment that loses a Dask worker, beside the same one undisturbed and without Dask.

    python benchmarks/lost_worker.py

It starts a cluster of two one-thread workers on this machine, and kills one in the middle of a run.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from common import print_table, timed
from distributed import LocalCluster

import bayes_infotuple as bi

SEEDS, STRATEGIES = 4, ["infotuple", "random"]
EXPERIMENT = partial(
    bi.simulate, 12, strategies=STRATEGIES, tuple_sizes=[4], seeds=SEEDS, budget=6, n_jobs=1
)


def with_a_loss(cluster: Any) -> tuple[Any, int]:
    """The result, and how many runs the worker had in hand when it was killed."""
    nanny = cluster.workers[0]
    state = cluster.scheduler.workers[nanny.worker_address]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        running = thread.submit(EXPERIMENT, folder=folder, scheduler=cluster.scheduler_address)
        while not (any(Path(folder).glob("run-*.json")) and (in_hand := len(state.processing))):
            if running.done():
                sys.exit(f"the experiment ended before a worker could be lost: {running.result()}")
            time.sleep(0.01)
        psutil.Process(nanny.pid).kill()
        return running.result(), in_hand


def main() -> None:
    seconds, expected = timed(EXPERIMENT)
    found = {"Without Dask": (seconds, expected, 0)}
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    for name in ("Undisturbed", "A worker is killed"):
        with LocalCluster(dashboard_address=None, **options) as cluster:
            if name == "Undisturbed":
                found[name] = *timed(partial(EXPERIMENT, scheduler=cluster.scheduler_address)), 0
            else:
                seconds, outcome = timed(partial(with_a_loss, cluster))
                found[name] = seconds, *outcome
    rows = [
        {"Run": name, "Seconds": f"{seconds:.1f}", "Runs lost": lost}
        | {"Identical results": result.identical(expected)}
        for name, (seconds, result, lost) in found.items()
    ]
    print_table(f"{SEEDS * len(STRATEGIES)} runs of the active loop, with simulated raters", rows)
    if not all(row["Identical results"] for row in rows):
        sys.exit("the results differ")


if __name__ == "__main__":
    main()
