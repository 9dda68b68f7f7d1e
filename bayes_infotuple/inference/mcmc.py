"""The exact posterior, by NUTS."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import count_fields, share, whole_number
from bayes_infotuple._support.progress import announce, progress_bar
from bayes_infotuple.inference.chains import COMPILING, Chains, compile_model, sample_chains
from bayes_infotuple.inference.starts import dispersed_starts, modes_of
from bayes_infotuple.inference.variables import (
    ChainStart,
    Fitted,
    check_size,
    n_parameters,
    posterior_group,
)
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import ModelSpec, response_of
from bayes_infotuple.posterior.convergence import Diagnosis, mixing_shortfall
from bayes_infotuple.posterior.groups import Groups, sampled_group
from bayes_infotuple.posterior.kinds import Mcmc

DEFAULT_MAX_DRAWS = 8000
_MOST_VALUES_UNASKED = 50_000_000
# Short chains' R-hat and ESS are rough guides, so a shortfall may be overstated by this much.
_HOPE = 2.0
# Aiming a little past the thresholds saves tuning once more.
_MARGIN = 1.2


@dataclass(frozen=True)
class McmcOptions:
    draws: int = 1000
    max_draws: int | None = None
    tune: int = 500
    chains: int = 4
    target_accept: float = 0.8
    # Rotation is free, so an uncapped trajectory runs on long after the distances have mixed.
    max_treedepth: int = 6
    n_starts: int = 8

    def __post_init__(self) -> None:
        count_fields(self, "draws", "tune", "chains", "n_starts")
        most = self.draws if self.max_draws is None else self.max_draws
        object.__setattr__(self, "max_draws", whole_number("max_draws", most, self.draws))
        depth = whole_number("max_treedepth", self.max_treedepth, 1, 15)
        object.__setattr__(self, "max_treedepth", depth)
        object.__setattr__(self, "target_accept", share("target_accept", self.target_accept))

    @property
    def stored_draws(self) -> int:
        return self.chains * self.draws

    @classmethod
    def given(cls, **options: Any) -> "McmcOptions":
        """Only a user who names no number of draws gets more of them unasked."""
        if "draws" not in options:
            options.setdefault("max_draws", DEFAULT_MAX_DRAWS)
        return cls(**options)


def fit_mcmc(
    spec: ModelSpec,
    data: Rankings,
    options: McmcOptions,
    rng: np.random.Generator,
    progressbar: bool,
    known: Sequence[Floats] = (),
) -> Fitted:
    warn_if_slow(spec, data)
    check_size(spec, data, options.stored_draws)
    modes = modes_of(spec, data, options.n_starts, rng, known=known, progressbar=progressbar)
    check_size(spec := modes.spec, data, options.stored_draws)
    starts = dispersed_starts(modes, options.chains, rng)
    chains = run_chains(spec, data, starts, options, progressbar)
    while True:
        groups = as_groups(spec, data, chains, rng)
        drawn, most = groups["posterior"].sizes["draw"], _most_draws(spec, data, options)
        if most <= drawn:
            return Fitted(groups)
        with announce("Checking convergence", progressbar):
            diagnosis = Mcmc(groups, spec).diagnose(data.items)
        if not (more := _further_draws(diagnosis, drawn, most, options.draws)):
            return Fitted(groups, diagnosis)
        # nutpie cannot resume, but a chain that is already in place tunes sooner.
        again = replace(options, draws=more, max_draws=None, tune=(options.tune + 1) // 2)
        starts = chains.resumed(rng)
        why = f"Not yet converged; sampling {more:,} more draws a chain"
        chains = chains.followed_by(run_chains(spec, data, starts, again, progressbar, why))


def _most_draws(spec: ModelSpec, data: Rankings, options: McmcOptions) -> int:
    room = _MOST_VALUES_UNASKED // (options.chains * n_parameters(spec, data))
    return min(options.max_draws or 0, room)


def _further_draws(diagnosis: Diagnosis, drawn: int, most: int, block: int) -> int:
    """What R-hat and ESS call for, up to a doubling, if the limit leaves hope of passing."""
    table = diagnosis.table
    if table is None or not (shortfall := mixing_shortfall(table)) > 1:
        return 0
    if shortfall > _HOPE * most / drawn:
        # One long stay in a minor mode can make a first run look hopeless.
        return min(drawn, most - drawn) if drawn == block and math.isfinite(shortfall) else 0
    blocks = math.ceil(drawn * (_MARGIN * shortfall - 1) / block)
    return min(blocks * block, drawn, most - drawn)


def run_chains(
    spec: ModelSpec,
    data: Rankings,
    starts: Sequence[ChainStart],
    options: McmcOptions,
    progressbar: bool,
    description: str = "",
) -> Chains:
    with announce(COMPILING, progressbar):
        compile_model(spec, data)
    steps = len(starts) * (options.tune + options.draws)
    with progress_bar(
        description or f"Sampling {len(starts)} chains", steps, progressbar
    ) as report:
        return sample_chains(
            spec,
            data,
            starts,
            draws=options.draws,
            tune=options.tune,
            report=report,
            target_accept=options.target_accept,
            maxdepth=options.max_treedepth,
        )


def as_groups(spec: ModelSpec, data: Rankings, chains: Chains, rng: np.random.Generator) -> Groups:
    return {
        "posterior": posterior_group(spec, data, chains.values, rng),
        "sample_stats": sampled_group(chains.statistics),
    }


def warn_if_slow(spec: ModelSpec, data: Rankings) -> None:
    sizes = data.tuple_sizes[np.unique(data.query_ids, return_index=True)[1]] - 1
    if why := response_of(spec).rule_for(data.bodies.shape[1]).slowness(sizes):
        warnings.warn(f"this fit will be slow: {why}", stacklevel=5)
