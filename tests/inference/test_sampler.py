"""The behaviour of nutpie that warm refits rely on, and the sampler against known answers."""

import warnings
from itertools import permutations

import numpy as np
import pytensor
import pytest
import reference
from scipy import stats
from scipy.spatial.distance import pdist
from synthetic import N_ITEMS, QUIET, SHORT, model_answers, random_answers

import bayes_infotuple as bi
from bayes_infotuple._compat import groups_of
from bayes_infotuple.inference.chains import compile_model, sample_chains
from bayes_infotuple.inference.mcmc import warn_if_slow
from bayes_infotuple.inference.point import Landscape, Modes, Optimum
from bayes_infotuple.inference.starts import dispersed_starts
from bayes_infotuple.inference.variables import ChainStart
from bayes_infotuple.inference.warm import WARM_OPTIONS, WarmChains
from bayes_infotuple.posterior.posterior import draws_of

MODEL = bi.EmbeddingModel()
PRIORS = {
    "coordinates": bi.Prior("Normal", sigma=3),
    "sharpness": bi.Prior("Gamma", alpha=4, beta=1),
}
UNUSUAL = bi.EmbeddingModel(likelihood="chain", mu=10, lapse="learned", priors=PRIORS)


def test_a_fit_recovers_a_known_layout(mcmc, truth):
    table = mcmc.distance_table()
    true = pdist(truth)
    assert np.corrcoef(table["mean"], true)[0, 1] > 0.98
    assert ((table.lower < true) & (true < table.upper)).mean() > 0.8
    low, high = np.quantile(mcmc.idata.posterior["sharpness"], [0.01, 0.99])
    assert low < 3.0 < high


def test_draws_match_importance_sampling_from_the_prior():
    """One answer about three items: the polar form must leave prior and likelihood as they are."""
    data = bi.Rankings(random_answers([3]).items, [0] * 3, [[1, 2]] * 3)
    draws = draws_of(MODEL.fit(data, draws=2000, **QUIET))
    rng = np.random.default_rng(0)
    points, sharpness = rng.normal(size=(400_000, 3, 2)), rng.lognormal(0.5, 0.75, 400_000)
    near, far = np.linalg.norm(points[:, 1:] - points[:, :1], axis=2).T
    weights = (1 + ((near**2 + 0.5) / (far**2 + 0.5)) ** sharpness) ** -3
    sampled = [*draws.from_head(0, np.array([1, 2])), np.log(draws.sharpness)]
    for ours, theirs in zip(sampled, (near, far, np.log(sharpness)), strict=True):
        assert ours.mean() == pytest.approx(np.average(theirs, weights=weights), abs=0.04)
    untouched = draws.from_head(5, np.array([6]))[0, ::4]
    assert stats.kstest(untouched, stats.rayleigh(scale=np.sqrt(2)).cdf).pvalue > 0.001


def test_every_setting_of_the_model_reaches_the_sampler():
    data = bi.Rankings(list("abcd"), [0] * 4, [[1, 2, 3]] * 4)
    draws = draws_of(UNUSUAL.fit(data, draws=3000, **QUIET))
    rng, count = np.random.default_rng(0), 200_000
    points = rng.normal(scale=3, size=(count, 4, 2))
    sharpness, lapse = rng.gamma(4, size=count), rng.beta(1, 9, count)
    distances = np.linalg.norm(points[:, 1:] - points[:, :1], axis=2)
    scores = ((distances**2 + 10) ** -sharpness[:, None])[:, list(permutations(range(3)))]
    links = (scores[..., :-1] / (scores[..., :-1] + scores[..., 1:])).prod(axis=2)
    weights = ((1 - lapse) * links[:, 0] / links.sum(axis=1) + lapse / 6) ** 4
    sampled = [*draws.from_head(0, np.arange(1, 4)), draws.sharpness, draws.lapse]
    for ours, theirs in zip(sampled, (*distances.T, sharpness, lapse), strict=True):
        assert abs(ours.mean() - np.average(theirs, weights=weights)) < 0.06 * ours.std()


