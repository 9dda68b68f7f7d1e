"""What a capable user would write by hand, sharing no code with the package."""

import resource
import sys
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

import bayes_infotuple as bi

MU = 0.5


def numpy_information(d: np.ndarray, likelihood: str, sharpness: float, chunk: int) -> np.ndarray:
    """Every order at once, by broadcasting, in the precision of ``d`` (candidates, draws, body).

    It takes ``chunk`` candidates at a time, which matters for the processor's cache.
    """
    orders = np.array(list(permutations(range(d.shape[2]))))

    def entropy(p: np.ndarray) -> np.ndarray:
        return -(p * np.log(p + 1e-30)).sum(axis=-1)

    def on_chunk(d: np.ndarray) -> np.ndarray:
        logs = -sharpness * np.log(d**2 + MU)
        ranked = np.exp(logs - logs.max(axis=-1, keepdims=True))[..., orders]
        if likelihood == "chain":
            p = (ranked[..., :-1] / (ranked[..., :-1] + ranked[..., 1:])).prod(axis=-1)
            p /= p.sum(axis=-1, keepdims=True)
        else:
            p = (ranked / np.cumsum(ranked[..., ::-1], axis=-1)[..., ::-1]).prod(axis=-1)
        return entropy(p.mean(axis=1)) - entropy(p).mean(axis=1)

    return np.concatenate([on_chunk(d[i : i + chunk]) for i in range(0, len(d), chunk)])


def plain_model(data: bi.Rankings, dim: int) -> Any:
    """The default model, row by row, for full rankings of one size."""
    import pymc as pm
    import pytensor.tensor as pt

    with pm.Model() as model:
        x = pm.Normal("coordinates", shape=(len(data.items), dim))
        sharpness = pm.LogNormal("sharpness", 0.5, 0.75)
        heads, bodies = pm.Data("heads", data.heads), pm.Data("bodies", data.bodies)
        bodies = pt.specify_shape(bodies, (None, data.bodies.shape[1]))
        squares = ((x[bodies] - x[heads][:, None]) ** 2).sum(axis=-1)
        logs = -sharpness * pt.log(squares + MU)
        remaining = pt.cumsum(pt.exp(logs)[:, ::-1], axis=1)[:, 1:]
        pm.Potential("rankings", logs[:, :-1].sum() - pt.log(remaining).sum())
    return model


def simulated_answers(n_items: int, n_answers: int, dim: int, seed: int) -> bi.Rankings:
    """Random 5-tuples with the heads in turn, ranked by the default model at sharpness 3."""
    rng = np.random.default_rng(seed)
    points, heads = rng.normal(size=(n_items, dim)), np.arange(n_answers) % n_items
    steps = np.sort(rng.integers(n_items - 4, size=(n_answers, 4)), axis=1) + np.arange(1, 5)
    items = rng.permutation(n_items)
    heads, bodies = items[heads], items[(heads[:, None] + steps) % n_items]
    squares = ((points[bodies] - points[heads, None]) ** 2).sum(axis=2)
    order = np.argsort(3 * np.log(squares + MU) - rng.gumbel(size=squares.shape), axis=1)
    labels = [f"item{number}" for number in range(n_items)]
    return bi.Rankings(labels, heads, np.take_along_axis(bodies, order, axis=1))


def peak_bytes() -> int:
    """On Linux `ru_maxrss` starts from the parent's peak, and VmHWM does not."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
