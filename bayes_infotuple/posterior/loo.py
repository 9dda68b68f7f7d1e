"""ArviZ's PSIS-LOO, a chunk of answers at a time."""

import warnings
from dataclasses import replace
from typing import Any

import arviz_stats
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayes_infotuple._compat import difference_estimate, subsampled_elpd
from bayes_infotuple._support.arrays import Floats, Ints, chunks, evenly_spaced
from bayes_infotuple._support.progress import announce, tracked
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.groups import SAMPLE_DIMS, log_likelihood_group, observed_group
from bayes_infotuple.posterior.prediction import answer_log_scores

# PSIS fits a tail of at least five draws, which is at most a fifth of them.
LEAST_DRAWS = 25
_ROUGH_DRAWS, _MOST_ROUGH_SCORES = 200, 20_000_000
# Their mean ESS only sets the length of the tail that PSIS smooths.
_MOST_COORDINATES = 1000


def standard_error(pointwise: Floats) -> float:
    """Of a sum of pointwise log scores, by the installed ArviZ's convention."""
    return float(array_stats.loo_summary(pointwise, np.zeros_like(pointwise))[1])


def leave_some_out(
    posterior: xr.Dataset, draws: DistanceDraws, data: Rankings, rows: Ints, progressbar: bool
) -> Any:
    """Every answer's in-sample score from a few draws, corrected by exact LOO on ``rows``.

    ArviZ's ``loo_subsample`` does the same, but only from draws x all answers held at once.
    """
    exact = leave_one_out(posterior, draws, data[rows], progressbar)
    with announce("Scoring every answer", progressbar):
        n_draws = int(np.clip(_MOST_ROUGH_SCORES // len(data), LEAST_DRAWS, _ROUGH_DRAWS))
        rough = answer_log_scores(draws.thinned(n_draws), data)
    answers = {"answer": np.arange(len(data))}

    def spread_out(values: xr.DataArray) -> xr.DataArray:
        return values.assign_coords(answer=rows).reindex(answers)

    elpd, subsampling_se, se = difference_estimate(exact.elpd_i.to_numpy(), rough, rows)
    return subsampled_elpd(
        **{name: getattr(exact, name) for name in ("n_samples", "scale", "warning", "good_k")},
        elpd=elpd,
        se=se,
        subsampling_se=subsampling_se,
        p=exact.p * len(data) / len(rows),
        n_data_points=len(data),
        subsample_size=len(rows),
        loo_subsample_observations=rows,
        elpd_loo_approx=xr.DataArray(rough, answers),
        elpd_i=spread_out(exact.elpd_i),
        pareto_k=spread_out(exact.pareto_k),
    )


def leave_one_out(
    posterior: xr.Dataset, draws: DistanceDraws, data: Rankings, progressbar: bool = False
) -> Any:
    if draws.n_draws < LEAST_DRAWS:
        raise ValueError(f"LOO needs at least {LEAST_DRAWS} draws, and the fit has {draws.n_draws}")
    efficiency = 1.0
    if posterior.sizes["chain"] > 1 and posterior.sizes["draw"] > 3:
        count = _MOST_COORDINATES // posterior.sizes["dim"]
        some = posterior["coordinates"].isel(item=evenly_spaced(draws.n_items, count))
        ess = array_stats.ess(some.transpose(..., *SAMPLE_DIMS).to_numpy(), method="mean")
        efficiency = float(ess.mean()) / draws.n_draws

    def on_chunk(part: slice) -> Any:
        groups = {
            "log_likelihood": log_likelihood_group(draws, data[part], posterior),
            "observed_data": observed_group(data[part]),
            "posterior": posterior,
        }
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            result = arviz_stats.loo(xr.DataTree.from_dict(groups), pointwise=True, reff=efficiency)
        # The weights are as large as the log-likelihood itself.
        return replace(result, log_weights=None)

    slices = list(chunks(len(data), draws.n_draws))
    parts = [on_chunk(part) for part in tracked(slices, "Leaving out", len(slices), progressbar)]
    elpd_i, pareto_k = (
        xr.concat([getattr(part, name) for part in parts], "answer").assign_coords(
            answer=np.arange(len(data))
        )
        for name in ("elpd_i", "pareto_k")
    )
    if unreliable := int((pareto_k > parts[0].good_k).sum()):
        warnings.warn(
            f"LOO is unreliable for {unreliable:,} of {len(data):,} answers (Pareto k above "
            f"{parts[0].good_k:.2f}); compare_models(..., folds=5) refits in its place",
            stacklevel=3,
        )
    return replace(
        parts[0],
        elpd=float(elpd_i.sum()),
        se=standard_error(elpd_i.to_numpy()),
        p=sum(part.p for part in parts),
        n_data_points=len(data),
        warning=bool(unreliable),
        elpd_i=elpd_i,
        pareto_k=pareto_k,
    )
