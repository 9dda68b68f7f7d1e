"""How many dimensions the answers support, from a fit's own draws and with no refit.

Each draw is turned to its own principal axes, and scored with only the first few. The rest keep
their mean contribution to every distance, so that their structure is lost and not their size.
Every such score has the whole model's leave-one-out weights, so none is flattered by its answer.
"""

import html
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayes_infotuple._support.arrays import Floats, chunks, evenly_spaced
from bayes_infotuple._support.checks import counted, share
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import CoordinateDraws, spread_pairs
from bayes_infotuple.posterior.raters import by_manner
from bayes_infotuple.posterior.tables import interval
from bayes_infotuple.response.distances import axis_terms, from_terms
from bayes_infotuple.response.forms import form_of
from bayes_infotuple.response.forms.base import Form

_SHARE_DRAWS, _SCORED_DRAWS, _PAIRS_FOR_THE_REST = 1000, 200, 2000
_MOST_SCORES, _LEAST_DRAWS = 100_000_000, 50
# These were set on simulated answers. An axis counts if it gains this many standard errors, and
# this many nats. The estimate is sure if the next axis is shown to be smaller than a share of all
# the variance, and than a share of the last axis's.
_STANDARD_ERRORS, _NATS = 3, 3
_SMALL, _SMALLER = 0.05, 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Dimensionality:
    """The result of `Posterior.dimensionality`. Printing it gives the evidence, axis by axis.

    Attributes
    ----------
    estimate : int
        The last axis that clearly adds to prediction, and at least 1. With few answers it is low.
    is_sure : bool
        Whether the answers also rule out a further axis of any size.
    verdict : str
        The same in words.
    table : DataFrame, indexed by axis
        Each principal axis's ``share`` of the variance, from ``lower`` to ``upper``; and its
        ``gain``, the nats that it adds to the leave-one-out log score of all the answers, with a
        standard error ``gain_se`` over queries.
    """

    estimate: int
    is_sure: bool
    verdict: str
    table: pd.DataFrame

    def __repr__(self) -> str:
        return f"{self.verdict}\n{self.table.to_string(formatters=_FORMATS, na_rep='')}"

    def _repr_html_(self) -> str:
        table = self.table.to_html(formatters=_FORMATS, na_rep="", border=0)
        return f"<p>{html.escape(self.verdict)}</p>{table}"


_FORMATS = dict.fromkeys(("share", "lower", "upper"), "{:.1%}".format)
_FORMATS |= dict.fromkeys(("gain", "gain_se"), "{:,.1f}".format)


def dimensionality(
    draws: CoordinateDraws, data: Rankings, is_exact: bool, prob: float, progressbar: bool
) -> Dimensionality:
    share("prob", prob)
    variances = _principal(draws.thinned(_SHARE_DRAWS))[0]
    shares = (variances / variances.sum(axis=1, keepdims=True).clip(1e-300)).T
    n_draws, judged = _affordable(data, len(shares), draws.n_draws)
    scores = _scores_by_axes_kept(draws.thinned(n_draws), judged, progressbar)
    gains = np.array([np.bincount(judged.query_ids, row) for row in np.diff(scores, axis=0)])
    gains *= len(data) / len(judged)
    table = pd.DataFrame(
        {"share": shares.mean(axis=1)}, pd.RangeIndex(1, len(shares) + 1, name="axis")
    )
    table[["lower", "upper"]] = interval(shares, prob) if draws.n_draws > 1 else np.nan
    table["gain"], table["gain_se"] = gains.sum(axis=1), gains.std(axis=1) * np.sqrt(gains.shape[1])
    if draws.n_draws == 1:
        # A point has no weights to leave an answer out by. Akaike's cost is a nat a parameter.
        table["gain"] -= len(data.items) - table.index.to_numpy()

    counts = (table.gain > _STANDARD_ERRORS * table.gain_se) & (table.gain > _NATS)
    if not counts.any():
        verdict = "Unsure: no axis clearly helps to predict these answers, so the estimate is 1."
        return Dimensionality(1, False, verdict, table)
    estimate = int(counts[counts].index[-1])
    found = counted(estimate, "dimension")
    if estimate == len(table):
        if estimate == len(data.items) - 1:
            return Dimensionality(
                estimate, is_exact, f"{found}, the most that so few items have.", table
            )
        verdict = f'At least {found}: every axis is in use. Try dim="auto", or a larger max_dim.'
        return Dimensionality(estimate, False, verdict, table)
    bound = float(np.quantile(shares[estimate], 0.95))
    if not is_exact:
        verdict = f"About {found}. Only a fit by MCMC can rule out a further one."
    elif bound < min(_SMALL, _SMALLER * table.share[estimate]):
        verdict = f"{found}. A further axis holds at most {bound:.1%} of the variance."
        return Dimensionality(estimate, True, verdict, table)
    else:
        verdict = (
            f"At least {found}, but that is unsure: a further axis could hold {bound:.1%} of the "
            "variance, and more answers may show it."
        )
    return Dimensionality(estimate, False, verdict, table)


