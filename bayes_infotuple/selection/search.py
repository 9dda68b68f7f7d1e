"""Searching the candidates for a batch of queries, under any criterion."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_infotuple._support.arrays import Ints
from bayes_infotuple._support.checks import one_of
from bayes_infotuple._support.memory import require_room
from bayes_infotuple._support.progress import tracked
from bayes_infotuple._support.threads import single_threaded_blas, threaded_map
from bayes_infotuple.data.questions import Question
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.selection.candidates import AnyTuple, CandidateSource
from bayes_infotuple.selection.criteria import Criterion, PossibleRankings, best_of, information
from bayes_infotuple.selection.orders import choices_made
from bayes_infotuple.selection.questions import PossibleAnswers, is_listed
from bayes_infotuple.selection.variance import (
    MAX_VARIANCE_ANSWERS,
    VarianceReduction,
    triplet_predictions,
)

DEFAULT_DRAWS = 256
# On replays of people, a triplet chosen on 128 of a short refit's draws gained half as much as one
# chosen on 384, and 768 added nothing. Longer queries cost too much for so many.
_DRAWS_FOR_SHORT_QUERIES, _SHORT_BODY = 384, 3


class Choice(NamedTuple):
    head: int
    body: Ints
    score: float


def draws_between_rounds(size: int) -> int:
    return _DRAWS_FOR_SHORT_QUERIES if size <= _SHORT_BODY else DEFAULT_DRAWS


def named_criterion(
    name: str,
    draws: DistanceDraws,
    size: int,
    rng: np.random.Generator,
    n_ranked: int | None = None,
    question: Question | None = None,
) -> Criterion:
    """``"auto"`` is variance where that applies, and otherwise information.

    Without a ``question``, queries are forced rankings.
    """
    question = question or Question(size + 1, choices_made(draws.response.rule, size, n_ranked))
    draws.response.check_question(question)
    listed = PossibleAnswers(draws, question) if is_listed(question) else None
    n_answers = listed.n_answers if listed else math.perm(size, question.n_choices)
    obstacle, theirs = None, draws.for_task(question.task)
    if not draws.is_joint:
        obstacle = "needs distances that move together, and a gaussian posterior's are independent"
    elif n_answers > MAX_VARIANCE_ANSWERS:
        obstacle = f"takes tuples of up to 6, or top-r queries of {MAX_VARIANCE_ANSWERS} answers"
    if one_of("criterion", name, ("auto", "variance", "information")) == "variance" and obstacle:
        raise ValueError(f"the variance criterion {obstacle}; use criterion='information'")
    if name == "information" or obstacle:
        return listed.information if listed else information(theirs, size, rng, question.n_choices)
    what = f"the variance criterion on {draws.n_draws:,} draws"
    require_room(6 * draws.n_draws**2, what, "lower n_draws")
    answers = listed or PossibleRankings(theirs, size, question.n_choices)
    with single_threaded_blas():
        return VarianceReduction(answers, triplet_predictions(draws, rng))


@dataclass(frozen=True)
class Search:
    criterion: Criterion
    source: CandidateSource
    size: int
    n_candidates: int
    seed: int
    progressbar: bool = False

    def best_queries(self, quotas: Mapping[int, int]) -> list[Choice]:
        """The best distinct bodies for each head, as many as its quota and the source allow."""
        # In a batch that updates, later heads get what is left; no head should always be last.
        heads = np.random.default_rng(self.seed).permutation(list(quotas)).tolist()
        in_turn = isinstance(self.criterion, VarianceReduction) or isinstance(self.source, AnyTuple)
        run, taken = map if in_turn else threaded_map, set[bytes]()
        with single_threaded_blas():
            found = run(lambda head: self._new_for(head, quotas[head], taken), heads)
            by_head = list(tracked(found, "Choosing queries", len(heads), self.progressbar))
        return [choice for choices in by_head for choice in choices]

    def quotas(self, heads: Sequence[int], n_queries: int) -> dict[int, int]:
        """Share the queries evenly; the heads with the best candidates get the remainder."""
        each, remainder = divmod(n_queries, len(heads))
        quotas = Counter(dict.fromkeys(heads, each))
        if remainder:
            with single_threaded_blas():
                best = threaded_map(self._best_score, heads)
                scores = list(tracked(best, "Choosing heads", len(heads), self.progressbar))
            quotas.update(heads[i] for i in np.argsort(scores, kind="stable")[-remainder:])
        return +quotas

    def _best_score(self, head: int) -> float:
        return best_of(self.criterion, head, self._bodies(head, 1), 1)[1][0]

    def _bodies(self, head: int, at_least: int) -> Ints:
        # A stream per head keeps the result independent of the threads.
        rng = np.random.default_rng([self.seed, head + 1])
        return self.source.bodies(head, self.size, max(self.n_candidates, at_least), rng)

    def _new_for(self, head: int, quota: int, taken: set[bytes]) -> list[Choice]:
        """A query without a head could also be found through another of its items."""
        bodies = self._bodies(head, quota)
        if not isinstance(source := self.source, AnyTuple):
            return self._best_of(head, bodies, quota)
        is_new = [query not in taken for query in source.queries(head, bodies)]
        choices = self._best_of(head, bodies[is_new], quota)
        taken.update(source.queries(head, choice.body[None])[0] for choice in choices)
        return choices

    def _best_of(self, head: int, bodies: Ints, quota: int) -> list[Choice]:
        if not len(bodies):
            return []
        if not isinstance(self.criterion, VarianceReduction):
            best = zip(*best_of(self.criterion, head, bodies, quota), strict=True)
            return [Choice(head, bodies[place], score) for place, score in best]
        choices = []
        for _ in range(min(quota, len(bodies))):
            (place,), (score,) = best_of(self.criterion, head, bodies, 1)
            choices.append(Choice(head, bodies[place], float(score)))
            self.criterion.record(head, choices[-1].body)
            bodies = np.delete(bodies, place, axis=0)
        return choices
