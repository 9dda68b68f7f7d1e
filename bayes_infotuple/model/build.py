"""From a specification and rankings to a PyMC model."""

from typing import Any

import numpy as np
import pymc as pm

from bayes_infotuple.data.rankings import Rankings, require_rankings
from bayes_infotuple.model.distribution import TupleRanking
from bayes_infotuple.model.spec import ModelSpec

# Keeps the direction's own length, which means nothing, away from zero when items are few.
_LENGTH_REPULSION = 25


def build_model(spec: ModelSpec, data: Rankings, *, polar: bool = False) -> pm.Model:
    """The model. ``polar`` gives the same prior in a form that NUTS crosses faster."""
    require_rankings("data", data)

    def variable(name: str, **options: Any) -> Any:
        if name not in spec.priors:
            return getattr(spec, name)
        prior = spec.priors[name]
        return getattr(pm, prior.distribution)(name, **prior.parameters, **options)

    coords = {"item": data.items, "dim": np.arange(spec.dim) + 1}
    with pm.Model(coords=coords, model=None) as model:
        TupleRanking(
            "ranking",
            _polar(spec, len(data.items)) if polar else variable("coordinates", dims=tuple(coords)),
            data,
            likelihood=spec.likelihood,
            mu=spec.mu,
            sharpness=variable("sharpness"),
            lapse=variable("lapse"),
        )
    return model


def direction_length(n_coordinates: int) -> float:
    """The typical length of the polar form's ``direction``."""
    return float(np.sqrt(n_coordinates + 2 * _LENGTH_REPULSION))


def _polar(spec: ModelSpec, n_items: int) -> Any:
    """Normal coordinates as a uniform direction times a chi-distributed size.

    Answers pin a layout's shape far more tightly than its size. As a variable of its own, the
    size gets its own step from the mass matrix, and stops being the slowest direction.
    """
    direction = pm.Normal("direction", dims=("item", "dim"))
    squared_length = (direction**2).sum()
    pm.Potential("length", _LENGTH_REPULSION * pm.math.log(squared_length))
    variance = spec.priors["coordinates"].parameters["sigma"] ** 2
    squared_size = pm.Gamma("squared_size", alpha=n_items * spec.dim / 2, beta=0.5 / variance)
    return direction * pm.math.sqrt(squared_size / squared_length)
