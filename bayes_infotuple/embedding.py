"""The front door: a model that can be built and fitted, and saved fits opened again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bayes_infotuple._compat import import_arviz_quietly
from bayes_infotuple._support.checks import Seed
from bayes_infotuple._support.files import PathLike
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.inference.methods import fit_posterior
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.posterior.posterior import Posterior
from bayes_infotuple.posterior.storage import read_fit

if TYPE_CHECKING:
    import pymc as pm


class EmbeddingModel(ModelSpec):
    """Items as points whose distances explain the rankings. Immutable.

    A body item at distance d from the head has score ``(d^2 + mu)^-sharpness``.

    Parameters
    ----------
    dim : int
        Dimensions of the embedding.
    likelihood : {"plackett-luce", "chain"}
        See `ranking_logp`. ``"chain"`` is the InfoTuple paper's, and needs full rankings.
    mu : float
        Squared distances well below mu all look alike to a rater.
    sharpness : float or "learned"
        How reliably nearer items are ranked first. The paper's model has 1.
    lapse : float or "learned"
        The probability that an answer is a guess.
    priors : dict of str to Prior, optional
        For ``"coordinates"``, ``"sharpness"`` and ``"lapse"``.

    Examples
    --------
    >>> EmbeddingModel(dim=3)
    EmbeddingModel(dim=3, likelihood='plackett-luce')
      score = (distance^2 + mu)^-sharpness
      coordinates ~ Normal(sigma=1)
      mu = 0.5
      sharpness ~ LogNormal(mu=0.5, sigma=0.75)
      lapse = 0
    >>> EmbeddingModel.load("paper-food").mu
    0.1
    """

    def build(self, data: Rankings) -> pm.Model:
        """The plain PyMC model, to inspect, extend or sample yourself."""
        import_arviz_quietly()
        from bayes_infotuple.model.build import build_model

        return build_model(self, data)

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
            The exact posterior by NUTS, the paper's normal distances around a point estimate,
            or PyMC's mean-field approximation.
        random_seed : int, optional
            Without one, a seed is drawn and kept as ``fit.random_seed``.
        progressbar : bool
        **options
            ``mcmc``: ``draws=1000, tune=500, chains=4, target_accept=0.8, max_treedepth=6,
            n_starts=8``.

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
        return fit_posterior(self, data, method, options, random_seed, progressbar)


def load(path: PathLike) -> Posterior:
    """Open a fit that `Posterior.save` wrote."""
    stored = read_fit(path)
    model = EmbeddingModel.from_toml(stored.model_toml)
    return Posterior(stored.groups, stored.data, model, **stored.record)
