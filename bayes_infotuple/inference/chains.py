"""Chains of this package's model. One compiled sampler serves every size of a kind of model."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayes_infotuple._compat import import_arviz_quietly
from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import next_seed
from bayes_infotuple.inference.sampler import Sampler
from bayes_infotuple.inference.twin import TwinDensity, has_twin, twin_arrays
from bayes_infotuple.inference.variables import ChainStart, point_at, values_at
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.habits import HabitPrior
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.raters import modelled_raters
from bayes_infotuple.model.spec import AUTO, ModelSpec, editions_of, response_of
from bayes_infotuple.model.terms import terms_of
from bayes_infotuple.parts.compiling import own_graphs
from bayes_infotuple.response.rule import Twinned

COMPILING = "Compiling the model, which is slow only the first time"


class Chains(NamedTuple):
    """Arrays (chain, draw, ...), without the tuning steps and not yet aligned."""

    values: dict[str, Floats]
    statistics: dict[str, Any]
    ends: list[ChainStart]

    def resumed(self, rng: np.random.Generator) -> list[ChainStart]:
        return [end._replace(seed=next_seed(rng)) for end in self.ends]

    def followed_by(self, more: "Chains") -> "Chains":
        values, statistics = (
            {name: np.concatenate([ours[name], theirs[name]], axis=1) for name in ours}
            for ours, theirs in zip(self[:2], more[:2], strict=True)
        )
        return Chains(values, statistics, more.ends)


def sample_chains(
    spec: ModelSpec, data: Rankings, starts: Sequence[ChainStart], **options: Any
) -> Chains:
    """One chain per start. The options are those of `run_nuts`."""
    sampler = compile_model(spec, data)
    prior = layouts_of(spec, data.items)
    points = [point_at(spec, data, start, polar=True) for start in starts]
    arrays = model_arrays(spec, data, points[0])
    if prior.least_tree_depth:
        options["mindepth"] = min(prior.least_tree_depth, options["maxdepth"])
    draws, statistics = sampler.sample(points, [start.seed for start in starts], arrays, **options)
    lasts = {name: x[:, -1].copy() for name, x in draws.items()}
    values, ends = values_at(spec, data, points[0] | draws), []
    for chain, start in enumerate(starts):
        point = points[chain] | {name: x[chain] for name, x in lasts.items()}
        last = point | {name: x[chain, -1].copy() for name, x in values.items()}
        named = {name: last[name] for name in start._fields if name in last}
        shared = {name: last[name] for name in spec.learned if name not in named}
        ends.append(start._replace(shared=shared, point=point, **named))
    return Chains(values, statistics, ends)


def model_arrays(spec: ModelSpec, data: Rankings, point: dict[str, Any]) -> dict[str, Any]:
    """All that the compiled model is given, by name. A point holds its constants."""
    prior, n_raters = layouts_of(spec, data.items), len(modelled_raters(spec, data))
    sizes = {"item": len(data.items), "dim": prior.n_axes, "rater": n_raters}
    return sizes | answer_arrays(spec, data) | prior.arrays | point


@dataclasses.dataclass(frozen=True)
class _Kind:
    """A model, which equals any other that the same compiled graph would serve."""

    key: tuple[Any, ...]
    spec: ModelSpec = dataclasses.field(compare=False)
    data: Rankings = dataclasses.field(compare=False)


def compile_model(spec: ModelSpec, data: Rankings) -> Sampler:
    """For answers like these. What is compiled is kept for the process."""
    import_arviz_quietly()  # before nutpie or PyMC does
    if has_twin(spec, data):
        return Sampler(TwinDensity(spec))
    response = response_of(spec)
    sizes: dict[str, Any] = {"features": None, "metric": None, "max_dim": None}
    sizes["dim"] = AUTO if spec.dim == AUTO else 2
    terms = terms_of(spec, data, habits := HabitPrior.of(spec, data))
    if is_fused := all(term.is_fused for term in terms.values()):
        sizes |= {"likelihood": "plackett-luce", "similarity": "power", "mu": ModelSpec.mu}
    # A rule without a twin is a graph in the shape of these very answers.
    answers = None if is_fused or isinstance(response.rule, Twinned) else object()
    key = (
        dataclasses.replace(spec, **sizes),
        editions_of(spec),
        tuple((name, term.identity) for name, term in terms.items()),
        tuple(habits.noise_shapes),
        layouts_of(spec, data.items).identity,
        answers,
    )
    with own_graphs():
        return _compiled(_Kind(key, spec, data))


@lru_cache(maxsize=16)
def _compiled(kind: _Kind) -> Sampler:
    from bayes_infotuple.inference.density import CompiledDensity
    from bayes_infotuple.model.build import build_model

    return Sampler(CompiledDensity(build_model(kind.spec, kind.data, "polar")))


def answer_arrays(spec: ModelSpec, data: Rankings) -> dict[str, Any]:
    """What `compile_model`'s density takes of the answers, by name."""
    if has_twin(spec, data):
        return twin_arrays(spec, data)
    from bayes_infotuple.model import build

    return build.answer_arrays(spec, data)
