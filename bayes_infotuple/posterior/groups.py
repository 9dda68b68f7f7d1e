"""How a posterior's numbers are laid out as ArviZ groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.model.answer_index import AnswerIndex
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.posterior.draws import CoordinateDraws, DistanceDraws, GaussianDraws
from bayes_infotuple.posterior.prediction import log_likelihood

Groups = dict[str, xr.Dataset]

MAX_LOG_LIKELIHOOD_BYTES = 200_000_000
SAMPLE_DIMS = ("chain", "draw")


def sampled_group(values: Mapping[str, Any], items: tuple[str, ...] = ()) -> xr.Dataset:
    """Arrays (chain, draw) as a group; ``coordinates`` also has (item, dim)."""
    dims = (*SAMPLE_DIMS, "item", "dim")
    group = xr.Dataset({name: (dims[: value.ndim], value) for name, value in values.items()})
    return _labelled(group, items)


def gaussian_group(
    centre: Floats, items: tuple[str, ...], noise_seed: int, n_draws: int, **scalars: float
) -> xr.Dataset:
    """``scalars`` are sigma, sharpness and lapse."""
    variables = {"centre": (("item", "dim"), centre), "noise_seed": noise_seed, "n_draws": n_draws}
    return _labelled(xr.Dataset({**variables, **scalars}), items)


def observed_group(data: Rankings) -> xr.Dataset:
    orders = AnswerIndex.of(data).orders
    return _labelled(xr.Dataset({"ranking": (("answer", "place"), orders)}))


def log_likelihood_group(draws: DistanceDraws, data: Rankings, posterior: xr.Dataset) -> xr.Dataset:
    values = log_likelihood(draws, data).reshape(posterior.sizes["chain"], -1, len(data))
    group = _labelled(xr.Dataset({"ranking": ((*SAMPLE_DIMS, "answer"), values)}))
    return group.assign_coords({dim: posterior[dim] for dim in SAMPLE_DIMS})


def read_draws(groups: Groups, spec: ModelSpec) -> DistanceDraws:
    """Draws in chain order. A response parameter that the groups lack has its fixed value."""
    if "gaussian" in groups:
        group = groups["gaussian"]
        count = int(group["n_draws"])
        return GaussianDraws(
            spec.likelihood,
            spec.mu,
            np.full(count, float(group["sharpness"])),
            np.full(count, float(group["lapse"])),
            group["centre"].to_numpy(),
            float(group["sigma"]),
            int(group["noise_seed"]),
            np.arange(count),
        )
    group = groups["posterior"]
    coordinates = group["coordinates"].transpose("item", "dim", *SAMPLE_DIMS).to_numpy()
    coordinates = np.ascontiguousarray(coordinates, float).reshape(*coordinates.shape[:2], -1)
    sharpness, lapse = (
        group[name].transpose(*SAMPLE_DIMS).to_numpy().ravel()
        if name in group
        else np.full(coordinates.shape[2], getattr(spec, name))
        for name in ("sharpness", "lapse")
    )
    return CoordinateDraws(spec.likelihood, spec.mu, sharpness, lapse, coordinates)


def _labelled(group: xr.Dataset, items: tuple[str, ...] = ()) -> xr.Dataset:
    coords: dict[Any, Any] = {
        name: np.arange(size) + (name in ("dim", "place")) for name, size in group.sizes.items()
    }
    if "item" in coords:
        coords["item"] = np.array(items, dtype=object)
    return group.assign_coords(coords)
