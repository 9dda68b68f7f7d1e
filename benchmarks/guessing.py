"""How often the test against guessing finds structure in noise, and misses a weak signal.

Every rater is simulated. Data set i of each row has the seed i.

python benchmarks/guessing.py [--sets 120]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import bayes_infotuple as bi


def queries(rng: np.random.Generator, count: int, size: int, n_items: int) -> np.ndarray:
    return rng.random((count, n_items)).argsort()[:, :size]


def rankings(
    rng: np.random.Generator, count: int, size: int = 3, n_items: int = 20, sharpness: float = 0
) -> bi.Rankings:
    """By the default likelihood, from a normal layout on a plane. At sharpness 0, guesses."""
    points, tuples = rng.normal(size=(n_items, 2)), queries(rng, count, size, n_items)
    squares = ((points[tuples[:, 1:]] - points[tuples[:, :1]]) ** 2).sum(axis=2)
    order = np.argsort(sharpness * np.log(squares + 0.5) - rng.gumbel(size=squares.shape))
    bodies = np.take_along_axis(tuples[:, 1:], order, 1)
    return bi.Rankings([f"item{n}" for n in range(n_items)], tuples[:, 0], bodies)


def ratings(
    rng: np.random.Generator, count: int, n_items: int = 20, sharpness: float = 0
) -> bi.Rankings:
    """From 1 to 7, by five raters who use the scale differently."""
    points, pairs = rng.normal(size=(n_items, 2)), queries(rng, count, 2, n_items)
    raters, squares = rng.integers(5, size=count), (np.subtract(*points[pairs.T]) ** 2).sum(axis=1)
    felt = rng.logistic(rng.normal(size=5)[raters] - sharpness * np.log((squares + 0.5) / 3))
    values = (4 + felt).round().clip(1, 7)
    items = [f"item{n}" for n in range(n_items)]
    return bi.Rankings(
        items, pairs[:, 0], pairs[:, 1:], raters=raters.astype(str), tasks="rating", ratings=values
    )


def copied(data: bi.Rankings, times: int) -> bi.Rankings:
    return data[np.tile(np.arange(len(data)), times)]


CASES = {
    "noise: 40 triplets, 10 items": lambda rng: rankings(rng, 40, n_items=10),
    "noise: 300 triplets": lambda rng: rankings(rng, 300),
    "noise: 1,000 triplets, 8 items": lambda rng: rankings(rng, 1000, n_items=8),
    "noise: 60 rankings of 6, each copied 5 times": lambda rng: copied(rankings(rng, 60, 7), 5),
    "noise: 300 odd ones out": lambda rng: replace(rankings(rng, 300), tasks="odd"),
    "noise: 200 ratings": lambda rng: ratings(rng, 200),
    "noise: 100 ratings, each copied 3 times": lambda rng: copied(ratings(rng, 100), 3),
    "noise: 300 ratings, 10 items": lambda rng: ratings(rng, 300, n_items=10),
    "sharpness 3: 100 triplets": lambda rng: rankings(rng, 100, sharpness=3),
    "sharpness 1: 300 triplets": lambda rng: rankings(rng, 300, sharpness=1),
    "sharpness 0.5: 600 triplets": lambda rng: rankings(rng, 600, sharpness=0.5),
    "sharpness 0.5: 2,000 triplets": lambda rng: rankings(rng, 2000, sharpness=0.5),
    "sharpness 2: 300 ratings, 10 items": lambda rng: ratings(rng, 300, 10, sharpness=2),
    "sharpness 2: 200 ratings": lambda rng: ratings(rng, 200, sharpness=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=120, help="of each kind of noise")
    n_sets = parser.parse_args().sets
    for name, make in CASES.items():
        seeds = range(n_sets if name.startswith("noise") else n_sets // 4)
        results = pd.DataFrame(
            bi.checks.against_guessing(make(np.random.default_rng([seed, 1])), progressbar=False)
            for seed in seeds
        )
        found = results.has_structure.eq(True)
        print(
            f"{name}: structure in {found.sum()} of {len(found)} (standard error "
            f"{found.sem():.1%}), untested {results.has_structure.isna().sum()}, "
            f"p < 0.05 in {(results.p_value < 0.05).sum()}, accuracy {results.accuracy.mean():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
