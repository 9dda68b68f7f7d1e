"""Predictive checks: does the model produce answers like the real ones?"""

import numpy as np
import pandas as pd
from scipy.special import comb

from bayes_infotuple._support.arrays import PAD, Floats, Ints
from bayes_infotuple._support.checks import Seed, generator, share, whole_number
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple.analysis.arguments import model_or_default
from bayes_infotuple.analysis.graded_checks import ratings_and_ties
from bayes_infotuple.analysis.guessing import against_guessing
from bayes_infotuple.analysis.shared_space import task_agreement
from bayes_infotuple.analysis.simulated import prior_draws
from bayes_infotuple.data.comparisons import comparisons_of
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.data.tasks import RATING
from bayes_infotuple.data.ties import tied_choices
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.raters import modelled_raters
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.posterior import Posterior, draws_of, warn_of_other_model
from bayes_infotuple.posterior.prediction import pair_hits, pair_log_probabilities, scores_by_draw
from bayes_infotuple.posterior.raters import by_manner
from bayes_infotuple.posterior.tables import interval
from bayes_infotuple.response.answer_index import AnswerIndex
from bayes_infotuple.response.forms import form_of
from bayes_infotuple.response.forms.base import Form
from bayes_infotuple.response.forms.tied import TiedChoices

__all__ = [
    "against_guessing",
    "posterior_predictive",
    "prior_predictive",
    "ratings_and_ties",
    "reliability",
    "task_agreement",
]


