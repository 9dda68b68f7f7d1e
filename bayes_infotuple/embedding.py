"""The front door: a model that can be built and fitted, and saved fits opened again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayes_infotuple._compat import import_arviz_quietly
from bayes_infotuple._support.checks import Seed
from bayes_infotuple._support.files import PathLike
from bayes_infotuple.inference.methods import fit_posterior
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.features import with_featured_items
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.posterior.posterior import Posterior, draws_of
from bayes_infotuple.posterior.storage import as_damage_to, read_fit

if TYPE_CHECKING:
    import pymc as pm


# A dataclass again, so that errors in its arguments name this class.
@dataclass(frozen=True, repr=False)
class EmbeddingModel(ModelSpec):
    """Items as points whose distances explain the rankings. Immutable.

    A body item's score falls with its distance d from the head, and answers follow the scores.

    Parameters
    ----------
    dim : int or "auto"
        Dimensions of the embedding. ``"auto"`` learns how many are needed: it shrinks the axes
        that the answers do not call for, and `Posterior.dimensionality` reports the rest.
    likelihood : {"plackett-luce", "chain"}
        See `ranking_logp`. ``"chain"`` is the InfoTuple paper's, and needs full rankings.
    mu : float
        Under the power similarity, squared distances well below mu all look alike to a rater.
    sharpness : float or "learned"
        How reliably nearer items are ranked first. The paper's model has 1.
    lapse : float or "learned"
        The probability that an answer is a guess.
    raters : {"pooled", "reliability", "individual"}
        All alike; or each with a sharpness and a lapse rate, partially pooled; or each also with
        weights on the dimensions and offsets to the items. The last two always learn ``lapse``.
    rater_offsets : bool
        Whether ``"individual"`` has the offsets, of which there are raters x items x dim. Under
        ``dim="auto"`` it has them only if ``priors`` gives ``offset_spread``.
    features : DataFrame or CSV file, optional
        Numbers with a row per item, matched by label. Items then lie at features times a learned
        matrix L, plus a shrunken residual. Rows that no answer shows are placed too. With
        ``dim="auto"``, what `encode` gives needs no other setting; see `Posterior.content_table`.
    scale_features : bool
        Whether each feature matters equally a priori. Turn it off where all have one unit, as
        pixels do. Under ``dim="auto"``, the columns of `encode` are never scaled apart.
    metric : linear metric learner or matrix, optional
        A fitted metric over the same features, on which the prior of L L' is centred.
    metric_weight : float
        The metric's share of that prior; the rest treats the features alike.
    priors : dict of str to Prior, optional
        For any of the variables that printing the model shows with a ``~``.
    similarity : {"power", "exponential", "gaussian", "dot"} or Similarity
        The score: ``(d^2 + mu)^-sharpness``, ``exp(-sharpness d)``, ``exp(-sharpness d^2)``,
        ``exp(sharpness x.y)``, or your own. Under ``"dot"``, the distance between two items is
        ``exp(-x.y / 2)``.
    distance : {"euclidean", "city-block"} or float
        A number from 1 to 20 is a Minkowski power. Only Euclidean axes are free to rotate.
    coordinate_prior : CoordinatePrior, optional
        Your own, in place of normal coordinates or features.
    max_dim : int, optional
        Give ``"auto"`` just this many axes. By default it has 8, and more while the last is in use.
    axes : {"normal", "sparse"}
        Sparse axes are non-negative, and near zero for most items, so that each can be read by its
        top items: see `Posterior.axis_table`. They need ``similarity="dot"``, and take no features.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> bi.EmbeddingModel(dim=3)
    EmbeddingModel(dim=3, likelihood='plackett-luce')
      score = (distance^2 + mu)^-sharpness
      coordinates ~ Normal(sigma=1)
      mu = 0.5
      sharpness ~ LogNormal(mu=0.5, sigma=0.75)
      lapse = 0
    >>> bi.EmbeddingModel.load("paper-food").mu
    0.1
    """

    def build(self, data: Rankings) -> pm.Model:
        """The plain PyMC model, to inspect, extend or sample yourself."""
        import_arviz_quietly()
        from bayes_infotuple.model.build import build_model

        return build_model(self, with_featured_items(self, data))

    def fit(
        self,
        data: Rankings,
        method: str = "mcmc",
        *,
        random_seed: Seed = None,
        progressbar: bool = True,
        **options: Any,
    ) -> Posterior:
        """Infer the embedding.

        Parameters
        ----------
        data : Rankings
        method : {"mcmc", "gaussian", "advi"}
            The full posterior by MCMC, the paper's normal distances around a point estimate,
            or PyMC's mean-field approximation.
        random_seed : int, optional
            Without one, a seed is drawn and kept as ``fit.random_seed``.
        progressbar : bool
        **options
            ``mcmc``: ``draws=1000, tune=500, chains=4, target_accept=0.8, max_treedepth=6,
            n_starts=8``. While R-hat or ESS falls short, the chains are lengthened up to
            ``max_draws``: 8,000, or ``draws`` if you give that.

            ``mcmc`` also takes ``sampler="auto"``, which is ``"nuts"`` unless that would take
            many minutes, and then ``"langevin"``. That one has ``thin=5`` steps to a draw in place
            of ``target_accept`` and ``max_treedepth``, and keeps fewer draws where memory is short.

            ``gaussian``: ``sigma=None`` (the paper's), ``centre="map"`` (or ``"triplets"``, the
            mode for adjacent triplets; or probabilistic MDS: ``"mds"``, ``"mds-exact"``),
            ``rank=None`` (dim + 1, for ``"mds"``), ``draws=1000, n_starts=4,
            max_iterations=2000``.

            ``advi``: ``draws=1000, n_starts=4, max_iterations=50000``.

        Returns
        -------
        Posterior
            Call its `~Posterior.diagnose` before you rely on it.
        """
        return fit_posterior(
            self, with_featured_items(self, data), method, options, random_seed, progressbar
        )


def load(path: PathLike) -> Posterior:
    """Open a fit that `Posterior.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Posterior

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> from tempfile import TemporaryDirectory
    >>> data = bi.Rankings(("dog", "wolf", "whale"), heads=[0], bodies=[[1, 2]])
    >>> fit = bi.EmbeddingModel().fit(data, "gaussian", random_seed=0, progressbar=False)
    >>> with TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/fit.nc")
    ...     bi.load(f"{folder}/fit.nc").items
    ('dog', 'wolf', 'whale')
    """
    stored = read_fit(path)
    with as_damage_to(path):
        model = EmbeddingModel.from_toml(stored.model_toml)
        fit = Posterior(stored.groups, stored.data, model, **stored.record)
        draws_of(fit)  # Fails now if a variable is missing.
    return fit
