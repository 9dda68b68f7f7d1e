"""The paper's approximation (A4): normal distances around a point estimate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

from bayes_infotuple._support.arrays import Floats, chunks
from bayes_infotuple._support.checks import (
    count_fields,
    next_seed,
    one_of,
    positive_number,
    whole_number,
)
from bayes_infotuple._support.memory import require_room
from bayes_infotuple.inference.matching import matched_habits
from bayes_infotuple.inference.mds import exact_mds, factored_mds
from bayes_infotuple.inference.point import MAX_ITERATIONS
from bayes_infotuple.inference.starts import modes_of
from bayes_infotuple.inference.variables import Fitted
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.habits import HabitPrior
from bayes_infotuple.model.spec import AUTO, ModelSpec, alignment_of, response_of, typical_value
from bayes_infotuple.posterior.alignment import oriented
from bayes_infotuple.posterior.dimensions import dimensionality
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.posterior.groups import gaussian_group, with_habit_labels
from bayes_infotuple.response.habits import HABIT_DIMS

CENTRES = ("map", "triplets", "mds", "mds-exact")


@dataclass(frozen=True)
class GaussianOptions:
    sigma: float | None = None
    centre: str = "map"
    rank: int | None = None
    draws: int = 1000
    n_starts: int = 4
    max_iterations: int = MAX_ITERATIONS
    stored_draws = 0

    def __post_init__(self) -> None:
        one_of("centre", self.centre, CENTRES)
        count_fields(self, "draws", "n_starts", "max_iterations")
        if self.sigma is not None:
            object.__setattr__(self, "sigma", positive_number("sigma", self.sigma))
        if self.rank is not None:
            if self.centre != "mds":
                raise ValueError("rank applies only to centre='mds'")
            object.__setattr__(self, "rank", whole_number("rank", self.rank, 2))


def fit_gaussian(
    spec: ModelSpec,
    data: Rankings,
    options: GaussianOptions,
    rng: np.random.Generator,
    progressbar: bool,
    known: Sequence[Floats] = (),
) -> Fitted:
    response_of(spec).refuse_dot("a gaussian posterior", "fit with method='mcmc' or 'advi'")
    if spec.raters != "pooled":
        raise ValueError(
            f"a gaussian posterior has one centre for all raters; raters={spec.raters!r} needs "
            "method='mcmc' or 'advi'"
        )
    if options.centre.startswith("mds"):
        for name in ("features", "similarity", "distance", "coordinate_prior"):
            if getattr(spec, name) != getattr(ModelSpec, name):
                what = name if name == "features" else f"{name}={getattr(spec, name)!r}"
                raise ValueError(f"probabilistic MDS cannot use {what}; use centre='map'")
    what = f"{options.draws:,} draws of one head's distances"
    require_room(options.draws * len(data.items), what, "fit with fewer draws")
    limit = options.max_iterations
    if options.centre in ("map", "triplets"):
        is_split = options.centre == "triplets"
        modes = modes_of(
            spec.replace(sharpness=_triplet_sharpness(spec)) if is_split else spec,
            data.adjacent_triplets() if is_split else data,
            options.n_starts,
            rng,
            max_iterations=limit,
            known=known,
            progressbar=progressbar,
        )
        optimum, sharpness, lapse = modes.optima[0], modes.sharpness, modes.lapse
        centre = oriented(optimum.coordinates, alignment_of(spec))
    else:
        sharpness, lapse = _triplet_sharpness(spec), typical_value(spec, "lapse")
        if options.centre == "mds-exact":
            optimum = exact_mds(data, spec.mu, max_iterations=limit, progressbar=progressbar)
        else:
            rank = _mds_rank(spec, data, options, rng)
            optimum = factored_mds(
                data,
                spec.mu,
                rank,
                options.n_starts,
                rng,
                max_iterations=limit,
                known=[layout for layout in known if layout.shape[1] == rank],
                progressbar=progressbar,
            )
        centre = optimum.coordinates
    response = {
        "sigma": options.sigma or paper_sigma(centre, response_of(spec).power),
        "sharpness": sharpness,
        "lapse": lapse,
        **{
            f"similarity_{n}": typical_value(spec, n)
            for n in response_of(spec).similarity.parameters
        },
    }
    group = gaussian_group(centre, data.items, next_seed(rng), options.draws, **response)
    habits = matched_habits(spec, data, centre, sharpness)
    group = group.assign({name: (HABIT_DIMS[name], x) for name, x in habits.items()})
    groups = {
        "gaussian": with_habit_labels(group, HabitPrior.of(spec, data).labels),
        "optimiser": xr.Dataset({"converged": optimum.converged, "loss": optimum.loss}),
    }
    return Fitted(groups)


def paper_sigma(centre: Floats, power: float) -> float:
    """The standard deviation of all N^2 entries of the distance matrix, as in Algorithm 1."""
    n_items, moments = len(centre), np.zeros(2)
    for part in chunks(n_items, n_items):
        distances = cdist(centre[part], centre, "minkowski", p=power)
        moments += np.array([distances.sum(), (distances**2).sum()]) / n_items**2
    variance = moments[1] - moments[0] ** 2
    # Contradictory answers can collapse the layout to a point.
    return float(np.sqrt(max(variance, 1e-12)))


def _triplet_sharpness(spec: ModelSpec) -> float:
    """The paper's centres learn no sharpness: it is 1, unless the model fixes another."""
    return 1.0 if "sharpness" in spec.learned else typical_value(spec, "sharpness")


def _mds_rank(
    spec: ModelSpec, data: Rankings, options: GaussianOptions, rng: np.random.Generator
) -> int:
    if spec.dim == AUTO:
        if options.rank:
            return options.rank
        # MDS has no prior to shrink an axis, so it gets those that the mode finds a use for.
        modes = modes_of(spec, data, 1, rng)
        response, layout = np.array([[modes.sharpness], [modes.lapse]]), modes.optima[0].coordinates
        mode = CoordinateDraws(response_of(spec), response[0], response[1], layout[..., None])
        return dimensionality(mode, data, False, 0.9, False).estimate + 1
    if options.rank is not None and options.rank <= spec.dim:
        raise ValueError(
            f"rank must be at least dim + 1 = {spec.dim + 1}: the unit diagonal takes one dimension"
        )
    return options.rank or spec.dim + 1
