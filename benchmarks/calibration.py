"""Simulation-based calibration of every kind of model, and of the three posteriors.

    python benchmarks/calibration.py [models] [methods] [--rows WORD ...] [--scheduler ADDRESS]

Each data set has 12 items and 60 random 5-tuples, unless its row in MODELS says otherwise. Every
parameter comes from its prior. A new part of the model gets a row there.
Resumable: finished data sets are kept in benchmarks/results, which a Dask cluster's workers must
be able to write to.
"""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import FIGURES, RESULTS, mean_and_se, print_table
from scipy import stats

import bayes_infotuple as bi
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple._support.workers import results_of
from bayes_infotuple.analysis.agreement import coverage
from bayes_infotuple.analysis.simulated import prior_draws
from bayes_infotuple.data.questions import Question
from bayes_infotuple.model.raters import modelled_raters
from bayes_infotuple.posterior.answering import answer_again
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.posterior import draws_of
from bayes_infotuple.posterior.prediction import joint_log_likelihood

N_ITEMS, N_ANSWERS, TUPLE_SIZE = 12, 60, 5
RANK_DRAWS, RANK_BINS = 99, 10
MODEL = bi.EmbeddingModel(dim=2)
ITEMS = tuple(f"i{number:02}" for number in range(N_ITEMS))
PAIRS = np.triu_indices(N_ITEMS, k=1)
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(N_ITEMS, 3)), ITEMS)
_VECTORS = np.random.default_rng(1).normal(size=(N_ITEMS, 40)) / (1 + np.arange(40) % 20)
ENCODED = pd.DataFrame(_VECTORS, ITEMS, [f"{name}#{i}" for name in "ab" for i in range(20)])
BY_RATERS = {"count": 120, "raters": 6}
# The first two have the defaults. The rest have chains that are quicker and calibrated no better.
SHORT = {"chains": 2, "draws": 500, "tune": 300, "n_starts": 4}
# Each row's model, the queries that it is asked, and its fit's options.
MODELS = {
    "`dim=2`": ({}, {}, {}),
    '`dim="auto"`': ({"dim": "auto"}, {}, {}),
    "A learned lapse": ({"lapse": "learned"}, {}, SHORT),
    "`reliability`": ({"raters": "reliability"}, BY_RATERS, SHORT),
    "`individual`": ({"raters": "individual"}, BY_RATERS, SHORT),
    "`individual`, `auto`": ({"raters": "individual", "dim": "auto"}, BY_RATERS, SHORT),
    "Features": ({"features": FEATURES}, {}, SHORT),
    "Features, `auto`": ({"features": FEATURES, "dim": "auto"}, {}, SHORT),
    "Two encoders, `auto`": ({"features": ENCODED, "dim": "auto"}, {}, SHORT),
    "Picks of 2 in 4": ({}, {"count": 100, "task": "select"}, SHORT),
    "Odd ones out": ({}, {"count": 180, "size": 3, "task": "odd"}, SHORT),
    "Odd ones out of five": ({}, {"count": 120, "task": "odd"}, SHORT),
    "Most central of three": ({}, {"count": 180, "size": 3, "task": "central"}, SHORT),
    "Quadruplets": ({}, {"count": 240, "size": 4, "task": "quadruplet"}, SHORT),
    "Ratings on 7 steps, by 4 raters": ({}, {"count": 160, "task": "rating", "raters": 4}, SHORT),
    "Ratings on a slider": ({}, {"count": 160, "task": "rating", "levels": 21}, SHORT),
    "Rankings of 3 with ties, by 4 raters": (
        {},
        {"count": 100, "size": 4, "ties": True, "raters": 4},
        SHORT,
    ),
    "A mix of triplets, ratings and tied odd ones out, `auto`": (
        {"dim": "auto"},
        [{"size": 3}, {"task": "rating"}, {"size": 3, "task": "odd", "ties": True}],
        SHORT,
    ),
    "`exponential`, city-block": (
        {"similarity": "exponential", "distance": "city-block"},
        {},
        SHORT,
    ),
    "`gaussian` similarity": ({"similarity": "gaussian"}, {}, SHORT),
    "`dot` similarity": ({"similarity": "dot"}, {}, SHORT),
    "Sparse axes, `auto`": ({"similarity": "dot", "axes": "sparse", "dim": "auto"}, {}, SHORT),
}


