"""Which option a rater would choose first."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.data.tasks import Task, by_shape
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.raters import by_manner


def first_choice_table(draws: DistanceDraws, data: Rankings) -> pd.DataFrame:
    if not draws.response.chooses_in_turn(data):
        raise ValueError(
            "a first choice needs forced choices under the plackett-luce likelihood, and not "
            "ratings, ties or picks of several items; score() takes those"
        )
    columns = []
    for rows, theirs in by_manner(draws, data):
        for task, own, tuples, _ in by_shape(data[rows]):
            parts = (tuples[x] for x in chunks(len(own), 2 * tuples.shape[1] ** 2 * draws.n_draws))
            found = np.concatenate([*threaded_map(partial(_probabilities, theirs, task), parts)])
            columns.append(pd.DataFrame(found, rows[own], np.arange(found.shape[1]) + 1))
    return pd.concat(columns).sort_index().rename_axis(index="answer", columns="option")


def _probabilities(draws: DistanceDraws, task: Task, tuples: Ints) -> Floats:
    first, second = task.scored_pairs(tuples, task.options(tuples))
    scores = draws.log_scores(draws.between(first.ravel(), second.ravel()))
    scores = scores.reshape(*first.shape, -1).sum(axis=2)
    attentive = softmax((task.blend_weight(tuples.shape[1]) or 1) * scores, axis=1)
    return ((1 - draws.lapse) * attentive + draws.lapse / first.shape[1]).mean(axis=2)


def first_choice_accuracy(table: pd.DataFrame) -> float:
    """Options that are equally likeliest share the credit."""
    is_likeliest = table.eq(table.max(axis=1), axis=0)
    return float((is_likeliest[1] / is_likeliest.sum(axis=1)).mean())
