"""Priors, written with PyMC's names but usable without importing it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from bayes_infotuple._support.checks import finite_number, one_of, positive_number

# Each family's parameters, and its SciPy twin.
_FAMILIES: dict[str, tuple[tuple[str, ...], Callable[..., Any]]] = {
    "Normal": (("sigma",), lambda sigma: stats.norm(scale=sigma)),
    "LogNormal": (("mu", "sigma"), lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu))),
    "Gamma": (("alpha", "beta"), lambda alpha, beta: stats.gamma(alpha, scale=1 / beta)),
    "HalfNormal": (("sigma",), lambda sigma: stats.halfnorm(scale=sigma)),
    "Exponential": (("lam",), lambda lam: stats.expon(scale=1 / lam)),
    "Beta": (("alpha", "beta"), lambda alpha, beta: stats.beta(alpha, beta)),
}


@dataclass(frozen=True, init=False, repr=False)
class Prior:
    """A prior distribution, by its PyMC name and parameters.

    ``coordinates`` takes ``Normal(sigma)``; ``sharpness`` and the raters' spreads take
    ``LogNormal(mu, sigma)``, ``Gamma(alpha, beta)``, ``HalfNormal(sigma)`` or
    ``Exponential(lam)``; ``lapse`` and ``feature_share`` take ``Beta(alpha, beta)``. For anything
    else, put `TupleRanking` in a PyMC model of your own.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> bi.Prior("Gamma", alpha=4, beta=2)
    Gamma(alpha=4, beta=2)
    """

    distribution: str
    _values: tuple[float, ...]

    def __init__(self, distribution: str, **parameters: float) -> None:
        names = _FAMILIES[one_of("a prior's distribution", distribution, _FAMILIES)][0]
        if distribution == "Normal" and parameters.get("mu") == 0:
            del parameters["mu"]
        if set(parameters) != set(names):
            raise ValueError(
                f"a {distribution} prior takes {' and '.join(names)}, "
                f"but got {' and '.join(parameters) or 'nothing'}"
            )
        values = tuple(
            (finite_number if name == "mu" else positive_number)(
                f"the {distribution} prior's {name}", parameters[name]
            )
            for name in names
        )
        object.__setattr__(self, "distribution", distribution)
        object.__setattr__(self, "_values", values)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(_FAMILIES[self.distribution][0], self._values, strict=True))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen SciPy one."""
        return _FAMILIES[self.distribution][1](*self._values)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value:g}" for name, value in self.parameters.items())
        return f"{self.distribution}({arguments})"


DEFAULT_PRIORS = {
    "coordinates": Prior("Normal", sigma=1),
    "sharpness": Prior("LogNormal", mu=0.5, sigma=0.75),
    "lapse": Prior("Beta", alpha=1, beta=9),
    "sharpness_spread": Prior("HalfNormal", sigma=0.3),
    "lapse_spread": Prior("Gamma", alpha=4, beta=2),
    "weight_spread": Prior("HalfNormal", sigma=1),
    "offset_spread": Prior("HalfNormal", sigma=0.5),
    "feature_share": Prior("Beta", alpha=3, beta=1),
}

# Alignment assumes that rotating a layout leaves its prior unchanged, hence Normal alone.
_ALLOWED = dict.fromkeys(DEFAULT_PRIORS, ("LogNormal", "Gamma", "HalfNormal", "Exponential")) | {
    "coordinates": ("Normal",),
    "lapse": ("Beta",),
    "feature_share": ("Beta",),
}


def checked_scale(name: str, value: float) -> float:
    """Far outside this range, scores and squared distances overflow."""
    if not 1e-30 <= value <= 1e30:
        raise ValueError(f"{name} must lie between 1e-30 and 1e30, not {value:g}")
    return value


def as_prior(variable: str, prior: Any) -> Prior:
    """Check a `Prior`, or its form in a TOML file, against what ``variable`` can take."""
    one_of("a prior's variable", variable, _ALLOWED)
    if isinstance(prior, dict) and "distribution" in prior:
        prior = Prior(**prior)
    if not isinstance(prior, Prior):
        example = DEFAULT_PRIORS[variable]
        raise ValueError(
            f"the prior of {variable} must name a distribution and its parameters, "
            f"like Prior({example.distribution!r}, {repr(example).partition('(')[2]}; got {prior!r}"
        )
    one_of(f"the prior of {variable}", prior.distribution, _ALLOWED[variable])
    if prior != DEFAULT_PRIORS[variable]:
        with np.errstate(all="ignore"):
            upper = prior.to_scipy().ppf(0.9)
        checked_scale(f"the 90th percentile of the prior of {variable}", upper)
    return prior
