"""What every form has.

A query's ``body`` is what stands in its row on the screen, in that order. Without a head that is
every item, and the stored ``head`` only says whose turn the query took.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Any, ClassVar, NamedTuple

from bayes_infotuple.data.tasks import Task
from bayes_infotuple.data.ties import FORCED
from bayes_infotuple.study.store.repeats import RepeatCheck
from bayes_infotuple.study.store.settings import Rules


class Shown(NamedTuple):
    head: int
    body: list[int]

    @classmethod
    def of(cls, query: Any) -> "Shown":
        return cls(query["head"], json.loads(query["body"]))


class Answer(NamedTuple):
    """``places`` are those of the chosen options on the screen. Equal answers are spelt alike."""

    places: tuple[int, ...] = ()
    ties: int = FORCED
    rating: float | None = None

    @classmethod
    def read(cls, text: str, body: list[int]) -> "Answer":
        if isinstance(stored := json.loads(text), list):
            return cls(tuple(map(body.index, stored)))
        return cls(**stored | {"places": tuple(stored.get("places", ()))})


class Form(ABC):
    task: ClassVar[Task]
    # The default of the setting of this name.
    question: ClassVar[str]
    option_size: ClassVar[int] = 1

    def __init__(self, settings: Rules) -> None:
        self.settings = settings

    # For the rater: the words above a query, and the first two steps of the instructions.
    @property
    def heading(self) -> str:
        return self.settings.question

    @property
    @abstractmethod
    def shows(self) -> str: ...

    @property
    @abstractmethod
    def how_to_answer(self) -> str: ...

    @property
    def for_page(self) -> dict[str, Any]:
        return {"name": self.settings.task, "ties": self.settings.ties}

    def items(self, shown: Shown) -> list[int]:
        """All that the rater sees, in order."""
        return [shown.head] * self.task.has_head + shown.body

    @classmethod
    def key(cls, items: Sequence[int]) -> str:
        """The same for every display order of a query."""
        return f"{cls.task.name}:{','.join(map(str, sorted(items)))}"

    def arranged(self, items: Sequence[int], rng: Random) -> Shown:
        """A chosen query, whose head comes first, in a random order for display."""
        body = list(items[self.task.has_head :])
        rng.shuffle(body)
        return Shown(items[0], body)

    def stored(self, shown: Shown, answer: Answer) -> str:
        usual = Answer._field_defaults
        return json.dumps({name: x for name, x in answer._asdict().items() if x != usual[name]})

    def clear_choices(self, answer: Answer) -> tuple[int, ...]:
        """The places that came first, unless the rater could not tell."""
        return ()

    @abstractmethod
    def n_asked(self, tuple_size: int) -> int:
        """How many options an answer lists."""

    @abstractmethod
    def from_page(self, query: Any, message: dict[str, Any]) -> Answer:
        """The checked answer in a request."""

    @abstractmethod
    def to_page(self, query: Any, answer: Answer) -> dict[str, Any]:
        """The inverse of `from_page`."""

    @abstractmethod
    def from_labels(self, query: Any, body: list[str], given: Any, tie: Any) -> Answer:
        """The checked answer of a script or a file."""

    @abstractmethod
    def columns(self, tuple_size: int) -> list[str]:
        """Those of a batch file that hold the answer."""

    @abstractmethod
    def row(self, shown: Shown, answer: Answer) -> list[int]:
        """The head and the body, as `Rankings` holds them."""

    @abstractmethod
    def again(self, shown: Shown, n_asked: int, rng: Random) -> Shown:
        """For a repeat: an order in which a habit of the hand gives another answer."""

    @abstractmethod
    def compare(self, first: tuple[Shown, Answer], second: tuple[Shown, Answer]) -> RepeatCheck: ...

    @abstractmethod
    def catch(self, items: Sequence[int]) -> list[int]:
        """These items, changed to show one twice, so that the answer is known."""

    @abstractmethod
    def passes(self, shown: Shown, answer: Answer) -> bool:
        """Whether this is the known answer to a catch trial."""
