"""What a posterior predicts for answers, and how well."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logsumexp

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.model.answer_index import AnswerIndex
from bayes_infotuple.model.likelihood import answer_logp, check_answers
from bayes_infotuple.posterior.draws import DistanceDraws


@dataclass(frozen=True)
class Score:
    """How well a posterior predicts held-out answers.

    Attributes
    ----------
    accuracy : float
        Over every pair that a ranking orders, the share whose order has a posterior predictive
        probability above one half, when asked as a triplet. An exact tie counts half.
    log_loss : float
        Minus the mean log of those probabilities, in nats. Lower is better.
    log_score : float
        The mean log predictive probability of a whole ranking. Higher is better.
    """

    accuracy: float
    log_loss: float
    log_score: float


def score_answers(draws: DistanceDraws, data: Rankings) -> Score:
    log_score = answer_log_scores(draws, data).mean()
    pairs = pair_log_probabilities(draws, data)
    return Score(float(pair_hits(pairs).mean()), float(-pairs.mean()), float(log_score))


def pair_hits(log_probabilities: Floats) -> Floats:
    margin = log_probabilities - np.log(0.5)
    return np.where(np.abs(margin) < 1e-12, 0.5, margin > 0)


def pair_log_probabilities(draws: DistanceDraws, data: Rankings) -> Floats:
    """The log predictive probability of each of ``data.ordered_pairs()``, asked as a triplet."""
    _, heads, nearer, farther = data.ordered_pairs()
    n = draws.n_items
    keys, inverse = np.unique((heads * n + nearer) * n + farther, return_inverse=True)

    def predict(part: slice) -> Floats:
        margins = triplet_margins(draws, keys[part] // n**2, keys[part] // n % n, keys[part] % n)
        mean = ((1 - draws.lapse) * expit(margins) + draws.lapse / 2).mean(axis=1)
        logs = np.log(np.maximum(mean, 1e-300))
        lost = mean < 1e-300
        if lost.any():
            logs[lost] = logsumexp(log_expit(margins[lost]), axis=1) - np.log(draws.n_draws)
        return logs

    return np.concatenate([*threaded_map(predict, chunks(len(keys), 4 * draws.n_draws))])[inverse]


def triplet_margins(draws: DistanceDraws, heads: Ints, nearer: Ints, farther: Ints) -> Floats:
    """The log odds (triplet, draw) that an attentive rater gives this order."""
    near, far = draws.between(heads, nearer), draws.between(heads, farther)
    return draws.sharpness * np.log((far**2 + draws.mu) / (near**2 + draws.mu))


def answer_log_scores(draws: DistanceDraws, data: Rankings) -> Floats:
    """Each answer's log predictive probability."""
    totals = np.full(len(data), -np.inf)
    for block in _log_likelihood_blocks(draws, data):
        totals = np.logaddexp(totals, logsumexp(block, axis=0))
    return totals - np.log(draws.n_draws)


def log_likelihood(draws: DistanceDraws, data: Rankings) -> Floats:
    """Shaped (draw, answer)."""
    return np.concatenate([*_log_likelihood_blocks(draws, data)])


def joint_log_likelihood(draws: DistanceDraws, data: Rankings) -> Floats:
    """Shaped (draw,)."""
    return np.concatenate([block.sum(axis=1) for block in _log_likelihood_blocks(draws, data)])


def pair_log_scores(draws: DistanceDraws, index: AnswerIndex) -> Floats:
    """Shaped (draw, pair), as the likelihood kernels take them."""
    return np.ascontiguousarray(draws.log_scores(draws.between(index.first, index.second)).T)


def _log_likelihood_blocks(draws: DistanceDraws, data: Rankings) -> Iterator[Floats]:
    check_answers(draws.likelihood, data)
    index = AnswerIndex.of(data)

    def evaluate(part: slice) -> Floats:
        some = draws.take(np.arange(draws.n_draws)[part])
        scores = zip(pair_log_scores(some, index), some.lapse, strict=True)
        return np.array([answer_logp(s, index, draws.likelihood, lapse)[0] for s, lapse in scores])

    return threaded_map(evaluate, chunks(draws.n_draws, 4 * max(len(data), len(index.first))))
