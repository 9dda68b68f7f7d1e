"""What makes one candidate better than another. A criterion sees only draws and answers."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from bayes_infotuple._kernels.compiled import kernel
from bayes_infotuple._kernels.elementary import log
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.selection.enumerated import every_answer, narrowed
from bayes_infotuple.selection.information import Estimator

# (head, bodies) -> one score per body; higher is better.
Criterion = Callable[[int, Ints], Floats]
# Of information in float32, in nats. The rough logs and the scores' rounding make up to half of it.
_ROUGH_INFORMATION_ERROR = 2e-4


@runtime_checkable
class Screening(Protocol):
    """A criterion that can rule out most candidates in float32, which is far quicker."""

    def roughly(self, head: int, bodies: Ints) -> tuple[Floats, float]:
        """Numbers that rise with the scores, and the most by which they may be wrong."""
        ...


def best_of(criterion: Criterion, head: int, bodies: Ints, count: int) -> tuple[Ints, Floats]:
    """The places of the best bodies, best first, and their scores: just as float64 gives them."""
    places = np.arange(len(bodies))
    if isinstance(criterion, Screening) and len(bodies) > 4 * count:
        rough, error = criterion.roughly(head, bodies)
        places = places[~(rough < np.sort(rough)[-count] - 2 * error)]
    scores = criterion(head, bodies[places])
    best = np.argsort(-scores, kind="stable")[:count]
    return places[best], scores[best]


def head_log_scores(draws: DistanceDraws, head: int, bodies: Ints) -> tuple[Floats, Ints]:
    """Log scores (item, draw) of just the items in ``bodies``, and the bodies renumbered."""
    items, renumbered = np.unique(bodies, return_inverse=True)
    return draws.log_scores(draws.from_head(head, items)), renumbered.reshape(bodies.shape)


class _Information:
    def __init__(self, draws: DistanceDraws, estimate: Estimator) -> None:
        self._draws, self._estimate = draws, estimate

    def __call__(self, head: int, bodies: Ints) -> Floats:
        return self._estimate(*head_log_scores(self._draws, head, bodies))

    def roughly(self, head: int, bodies: Ints) -> tuple[Floats, float]:
        scores, bodies = head_log_scores(self._draws, head, bodies)
        scores = narrowed(scores, self._estimate.answers)
        return self._estimate(scores, bodies), _ROUGH_INFORMATION_ERROR * (scores.itemsize == 4)


def information(
    draws: DistanceDraws, size: int, rng: np.random.Generator, n_ranked: int | None = None
) -> Criterion:
    """Mutual information between the answer and the whole embedding."""
    return _Information(draws, Estimator(draws.response, size, draws.lapse, rng, n_ranked))


class PossibleRankings:
    """`PossibleAnswers` for forced rankings, from the kernels."""

    def __init__(self, draws: DistanceDraws, size: int, n_ranked: int | None = None) -> None:
        self.draws, self._answers = draws, every_answer(draws.response, size, n_ranked, draws.lapse)
        self.n_answers = self._answers.n_answers

    def contrasts(self, head: int, bodies: Ints) -> Floats:
        return self._answers.contrasts(*head_log_scores(self.draws, head, bodies))

    def rough_contrasts(self, head: int, bodies: Ints) -> Floats:
        scores, bodies = head_log_scores(self.draws, head, bodies)
        found = self._answers.contrasts(narrowed(scores, self._answers), bodies)
        return found.astype(np.float32, copy=False)


def head_information(layout: Floats, mu: float, data: Rankings) -> Criterion:
    """Crowd Kernel Learning's criterion: information about the head's position alone.

    The other items stay at the point estimate. The head is taken to lie at one of the items'
    positions, weighted by how well each explains the answers that had this head.
    """
    triplets = data.adjacent_triplets()

    def score(head: int, bodies: Ints) -> Floats:
        past = triplets.bodies[triplets.heads == head]
        items, renumbered = np.unique(np.concatenate([past, bodies]), return_inverse=True)
        spans = cdist(layout[items], layout, "sqeuclidean") + mu
        past, bodies = np.split(renumbered.reshape(-1, 2), [len(past)])
        log_weights = -np.log1p(spans[past[:, 0]] / spans[past[:, 1]]).sum(axis=0)
        return _weighted_triplet_information(spans, bodies, softmax(log_weights))

    return score


@kernel
def _weighted_triplet_information(spans: Floats, bodies: Ints, weights: Floats) -> Floats:
    result = np.empty(len(bodies))
    for candidate in range(len(bodies)):
        b, c = bodies[candidate, 0], bodies[candidate, 1]
        mean, entropy = 0.0, 0.0
        for position in range(len(weights)):
            p = spans[c, position] / (spans[b, position] + spans[c, position])
            mean += weights[position] * p
            entropy -= weights[position] * (p * log(p) + (1.0 - p) * log(1.0 - p))
        # Rounding can carry the sum past 1.
        mean = min(mean, 1.0)
        result[candidate] = -mean * log(mean) - (1.0 - mean) * log(1.0 - mean) - entropy
    return result
