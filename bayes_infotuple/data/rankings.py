"""The answers that everything else is computed from."""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_infotuple._support.arrays import PAD, Floats, Ints
from bayes_infotuple._support.checks import Seed, generator, share
from bayes_infotuple._support.files import PathLike
from bayes_infotuple.data.csv_files import write_csv
from bayes_infotuple.data.labels import item_labels, positions_of, tidy

MAX_TUPLE_SIZE = 50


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

    Examples
    --------
    >>> data = Rankings(("dog", "cat", "whale"), heads=[0], bodies=[[1, 2]])
    >>> data.to_frame()
      head rank_1 rank_2
    0  dog    cat  whale
    """

    items: tuple[str, ...]
    heads: Ints
    bodies: Ints
    n_ranked: Ints = None  # type: ignore[assignment]
    raters: NDArray[np.object_] | None = None
    seconds: Floats | None = None

    def __post_init__(self) -> None:
        heads, bodies = _indices("heads", self.heads, 1), _indices("bodies", self.bodies, 2)
        sizes = (bodies != PAD).sum(axis=1)
        n_ranked = sizes if self.n_ranked is None else _indices("n_ranked", self.n_ranked, 1)
        columns: dict[str, Any] = {"heads": heads, "bodies": bodies, "n_ranked": n_ranked}
        if self.raters is not None:
            names = ["" if rater is None else str(rater) for rater in self.raters]
            columns["raters"] = np.array(names, dtype=object)
        if self.seconds is not None:
            columns["seconds"] = np.array(self.seconds, dtype=float)
        for name, column in columns.items():
            if len(column) != len(heads):
                raise ValueError(f"{name} has {len(column)} rows but heads has {len(heads)}")
        object.__setattr__(self, "items", item_labels(self.items))
        _check_rows(len(self.items), heads, bodies, n_ranked)
        columns["bodies"] = np.ascontiguousarray(bodies[:, : sizes.max(initial=2)])
        for name, column in columns.items():
            column.flags.writeable = False
            object.__setattr__(self, name, column)

    @property
    def tuple_sizes(self) -> Ints:
        """Each answer's tuple size, which counts the head."""
        return (self.bodies != PAD).sum(axis=1) + 1

    @property
    def n_choices(self) -> Ints:
        """The choices that each answer made: its last body item is never one."""
        return np.minimum(self.n_ranked, self.tuple_sizes - 2)

    @property
    def query_ids(self) -> Ints:
        """One number per distinct query: the same head and the same set of body items."""
        queries = np.column_stack([self.heads, np.sort(self.bodies, axis=1)])
        return np.unique(queries, axis=0, return_inverse=True)[1].ravel()

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Any) -> Rankings:
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return Rankings(
            self.items,
            self.heads[chosen],
            self.bodies[chosen],
            self.n_ranked[chosen],
            None if self.raters is None else self.raters[chosen],
            None if self.seconds is None else self.seconds[chosen],
        )

    def __add__(self, other: Rankings) -> Rankings:
        if not isinstance(other, Rankings):
            return NotImplemented
        known = set(map(tidy, self.items))
        items = (*self.items, *(item for item in other.items if tidy(item) not in known))
        parts = [self, other.with_items(items)]
        bodies = np.full((len(self) + len(other), max(p.bodies.shape[1] for p in parts)), PAD)
        bodies[: len(self), : self.bodies.shape[1]] = self.bodies
        bodies[len(self) :, : other.bodies.shape[1]] = parts[1].bodies

        def joined(name: str, missing: Any = None) -> Any:
            if all(getattr(part, name) is None for part in parts):
                return None
            return np.concatenate(
                [
                    np.full(len(part), missing) if (c := getattr(part, name)) is None else c
                    for part in parts
                ]
            )

        extras = joined("raters", ""), joined("seconds", np.nan)
        return Rankings(items, joined("heads"), bodies, joined("n_ranked"), *extras)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rankings):
            return NotImplemented
        return self.items == other.items and self.to_frame().equals(other.to_frame())

    def with_items(self, items: Iterable[Any]) -> Rankings:
        """The same answers over another item list, which must hold every item that they use."""
        items = item_labels(items)
        if items == self.items:
            return self
        used = np.flatnonzero(self.answers_per_item())
        # The extra last entry maps the padding to itself.
        moved = np.full(len(self.items) + 1, PAD)
        moved[used] = positions_of([self.items[index] for index in used], items)
        return replace(self, items=items, heads=moved[self.heads], bodies=moved[self.bodies])

    def answers_per_item(self) -> Ints:
        """How many answers show each item, as head or in the body."""
        shown = np.concatenate([self.heads, self.bodies[self.bodies != PAD]])
        return np.bincount(shown, minlength=len(self.items))

    def ordered_pairs(self) -> tuple[Ints, Ints, Ints]:
        """``(answer, nearer item, farther item)`` for every pair that an answer orders."""
        earlier, later = np.triu_indices(self.bodies.shape[1], k=1)
        ordered = (earlier < self.n_ranked[:, None]) & (later < self.tuple_sizes[:, None] - 1)
        rows, pair = np.nonzero(ordered)
        return rows, self.bodies[rows, earlier[pair]], self.bodies[rows, later[pair]]

    def adjacent_triplets(self) -> Rankings:
        """Each answer as its k - 2 triplets of adjacent ranks, as the paper splits it.

        In a top-r answer, the last ranked item is adjacent to every unranked one.
        """
        rows, later = np.nonzero(self.bodies[:, 1:] != PAD)
        earlier = np.minimum(later, self.n_ranked[rows] - 1)
        bodies = np.column_stack([self.bodies[rows, earlier], self.bodies[rows, later + 1]])
        return Rankings(self.items, self.heads[rows], bodies)

    def split(
        self, held_out: float = 0.2, *, random_seed: Seed = None
    ) -> tuple[Rankings, Rankings]:
        """``(training, held_out)``, split by query so that a repeated query cannot leak."""
        ids = self.query_ids
        n_queries = ids.max(initial=-1) + 1
        if n_queries < 2:
            raise ValueError("a split needs at least two distinct queries")
        count = np.clip(round(share("held_out", held_out) * n_queries), 1, n_queries - 1)
        is_held_out = generator(random_seed).permutation(n_queries)[ids] < count
        return self[~is_held_out], self[is_held_out]

    def to_frame(self) -> pd.DataFrame:
        """The answers table: ``head, rank_1, ..., unranked_1, ..., rater, seconds``."""
        labels = np.array([*self.items, None], dtype=object)
        columns: dict[str, Any] = {"head": labels[self.heads]}
        for place in range(self.n_ranked.max(initial=0) or 2):
            ranked = np.where(place < self.n_ranked, self.bodies[:, place], PAD)
            columns[f"rank_{place + 1}"] = labels[ranked]
        n_unranked = self.tuple_sizes - 1 - self.n_ranked
        for place in range(n_unranked.max(initial=0)):
            column = np.minimum(self.n_ranked + place, self.bodies.shape[1] - 1)
            unranked = np.where(place < n_unranked, self.bodies[np.arange(len(self)), column], PAD)
            columns[f"unranked_{place + 1}"] = labels[unranked]
        if self.raters is not None:
            columns["rater"] = np.array([rater or None for rater in self.raters], dtype=object)
        if self.seconds is not None:
            columns["seconds"] = self.seconds
        return pd.DataFrame(columns)

    def to_csv(self, path: PathLike) -> None:
        """Write the answers table, which `read_rankings` reads back."""
        write_csv(self.to_frame(), path)

    def __repr__(self) -> str:
        facts = [f"{len(self):,} answers", f"{len(self.items):,} items"]
        if len(self):
            smallest, largest = self.tuple_sizes.min(), self.tuple_sizes.max()
            facts.append(f"tuple size {smallest}" + f" to {largest}" * int(largest > smallest))
        if self.raters is not None:
            facts.append(f"{len(set(self.raters) - {''}):,} raters")
        return f"Rankings({', '.join(facts)})"

    def _repr_html_(self) -> str:
        table = self[:5].to_frame().fillna("").to_html(index=False, border=0)
        # The two classes stop MathJax from typesetting a label such as $x_1$.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(repr(self))}</b>'
            f"{table}</div>"
        )


