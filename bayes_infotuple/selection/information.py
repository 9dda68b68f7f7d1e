"""The paper's estimator of the mutual information between a ranking and the embedding."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import Seed, generator, whole_number
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.model.chain import draw_path, new_paths, normaliser, sum_paths
from bayes_infotuple.model.compiled import kernel, log
from bayes_infotuple.model.lanes import LANES
from bayes_infotuple.model.likelihood import checked_log_scores
from bayes_infotuple.model.plackett_luce import draw_by_gumbel
from bayes_infotuple.selection.orders import (
    MAX_ENUMERATED_ANSWERS,
    OrderPlan,
    choices_made,
    order_plan,
    order_probabilities,
    score_ratios,
)

SAMPLED_RANKINGS = 512
_CANDIDATES_PER_TASK = 256


def mutual_information(
    d: ArrayLike,
    *,
    likelihood: str,
    sharpness: ArrayLike,
    mu: float = 0.5,
    n_ranked: int | None = None,
    n_rankings: int | None = None,
    random_seed: Seed = None,
) -> Floats:
    """How much a query's answer would tell about the embedding, in nats.

    ``I = H(mean_s p(ranking | d_s)) - mean_s H(p(ranking | d_s))``, over the draws s (Canal, Fenu
    and Rozell 2020, Algorithm 1). It cannot exceed the log of the number of draws.

    Parameters
    ----------
    d : array (candidates, draws, body)
        Draws of the head-to-body distances. One draw is one geometry for the whole body.
    likelihood, mu
        As for `ranking_logp`.
    sharpness : float or array (draws,)
    n_ranked : int, optional
        Score a top-r query, whose answer ranks only this many of the body.
    n_rankings : int, optional
        Estimate from this many sampled rankings. By default up to 720 possible answers (a full
        order of six) are enumerated, and 512 rankings are sampled above that.
    random_seed : int, optional
        For the sampled rankings.

    Returns
    -------
    ndarray (candidates,)

    Examples
    --------
    Two draws that disagree, and a reliable rater: the answer is worth one bit.

    >>> d = [[[1.0, 2.0], [2.0, 1.0]]]
    >>> mutual_information(d, likelihood="chain", mu=0.5, sharpness=50.0).round(3)
    array([0.693])
    """
    if np.ndim(d) != 3 or not np.shape(d)[1]:
        raise ValueError(f"d must have shape (candidates, draws, body), not {np.shape(d)}")
    scores = checked_log_scores(d, likelihood, sharpness, mu)
    if scores.shape != np.shape(d):
        raise ValueError("sharpness must be one number, or one a draw")
    n_candidates, n_draws, size = scores.shape
    estimate = Estimator(
        likelihood, size, np.zeros(n_draws), generator(random_seed), n_ranked, n_rankings
    )

    def on_part(start: int) -> Floats:
        part = scores[start : start + _CANDIDATES_PER_TASK]
        table = np.ascontiguousarray(part.transpose(0, 2, 1)).reshape(-1, n_draws)
        return estimate(table, np.arange(len(table)).reshape(-1, size))

    starts = range(0, n_candidates, _CANDIDATES_PER_TASK)
    return np.concatenate([np.empty(0), *threaded_map(on_part, starts)])


class Estimator:
    """Scores bodies of one size. All share its random numbers, so their noise mostly cancels."""

    def __init__(
        self,
        likelihood: str,
        size: int,
        lapse: Floats,
        rng: np.random.Generator,
        n_ranked: int | None = None,
        n_rankings: int | None = None,
    ) -> None:
        self.is_chain, self.lapse = likelihood == "chain", np.array(lapse, dtype=float)
        self.plan, self.n_choices = None, choices_made(likelihood, size, n_ranked)
        if n_rankings is None and math.perm(size, self.n_choices) <= MAX_ENUMERATED_ANSWERS:
            self.plan = order_plan(likelihood, size, self.n_choices)
            return
        count = whole_number(
            "n_rankings", SAMPLED_RANKINGS if n_rankings is None else n_rankings, 1
        )
        # Each draw is the source of an equal share of the rankings.
        self.sources = np.sort(np.resize(rng.permutation(len(lapse)), count))
        self.uniforms = rng.random((count, size))
        self.guesses = rng.random(count) < self.lapse[self.sources]

    def __call__(self, log_scores: Floats, bodies: Ints) -> Floats:
        """``log_scores`` is (item, draw), and ``bodies`` (candidate, body) indexes its rows."""
        if self.plan is not None:
            return _enumerated(log_scores, bodies, self.lapse, self.plan)
        return _sampled(
            log_scores,
            bodies,
            self.lapse,
            self.is_chain,
            self.n_choices,
            self.sources,
            self.uniforms,
            self.guesses,
        )


@kernel
def _enumerated(log_scores: Floats, bodies: Ints, lapse: Floats, plan: OrderPlan) -> Floats:
    n_draws = log_scores.shape[1]
    information = np.empty(len(bodies))
    for candidate in range(len(bodies)):
        p = order_probabilities(log_scores, bodies[candidate], lapse, plan)
        total = 0.0
        for order in range(len(p)):
            mass, weighted_log = 0.0, 0.0
            for draw in range(n_draws):
                mass += p[order, draw]
                weighted_log += p[order, draw] * log(p[order, draw])
            total += weighted_log - mass * log(mass / n_draws)
        information[candidate] = max(total / n_draws, 0.0)
    return information


@kernel
def _sampled(
    log_scores: Floats,
    bodies: Ints,
    lapse: Floats,
    is_chain: bool,
    n_choices: int,
    sources: Ints,
    uniforms: Floats,
    guesses: NDArray[np.bool_],
) -> Floats:
    """The same quantity, without bias, as the mean over sampled rankings r of KL(w_r || uniform).

    w_r is the draws' weights once r is known: p(r | draw), normalised over the draws.
    """
    size, n_draws = bodies.shape[1], log_scores.shape[1]
    ratios, orders = np.empty((size, size, n_draws)), np.empty((len(sources), size), np.int64)
    normalisers, odds, total = np.ones(n_draws), np.empty(n_draws), np.empty(n_draws)
    own_scores, chance = np.empty(size), 1.0
    for count in range(n_choices):
        chance /= size - count
    information = np.zeros(len(bodies))
    for candidate in range(len(bodies)):
        body = bodies[candidate]
        score_ratios(log_scores, body, ratios)
        if is_chain:
            _draw_chains(log_scores, body, sources, uniforms, orders, normalisers)
        for sample in range(len(sources)):
            order = orders[sample]
            if guesses[sample] or not is_chain:
                for i in range(size):
                    own_scores[i] = 0.0 if guesses[sample] else log_scores[body[i], sources[sample]]
                draw_by_gumbel(own_scores, uniforms[sample], order)
            # 1 / p is a product over places of 1 + the ratios to the next item, or to all later.
            odds.fill(1.0)
            for place in range(n_choices):
                total.fill(1.0)
                for later in range(place + 1, place + 2 if is_chain else size):
                    i, j = order[place], order[later]
                    for draw in range(n_draws):
                        total[draw] += ratios[i, j, draw]
                for draw in range(n_draws):
                    odds[draw] *= total[draw]
            mass, weighted_log = 0.0, 0.0
            for draw in range(n_draws):
                p = (1.0 - lapse[draw]) / (odds[draw] * normalisers[draw]) + lapse[draw] * chance
                mass += p
                weighted_log += p * log(p)
            information[candidate] += max(weighted_log / mass - log(mass / n_draws), 0.0)
        information[candidate] /= len(sources)
    return information


@kernel
def _draw_chains(
    log_scores: Floats,
    body: Ints,
    sources: Ints,
    uniforms: Floats,
    orders: Ints,
    normalisers: Floats,
) -> None:
    """Fill each draw's normaliser, and one order for each entry of the sorted ``sources``."""
    size, n_draws = len(body), log_scores.shape[1]
    paths, sample = new_paths(size), 0
    for start in range(0, n_draws, LANES):
        lanes = min(LANES, n_draws - start)
        for i in range(size):
            for lane in range(lanes):
                paths.log_scores[i, lane] = log_scores[body[i], start + lane]
        sum_paths(paths)
        for lane in range(lanes):
            normalisers[start + lane] = normaliser(paths, lane)
            while sample < len(sources) and sources[sample] == start + lane:
                draw_path(paths, lane, uniforms[sample], orders[sample])
                sample += 1
