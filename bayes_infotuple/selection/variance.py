"""Expected reduction of predictive variance, updated between the queries of a batch.

The targets f are the predicted answers to many random triplets. Knowing that a query's answer is
order o reweights the draws by p_o, so the posterior variance of f is expected to fall by

    sum over o of  P(o) (E[f | o] - E[f])^2  =  |U f|^2,   U_os = (p_os - P(o)) / sqrt(S P(o)),

with f centred over the S draws and divided by sqrt(S). Unlike information, this credits a query
only for what its answer says about other answers.

A batch is chosen before any of it is answered. Treating each chosen answer as a linear, noisy
observation of the draws gives a Kalman update of their covariance A, which needs no answer. Later
candidates are scored by |U A f|^2, so what a batch has already asked is not asked again.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.threads import stop_if_abandoned
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.prediction import triplet_margins
from bayes_infotuple.selection.candidates import random_subsets
from bayes_infotuple.selection.criteria import PossibleRankings
from bayes_infotuple.selection.questions import PossibleAnswers

# The work grows with the possible answers (120 at tuple size 6), and with the square of the draws.
MAX_VARIANCE_ANSWERS = 120
_TARGET_TRIPLETS = 1500
# Of a candidate's U in float32, in the Frobenius norm. That of U itself is below 1.
_ROUGH_CONTRAST_ERROR = 1e-4


class VarianceReduction:
    """A criterion that remembers the batch: call it to score, and `record` what was chosen."""

    def __init__(self, answers: PossibleRankings | PossibleAnswers, targets: Floats) -> None:
        """``targets`` is (target, draw)."""
        self._answers = answers
        centred = targets - targets.mean(axis=1, keepdims=True)
        # A f, for a square f with the targets' own inner products.
        self._remaining = np.linalg.qr(centred / np.sqrt(centred.size), mode="r").T.copy()
        self._covariance = np.eye(targets.shape[1])

    def __call__(self, head: int, bodies: Ints) -> Floats:
        return self._reductions(self._answers.contrasts, self._remaining, head, bodies)

    def roughly(self, head: int, bodies: Ints) -> tuple[Floats, float]:
        """|U A f|, in units of |A f|."""
        remaining = (self._remaining / (np.linalg.norm(self._remaining) or 1)).astype(np.float32)
        reductions = self._reductions(self._answers.rough_contrasts, remaining, head, bodies)
        return np.sqrt(reductions), _ROUGH_CONTRAST_ERROR

    def _reductions(
        self, contrasts: Callable[[int, Ints], Floats], remaining: Floats, head: int, bodies: Ints
    ) -> Floats:
        reductions = np.empty(len(bodies))
        for part in chunks(len(bodies), 8 * self._answers.n_answers * len(self._covariance)):
            stop_if_abandoned()
            u = contrasts(head, bodies[part])
            shifts = (u.reshape(-1, u.shape[2]) @ remaining).reshape(len(u), -1)
            reductions[part] = np.einsum("cs,cs->c", shifts, shifts)
        return reductions

    def record(self, head: int, body: Ints) -> None:
        u = self._answers.contrasts(head, body[None])[0]
        gain = u @ self._covariance
        # The answer's own noise, I - U U', vanishes for a rater who never errs.
        innovation = gain @ u.T + (1 + 1e-9) * np.eye(len(u)) - u @ u.T
        weights = np.linalg.solve(innovation, gain).T
        self._remaining -= weights @ (u @ self._remaining)
        self._covariance -= weights @ gain


def triplet_predictions(draws: DistanceDraws, rng: np.random.Generator) -> Floats:
    """Each draw's probability for the answers to random triplets: (triplet, draw)."""
    triplets = rng.permuted(random_subsets(draws.n_items, 3, _TARGET_TRIPLETS, rng), axis=1)
    return expit(triplet_margins(draws, *np.ascontiguousarray(triplets.T)))
