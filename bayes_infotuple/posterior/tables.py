"""Distances and coordinates as tables with intervals."""

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.stats import t as student

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.checks import one_of, share
from bayes_infotuple._support.progress import tracked
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.posterior.draws import CoordinateDraws, DistanceDraws
from bayes_infotuple.posterior.population.distances import RaterDoubt

# What building one row of a distance table takes.
VALUES_A_ROW = 20


def scale_of(draws: DistanceDraws, scale: str) -> Floats | float:
    """What each draw's distances are divided by."""
    return draws.rms if one_of("scale", scale, ("raw", "relative")) == "relative" else 1.0


def size_of(draws: CoordinateDraws) -> Floats:
    """What puts each draw's coordinates on the relative scale.

    Under a dot product it is the items' RMS length, since distances do not scale with a layout.
    """
    if draws.response.is_dot:
        return np.sqrt((draws.coordinates**2).sum(axis=1).mean(axis=0))
    return draws.rms


def interval(values: Floats, prob: float) -> Floats:
    """ArviZ's equal-tailed interval over the last axis, which becomes (lower, upper)."""
    return array_stats.eti(values, share("prob", prob), axis=-1)


def summarise(values: Floats, prob: float) -> pd.DataFrame:
    """``values`` is (quantity, draw)."""
    lower, upper = interval(values, prob).T
    spread = values.std(axis=1, ddof=1)
    return pd.DataFrame({"mean": values.mean(axis=1), "sd": spread, "lower": lower, "upper": upper})


def distance_table(
    draws: DistanceDraws,
    items: tuple[str, ...],
    first: Ints,
    second: Ints,
    prob: float,
    scale: str,
    progressbar: bool = False,
) -> pd.DataFrame:
    divisor, labels = scale_of(draws, scale), np.array(items, dtype=object)
    slices = list(chunks(len(first), draws.n_draws))
    found = threaded_map(
        lambda part: summarise(draws.between(first[part], second[part]) / divisor, prob), slices
    )
    parts = list(tracked(found, "Summarising distances", len(slices), progressbar))
    names = pd.DataFrame({"item": labels[first], "other": labels[second]})
    return names.join(pd.concat(parts, ignore_index=True)).assign(prob=prob, scale=scale)


def for_population(table: pd.DataFrame, doubt: RaterDoubt, unit: float) -> pd.DataFrame:
    """A distance table, widened by how raters disagree. ``unit`` is its RMS distance."""
    sd = np.sqrt(table.sd**2 + unit**2 * doubt.excess.clip(0))
    # Where raters seem to agree, that is itself known only from so many raters.
    reach = student.ppf((1 + table.prob.iloc[0]) / 2, doubt.dof) * sd
    return table.assign(sd=sd, lower=(table["mean"] - reach).clip(0), upper=table["mean"] + reach)


def coordinate_table(coordinates: xr.DataArray, prob: float) -> pd.DataFrame:
    names = pd.MultiIndex.from_product([coordinates[dim].to_index() for dim in ("item", "dim")])
    values = coordinates.to_numpy().reshape(coordinates.sizes["sample"], -1).T
    return names.to_frame(index=False).join(summarise(values, prob)).assign(prob=prob)
