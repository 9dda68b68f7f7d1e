"""Fits metric-learn's methods for metric_comparison.py, inside metric-learn's own environment.

Each argument is a job file. Its result is written beside it, with the suffix ``.done``.
"""

import json
import sys
import time
from pathlib import Path

import metric_learn
import numpy as np


def main() -> None:
    for done, path in enumerate(map(Path, sys.argv[1:])):
        print(f"metric-learn: fit {done + 1} of {len(sys.argv) - 1}", file=sys.stderr, flush=True)
        with np.load(path) as job:
            X, y, settings = job["X"], job["y"], json.loads(job["settings"].item())
        learner = getattr(metric_learn, settings.pop("method"))(**settings)
        started = time.process_time()
        learner.fit(X, y)
        seconds = time.process_time() - started
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            np.savez(file, components=learner.components_, seconds=seconds)
        partial.replace(path.with_suffix(".done"))


if __name__ == "__main__":
    main()
