"""The front of a posterior, whichever kind it is."""

from __future__ import annotations

import html
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_infotuple._compat import groups_of, idata_from_groups
from bayes_infotuple._support.arrays import random_rows
from bayes_infotuple._support.checks import Seed, counted, flag, generator, one_of, whole_number
from bayes_infotuple._support.files import PathLike
from bayes_infotuple._support.progress import announce
from bayes_infotuple.data.labels import as_label, positions_of
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.io.embeddings import write_embedding
from bayes_infotuple.io.names import names_in
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.features import feature_basis, with_featured_items
from bayes_infotuple.model.raters import modelled_raters
from bayes_infotuple.model.spec import (
    AUTO,
    LEARNED,
    ModelSpec,
    UnchosenDim,
    require_model,
    response_of,
)
from bayes_infotuple.posterior import groups as layout
from bayes_infotuple.posterior import metric, tables
from bayes_infotuple.posterior.classes import class_probabilities
from bayes_infotuple.posterior.content import content_table
from bayes_infotuple.posterior.convergence import Diagnosis
from bayes_infotuple.posterior.coverage import REVERSED, data_warnings, rating_warnings
from bayes_infotuple.posterior.dimensions import Dimensionality, dimensionality
from bayes_infotuple.posterior.draws import CoordinateDraws, DistanceDraws, require_room_for_pairs
from bayes_infotuple.posterior.external import adopt_groups
from bayes_infotuple.posterior.first_choices import first_choice_table
from bayes_infotuple.posterior.kinds import KINDS, Kind, kind_for
from bayes_infotuple.posterior.leakage import warn_of_leak
from bayes_infotuple.posterior.loadings import Loadings, axis_table, sparse_loadings
from bayes_infotuple.posterior.loo import leave_one_out, leave_some_out
from bayes_infotuple.posterior.population.distances import rater_doubt
from bayes_infotuple.posterior.prediction import Score, answer_log_scores, score_answers
from bayes_infotuple.posterior.rater_kinds import RaterKinds, rater_kinds
from bayes_infotuple.posterior.rater_table import rater_table
from bayes_infotuple.posterior.raters import rater_draws
from bayes_infotuple.posterior.recognition import DIFFERS, doubt_about, recognise
from bayes_infotuple.posterior.storage import StoredFit, write_fit
from bayes_infotuple.posterior.structure.axes import Axis, axis_of
from bayes_infotuple.posterior.structure.clusters import Clusters, clusters_of
from bayes_infotuple.posterior.structure.explanation import Explanation, explanation_of

_RECORDED_PACKAGES = ("bayes-infotuple", "pymc", "pytensor", "nutpie", "arviz", "numpy", "numba")


