"""Priors, written with PyMC's names but usable without importing it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from bayes_infotuple._support.checks import finite_number, one_of, positive_number

# Each family's parameters, and its SciPy twin.
_FAMILIES: dict[str, tuple[tuple[str, ...], Callable[..., Any]]] = {
    "Normal": (("mu", "sigma"), stats.norm),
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
    ``Exponential(lam)``; ``lapse`` and ``feature_share`` take ``Beta(alpha, beta)``. The
    parameters of a `Similarity` take any of these, or ``Normal(mu, sigma)``. For another prior on
    the coordinates, write a `CoordinatePrior`.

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
        if distribution == "Normal" and "sigma" in parameters:
            parameters.setdefault("mu", 0)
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
        named = dict(zip(_FAMILIES[self.distribution][0], self._values, strict=True))
        if self.distribution == "Normal" and not named["mu"]:
            del named["mu"]
        return named

    def to_scipy(self) -> Any:
        """The same distribution as a frozen SciPy one."""
        return _FAMILIES[self.distribution][1](*self._values)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value:g}" for name, value in self.parameters.items())
        return f"{self.distribution}({arguments})"


class Transform(NamedTuple):
    """PyMC's way between a variable and the unconstrained one that samplers move."""

    suffix: str
    forward: Callable[[Any], Any]
    backward: Callable[[Any], Any]

    def moved(self, value: float, step: float) -> float:
        return float(self.backward(self.forward(value) + step))


def transform_of(prior: Prior) -> Transform:
    bounded = {
        (-np.inf, np.inf): Transform("", np.asarray, np.asarray),
        (0, np.inf): Transform("_log__", np.log, np.exp),
        (0, 1): Transform("_logodds__", special.logit, special.expit),
    }
    return bounded[_support(prior)]


def unconstrained_logp(prior: Prior, value: float) -> float:
    u, terms = transform_of(prior).forward(value), unconstrained_terms(prior)
    total = terms.constant + terms.linear * u - terms.quadratic * (u - terms.centre) ** 2
    if prior.distribution == "Beta":
        return float(total - terms.softplus * np.logaddexp(0, u))
    return float(total - terms.exponential * value - terms.squared * value**2)


class LogDensity(NamedTuple):
    """Of the unconstrained variable u. Every family's is of the form

    constant + linear u - quadratic (u - centre)^2 - exponential e^u - squared e^2u
    - softplus log(1 + e^u).
    """

    constant: float
    linear: float = 0
    quadratic: float = 0
    centre: float = 0
    exponential: float = 0
    squared: float = 0
    softplus: float = 0


def unconstrained_terms(prior: Prior) -> LogDensity:
    match prior.distribution, prior._values:
        case "Normal" | "LogNormal", (mu, sigma):
            constant = -np.log(sigma * np.sqrt(2 * np.pi))
            return LogDensity(constant, quadratic=0.5 / sigma**2, centre=mu)
        case "Gamma", (alpha, beta):
            constant = alpha * np.log(beta) - special.gammaln(alpha)
            return LogDensity(constant, alpha, exponential=beta)
        case "HalfNormal", (sigma,):
            return LogDensity(-np.log(sigma * np.sqrt(np.pi / 2)), 1, squared=0.5 / sigma**2)
        case "Exponential", (lam,):
            return LogDensity(np.log(lam), 1, exponential=lam)
        case "Beta", (alpha, beta):
            return LogDensity(-special.betaln(alpha, beta), alpha, softplus=alpha + beta)
    raise NotImplementedError(prior)


@cache
def median(prior: Prior) -> float:
    return float(prior.to_scipy().median())


@cache
def _support(prior: Prior) -> Any:
    return prior.to_scipy().support()


def checked_scale(name: str, value: float) -> float:
    """Far outside this range, scores and squared distances overflow."""
    if not 1e-30 <= value <= 1e30:
        raise ValueError(f"{name} must lie between 1e-30 and 1e30, not {value:g}")
    return value
