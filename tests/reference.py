"""The mathematics by brute force, sharing no code with the package."""

from itertools import permutations

import numpy as np
from scipy.special import logsumexp
from scipy.stats import entropy


def order_logps(distances, likelihood, mu, sharpness, lapse=0.0):
    """Every order of the body, as a tuple of positions, with its log probability."""
    scores = -sharpness * np.log(np.asarray(distances, dtype=float) ** 2 + mu)
    orders = list(permutations(range(len(scores))))
    ranked = scores[np.array(orders)]
    if likelihood == "chain":
        logs = (ranked[:, :-1] - np.logaddexp(ranked[:, :-1], ranked[:, 1:])).sum(axis=1)
        logs -= logsumexp(logs)
    else:
        logs = sum(ranked[:, j] - logsumexp(ranked[:, j:], axis=1) for j in range(len(scores)))
    if lapse:
        logs = np.logaddexp(np.log1p(-lapse) + logs, np.log(lapse / len(orders)))
    return dict(zip(orders, logs, strict=True))


def answer_logps(data, coordinates, likelihood, mu, sharpness, lapse=0.0):
    """A top-r answer sums over the full orders that begin with it."""
    results = []
    for head, body, ranked in zip(data.heads, data.bodies, data.n_ranked, strict=True):
        distances = np.linalg.norm(coordinates[body[body >= 0]] - coordinates[head], axis=1)
        logs = order_logps(distances, likelihood, mu, sharpness, lapse)
        begins = tuple(range(ranked))
        results.append(logsumexp([p for order, p in logs.items() if order[:ranked] == begins]))
    return np.array(results)


def order_table(draws, likelihood, mu, sharpness, lapse=0.0):
    """Probabilities (draw, order) from distances (draw, body)."""
    rows = zip(draws, np.broadcast_to(sharpness, len(draws)), strict=True)
    return np.exp([list(order_logps(d, likelihood, mu, s, lapse).values()) for d, s in rows])


def information(draws, likelihood, mu, sharpness, lapse=0.0):
    p = order_table(draws, likelihood, mu, sharpness, lapse)
    return entropy(p.mean(axis=0)) - entropy(p, axis=1).mean()


def finite_differences(function, point, step=1e-6):
    gradient = np.zeros(np.shape(point))
    for index in np.ndindex(gradient.shape):
        shift = np.zeros(gradient.shape)
        shift[index] = step
        gradient[index] = (function(point + shift) - function(point - shift)) / (2 * step)
    return gradient
