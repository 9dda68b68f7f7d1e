"""MCMC where NUTS would take too long: Langevin chains, kept in float32."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_infotuple._kernels.strips import STRIP
from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import count_fields, whole_number
from bayes_infotuple._support.progress import announce
from bayes_infotuple.inference.mcmc import DEFAULT_MAX_DRAWS, warn_if_slow
from bayes_infotuple.inference.particles import Particles
from bayes_infotuple.inference.pilot import large_modes
from bayes_infotuple.inference.starts import dispersed_starts
from bayes_infotuple.inference.variables import Fitted, check_size, n_parameters, posterior_group
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import AUTO, ModelSpec, axis_count
from bayes_infotuple.posterior.convergence import is_off_temperature, mixing_shortfall
from bayes_infotuple.posterior.groups import sampled_group
from bayes_infotuple.posterior.kinds import Langevin

# From this much `_work` a gradient, NUTS takes over five minutes on two cores.
_LEAST_WORK, _LEAST_PARAMETERS = 1e6, 1000
# Of all chains together: about ten minutes on two cores, and half a gigabyte.
_MOST_WORK_UNASKED, _MOST_VALUES_UNASKED = 2.6e11, 125_000_000
# With fewer than the least, chance alone would put some distance's R-hat above its threshold.
_USUAL_DRAWS, _LEAST_DRAWS = 1000, 450
# Short chains' R-hat and ESS are rough guides.
_MARGIN, _MOST_GROWTH = 1.2, 6
_MOST_DIVERGING, _MOST_HALVINGS = 0.01, 2


class UnsuitedError(Exception):
    """The sampler was chosen unasked, and cannot follow this posterior."""


@dataclass(frozen=True)
class LangevinOptions:
    sampler: str = AUTO
    draws: int | None = None
    max_draws: int | None = None
    tune: int = 500
    chains: int = 4
    thin: int = 5
    n_starts: int = 4

    def __post_init__(self) -> None:
        count_fields(self, "tune", "chains", "thin", "n_starts")
        if self.draws is not None:
            count_fields(self, "draws")
        most = self.max_draws if self.max_draws is not None else self.draws or DEFAULT_MAX_DRAWS
        least = self.draws or _USUAL_DRAWS
        object.__setattr__(self, "max_draws", whole_number("max_draws", most, least))

    @property
    def stored_draws(self) -> int:
        """Counted in float64, and before any are given up to save memory."""
        return self.chains * (self.draws or _USUAL_DRAWS) // 2


def is_large(spec: ModelSpec, data: Rankings) -> bool:
    """A user's own prior, or raters' offsets, may have funnels that only NUTS would report."""
    is_built_in = spec.coordinate_prior is None and "offset_spread" not in spec.priors
    return (
        is_built_in
        and n_parameters(spec, data) >= _LEAST_PARAMETERS
        and _work(spec, data) >= _LEAST_WORK
    )


def _work(spec: ModelSpec, data: Rankings) -> int:
    """For one gradient: each item that an answer shows, once and then once a strip of axes.

    Each item meets each of the features' components once a strip, too.
    """
    n_items = len(data.items)
    n_strips = math.ceil(axis_count(spec, n_items) / STRIP)
    n_components = 0 if spec.features is None else min(n_items, len(spec.features.columns))
    return int(data.tuple_sizes.sum()) * (1 + n_strips) + n_items * n_components * n_strips


def fit_langevin(
    spec: ModelSpec,
    data: Rankings,
    options: LangevinOptions,
    rng: np.random.Generator,
    progressbar: bool,
    known: Sequence[Floats] = (),
) -> Fitted:
    warn_if_slow(spec, data)
    check_size(spec, data, _with_draws(options, spec, data).stored_draws)
    modes = large_modes(spec, data, options.n_starts, rng, known, progressbar)
    options = _with_draws(options, spec := modes.spec, data)
    check_size(spec, data, options.stored_draws)
    chains = Particles(spec, data, dispersed_starts(modes, options.chains, rng), progressbar)
    chains.tune(options.tune)
    chains.sample(draws := options.draws or 0, options.thin)
    halvings, named = 0, replace(options, sampler=Langevin.sampler)
    while True:
        if (is_unstable := _is_unstable(chains.statistics)) and halvings < _MOST_HALVINGS:
            halvings += 1
            chains.halve_steps()
            chains.tune(options.tune)
            chains.sample(draws, chains.thin)
            continue
        if is_unstable and options.sampler == AUTO:
            raise UnsuitedError
        with announce("Aligning the draws", progressbar):
            groups = {"posterior": posterior_group(spec, data, chains.values, rng)}
        groups["sample_stats"] = sampled_group(chains.statistics)
        most = _most_steps(options, spec, data) // (draws * chains.thin)
        if is_unstable or most < 2:
            return Fitted(groups, options=named)
        with announce("Checking convergence", progressbar):
            diagnosis = Langevin(groups, spec).diagnose(data.items)
        if diagnosis.table is None or not (shortfall := mixing_shortfall(diagnosis.table)) > 1:
            return Fitted(groups, diagnosis, named)
        del groups
        factor = math.ceil(min(_MARGIN * shortfall, _MOST_GROWTH, most))
        # Short of a doubling, what is left could never be used.
        chains.lengthen(most if most < 2 * factor else factor)


def _is_unstable(statistics: dict[str, Any]) -> bool:
    """As under answers with no noise, whose posterior has walls."""
    is_diverging = statistics["diverging"].mean() > _MOST_DIVERGING
    return is_diverging or is_off_temperature(statistics["temperature"])


def _with_draws(options: LangevinOptions, spec: ModelSpec, data: Rankings) -> LangevinOptions:
    room = _MOST_VALUES_UNASKED // (options.chains * n_parameters(spec, data))
    usual = int(np.clip(room // 50 * 50, _LEAST_DRAWS, _USUAL_DRAWS))
    return replace(options, draws=options.draws or usual)


def _most_steps(options: LangevinOptions, spec: ModelSpec, data: Rankings) -> int:
    """For each chain."""
    most = (options.max_draws or 0) * options.thin
    if options.max_draws != DEFAULT_MAX_DRAWS:
        return most
    return min(most, int(_MOST_WORK_UNASKED / options.chains / _work(spec, data)))
