"""The way from two items' places to an answer: a distance, a similarity and a rule."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import one_of
from bayes_infotuple.data.questions import Question
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.data.tasks import RATING, trait_of
from bayes_infotuple.data.ties import FORCED
from bayes_infotuple.parts.part import at_hand
from bayes_infotuple.response.answer_index import has_blends
from bayes_infotuple.response.chain import Chain
from bayes_infotuple.response.distances import DOT, power_of
from bayes_infotuple.response.plackett_luce import PlackettLuce
from bayes_infotuple.response.rule import Rule
from bayes_infotuple.response.scorers import Scorer, scorer_of
from bayes_infotuple.response.similarities import DEFAULT_MU, Dot, checked_similarity

LUCE = PlackettLuce()
RULES: dict[str, Rule] = {rule.name: rule for rule in (LUCE, Chain())}


@dataclass(frozen=True, eq=False)
class Response:
    rule: Rule
    similarity: Any  # which is `Absent` until its class is defined
    power: float
    # What the similarity gave when a fit was saved, if it is a user's own.
    saved_curve: Floats | None = None

    @classmethod
    def named(
        cls,
        likelihood: str = LUCE.name,
        similarity: Any = "power",
        mu: float = DEFAULT_MU,
        distance: str | float = "euclidean",
    ) -> "Response":
        rule = RULES[one_of("likelihood", likelihood, RULES)]
        part, power = checked_similarity(similarity, mu), power_of(distance)
        if isinstance(part, Dot) and distance != "euclidean":
            raise ValueError(f"similarity='dot' has its own distance; drop distance={distance!r}")
        return cls(rule, part, DOT if isinstance(part, Dot) else power)

    @property
    def is_dot(self) -> bool:
        """If so, the origin matters, and a layout must never be centred."""
        return self.power == DOT

    @property
    def fixes_axes(self) -> bool:
        """Whether turning a layout changes its distances."""
        return self.power not in (2, DOT)

    @property
    def free_to_turn(self) -> "Response":
        """The nearest response that fixes no axes."""
        return replace(self, power=2.0) if self.fixes_axes else self

    def refuse_dot(self, what: str, advice: str = "use another similarity") -> None:
        if self.is_dot:
            raise ValueError(f"similarity='dot' cannot be used with {what}; {advice}")

    @cached_property
    def scorer(self) -> Scorer:
        scorer = scorer_of(at_hand(self.similarity))
        is_changed = set(scorer.similarity.parameters) != set(self.similarity.parameters)
        if is_changed or not (
            self.saved_curve is None
            or np.allclose(scorer.curve(), self.saved_curve, equal_nan=True)
        ):
            raise ValueError(
                f"the class {type(scorer.similarity).__name__} gives other scores than it did when "
                "this was saved; define it as it was and load again, or fit again"
            )
        return scorer

    def __getstate__(self) -> dict[str, Any]:
        """Without what has been compiled."""
        return {name: value for name, value in vars(self).items() if name != "scorer"}

    def rule_for(self, n_options: int) -> Rule:
        """The rules are one on two options, where Plackett-Luce is the quickest."""
        return LUCE if n_options == 2 else self.rule

    def chooses_in_turn(self, data: Rankings) -> bool:
        """Whether these are forced Plackett-Luce choices, made one at a time."""
        in_turn = trait_of(data.tasks, "is_ordered") | (data.n_choices == 1)
        is_luce = isinstance(self.rule_for(data.bodies.shape[1]), PlackettLuce)
        is_forced = data.ties is None and data.ratings is None
        return is_luce and is_forced and bool(in_turn.all())

    def can_fuse(self, data: Rankings) -> bool:
        """Whether `fused_logp` is the twin of this response on these answers."""
        is_plain = self.power == 2 and self.scorer.twin is not None
        return is_plain and self.chooses_in_turn(data) and not has_blends(data)

    def check_tuple_size(self, tuple_size: int) -> None:
        if tuple_size > (limit := self.rule.max_tuple_size):
            advice = f"; use likelihood={LUCE.name!r}" * (self.rule.name != LUCE.name)
            raise ValueError(
                f"the {self.rule.name} likelihood takes tuples of up to {limit}, not {tuple_size}"
                f"{advice}"
            )

    def check_question(self, question: Question) -> None:
        self.check_tuple_size(question.tuple_size)
        if question.task == RATING:
            self.refuse_dot("ratings")
        is_whole = question.is_plain_ranking and question.n_choices == question.tuple_size - 2
        if self.rule.needs_full_rankings and not is_whole:
            raise ValueError(
                f"the {self.rule.name} likelihood needs full rankings, without ties; "
                f"use likelihood={LUCE.name!r}"
            )

    def check_answers(self, data: Rankings) -> None:
        """Refuse answers that the rule cannot describe."""
        self.check_tuple_size(int(data.tuple_sizes.max()))
        # The prior of their cut points counts from a layout's typical Euclidean distance.
        if data.ratings is not None:
            self.refuse_dot("ratings")
        if not self.rule.needs_full_rankings:
            return
        is_ranking = trait_of(data.tasks, "is_ordered") & trait_of(data.tasks, "has_head")
        if data.ties is not None:
            is_ranking &= data.ties == FORCED
        if (partial := (data.n_choices < data.tuple_sizes - 2) | ~is_ranking).any():
            raise ValueError(
                f"the {self.rule.name} likelihood needs full rankings, but {partial.sum():,} of "
                "the answers are top-r, unordered picks, odd ones out, most-central choices, "
                f"quadruplets or ratings, or could tie (the first is answer {partial.argmax()}); "
                f"use likelihood={LUCE.name!r}"
            )
