"""ArviZ's PSIS-LOO, a chunk of answers at a time."""

import warnings
from dataclasses import replace
from typing import Any

import arviz_stats
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayes_infotuple._support.arrays import Floats, chunks
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.groups import SAMPLE_DIMS, log_likelihood_group, observed_group


def standard_error(pointwise: Floats) -> float:
    """Of a sum of pointwise log scores, by the installed ArviZ's convention."""
    return float(array_stats.loo_summary(pointwise, np.zeros_like(pointwise))[1])


def leave_one_out(posterior: xr.Dataset, draws: DistanceDraws, data: Rankings) -> Any:
    coordinates = posterior["coordinates"].transpose(..., *SAMPLE_DIMS).to_numpy()
    efficiency = 1.0
    if posterior.sizes["chain"] > 1:
        efficiency = float(array_stats.ess(coordinates, method="mean").mean()) / draws.n_draws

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

    parts = [on_chunk(part) for part in chunks(len(data), draws.n_draws)]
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