def posterior_predictive(
    fit: Posterior,
    data: Rankings | None = None,
    *,
    prob: float = 0.9,
    n_draws: int = 200,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> pd.DataFrame:
    """At each rank, how often the nearest remaining item was chosen: by raters and by the model.

    Each draw judges "nearest" by its own distances, for the real answers and for answers that it
    simulates to the same queries. The items of an unordered pick count as chosen nearest first,
    and in a task without a head the option with the highest score counts as the nearest. A tied
    item does not count as chosen. Ratings are left to `ratings_and_ties`.

    Parameters
    ----------
    fit : Posterior
    data : Rankings, optional
        By default, the fitted answers.
    prob : float
        The mass of the equal-tailed interval.
    n_draws : int
        How many draws each simulate every answer.
    random_seed : int, optional
    progressbar : bool

    Returns
    -------
    DataFrame, indexed by rank
        ``answers``, ``chance``, ``predicted`` with its ``lower`` and ``upper`` limits,
        ``observed``, and ``p_value``: the share of draws whose simulated answers chose the nearest
        more often than the real ones. Values near 0 or 1 show a misfit.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> bi.checks.posterior_predictive(run.posterior, random_seed=0).answers.tolist()
    [84, 24, 24]
    """
    draws = draws_of(fit).thinned(whole_number("n_draws", n_draws, 2))
    warn_of_other_model(fit)
    data = fit.data if data is None else require_rankings("data", data).with_items(fit.items)
    table, observed, simulated = _replicate(draws, data, prob, generator(random_seed), progressbar)
    p_value = ((simulated > observed) + 0.5 * (simulated == observed)).mean(axis=1)
    return table.assign(observed=observed.mean(axis=1), p_value=p_value)


def prior_predictive(
    model: EmbeddingModel,
    data: Rankings,
    *,
    prob: float = 0.9,
    n_draws: int = 200,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> pd.DataFrame:
    """How consistent the priors expect raters to be, on the queries in ``data``.

    The table is that of `posterior_predictive` without ``observed`` and ``p_value``. A sound prior
    spans the range from near chance to nearly perfect.

    Parameters
    ----------
    model : EmbeddingModel
    data : Rankings
    prob : float
        The mass of the equal-tailed interval.
    n_draws : int
        How many draws each simulate every answer.
    random_seed : int, optional
    progressbar : bool

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> table = bi.checks.prior_predictive(bi.EmbeddingModel(), run.rankings, random_seed=0)
    >>> bool((table.predicted > table.chance).all())
    True
    """
    model = model_or_default(model)
    rng, raters = generator(random_seed), modelled_raters(model, require_rankings("data", data))
    draws = prior_draws(model, data.items, whole_number("n_draws", n_draws, 2), rng, raters, data)
    return _replicate(draws, data, prob, rng, progressbar)[0]


def reliability(
    fit: Posterior, held_out: Rankings, *, bins: int = 10, n_draws: int = 1000
) -> pd.DataFrame:
    """When the posterior gives a pair's order 80%, do raters give it 80% of the time?

    Parameters
    ----------
    fit : Posterior
    held_out : Rankings
        Answers that the fit has not seen.
    bins : int
    n_draws : int
        At most this many evenly spaced draws make each prediction.

    Returns
    -------
    DataFrame
        For each bin of predicted probability from 0.5 to 1 that is not empty: ``pairs``, the mean
        ``predicted`` probability, the ``observed`` share, and its standard error ``se``, which
        treats queries and not pairs as independent, and is never below the binomial one.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> train, test = run.rankings.split(random_seed=0)
    >>> fit = bi.EmbeddingModel().fit(train, "gaussian", random_seed=0)
    >>> list(bi.checks.reliability(fit, test))
    ['pairs', 'predicted', 'observed', 'se']
    """
    draws = draws_of(fit).thinned(whole_number("n_draws", n_draws, 1))
    bins = whole_number("bins", bins, 1)
    warn_of_other_model(fit)
    held_out = require_rankings("held_out", held_out).with_items(fit.items)
    logs = pair_log_probabilities(draws, held_out)
    predicted = np.maximum(np.exp(logs), -np.expm1(logs))
    pairs = pd.DataFrame(
        {
            "bin": np.minimum((predicted - 0.5) * 2 * bins, bins - 1).astype(int),
            "query": held_out.query_ids[comparisons_of(held_out).answers],
            "predicted": predicted,
            "observed": pair_hits(logs),
        }
    )
    by_bin = pairs.groupby("bin")
    table = by_bin[["predicted", "observed"]].mean().assign(pairs=by_bin.size())
    residuals = pairs.observed - by_bin["observed"].transform("mean")
    by_query = residuals.groupby([pairs["bin"], pairs["query"]]).sum()
    clustered = np.sqrt((by_query**2).groupby("bin").sum()) / table.pairs
    # That is zero for a bin of one query, or of nothing but hits. Agresti and Coull's never is.
    shrunken = (table.observed * table.pairs + 2) / (table.pairs + 4)
    table["se"] = np.maximum(clustered, np.sqrt(shrunken * (1 - shrunken) / (table.pairs + 4)))
    return table[["pairs", "predicted", "observed", "se"]]


def _replicate(
    draws: DistanceDraws, data: Rankings, prob: float, rng: np.random.Generator, progressbar: bool
) -> tuple[pd.DataFrame, Floats, Floats]:
    """The table's common columns, and the observed and simulated shares (rank, draw)."""
    share("prob", prob)
    draws.response.check_answers(data)
    data = data[data.tasks != RATING]
    index = AnswerIndex.of(data)
    ranks = np.arange(index.n_choices.max(initial=0))
    is_choice = ranks < index.n_choices[:, None]
    counts = is_choice.sum(axis=0)

    hits, done = np.zeros((2, len(ranks), draws.n_draws)), 0
    with progress_bar("Simulating answers", len(data) * draws.n_draws, progressbar) as report:
        for rows, theirs in by_manner(draws, data):
            form = form_of(own := data[rows], draws.response)
            both = zip(scores_by_draw(theirs, form), theirs.manners(own), strict=True)
            for draw, (scores, manner) in enumerate(both):
                for kind, answers in enumerate((form, form.again(scores, manner, rng))):
                    found = _nearest_chosen(scores, answers)
                    hits[kind, : len(found), draw] += found
                report(done := done + len(rows))
    observed, simulated = hits / counts[:, None]
    lower, upper = interval(simulated, prob).T
    sizes = (index.slots != PAD).sum(axis=1, keepdims=True)
    among_picks = comb(index.n_choices[:, None], ranks + 1) / comb(sizes, ranks + 1).clip(1)
    chance = np.where(index.unordered[:, None], among_picks, 1 / (sizes - ranks).clip(1))
    columns = {
        "answers": counts,
        "chance": (is_choice * chance).sum(axis=0) / counts,
        "predicted": simulated.mean(axis=1),
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns, pd.Index(ranks + 1, name="rank")), observed, simulated


def _nearest_chosen(scores: Floats, answers: Form) -> Ints:
    """At each rank, how many answers took the nearest item that was left, and tied it with none."""
    index, orders = answers.index, answers.index.orders
    scores = index.slot_scores(scores)
    ranked = np.where(orders == PAD, -np.inf, scores[np.take_along_axis(index.slots, orders, 1)])
    is_choice = np.arange(orders.shape[1]) < index.n_choices[:, None]
    picked = is_choice & (index.unordered[:, None] == 1)
    if picked.any():
        ranked[picked] = -np.sort(np.where(picked, -ranked, np.inf), axis=1)[picked]
    if isinstance(answers, TiedChoices):
        is_choice &= ~tied_choices(answers.ties | answers.ties << 1, orders.shape[1])
    best_left = np.maximum.accumulate(ranked[:, ::-1], axis=1)[:, ::-1]
    return ((ranked == best_left) & is_choice).sum(axis=0)[: index.n_choices.max()]