def test_the_samplers_options_reach_nutpie(data):
    def statistics(**options):
        return MODEL.fit(data, **SHORT | {"tune": 200}, **options, **QUIET).idata["sample_stats"]

    careful, shallow = statistics(target_accept=0.99), statistics(max_treedepth=2)
    assert careful["acceptance_rate"].mean() > 0.96 > shallow["acceptance_rate"].mean()
    assert (careful["tree_depth"].max(), shallow["tree_depth"].max()) == (6, 2)


def test_chain_with_a_learned_lapse_samples_its_own_density(truth):
    data = model_answers(truth, 150, sharpness=8) + random_answers([5] * 60, seed=5)
    fit = UNUSUAL.fit(data, draws=200, tune=200, chains=2, **QUIET)
    groups = groups_of(fit.idata)
    assert groups["posterior"]["lapse"].mean() == pytest.approx(60 / 210, abs=0.1)
    draw = {name: x[1, 7].to_numpy() for name, x in groups["posterior"].items()}
    expected = reference.answer_logps(data[:9], likelihood="chain", mu=UNUSUAL.mu, **draw)
    np.testing.assert_allclose(groups["log_likelihood"]["ranking"][1, 7, :9], expected)


def test_the_same_seed_gives_the_same_fit_on_any_number_of_threads(data, monkeypatch):
    def fit(seed):
        return MODEL.fit(data, random_seed=seed, progressbar=False, **SHORT)

    first = fit(None)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    assert first.coordinate_draws().equals(fit(first.random_seed).coordinate_draws())
    assert not first.coordinate_draws().equals(fit(1).coordinate_draws())


def test_chains_that_fall_short_are_lengthened_until_they_pass(data):
    short = MODEL.fit(data, draws=100, tune=200, **QUIET)
    longer = MODEL.fit(data, draws=100, max_draws=10_000, tune=200, **QUIET)
    assert not short.diagnose().ok
    assert longer.diagnose().ok
    assert longer.idata.posterior.sizes["draw"] in range(200, 3300, 100)
    first = longer.idata.posterior["sharpness"].isel(draw=slice(100))
    assert first.equals(short.idata.posterior["sharpness"])
    hopeless = MODEL.fit(data, draws=10, max_draws=30, tune=200, **QUIET)
    assert hopeless.idata.posterior.sizes["draw"] == 20


def test_each_chain_begins_at_its_own_start(data, truth):
    layouts = [truth.to_numpy(), -truth.to_numpy()]
    starts = [ChainStart(layout, 3.0, 0.0, seed=1) for layout in layouts]
    chains = sample_chains(MODEL, data, starts, draws=1, tune=2, maxdepth=1)
    for layout, draw in zip(layouts, chains.values["coordinates"][:, 0], strict=True):
        assert np.corrcoef(layout.ravel(), draw.ravel())[0, 1] > 0.95


def test_new_answers_reach_the_compiled_model(truth, mcmc, monkeypatch):
    monkeypatch.setattr("bayes_infotuple.inference.density.CompiledDensity", None)
    other = bi.oracles.random_layout(N_ITEMS, random_seed=9)
    fit = MODEL.fit(model_answers(other, 400, size=7), **SHORT, **QUIET)
    assert fit.idata.log_likelihood["ranking"].sizes["answer"] == 400
    assert bi.metrics.kendall_tau(fit, other) > 0.85 > bi.metrics.kendall_tau(fit, truth)


def test_an_interrupt_is_raised_and_gives_no_partial_fit(data, truth):
    def interrupt(done):
        raise KeyboardInterrupt

    starts = [ChainStart(truth.to_numpy(), 3.0, 0.0, seed=1)]
    with pytest.raises(KeyboardInterrupt):
        sample_chains(MODEL, data, starts, draws=10**5, tune=100, report=interrupt)


