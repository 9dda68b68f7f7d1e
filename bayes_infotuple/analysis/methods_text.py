"""A methods paragraph that says what was done to get a fit, and claims nothing more."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import xarray as xr

from bayes_infotuple._support.checks import counted
from bayes_infotuple.data.tasks import by_task
from bayes_infotuple.inference.point import can_validate, validates_sharpness
from bayes_infotuple.io.encoder_columns import encoders_of
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.content import sources_of
from bayes_infotuple.model.layouts.sparse import description_of
from bayes_infotuple.model.spec import AUTO, SPARSE, ModelSpec, alignment_of, typical_value
from bayes_infotuple.posterior.posterior import Posterior, draws_of, kind_of
from bayes_infotuple.posterior.recognition import doubt_about

_EXTENSIONS = {
    "sharpness_spread": "Each rater had a sharpness and a lapse rate, normal around the shared "
    "ones on the log and logit scales, with learned spreads.",
    "weight_spread": "Each also weighted the dimensions' squared distances log-normally.",
    "offset_spread": "Each also moved every item by a normal offset, whose sd was offset_spread "
    "times that of the coordinates.",
    "axis_decay": "The prior sd of the axis of rank k was proportional to exp(-axis_decay k), and "
    "the axes' variances summed to 3 layout_size^2 times that of the coordinates' prior.",
    "feature_share": "Coordinates were the items' centred features times a matrix L, plus normal "
    "residuals; the features' share of their prior variance was feature_share.",
    "feature_focus": "The features' variance along each of their principal components was raised "
    "to the power 1 + feature_focus, keeping its total.",
}
_HABITS = {
    "task_factor": "Each further task had its own sharpness, log-normal around the first's.",
    "cut_points": "Ratings followed an ordered logit in the pair's log score, with learned cut "
    "points; a scale of over 21 values was first reduced to 21 of its quantiles.",
    "rating_level": "Each rater had their own level and spread on the scale.",
    "tie_threshold": "Where raters could tie, a choice tied with the next unless its noisy log "
    "score led by a learned threshold.",
    "rater_threshold": "Each rater had their own threshold.",
}
_VALIDATED = ("layout_size", "axis_decay", "feature_share")
_ALIGNMENTS = {
    "rotate": "were aligned by Procrustes rotation, and each was",
    "permute": "were aligned by swapping and flipping axes, and each was",
    "rotate about zero": "were aligned by Procrustes rotation about the origin, and each was",
    "permute about zero": "were aligned by swapping and flipping axes, and each was",
    "reorder": "were aligned by swapping axes, and each was",
    "none": "were left unaligned, and each was",
}


def in_words(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def task_counts(data: Rankings) -> dict[str, int]:
    counts, is_partial = Counter[str](), data.n_choices < data.tuple_sizes - 2
    for task, rows in by_task(data.tasks):
        n_top = int(is_partial[rows].sum()) * (task.is_ordered and task.has_head)
        counts.update({task.noun: len(rows) - n_top, f"top-r {task.noun}": n_top})
    return +counts


def methods_paragraph(fit: Posterior) -> str:
    if "for_rater" in fit.settings:
        return "[These are one rater's draws. Take the methods from the report of the whole fit.]"
    data = fit.data
    low, high = data.tuple_sizes.min(), data.tuple_sizes.max()
    dim = fit.mean_coordinates().sizes["dim"]
    space = (
        f"on {dim} axes with learned {'levels' if fit.model.axes == SPARSE else 'scales'}"
        if fit.model.dim == AUTO
        else f"in {counted(dim, 'dimension')}"
    )
    answers = in_words(f"{count:,} {task}" for task, count in task_counts(data).items())
    sentences = [
        f"We embedded {len(data.items):,} items {space} from "
        f"{answers} by similarity, in tuples of {low if low == high else f'{low} to {high}'} items "
        f"(any head included), using bayes_infotuple {fit.versions['bayes-infotuple']}.",
    ]
    if doubt_about(fit.settings):
        sentences.append("[Describe the likelihood of your own PyMC model here.]")
    else:
        sentences += _response(fit)
    if fit.settings.get("external"):
        sentences.append("[Describe the priors and the sampler of your own PyMC model here.]")
    elif fit.settings.get("centre", "map") == "map":
        sentences += _priors(fit)
    return " ".join([*sentences, *inference_sentences(fit)])


def _response(fit: Posterior) -> list[str]:
    model, response, draws = fit.model, kind_of(fit).response, draws_of(fit)
    distance = {2.0: "Euclidean", 1.0: "city-block"}.get(
        response.power, f"Minkowski (p = {response.power:g})"
    )
    tasks = [task for task, _ in by_task(fit.data.tasks)]
    has_head = any(task.has_head for task in tasks)
    scored, whence = ("an item", " from the head") if has_head else ("a pair", "")
    measure = f"by its {distance} distance{whence}"
    if response.is_dot:
        measure = "where x.y is the dot product of the two items' coordinates"
    sentences = [
        f"Answers followed {response.rule.description}, in which {scored}'s score was "
        f"{response.scorer.formula}, {measure}"
        + f", with mu = {model.mu:g}" * (model.similarity == "power")
        + ".",
        *(task.method for task in tasks if task.method),
        *(sentence for habit, sentence in _HABITS.items() if habit in draws.habits.values),
        *["With probability lapse, an answer was a uniform guess."] * (model.lapse != 0),
        *(sentence for spread, sentence in _EXTENSIONS.items() if spread in model.priors),
    ]
    if model.metric is not None:
        sentences.append(
            f"The prior mean of LL' gave a weight of {model.metric_weight:g} to a metric learned "
            "beforehand."
        )
    for name, values in {
        "sharpness": draws.sharpness,
        "lapse": draws.lapse,
        **draws.parameters,
    }.items():
        if (values[0] or name != "lapse") and not np.ptp(values):
            is_tuned = name == "sharpness" and validates_sharpness(model, fit.data)
            how = " by cross-validation" * (is_tuned and fit.settings.get("centre") == "map")
            sentences.append(f"The {name} was set to {values[0]:.3g}{how}.")
    return sentences


def _priors(fit: Posterior) -> list[str]:
    model, is_point = fit.model, not kind_of(fit).has_coordinate_draws
    tuned = ("coordinates", "sharpness", *(_VALIDATED if model.dim == AUTO else ()))
    used = [name for name in model.priors if not is_point or name in tuned]
    priors = "; ".join(f"{name} ~ {model.priors[name]}" for name in used)
    sentences = [f"Priors were: {priors}."] * bool(used)
    if model.axes == SPARSE:
        sentences.append(description_of(model))
    if model.coordinate_prior is not None:
        normal = "a normal approximation to " * is_point
        sentences.append(
            f"The coordinates' prior was {normal}{model.coordinate_prior} [describe it]."
        )
    validated = [name for name in used if name in _VALIDATED]
    if is_point and model.dim == AUTO and can_validate(fit.data):
        sentences.append(f"The {' and '.join(validated)} were set by cross-validation.")
    else:
        validated = []
    if model.dim == AUTO and not is_point and alignment_of(model) == "permute":
        sentences.append("Each axis's rank was uniform between 0 and the number of axes.")
    for name in ("feature_share", "feature_focus"):
        if is_point and name in model.priors and name not in validated:
            sentences.append(f"The {name} was set to {typical_value(model, name):.3g}.")
    return sentences + _sources(model)


def _sources(model: ModelSpec) -> list[str]:
    if model.features is None or not (encoders := encoders_of(model.features.columns)):
        return []
    return [f"The features included the items' vectors from {' and '.join(encoders)}."] + [
        "Each source of features had a learned share of that variance, the softmax of normals "
        "with sd 2."
    ] * (len(sources_of(model)) > 1)


def inference_sentences(fit: Posterior) -> list[str]:
    kind, diagnosis = kind_of(fit), fit.diagnose(progressbar=False)
    sentences = [kind.describe(fit.settings, fit.versions)]
    if (table := diagnosis.table) is not None:
        sentences.append(
            f"Over {len(table):,} monitored distances and parameters, the largest R-hat was "
            f"{table.r_hat.max():.3f} and the smallest bulk effective sample size was "
            f"{table.ess_bulk.min():,.0f} (ArviZ; Vehtari et al., 2021)."
        )
    if "diverging" in (stats := kind.groups.get("sample_stats", xr.Dataset())):
        sentences.append(f"There were {int(stats['diverging'].sum()) or 'no'} divergences.")
    if not diagnosis.ok:
        sentences.append("The fit did not pass its convergence checks.")
    if kind.has_coordinate_draws:
        aligned = _ALIGNMENTS[alignment_of(fit.model)]
        size = "length" if kind.response.is_dot else "distance"
        sentences.append(f"For display, draws {aligned} divided by its root-mean-square {size}.")
    return sentences
