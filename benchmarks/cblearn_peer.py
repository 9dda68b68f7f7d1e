"""Fits one of cblearn's estimators for against_cblearn.py, inside cblearn's own environment."""

import sys

import numpy as np
from cblearn import embedding


def main(method: str, dim: str, n_items: str, triplets: str, out: str) -> None:
    options = {"n_init": 2} if method == "SOE" else {}
    estimator = getattr(embedding, method)(int(dim), random_state=0, **options)
    np.save(out, estimator.fit(np.load(triplets), n_objects=int(n_items)).embedding_)


if __name__ == "__main__":
    main(*sys.argv[1:])
