"""A study's settings."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from sqlite3 import Connection
from typing import Any, Self

from bayes_infotuple._support import checks
from bayes_infotuple.data.questions import Question
from bayes_infotuple.data.tasks import RANK, RATING, SELECT, task_named
from bayes_infotuple.data.validity import MAX_TUPLE_SIZE
from bayes_infotuple.study.store.database import get_meta, raise_version, set_meta
from bayes_infotuple.study.store.repeats import AUTO

SLIDER = "slider"
_MAX_BATCH_SIZE, _MAX_PRACTICE = 1000, 100
_MAX_TEXT, _MAX_END_TEXT = 20_000, 200
_SPELT_OUT = {task_named(name).name: name for name in ("odd-one-out", "pick", "most-central")}
# Stored only where they are set, so that other studies still open in earlier releases.
_SINCE_VERSION_2: tuple[str, ...] = ("target_width", "max_answers", "max_cost", "hourly_rate")
_SINCE_VERSION_2 += ("task", "ties", "scale", "scale_ends", "consent", "practice", "catch_trials")


@dataclass(frozen=True)
class Settings:
    """A study's settings, which `Study.create` documents and `Study.configure` changes.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import bayes_infotuple as bi
    >>> with TemporaryDirectory() as folder:
    ...     bi.Study.create(f"{folder}/study.db", list("abcde")).settings.batch_size
    25
    """

    tuple_size: Any = 5
    n_ranked: int | None = None
    burn_in: int = 5
    held_out: float = 0.15
    batch_size: int = 25
    min_agreement: float | str = AUTO
    expire_minutes: float = 30.0
    method: str = "mcmc"
    title: str = "Similarity study"
    instructions: str = ""
    question: str = "Which are most similar to this one?"
    random_seed: int = 0
    target_width: float | None = None
    max_answers: int | None = None
    max_cost: float | None = None
    hourly_rate: float | None = None
    task: str = RANK
    ties: bool = False
    scale: int | str = 7
    scale_ends: tuple[str, str] = ("Not at all similar", "Very similar")
    consent: str = ""
    practice: int = 0
    catch_trials: int = 0


class Rules(Settings):
    """Settings that have been checked, and what follows from them."""

    def __init__(self, **settings: Any) -> None:
        known = [setting.name for setting in fields(self)]
        for name in settings:
            if name not in known:
                raise TypeError(f"{name!r} is not a setting{checks.did_you_mean(name, known)}")
        super().__init__(**settings)
        given, task = self.tuple_size, task_named(self.task)
        many = isinstance(given, Iterable) and not isinstance(given, str)
        sizes = {
            checks.whole_number("tuple_size", size, min(3, task.fixed_size or 3), MAX_TUPLE_SIZE)
            for size in (given if many else [given])
        }
        if not sizes:
            raise ValueError("tuple_size is empty")
        checked: dict[str, Any] = {
            "tuple_size": tuple(sorted(sizes)) if len(sizes) > 1 else min(sizes),
            "burn_in": checks.whole_number("burn_in", self.burn_in, 0, 10_000),
            "held_out": checks.share("held_out", self.held_out, zero=True),
            "batch_size": checks.whole_number("batch_size", self.batch_size, 3, _MAX_BATCH_SIZE),
            "expire_minutes": checks.positive_number("expire_minutes", self.expire_minutes),
            "method": checks.one_of("method", self.method, ("mcmc", "gaussian", "advi")),
            "task": _SPELT_OUT.get(task.name, task.name),
            "ties": checks.flag("ties", self.ties),
            "practice": checks.whole_number("practice", self.practice, 0, _MAX_PRACTICE),
        }
        # The first query and the repeat are never catch trials.
        most = checked["batch_size"] - 2
        checked["catch_trials"] = checks.whole_number("catch_trials", self.catch_trials, 0, most)
        if isinstance(least := self.min_agreement, str) and least != AUTO:
            raise ValueError(f"min_agreement must be {AUTO!r} or from 0 to 1, not {least!r}")
        if least != AUTO:
            checked["min_agreement"] = checks.share("min_agreement", least, zero=True, one=True)
        if self.n_ranked is not None:
            Question.checked(task.name, max(sizes), self.n_ranked)
            checked["n_ranked"] = int(self.n_ranked)
        for name in ("title", "instructions", "question", "consent"):
            if not isinstance(text := getattr(self, name), str) or len(text) > _MAX_TEXT:
                raise ValueError(f"{name} must be text of at most {_MAX_TEXT:,} characters")
        for name, value in (checked | self._checked_limits() | self._checked_scale()).items():
            object.__setattr__(self, name, value)
        for size in sizes:
            self.question_of(size)

    def _checked_scale(self) -> dict[str, Any]:
        scale, ends = self.scale, self.scale_ends
        if isinstance(scale, str) and scale != SLIDER:
            raise ValueError(f"scale must be a number of buttons or {SLIDER!r}, not {scale!r}")
        scale = scale if scale == SLIDER else checks.whole_number("scale", scale, 3, 11)
        is_pair = isinstance(ends, list | tuple) and len(ends) == 2
        if not is_pair or not all(isinstance(x, str) and 0 < len(x) <= _MAX_END_TEXT for x in ends):
            raise ValueError(
                f"scale_ends must be two texts of 1 to {_MAX_END_TEXT} characters: for the least "
                "similar, then for the most"
            )
        if self.task != RATING and (scale, tuple(ends)) != (Settings.scale, Settings.scale_ends):
            raise ValueError("scale and scale_ends need task='rating'")
        return {"scale": scale, "scale_ends": tuple(ends)}

    def _checked_limits(self) -> dict[str, Any]:
        if self.max_cost is not None and self.hourly_rate is None:
            raise ValueError("max_cost needs an hourly_rate, to turn answers' times into money")
        if self.target_width is not None and self.method != "mcmc":
            raise ValueError(
                f"target_width needs method='mcmc': the intervals of {self.method} refits are "
                "not the posterior's"
            )
        checked: dict[str, Any] = {
            name: checks.positive_number(name, value)
            for name in ("target_width", "max_cost", "hourly_rate")
            if (value := getattr(self, name)) is not None
        }
        if self.max_answers is not None:
            checked["max_answers"] = checks.whole_number("max_answers", self.max_answers, 1)
        return checked

    @property
    def tuple_sizes(self) -> tuple[int, ...]:
        return self.tuple_size if isinstance(self.tuple_size, tuple) else (self.tuple_size,)

    def question_of(self, tuple_size: int) -> Question:
        """Where sizes are mixed, a small one asks for as many as it can."""
        most = tuple_size - 1 - (task_named(self.task).name == SELECT)
        n_ranked = self.n_ranked and min(self.n_ranked, most)
        return Question.checked(self.task, tuple_size, n_ranked, self.ties)

    @property
    def questions(self) -> list[Question]:
        return [self.question_of(size) for size in self.tuple_sizes]

    @property
    def burn_in_turns(self) -> int:
        """Queries per head that are worth ``burn_in`` triplets: each choice counts as one."""
        choices = [question.n_choices for question in self.questions]
        return math.ceil(self.burn_in * len(choices) / sum(choices))

    def check_against(self, model: Any, items: tuple[str, ...]) -> None:
        """Refuse now what would make every refit fail."""
        from bayes_infotuple.model.layouts.choice import layouts_of
        from bayes_infotuple.model.spec import response_of

        largest = max(self.tuple_sizes)
        if largest > len(items):
            raise ValueError(f"tuple_size is {largest}, but there are only {len(items)} items")
        layouts_of(model, items)
        (response := response_of(model)).check_question(self.questions[-1])
        response.refuse_dot("a live study", "collect under another, and fit the answers afterwards")
        response.scorer.curve()

    @classmethod
    def read(cls, db: Connection) -> Self:
        return cls(**get_meta(db, "settings"))

    def write(self, db: Connection) -> None:
        unset = {
            name for name in _SINCE_VERSION_2 if getattr(self, name) == getattr(Settings, name)
        }
        set_meta(db, settings={name: x for name, x in asdict(self).items() if name not in unset})
        if not unset.issuperset(_SINCE_VERSION_2):
            raise_version(db)
