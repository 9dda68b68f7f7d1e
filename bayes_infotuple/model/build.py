"""From a specification and rankings to a PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model import graded, raters
from bayes_infotuple.model.distribution import observe_rankings
from bayes_infotuple.model.habits import NOISE_DIMS, HabitPrior, values_from
from bayes_infotuple.model.layouts.base import Layouts, learned_variable
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.provenance import expected_record
from bayes_infotuple.model.scoring import Scoring
from bayes_infotuple.model.spec import ModelSpec, axis_count, response_of
from bayes_infotuple.model.terms import Term, terms_of
from bayes_infotuple.response.answer_index import AnswerIndex
from bayes_infotuple.response.fused import AnswerBlocks, fused_logp
from bayes_infotuple.response.habits import HABIT_DIMS
from bayes_infotuple.response.ops import call
from bayes_infotuple.response.paired import PairBlocks, paired_logp
from bayes_infotuple.response.weighted import weighted_logp


def build_model(spec: ModelSpec, data: Rankings, form: str = "plain") -> pm.Model:
    """The model, in one of three forms that give the coordinates the same prior.

    ``"plain"`` is as documented. ``"whitened"`` and ``"polar"`` are easier to fit, and where they
    can, they hold only the sum of the answers' log-likelihoods.
    """
    response_of(spec).check_answers(require_rankings("data", data))
    prior, is_plain = layouts_of(spec, data.items), form == "plain"
    habit_prior = HabitPrior.of(spec, data)
    coords: dict[str, Any] = {"item": data.items, "dim": np.arange(prior.n_axes) + 1}
    coords |= {dim: np.arange(size) for dim, size in habit_prior.sizes.items()}
    coords |= habit_prior.labels
    if labels := raters.modelled_raters(spec, data):
        coords["rater"] = labels
    with pm.Model(coords=coords, model=None) as model:
        layout = prior.define() if is_plain else prior.define_for_fitting(form == "polar")
        shared = {"sharpness": spec.sharpness, "lapse": spec.lapse, "coordinates": layout}
        if not is_plain and "sharpness" in spec.learned:
            _sharpness_by_slope(spec, prior)
        shared |= {name: learned_variable(spec, name) for name in spec.learned}
        traits = _rater_traits(spec, data, shared, form)
        habits = _habits(habit_prior, layout, is_plain)
        layouts = raters.own_layouts(layout, traits) if "rater_weights" in traits else layout
        sharpness, lapse = (
            pt.as_tensor_variable(traits.get(f"rater_{name}", shared[name]), dtype="float64")
            for name in ("sharpness", "lapse")
        )
        factors = habits.get("task_factor")
        scoring = Scoring(response_of(spec), layouts, sharpness, lapse, shared, factors)
        for name, term in terms_of(spec, data, habit_prior).items():
            if name in graded.TERMS:
                arrays = _graded_arrays(name, term, habit_prior)
                held = {key: pm.Data(f"{name}_{key}", x) for key, x in arrays.items()}
                index = AnswerIndex(**{key: held[key] for key in term.index.arrays})
                graded.TERMS[name][1](scoring, index, held, habits, is_plain)
            elif term.is_paired and not is_plain:
                by_task = pt.atleast_1d(sharpness)[:, None] * (1 if factors is None else factors)
                inputs = [pt.atleast_3d(layouts), by_task, pt.atleast_1d(lapse)]
                inputs += [pytensor.shared(x, f"{name}_{k}") for k, x in _pairs(term).items()]
                pm.Potential(name, call(paired_logp, *inputs)[0][0])
            elif is_plain or not term.is_fused:
                observe_rankings(name, term.index, scoring, expected_record(spec, term.data))
            else:
                kernel: Any = fused_logp
                inputs = [pt.atleast_3d(layouts), pt.atleast_1d(sharpness), pt.atleast_1d(lapse)]
                if _only_weighs(spec):
                    kernel = weighted_logp
                    inputs = [layout, traits["rater_weights"], sharpness, lapse]
                inputs += [pytensor.shared(x, f"{name}_{k}") for k, x in _blocks(term).items()]
                pm.Potential(name, call(kernel, *inputs)[0][0])
    return model


def answer_arrays(spec: ModelSpec, data: Rankings) -> dict[str, Any]:
    """All that the whitened and polar forms hold of the answers, by name."""
    habit_prior = HabitPrior.of(spec, data)
    named: dict[str, Any] = {f"{name}_shares": x for name, x in habit_prior.shares.items()}
    for name, term in terms_of(spec, data, habit_prior).items():
        if name in graded.TERMS:
            arrays = _graded_arrays(name, term, habit_prior)
        elif term.is_paired:
            arrays = _pairs(term)
        else:
            arrays = _blocks(term) if term.is_fused else term.index.arrays
        named |= {f"{name}_{key}": array for key, array in arrays.items()}
    if spec.raters != "pooled":
        named["resolutions"] = raters.rater_resolutions(data)
    return named | habit_prior.sizes


def _blocks(term: Term) -> dict[str, Any]:
    spec = term.spec
    shared_axes = axis_count(spec, len(term.data.items)) * ("offset_spread" not in spec.priors)
    numbers = None if spec.raters == "pooled" else term.raters
    blocks = AnswerBlocks.of(term.data, numbers, shared_axes, _only_weighs(spec))
    return {"twin": response_of(spec).scorer.twin, **blocks._asdict()}


def _pairs(term: Term) -> dict[str, Any]:
    response, numbers = (
        response_of(term.spec),
        None if term.spec.raters == "pooled" else term.raters,
    )
    blocks = PairBlocks.of(term.data, numbers, term.tasks)._asdict()
    return {"twin": response.scorer.twin, "power": np.array([response.power]), **blocks}


def _graded_arrays(name: str, term: Term, prior: HabitPrior) -> dict[str, Any]:
    return {**term.index.arrays, **graded.TERMS[name][0](term.data, term.index, prior)}


def _habits(prior: HabitPrior, layout: Any, is_plain: bool) -> dict[str, Any]:
    noise = {name: pm.Normal(name, dims=NOISE_DIMS[name] or None) for name in prior.noise_shapes}
    shares = {name: pm.Data(f"{name}_shares", x) for name, x in prior.shares.items()}
    values = values_from(noise, shares, layout, pt)
    if not is_plain:
        return values
    return {name: pm.Deterministic(name, x, dims=HABIT_DIMS[name]) for name, x in values.items()}


def _only_weighs(spec: ModelSpec) -> bool:
    return spec.raters == "individual" and "offset_spread" not in spec.priors


def _sharpness_by_slope(spec: ModelSpec, prior: Layouts) -> None:
    """The sharpness with its own prior, through the variable that the answers pin."""
    if (factor := prior.sharpness_factor(pm.modelcontext(None).named_vars, is_graph=True)) is None:
        return
    sharpness, given = (
        pm.Deterministic("sharpness", pm.HalfFlat("slope") * factor),
        spec.priors["sharpness"],
    )
    logp = pm.logp(getattr(pm, given.distribution).dist(**given.parameters), sharpness)
    pm.Potential("sharpness_prior", logp + pt.log(factor))


def _rater_traits(
    spec: ModelSpec, data: Rankings, shared: dict[str, Any], form: str
) -> dict[str, Any]:
    dims = {name: raters.TRAITS[name][0] for name in raters.traits_of(spec)}
    names = raters.MOVED if form == "polar" and dims else {}
    noise = {x: pm.Normal(f"{x}_noise", dims=dims[x]) for x in dims if x not in names}
    if names:
        moved = {x: pm.Flat(name, dims="rater") for x, name in names.items()}
        resolutions = pm.Data("resolutions", raters.rater_resolutions(data))
        found, log_jacobian = raters.noise_from_moved(shared, moved, resolutions, pt)
        logp = sum(pm.logp(pm.Normal.dist(), z) for z in found.values())
        pm.Potential("rater_prior", logp + log_jacobian)
        noise |= found
    traits = raters.rater_traits(shared, raters.about_their_mean(noise), pm.math.exp)
    if form != "plain":
        return traits
    return {name: pm.Deterministic(name, traits[name], dims=dims[name]) for name in dims}
