"""Experiments: strategies x tuple sizes x oracles x seeds, in parallel and resumable."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_infotuple._support import checks
from bayes_infotuple._support.files import PathLike
from bayes_infotuple._support.progress import tracked
from bayes_infotuple._support.workers import check_workers, in_parallel
from bayes_infotuple.active.strategies import Strategy
from bayes_infotuple.analysis.arguments import listed, model_or_default
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import AUTO, response_of
from bayes_infotuple.selection.candidates import candidate_count
from bayes_infotuple.simulation import oracles as raters
from bayes_infotuple.simulation.active import run_to_the_end
from bayes_infotuple.simulation.results import RunStore, as_dataset, fingerprint

SIMULATED_ORACLES = ("deterministic", "plackett-luce", "gaussian")
# The inversion rate is set on tuples of one size, so that every size faces the same rater.
_CALIBRATION_TUPLE_SIZE = 5


def simulate(
    items: int | Rankings,
    *,
    strategies: Iterable[str] = ("infotuple", "random"),
    tuple_sizes: Iterable[int] | None = None,
    oracles: Iterable[str] | None = None,
    seeds: int = 4,
    model: EmbeddingModel | None = None,
    burn_in: int = 5,
    budget: int = 24,
    noise_sd: float = 0.35,
    inversion_rate: float | None = None,
    held_out: Rankings | None = None,
    n_candidates: int | None = None,
    folder: PathLike | None = None,
    n_jobs: int = -1,
    scheduler: str | None = None,
    dask_address: str | None = None,
    random_seed: checks.Seed = 0,
    progressbar: bool = True,
) -> xr.Dataset:
    """Run `run_active` for every combination, and collect the learning curves.

    Runs that share a seed share their true layout and their burn-in, so differences are paired.
    Simulated raters share one layout with few axes, and people can need far more answers: use
    this to compare strategies, and `plan` to size a study.

    Parameters
    ----------
    items : int or Rankings
        A number of items for simulated raters, or recorded answers to replay.
    strategies : list of str
        As for `run_active`. ``"random+mds"`` is that strategy with that posterior.
    tuple_sizes : list of int, optional
        By default 3, and 5 where the items or answers allow. ``"ckl"`` runs at 3 only.
    oracles : list of {"deterministic", "plackett-luce", "gaussian"}, optional
        The simulated raters; by default the last.
    seeds : int
        Runs of each combination.
    model : EmbeddingModel, optional
        Its dim is also that of the true layout; under ``"auto"``, that is 2.
    burn_in : int
    budget : int
        Normalised queries per head after the burn-in. A round of k-tuples costs k - 2.
    noise_sd : float
        Of the gaussian rater, in units of the layout's sd.
    inversion_rate : float, optional
        Of the Plackett-Luce rater, on 5-tuples. By default its exponent is 2.5.
    held_out : Rankings, optional
        For a replay; recorded answers to the same queries are dropped. By default each seed holds
        out a fifth of the recorded queries.
    n_candidates : int, optional
    folder : path, optional
        Each finished run is kept here, and is not repeated by a later call with its settings.
    n_jobs : int
        Local processes, as joblib counts them.
    scheduler : str, optional
        Run on the Dask scheduler at this address instead; needs the ``dask`` extra.
    dask_address : str, optional
        Another name for ``scheduler``.
    random_seed : int
    progressbar : bool

    Returns
    -------
    Dataset (strategy, tuple_size, oracle, seed, round)
        ``tau`` or ``accuracy``, ``coherence``, ``answers`` and ``cost`` (normalised queries per
        item). See `plots.learning_curves` and `metrics.queries_needed`.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> result = bi.simulate(8, strategies=["paper"], tuple_sizes=[4], seeds=1, budget=4, n_jobs=1)
    >>> result.cost.squeeze().values
    array([5., 7., 9.])
    """
    model = model_or_default(model)
    raters.check_tells_apart(model, items)
    if isinstance(items, Rankings):
        if oracles is not None:
            raise ValueError("recorded answers are their own oracle; leave out oracles")
        names, n_items = ["replay"], len(items.items)
        largest = raters.Replay(require_rankings("items", items)).largest_tuple_size
        if largest < 3:
            raise ValueError("a replay needs answers that rank at least two body items")
        if not len(replay_split(items, held_out, seed=0)[0]):
            raise ValueError("held_out has every recorded query, so nothing is left to replay")
    else:
        if held_out is not None:
            raise ValueError("held_out applies only to a replay of recorded answers")
        largest = n_items = checks.whole_number("items", items, 3)
        names = listed("oracles", ["gaussian"] if oracles is None else oracles)
        for name in names:
            checks.one_of("each oracle", name, SIMULATED_ORACLES)
    if inversion_rate is not None and "plackett-luce" not in names:
        raise ValueError("inversion_rate applies only to the plackett-luce oracle; ask for that")
    if tuple_sizes is None:
        tuple_sizes = [3, 5] if largest >= 5 else [3]
    axes = {
        "strategy": listed("strategies", strategies),
        "tuple_size": [
            checks.whole_number("each tuple size", size, 3, largest)
            for size in listed("tuple_sizes", tuple_sizes)
        ],
        "oracle": names,
        "seed": list(range(checks.whole_number("seeds", seeds, 1))),
    }
    setup = _Setup(
        items if isinstance(items, Rankings) else n_items,
        held_out,
        model,
        checks.whole_number("burn_in", burn_in, 1),
        checks.whole_number("budget", budget, 1),
        checks.positive_number("noise_sd", noise_sd),
        None if inversion_rate is None else raters.checked_inversion_rate(inversion_rate),
        candidate_count(n_items, 2, n_candidates, None),
        checks.resolve_seed(random_seed),
    )
    # Seeds vary slowest, so that an interrupted experiment has whole comparisons.
    cells = sorted((c for c in product(*axes.values()) if setup.can_run(c)), key=lambda c: c[3])
    if not cells:
        raise ValueError("ckl asks triplets only; include tuple size 3")
    if scheduler is not None and dask_address not in (None, scheduler):
        raise ValueError("dask_address is another name for scheduler; give only one")
    check_workers(n_jobs, scheduler := dask_address if scheduler is None else scheduler)

    store = RunStore(folder, setup.describe())
    histories = {cell: history for cell in cells if (history := store.read(cell)) is not None}
    if pending := [cell for cell in cells if cell not in histories]:
        with in_parallel(setup.run, pending, n_jobs, scheduler) as finished:
            for cell, history in tracked(finished, "Simulating", len(pending), progressbar):
                store.write(cell, history)
                histories[cell] = history
    return as_dataset(histories, axes, setup.describe())


@dataclass(frozen=True)
class _Setup:
    """What all runs share. A cell is (strategy, tuple size, oracle, seed)."""

    items: int | Rankings
    held_out: Rankings | None
    model: EmbeddingModel
    burn_in: int
    budget: int
    noise_sd: float
    inversion_rate: float | None
    n_candidates: int
    random_seed: int

    def describe(self) -> dict[str, Any]:
        settings = {**vars(self), "model": self.model.to_toml()}
        return {k: fingerprint(v) if isinstance(v, Rankings) else v for k, v in settings.items()}

    def can_run(self, cell: tuple[Any, ...]) -> bool:
        strategy, size = Strategy.named(**_strategy_arguments(cell[0])), cell[1]
        response_of(strategy.model_from(self.model)).check_tuple_size(size)
        return strategy.criterion != "ckl" or size == 3

    def run(self, cell: tuple[Any, ...]) -> tuple[tuple[Any, ...], pd.DataFrame]:
        strategy, size, oracle_name, seed = cell
        rng = np.random.default_rng([self.random_seed, seed])
        world_seed, rater_seed, run_seed = (checks.next_seed(rng) for _ in range(3))
        oracle, held_out = self._oracle(oracle_name, world_seed, rater_seed)
        run = run_to_the_end(
            oracle,
            oracle.items,
            model=self.model,
            tuple_size=size,
            burn_in=self.burn_in,
            rounds=math.ceil(self.budget / (size - 2)),
            n_candidates=self.n_candidates,
            held_out=held_out,
            random_seed=run_seed,
            progressbar=False,
            **_strategy_arguments(strategy),
        )
        return cell, run.history.drop(columns="elapsed")

    def _oracle(self, name: str, world_seed: int, seed: int) -> tuple[Any, Rankings | None]:
        if isinstance(self.items, Rankings):
            pool, held_out = replay_split(self.items, self.held_out, world_seed)
            return raters.Replay(pool, random_seed=seed), held_out
        given = self.items, self.model, self.noise_sd, self.inversion_rate
        return simulated_rater(name, *given, world_seed, seed), None


def simulated_rater(
    name: str,
    n_items: int,
    model: EmbeddingModel,
    noise_sd: float,
    inversion_rate: float | None,
    world_seed: int,
    seed: int,
) -> raters.SimulatedRater:
    dim = 2 if model.dim == AUTO else model.dim
    truth = raters.random_layout(n_items, dim, random_seed=world_seed)
    if name == "deterministic":
        return raters.Deterministic(truth)
    if name == "gaussian":
        return raters.GaussianNoise(truth, noise_sd, random_seed=seed)
    if inversion_rate is None:
        return raters.PlackettLuce(truth, random_seed=seed)
    size = min(n_items, _CALIBRATION_TUPLE_SIZE)
    noisy = raters.PlackettLuce.with_inversion_rate
    return noisy(truth, inversion_rate, tuple_size=size, random_seed=seed)


def replay_split(
    recorded: Rankings, held_out: Rankings | None, seed: int
) -> tuple[Rankings, Rankings]:
    """Answers to replay and answers to score on, with no query in common."""
    if held_out is None:
        return recorded.split(random_seed=seed)
    held_out = require_rankings("held_out", held_out).with_items(recorded.items)
    ours, theirs = np.split((recorded + held_out).query_ids, [len(recorded)])
    return recorded[~np.isin(ours, theirs)], held_out


def _strategy_arguments(name: str) -> dict[str, Any]:
    strategy, _, posterior = name.partition("+")
    return {"strategy": strategy, "posterior": posterior or None}