def test_one_compiled_model_serves_every_size(data, monkeypatch):
    by_pytensor = compile_model(UNUSUAL, data)
    monkeypatch.setattr("bayes_infotuple.inference.density.CompiledDensity", None)
    assert compile_model(UNUSUAL.replace(dim=5), random_answers([4] * 9, 20)) is by_pytensor
    for n_items, dim in ((3, 1), (20, 5)):
        truth = bi.oracles.random_layout(n_items, dim, random_seed=0)
        data = model_answers(truth, 40 * n_items, size=min(n_items, 5), sharpness=6)
        fit = bi.EmbeddingModel(dim).fit(data, **SHORT, **QUIET)
        assert np.corrcoef(fit.distance_table()["mean"], pdist(truth))[0, 1] > 0.9


def test_chains_are_shared_among_distinct_competitive_optima():
    rng = np.random.default_rng(0)
    best, rival, poor = rng.normal(size=(3, N_ITEMS, 2))
    ranked = [(best, 0), (-best, 0), (rival, 1), (poor, 50)]
    modes = Modes(MODEL, [Optimum(layout, loss, True) for layout, loss in ranked], 2.0, 0.0)
    for start, layout in zip(dispersed_starts(modes, 4, rng), [best, rival] * 2, strict=True):
        assert 0.05 < (start.coordinates - layout).std() < 0.3


def test_a_warm_refit_escapes_a_folded_layout(truth):
    data, rng = model_answers(truth, 1500, sharpness=6), np.random.default_rng(0)
    landscape = Landscape(MODEL, data, 6.0, 0.0)
    optima = [landscape.descend_roughly(landscape.random_layout(rng)) for _ in range(40)]
    folded = max(optima, key=lambda optimum: optimum.loss)
    assert folded.loss > min(optimum.loss for optimum in optima) + 100
    chains = WarmChains(MODEL, rng, WARM_OPTIONS)
    chains.states = [ChainStart(folded.coordinates, 6.0, 0.0, seed) for seed in range(2)]
    for start in chains._unfolded_states(data):
        assert np.corrcoef(pdist(start.coordinates), pdist(truth))[0, 1] > 0.99
    mean = chains.refit(data)["posterior"]["coordinates"].mean(("chain", "draw"))
    assert np.corrcoef(pdist(mean), pdist(truth))[0, 1] > 0.99


def test_a_slow_chain_fit_warns_before_it_starts():
    model = bi.EmbeddingModel(likelihood="chain")
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="will be slow"):
        model.fit(random_answers([10] * 100))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "nuts"}, "method must be one of"),
        ({"sigma": 1}, "sigma is not an option of method='mcmc'"),
        ({"tune": 0}, "tune must be at least 1"),
        ({"random_seed": -1}, "random_seed"),
        ({"method": "gaussian", "centre": "mds", "rank": 2}, "at least dim"),
    ],
)
def test_bad_options_are_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        MODEL.fit(data, **options)


def test_chain_on_triplets_is_not_called_slow():
    with warnings.catch_warnings(action="error"):
        warn_if_slow(bi.EmbeddingModel(likelihood="chain"), random_answers([3] * 70_000, 500))


@pytest.mark.parametrize("method", ["mcmc", "advi"])
def test_a_float32_setting_of_pytensor_changes_nothing(data, method):
    # With no twin, and a prior that no other test has, it is compiled under the setting.
    priors = {"sharpness": bi.Prior("LogNormal", mu=0.6, sigma=0.7)}
    model = bi.EmbeddingModel(likelihood="chain", priors=priors)
    options = SHORT if method == "mcmc" else {"max_iterations": 500}
    with pytensor.config.change_flags(floatX="float32", mode="FAST_COMPILE"):
        fit = model.fit(data, method, **options, **QUIET)
    assert fit.coordinate_draws().dtype == np.float64
    assert fit.score(data[:50] + random_answers([3])).accuracy > 0.8