def random_queries(
    rng: np.random.Generator,
    count: int = N_ANSWERS,
    size: int | None = None,
    task: str = "rank",
    raters: int = 0,
    ties: bool = False,
    levels: int = 7,
) -> bi.Rankings:
    question = Question.checked(task, size, ties=ties)
    size = question.tuple_size
    tuples = np.array([rng.choice(N_ITEMS, size, replace=False) for _ in range(count)])
    queries = bi.Rankings(
        ITEMS,
        tuples[:, 0],
        tuples[:, 1:],
        [question.n_ranked] * count,
        tasks=task,
        ratings=np.arange(count) % levels if task == "rating" else None,
        ties=np.zeros(count, int) if ties else None,
    )
    return replace(queries, raters=np.arange(count) % raters) if raters else queries


def ranked_quantities(draws: Any, data: bi.Rankings) -> dict[str, np.ndarray]:
    """What a wrong prior, likelihood or change of variables would show in: (draw,) each."""
    layouts = np.moveaxis(draws.coordinates - draws.coordinates.mean(axis=0), 2, 0)
    variances = np.linalg.svd(layouts, compute_uv=False) ** 2
    habits = dict(draws.habits.values)
    if "cut_points" in habits:
        # The cut above the median rating, since a fit has none beyond the ratings that were given.
        below = draws.habits.labels["level"][:-1] <= np.nanmedian(data.ratings)
        habits["cut_points"] = habits["cut_points"][below]
    return {
        "log-likelihood": joint_log_likelihood(draws, data),
        "sharpness": draws.sharpness,
        "size": draws.rms,
        "first axis's share": variances[:, 0] / variances.sum(axis=1),
        **({"lapse": draws.lapse} if draws.lapse.any() else {}),
        **{name: x if x.ndim == 1 else x[0] for name, x in draws.traits.items() if x.ndim <= 2},
        **{name: x if x.ndim == 1 else x[-1] for name, x in habits.items()},
    }


def one_of_a_model(name: str, seed: int) -> dict[str, Any]:
    (settings, asked, options), rng = MODELS[name], np.random.default_rng([seed, 3])
    first, *later = (random_queries(rng, **x) for x in np.atleast_1d(asked))
    model, queries = bi.EmbeddingModel(**settings), sum(later, first)
    truth = prior_draws(model, ITEMS, 1, rng, modelled_raters(model, queries), queries)
    data = answer_again(truth, queries, rng)
    fit = model.fit(data, random_seed=seed, progressbar=False, **options)
    draws = draws_of(fit)
    distances, true = draws.between(*PAIRS), truth.between(*PAIRS)[:, 0]
    drawn, wanted = (ranked_quantities(x, data) for x in (draws.thinned(RANK_DRAWS), truth))
    return {
        "raw": coverage(distances, true, 0.9),
        "relative": coverage(distances / draws.rms, true / truth.rms, 0.9),
        "passed": np.nan if options else fit.diagnose(progressbar=False).ok,
        **{f"rank of {name}": int((drawn[name] < wanted[name]).sum()) for name in drawn},
    }


def models(count: int, scheduler: str | None, words: list[str]) -> None:
    cached, rows = joblib.Memory(RESULTS / "calibration", verbose=0).cache(one_of_a_model), []
    for name in (name for name in MODELS if any(word in name for word in words)):
        results = pd.DataFrame(results_of(partial(cached, name), range(count), scheduler, -1))
        p = results.filter(like="rank of ").apply(lambda x: stats.chisquare(rank_counts(x)).pvalue)
        least = f"{min(1, p.min() * len(p)):.2f} ({p.idxmin().removeprefix('rank of ')})"
        rows.append(
            {
                "Model": name,
                "Coverage, raw": mean_and_se(results.raw),
                "Coverage, relative": mean_and_se(results.relative),
                "Uniform ranks, p": f"{p['rank of log-likelihood']:.2f}",
                "Least p of any quantity, times their number": least,
                "Passed `diagnose()`": ""
                if MODELS[name][2]
                else f"{results.passed.sum()} of {count}",
            }
        )
        print(*rows[-1].values(), flush=True)
    print_table(f"90% distance intervals on {count} data sets drawn from each model", rows)