def _affordable(data: Rankings, n_axes: int, n_draws: int) -> tuple[int, Rankings]:
    """Large fits are judged on fewer draws, and then on a random sample of their queries."""
    affordable = _MOST_SCORES // (n_axes + 1)
    n_draws = min(n_draws, int(np.clip(affordable // len(data), _LEAST_DRAWS, _SCORED_DRAWS)))
    if (kept := affordable / (n_draws * len(data))) >= 1:
        return n_draws, data
    queries = data.query_ids
    return n_draws, data[np.random.default_rng(0).random(int(queries.max()) + 1)[queries] < kept]


def _principal(draws: CoordinateDraws) -> tuple[Floats, Floats]:
    """Each draw's variances (draw, axis), largest first, and the move to those axes."""
    layouts = np.moveaxis(draws.coordinates, 2, 0)
    if not draws.response.is_dot:
        layouts = layouts - layouts.mean(axis=1, keepdims=True)
    if not draws.response.fixes_axes:
        variances, moves = np.linalg.eigh(layouts.swapaxes(1, 2) @ layouts)
        return variances[:, ::-1].clip(0), moves[..., ::-1]
    squares = (layouts**2).sum(axis=1)
    order = np.argsort(-squares, axis=1)
    return np.take_along_axis(squares, order, 1), np.eye(order.shape[1])[order].swapaxes(1, 2)


def _scores_by_axes_kept(draws: CoordinateDraws, data: Rankings, progressbar: bool) -> Floats:
    """Each answer's log predictive probability: (axes kept, from none to all; answer)."""
    moves = _principal(draws)[1]
    scores, done = np.empty((moves.shape[1] + 1, len(data))), 0
    with progress_bar("Weighing the axes", len(data), progressbar) as report:
        for rows, theirs in by_manner(draws, data):
            for part in chunks(len(rows), len(scores) * draws.n_draws // 2):
                own = data[rows[part]]
                truncated = partial(_truncated, theirs, moves, own, form_of(own, draws.response))
                logs = np.array(list(threaded_map(truncated, range(draws.n_draws))))
                # Truncated importance sampling (Ionides 2008).
                weights = np.exp(logs[:, -1].min(axis=0) - logs[:, -1])
                weights = np.minimum(weights, weights.mean(axis=0) * np.sqrt(draws.n_draws))
                weights /= weights.sum(axis=0)
                scores[:, rows[part]] = logsumexp(logs, axis=0, b=weights[:, None])
                report(done := done + logs.shape[2])
    return scores


def _truncated(draws: Any, moves: Floats, data: Rankings, form: Form, draw: int) -> Floats:
    layout, response = draws.coordinates[..., draw] @ moves[draw], draws.response
    first, second = spread_pairs(len(layout))
    some = evenly_spaced(len(first), _PAIRS_FOR_THE_REST)
    usual = axis_terms(layout[first[some]], layout[second[some]], response.power).mean(axis=0)
    own = axis_terms(layout[form.first], layout[form.second], response.power).T
    totals = np.vstack([np.full(len(form.first), usual.sum()), own - usual[:, None]]).cumsum(axis=0)
    one = draws.take(np.array([draw]))
    scores, manner = one.log_scores(from_terms(totals, response.power)), next(one.manners(data))
    return np.array([form.logp(x, manner) for x in scores])
