"""The prior as distance draws, and answers simulated from any draws."""

from dataclasses import replace

import numpy as np

from bayes_infotuple._support.arrays import PAD
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.model.answer_index import AnswerIndex
from bayes_infotuple.model.likelihood import draw_orders
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.posterior.draws import CoordinateDraws, DistanceDraws
from bayes_infotuple.posterior.prediction import pair_log_scores


def prior_draws(
    spec: ModelSpec, n_items: int, count: int, rng: np.random.Generator
) -> CoordinateDraws:
    sharpness, lapse = (
        spec.priors[name].to_scipy().rvs(count, random_state=rng)
        if name in spec.learned
        else np.full(count, getattr(spec, name))
        for name in ("sharpness", "lapse")
    )
    shape = (n_items, spec.dim, count)
    coordinates = spec.priors["coordinates"].to_scipy().rvs(shape, random_state=rng)
    return CoordinateDraws(spec.likelihood, spec.mu, sharpness, lapse, coordinates)


def answer_again(draws: DistanceDraws, queries: Rankings, rng: np.random.Generator) -> Rankings:
    """The same queries, answered by the model under the first draw."""
    index, first = AnswerIndex.of(queries), draws.thinned(1)
    scores = pair_log_scores(first, index)[0]
    orders = draw_orders(scores, index, draws.likelihood, first.lapse[0], rng)
    by_position = np.sort(np.where(queries.bodies == PAD, draws.n_items, queries.bodies), axis=1)
    bodies = np.where(orders == PAD, PAD, np.take_along_axis(by_position, orders, axis=1))
    return replace(queries, bodies=bodies)
