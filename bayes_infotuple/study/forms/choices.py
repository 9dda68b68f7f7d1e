"""The forms whose answer is a choice among options: one, a few, or all of them in order."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache
from random import Random
from typing import Any, ClassVar

import numpy as np

from bayes_infotuple._support.checks import flag, name_some
from bayes_infotuple.data.labels import as_label, tidy
from bayes_infotuple.data.questions import Question
from bayes_infotuple.data.tasks import TASKS
from bayes_infotuple.data.ties import FORCED, cant_tell, from_text, option_tiers
from bayes_infotuple.study.forms.form import Answer, Form, Shown
from bayes_infotuple.study.store.repeats import RepeatCheck, compare_tiers, reshuffled


class Choice(Form):
    # What `Study.tell` takes, for its errors.
    takes: ClassVar[str]

    def options(self, body: Sequence[Any]) -> list[Sequence[Any]]:
        return [body[at : at + self.option_size] for at in range(0, len(body), self.option_size)]

    def n_asked(self, tuple_size: int) -> int:
        return 1

    def from_page(self, query: Any, message: dict[str, Any]) -> Answer:
        if not isinstance(places := message.get("ranking"), list):
            raise ValueError("ranking must be a list of positions in the body")
        return self._checked(query, places, flag("tie", message.get("tie", False)))

    def to_page(self, query: Any, answer: Answer) -> dict[str, Any]:
        if answer.ties <= 0:
            return {"ranking": answer.places, "tie": False}
        n_clear = (answer.ties & -answer.ties).bit_length() - 1
        return {"ranking": answer.places[:n_clear], "tie": True}

    def from_labels(self, query: Any, body: list[str], given: Any, tie: Any) -> Answer:
        labels = [] if given is None and tie else self._listed(given)
        body, labels = list(map(tidy, body)), [tidy(as_label(label)) for label in labels]
        if strangers := [label for label in labels if label not in body]:
            raise ValueError(
                f"query {query['id']} has no {name_some(strangers)} in its body, "
                f"which is {name_some(body, 12)}"
            )
        tie = tie if isinstance(tie, str) else flag("tie", tie)
        return self._checked(query, self._places(body, labels), tie)

    def _listed(self, given: Any) -> Iterable[Any]:
        if not isinstance(given, Iterable) or isinstance(given, str | bytes | Set | Mapping):
            raise ValueError(f"{self.takes}, not {given!r}")
        return given

    def _places(self, body: list[str], labels: list[str]) -> list[int]:
        return [body.index(label) for label in labels]

    def _checked(self, query: Any, places: list[Any], tie: bool | str) -> Answer:
        n_options, n_asked = len(self.options(Shown.of(query).body)), query["n_ranked"]
        if not all(type(place) is int and 0 <= place < n_options for place in places):
            raise ValueError(f"the ranking names an item that query {query['id']} did not show")
        if len(set(places)) < len(places):
            raise ValueError(f"the ranking for query {query['id']} names an item twice")
        n_choices = min(n_asked, n_options - 1)
        ties = from_text(tie, n_choices) if isinstance(tie, str) else tie * cant_tell(n_choices)
        if ties > 0 and not self.settings.ties:
            raise ValueError("this study allows no ties")
        if ties == cant_tell(n_choices) and len(places) < n_asked:
            # What was chosen stands, and the rater could not tell the rest apart.
            ties &= ~cant_tell(len(places)) if n_choices > 1 else ties
        elif len(places) != n_asked:
            raise ValueError(
                f"query {query['id']} asks for {n_asked} of its {n_options} body items"
                f"{' in order' * (self.task.is_ordered and self.task.has_head)}, "
                f"and the ranking has {len(places)}"
            )
        answer = Answer(tuple(places), ties if self.settings.ties else FORCED)
        tiers = self._tiers(answer, n_options, n_choices)
        order = sorted(tiers, key=lambda place: (tiers[place], place))
        return answer._replace(places=tuple(order[:n_asked]))

    def _tiers(self, answer: Answer, n_options: int, n_choices: int) -> dict[int, int]:
        """By place: lower for the earlier choice, and equal where the answer does not part them."""
        ties = answer.ties if self.task.is_ordered else cant_tell(n_choices - 1)
        return dict(zip(_order(answer, n_options), _tiers(ties, n_choices, n_options), strict=True))

    def row(self, shown: Shown, answer: Answer) -> list[int]:
        options = self.options(shown.body)
        return [item for place in _order(answer, len(options)) for item in options[place]]

    def again(self, shown: Shown, n_asked: int, rng: Random) -> Shown:
        shift = self.option_size * rng.randrange(1, len(self.options(shown.body)))
        return shown._replace(body=shown.body[shift:] + shown.body[:shift])

    def compare(self, first: tuple[Shown, Answer], second: tuple[Shown, Answer]) -> RepeatCheck:
        def by_option(shown: Shown, answer: Answer) -> dict[Any, int]:
            options = self.options(shown.body)
            tiers = self._tiers(answer, len(options), min(len(answer.places), len(options) - 1))
            return {frozenset(options[place]): tier for place, tier in tiers.items()}

        return compare_tiers(by_option(*first), by_option(*second))

    def clear_choices(self, answer: Answer) -> tuple[int, ...]:
        if answer.ties > 0 and answer.ties & 1:
            return ()
        return answer.places[:1] if self.task.is_ordered else answer.places


class Headed(Choice):
    question = "Which are most similar to this one?"

    @property
    def _largest(self) -> Question:
        return self.settings.questions[-1]

    @property
    def _most(self) -> str:
        return "more" if self._largest.tuple_size == 3 else "most"

    @property
    def heading(self) -> str:
        """The default is worded for what is asked now, which `Study.configure` can change."""
        if self.settings.question == self.question and self._largest.n_choices == 1:
            return f"Which is {self._most} similar to this one?"
        return self.settings.question

    @property
    def shows(self) -> str:
        count = "two" if self._largest.tuple_size == 3 else "several"
        return f"one item at the top, and {count} below it"

    @property
    def how_to_answer(self) -> str:
        if self._largest.n_choices == 1:
            return f"Click or tap the one that seems {self._most} similar to the top item."
        return self._how_to_choose_several

    @property
    @abstractmethod
    def _how_to_choose_several(self) -> str: ...

    @classmethod
    def key(cls, items: Sequence[int]) -> str:
        return f"{items[0]}:{','.join(map(str, sorted(items[1:])))}"

    def n_asked(self, tuple_size: int) -> int:
        return self.settings.question_of(tuple_size).n_ranked

    def row(self, shown: Shown, answer: Answer) -> list[int]:
        chosen = [shown.body[place] for place in answer.places]
        return [shown.head, *chosen, *sorted(set(shown.body) - set(chosen))]

    def columns(self, tuple_size: int) -> list[str]:
        count = self.n_asked(tuple_size)
        return self.task.columns(tuple_size, count)[1 : count + 1]

    def catch(self, items: Sequence[int]) -> list[int]:
        return [items[0], *items[:-1]]

    def passes(self, shown: Shown, answer: Answer) -> bool:
        return shown.body.index(shown.head) in self.clear_choices(answer)


class Ranking(Headed):
    task, takes = TASKS["rank"], "a ranking is a list of labels, most similar first"

    @property
    def _how_to_choose_several(self) -> str:
        size, count = self._largest.tuple_size, self._largest.n_ranked
        end = "all are in order" if count == size - 1 else f"you have chosen {count}"
        return (
            "Click or tap the one that seems most similar to the top item, then the next most "
            f"similar, until {end}."
        )

    def stored(self, shown: Shown, answer: Answer) -> str:
        if answer.ties != FORCED:
            return super().stored(shown, answer)
        return json.dumps([shown.body[place] for place in answer.places])

    def again(self, shown: Shown, n_asked: int, rng: Random) -> Shown:
        return shown._replace(body=reshuffled(shown.body, n_asked, rng))


class Pick(Headed):
    task, takes = TASKS["select"], "a pick is a list of labels"

    @property
    def _how_to_choose_several(self) -> str:
        return "Click or tap those that seem most similar to the top item, in any order."

    def _listed(self, given: Any) -> Iterable[Any]:
        return given if isinstance(given, Set) else super()._listed(given)

    def again(self, shown: Shown, n_asked: int, rng: Random) -> Shown:
        return shown._replace(body=shown.body[n_asked:] + shown.body[:n_asked])


class OneItem(Choice):
    takes = "the answer is one label"

    def _listed(self, given: Any) -> Iterable[Any]:
        return [given] if np.isscalar(given) else super()._listed(given)

    def columns(self, tuple_size: int) -> list[str]:
        return [self.task.stems[0]]

    def catch(self, items: Sequence[int]) -> list[int]:
        return [items[0]] * (len(items) - 1) + [items[1]]

    def _copies_chosen(self, shown: Shown, answer: Answer) -> int:
        return sum(shown.body.count(shown.body[place]) for place in self.clear_choices(answer))


class OddOneOut(OneItem):
    task, question, shows = TASKS["odd"], "Which is the odd one out?", "several items"
    how_to_answer = "Click or tap the one that seems least like the others."

    def row(self, shown: Shown, answer: Answer) -> list[int]:
        odd, *alike = super().row(shown, answer)
        return [*alike, odd]

    def passes(self, shown: Shown, answer: Answer) -> bool:
        return self._copies_chosen(shown, answer) == 1


class MostCentral(OneItem):
    task, question, shows = TASKS["central"], "Which lies between the other two?", "three items"
    how_to_answer = "Click or tap the one that seems most like both of the others."

    def passes(self, shown: Shown, answer: Answer) -> bool:
        # The two copies are equally central, so "can't tell" is right too.
        return answer.ties > 0 or self._copies_chosen(shown, answer) == 2


class Quadruplet(Choice):
    task, question, shows = TASKS["quadruplet"], "Which pair is more alike?", "two pairs of items"
    how_to_answer = "Click or tap the pair whose two items seem more alike."
    takes, option_size = "the answer is the two labels of the pair that is more alike", 2

    @classmethod
    def key(cls, items: Sequence[int]) -> str:
        (a, b), (c, d) = sorted([sorted(items[:2]), sorted(items[2:])])
        return f"{cls.task.name}:{a},{b};{c},{d}"

    def arranged(self, items: Sequence[int], rng: Random) -> Shown:
        pairs = rng.sample([rng.sample(pair, 2) for pair in self.options(items)], 2)
        return Shown(items[0], pairs[0] + pairs[1])

    def _places(self, body: list[str], labels: list[str]) -> list[int]:
        pairs = [sorted(pair) for pair in self.options(body)]
        if labels and sorted(labels) not in pairs:
            raise ValueError(f"{self.takes}: {pairs[0]} or {pairs[1]}, not {labels}")
        return [pairs.index(sorted(labels))] if labels else []

    def columns(self, tuple_size: int) -> list[str]:
        return ["near_1", "near_2"]

    def catch(self, items: Sequence[int]) -> list[int]:
        return [items[0], items[0], *items[2:]]

    def passes(self, shown: Shown, answer: Answer) -> bool:
        return any(len(set(self.options(shown.body)[x])) == 1 for x in self.clear_choices(answer))


def _order(answer: Answer, n_options: int) -> list[int]:
    return [*answer.places, *(place for place in range(n_options) if place not in answer.places)]


@cache
def _tiers(ties: int, n_choices: int, n_options: int) -> list[int]:
    return option_tiers(np.array([ties]), n_choices, n_options)[0].tolist()
