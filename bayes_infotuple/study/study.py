"""A live study in one file."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from bayes_infotuple._support import checks
from bayes_infotuple._support.files import PathLike
from bayes_infotuple._support.progress import announce
from bayes_infotuple.data.rankings import Rankings, require_rankings
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.study import answering, batch_files, refitting, session
from bayes_infotuple.study.collection import Collection
from bayes_infotuple.study.issuing import Issuer, Query
from bayes_infotuple.study.items import add_items
from bayes_infotuple.study.records import write_initial
from bayes_infotuple.study.settings import Settings
from bayes_infotuple.study.stimuli import find_stimuli
from bayes_infotuple.study.store import check_new, new_store, note_change, scalar, set_meta

if TYPE_CHECKING:
    from bayes_infotuple.posterior.posterior import Posterior

_MAX_QUERIES = 100_000


class Study(Collection):
    """Queries for people and their answers, in one SQLite file that processes can share.

    Get one from `create` or `open`. There is nothing to save or close. See docs/study.md.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "study.db"
    >>> study = Study.create(path, ["dog", "cat", "whale", "trout"], tuple_size=3)
    >>> query = study.ask(rater="r1")
    >>> study.tell(query.id, sorted(query.body))
    >>> Study.open(path).rankings()
    Rankings(1 answers, 4 items, tuple size 3, 1 raters)
    """

    @classmethod
    def create(
        cls,
        path: PathLike,
        items: Iterable[Any] | PathLike | None = None,
        tuple_size: int | Sequence[int] = 5,
        *,
        dim: int | None = None,
        model: ModelSpec | None = None,
        initial: Rankings | None = None,
        burn_in: int | None = None,
        random_seed: checks.Seed = None,
        progressbar: bool = True,
        **settings: Any,
    ) -> Self:
        """Start a study in a new file. An existing file is never overwritten.

        Parameters
        ----------
        path : path
        items : list of str, list of Path, or path
            Labels; image or sound files; a folder of those; or a text file with a label a line.
            A file's label is its name without the suffix. By default, the items of ``initial``.
        tuple_size : int or list of int
            Counts the head. From a list, each query's size is drawn at random.
        dim : int, optional
            In place of the model's.
        model : EmbeddingModel, optional
            The live refits pool the raters, whatever it says.
        initial : Rankings, optional
            Answers to start from.
        burn_in : int, optional
            Random triplets per head before active selection: 5, or 0 given ``initial``. They
            are asked as whole tuples, where a ranked k-tuple counts as k - 2.
        random_seed : int, optional
        **settings
            ``n_ranked=None``: ask for only the nearest few.
            ``held_out=0.15``: the share of queries that are random and not fitted meanwhile.
            ``batch_size=25``, one repeat included.
            ``min_agreement=1``: exclude a batch whose repeat orders a smaller share of the pairs
            as before. 1 is the paper's rule, and 0 excludes none.
            ``expire_minutes=30``: when an unanswered query counts as abandoned.
            ``method="mcmc"``: of the live refits.
            ``title``, ``instructions`` and ``question``: plain text for the rater.
        """
        path, seed = check_new(path), checks.resolve_seed(random_seed)
        if not isinstance(model := ModelSpec() if model is None else model, ModelSpec):
            raise TypeError(f"model must be an EmbeddingModel, not {type(model).__name__}")
        model = model if dim is None else model.replace(dim=dim)
        if initial is not None:
            require_rankings("initial", initial)
            items = initial.items if items is None else items
        if burn_in is None:
            burn_in = 5 if initial is None else 0
        chosen = Settings(tuple_size, burn_in=burn_in, random_seed=seed).changed(**settings)
        stimuli = find_stimuli(items, progressbar)
        chosen.check_against(model, tuple(item.label for item in stimuli))
        with new_store(path) as db:
            set_meta(db, model=model.to_toml())
            chosen.write(db)
            add_items(db, stimuli, path)
            if initial is not None:
                write_initial(db, initial, stimuli, model)
        return cls(path)

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Open a study. This starts no process."""
        return cls(path)

    def ask(self, rater: str | None = None, *, in_batch: bool = False) -> Query:
        """Issue a new query, at once: from the queue, or at random if that is empty.

        ``in_batch`` follows the crowd protocol, as the web page does: the rater's queries form
        batches, each with a repeat that can exclude it.
        """
        name = answering.rater_name(rater)
        with self._store.write() as db:
            issuer = Issuer(db)
            batch = session.batch_with_room(issuer, name) if in_batch else None
            return Query.from_row(db, issuer.issue(name, batch))

    def tell(
        self,
        query_id: int,
        ranking: Sequence[str],
        *,
        rater: str | None = None,
        seconds: float | None = None,
    ) -> None:
        """Record an answer, which is on disk when this returns. Sending it again changes nothing.

        Parameters
        ----------
        query_id : int
        ranking : list of str
            ``query.n_ranked`` of the body's labels, most similar first.
        rater : str, optional
            By default, the one who was asked. Another is refused.
        seconds : float, optional
            By default, the time since `ask`.

        Raises
        ------
        ValueError
            If the ranking is invalid, or the query already has a different answer.
        """
        name = answering.rater_name(rater)
        with self._store.write() as db:
            query = answering.issued_query(db, query_id, name)
            taken = answering.seconds_since_issue(db, query) if seconds is None else seconds
            answering.record_answer(db, query, answering.places_of(db, query, ranking), name, taken)

    def skip(self, query_id: int) -> None:
        """Note that the rater passed on a query."""
        with self._store.write() as db:
            answering.skip_query(db, answering.issued_query(db, query_id))

    def undo(self, query_id: int, *, rater: str | None = None) -> Query:
        """Withdraw an answer, and return its query to be answered again. The file keeps both."""
        name = answering.rater_name(rater)
        with self._store.write() as db:
            query = answering.issued_query(db, query_id, name)
            answering.undo_answer(db, query, name)
            return Query.from_row(db, query)

    def exclude(self, rater: str, excluded: bool | None = True) -> None:
        """Overrule the repeats for one rater: True drops their answers, and False keeps them.

        None leaves it to the repeats again.
        """
        name = answering.rater_name(rater)
        with self._store.write() as db:
            if not scalar(db, "SELECT 1 FROM answers WHERE rater = ?", name):
                raise ValueError(f"{rater!r} has given no answer in this study")
            db.execute("DELETE FROM verdicts WHERE rater = ?", [name])
            if excluded is not None:
                db.execute("INSERT INTO verdicts VALUES (?, ?)", [name, bool(excluded)])
            note_change(db)

    def add_items(
        self, items: Iterable[Any] | PathLike, *, progressbar: bool = True
    ) -> tuple[str, ...]:
        """Add items, given as for `create`, and return the labels of those that are new."""
        stimuli = find_stimuli(items, progressbar)
        labels = dict.fromkeys([*self.items, *(item.label for item in stimuli)])
        self.settings.check_against(self.model, tuple(labels))
        with self._store.write() as db:
            return add_items(db, stimuli, self.path)

    def configure(self, **settings: Any) -> None:
        """Change settings of `create`. ``min_agreement`` also applies to past batches."""
        if fixed := settings.keys() & {"burn_in", "random_seed"}:
            raise ValueError(f"{fixed.pop()} is fixed when a study is created")
        self.settings.changed(**settings).check_against(self.model, self.items)
        with self._store.write() as db:
            Settings.read(db).changed(**settings).write(db)
            if settings.keys() & {"tuple_size", "n_ranked"}:
                db.execute("DELETE FROM queue")
            note_change(db)

    def refit(self, n_queries: int = refitting.MIN_QUEUE, *, progressbar: bool = True) -> Posterior:
        """Refit here and now, and fill the queue with at least ``n_queries``, if so many exist.

        This is for scripts; the server and the widget refit in the background. The posterior
        that it returns is short and lacks the held-out answers: fit `rankings` for results.
        """
        if (fit := self._refill(n_queries, progressbar)) is None:
            raise ValueError("there is no answer to fit yet, held-out ones aside")
        return fit

    def export_batches(
        self,
        path: PathLike,
        n_batches: int = 1,
        *,
        wide: bool = False,
        refit: bool = True,
        expire_days: float = 7,
        progressbar: bool = True,
    ) -> pd.DataFrame:
        """Issue batches, write them to a new CSV file, and return its table.

        It has a row per query, or with ``wide`` a row per batch, which MTurk makes one task of.
        With ``refit``, any answers so far are fitted first, so that queries are chosen actively.
        """
        path, size = check_new(path), self.settings.batch_size
        count = checks.whole_number("n_batches", n_batches, 1, _MAX_QUERIES // size)
        days = checks.positive_number("expire_days", expire_days)
        try:
            if refit:
                self._refill(count * size, progressbar)
        except Exception as error:
            warnings.warn(f"the refit failed, so queries may be random: {error}", stacklevel=2)
        return batch_files.export_batches(self._store, path, count, wide, days, progressbar)

    def import_answers(
        self, path: PathLike, *, progressbar: bool = True
    ) -> batch_files.ImportResult:
        """Take the answers to exported batches: late, in any order, and as often as you like.

        Bad rows are named in a warning and in the result, and the others are taken.
        """
        return batch_files.import_answers(self._store, path, progressbar)

    def widget(
        self, rater: str = "notebook", *, batches: int | None = None, refit: bool = True
    ) -> Any:
        """A notebook widget to answer in. It refits in the background until its ``close()``.

        It asks without end, or with ``batches`` that many batches under the crowd protocol.
        """
        with session.needs_extra():
            from bayes_infotuple.study.widget import RankingWidget
        return RankingWidget(self._store, rater, batches, refit)

    def serve(self, host: str = "127.0.0.1", port: int = 8000, **options: Any) -> None:
        """Serve the raters' page, and refit in the background, until Ctrl-C.

        The options are those of ``bayes-infotuple study serve``: ``batches=1``,
        ``completion_code``, ``completion_url``, ``token``, ``rate_limit=10`` and ``refit=True``.
        """
        with session.needs_extra():
            from bayes_infotuple.study.serving import serve
        serve(self, host, port, **options)

    @cached_property
    def _refiller(self) -> refitting.Refiller:
        return refitting.Refiller(self._store)

    def _refill(self, n_queries: int, progressbar: bool) -> Posterior | None:
        checks.whole_number("n_queries", n_queries, 1, _MAX_QUERIES)
        notice = announce("Refitting; the first time, this compiles the model", progressbar)
        with notice, refitting.refit_lock(self._store):
            return self._refiller.refill(n_queries, progressbar=progressbar)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r}, {len(self.items):,} items)"
