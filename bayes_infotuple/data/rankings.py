"""The answers that everything else is computed from.

The public class, in `io.rankings`, adds files and other tools' arrays to this one, and every layer
above `io` uses it. Slices, sums and ``replace`` keep the class.
"""

import html
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_infotuple._support.arrays import PAD, Floats, Ints, row_numbers
from bayes_infotuple._support.checks import Seed, counted, generator, share
from bayes_infotuple._support.markup import without_mathematics
from bayes_infotuple.data import answer_table
from bayes_infotuple.data.comparisons import comparisons_of
from bayes_infotuple.data.labels import item_labels, positions_of, tidy
from bayes_infotuple.data.reading_record import Reading
from bayes_infotuple.data.tasks import RANK, RATING, TASKS, by_task, gathered, trait_of, tuples_of
from bayes_infotuple.data.validity import (
    as_indices,
    as_names,
    as_ratings,
    as_ties,
    as_times,
    check_rows,
    checked_display,
    joined,
    to_width,
)

_COLUMNS: tuple[str, ...] = (
    "heads",
    "bodies",
    "n_ranked",
    "raters",
    "seconds",
    "tasks",
    "displayed",
)
_COLUMNS += ("ratings", "ties", "groups")
_ITEM_COLUMNS = ("heads", "bodies", "displayed")

R = TypeVar("R", bound="Rankings")


