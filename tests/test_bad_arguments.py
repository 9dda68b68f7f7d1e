"""Bad arguments to the model, its fits, selection and the functions on plain arrays."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from synthetic import fit_from_draws

import bayes_infotuple as bi
from bayes_infotuple._compat import groups_of

SAVED = Path(__file__).parent / "fixtures" / "fit-mcmc-v1.nc"
ONE, MODEL = bi.Rankings(list("abc"), [0], [[1, 2]]), bi.EmbeddingModel()
PLAIN = {"likelihood": "plackett-luce", "sharpness": 1}


@pytest.fixture(scope="module")
def fit():
    return bi.load(SAVED)


def adopted(fit, change):
    idata = xr.DataTree.from_dict({"posterior": change(groups_of(fit.idata)["posterior"])})
    return bi.Posterior.from_idata(idata, fit.data, fit.model)


def observed(*arguments, **options):
    with pm.Model():
        return bi.TupleRanking("r", *arguments, **options)


def with_prior(name, *arguments, **parameters):
    return bi.EmbeddingModel(priors={name: bi.Prior(*arguments, **parameters)})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: bi.EmbeddingModel(0), "dim must be at least 1"),
        (lambda fit: bi.EmbeddingModel(dims=3), "EmbeddingModel.*'dims'"),
        (lambda fit: bi.EmbeddingModel(sharpness=np.ones(2)), "sharpness.*a finite number"),
        (lambda fit: bi.EmbeddingModel(sharpness=1e308), "sharpness.*between"),
        (lambda fit: with_prior("sharpness", "LogNormal", mu=1000, sigma=1), "prior of sharpness"),
        (lambda fit: with_prior("coordinates", "Normal", sigma=1e-200), "prior of coordinates"),
        (lambda fit: MODEL.replace(dims=3), "did you mean 'dim'"),
        (lambda fit: MODEL.replace(priors=None), "priors must map"),
        (lambda fit: bi.EmbeddingModel.load(SAVED), "not a model specification"),
        (lambda fit: MODEL.from_toml("format_version=1\nfeatures='a.csv'"), "or --features"),
        (lambda fit: MODEL.fit(ONE[:0]), "holds no answers"),
        (lambda fit: MODEL.build(ONE[:0]), "holds no answers"),
        (lambda fit: MODEL.fit(ONE.to_frame()), "with read_rankings first"),
        (lambda fit: MODEL.fit(ONE, seed=0), "random_seed"),
        (lambda fit: fit.score(ONE[:0]), "holds no answers"),
        (lambda fit: fit.distance_table(prob=90), "prob must lie in"),
        (lambda fit: fit_from_draws(np.ones((2, 12, 3, 2)), ONE).loo(), "at least 25 draws"),
        (lambda fit: bi.Posterior.from_idata(fit.idata, MODEL, fit.data), "an EmbeddingModel"),
        (lambda fit: adopted(fit, lambda x: x.isel(draw=0)), "a draw dimension"),
        (lambda fit: adopted(fit, lambda x: x.isel(draw=slice(0))), "not empty"),
        (lambda fit: adopted(fit, lambda x: x.assign(sharpness=-x.sharpness)), "sharpness at -"),
        (lambda fit: adopted(fit, lambda x: x.assign(sharpness=x.sharpness * np.nan)), "at nan"),
        (lambda fit: bi.select_queries(fit.data), "must be a Posterior"),
        (lambda fit: bi.select_queries(fit, heads=3), "unknown item '3'"),
        (lambda fit: bi.ranking_logp([[1, 2], [1]], **PLAIN), "rows of equal length"),
        (lambda fit: bi.ranking_logp([1e200, 1e201], **PLAIN), "too large to square"),
        (lambda fit: bi.ranking_logp([1, 2], likelihood="chain", sharpness="x"), "only numbers"),
        (lambda fit: bi.mutual_information([], **PLAIN), "at least two body items"),
        (lambda fit: bi.mutual_information(np.ones((2, 0, 3)), **PLAIN), "candidates, draws"),
        (lambda fit: bi.mutual_information(np.full((1, 2, 9), 1e200), **PLAIN), "too large"),
        (lambda fit: observed(np.zeros((3, 0)), ONE), "coordinates is empty"),
        (lambda fit: observed(np.zeros((3, 2)), ONE[:0]), "holds no answers"),
        (lambda fit: observed(np.zeros((3, 2)), ONE, sharpness="learned"), "of your model"),
    ],
)
def test_a_bad_argument_is_named(fit, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(fit)


@pytest.mark.parametrize("part", ["rankings", "posterior", "posterior/sharpness"])
def test_a_fit_that_lacks_a_part_is_refused_on_opening(tmp_path, part):
    with h5py.File(path := shutil.copyfile(SAVED, tmp_path / "fit.nc"), "a") as file:
        del file[part]
    with pytest.raises(ValueError, match=f"incomplete: it lacks '{part.split('/')[-1]}'"):
        bi.load(path)


def test_a_fit_too_short_for_loo_still_gets_its_report(tmp_path):
    short = fit_from_draws(np.random.default_rng(0).normal(size=(2, 12, 3, 2)), ONE)
    assert "elpd" not in bi.report(short, tmp_path / "r.html").read_text(encoding="utf-8")
    assert repr(short) == "Posterior(mcmc, 3 items in 2 dimensions, 1 answer, 24 draws)"
