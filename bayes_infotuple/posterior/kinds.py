"""One class for each kind of posterior, behind the interface that `Posterior` presents."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.model.raters import TRAITS, traits_of
from bayes_infotuple.model.spec import ModelSpec, response_of
from bayes_infotuple.posterior.convergence import Diagnosis, diagnose_chains, diagnose_optimiser
from bayes_infotuple.posterior.draws import CoordinateDraws, DistanceDraws, GaussianDraws
from bayes_infotuple.posterior.groups import DIMS, SAMPLE_DIMS, Groups, habits_in
from bayes_infotuple.response.response import Response

_CENTRES = {
    "map": "the posterior mode of the coordinates",
    "triplets": "the posterior mode of the coordinates given adjacent triplets",
    "mds": "a low-rank probabilistic MDS embedding of adjacent triplets",
    "mds-exact": "a probabilistic MDS embedding of adjacent triplets",
}


class Kind(ABC):
    method: str
    is_exact, has_coordinate_draws = False, True
    # Named only where it is not the method's usual one.
    sampler = ""
    # For the report: the verdict once the diagnostics pass, and why there may be no R-hat.
    success = "the optimiser converged, and this is an approximation"

    def __init__(self, groups: Groups, spec: ModelSpec) -> None:
        self.groups, self.spec = groups, spec

    @property
    def sigma(self) -> float | None:
        return None

    @property
    def without_r_hat(self) -> str:
        return f"R-hat, ESS and LOO do not apply to this {self.method} posterior."

    @cached_property
    def response(self) -> Response:
        curve = (
            self.groups["similarity"]["log_score"].values if "similarity" in self.groups else None
        )
        return replace(response_of(self.spec), saved_curve=curve)

    @property
    @abstractmethod
    def draws(self) -> DistanceDraws: ...

    @property
    @abstractmethod
    def layout_draws(self) -> CoordinateDraws:
        """`layouts` with their response parameters."""

    @abstractmethod
    def sampled(self, what: str) -> xr.Dataset:
        """The posterior group, or an error that says why ``what`` cannot be had."""

    @abstractmethod
    def layouts(self) -> xr.DataArray:
        """Draws of the coordinates, or the one point estimate: a view (sample, item, dim)."""

    @abstractmethod
    def describe(self, settings: Mapping[str, Any], versions: Mapping[str, str]) -> str:
        """How the draws were made, for a methods paragraph."""

    def diagnose(self, items: tuple[str, ...]) -> Diagnosis:
        if "optimiser" in self.groups:
            return diagnose_optimiser(self.method, bool(self.groups["optimiser"]["converged"]))
        problem = "These draws came with no record of their optimiser; check its loss yourself."
        return Diagnosis("Convergence is unknown.", (problem,))


class Sampled(Kind):
    precision: Any = float

    @cached_property
    def draws(self) -> CoordinateDraws:
        """In chain order. A response parameter that the group lacks has its fixed value."""
        group, spec = self.groups["posterior"], self.spec

        def draws_last(name: str) -> Floats:
            if name not in group:
                if name in spec.priors or name in DIMS:
                    raise KeyError(name)
                return np.full(group.sizes["chain"] * group.sizes["draw"], getattr(spec, name))
            values = group[name].transpose(*DIMS.get(name, ()), *SAMPLE_DIMS).to_numpy()
            return values.reshape(*values.shape[:-2], -1)

        names = [name for trait in traits_of(spec) for name in (trait, TRAITS[trait][1])]
        return CoordinateDraws(
            self.response,
            draws_last("sharpness"),
            draws_last("lapse"),
            np.ascontiguousarray(draws_last("coordinates"), self.precision),
            parameters={name: draws_last(name) for name in self.response.similarity.parameters},
            raters=tuple(map(str, group["rater"].to_numpy())) if names else (),
            traits={name: draws_last(name) for name in names},
            habits=habits_in(group, group.sizes["chain"] * group.sizes["draw"]),
        )

    @property
    def layout_draws(self) -> CoordinateDraws:
        return self.draws

    def sampled(self, what: str) -> xr.Dataset:
        return self.groups["posterior"]

    def layouts(self) -> xr.DataArray:
        draws = self.groups["posterior"]["coordinates"].transpose(*SAMPLE_DIMS, "item", "dim")
        coords = {"item": draws["item"], "dim": draws["dim"]}
        values = draws.to_numpy().reshape(-1, *draws.shape[2:])
        return xr.DataArray(values, coords, ("sample", *coords), "coordinates")


class Mcmc(Sampled):
    method, is_exact, success = "mcmc", True, "the sampler converged"
    without_r_hat = "There are too few chains or draws for R-hat and ESS."

    def diagnose(self, items: tuple[str, ...]) -> Diagnosis:
        return diagnose_chains(self.groups, self.draws, items)

    def describe(self, settings: Mapping[str, Any], versions: Mapping[str, str]) -> str:
        n_chains, n_draws = (self.groups["posterior"].sizes[dim] for dim in SAMPLE_DIMS)
        if settings.get("external"):
            return f"We kept {n_chains} chains of {n_draws:,} draws."
        return (
            f"We sampled {n_chains} chains of {n_draws:,} draws, after {settings['tune']:,} tuning "
            f"steps, with NUTS (Hoffman and Gelman, 2011; maximum tree depth "
            f"{settings['max_treedepth']}) in nutpie {versions['nutpie']} and PyMC "
            f"{versions['pymc']} (Abril-Pla et al., 2023)."
        ) + (
            f" Chains began at {settings['draws']:,} draws, and were tuned again and lengthened "
            "while R-hat or the effective sample size fell short."
        ) * (n_draws > settings["draws"])


class Langevin(Mcmc):
    """Its small bias is of the second order in the step, so it counts as exact."""

    sampler, success = "langevin", "the Langevin sampler converged"
    precision = np.float32

    def describe(self, settings: Mapping[str, Any], versions: Mapping[str, str]) -> str:
        n_chains, n_draws = (self.groups["posterior"].sizes[dim] for dim in SAMPLE_DIMS)
        thin = int(self.groups["sample_stats"]["n_steps"].max())
        return (
            f"We kept {n_chains} chains of {n_draws:,} draws, {thin} steps apart, after "
            f"{settings['tune']:,} tuning steps, from Langevin dynamics with a diagonal "
            "preconditioner and no Metropolis correction (BAOAB; Leimkuhler and Matthews, 2013)."
        ) + (" Chains were lengthened while R-hat or the effective sample size fell short.") * (
            thin > settings["thin"]
        )


class Advi(Sampled):
    method = "advi"

    def describe(self, settings: Mapping[str, Any], versions: Mapping[str, str]) -> str:
        return (
            f"The posterior was approximated by ADVI (Kucukelbir et al., 2016) in PyMC "
            f"{versions['pymc']} (Abril-Pla et al., 2023), with {self.draws.n_draws:,} draws."
        )


class Gaussian(Kind):
    method, has_coordinate_draws = "gaussian", False

    @property
    def sigma(self) -> float:
        return float(self.groups["gaussian"]["sigma"])

    @cached_property
    def draws(self) -> GaussianDraws:
        group = self.groups["gaussian"]
        count = int(group["n_draws"])

        def fixed(name: str) -> Floats:
            return np.full(count, float(group[name]))

        return GaussianDraws(
            self.response,
            fixed("sharpness"),
            fixed("lapse"),
            group["centre"].to_numpy(),
            self.sigma,
            int(group["noise_seed"]),
            np.arange(count),
            parameters={n: fixed(f"similarity_{n}") for n in self.response.similarity.parameters},
            habits=habits_in(group, count),
        )

    @property
    def layout_draws(self) -> CoordinateDraws:
        one = self.draws.thinned(1)
        given = one.response, one.sharpness, one.lapse, one.centre[..., None]
        return CoordinateDraws(*given, parameters=one.parameters, habits=one.habits)

    def sampled(self, what: str) -> xr.Dataset:
        raise ValueError(
            f"{what} do not apply to a gaussian posterior, which has a centre and a sigma "
            "but no draws of coordinates; fit with method='mcmc'"
        )

    def layouts(self) -> xr.DataArray:
        return self.groups["gaussian"]["centre"].rename("coordinates").expand_dims("sample")

    def describe(self, settings: Mapping[str, Any], versions: Mapping[str, str]) -> str:
        return (
            f"Distances were approximated as independent normals (sd {self.sigma:.3g}, folded at "
            f"zero) around {_CENTRES[settings['centre']]}, following Canal et al. (2020)."
        )


KINDS: dict[str, type[Kind]] = {kind.method: kind for kind in (Mcmc, Gaussian, Advi)}


def kind_for(method: str, settings: Mapping[str, Any]) -> type[Kind]:
    return Langevin if settings.get("sampler") == Langevin.sampler else KINDS[method]
