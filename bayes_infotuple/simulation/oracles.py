"""Simulated and replayed raters.

An oracle is any callable ``oracle(head, body)`` that returns the body's labels, most similar
first. The simulated ones here take the true layout as a DataFrame indexed by item.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from bayes_infotuple._support.arrays import PAD, Floats, Ints
from bayes_infotuple._support.checks import Seed, generator, positive_number, share, whole_number
from bayes_infotuple.data.labels import item_labels
from bayes_infotuple.data.rankings import RANK, Rankings, require_rankings
from bayes_infotuple.selection.candidates import distinct_rows, random_subsets

__all__ = ["Deterministic", "GaussianNoise", "PlackettLuce", "Replay", "random_layout"]

Oracle = Callable[[str, list[str]], Sequence[str]]

_CALIBRATION_TUPLES = 20_000


def random_layout(n_items: int, dim: int = 2, *, random_seed: Seed = None) -> pd.DataFrame:
    """Standard normal points, as in the paper's synthetic experiments.

    Examples
    --------
    >>> list(random_layout(3, random_seed=0).index)
    ['item1', 'item2', 'item3']
    """
    shape = whole_number("n_items", n_items, 3), whole_number("dim", dim, 1)
    # A stream of its own: a fit given the same seed must not start from the truth.
    points = generator(random_seed).spawn(1)[0].normal(size=shape)
    labels = pd.Index([f"item{number + 1}" for number in range(n_items)], name="item")
    return pd.DataFrame(points, labels, pd.RangeIndex(1, dim + 1, name="dim"))


class Deterministic:
    """A simulated rater who ranks by the true distances.

    Examples
    --------
    >>> truth = pd.DataFrame([0.0, 1.0, 5.0], index=["dog", "cat", "whale"])
    >>> Deterministic(truth)("dog", ["whale", "cat"])
    ['cat', 'whale']
    """

    def __init__(self, truth: pd.DataFrame) -> None:
        if not isinstance(truth, pd.DataFrame):
            raise TypeError("truth must be a DataFrame of coordinates, indexed by item")
        self.truth, self.items = truth, item_labels(truth.index)
        self._points = truth.to_numpy(dtype=float)
        self._row = {item: row for row, item in enumerate(self.items)}

    def __call__(self, head: str, body: Sequence[str]) -> list[str]:
        points = self._points[[self._row[item] for item in (head, *body)]]
        return [body[index] for index in np.argsort(self._perceive(points), kind="stable")]

    def _perceive(self, points: Floats) -> Floats:
        """How unlike the head, in row 0, each other row seems."""
        return np.linalg.norm(points[1:] - points[0], axis=1)


class GaussianNoise(Deterministic):
    """A simulated rater who sees every coordinate with fresh normal noise at each query."""

    def __init__(self, truth: pd.DataFrame, sd: float = 0.35, *, random_seed: Seed = None) -> None:
        super().__init__(truth)
        self.sd, self._rng = positive_number("sd", sd), generator(random_seed)

    def _perceive(self, points: Floats) -> Floats:
        return super()._perceive(self._rng.normal(points, self.sd))


class PlackettLuce(Deterministic):
    """A simulated Plackett-Luce rater with scores ``(1 + d)^-exponent``.

    These are not the model's scores, so the model is misspecified on purpose.
    """

    def __init__(
        self, truth: pd.DataFrame, exponent: float = 2.5, *, random_seed: Seed = None
    ) -> None:
        super().__init__(truth)
        self.exponent, self._rng = positive_number("exponent", exponent), generator(random_seed)

    @classmethod
    def with_inversion_rate(
        cls, truth: pd.DataFrame, rate: float, *, tuple_size: int, random_seed: Seed = None
    ) -> "PlackettLuce":
        """A rater who reverses this share of the truly adjacent pairs in random tuples."""
        if share("the inversion rate", rate) >= 0.5:
            raise ValueError(f"the inversion rate must be below 0.5, which is chance, not {rate}")
        oracle = cls(truth, random_seed=random_seed)
        size = whole_number("tuple_size", tuple_size, 3, len(truth))
        tuples = random_subsets(len(truth), size, _CALIBRATION_TUPLES, oracle._rng)
        points = oracle._points[oracle._rng.permuted(tuples, axis=1)]
        distances = np.linalg.norm(points[:, 1:] - points[:, :1], axis=2)
        gaps = np.diff(np.log1p(np.sort(distances, axis=1)), axis=1)

        def excess(exponent: float) -> float:
            # Under Plackett-Luce, any two items are ordered as they would be alone.
            return expit(-exponent * gaps).mean() - rate

        if excess(1e9) > 0:
            raise ValueError(f"too many true distances are tied for an inversion rate of {rate}")
        oracle.exponent = brentq(excess, 0, 1e9)
        return oracle

    def _perceive(self, points: Floats) -> Floats:
        distances = super()._perceive(points)
        return self.exponent * np.log1p(distances) - self._rng.gumbel(size=len(distances))


class Replay:
    """Answers from recorded rankings, each of which is used at most once.

    `run_active` asks it only queries that an unused answer covers: the same head, and a body
    within that answer's ranked items. Candidates are offered with their items in item order,
    so they tell nothing of the recorded order.

    Attributes
    ----------
    largest_tuple_size : int
    last_seconds : float
        The recorded time of the last answer, if the whole of it was used; otherwise NaN.
    """

    def __init__(self, recorded: Rankings, *, random_seed: Seed = None) -> None:
        self.items = require_rankings("recorded", recorded).items
        if (recorded.tasks != RANK).any():
            raise ValueError("only rankings can be replayed, not unordered picks or odd ones out")
        self._row = {item: row for row, item in enumerate(self.items)}
        self._rng = generator(random_seed)
        sizes = recorded.tuple_sizes - 1
        known = np.where(recorded.n_choices == sizes - 1, sizes, recorded.n_ranked)
        places = np.arange(recorded.bodies.shape[1])
        ranked = np.where(places < known[:, None], recorded.bodies, PAD)
        self.largest_tuple_size, self.last_seconds = int(known.max()) + 1, np.nan
        self._recorded, self._ranked = recorded, ranked
        self._unused = [np.flatnonzero(recorded.heads == head) for head in range(len(self.items))]

    def __call__(self, head: str, body: Sequence[str]) -> list[str]:
        unused = self._unused[self._row[head]]
        asked = np.isin(self._ranked[unused], [self._row[item] for item in body])
        covering = np.flatnonzero(asked.sum(axis=1) == len(body))
        if not len(covering):
            raise ValueError(f"no unused recorded answer ranks {list(body)} against {head!r}")
        answer = self._rng.choice(covering)
        self._unused[self._row[head]] = np.delete(unused, answer)
        row, seconds = unused[answer], self._recorded.seconds
        is_whole = (self._recorded.bodies[row] != PAD).sum() == len(body)
        self.last_seconds = seconds[row] if is_whole and seconds is not None else np.nan
        return [self.items[index] for index in self._ranked[row, asked[answer]]]

    def bodies(self, head: int, size: int, count: int, rng: np.random.Generator) -> Ints:
        """Up to ``count`` distinct bodies that can be answered, as sorted item indices."""
        # Sorted before anything random happens, so no choice can depend on the recorded order.
        pool = np.sort(self._ranked[self._unused[head]], axis=1)
        pool = pool[(pool != PAD).sum(axis=1) >= size]
        if not len(pool):
            return np.empty((0, size), dtype=np.int64)
        # Every answer equally often, in random order, and a random part of each.
        rows = pool[np.resize(rng.permutation(len(pool)), 2 * count)]
        places = np.argsort(rng.random(rows.shape) + (rows == PAD), axis=1)[:, :size]
        return distinct_rows(np.sort(np.take_along_axis(rows, places, axis=1), axis=1))[:count]