def rank_counts(ranks: pd.Series) -> np.ndarray:
    return np.histogram(ranks, np.linspace(0, RANK_DRAWS + 1, RANK_BINS + 1))[0]


def simulate_answers(rater: str, seed: int) -> tuple[DistanceDraws, bi.Rankings]:
    rng = np.random.default_rng([seed, 1])
    truth = prior_draws(MODEL, ITEMS, 1, rng)
    tuples = np.array([rng.choice(N_ITEMS, TUPLE_SIZE, replace=False) for _ in range(N_ANSWERS)])
    if rater == "model":
        return truth, answer_again(truth, bi.Rankings(ITEMS, tuples[:, 0], tuples[:, 1:]), rng)
    layout = pd.DataFrame(truth.coordinates[..., 0], ITEMS)
    oracle = {
        "deterministic": bi.oracles.Deterministic(layout),
        "plackett-luce": bi.oracles.PlackettLuce(layout, random_seed=rng),
        "gaussian": bi.oracles.GaussianNoise(layout, random_seed=rng),
    }[rater]
    ranked = [oracle(ITEMS[head], [ITEMS[i] for i in body]) for head, *body in tuples]
    return truth, bi.Rankings(ITEMS, tuples[:, 0], [[ITEMS.index(x) for x in r] for r in ranked])


def one_data_set(rater: str, method: str, seed: int) -> dict[str, Any]:
    truth, data = simulate_answers(rater, seed)
    if method == "prior":
        draws = prior_draws(MODEL, ITEMS, 1000, np.random.default_rng([seed, 2]))
    else:
        fit = MODEL.fit(data, method, draws=1000, random_seed=seed, progressbar=False)
        draws = draws_of(fit)
    distances, true = draws.between(*PAIRS), truth.between(*PAIRS)[:, 0]
    likelihoods = joint_log_likelihood(draws.thinned(RANK_DRAWS), data)
    return {
        "raw": coverage(distances, true, 0.9),
        "relative": coverage(distances / draws.rms, true / truth.rms, 0.9),
        "rank": int((likelihoods < joint_log_likelihood(truth, data)).sum()),
    }


def run(rater: str, method: str, count: int, scheduler: str | None) -> pd.DataFrame:
    cached = joblib.Memory(RESULTS / "calibration", verbose=0).cache(one_data_set)
    with progress_bar(f"{method} on {rater} answers", count, True) as report:
        measure = partial(cached, rater, method)
        return pd.DataFrame(results_of(measure, range(count), scheduler, -1, report))


def methods(count: int, scheduler: str | None) -> None:
    names, rows = ["mcmc", "advi", "gaussian", "prior"], []
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.8), layout="constrained")
    for method, ax in zip(names, axes, strict=True):
        results = run("model", method, count, scheduler)
        edges = np.linspace(0, RANK_DRAWS + 1, RANK_BINS + 1)
        counts = rank_counts(results["rank"])
        ax.axhspan(*stats.binom.interval(0.95, count, 1 / RANK_BINS), color="0.88")
        ax.stairs(counts, edges, lw=1.8)
        ax.set(title=method, xlabel="Rank of the true log-likelihood", ylabel="Data sets")
        rows.append(
            {
                "Draws": method,
                "Coverage, raw": mean_and_se(results.raw),
                "Coverage, relative": mean_and_se(results.relative),
                "Uniform ranks (chi-squared p)": f"{stats.chisquare(counts).pvalue:.2g}",
            }
        )
    print_table(f"90% distance intervals on {count} data sets drawn from the model", rows)
    figure.savefig(FIGURES / "calibration.png", dpi=100)

    fewer = count // 5
    rows = [
        {"Simulated rater": rater}
        | {
            method: mean_and_se(run(rater, method, fewer, scheduler).relative)
            for method in names[:3]
        }
        for rater in ("deterministic", "plackett-luce", "gaussian")
    ]
    print_table(f"Coverage on the relative scale under other raters, {fewer} data sets each", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=100)
    parser.add_argument("parts", nargs="*", default=["models", "methods"])
    parser.add_argument("--rows", nargs="+", default=[""], help="models whose names hold a word")
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    arguments = parser.parse_args()
    parts = {"models": partial(models, words=arguments.rows), "methods": methods}
    for part in arguments.parts:
        parts[part](arguments.data_sets, arguments.scheduler)
