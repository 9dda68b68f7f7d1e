"""Between the variables that a sampler moves and those that a posterior keeps."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.memory import require_room
from bayes_infotuple.inference.matching import matched_habits
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model import raters
from bayes_infotuple.model.content import has_projection
from bayes_infotuple.model.habits import HabitPrior, values_from
from bayes_infotuple.model.layouts.base import Values
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.spec import ModelSpec, alignment_of, axis_count, typical_value
from bayes_infotuple.parts.priors import transform_of
from bayes_infotuple.posterior.alignment import aligned_values
from bayes_infotuple.posterior.convergence import Diagnosis
from bayes_infotuple.posterior.groups import DIMS, Groups, sampled_group, with_habit_labels

START_NOISE, _HABIT_JITTER = 0.1, 0.01
# The sampler's draws, and what aligning them takes.
_COPIES_AT_PEAK = 4


class ChainStart(NamedTuple):
    coordinates: Floats
    sharpness: float
    lapse: float
    seed: int
    # Any other variables and constants.
    shared: Mapping[str, Any] = MappingProxyType({})
    # Of a chain that has already run. Otherwise the rest start near their priors' centres.
    point: Mapping[str, Any] = MappingProxyType({})


class Fitted(NamedTuple):
    """What an inference method hands back."""

    groups: Groups
    # Of the chains, where fitting has already had to work it out.
    diagnosis: Diagnosis | None = None
    # Where the method filled in some that were left open.
    options: Any = None


def n_parameters(spec: ModelSpec, data: Rankings) -> int:
    layouts = 1 + len(raters.modelled_raters(spec, data)) * ("offset_spread" in spec.priors)
    return layouts * len(data.items) * axis_count(spec, len(data.items))


def check_size(spec: ModelSpec, data: Rankings, n_draws: int) -> None:
    count = n_parameters(spec, data)
    if has_projection(spec):
        count += axis_count(spec, len(data.items)) * len(spec.features.columns)
    advice = "rater_offsets=False, or " * ("offset_spread" in spec.priors)
    require_room(
        _COPIES_AT_PEAK * n_draws * count,
        f"{n_draws:,} draws of {count:,} parameters",
        f"fit with {advice}fewer draws or a lower dim",
    )


def point_at(spec: ModelSpec, data: Rankings, start: ChainStart, polar: bool) -> Values:
    """An unconstrained value for each free variable of the model's whitened or polar form."""
    known = start.point or start.shared
    # Further answers may have brought a rater, a task or a step of the scale.
    habits = {
        name: known[name] if name in known and np.shape(known[name]) == guess.shape else guess
        for name, guess in _habit_noise(spec, data, start).items()
    }
    if start.point:
        return {**start.point, **habits}
    shared = {name: typical_value(spec, name) for name in spec.learned}
    shared |= {name: getattr(start, name) for name in ("sharpness", "lapse") if name in shared}
    prior, given = layouts_of(spec, data.items), shared | dict(start.shared)
    point = prior.point_at(start.coordinates, given, polar)
    shared = {name: given[name] for name in shared}
    if "sharpness" in shared and (factor := prior.sharpness_factor(given)) is not None:
        point["slope_log__"] = np.log(shared.pop("sharpness") / factor)
    for name, value in shared.items():
        transform = transform_of(spec.priors[name])
        point[name + transform.suffix] = transform.forward(value)
    sizes = {"rater": len(raters.modelled_raters(spec, data)), "item": len(data.items)}
    sizes["dim"] = prior.n_axes
    rng = np.random.default_rng(start.seed)
    for trait, name in rater_variables(spec, polar).items():
        shape = [sizes[dim] for dim in raters.TRAITS[trait][0]]
        point[name] = given.get(name, rng.normal(scale=START_NOISE, size=shape))
    return point | habits


def _habit_noise(spec: ModelSpec, data: Rankings, start: ChainStart) -> dict[str, Floats]:
    matched = matched_habits(spec, data, start.coordinates, start.sharpness)
    noise, rng = HabitPrior.of(spec, data).noise_near(matched), np.random.default_rng(start.seed)
    # nutpie refuses a start with a slope of exactly 0, as the one gap of a 3-step scale would have.
    return {name: rng.normal(x, _HABIT_JITTER, x.shape) for name, x in noise.items()}


def rater_variables(spec: ModelSpec, polar: bool) -> dict[str, str]:
    """For each trait, the variable that fitting moves."""
    moved = raters.MOVED if polar else {}
    return {trait: moved.get(trait, f"{trait}_noise") for trait in raters.traits_of(spec)}


def values_at(spec: ModelSpec, data: Rankings, points: Values) -> Values:
    """From draws (chain, draw, ...) of such points, the documented variables, not yet aligned."""
    prior, shared = layouts_of(spec, data.items), {}
    for name in spec.learned:
        if name + (way := transform_of(spec.priors[name])).suffix in points:
            shared[name] = way.backward(points[name + way.suffix])
    if "slope_log__" in points:
        shared["sharpness"] = np.exp(points["slope_log__"]) * prior.sharpness_factor(shared)
    values = prior.expand(points, shared) | {name: shared[name] for name in spec.learned}

    def draws_last(x: Floats) -> Floats:
        return np.moveaxis(x, (0, 1), (-2, -1))

    known = {"sharpness": spec.sharpness} | {name: draws_last(x) for name, x in values.items()}
    moved = {x: draws_last(points[name]) for x, name in raters.MOVED.items() if name in points}
    noise = {x: draws_last(points[f"{x}_noise"]) for x in raters.traits_of(spec) if x not in moved}
    if moved:
        resolutions = raters.rater_resolutions(data)[:, None, None]
        noise = raters.noise_from_moved(known, moved, resolutions)[0] | noise
    for name, trait in raters.rater_traits(known, raters.about_their_mean(noise)).items():
        # The offsets are nearly all of the fit's size.
        trait = trait.astype(np.float32) if name == "rater_offsets" else trait
        values[name] = np.moveaxis(trait, (-2, -1), (0, 1))
    habit_prior = HabitPrior.of(spec, data)
    noise = {name: draws_last(points[name]) for name in habit_prior.noise_shapes}
    shares = {name: x[:, None, None] for name, x in habit_prior.shares.items()}
    for name, habit in values_from(noise, shares, known["coordinates"]).items():
        values[name] = np.moveaxis(habit, (-2, -1), (0, 1))
    return values


def posterior_group(
    spec: ModelSpec, data: Rankings, values: Values, rng: np.random.Generator
) -> Any:
    prior = layouts_of(spec, data.items)
    values, dims = prior.completed(values, rng), DIMS | prior.dims
    aligned = aligned_values(values, alignment_of(spec), dims, prior.roles)
    habits = HabitPrior.of(spec, data).labels
    named = raters.modelled_raters(spec, data) or habits.get("rater", ())
    group = sampled_group(aligned, {**prior.labels, "item": data.items, "rater": named}, dims)
    return with_habit_labels(group, habits)
