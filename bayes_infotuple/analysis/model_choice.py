"""Choosing the dimension and the likelihood by predictive performance."""

import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_infotuple._compat import compare_elpds, kfold_elpd
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import Seed, name_some, one_of, resolve_seed, whole_number
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple._support.workers import results_of
from bayes_infotuple.analysis.arguments import listed, model_or_default
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import require_model, response_of
from bayes_infotuple.posterior.convergence import Diagnosis
from bayes_infotuple.posterior.kinds import KINDS
from bayes_infotuple.posterior.loo import standard_error
from bayes_infotuple.posterior.posterior import draws_of
from bayes_infotuple.posterior.prediction import answer_log_scores

_DIMS, _DEFAULT_FOLDS = (1, 2, 3, 4), 5
# With more of the answers than this repeating a query, leaving one out would flatter a model.
_MOST_REPEATS_FOR_LOO = 0.1


def compare_models(
    data: Rankings,
    dims: Iterable[int | str] = _DIMS,
    likelihoods: Iterable[str] | None = None,
    *,
    model: EmbeddingModel | None = None,
    models: Mapping[str, EmbeddingModel] | None = None,
    folds: int | str = "auto",
    method: str = "mcmc",
    scheduler: str | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Fit every dimension under every likelihood, and rank the models with ArviZ's ``compare``.

    Parameters
    ----------
    data : Rankings
    dims : list of int or "auto"
    likelihoods : list of str, optional
        By default, only the model's own.
    model : EmbeddingModel, optional
        Gives the other settings.
    models : dict of str to EmbeddingModel, optional
        Compare just these, in place of the three arguments above.
    folds : int, "loo" or "auto"
        A number cross-validates with whole queries held out; ``"loo"`` is PSIS-LOO. ``"auto"``
        takes LOO for MCMC if at most a tenth of the answers repeat a query, and otherwise 5 folds.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then make the fits. Needs the ``dask`` extra.
    method, random_seed, progressbar, **options
        As for `EmbeddingModel.fit`.

    Returns
    -------
    DataFrame
        ArviZ's table, best first, with ``dim``, ``likelihood`` and ``validation`` added;
        ``converged``, whether all of a model's fits pass `Posterior.diagnose`; and ``r_hat``, the
        largest in any of them, which only MCMC has.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> quickly = {"method": "gaussian", "sigma": 0.1, "draws": 50, "folds": 2, "random_seed": 0}
    >>> bi.compare_models(run.rankings, dims=[1, 2], **quickly).dim.tolist()
    [2, 1]
    """
    require_rankings("data", data)
    seed = resolve_seed(random_seed)
    if models is None:
        model = model_or_default(model)
        kinds = listed("likelihoods", model.likelihood if likelihoods is None else likelihoods)
        models = {
            f"{kind}, dim {dim}": model.replace(dim=dim, likelihood=kind)
            for kind, dim in product(kinds, listed("dims", dims))
        }
    elif model is not None or likelihoods is not None or dims is not _DIMS:
        raise ValueError("models takes the place of dims, likelihoods and model; leave those out")
    if len(models) < 2:
        raise ValueError("compare_models needs at least two models: give more dims or likelihoods")
    for candidate in models.values():
        require_model(candidate)
        response_of(candidate).check_answers(data)
    fold_of = _assign_folds(data, folds, method, seed)
    subsets = [data] if fold_of is None else [data[fold_of != k] for k in np.unique(fold_of)]

    tasks = list(product(models.values(), subsets))
    settings = {"method": method, "random_seed": seed, "progressbar": False, **options}
    measure = partial(_measured, settings, None if fold_of is None else data)
    with progress_bar("Fitting models", len(tasks), progressbar) as report:
        results = iter(results_of(measure, tasks, scheduler, report=report))
    elpds: dict[str, Any] = {}
    extras = {}
    for name, candidate in models.items():
        measures, diagnoses, n_draws = zip(*islice(results, len(subsets)), strict=True)
        elpds[name] = (
            measures[0]
            if fold_of is None
            else _held_out_elpd(np.array(measures), data, fold_of, n_draws[-1])
        )
        extras[name] = {
            "dim": candidate.dim,
            "likelihood": candidate.likelihood,
            "validation": "LOO" if fold_of is None else f"{len(subsets)} folds by query",
            "converged": all(diagnosis.ok for diagnosis in diagnoses),
            "r_hat": np.max(
                [np.nan if d.table is None else d.table.r_hat.max() for d in diagnoses]
            ),
        }
    if unreliable := [name for name, elpd in elpds.items() if elpd.warning]:
        warnings.warn(
            f"LOO is unreliable for some answers under {name_some(unreliable)}; "
            f"if the choice is close, cross-validate with folds={_DEFAULT_FOLDS}",
            stacklevel=2,
        )
    # Stacking takes the exp of each query's total, which a much-repeated query would underflow.
    can_stack = min(float(elpd.elpd_i.min()) for elpd in elpds.values()) > -600
    table = compare_elpds(elpds, "stacking" if can_stack else "pseudo-BMA")
    return table.join(pd.DataFrame.from_dict(extras, orient="index"))


def _measured(
    settings: dict[str, Any], scored: Rankings | None, task: tuple[EmbeddingModel, Rankings]
) -> tuple[Any, Diagnosis, int]:
    """Log scores of ``scored``, or else LOO. The fit is not kept: a large one takes a gigabyte."""
    model, training = task
    draws = draws_of(fit := model.fit(training, **settings))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "LOO is unreliable")
        measure = fit.loo(progressbar=False) if scored is None else answer_log_scores(draws, scored)
    return measure, fit.diagnose(progressbar=False), draws.n_draws


def _assign_folds(data: Rankings, folds: int | str, method: str, seed: int) -> Ints | None:
    ids, kind = data.query_ids, KINDS[one_of("method", method, KINDS)]
    n_queries = int(ids.max()) + 1
    if n_queries < 2:
        raise ValueError("comparing models needs at least two distinct queries")
    if folds == "auto":
        repeats = 1 - n_queries / len(data)
        can_use_loo = repeats <= _MOST_REPEATS_FOR_LOO and kind.is_exact
        folds = "loo" if can_use_loo else min(_DEFAULT_FOLDS, n_queries)
    if folds == "loo":
        if not kind.has_coordinate_draws:
            raise ValueError(f"LOO does not apply to a {method} posterior; give a number of folds")
        return None
    count = whole_number("folds, unless it is 'loo' or 'auto',", folds, 2, n_queries)
    return np.random.default_rng(seed).permutation(n_queries)[ids] % count


def _held_out_elpd(scores: Floats, data: Rankings, fold_of: Ints, n_draws: int) -> Any:
    """From log scores (fold left out, answer).

    It has one entry per query, so that standard errors do not count repeats as independent.
    """
    held_out = scores[fold_of, np.arange(len(data))]
    within_sample = (scores.sum(axis=0) - held_out) / (len(scores) - 1)
    by_query = np.bincount(data.query_ids, held_out)
    return kfold_elpd(
        elpd=float(by_query.sum()),
        se=standard_error(by_query),
        p=float((within_sample - held_out).sum()),
        n_samples=n_draws,
        n_data_points=len(by_query),
        scale="log",
        warning=False,
        good_k=None,
        elpd_i=xr.DataArray(by_query, dims="query"),
        n_folds=len(scores),
    )