class Posterior:
    """What the answers say about the distances between items.

    Get one from `EmbeddingModel.fit`, `load` or `Posterior.from_idata`; the constructor is not
    public. Distances are on the raw scale, which the prior and mu set, unless a method is given
    ``scale="relative"``.

    Attributes
    ----------
    data : Rankings
    model : EmbeddingModel
    method : {"mcmc", "gaussian", "advi"}
    random_seed : int or None
        Refitting with it and ``settings`` repeats the fit. None where it would not: for a user's
        own draws, and for a fit that `run_active` began from earlier layouts.
    settings : dict
        The method's options.
    seconds : float or None
        How long the fit took, any compilation included.
    versions : dict
        The packages that made the fit.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> data = bi.Rankings(("dog", "wolf", "whale"), heads=[0] * 30, bodies=[[1, 2]] * 30)
    >>> fit = bi.EmbeddingModel(dim=2).fit(data, "gaussian", random_seed=0, progressbar=False)
    >>> fit
    Posterior(gaussian, 3 items in 2 dimensions, 30 answers, 1,000 draws)
    >>> fit.prob_closer("dog", "wolf", "whale") > 0.5
    True
    """

    def __init__(
        self,
        groups: layout.Groups,
        data: Rankings,
        model: ModelSpec,
        *,
        method: str,
        random_seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        seconds: float | None = None,
        versions: Mapping[str, str] | None = None,
        chain_diagnosis: Diagnosis | None = None,
    ) -> None:
        self._kind = kind_for(method, settings or {})(groups, model)
        self._chain_diagnosis = chain_diagnosis
        self.data, self.model, self.method = data, model, method
        self.random_seed, self.settings, self.seconds = random_seed, dict(settings or {}), seconds
        self.versions = dict(versions or _installed_versions())

    @classmethod
    def from_idata(
        cls,
        idata: Any,
        data: Rankings,
        model: ModelSpec,
        *,
        method: str = "mcmc",
        roles: Mapping[str, str] | None = None,
    ) -> Posterior:
        """Wrap draws from a PyMC model that you sampled yourself.

        They are checked against ``model``, by their log-likelihood or by the record that
        `TupleRanking` leaves. If they disagree, or cannot be checked, this warns, and so does the
        fit wherever that matters.

        Parameters
        ----------
        idata : DataTree or InferenceData
            Its posterior has ``coordinates`` (item, dim), and each of ``model.learned``; with
            raters or features, the variables of ``model.build``. It is left unchanged. The copy's
            coordinates are aligned, and so is any other variable along their last dimension.
        data : Rankings
            The answers that it was fitted to.
        model : EmbeddingModel
            Gives the dimension, the likelihood, the similarity and any fixed sharpness or lapse.
        method : {"mcmc", "advi"}
            How the draws were made.
        roles : dict, optional
            How other variables move with the coordinates, as in `CoordinatePrior`.
        """
        require_model(model)
        response_of(model).check_answers(require_rankings("data", data))
        data = with_featured_items(model, data)
        groups = adopt_groups(idata, data, model, dict(roles or {}))
        method = one_of("method", method, ("mcmc", "advi"))
        finding, detail = recognise(KINDS[method](groups, model), data)
        settings = {"external": True, "likelihood_check": finding}
        if doubt := doubt_about(settings, detail):
            warnings.warn(doubt, stacklevel=2)
        # Either may be stale after pm.set_data; the posterior recomputes both from its own data.
        groups = {
            name: x for name, x in groups.items() if name not in ("log_likelihood", "observed_data")
        }
        return cls(groups, data, model, method=method, settings=settings)

    @property
    def items(self) -> tuple[str, ...]:
        """The items' labels, in the order of every array."""
        return self.data.items

    @cached_property
    def idata(self) -> Any:
        """The fit as the installed ArviZ takes it, with the log-likelihood if under 200 MB."""
        groups = {"observed_data": layout.observed_group(self.data), **self._kind.groups}
        size = 8 * self._draws.n_draws * len(self.data)
        wanted = "posterior" in groups and "log_likelihood" not in groups
        if wanted and size <= layout.MAX_LOG_LIKELIHOOD_BYTES:
            values = layout.log_likelihood_group(self._draws, self.data, groups["posterior"])
            groups["log_likelihood"] = values
        return idata_from_groups(groups)

    @property
    def _draws(self) -> DistanceDraws:
        return self._kind.draws

    @property
    def sigma(self) -> float | None:
        """The standard deviation of a ``gaussian`` posterior's distances; None for the others."""
        return self._kind.sigma

    def mean_coordinates(self) -> xr.DataArray:
        """The mean of the aligned draws, or a ``gaussian`` posterior's centre: (item, dim)."""
        return self._kind.layouts().mean("sample", skipna=False, dtype=float)

    def coordinate_draws(self) -> xr.DataArray:
        """Aligned draws of the coordinates: (sample, item, dim)."""
        self._kind.sampled("Coordinate draws and credible regions")
        return self._kind.layouts().astype(float)

    def distance_draws(self, head: str, *, scale: str = "raw") -> xr.DataArray:
        """Draws of the distance from ``head`` to every item: (sample, item).

        Sample s is the same geometry for every head. ``scale="relative"`` divides each draw by
        its own root-mean-square distance, which removes the uncertain overall size.
        """
        distances = self._draws.from_head(positions_of([head], self.items)[0])
        distances = distances / tables.scale_of(self._draws, scale)
        return xr.DataArray(distances.T, {"item": list(self.items)}, ("sample", "item"), "distance")

    def mean_distances(self) -> xr.DataArray:
        """Posterior mean distances: (item, other)."""
        coords = {"item": list(self.items), "other": list(self.items)}
        return xr.DataArray(self._draws.mean_matrix(), coords, tuple(coords), "distance")

    def prob_closer(self, head: str, near: str, far: str) -> float:
        """The posterior probability that ``head`` is nearer to ``near`` than to ``far``.

        This is about the layout. A rater, being noisy, would give that answer less surely.
        """
        indices = positions_of([head, near, far], self.items)
        to_near, to_far = self._draws.from_head(indices[0], indices[1:])
        return float(np.mean((to_near < to_far) + 0.5 * (to_near == to_far)))

    def distance_table(
        self,
        *,
        prob: float = 0.9,
        scale: str = "raw",
        population: bool = False,
        progressbar: bool = True,
    ) -> pd.DataFrame:
        """One row per pair: mean, sd and an equal-tailed interval. ``scale`` as for draws.

        The interval speaks of the raters at hand. With ``population``, it also allows for how they
        disagree, and speaks of the people that they were drawn from.
        """
        require_room_for_pairs(len(self.items), tables.VALUES_A_ROW)
        pairs = first, second = np.triu_indices(len(self.items), k=1)
        table = tables.distance_table(
            self._draws, self.items, first, second, prob, scale, progressbar
        )
        if not flag("population", population):
            return table
        with announce("Following each rater's pull", progressbar):
            doubt = rater_doubt(self._sampled("Population intervals"), self.data, *pairs)
        unit = float(self._draws.rms.mean()) if scale == "raw" else 1.0
        return tables.for_population(table, doubt, unit)

    def to_rdms(self, n_draws: int | None = None) -> dict[str, Any]:
        """The mean distances, or some draws of them, as ``rsatoolbox.rdm.RDMs(**...)`` takes."""
        pairs = np.triu_indices(len(self.items), k=1)
        if n_draws is None:
            distances = self._draws.means(*pairs)[None]
        else:
            require_room_for_pairs(len(self.items), whole_number("n_draws", n_draws, 1))
            distances = self._draws.thinned(n_draws).between(*pairs).T
        return {"dissimilarities": distances, "pattern_descriptors": {"item": list(self.items)}}

    def explain(
        self,
        models: Mapping[str, Any],
        *,
        method: str = "spearman",
        held_out: Rankings | None = None,
        population: bool | None = None,
        prob: float = 0.9,
        random_seed: Seed = 0,
        progressbar: bool = True,
    ) -> pd.DataFrame:
        """How well each of some models of the items accounts for the mean distances.

        Parameters
        ----------
        models : dict
            By name: a table of features by item, between whose rows distance is Euclidean; a Series
            of numbers or of categories; a square matrix of distances or similarities; or a fit.
        method : {"spearman", "pearson"}
        held_out : Rankings, optional
            Adds each model's own ``accuracy`` on these answers, with a standard error.
        population : bool, optional
            Whether intervals allow for the sample of raters, as well as for items and draws. By
            default they do, if three or more raters are named.
        prob : float
        random_seed : int
        progressbar : bool

        Returns
        -------
        DataFrame by model
            ``correlation``, from ``lower`` to ``upper``; ``unique``, the share of variance that is
            lost without it when all models are combined; and ``ceiling``, the correlation that a
            perfect model would reach. See also `compare_explanations` and `plots.explanation`.

        Examples
        --------
        >>> fit.explain({"dinov2": bi.encode("images/"), "size": sizes})  # doctest: +SKIP
        """
        if held_out is not None:
            held_out = require_rankings("held_out", held_out).with_items(self.items)
        found = self._explanation(models, method, population, prob, random_seed, progressbar)
        return found.table(held_out)

    def compare_explanations(
        self,
        models: Mapping[str, Any],
        *,
        method: str = "spearman",
        population: bool | None = None,
        prob: float = 0.9,
        random_seed: Seed = 0,
        progressbar: bool = True,
    ) -> pd.DataFrame:
        """By (model, other), the ``difference`` of `explain`'s correlations, with an interval."""
        found = self._explanation(models, method, population, prob, random_seed, progressbar)
        return found.differences()

    def _explanation(self, models: Mapping[str, Any], *settings: Any) -> Explanation:
        if self.model.features is not None:
            warnings.warn(
                "this fit was shaped by its features, which flatters any model that resembles "
                "them; explain a fit without features, or judge by held_out",
                stacklevel=3,
            )
        return explanation_of(self._sampled("Explanations"), self.data, models, *settings)

    def clusters(
        self, n_clusters: int | None = None, *, linkage: str = "ward", progressbar: bool = True
    ) -> Clusters:
        """Cluster the items, and say how often the draws agree.

        ``linkage`` is ``"ward"``, ``"average"`` or ``"complete"``. By default, the number of
        clusters is that from 2 to 12 with the best silhouette.
        """
        return clusters_of(self._sampled("Clusters"), self.items, n_clusters, linkage, progressbar)

    def axis(self, values: Any, *, prob: float = 0.9, random_seed: Seed = 0) -> Axis:
        """How well a Series of numbers by item is a direction of the space. Items may be absent."""
        return axis_of(self._sampled("Directions"), self.items, values, prob, random_seed)

    def axis_table(
        self, n_top: int = 6, *, against: Posterior | Sequence[Posterior] = ()
    ) -> pd.DataFrame:
        """One row for each sparse axis in use, the largest first.

        A loading is a coordinate times the root of the sharpness. ``weight`` is the axis's share of
        the summed loadings, ``n_items`` counts the items that surely load on it, and ``top_items``
        are the highest. ``n_chains`` counts the chains in which two items or more do, and
        ``across_chains`` is the mean correlation between two chains' mean loadings.
        Chains may share a start, which flatters it. Other fits of the same items, given as
        ``against``, add ``across_fits``: the mean correlation with the matching axis of each.
        """
        others = [
            sparse_loadings(kind_of(fit)).means[positions_of(self.items, fit.items)]
            for fit in (against if isinstance(against, Sequence) else [against])
        ]
        n_top = whole_number("n_top", n_top, 1)
        return axis_table(sparse_loadings(self._kind), self.items, n_top, others)

    def export(self, path: PathLike, *, items: Sequence[str] | PathLike | None = None) -> None:
        """Write a dot-product fit's mean loadings (item, axis), as SPoSE and VICE write theirs.

        ``path`` ends in ``.txt``, ``.npy``, or ``.npz`` for ``pruned_loc`` and the posterior sds as
        ``pruned_scale``. Sparse axes are those of `axis_table`. Rows follow ``items``, a list or a
        file of names; or else the items' numbers, if all are numbers; or else `items`.
        """
        loadings, order = Loadings.to_export(self._kind), None if items is None else names_in(items)
        write_embedding(path, loadings.means, loadings.sds, self.data, order)

    def _sampled(self, what: str) -> CoordinateDraws:
        self._kind.sampled(what)
        return self._kind.layout_draws

    def coordinate_table(self, *, prob: float = 0.9) -> pd.DataFrame:
        """One row per item and dimension: mean, sd and an equal-tailed interval, once aligned."""
        return tables.coordinate_table(self.coordinate_draws(), prob)

    def score(self, held_out: Rankings) -> Score:
        """Accuracy, log loss and log score on answers that the fit has not seen.

        Where raters differ, each is predicted as their own, and an unseen one from the population.
        It warns if these answers are all among the fit's own, or hold all of them.
        """
        held_out = require_rankings("held_out", held_out).with_items(self.items)
        warn_of_leak(self.data, held_out)
        warn_of_other_model(self)
        return score_answers(self._draws, held_out, answer_log_scores(self._draws, held_out))

    def first_choices(self, answers: Rankings) -> pd.DataFrame:
        """For each answer's query, the probability that each option is chosen first.

        Options are numbered in the answer's own order, so option 1 is the item that the rater
        ranked first, or called the odd one out. ``(table.idxmax(axis=1) == 1).mean()`` is the
        accuracy that papers on THINGS give; that of `score` is over pairs, and is higher.

        Examples
        --------
        >>> import bayes_infotuple as bi
        >>> data = bi.Rankings(("dog", "wolf", "whale"), heads=[0] * 30, bodies=[[1, 2]] * 30)
        >>> fit = bi.EmbeddingModel(dim=2).fit(data, "gaussian", random_seed=0, progressbar=False)
        >>> fit.first_choices(data[:2]).idxmax(axis=1).tolist()
        [1, 1]
        """
        answers = require_rankings("answers", answers).with_items(self.items)
        warn_of_other_model(self)
        return first_choice_table(self._draws, answers)

    def dimensionality(self, *, prob: float = 0.9, progressbar: bool = True) -> Dimensionality:
        """How many dimensions the answers support. Print the result for the evidence.

        It serves any fit, but only ``dim="auto"`` leaves room to find more. See also
        `plots.dimensionality`.
        """
        warn_of_other_model(self)
        draws, is_exact = self._kind.layout_draws, self._kind.is_exact
        return dimensionality(draws, self.data, is_exact, prob, progressbar)

    def rater_table(self, *, prob: float = 0.9) -> pd.DataFrame:
        """One row per rater, with a ``flag`` for those who seem not to have attended.

        ``agreement`` is the share of the rater's pairs that the shared layout orders the same way,
        and ``as_displayed`` the share of answers in the screen's order. A model of raters adds
        ``sharpness`` and ``lapse`` with intervals; ``consistency``, how often the rater orders a
        pair as their own layout does; and ``p_random``, the probability that it beats chance by
        less than half of what the median rater's does. Ratings add the means of each rater's
        ``rating_level`` and ``rating_spread``, and ties that of their ``threshold``.
        """
        return rater_table(self._draws, self.data, self.model.raters != "pooled", prob)

    def rater_kinds(self) -> RaterKinds:
        """Whether the raters fall into a few kinds, for a fit with ``raters="individual"``.

        Kinds are groups whose own relative distances have a clear gap between them. Raters who
        vary smoothly are one kind, however much they differ. Each draw is judged apart, so the
        result carries the posterior's doubt. The model's prior expects one kind, so with few
        raters or few answers the estimate is low.

        Returns
        -------
        RaterKinds
            Print it for the verdict.

        Examples
        --------
        >>> fit = bi.EmbeddingModel("auto", raters="individual").fit(data)  # doctest: +SKIP
        >>> fit.rater_kinds().same_kind.loc["r1", "r2"]  # doctest: +SKIP
        """
        if self.model.raters != "individual":
            raise ValueError("this fit gives all raters one layout; fit with raters='individual'")
        return rater_kinds(self._draws)

    def for_rater(self, rater: str | None) -> Posterior:
        """One rater's layout, sharpness and lapse, with their answers, as a posterior of its own.

        ``None`` is a new rater from the population, for predictions. It keeps all of the answers,
        which are not its own, so its LOO and checks mean nothing.
        """
        if self.model.raters == "pooled":
            raise ValueError("this fit pools its raters; fit with raters='individual'")
        data, known = self.data, modelled_raters(self.model, self.data)
        if rater is not None:
            rater = one_of("rater", as_label(rater), known)
            data = data[data.raters == rater]
        own = replace(rater_draws(self._draws, rater), habits=self._draws.habits.of_rater(rater))
        groups = layout.with_draws(self._kind.groups, own)
        model = self.model.replace(raters="pooled", sharpness=LEARNED, features=None)
        settings = {**self.settings, "for_rater": "a new rater" if rater is None else rater}
        return Posterior(
            groups, data, model, method=self.method, settings=settings, versions=self.versions
        )

    def content_table(self, *, prob: float = 0.9) -> pd.DataFrame:
        """How far raters follow the features: a row for each encoder, and one for other columns.

        ``weight``, with an interval, is the share of the layout's variance that content would
        recover for an item that nobody had ranked. It is near 0 for useless features, however many
        they are. Several sources are each tried alone, and then ``together``. ``accuracy_alone`` is
        that of the source's own distances on the fit's answers, where chance is 0.5.
        """
        return content_table(self._kind.sampled("Content weights"), self.model, self.data, prob)

    def feature_table(self, *, prob: float = 0.9) -> pd.DataFrame:
        """Each feature's relevance: mean, sd and an equal-tailed interval.

        Relevance is W's diagonal entry times the feature's variance, as a share of their sum. It
        is never negative, so an interval above zero is no evidence that a feature matters.
        """
        basis = feature_basis(self.model, self.items)
        variances = basis.centred.var(axis=0) if basis else np.empty(0)
        return metric.feature_table(self._kind.sampled("Metrics"), variances, prob)

    def mean_metric(self) -> xr.DataArray:
        """The posterior mean of W = L L', in the features' own units: (feature, other)."""
        return metric.mean_metric(self._kind.sampled("Metrics"))

    def metric_draws(self, n_draws: int = 1000) -> xr.DataArray:
        """Evenly spaced draws of W: (sample, feature, other)."""
        return metric.metric_draws(
            self._kind.sampled("Metrics"), whole_number("n_draws", n_draws, 1)
        )

    def class_probabilities(self, labels: Any, n_neighbors: int = 3) -> pd.DataFrame:
        """For each item without a label, its labelled neighbours' votes, averaged over draws.

        ``labels`` is a dict or a Series from item to class. The result has a column per class. A
        ``gaussian`` posterior votes once, at its centre.
        """
        layouts, power = self._kind.layouts().to_numpy(), self._kind.response.power
        return class_probabilities(layouts, self.items, labels, n_neighbors, power)

    def loo(
        self, n_answers: int | None = None, *, random_seed: Seed = None, progressbar: bool = True
    ) -> Any:
        """ArviZ's PSIS-LOO, leaving out one answer at a time, computed in chunks.

        With ``n_answers``, only that many random answers are left out, and the rest are estimated
        from them (Magnusson et al. 2020). The result is then as ArviZ's ``loo_subsample`` gives it,
        with a ``subsampling_se``. Use one ``random_seed`` for fits that you will compare.

        Where queries repeat, it measures predicting another answer to a query already seen;
        `compare_models` can hold out whole queries.
        """
        posterior, rng = self._kind.sampled("LOO and its diagnostics"), generator(random_seed)
        warn_of_other_model(self)
        if n_answers is None or whole_number("n_answers", n_answers, 2) >= len(self.data):
            return leave_one_out(posterior, self._draws, self.data, progressbar)
        rows = random_rows(len(self.data), int(n_answers), rng)
        return leave_some_out(posterior, self._draws, self.data, rows, progressbar)

    def diagnose(self, *, progressbar: bool = True) -> Diagnosis:
        """Check convergence on distances, and the data for gaps. Print the result for advice."""
        with announce("Checking convergence", progressbar):
            return self._diagnosis

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        diagnosis = self._chain_diagnosis or self._kind.diagnose(self.items)
        if self.settings.get("likelihood_check") == DIFFERS:
            diagnosis = replace(
                diagnosis, problems=(*diagnosis.problems, doubt_about(self.settings))
            )
        # Features place and connect the items that answers do not.
        dim = 2 if self.model.dim == AUTO else self.model.dim
        gaps = data_warnings(self.data, dim) if self.model.features is None else []
        gaps += rating_warnings(self.data) + [REVERSED] * ("ratings_reversed" in self.settings)
        return replace(diagnosis, warnings=tuple(gaps))

    def save(self, path: PathLike) -> None:
        """Write the draws, data, settings and seed as one netCDF file, which `load` opens."""
        names = ("method", "random_seed", "settings", "seconds", "versions")
        record = {name: getattr(self, name) for name in names}
        groups = groups_of(self.idata)
        if not isinstance(self.model.similarity, str) and "similarity" not in groups:
            groups["similarity"] = layout.similarity_group(self._kind.response.scorer)
        write_fit(StoredFit(groups, self.data, self.model.to_toml(), record), path)

    def __repr__(self) -> str:
        space = (
            f"in {counted(self.model.dim, 'dimension')}"
            if self.model.dim != AUTO
            else (f"on {self._kind.layouts().sizes['dim']} learned axes")
        )
        method = " by ".join(filter(None, [self.method, self._kind.sampler]))
        text = (
            f"Posterior({method}, {len(self.items):,} items {space}, "
            f"{counted(len(self.data), 'answer')}, {counted(self._draws.n_draws, 'draw')})"
        )
        if isinstance(self.model.dim, UnchosenDim) and self.model.coordinate_prior is None:
            text += '\ndim=2 is only the default; EmbeddingModel(dim="auto") learns the dimension.'
        return text

    def _repr_html_(self) -> str:
        facts = {"Data": self.data, "Likelihood": self.model.likelihood}
        facts["Similarity"] = self._kind.response.similarity
        for name in ("sharpness", "lapse"):
            values = getattr(self._draws, name)
            spread = f" (sd {values.std():.2g})" if np.ptp(values) else ""
            facts[name] = f"{values.mean():.3g}{spread}"
        facts |= {"sigma": self.sigma and f"{self.sigma:.3g}", "Seed": self.random_seed}
        title, _, hint = repr(self).partition("\n")
        rows = "".join(
            f"<tr><th>{name}</th><td>{html.escape(str(value))}</td></tr>"
            for name, value in facts.items()
            if value is not None
        )
        return f"<b>{html.escape(title)}</b> {html.escape(hint)}<table>{rows}</table>"


@cache
def _installed_versions() -> dict[str, str]:
    return {name: version(name) for name in _RECORDED_PACKAGES}


def require_posterior(name: str, fit: Any) -> Posterior:
    if not isinstance(fit, Posterior):
        raise TypeError(f"{name} must be a Posterior, not {type(fit).__name__}")
    return fit


def draws_of(fit: Posterior) -> DistanceDraws:
    """The package's own way to a posterior's draws; users have `Posterior.distance_draws`."""
    return require_posterior("fit", fit)._draws


def kind_of(fit: Posterior) -> Kind:
    return require_posterior("fit", fit)._kind


def warn_of_other_model(fit: Posterior) -> None:
    """Called by a public function that predicts answers, whose caller the warning names."""
    if require_posterior("fit", fit).settings.get("likelihood_check") == DIFFERS:
        warnings.warn(doubt_about(fit.settings), stacklevel=3)
