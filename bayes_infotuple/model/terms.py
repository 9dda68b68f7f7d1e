"""The answers, split into the model's terms: one for each form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayes_infotuple._support.arrays import Ints
from bayes_infotuple.data.tasks import trait_of
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.habits import HabitPrior
from bayes_infotuple.model.raters import rater_numbers
from bayes_infotuple.model.spec import ModelSpec, axis_count, response_of
from bayes_infotuple.response.answer_index import AnswerIndex, has_blends
from bayes_infotuple.response.forms import by_form
from bayes_infotuple.response.paired import suits_pairs


@dataclass(frozen=True, eq=False)
class Term:
    """Raters and tasks are numbered among all of the answers, and not these alone."""

    spec: ModelSpec
    data: Rankings
    raters: Ints
    tasks: Ints | None

    @cached_property
    def is_paired(self) -> bool:
        n_axes = axis_count(self.spec, len(self.data.items))
        return suits_pairs(response_of(self.spec), self.data, n_axes)

    @property
    def is_fused(self) -> bool:
        """The fused kernel has one sharpness for every task, and without a head one layout."""
        if self.spec.raters == "individual" and not trait_of(self.data.tasks, "has_head").all():
            return False
        is_first_task = self.tasks is None or not self.tasks.any()
        return is_first_task and not self.is_paired and response_of(self.spec).can_fuse(self.data)

    @cached_property
    def index(self) -> AnswerIndex:
        apart = None if self.spec.raters == "pooled" else self.raters
        return AnswerIndex.of(self.data, apart, self.tasks)._replace(raters=self.raters)

    @property
    def identity(self) -> Any:
        """What shapes its graph."""
        return self.is_fused, self.is_paired, has_blends(self.data)


def terms_of(spec: ModelSpec, data: Rankings, habits: HabitPrior) -> dict[str, Term]:
    """By the name of a form."""
    raters, terms = rater_numbers(data)[1], {}
    for form, rows in by_form(data):
        own = data if len(rows) == len(data) else data[rows]
        terms[form.name] = Term(spec, own, raters[rows], habits.task_numbers(own))
    return terms
