"""A methods paragraph that says what was done to get a fit, and claims nothing more."""

import numpy as np
import xarray as xr

from bayes_infotuple._support.checks import counted
from bayes_infotuple.data.rankings import ODD, RANK, SELECT, Rankings
from bayes_infotuple.inference.point import validates_sharpness
from bayes_infotuple.model.spec import typical_value
from bayes_infotuple.posterior.posterior import Posterior, draws_of, stored_groups

_LIKELIHOODS = {
    "plackett-luce": "a Plackett-Luce model",
    "chain": "the tuple response model of Canal et al. (2020), normalised over all orders",
}
_TASKS = {
    SELECT: "An unordered pick's probability was summed over its orders.",
    ODD: "An item was the odd one out in proportion to the score of the other two as a pair.",
}
_EXTENSIONS = {
    "sharpness_spread": "Each rater had a sharpness and a lapse rate, normal around the shared "
    "ones on the log and logit scales, with learned spreads.",
    "weight_spread": "Each also weighted the dimensions' squared distances log-normally.",
    "offset_spread": "Each also moved every item by a normal offset, whose sd was offset_spread "
    "times that of the coordinates.",
    "feature_share": "Coordinates were the items' centred features times a matrix L, plus normal "
    "residuals; the features' share of their prior variance was feature_share.",
}
_CENTRES = {
    "map": "the posterior mode of the coordinates",
    "triplets": "the posterior mode of the coordinates given adjacent triplets",
    "mds": "a low-rank probabilistic MDS embedding of adjacent triplets",
    "mds-exact": "a probabilistic MDS embedding of adjacent triplets",
}


def task_counts(data: Rankings) -> dict[str, int]:
    is_full = data.n_choices == data.tuple_sizes - 2
    counts = {
        "rankings": (data.tasks == RANK) & is_full,
        "top-r rankings": (data.tasks == RANK) & ~is_full,
        "unordered picks": data.tasks == SELECT,
        "odd-one-out choices": data.tasks == ODD,
    }
    return {task: int(rows.sum()) for task, rows in counts.items() if rows.any()}


def methods_paragraph(fit: Posterior) -> str:
    if "for_rater" in fit.settings:
        return "[These are one rater's draws. Take the methods from the report of the whole fit.]"
    data, model = fit.data, fit.model
    low, high = data.tuple_sizes.min(), data.tuple_sizes.max()
    dim = fit.mean_coordinates().sizes["dim"]
    answers = " and ".join(f"{count:,} {task}" for task, count in task_counts(data).items())
    sentences = [
        f"We embedded {len(data.items):,} items in {counted(dim, 'dimension')} from "
        f"{answers} by similarity, in tuples of {low if low == high else f'{low} to {high}'} items "
        f"(any head included), using bayes_infotuple {fit.versions['bayes-infotuple']}.",
        f"Answers followed {_LIKELIHOODS[model.likelihood]}, in which an item at distance d from "
        f"the head has the score (d² + {model.mu:g})^(-sharpness).",
        *(sentence for task, sentence in _TASKS.items() if task in data.tasks),
    ]
    if model.lapse != 0:
        sentences.append("With probability lapse, an answer was a uniform guess.")
    sentences += [sentence for spread, sentence in _EXTENSIONS.items() if spread in model.priors]
    if model.metric is not None:
        sentences.append(
            f"The prior mean of LL' gave a weight of {model.metric_weight:g} to a metric learned "
            "beforehand."
        )
    if fit.settings.get("external"):
        sentences.append("[Describe the priors and the sampler of your own PyMC model here.]")
    elif fit.settings.get("centre", "map") == "map":
        fixed = ("lapse", "feature_share") if fit.method == "gaussian" else ()
        used = [name for name in model.priors if name not in fixed]
        priors = "; ".join(f"{name} ~ {model.priors[name]}" for name in used)
        sentences.append(f"Priors were: {priors}.")
        if fixed and model.features is not None:
            share = typical_value(model, "feature_share")
            sentences.append(f"The feature_share was set to {share:.3g}.")
    draws = draws_of(fit)
    for name in ("sharpness", "lapse"):
        values = getattr(draws, name)
        if values[0] and not np.ptp(values):
            is_tuned = name == "sharpness" and validates_sharpness(model, data)
            how = " by cross-validation" * (is_tuned and fit.settings.get("centre") == "map")
            sentences.append(f"The {name} was set to {values[0]:.3g}{how}.")
    return " ".join([*sentences, *_inference(fit)])


def references(fit: Posterior) -> list[str]:
    if fit.method != "gaussian" and fit.model.likelihood != "chain":
        return []
    return [
        "Canal, G., Fenu, S. and Rozell, C. (2020). Active Ordinal Querying for Tuplewise "
        "Similarity Learning. AAAI 2020. arXiv:1910.04115."
    ]


def _inference(fit: Posterior) -> list[str]:
    diagnosis, versions = fit.diagnose(progressbar=False), fit.versions
    failed = [] if diagnosis.ok else ["The fit did not pass its convergence checks."]
    if fit.method == "gaussian":
        approximation = (
            f"Distances were approximated as independent normals (sd {fit.sigma:.3g}, folded at "
            f"zero) around {_CENTRES[fit.settings['centre']]}, following Canal et al. (2020)."
        )
        return [approximation, *failed]
    sizes = stored_groups(fit)["posterior"].sizes
    if fit.method == "advi":
        how = (
            f"The posterior was approximated by ADVI in PyMC {versions['pymc']}, with "
            f"{draws_of(fit).n_draws:,} draws."
        )
    elif fit.settings.get("external"):
        how = f"We kept {sizes['chain']} chains of {sizes['draw']:,} draws."
    else:
        how = (
            f"We sampled {sizes['chain']} chains of {sizes['draw']:,} draws, after "
            f"{fit.settings['tune']:,} tuning steps, with NUTS (PyMC {versions['pymc']}, nutpie "
            f"{versions['nutpie']}; maximum tree depth {fit.settings['max_treedepth']})."
        )
    sentences = [how]
    if sizes["draw"] > fit.settings.get("draws", sizes["draw"]):
        sentences.append(
            f"Chains began at {fit.settings['draws']:,} draws, and were tuned again and lengthened "
            "while R-hat or the effective sample size fell short."
        )
    if (table := diagnosis.table) is not None:
        sentences.append(
            f"Over {len(table):,} monitored distances and parameters, the largest R-hat was "
            f"{table.r_hat.max():.3f} and the smallest bulk effective sample size was "
            f"{table.ess_bulk.min():,.0f} (ArviZ)."
        )
    if "diverging" in (stats := stored_groups(fit).get("sample_stats", xr.Dataset())):
        sentences.append(f"There were {int(stats['diverging'].sum()) or 'no'} divergences.")
    has_axes = fit.model.raters == "individual"
    display = (
        f"For display, draws were aligned by "
        f"{'swapping and flipping axes' if has_axes else 'Procrustes rotation'}, and each was "
        "divided by its root-mean-square distance."
    )
    return [*sentences, *failed, display]
