"""The table of inference methods, and the one way to run them."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import Seed, did_you_mean, one_of, resolve_seed
from bayes_infotuple._support.threads import single_threaded_blas
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.inference.advi import AdviOptions, fit_advi
from bayes_infotuple.inference.direction import ratings_are_reversed
from bayes_infotuple.inference.gaussian import GaussianOptions, fit_gaussian
from bayes_infotuple.inference.large import LangevinOptions, UnsuitedError, fit_langevin, is_large
from bayes_infotuple.inference.mcmc import McmcOptions, fit_mcmc
from bayes_infotuple.inference.variables import Fitted, n_parameters
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.raters import modelled_raters
from bayes_infotuple.model.spec import AUTO, ModelSpec, response_of
from bayes_infotuple.posterior.coverage import REVERSED
from bayes_infotuple.posterior.groups import MAX_LOG_LIKELIHOOD_BYTES
from bayes_infotuple.posterior.kinds import Langevin
from bayes_infotuple.posterior.posterior import Posterior

_METHODS: dict[str, tuple[Any, Callable[..., Fitted]]] = {
    "mcmc": (McmcOptions, fit_mcmc),
    "gaussian": (GaussianOptions, fit_gaussian),
    "advi": (AdviOptions, fit_advi),
}
_SAMPLERS = {"nuts": _METHODS["mcmc"], Langevin.sampler: (LangevinOptions, fit_langevin)}
_UNSUITED = (
    "the Langevin sampler is unstable on these answers, as it is on any without noise; fitting "
    "again by NUTS, which will take much longer"
)


def _prepared(
    spec: ModelSpec, data: Rankings, method: str, options: Mapping[str, Any]
) -> tuple[Any, Callable[..., Fitted]]:
    """The checked options, and the function that takes them."""
    options, whose = dict(options), f"method={one_of('method', method, _METHODS)!r}"
    options_type, fit = _METHODS[method]
    if method == "mcmc":
        sampler = _asked_for(options.pop("sampler", AUTO), options)
        if sampler == Langevin.sampler:
            options["sampler"] = sampler
        elif sampler == AUTO:
            sampler = Langevin.sampler if is_large(spec, data) else "nuts"
        (options_type, fit), whose = _SAMPLERS[sampler], f"{whose} with sampler={sampler!r}"
    return _checked(options_type, options, whose), fit


def _asked_for(sampler: Any, options: Mapping[str, Any]) -> str:
    """An option that only one sampler has asks for that one."""
    if one_of("sampler", sampler, (AUTO, *_SAMPLERS)) != AUTO:
        return sampler
    if options.keys() & {"target_accept", "max_treedepth"}:
        return "nuts"
    return Langevin.sampler if "thin" in options else AUTO


def _checked(options_type: Any, options: Mapping[str, Any], whose: str) -> Any:
    allowed = [option.name for option in fields(options_type)]
    if unknown := [name for name in options if name not in allowed]:
        if unknown[0] in (setting.name for setting in fields(ModelSpec)):
            raise ValueError(f"{unknown[0]} is the model's: EmbeddingModel({unknown[0]}=...)")
        hint = did_you_mean(unknown[0], [*allowed, "random_seed", "progressbar"])
        raise ValueError(
            f"{unknown[0]} is not an option of {whose}{hint}, which takes "
            f"{', '.join(allowed)}, random_seed and progressbar"
        )
    return getattr(options_type, "given", options_type)(**options)


def saved_bytes(spec: ModelSpec, data: Rankings, method: str, options: Mapping[str, Any]) -> int:
    """About the size of the fit's file, if no chain is lengthened."""
    n_draws = _prepared(spec, data, method, options)[0].stored_draws
    log_likelihood = 8 * n_draws * len(data)
    size = 8 * n_draws * n_parameters(spec, data) + 16 * data.bodies.size
    return size + log_likelihood * (log_likelihood <= MAX_LOG_LIKELIHOOD_BYTES)


def fit_posterior(
    spec: ModelSpec,
    data: Rankings,
    method: str,
    options: Mapping[str, Any],
    random_seed: Seed,
    progressbar: bool,
    known: Sequence[Floats] = (),
) -> Posterior:
    """``known`` layouts, from an earlier fit, compete with the fresh starts."""
    chosen, fit = _prepared(spec, require_rankings("data", data), method, options)
    seed = resolve_seed(random_seed)
    response_of(spec).check_answers(data)
    modelled_raters(spec, data)
    started, rng = time.perf_counter(), np.random.default_rng(seed)
    with single_threaded_blas():
        if is_reversed := ratings_are_reversed(data):
            warnings.warn(REVERSED, stacklevel=3)
        try:
            groups, diagnosis, filled_in = fit(spec, data, chosen, rng, progressbar, known)
        except UnsuitedError:
            groups = {}
    if not groups:
        warnings.warn(_UNSUITED, stacklevel=3)
        by_nuts = {**options, "sampler": "nuts"}
        return fit_posterior(spec, data, method, by_nuts, seed, progressbar, known)
    return Posterior(
        groups,
        data,
        spec,
        method=method,
        # The seed alone would not repeat a fit that began from earlier layouts.
        random_seed=None if len(known) else seed,
        settings=asdict(filled_in or chosen) | ({"ratings_reversed": True} if is_reversed else {}),
        seconds=time.perf_counter() - started,
        chain_diagnosis=diagnosis,
    )
