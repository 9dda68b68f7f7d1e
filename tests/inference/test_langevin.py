"""The sampler for large fits: against known posteriors, against NUTS, and when it is chosen."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from synthetic import QUIET, model_answers, random_answers, rater_answers

import bayes_infotuple as bi
from bayes_infotuple.inference import langevin, large, methods
from bayes_infotuple.inference.langevin import Particle
from bayes_infotuple.inference.nuts import BoundDensity
from bayes_infotuple.posterior.posterior import kind_of

MODEL = bi.EmbeddingModel()
BRIEF = {"sampler": "langevin", "draws": 20, "tune": 50, "chains": 2, "n_starts": 1, **QUIET}


def density_of(logp_and_gradient):
    def call(size, vector, gradient, logp, table):
        logp[0], slopes = logp_and_gradient(np.ctypeslib.as_array(vector))
        np.ctypeslib.as_array(gradient)[:] = slopes
        return int(not np.isfinite(logp[0]))

    return BoundDensity(SimpleNamespace(ctypes=call), np.zeros((0, 8), np.int64), [])


def run(particle, n_draws):
    particle.tune(500, lambda: None)
    both = [(particle.move(4, lambda: None), particle.position) for _ in range(n_draws)]
    stretches, draws = zip(*both, strict=True)
    return stretches, np.array(draws)


@pytest.fixture(scope="module")
def by_langevin(data):
    return MODEL.fit(data, sampler="langevin", **QUIET)


def test_a_correlated_normal_is_recovered_whatever_its_scales():
    sds, lags = np.geomspace(1e-3, 10, 12), np.abs(np.subtract.outer(range(12), range(12)))
    precision = np.linalg.inv(0.7**lags * np.outer(sds, sds))
    density = density_of(lambda x: (-x @ precision @ x / 2, -precision @ x))
    stretches, draws = run(Particle(density, 20 * sds, seed=0), 4000)
    np.testing.assert_allclose(draws.mean(axis=0) / sds, 0, atol=0.08)
    np.testing.assert_allclose(draws.std(axis=0) / sds, 1, atol=0.05)
    np.testing.assert_allclose(np.corrcoef(draws.T), 0.7**lags, atol=0.06)
    assert not any(x.diverging for x in stretches)


def test_a_step_off_the_density_is_undone_and_reported():
    density = density_of(lambda x: (-x @ x / 2 if x.max() < 2.5 else -np.inf, -x))
    stretches, draws = run(Particle(density, np.zeros(3), seed=0), 500)
    assert draws.max() < 2.5
    assert any(x.diverging for x in stretches)
    with pytest.raises(ValueError, match="not finite where the chain starts"):
        Particle(density, np.full(3, 9.0), seed=0)


def test_it_agrees_with_nuts(by_langevin, mcmc):
    comparison = bi.compare_posteriors({"langevin": by_langevin, "nuts": mcmc}, progressbar=False)
    assert comparison.reference == "nuts"
    assert comparison.pairs.loc["langevin"].sd_ratio.between(0.85, 1.15).all()
    assert comparison.good_enough.intervals["langevin"]
    assert by_langevin.diagnose().ok


def test_the_fit_names_its_sampler_even_once_saved(by_langevin, tmp_path):
    by_langevin.save(tmp_path / "fit.nc")
    fit = bi.load(tmp_path / "fit.nc")
    assert (fit.method, fit.settings["sampler"]) == ("mcmc", "langevin")
    assert "mcmc by langevin" in repr(fit)
    assert fit.mean_coordinates().dtype == fit.coordinate_draws().dtype == float
    assert {"lp", "energy", "diverging"} <= set(fit.idata.sample_stats.data_vars)
    assert "Langevin" in fit.diagnose().summary
    assert "no Metropolis correction" in kind_of(fit).describe(fit.settings, fit.versions)
    assert fit.distance_table().equals(by_langevin.distance_table())


def test_its_settings_and_seed_repeat_it(data):
    fit = MODEL.fit(data, **BRIEF)
    again = MODEL.fit(data, **fit.settings, **QUIET)
    assert again.coordinate_draws().equals(fit.coordinate_draws())


def test_short_chains_are_lengthened_with_their_draws_further_apart(data):
    once, again = (MODEL.fit(data, **BRIEF, **more) for more in ({}, {"max_draws": 200}))
    assert "Fit again with thin=" in once.diagnose().problems[-1]
    assert once.idata.sample_stats["n_steps"].max() == 5
    factor = int(again.idata.sample_stats["n_steps"].max()) // 5
    assert 2 <= factor <= 10
    first, longer = (fit.idata.posterior["sharpness"].values for fit in (once, again))
    assert longer.shape == first.shape
    assert np.isin(longer[:, 0], first).all()
    assert len(np.unique(longer)) == longer.size


def test_draws_that_are_too_hot_fail_the_diagnostics(data, monkeypatch):
    monkeypatch.setattr(langevin, "STEP", 1.6)
    monkeypatch.setattr(langevin, "_SHORTER", 1)
    mended = MODEL.fit(data, **BRIEF | {"draws": 200})
    assert mended.idata.sample_stats["step_size"].max() <= 0.8
    assert not any("temperature" in x or "diverged" in x for x in mended.diagnose().problems)
    monkeypatch.setattr(large, "_MOST_HALVINGS", 0)
    problems = MODEL.fit(data, **BRIEF | {"draws": 200}).diagnose().problems
    assert any("temperature" in problem or "diverged" in problem for problem in problems)


def test_chains_share_the_shortest_step_that_any_needed(data, monkeypatch):
    monkeypatch.setattr(langevin, "STEP", 3.0)
    steps = MODEL.fit(data, **BRIEF | {"chains": 4}).idata.sample_stats["step_size"].values
    assert steps.max() == steps.min() < 3


def test_a_sampler_that_was_not_asked_for_gives_way_to_nuts(data, monkeypatch):
    monkeypatch.setattr(methods, "is_large", lambda *_: True)
    monkeypatch.setattr(large, "_is_unstable", lambda _: True)
    brief = {name: x for name, x in BRIEF.items() if name != "sampler"}
    with pytest.warns(UserWarning, match="fitting again by NUTS"):
        fit = MODEL.fit(data, **brief)
    assert fit.coordinate_draws().equals(
        MODEL.fit(data, **fit.settings, **QUIET).coordinate_draws()
    )
    assert MODEL.fit(data, **BRIEF).settings["sampler"] == "langevin"


def test_raters_reliability_comes_out_as_under_nuts(truth):
    data = rater_answers({"a": truth, "b": truth, "c": truth, "guesser": None}, 60)
    model = bi.EmbeddingModel(raters="reliability")
    ours, exact = (
        model.fit(data, draws=400, chains=2, n_starts=2, **QUIET, **options).rater_table()
        for options in ({"thin": 15}, {})
    )
    np.testing.assert_allclose(ours.lapse, exact.lapse, atol=0.04)
    np.testing.assert_allclose(ours.sharpness, exact.sharpness, rtol=0.1)
    assert ours.flag.ne("").tolist() == [False, False, False, True]


def test_the_pilot_makes_room_for_more_axes_than_it_began_with():
    truth = bi.oracles.random_layout(60, dim=18, random_seed=0)
    data = model_answers(truth, 6000, sharpness=12)
    fit = bi.EmbeddingModel("auto").fit(data, **BRIEF | {"tune": 200})
    assert fit.mean_coordinates().sizes["dim"] > 18
    held_out = model_answers(truth, 500, sharpness=12, seed=1)
    assert fit.score(held_out).accuracy > 0.85


def test_size_chooses_the_sampler_unless_an_option_does(data, monkeypatch):
    def sampler(**options):
        brief = {name: x for name, x in BRIEF.items() if name != "sampler"}
        return MODEL.fit(data, **brief, **options).settings.get("sampler", "nuts")

    assert [sampler(), sampler(thin=2)] == ["nuts", "langevin"]
    monkeypatch.setattr(large, "_LEAST_WORK", 0)
    monkeypatch.setattr(large, "_LEAST_PARAMETERS", 0)
    assert [sampler(), sampler(sampler="nuts"), sampler(max_treedepth=5)] == [
        "langevin",
        "nuts",
        "nuts",
    ]


@pytest.mark.parametrize(("n_items", "is_large"), [(300, False), (3000, True)])
def test_the_papers_size_is_large_and_a_tenth_of_it_is_not(n_items, is_large):
    data = random_answers([5], n_items)[np.zeros(64 * n_items, int)]
    assert large.is_large(bi.EmbeddingModel(4), data) == is_large


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "langevin", "target_accept": 0.9}, "target_accept is not .*'langevin'"),
        ({"sampler": "nuts", "thin": 2}, "thin is not .*'nuts'"),
        ({"sampler": "gibbs"}, "sampler"),
        ({"thin": 0}, "thin"),
    ],
)
def test_options_that_cannot_be_meant_are_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        MODEL.fit(data, **options)


def test_a_fit_that_an_earlier_release_saved_still_opens():
    fit = bi.load(Path(__file__).parents[1] / "fixtures" / "fit-langevin-v1.nc")
    assert "mcmc by langevin" in repr(fit)
    assert fit.mean_distances().values[0, 1] == pytest.approx(2.393360, abs=1e-5)
    assert "Langevin" in fit.diagnose().summary
