"""One refit: fit the training answers, and replace the queue with the best next queries."""

from __future__ import annotations

import time
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout

from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.selection.candidates import DEFAULT_CANDIDATES
from bayes_infotuple.study.choosing import FEWEST_CANDIDATES, Entry, choose, depth_for, enqueue
from bayes_infotuple.study.protocol.records import Records
from bayes_infotuple.study.store.database import Store, insert, set_meta
from bayes_infotuple.study.store.settings import Rules

if TYPE_CHECKING:
    from bayes_infotuple.active.refitting import Refitter
    from bayes_infotuple.posterior.posterior import Posterior

MIN_QUEUE = 100
# The learning curve keeps a fit for each such growth in the answers, and the latest.
_CURVE_STEP = 1.15


def refit_lock(store: Store) -> FileLock:
    """Held during a refit. The system releases it however its holder ends."""
    return FileLock(store.path.with_name(f".{store.path.name}.lock"))


def is_refitting(store: Store) -> bool:
    lock = refit_lock(store)
    try:
        if Path(lock.lock_file).exists():
            with lock.acquire(timeout=0):
                pass
    except OSError as error:
        return isinstance(error, Timeout)
    return False


def record_failure(store: Store, cause: str) -> None:
    with store.write() as db:
        set_meta(db, failure={"time": time.time(), "cause": cause})


class Refiller:
    """Keeps the chains between refits, so that each starts warm. Callers hold `refit_lock`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._refitter: Refitter | None = None
        self._made_for: tuple[str, int, str] | None = None
        self._fit: Posterior | None = None
        self._measured_for: Rules | None = None

    def prepare(self, records: Records) -> Refitter:
        """Compile, and start afresh if the method, the items or the model have changed."""
        from bayes_infotuple.active.refitting import Refitter
        from bayes_infotuple.embedding import EmbeddingModel

        purpose = (method := records.settings.method), len(records.items), records.model_toml
        if self._refitter is None or purpose != self._made_for:
            rng = np.random.default_rng([records.settings.random_seed, records.revision])
            refitter = Refitter(EmbeddingModel.from_toml(records.model_toml), method, rng)
            question = records.settings.questions[-1]
            refitter.prepare(records.items, question, records.split()[0], has_raters=True)
            self._refitter, self._made_for, self._fit = refitter, purpose, None
        return self._refitter

    def refill(
        self, n_queries: int, *, hurry: bool = False, progressbar: bool = False
    ) -> Posterior | None:
        """None if there is nothing to fit yet; content then fills the queue by itself.

        A failure is noted for the status, and raised.
        """
        try:
            return self._refill(n_queries, hurry, progressbar)
        except Exception as error:
            self._refitter = None
            record_failure(self.store, f"{type(error).__name__}: {error}")
            raise

    def _refill(self, n_queries: int, hurry: bool, progressbar: bool) -> Posterior | None:
        records = Records(self.store)
        # Choosing must outpace a crowd, or each queue would be longer and staler than the last.
        affordable = DEFAULT_CANDIDATES * MIN_QUEUE // n_queries if hurry else DEFAULT_CANDIDATES
        count = min(max(affordable, FEWEST_CANDIDATES), DEFAULT_CANDIDATES)
        if not len(training := records.split()[0]):
            self._fit = None
            self._store_precision(records, None)
            if records.outline.has_content:
                self._fill_from_prior(records, n_queries, count, progressbar)
            return None
        refitter = self.prepare(records)
        if self._fit is None or not _same(self._fit.data, training):
            self._fit, self._measured_for = refitter.refit(training), None
        queue = _choose(self._fit, records.settings, n_queries, count, refitter.rng, progressbar)
        coordinates = self._fit.mean_coordinates().to_numpy()
        with self.store.write() as db:
            _replace_queue(db, queue, records.revision)
            _add_to_curve(db, len(training), coordinates)
        self._measure(self._fit, records, refitter)
        return self._fit

    def _measure(self, fit: Posterior, records: Records, refitter: Refitter) -> None:
        """Once for each fit and settings, since enough tries would pass by luck."""
        from bayes_infotuple.study.precision import measure

        if self._measured_for != records.settings or records.precision is None:
            self._store_precision(records, measure(fit, records, refitter.refit))
            self._measured_for = records.settings

    def _store_precision(self, records: Records, precision: dict[str, Any] | None) -> None:
        if precision != records.precision:
            with self.store.write() as db:
                set_meta(db, precision=precision)

    def _fill_from_prior(
        self, records: Records, n_queries: int, n_candidates: int, progressbar: bool
    ) -> None:
        from bayes_infotuple.model.spec import ModelSpec
        from bayes_infotuple.study.prior import prior_as_fit

        rng = np.random.default_rng([records.settings.random_seed, len(records.queries)])
        prior = prior_as_fit(ModelSpec.from_toml(records.model_toml), records.split()[0], rng)
        queue = _choose(prior, records.settings, n_queries, n_candidates, rng, progressbar)
        with self.store.write() as db:
            _replace_queue(db, queue, records.revision)


def _replace_queue(db: Connection, queue: list[Entry], revision: int) -> None:
    db.execute("DELETE FROM queue")
    enqueue(db, queue)
    refit = {"time": time.time(), "revision": revision, "queued": len(queue)}
    set_meta(db, refit=refit, failure=None)


def _same(old: Rankings, new: Rankings) -> bool:
    return len(old) == len(new) and old == new


def _choose(
    fit: Posterior,
    settings: Rules,
    n_queries: int,
    n_candidates: int,
    rng: np.random.Generator,
    progressbar: bool,
) -> list[Entry]:
    quotas = dict.fromkeys(range(len(fit.items)), depth_for(n_queries, len(fit.items), settings))
    return choose(fit, settings, quotas, n_candidates, rng, progressbar=progressbar)


def _add_to_curve(db: Connection, n_answers: int, coordinates: np.ndarray) -> None:
    db.execute("DELETE FROM fits WHERE answers = ?", [n_answers])
    last = db.execute("SELECT id, answers FROM fits ORDER BY id DESC LIMIT 2").fetchall()
    if len(last) == 2 and last[0]["answers"] < _CURVE_STEP * last[1]["answers"]:
        db.execute("DELETE FROM fits WHERE id = ?", [last[0]["id"]])
    stored = {"dim": coordinates.shape[1], "coordinates": coordinates.astype("<f4").tobytes()}
    insert(db, "fits", finished=time.time(), answers=n_answers, **stored)
