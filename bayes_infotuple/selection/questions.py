"""Every possible answer to a query of any task, with its probability under each draw.

A query is a head and a body here too. Where the task has no head, that is just its first item.
"""

import math
from functools import cache
from itertools import permutations, product

import numpy as np

from bayes_infotuple._support.arrays import Floats, Ints, chunks, distinct_pairs
from bayes_infotuple._support.threads import stop_if_abandoned
from bayes_infotuple.data.questions import Question
from bayes_infotuple.data.tasks import RATING, TASKS
from bayes_infotuple.data.ties import option_tiers
from bayes_infotuple.posterior.asking import draws_for
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.response.forms.ratings import step_probability
from bayes_infotuple.selection.listed import contrasts_of, information_of

# Orders of the choices, times the ways in which they can tie.
_MOST_PATHS = 720


def is_listed(question: Question) -> bool:
    """Otherwise the kernels score it, as a forced ranking with as many choices."""
    if not question.has_head:
        return True
    paths = (
        math.perm(question.tuple_size - 1, question.n_choices) << question.n_choices * question.ties
    )
    return not question.is_plain_ranking and paths <= _MOST_PATHS


class PossibleAnswers:
    def __init__(self, draws: DistanceDraws, question: Question) -> None:
        self.draws, self.question = draws_for(draws, question), question
        task, places = TASKS[question.task], np.arange(question.tuple_size)[None]
        # Shaped (end, option, term).
        self._pairs = np.stack(task.scored_pairs(places, task.options(places)))[:, 0]
        self._weight = task.blend_weight(question.tuple_size) or 1.0
        if question.task == RATING:
            self.n_answers = self._n_paths = len(self.draws.habits.labels["level"])
            self._guesses = np.full(self.n_answers, 1 / self.n_answers)
        else:
            shape = self._pairs.shape[1], question.n_choices, task.is_ordered, question.ties
            self._taken, self._rivals, self._owners, self._guesses = _paths(*shape)
            self.n_answers, self._n_paths = self._owners.shape

    def information(self, head: int, bodies: Ints) -> Floats:
        parts = chunks(len(bodies), 8 * self._n_paths * self.draws.n_draws)
        return np.concatenate([information_of(self.probabilities(head, bodies[x])) for x in parts])

    def contrasts(self, head: int, bodies: Ints) -> Floats:
        return contrasts_of(self.probabilities(head, bodies))

    def rough_contrasts(self, head: int, bodies: Ints) -> Floats:
        return self.contrasts(head, bodies).astype(np.float32)

    def probabilities(self, head: int, bodies: Ints) -> Floats:
        """Shaped (candidate, answer, draw)."""
        stop_if_abandoned()
        draws, ends = self.draws, np.insert(bodies, 0, head, axis=1)[:, self._pairs]
        first, second, pairs = distinct_pairs(ends[:, 0].ravel(), ends[:, 1].ravel(), draws.n_items)
        by_pair = draws.log_scores(draws.between(first, second))
        scores = self._weight * by_pair[pairs.reshape(ends[:, 0].shape)].sum(axis=2)
        attentive = self._rated(scores) if self.question.task == RATING else self._chosen(scores)
        return (1 - draws.lapse) * attentive + draws.lapse * self._guesses[:, None]

    def _rated(self, log_scores: Floats) -> Floats:
        cuts = np.pad(self.draws.habits.values["cut_points"], [(1, 1), (0, 0)])
        cuts[0], cuts[-1] = -np.inf, np.inf
        return step_probability(log_scores, cuts[:-1], cuts[1:])

    def _chosen(self, log_scores: Floats) -> Floats:
        scores = np.exp((log_scores - log_scores.max(axis=1, keepdims=True)).clip(-300))
        p = np.ones((1, 1, 1, 1))  # (candidate, ties, order, draw)
        for options, are_rivals in zip(self._taken, self._rivals, strict=True):
            taken, rivals = scores[:, options], are_rivals @ scores
            stages = [taken / (taken + rivals)]
            if self.question.ties:
                clear = taken / (taken + np.exp(self.draws.habits.values["tie_threshold"]) * rivals)
                stages = [clear, stages[0] - clear]
            p = np.concatenate([p * stage[:, None] for stage in stages], axis=1)
        return self._owners @ p.reshape(len(scores), self._n_paths, -1)


@cache
def _paths(
    n_options: int, n_choices: int, is_ordered: bool, may_tie: bool
) -> tuple[Ints, Floats, Floats, Floats]:
    """By choice and order, its option and its rivals; by answer, its paths and a guess's chance."""
    firsts = permutations(range(n_options), n_choices)
    orders = np.array([[*x, *(i for i in range(n_options) if i not in x)] for x in firsts])
    places = np.argsort(orders, axis=1)
    patterns = np.arange(1 << n_choices * may_tie)
    tiers = option_tiers(patterns, n_choices, n_options)
    if not is_ordered:
        tiers = tiers // n_choices
    # An answer gives each option a tier.
    by_path = [own[place] for own, place in product(tiers, places)]
    answers, owners = np.unique(by_path, axis=0, return_inverse=True)
    is_owner = (owners.ravel() == np.arange(len(answers))[:, None]).astype(float)
    rivals = (places > np.arange(n_choices)[:, None, None]).astype(float)
    return orders.T[:n_choices], rivals, is_owner, is_owner[:, : len(orders)].mean(axis=1)
