"""Everything that a study has collected, and which of it counts."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from sqlite3 import Connection
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import PAD, Ints
from bayes_infotuple.data.rankings import columns_of
from bayes_infotuple.data.tasks import needs_later_format, tuples_of
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.io.stimuli import Stimulus
from bayes_infotuple.study.forms import FORMS, form_of
from bayes_infotuple.study.forms.form import Answer, Shown
from bayes_infotuple.study.protocol.issuing import CATCH, HELD_OUT, REPEAT
from bayes_infotuple.study.protocol.stopping import progress_of
from bayes_infotuple.study.store.database import Store, get_meta, raise_version
from bayes_infotuple.study.store.items import read_items
from bayes_infotuple.study.store.outline import Outline
from bayes_infotuple.study.store.repeats import RepeatCheck
from bayes_infotuple.study.store.settings import Rules

KEPT, EXCLUDED, UNDONE = "kept", "excluded", "undone"

_ANSWERS = """
SELECT query, answers.rater, ranking, seconds, answered, undone, head, body, key, arm, repeat_of,
    coalesce(batch, 0) AS batch
FROM answers JOIN queries ON queries.id = query WHERE arm != 'practice' ORDER BY answers.id
"""
_FAILED_LOADS = """
SELECT label, count(DISTINCT rater) AS raters FROM failed_loads JOIN items ON id = item
GROUP BY item ORDER BY raters DESC, item
"""


def write_initial(
    db: Connection, initial: Rankings, stimuli: Sequence[Stimulus], model: Any
) -> None:
    from bayes_infotuple.model.spec import response_of

    response_of(model).check_answers(initial)
    # Earlier answers may name a file where the study uses its label.
    labels = {item.file: item.label for item in stimuli if item.file}
    renamed = replace(initial, items=tuple(labels.get(name, name) for name in initial.items))
    initial = renamed.with_items(item.label for item in stimuli)
    for name, column in columns_of(initial).items():
        values = np.where(pd.isna(column), np.array(None), column).tolist()
        db.execute("INSERT INTO initial VALUES (?, ?)", [name, json.dumps(values)])
    if needs_later_format(initial):
        raise_version(db)


class Records:
    """The study at one moment."""

    def __init__(self, store: Store) -> None:
        with store.snapshot() as db:
            self.settings, self.revision = Rules.read(db), get_meta(db, "revision")
            self.failure, self.model_toml = get_meta(db, "failure"), get_meta(db, "model")
            self.precision = get_meta(db, "precision")
            self.progress = progress_of(db, self.settings)
            self.items = tuple(row["label"] for row in read_items(db))
            self._initial = dict(db.execute("SELECT name, value FROM initial").fetchall())
            self._verdicts = dict(db.execute("SELECT rater, excluded FROM verdicts").fetchall())
            self._batches = {row["id"]: row for row in db.execute("SELECT * FROM batches")}
            self.fits = db.execute("SELECT * FROM fits ORDER BY id").fetchall()
            self.queries = _frame(db, "SELECT arm, state, expires FROM queries ORDER BY id")
            self.heads = _frame(db, "SELECT turns, burn_in FROM heads ORDER BY item")
            self.queued = _frame(db, "SELECT head FROM queue")["head"]
            self.failed_loads = dict(db.execute(_FAILED_LOADS).fetchall())
            self._groups = _by_rater(db, "in_group")
            self._consents = _by_rater(db, "consented")
            given = _frame(db, _ANSWERS)
        self.form = form_of(self.settings)
        self._live = given[given["undone"].isna()]
        self.answers = given[given["arm"] != CATCH].reset_index(drop=True)
        self.catches = self._judged_catches()
        self.repeats = self._compared_repeats()
        sittings = zip(self.answers["batch"], self.answers["rater"], strict=True)
        excluded = np.array([self._is_excluded(*sitting) for sitting in sittings], dtype=bool)
        undone = self.answers["undone"].notna().to_numpy()
        self.answers["status"] = np.where(undone, UNDONE, np.where(excluded, EXCLUDED, KEPT))
        self.is_kept = ~undone & ~excluded
        self.is_repeat = (self.answers["arm"] == REPEAT).to_numpy(dtype=bool)

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.model_toml)

    @cached_property
    def trials(self) -> list[tuple[Shown, Answer]]:
        """For each of ``answers``."""
        return list(map(_trial, *(self.answers[x].tolist() for x in ("head", "body", "ranking"))))

    @cached_property
    def collected(self) -> Rankings:
        """A row for each of ``answers``, whatever its status."""
        task, answers = self.form.task, [answer for _, answer in self.trials]
        rows = [self.form.row(*trial) for trial in self.trials]
        counts = [len(x.places) for x in answers] if task.has_head else [len(x) - 1 for x in rows]
        groups = [self._groups.get(rater, "") for rater in self.answers["rater"]]
        return Rankings(
            self.items,
            np.array([row[0] for row in rows], dtype=np.int64),
            _padded([row[1:] for row in rows]),
            np.array(counts, dtype=np.int64),
            raters=self.answers["rater"].to_numpy(dtype=object),
            seconds=self.answers["seconds"].to_numpy(dtype=float, na_value=np.nan),
            tasks=np.array(task.name),
            displayed=_padded([shown.body for shown, _ in self.trials]) if task.has_head else None,
            ratings=np.array([answer.rating for answer in answers], dtype=float),
            ties=np.array([answer.ties for answer in answers], dtype=np.int64),
            groups=np.array(groups, dtype=object) if any(groups) else None,
        )

    @cached_property
    def initial(self) -> Rankings | None:
        columns = {name: json.loads(values) for name, values in self._initial.items()}
        return Rankings(self.items, **columns) if columns else None

    def rankings(self, repeats: bool = True) -> Rankings:
        return self._with_initial(self.is_kept & (repeats | ~self.is_repeat))

    def _with_initial(self, chosen: Any) -> Rankings:
        own = self.collected[chosen]
        if not any(own.raters):  # type: ignore[arg-type]
            own = replace(own, raters=None)
        if self.initial is None:
            return own
        return self.initial + own if len(own) else self.initial

    def split(self) -> tuple[Rankings, Rankings]:
        """``(training, held_out)``, without repeats, and with no query on both sides."""
        is_held_out = (self.answers["arm"] == HELD_OUT).to_numpy(dtype=bool)
        # An answer that is now undone or excluded may have been in an earlier fit.
        fitted = set(self.answers["key"][~is_held_out & ~self.is_repeat])
        if self.initial is not None:
            for task, row in zip(self.initial.tasks, tuples_of(self.initial).tolist(), strict=True):
                fitted.add(FORMS[task].key([item for item in row if item != PAD]))
        is_unseen = np.array([key not in fitted for key in self.answers["key"]], dtype=bool)
        usable = self.is_kept & ~self.is_repeat
        training = self._with_initial(usable & ~is_held_out)
        return training, self.collected[usable & is_held_out & is_unseen]

    def answer_table(self) -> pd.DataFrame:
        answers, table = self.answers, self.collected.to_frame(displayed=True)
        if not self.form.task.has_head:
            # `Rankings` has no place for the position of its first item.
            on_screen = [[self.items[item] for item in shown.body] for shown, _ in self.trials]
            table = table.join(pd.DataFrame(on_screen).rename(columns=lambda n: f"screen_{n + 1}"))
        return table.assign(
            status=answers["status"],
            arm=answers["arm"],
            query=answers["query"],
            batch=answers["batch"].astype("Int64").replace(0, pd.NA),
            repeat_of=answers["repeat_of"].astype("Int64"),
            answered=pd.to_datetime(answers["answered"].astype(float), unit="s", utc=True),
        )

    def batch_table(self) -> pd.DataFrame:
        live = self._live[self._live["batch"] > 0]
        rows = [
            (
                batch,
                rater,
                count,
                count >= self._batches[batch]["size"],
                found.agreement if (found := self.repeats.get((batch, rater))) else np.nan,
                self._is_excluded(batch, rater),
                self._batches[batch]["code"],
            )
            for (batch, rater), count in live.groupby(["batch", "rater"]).size().items()
        ]
        columns = ["batch", "rater", "answers", "complete", "agreement", "excluded", "code"]
        table = pd.DataFrame(rows, columns=columns)
        if self.catches:
            passes = [self.catches.get(row[:2], []) for row in rows]
            table["catch_trials"], table["passed"] = list(map(len, passes)), list(map(sum, passes))
        if self._groups:
            table["group"] = table["rater"].map(self._groups)
        if self._consents:
            times = table["rater"].map(self._consents).astype(float)
            table["consented"] = pd.to_datetime(times, unit="s", utc=True)
        return table

    def _compared_repeats(self) -> dict[tuple[int, str], RepeatCheck]:
        """For each batch and rater. A repeat checks only the rater who gave both answers."""
        repeats = self._live[self._live["arm"] == REPEAT]
        originals = self._live[self._live["query"].isin(repeats["repeat_of"])].itertuples()
        given = {(x.query, x.rater): _trial(x.head, x.body, x.ranking) for x in originals}
        found: dict[tuple[int, str], RepeatCheck] = {}
        for repeat in repeats.itertuples():
            if first := given.get((int(repeat.repeat_of), repeat.rater)):
                value = self.form.compare(first, _trial(repeat.head, repeat.body, repeat.ranking))
                sitting = repeat.batch, repeat.rater
                found[sitting] = min(value, found.get(sitting, value), key=attrgetter("agreement"))
        return found

    def _judged_catches(self) -> dict[tuple[int, str], list[bool]]:
        """For each batch and rater, whether they passed each catch trial."""
        found: dict[tuple[int, str], list[bool]] = {}
        for row in self._live[self._live["arm"] == CATCH].itertuples():
            is_passed = self.form.passes(*_trial(row.head, row.body, row.ranking))
            found.setdefault((row.batch, row.rater), []).append(is_passed)
        return found

    def is_caught(self, batch: int, rater: str) -> bool:
        passes = self.catches.get((batch, rater), [])
        return sum(passes) < len(passes) / 2

    def _is_excluded(self, batch: int, rater: str) -> bool:
        if rater in self._verdicts:
            return bool(self._verdicts[rater])
        repeat = self.repeats.get((batch, rater))
        has_failed = repeat is not None and repeat.fails(self.settings.min_agreement)
        return has_failed or self.is_caught(batch, rater)


def _trial(head: int, body: str, answer: str) -> tuple[Shown, Answer]:
    shown = Shown(head, json.loads(body))
    return shown, Answer.read(answer, shown.body)


def _by_rater(db: Connection, column: str) -> dict[str, Any]:
    return dict(db.execute(f"SELECT name, {column} FROM raters WHERE {column} NOT NULL").fetchall())


def _frame(db: Connection, sql: str) -> pd.DataFrame:
    rows = db.execute(sql)
    return pd.DataFrame(map(tuple, rows), columns=[column[0] for column in rows.description])


def _padded(rows: list[list[int]]) -> Ints:
    width = max(map(len, rows), default=2)
    return np.array([row + [PAD] * (width - len(row)) for row in rows], dtype=np.int64)