@dataclass(frozen=True, eq=False, repr=False)
class Rankings:
    """Answers to tuple queries: an immutable table with one row per answer.

    Most users get one from `read_rankings`. Slicing, masks and ``+`` give new ones.

    Attributes
    ----------
    items : tuple of str
        Every item's label. The integer arrays index into it.
    heads : ndarray (answer,)
    bodies : ndarray (answer, place)
        The ranked items, most similar first, then the unranked ones, then -1 as padding.
    n_ranked : ndarray (answer,)
        How many of each body's items were ranked. By default, all.
    raters : ndarray of str (answer,) or None
        An empty string where the rater is unknown.
    seconds : ndarray (answer,) or None
        The time that each answer took; NaN where it is unknown.
    tasks : ndarray of str (answer,)
        ``"rank"``, the default. ``"select"``: the first ``n_ranked`` items were picked, in no
        order. The other tasks have no head, so ``heads`` holds their first item and ``bodies`` the
        rest. ``"odd"``: the last is the odd one out. ``"central"``: the first of three is the most
        central. ``"quadruplet"``: the first two are more alike than the last two.
        ``"rating"``: a pair, whose answer is in ``ratings``.
    displayed : ndarray (answer, place) or None
        The body in the order that the rater saw; a row of -1 where that is unknown. It describes
        the screen and not the answer, so ``==`` ignores it.
    reading : Reading or None
        What `read_rankings` found and set aside. ``==`` ignores it; slices and sums have none.
    ratings : ndarray (answer,) or None
        Higher is more alike. NaN for the other tasks.
    ties : ndarray (answer,) or None
        -1 where the rater had to choose, and 0 where they could have tied but did not. Otherwise
        bit j is set if choice j + 1 tied with the next, so "can't tell" on a triplet is 1. You may
        give True for "can't tell" and False for 0.
    groups : ndarray of str (answer,) or None
        The rater's group, or the answer's condition; an empty string where it is unknown.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> data = bi.Rankings(("dog", "cat", "whale"), heads=[0], bodies=[[1, 2]])
    >>> data.to_frame()
      head rank_1 rank_2
    0  dog    cat  whale
    >>> (data + bi.Rankings(("cat", "dog", "owl", "whale"), [0], [[1, 2, 3]])).tuple_sizes
    array([3, 4])
    """

    items: tuple[str, ...]
    heads: Ints
    bodies: Ints
    n_ranked: Ints = None  # type: ignore[assignment]
    raters: NDArray[np.object_] | None = None
    seconds: Floats | None = None
    tasks: NDArray[np.str_] = None  # type: ignore[assignment]
    displayed: Ints | None = None
    reading: Reading | None = None
    ratings: Floats | None = None
    ties: Ints | None = None
    groups: NDArray[np.object_] | None = None

    def __post_init__(self) -> None:
        heads, bodies = as_indices("heads", self.heads, 1), as_indices("bodies", self.bodies, 2)
        sizes = (bodies != PAD).sum(axis=1)
        n_ranked = sizes if self.n_ranked is None else as_indices("n_ranked", self.n_ranked, 1)
        columns: dict[str, Any] = {"heads": heads, "bodies": bodies, "n_ranked": n_ranked}
        for name in ("raters", "groups"):
            if getattr(self, name) is not None:
                columns[name] = as_names(name, getattr(self, name))
        if self.seconds is not None:
            columns["seconds"] = as_times(self.seconds)
        tasks = np.asarray(RANK if self.tasks is None else self.tasks, str)
        columns["tasks"] = np.full(len(heads), tasks) if tasks.ndim == 0 else tasks.copy()
        if self.displayed is not None:
            columns["displayed"] = as_indices("displayed", self.displayed, 2)
        for name, column in columns.items():
            if len(column) != len(heads):
                raise ValueError(f"{name} has {len(column)} rows but heads has {len(heads)}")
        object.__setattr__(self, "items", item_labels(self.items))
        check_rows(len(self.items), heads, bodies, n_ranked, columns["tasks"])
        columns["bodies"] = to_width(bodies, sizes.max(initial=2))
        if self.displayed is not None:
            columns["displayed"] = checked_display(columns["displayed"], columns["bodies"])
        columns["ratings"] = as_ratings(self.ratings, columns["tasks"])
        if self.ties is not None:
            n_choices = choice_counts(columns["tasks"], n_ranked, sizes + 1)
            columns["ties"] = as_ties(self.ties, columns["tasks"], n_choices, sizes + 1)
        for name, column in columns.items():
            if column is not None:
                column.flags.writeable = False
            object.__setattr__(self, name, column)

    @property
    def tuple_sizes(self) -> Ints:
        """Each answer's tuple size, which counts the head."""
        return (self.bodies != PAD).sum(axis=1) + 1

    @property
    def n_choices(self) -> Ints:
        """The choices that each answer made: its last body item is never one."""
        return choice_counts(self.tasks, self.n_ranked, self.tuple_sizes)

    @property
    def query_ids(self) -> Ints:
        """One number per distinct query: the same head and body, or task and options."""
        tuples, parts = tuples_of(self), []
        for task, rows in by_task(self.tasks):
            # A pick and a ranking of the same body are answers to one query.
            kind = np.full(len(rows), 0 if task.has_head else list(TASKS).index(task.name))
            parts.append((rows, np.column_stack([kind, task.query(tuples[rows])])))
        return row_numbers(gathered(len(self), parts))

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Any) -> Self:
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return type(self)(self.items, **{name: x[chosen] for name, x in columns_of(self).items()})

    def __add__(self, other: "Rankings") -> Self:
        if not isinstance(other, Rankings):
            return NotImplemented
        known = set(map(tidy, self.items))
        items = (*self.items, *(item for item in other.items if tidy(item) not in known))
        return type(self)(items, **joined([columns_of(self), columns_of(other.with_items(items))]))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rankings):
            return NotImplemented
        ours, theirs = answer_table.meaning(self), answer_table.meaning(other)
        return (self.items, ours.keys()) == (other.items, theirs.keys()) and all(
            np.array_equal(ours[name], theirs[name], equal_nan=ours[name].dtype == float)
            for name in ours
        )

    def with_items(self, items: Iterable[Any]) -> Self:
        """The same answers over another item list.

        Parameters
        ----------
        items : list of str
            It must hold every item that the answers use, and may hold others.
        """
        items = item_labels(items)
        if items == self.items:
            return self
        used = np.flatnonzero(self.answers_per_item())
        # The extra last entry maps the padding to itself.
        moved = np.full(len(self.items) + 1, PAD)
        moved[used] = positions_of([self.items[index] for index in used], items)
        indices = {n: x for n, x in columns_of(self).items() if n in _ITEM_COLUMNS}
        return replace(self, items=items, **{name: moved[x] for name, x in indices.items()})

    def answers_per_item(self) -> Ints:
        """How many answers show each item, as head or in the body."""
        shown = np.sort(tuples_of(self), axis=1)
        is_first = np.diff(shown, prepend=PAD) != 0
        return np.bincount(shown[is_first], minlength=len(self.items))

    def ordered_pairs(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Every pair that an answer orders.

        A pick orders each picked item against each other one. An odd-one-out answer puts each
        alike item nearer to each other one than the odd one is. A most-central answer puts the
        central item nearer to each of the others than the third is. A quadruplet orders a pair if
        its two pairs share an item, and is refused otherwise, as ratings are. Tied items give none.

        Returns
        -------
        answer, head, nearer, farther : ndarray (pair,)
            The answer's row, and three indices into ``items``.
        """
        if self.ratings is not None:
            raise ValueError(
                f"no triplet can express a rating; leave them out with data[data.tasks != "
                f"{RATING!r}], or use to_frame()"
            )
        answers, heads, nearer, far_heads, farther = comparisons_of(self)
        if len(apart := answers[heads != far_heads]):
            raise ValueError(
                f"answer {apart.min()} is a quadruplet of four different items, which no triplet "
                "can express; leave such answers out, or use to_frame()"
            )
        return answers, heads, nearer, farther

    def adjacent_triplets(self) -> Self:
        """Each answer as its k - 2 triplets of adjacent ranks, as the paper splits it.

        In a top-r answer, the last ranked item is adjacent to every unranked one.
        """
        if len(others := self.tasks[self.tasks != RANK]):
            raise ValueError(f"{TASKS[others[0]].noun} have no adjacent ranks")
        if self.ties is not None and (self.ties > 0).any():
            raise ValueError("answers with ties have no adjacent ranks")
        rows, later = np.nonzero(self.bodies[:, 1:] != PAD)
        earlier = np.minimum(later, self.n_ranked[rows] - 1)
        bodies = np.column_stack([self.bodies[rows, earlier], self.bodies[rows, later + 1]])
        return type(self)(self.items, self.heads[rows], bodies)

    def split(self, held_out: float = 0.2, *, random_seed: Seed = None) -> tuple[Self, Self]:
        """Split the answers by query, so that a repeated query cannot leak.

        Parameters
        ----------
        held_out : float
            The share of the distinct queries to hold out. Each side gets at least one.
        random_seed : int, optional

        Returns
        -------
        training, held_out : Rankings
            Both have all the items.
        """
        ids = self.query_ids
        n_queries = ids.max(initial=-1) + 1
        if n_queries < 2:
            raise ValueError("a split needs at least two distinct queries")
        count = np.clip(round(share("held_out", held_out) * n_queries), 1, n_queries - 1)
        is_held_out = generator(random_seed).permutation(n_queries)[ids] < count
        return self[~is_held_out], self[is_held_out]

    def to_frame(self, *, displayed: bool = False) -> pd.DataFrame:
        """The answers table: ``head, rank_1, ..., unranked_1, ..., rater, seconds``.

        Picks go in ``selected_1, ...``, odd-one-out answers in ``odd, alike_1, ...``,
        most-central ones in ``central, other_1, other_2``, and quadruplets in
        ``near_1, near_2, far_1, far_2``. Ratings go in ``item_1, item_2, rating``. There are
        ``tie`` and ``group`` columns where those are known.

        Parameters
        ----------
        displayed : bool
            Add ``displayed_1, ...`` where the order on the screen is known.
        """
        return answer_table.as_frame(self, displayed)

    def __repr__(self) -> str:
        facts = [counted(len(self), "answer"), counted(len(self.items), "item")]
        if len(self):
            smallest, largest = self.tuple_sizes.min(), self.tuple_sizes.max()
            facts.append(f"tuple size {smallest}" + f" to {largest}" * int(largest > smallest))
        if self.raters is not None:
            facts.append(counted(len(set(self.raters) - {""}), "rater"))
        aside = self.reading.set_aside if self.reading else ""
        return f"Rankings({', '.join(facts)}{aside and '; set aside: '}{aside})"

    def _repr_html_(self) -> str:
        table = self[:5].to_frame().fillna("").to_html(index=False, border=0)
        return without_mathematics(f"<b>{html.escape(repr(self))}</b>{table}")


def choice_counts(tasks: NDArray[np.str_], n_ranked: Ints, tuple_sizes: Ints) -> Ints:
    return np.where(trait_of(tasks, "has_head"), np.minimum(n_ranked, tuple_sizes - 2), 1)


def columns_of(data: Rankings) -> dict[str, Any]:
    """The per-answer arrays that ``data`` has, as the constructor takes them."""
    return {name: getattr(data, name) for name in _COLUMNS if getattr(data, name) is not None}


def require_rankings(name: str, data: R | None) -> R:
    """Check that an argument holds at least one answer."""
    if not isinstance(data, Rankings):
        raise TypeError(
            f"{name} must be Rankings, not {type(data).__name__}; "
            "read a file or a DataFrame with read_rankings first"
        )
    if not len(data):
        raise ValueError(f"{name} holds no answers")
    return data
