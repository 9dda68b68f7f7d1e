"""A live study in one file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from bayes_infotuple._support import checks
from bayes_infotuple._support.files import PathLike
from bayes_infotuple.data.questions import USUAL_SIZE
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.io.stimuli import find_stimuli
from bayes_infotuple.study.fieldwork import Fieldwork
from bayes_infotuple.study.forms import form_of
from bayes_infotuple.study.protocol import answering
from bayes_infotuple.study.protocol.issuing import Issuer
from bayes_infotuple.study.protocol.query import Query, as_query
from bayes_infotuple.study.protocol.sitting import Sitting
from bayes_infotuple.study.refitting import MIN_QUEUE
from bayes_infotuple.study.store.database import (
    check_new,
    get_meta,
    note_change,
    scalar,
    set_meta,
)
from bayes_infotuple.study.store.items import add_items, read_items
from bayes_infotuple.study.store.raters import rater_name, require_group
from bayes_infotuple.study.store.settings import Rules
from bayes_infotuple.study.store.sounds import require_playable

if TYPE_CHECKING:
    from bayes_infotuple.model.spec import ModelSpec


_FIXED = ("burn_in", "random_seed", "task", "ties", "scale")


class Study(Fieldwork):
    """Queries for people and their answers, in one SQLite file that processes can share.

    Get one from `create` or `open`. There is nothing to save or close.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> from tempfile import TemporaryDirectory
    >>> folder = TemporaryDirectory()
    >>> path = f"{folder.name}/study.db"
    >>> study = bi.Study.create(path, ["dog", "cat", "whale", "trout"], tuple_size=3)
    >>> query = study.ask(rater="r1")
    >>> study.tell(query.id, sorted(query.body))
    >>> len(bi.Study.open(path).rankings())
    1
    >>> folder.cleanup()
    """

    @classmethod
    def create(
        cls,
        path: PathLike,
        items: Iterable[Any] | PathLike | None = None,
        tuple_size: int | Sequence[int] = USUAL_SIZE,
        *,
        task: str = "rank",
        dim: int | str | None = None,
        raters: str | None = None,
        model: ModelSpec | None = None,
        encode: bool = False,
        encoder: PathLike | Sequence[PathLike] | None = None,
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
            Counts the head. From a list, each query's size is drawn at random. Left out, it is 3
            for the odd one out, and for the tasks that have only one size it is that.
        task : {"rank", "pick", "odd-one-out", "rating", "most-central", "quadruplet"}
        dim : int or "auto", optional
            In place of the model's.
        raters : {"pooled", "reliability", "individual"}, optional
            In place of the model's. Under ``"reliability"``, a guesser hardly steers the queries.
        model : EmbeddingModel, optional
        encode : bool
            Start from what the items are: `encode` them as the model's features. This needs the
            ``encode`` extra, now and to add items. Without a ``model``, ``dim`` is then ``"auto"``.
        encoder : str, path or list of them, optional
            As for `encode`.
        initial : Rankings, optional
            Answers to start from.
        burn_in : int, optional
            Random triplets per head before active selection: 5, or 0 given ``initial``, or
            features under ``"auto"``. They are asked as whole tuples; a k-tuple counts as k - 2.
        random_seed : int, optional
        progressbar : bool
        **settings
            ``n_ranked=None``: ask for only the nearest few; in a pick, for how many (2).
            ``ties=False``: offer "can't tell", in any task but picks and ratings.
            ``scale=7``: a rating's buttons, from 3 to 11; or ``"slider"``, from 0 to 100.
            ``scale_ends``: the words for its least and most similar ends.
            ``held_out=0.15``: the share of queries that are random and not fitted meanwhile.
            ``batch_size=25``, one repeat included.
            ``min_agreement="auto"``: exclude a batch whose repeat reverses at least two more
            pairs than it keeps. A number is the share of pairs that it must keep: 1 is the
            paper's rule, and 0 excludes none.
            ``expire_minutes=30``: when an unanswered query counts as abandoned.
            ``method="mcmc"``: of the live refits.
            ``title``, ``instructions`` and ``question``: plain text for the rater.
            ``consent``: plain text that a rater must agree to before the first query.
            ``practice=0``: queries before a rater's first batch, which do not count.
            ``catch_trials=0``: queries of each batch that show an item twice. A batch that
            misses more than half of them is excluded.

            The study stops at the first limit that it reaches, and by default has none.
            ``target_width``: the mean width of the 90% intervals of relative distances.
            ``max_answers``, excluded ones included.
            ``max_cost``: the answers' recorded times, at ``hourly_rate``.
        """
        from bayes_infotuple.study import creation
        from bayes_infotuple.study.content import with_encoded

        path, seed = check_new(path), checks.resolve_seed(random_seed)
        model = creation.model_for(model, dim, raters, encode, encoder)
        items = creation.items_for(items, initial)
        has_content = encode or model.features is not None
        if burn_in is None:
            # At a fixed dim, the first few answers could fold the layout.
            burn_in = 0 if (has_content and model.dim == "auto") or initial is not None else 5
        rules = creation.rules_for(task, tuple_size, burn_in=burn_in, random_seed=seed, **settings)
        stimuli = find_stimuli(items, progressbar)
        require_playable(stimuli)
        if encode:
            model = with_encoded(model, stimuli, encoder, progressbar)
        creation.write_study(path, model, rules, stimuli, initial)
        study = cls(path)
        if has_content and initial is None and not rules.burn_in:
            study._try_refill(MIN_QUEUE, progressbar)
        return study

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Open a study. This starts no process.

        Parameters
        ----------
        path : path

        Raises
        ------
        ValueError
            If the file is not a study, is truncated, or has a newer format.
        """
        return cls(path)

    def ask(
        self, rater: str | None = None, *, in_batch: bool = False, group: str | None = None
    ) -> Query:
        """Issue a new query, at once: from the queue, or at random if that is empty.

        Parameters
        ----------
        rater : str, optional
        in_batch : bool
            Follow the crowd protocol, as the web page does: the rater's queries form batches,
            each with a repeat that can exclude it.
        group : str, optional
            The rater's, for all their answers. It cannot change.

        Returns
        -------
        Query
            With ``id``, ``head``, ``body`` in the order to display, and ``n_ranked``.

        Raises
        ------
        ValueError
            If the study has stopped, as `status` tells, unless the rater's batch is under way.
        """
        name = rater_name(rater)
        with self._store.write() as db:
            issuer = Issuer(db)
            require_group(db, name, group)
            batch = Sitting(issuer, name, None).batch_with_room() if in_batch else None
            return as_query(db, issuer.form, issuer.issue(name, batch))

    def tell(
        self,
        query_id: int,
        ranking: Sequence[str] | str | float | None,
        *,
        tie: bool | str = False,
        rater: str | None = None,
        seconds: float | None = None,
    ) -> None:
        """Record an answer, which is on disk when this returns. Sending it again changes nothing.

        Parameters
        ----------
        query_id : int
        ranking : list of str, str or float
            ``query.n_ranked`` of the body's labels, most similar first. In the other tasks: the
            labels picked; the odd or the central label; the nearer pair's labels; or the rating.
        tie : bool or str
            True for "can't tell", with None or the start of a ranking. Or the places of a whole
            ranking that tie, as in ``"2=3"``. The study must allow ties.
        rater : str, optional
            By default, the one who was asked. Another is refused.
        seconds : float, optional
            By default, the time since `ask`.

        Raises
        ------
        ValueError
            If the ranking is invalid, or the query already has a different answer.
        """
        name = rater_name(rater)
        with self._store.write() as db:
            query = answering.issued_query(db, query_id, name)
            taken = answering.seconds_since_issue(db, query) if seconds is None else seconds
            answer = answering.labelled_answer(db, form_of(Rules.read(db)), query, ranking, tie)
            answering.record_answer(db, query, answer, name, taken)

    def skip(self, query_id: int) -> None:
        """Note that the rater passed on a query.

        Parameters
        ----------
        query_id : int
        """
        with self._store.write() as db:
            answering.skip_query(db, answering.issued_query(db, query_id))

    def undo(self, query_id: int, *, rater: str | None = None) -> Query:
        """Withdraw an answer, and return its query to be answered again. The file keeps both.

        Parameters
        ----------
        query_id : int
        rater : str, optional
            Needed only where several have answered an exported query.
        """
        name = rater_name(rater)
        with self._store.write() as db:
            query = answering.issued_query(db, query_id, name)
            answering.undo_answer(db, query, name)
            return as_query(db, form_of(Rules.read(db)), query)

    def exclude(self, rater: str, excluded: bool | None = True) -> None:
        """Overrule the repeats for one rater. Initial answers are never excluded.

        Parameters
        ----------
        rater : str
        excluded : bool or None
            True drops the rater's answers, False keeps them, and None leaves it to the repeats.
        """
        excluded = None if excluded is None else checks.flag("excluded", excluded)
        name = rater_name(rater)
        with self._store.write() as db:
            if not scalar(db, "SELECT 1 FROM answers WHERE rater = ?", name):
                raise ValueError(f"{rater!r} has given no answer in this study")
            db.execute("DELETE FROM verdicts WHERE rater = ?", [name])
            if excluded is not None:
                db.execute("INSERT INTO verdicts VALUES (?, ?)", [name, excluded])
            set_meta(db, precision=None)
            note_change(db)

    def add_items(
        self, items: Iterable[Any] | PathLike, *, features: Any = None, progressbar: bool = True
    ) -> tuple[str, ...]:
        """Add items, and return the labels of those that are new.

        The study's encoders, if it has any, encode them. If that fails, none is added.

        Parameters
        ----------
        items : list of str, list of Path, or path
            As for `create`.
        features : DataFrame or CSV file, optional
            The new items' rows, where the model's features are a table of your own.
        progressbar : bool
        """
        from bayes_infotuple.model.spec import ModelSpec
        from bayes_infotuple.study.content import with_rows_for

        stimuli = find_stimuli(items, progressbar)
        require_playable(stimuli)
        # Raters cannot wait for an encoder, so it runs outside the transaction, and again should
        # another process add items meanwhile.
        while True:
            with self._store.read() as db:
                before, known = get_meta(db, "model"), [x["label"] for x in read_items(db)]
            old = ModelSpec.from_toml(before)
            model = with_rows_for(old, stimuli, features, self._store, progressbar)
            labels = dict.fromkeys([*known, *(item.label for item in stimuli)])
            Rules(**vars(self.settings)).check_against(model, tuple(labels))
            after = before if model is old else model.to_toml()
            with self._store.write() as db:
                if get_meta(db, "model") == before:
                    set_meta(db, model=after)
                    return add_items(db, stimuli, self.path)

    def configure(self, **settings: Any) -> None:
        """Change settings, even while raters answer.

        Parameters
        ----------
        **settings
            ``tuple_size``, or settings of `create`. ``min_agreement`` applies to past batches too.
            None removes a limit, and a stopped study goes on once it is within its limits.
        """
        if fixed := settings.keys() & _FIXED:
            raise ValueError(f"{fixed.pop()} is fixed when a study is created")
        Rules(**vars(self.settings) | settings).check_against(self.model, self.items)
        with self._store.write() as db:
            Rules(**vars(Rules.read(db)) | settings).write(db)
            if settings.keys() & {"tuple_size", "n_ranked"}:
                db.execute("DELETE FROM queue")
            if "min_agreement" in settings:
                set_meta(db, precision=None)
            note_change(db)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r}, {len(self.items):,} items)"
