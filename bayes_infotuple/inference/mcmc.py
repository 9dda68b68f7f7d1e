"""The exact posterior, by NUTS."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import procrustes

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import next_seed, share, whole_number
from bayes_infotuple._support.progress import announce, progress_bar
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.inference.point import Modes, find_modes
from bayes_infotuple.inference.sampler import Chains, ChainStart, sampler_for
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.posterior.alignment import align
from bayes_infotuple.posterior.groups import Groups, sampled_group

# An optimum within this many nats of the best could hold real posterior mass.
_COMPETITIVE_NATS = 5.0
_SAME_LAYOUT_DISPARITY = 1e-3
_JITTER = 0.15
# Subset sums per gradient, over all distinct queries, at which a chain fit takes many minutes.
_SLOW_CHAIN_WORK = 1_000_000


@dataclass(frozen=True)
class McmcOptions:
    draws: int = 1000
    tune: int = 500
    chains: int = 4
    target_accept: float = 0.8
    # Rotation is free, so an uncapped trajectory runs on long after the distances have mixed.
    max_treedepth: int = 6
    n_starts: int = 8

    def __post_init__(self) -> None:
        for name in ("draws", "tune", "chains", "n_starts"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 1))
        depth = whole_number("max_treedepth", self.max_treedepth, 1, 15)
        object.__setattr__(self, "max_treedepth", depth)
        object.__setattr__(self, "target_accept", share("target_accept", self.target_accept))


def fit_mcmc(
    spec: ModelSpec,
    data: Rankings,
    options: McmcOptions,
    rng: np.random.Generator,
    progressbar: bool,
    known: Sequence[Floats] = (),
) -> Groups:
    warn_if_slow(spec, data)
    modes = find_modes(spec, data, options.n_starts, rng, known=known, progressbar=progressbar)
    starts = dispersed_starts(modes, options.chains, rng)
    return as_groups(run_chains(spec, data, starts, options, progressbar), data)


def run_chains(
    spec: ModelSpec,
    data: Rankings,
    starts: Sequence[ChainStart],
    options: McmcOptions,
    progressbar: bool,
) -> Chains:
    with announce("Compiling the model", progressbar):
        sampler = sampler_for(spec, len(data.items))
    steps = len(starts) * (options.tune + options.draws)
    with progress_bar(f"Sampling {len(starts)} chains", steps, progressbar) as report:
        return sampler.run(
            data,
            starts,
            draws=options.draws,
            tune=options.tune,
            report=report if progressbar else None,
            target_accept=options.target_accept,
            maxdepth=options.max_treedepth,
        )


def as_groups(chains: Chains, data: Rankings) -> Groups:
    values = {**chains.values, "coordinates": align(chains.values["coordinates"])}
    return {
        "posterior": sampled_group(values, data.items),
        "sample_stats": sampled_group(chains.statistics),
    }


def dispersed_starts(modes: Modes, chains: int, rng: np.random.Generator) -> list[ChainStart]:
    """Share the chains among the distinct competitive optima, so that R-hat can see them."""
    layouts: list[Floats] = []
    for optimum in modes.optima:
        is_competitive = optimum.loss <= modes.optima[0].loss + _COMPETITIVE_NATS
        if is_competitive and not any(_same(optimum.coordinates, seen) for seen in layouts):
            layouts.append(optimum.coordinates)

    def jittered(layout: Floats) -> ChainStart:
        coordinates = rng.normal(layout, _JITTER * max(float(layout.std()), 0.1))
        sharpness = modes.sharpness * rng.lognormal(sigma=2 * _JITTER)
        return ChainStart(coordinates, sharpness, modes.lapse, next_seed(rng))

    return [jittered(layouts[chain % len(layouts)]) for chain in range(chains)]


def _same(layout: Floats, other: Floats) -> bool:
    if not (np.ptp(layout, axis=0).any() and np.ptp(other, axis=0).any()):
        return True
    return bool(procrustes(layout, other)[2] < _SAME_LAYOUT_DISPARITY)


def warn_if_slow(spec: ModelSpec, data: Rankings) -> None:
    if spec.likelihood != "chain":
        return
    sizes = data.tuple_sizes[np.unique(data.query_ids, return_index=True)[1]] - 1
    if (2.0**sizes * sizes**2).sum() > _SLOW_CHAIN_WORK:
        warnings.warn(
            f"this fit will be slow: the chain likelihood sums over every order of {len(sizes):,} "
            f"queries with up to {sizes.max()} body items at each step. "
            "likelihood='plackett-luce' is many times faster.",
            stacklevel=4,
        )
