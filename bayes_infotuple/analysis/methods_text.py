"""A methods paragraph that says what was done to get a fit, and claims nothing more."""

import numpy as np
import xarray as xr

from bayes_infotuple.inference.point import validates_sharpness
from bayes_infotuple.posterior.posterior import Posterior, draws_of, stored_groups

_LIKELIHOODS = {
    "plackett-luce": "a Plackett-Luce model",
    "chain": "the tuple response model of Canal et al. (2020), normalised over all orders",
}
_CENTRES = {
    "map": "the posterior mode of the coordinates",
    "triplets": "the posterior mode of the coordinates given adjacent triplets",
    "mds": "a low-rank probabilistic MDS embedding of adjacent triplets",
    "mds-exact": "a probabilistic MDS embedding of adjacent triplets",
}


def methods_paragraph(fit: Posterior) -> str:
    data, model = fit.data, fit.model
    low, high = data.tuple_sizes.min() - 1, data.tuple_sizes.max() - 1
    dim = fit.mean_coordinates().sizes["dim"]
    sentences = [
        f"We embedded {len(data.items):,} items in {dim} dimension{'s' * (dim > 1)} from "
        f"{len(data):,} rankings of {low if low == high else f'{low} to {high}'} items by their "
        f"similarity to a head item, using bayes_infotuple {fit.versions['bayes-infotuple']}.",
        f"Rankings followed {_LIKELIHOODS[model.likelihood]}, in which an item at distance d from "
        f"the head has the score (d² + {model.mu:g})^(-sharpness).",
    ]
    if model.lapse != 0:
        sentences.append("With probability lapse, a ranking was a uniform guess.")
    if fit.settings.get("external"):
        sentences.append("[Describe the priors and the sampler of your own PyMC model here.]")
    elif fit.settings.get("centre", "map") == "map":
        used = [n for n in model.priors if fit.method != "gaussian" or n != "lapse"]
        priors = "; ".join(f"{name} ~ {model.priors[name]}" for name in used)
        sentences.append(f"Priors were: {priors}.")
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
    diagnosis, versions = fit.diagnose(), fit.versions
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
    if (table := diagnosis.table) is not None:
        sentences.append(
            f"Over {len(table):,} monitored distances and parameters, the largest R-hat was "
            f"{table.r_hat.max():.3f} and the smallest bulk effective sample size was "
            f"{table.ess_bulk.min():,.0f} (ArviZ)."
        )
    if "diverging" in (stats := stored_groups(fit).get("sample_stats", xr.Dataset())):
        sentences.append(f"There were {int(stats['diverging'].sum()) or 'no'} divergences.")
    display = (
        "For display, draws were aligned by Procrustes rotation, and each was divided by its "
        "root-mean-square distance."
    )
    return [*sentences, *failed, display]