def require_rankings(name: str, data: Any) -> Rankings:
    """Check that an argument holds at least one answer."""
    if not isinstance(data, Rankings):
        raise TypeError(
            f"{name} must be Rankings, not {type(data).__name__}; "
            "read a file or a DataFrame with read_rankings first"
        )
    if not len(data):
        raise ValueError(f"{name} holds no answers")
    return data


def _indices(name: str, values: Any, ndim: int) -> Ints:
    array = np.array(values)
    if not len(np.atleast_1d(array)):
        return np.empty((0, 2)[:ndim], dtype=np.int64)
    if array.ndim != ndim or array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be a {ndim}-dimensional array of whole numbers")
    return array.astype(np.int64)


def _check_rows(n_items: int, heads: Ints, bodies: Ints, n_ranked: Ints) -> None:
    shown = bodies != PAD
    sizes = shown.sum(axis=1)
    tuples = np.sort(np.column_stack([heads, bodies]), axis=1)
    faults = {
        "an index is not that of an item": (heads < 0)
        | (tuples[:, 0] < PAD)
        | (tuples[:, -1] >= n_items),
        "padding comes before an item": (shown[:, 1:] > shown[:, :-1]).any(axis=1),
        "a body needs at least two items": sizes < 2,
        f"the tuple size is above the limit of {MAX_TUPLE_SIZE}": sizes >= MAX_TUPLE_SIZE,
        "an item appears twice": ((np.diff(tuples) == 0) & (tuples[:, 1:] != PAD)).any(axis=1),
        "n_ranked is not between 1 and the body's size": (n_ranked < 1) | (n_ranked > sizes),
    }
    for cause, rows in faults.items():
        if rows.any():
            raise ValueError(f"answer {rows.argmax()}: {cause}")
