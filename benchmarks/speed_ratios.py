"""The rows of speed.py's first table. Each side of a ratio is timed in turn, on the same data."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
from against_cblearn import PEERS, answers, run_peer
from arviz_stats.base import array_stats
from common import RESULTS, ROOT, checkout_of, mean_and_se, timed
from speed_baselines import numpy_information, plain_model, simulated_answers

import bayes_infotuple as bi
from bayes_infotuple.inference import mcmc
from bayes_infotuple.inference.chains import compile_model
from bayes_infotuple.inference.mcmc import McmcOptions
from bayes_infotuple.inference.point import find_modes
from bayes_infotuple.inference.starts import dispersed_starts
from bayes_infotuple.inference.variables import ChainStart
from bayes_infotuple.inference.warm import WarmChains
from bayes_infotuple.posterior.convergence import watched_pairs

REFIT_OPTIONS = McmcOptions(draws=64, tune=60, chains=2, n_starts=4)
MODEL = bi.EmbeddingModel(dim=2)
SEEDS = range(3)
RELEASE = "c3fc22e"

Rows = Iterator[dict[str, str]]


def row(work: str, ours: str, baseline: str, ratios: Any) -> dict:
    ratio = mean_and_se(ratios, ".2f" if np.mean(ratios) < 10 else ".1f")
    return {"Work": work, "Ours": ours, "Baseline": baseline, "Ratio": ratio}


def information() -> Rows:
    rng, threads = np.random.default_rng(0), numba.config.NUMBA_NUM_THREADS
    d = np.abs(rng.normal(rng.uniform(0, 3, (100_000, 1, 4)), 0.5, (100_000, 64, 4)))
    d = d.astype(np.float32)
    few = d[:2000]

    def ours(likelihood: str, n_threads: int, d: np.ndarray = d) -> float:
        numba.config.NUMBA_NUM_THREADS = n_threads
        seconds = timed(lambda: bi.mutual_information(d, likelihood=likelihood, sharpness=2))[0]
        numba.config.NUMBA_NUM_THREADS = threads
        return 1e6 * seconds / len(d)

    def baseline(likelihood: str, chunk: int) -> float:
        return 1e6 * timed(lambda: numpy_information(few, likelihood, 2, chunk))[0] / len(few)

    for name in ("plackett-luce", "chain"):
        found = bi.mutual_information(few, likelihood=name, sharpness=2)
        error = np.abs(found - numpy_information(few.astype(float), name, 2, 32)).max()
        best = min((8, 16, 32, 64, 128, 2000), key=partial(baseline, name))
        turns = [(ours(name, 1), ours(name, 2), baseline(name, best)) for _ in range(20)]
        one, two, theirs = np.transpose(turns)
        work = f"Information, {name}, one thread (error {error:.0e})"
        yield row(work, f"{one.mean():.2f} µs", f"{theirs.mean():.0f} µs", theirs / one)
        work = "The same on two threads"
        yield row(work, f"{two.mean():.2f} µs", f"{one.mean():.2f} µs", one / two)


_SELECTION = """
import json, sys, time
import numpy as np
import bayes_infotuple as bi

fit, seconds = bi.load(sys.argv[1]), {}
d = np.random.default_rng(0).uniform(0, 3, (100 * 1000, 256, 4)).astype(np.float32)
quiet = {"random_seed": 0, "progressbar": False}
work = {
    "variance": lambda: bi.select_queries(fit, **quiet),
    "information": lambda: bi.select_queries(
        fit, criterion="information", n_candidates=1000, **quiet
    ),
    "float32": lambda: bi.mutual_information(d, likelihood="plackett-luce", sharpness=2),
}
for name, run in 2 * list(work.items()):
    started = time.process_time()
    run()
    seconds[name] = time.process_time() - started
print(json.dumps(seconds))
"""


def selection(turns: int = 4) -> Rows:
    """CPU seconds of each call's second run, on one thread: 100 heads, 256 draws, tuples of 5."""
    fit = MODEL.fit(simulated_answers(100, 2000, 2, seed=0), random_seed=0, progressbar=False)
    (RESULTS / "speed").mkdir(parents=True, exist_ok=True)
    fit.save(path := RESULTS / "speed" / "selection.nc")

    def seconds(code: Path) -> dict[str, float]:
        environment = os.environ | {"PYTHONPATH": str(code), "NUMBA_NUM_THREADS": "1"}
        command = [sys.executable, "-c", _SELECTION, path]
        return json.loads(subprocess.check_output(command, cwd=code, env=environment))

    found = [[seconds(code) for code in (ROOT, checkout_of(RELEASE))] for _ in range(turns)]
    ours, theirs = (pd.DataFrame(side) for side in zip(*found, strict=True))
    for name, baseline, times in (
        ("variance", RELEASE, theirs.variance),
        ("information", RELEASE, theirs.information),
        ("information", "`mutual_information` on float32", ours.float32),
    ):
        cells = f"{ours[name].mean():.2f} s", f"{baseline}: {times.mean():.2f} s"
        yield row(f"`select_queries` by {name}", *cells, times / ours[name])


