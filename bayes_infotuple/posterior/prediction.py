"""What a posterior predicts for answers, and how well."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat

import numpy as np
from scipy.special import expit, log_expit, logsumexp

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.data.comparisons import comparisons_of
from bayes_infotuple.data.ties import FORCED
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.raters import by_manner
from bayes_infotuple.response.answer_index import AnswerIndex
from bayes_infotuple.response.forms import form_of
from bayes_infotuple.response.forms.base import Form

# With more, a block would have too few draws to fill the vectors that distances are measured in.
_ANSWERS_A_BLOCK = 10_000


@dataclass(frozen=True)
class Score:
    """How well a posterior predicts held-out answers.

    Attributes
    ----------
    accuracy : float
        Over every pair that a ranking orders, the share whose order has a posterior predictive
        probability above one half, when asked as a triplet. An exact tie counts half. For the other
        tasks, it is over the comparisons of two distances that an answer implies. Each rating is
        compared with one other by its rater. NaN if there are none, as when every answer is a tie.
    log_loss : float
        Minus the mean log of those probabilities, in nats. Lower is better.
    log_score : float
        The mean log predictive probability of a whole ranking. Higher is better.
    """

    accuracy: float
    log_loss: float
    log_score: float


def score_answers(draws: DistanceDraws, data: Rankings, log_scores: Floats) -> Score:
    pairs = pair_log_probabilities(draws, data)
    if not len(pairs):
        return Score(np.nan, np.nan, float(log_scores.mean()))
    return Score(float(pair_hits(pairs).mean()), float(-pairs.mean()), float(log_scores.mean()))


def pair_hits(log_probabilities: Floats) -> Floats:
    margin = log_probabilities - np.log(0.5)
    return np.where(np.abs(margin) < 1e-12, 0.5, margin > 0)


def pair_log_probabilities(draws: DistanceDraws, data: Rankings, *, own: bool = True) -> Floats:
    """The log predictive probability of each of ``comparisons_of(data)``, asked alone.

    It is the rater's ``own``, or else the average rater's.
    """
    answers, *ends = comparisons_of(data)
    logs = np.empty(len(answers))
    for rows, theirs in by_manner(draws if own else replace(draws, raters=()), data):
        if (pairs := np.isin(answers, rows, kind="table")).any():
            may_tie = data.ties is not None and data.ties[rows[0]] != FORCED
            threshold = draws.habits.values.get("tie_threshold") if may_tie else None
            logs[pairs] = _comparison_logs(theirs, threshold, *(column[pairs] for column in ends))
    return logs


def _comparison_logs(draws: DistanceDraws, threshold: Floats | None, *ends: Ints) -> Floats:
    n = draws.n_items
    # Four items' indices could overflow one key, so the nearer pairs are numbered first.
    nears, near_of = np.unique(ends[0] * n + ends[1], return_inverse=True)
    keys, inverse = np.unique((near_of * n + ends[2]) * n + ends[3], return_inverse=True)

    def predict(part: slice) -> Floats:
        near, far = nears[keys[part] // n**2], keys[part] % n**2
        margins = comparison_margins(draws, near // n, near % n, far // n, far % n)
        if threshold is not None:
            # Given that the rater did not tie, the nearer is likelier still.
            margins = log_expit(margins - threshold) - log_expit(-margins - threshold)
        mean = ((1 - draws.lapse) * expit(margins) + draws.lapse / 2).mean(axis=1)
        logs = np.log(np.maximum(mean, 1e-300))
        lost = mean < 1e-300
        if lost.any():
            logs[lost] = logsumexp(log_expit(margins[lost]), axis=1) - np.log(draws.n_draws)
        return logs

    return np.concatenate([*threaded_map(predict, chunks(len(keys), 4 * draws.n_draws))])[inverse]


def triplet_margins(draws: DistanceDraws, heads: Ints, nearer: Ints, farther: Ints) -> Floats:
    return comparison_margins(draws, heads, nearer, heads, farther)


def comparison_margins(
    draws: DistanceDraws, near_1: Ints, near_2: Ints, far_1: Ints, far_2: Ints
) -> Floats:
    """The log odds (comparison, draw) that an attentive rater gives this order."""
    near, far = draws.between(near_1, near_2), draws.between(far_1, far_2)
    return draws.log_scores(near) - draws.log_scores(far)


def answer_log_scores(draws: DistanceDraws, data: Rankings) -> Floats:
    """Each answer's log predictive probability."""
    totals = np.full(len(data), -np.inf)
    for _, rows, block in _log_likelihood_blocks(draws, data):
        totals[rows] = np.logaddexp(totals[rows], logsumexp(block, axis=0))
    return totals - np.log(draws.n_draws)


def log_likelihood(draws: DistanceDraws, data: Rankings) -> Floats:
    """Shaped (draw, answer)."""
    values = np.empty((draws.n_draws, len(data)))
    for part, rows, block in _log_likelihood_blocks(draws, data):
        values[part, rows] = block
    return values


def joint_log_likelihood(draws: DistanceDraws, data: Rankings) -> Floats:
    """Shaped (draw,)."""
    totals = np.zeros(draws.n_draws)
    for part, _, block in _log_likelihood_blocks(draws, data):
        totals[part] += block.sum(axis=1)
    return totals


def pair_log_scores(draws: DistanceDraws, pairs: AnswerIndex | Form) -> Floats:
    """Shaped (draw, pair), as the likelihood kernels take them."""
    return np.ascontiguousarray(draws.log_scores(draws.between(pairs.first, pairs.second)).T)


def scores_by_draw(draws: DistanceDraws, form: Form) -> Iterator[Floats]:
    for part in chunks(draws.n_draws, len(form.first)):
        yield from pair_log_scores(draws.take(np.arange(part.start, part.stop)), form)


def _log_likelihood_blocks(
    draws: DistanceDraws, data: Rankings
) -> Iterator[tuple[slice, Ints, Floats]]:
    """Some draws, some answers, and their log-likelihood (draw, answer)."""
    draws.response.check_answers(data)
    for alike, theirs in by_manner(draws, data):
        for rows in np.array_split(alike, 1 + len(alike) // _ANSWERS_A_BLOCK):
            form = form_of(own := data[rows], draws.response)
            parts = list(chunks(draws.n_draws, 4 * max(len(rows), len(form.first))))
            blocks = threaded_map(partial(_log_likelihood_block, theirs, own, form), parts)
            yield from zip(parts, repeat(rows), blocks)


def _log_likelihood_block(draws: DistanceDraws, data: Rankings, form: Form, part: slice) -> Floats:
    some = draws.take(np.arange(draws.n_draws)[part])
    return np.array(list(map(form.logp, pair_log_scores(some, form), some.manners(data))))
