"""Between the variables that a sampler moves and those that a posterior keeps."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.memory import require_room
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.model import raters
from bayes_infotuple.model.features import FeatureBasis, feature_basis
from bayes_infotuple.model.spec import ModelSpec, typical_value
from bayes_infotuple.posterior.alignment import aligned_values
from bayes_infotuple.posterior.convergence import Diagnosis
from bayes_infotuple.posterior.groups import Groups, sampled_group

# PyMC's transforms by name: to the unconstrained space, and back.
_TRANSFORMS: dict[str | None, tuple[Any, Any]] = {
    None: (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "logodds": (logit, expit),
}
_START_NOISE = 0.1
# The sampler's draws, and what aligning them takes.
_COPIES_AT_PEAK = 4


class ChainStart(NamedTuple):
    coordinates: Floats
    sharpness: float
    lapse: float
    seed: int
    # Any other free variables; those left out start near their prior's centre.
    others: Mapping[str, Any] = MappingProxyType({})


class Fitted(NamedTuple):
    """What an inference method hands back."""

    groups: Groups
    # Of the chains, where fitting has already had to work it out.
    diagnosis: Diagnosis | None = None


def n_parameters(spec: ModelSpec, data: Rankings) -> int:
    layouts = 1 + len(raters.modelled_raters(spec, data)) * ("offset_spread" in spec.priors)
    return layouts * len(data.items) * spec.dim


def check_size(spec: ModelSpec, data: Rankings, n_draws: int) -> None:
    count = n_parameters(spec, data)
    count += spec.dim * len(spec.features.columns) if spec.features is not None else 0
    advice = "rater_offsets=False, or " * ("offset_spread" in spec.priors)
    require_room(
        _COPIES_AT_PEAK * n_draws * count,
        f"{n_draws:,} draws of {count:,} parameters",
        f"fit with {advice}fewer draws or a lower dim",
    )


def transforms_of(model: Any, name: str) -> tuple[Any, Any]:
    return _TRANSFORMS[getattr(model.rvs_to_transforms[model[name]], "name", None)]


def free_values(
    spec: ModelSpec, start: ChainStart, n_raters: int, basis: FeatureBasis | None
) -> dict[str, Any]:
    """A value for each free variable of the model's whitened form."""
    values: dict[str, Any] = {name: typical_value(spec, name) for name in spec.learned}
    values |= {name: getattr(start, name) for name in ("sharpness", "lapse") if name in values}
    sizes = dict(zip(("rater", "item", "dim"), (n_raters, *start.coordinates.shape), strict=True))
    rng = np.random.default_rng(start.seed)
    for trait in raters.traits_of(spec):
        shape = [sizes[dim] for dim in raters.TRAITS[trait][0]]
        values[f"{trait}_noise"] = rng.normal(scale=_START_NOISE, size=shape)
    values |= start.others
    layout = start.coordinates
    values["whitened"] = basis.whitened(layout, values["feature_share"]) if basis else layout
    return values


def with_coordinates(free: dict[str, Floats], basis: FeatureBasis | None) -> dict[str, Floats]:
    """Draws (chain, draw, ...) with the whitened layout turned into coordinates."""
    layouts = free.pop("whitened")
    if basis:
        layouts = basis.coordinates(layouts, free["feature_share"][..., None, None])
    return {"coordinates": layouts, **free}


def posterior_group(
    spec: ModelSpec, data: Rankings, values: Mapping[str, Floats], rng: np.random.Generator
) -> Any:
    """Aligned draws of the variables that the model's documentation names."""
    kept = {name: values[name] for name in ("coordinates", *spec.learned)}
    kept |= _rater_values(spec, values)
    kept = aligned_values(kept)
    labels = {"item": data.items, "rater": raters.modelled_raters(spec, data)}
    if basis := feature_basis(spec, data.items):
        shape = (*kept["feature_share"].shape, len(basis.names), spec.dim)
        noise = spec.priors["coordinates"].to_scipy().rvs(shape, random_state=rng)
        kept["projection"] = basis.draw_projection(
            kept["coordinates"], kept["feature_share"], noise
        )
        labels["feature"] = basis.names
    return sampled_group(kept, labels)


def _rater_values(spec: ModelSpec, values: Mapping[str, Floats]) -> dict[str, Floats]:
    last = {name: np.moveaxis(x, (0, 1), (-2, -1)) for name, x in values.items()}
    noise = {trait: last[f"{trait}_noise"] for trait in raters.traits_of(spec)}
    traits = raters.rater_traits(
        {"sharpness": spec.sharpness, **last}, raters.about_their_mean(noise)
    )
    if "rater_offsets" in traits:
        # They are nearly all of the fit's size.
        traits["rater_offsets"] = traits["rater_offsets"].astype(np.float32)
    return {name: np.moveaxis(x, (-2, -1), (0, 1)) for name, x in traits.items()}