def sample_plainly(data: bi.Rankings, start: ChainStart, options: mcmc.McmcOptions) -> Any:
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.ERROR)
    return pm.sample(
        options.draws,
        tune=options.tune,
        chains=options.chains,
        cores=min(options.chains, numba.config.NUMBA_NUM_THREADS),
        nuts_sampler="nutpie",
        initvals={"coordinates": start.coordinates, "sharpness": start.sharpness},
        compile_kwargs={"jitter_rvs": set()},
        random_seed=start.seed,
        progressbar=False,
        compute_convergence_checks=False,
        model=plain_model(data, MODEL.dim),
    )


def fits() -> Rows:
    options = mcmc.McmcOptions(chains=2)
    compile_model(MODEL, simulated_answers(10, 10, 2, seed=0))

    def ess_per_second(n_items: int, seed: int) -> tuple[float, float]:
        data, rng = simulated_answers(n_items, 20 * n_items, 2, seed), np.random.default_rng(seed)
        # pm.sample gives nutpie one start for all of its chains.
        (start,) = dispersed_starts(find_modes(MODEL, data, 4, rng), 1, rng)
        starts = [start._replace(seed=start.seed + chain) for chain in range(options.chains)]
        first, second = watched_pairs(start.coordinates)

        def least_ess(x: np.ndarray) -> float:
            distances = np.linalg.norm(x[:, :, first] - x[:, :, second], axis=-1)
            return array_stats.ess(np.moveaxis(distances, -1, 0), method="bulk").min()

        seconds, chains = timed(lambda: mcmc.run_chains(MODEL, data, starts, options, False))
        theirs = sample_plainly(data, start, options).posterior
        return (
            least_ess(chains.values["coordinates"]) / seconds,
            least_ess(theirs["coordinates"].to_numpy()) / theirs.attrs["sampling_time"],
        )

    for n_items in (100, 500):
        ours, theirs = np.transpose([ess_per_second(n_items, seed) for seed in SEEDS])
        work = f"Full fit, {n_items} items: least ESS a second"
        yield row(work, f"{ours.mean():.0f}", f"{theirs.mean():.1f}", ours / theirs)


def refit() -> Rows:
    data = simulated_answers(100, 2400, 2, seed=0)
    chains, turns = WarmChains(MODEL, np.random.default_rng(0), REFIT_OPTIONS), []
    chains.refit(data[:2000])
    for count in range(2100, 2500, 100):
        fresh = partial(sample_plainly, data[:count], chains.states[0], REFIT_OPTIONS)
        turns.append((timed(partial(chains.refit, data[:count]))[0], timed(fresh)[0]))
    # The first turn fills the baseline's caches.
    ours, theirs = np.transpose(turns[1:])
    work = "Refit after a round, 100 items"
    yield row(work, f"{ours.mean():.2f} s", f"{theirs.mean():.1f} s", theirs / ours)


def point_estimates() -> Rows:
    for dataset, dim in (("eggs300", 2), ("animals", 4)):
        training, held_out = answers(dataset, "train")
        fit = partial(bi.EmbeddingModel(dim).fit, training, "gaussian", progressbar=False)
        fit(random_seed=0)
        ours, found = zip(*(timed(partial(fit, random_seed=seed)) for seed in SEEDS), strict=True)
        accuracy = np.mean([_centre_accuracy(posterior, held_out) for posterior in found])
        peers = {name: run_peer(dataset, "train", dim, PEERS[name], 1) for name in PEERS}
        least = min(accuracy - 0.005, max(hits.mean() for hits, _ in peers.values()))
        name = min((n for n in peers if peers[n][0].mean() >= least), key=lambda n: peers[n][1])
        theirs = np.array([run_peer(dataset, "train", dim, PEERS[name], 1)[1] for _ in SEEDS])
        cells = (
            f"{np.mean(ours):.2f} s, accuracy {accuracy:.3f}",
            f"{name}: {theirs.mean():.2f} s, {peers[name][0].mean():.3f}",
        )
        yield row(f"Point estimate, {dataset}", *cells, theirs / ours)


def _centre_accuracy(fit: bi.Posterior, held_out: bi.Rankings) -> float:
    head, near, far = (fit.mean_coordinates().to_numpy()[i] for i in held_out.ordered_pairs()[1:])
    return np.mean(np.linalg.norm(head - near, axis=1) < np.linalg.norm(head - far, axis=1))
