"""Fits one of cblearn's estimators inside cblearn's own environment, and prints the seconds."""

import sys
import time

import numpy as np
from cblearn import embedding


def main(method: str, dim: str, n_items: str, triplets: str, out: str, n_starts: str) -> None:
    options = {"n_init": int(n_starts)} if method == "SOE" else {}
    estimator = getattr(embedding, method)(int(dim), random_state=0, **options)
    given, started = np.load(triplets), time.perf_counter()
    estimator.fit(given, n_objects=int(n_items))
    print(time.perf_counter() - started)
    np.save(out, estimator.embedding_)


if __name__ == "__main__":
    main(*sys.argv[1:])
