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
    """A top-r answer or a pick sums over the full orders that begin with it."""
    results = []
    rows = zip(data.heads, data.bodies, data.n_ranked, data.tasks, strict=True)
    for head, body, ranked, task in rows:
        if task == "odd":
            a, b, odd = coordinates[[head, body[0], body[1]]]
            scores = (np.sum(np.square([a - b, a - odd, b - odd]), axis=1) + mu) ** -sharpness
            results.append(np.log((1 - lapse) * scores[0] / scores.sum() + lapse / 3))
            continue
        distances = np.linalg.norm(coordinates[body[body >= 0]] - coordinates[head], axis=1)
        logs = order_logps(distances, likelihood, mu, sharpness, lapse)
        spelt, begins = sorted if task == "select" else list, list(range(ranked))
        results.append(logsumexp([p for o, p in logs.items() if spelt(o[:ranked]) == begins]))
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
