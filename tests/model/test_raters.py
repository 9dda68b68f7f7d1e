"""Raters who differ. All of them are simulated."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytest
import reference
import xarray as xr
from scipy import stats
from scipy.spatial.distance import pdist
from synthetic import N_ITEMS, QUIET, fit_from_draws, model_answers, random_answers, rater_answers

import bayes_infotuple as bi
from bayes_infotuple._compat import groups_of, idata_from_groups
from bayes_infotuple.analysis.simulated import prior_draws
from bayes_infotuple.posterior.alignment import aligned_values
from bayes_infotuple.posterior.posterior import draws_of

BRIEF = {"draws": 200, "tune": 200, "chains": 2, "n_starts": 2, **QUIET}
INDIVIDUAL = bi.EmbeddingModel.load("individual").replace(dim=2)
GUESSERS = ["r3", "r8"]
STRETCHES = {"a": [2, 0.5], "b": [2, 0.5], "c": [0.5, 2], "d": [0.5, 2]}


@pytest.fixture(scope="module")
def with_guessers(truth):
    names = [f"r{number}" for number in range(1, 11)]
    return rater_answers({name: None if name in GUESSERS else truth for name in names}, 50)


@pytest.fixture(scope="module")
def reliability(with_guessers):
    return bi.EmbeddingModel.load("reliability").replace(dim=2).fit(with_guessers, **BRIEF)


@pytest.fixture(scope="module")
def stretched(truth):
    return rater_answers({name: truth * by for name, by in STRETCHES.items()}, 200)


@pytest.fixture(scope="module")
def individual(stretched):
    return INDIVIDUAL.fit(stretched.split(random_seed=0)[0], **BRIEF)


def test_raters_who_guess_are_flagged_and_discounted(reliability, with_guessers, truth):
    table = reliability.rater_table()
    assert list(table.index[table.flag == "answers at random"]) == GUESSERS
    assert (table.drop(GUESSERS).flag == "").all()
    pooled = bi.EmbeddingModel().fit(with_guessers, **BRIEF)
    assert bi.metrics.kendall_tau(reliability, truth) > bi.metrics.kendall_tau(pooled, truth)
    assert set(pooled.rater_table().agreement.nsmallest(2).index) == set(GUESSERS)


def test_an_unseen_rater_is_predicted_from_the_population(reliability, truth):
    answers = model_answers(truth, 200, 4, 4.0, seed=99)
    loss = {
        rater: reliability.score(replace(answers, raters=[rater] * 200)).log_loss
        for rater in ("r1", "r3", "new", "another")
    }
    assert loss["r1"] < loss["new"] < loss["r3"]
    assert loss["new"] == loss["another"] == reliability.score(answers).log_loss
    assert loss["new"] == pytest.approx(reliability.for_rater(None).score(answers).log_loss)


def test_weights_are_recovered_along_the_true_axes(individual, truth, stretched):
    overlaps = np.abs(np.corrcoef(individual.mean_coordinates().T, truth.T)[:2, 2:])
    assert overlaps.max(axis=0).min() > 0.97
    weights = individual.idata.posterior["rater_weights"].median(("chain", "draw"))
    on_first_true_axis = weights.isel(dim=overlaps[:, 0].argmax())
    np.testing.assert_allclose(np.log(on_first_true_axis), np.log([4, 4, 0.25, 0.25]), atol=0.4)
    assert bi.metrics.kendall_tau(individual.for_rater("c"), truth * STRETCHES["c"]) > 0.9
    training, held_out = stretched.split(random_seed=0)
    pooled = bi.EmbeddingModel().fit(training, **BRIEF)
    assert individual.score(held_out).accuracy > pooled.score(held_out).accuracy + 0.04


@pytest.mark.parametrize(
    ("log_stretches", "expected"),
    [
        ([0] * 12, [1] * 12),
        (np.linspace(-0.7, 0.7, 12), [1] * 12),
        ([0.7] * 7 + [-0.7] * 5, [1] * 7 + [2] * 5),
        ([0.8] * 7 + [0] * 6 + [-0.8] * 5, [1] * 7 + [2] * 6 + [3] * 5),
    ],
)
def test_kinds_are_found_where_they_were_planted(truth, log_stretches, expected):
    layouts = {f"r{n}": truth * np.exp([x, -x]) for n, x in enumerate(log_stretches)}
    fit = INDIVIDUAL.fit(rater_answers(layouts, 200), **BRIEF)
    kinds = fit.rater_kinds()
    assert list(kinds.kind) == expected and kinds.probability > 0.7


def test_the_stored_log_likelihood_is_each_raters_own(individual):
    groups, data = groups_of(individual.idata), individual.data
    draw = groups["posterior"].isel(chain=1, draw=7)
    for rater in "ad":
        own, rows = draw.sel(rater=rater), np.flatnonzero(data.raters == rater)[:5]
        layout = ((own.coordinates + own.rater_offsets) * own.rater_weights**0.5).to_numpy()
        response = float(own.rater_sharpness), float(own.rater_lapse)
        expected = reference.answer_logps(data[rows], layout, "plackett-luce", 0.5, *response)
        np.testing.assert_allclose(groups["log_likelihood"]["ranking"][1, 7, rows], expected)


@pytest.mark.parametrize("likelihood", ["plackett-luce", "chain"])
def test_per_rater_parameters_match_brute_force(likelihood):
    # Both raters answer the same queries, which must not share a normaliser.
    data = replace(random_answers([4, 5])[[0, 1, 1, 0]], raters=["y", "x", "y", "x"])
    layouts = np.random.default_rng(0).normal(size=(2, N_ITEMS, 2))
    sharpness, lapse = np.array([0.7, 3.0]), np.array([0.3, 0.05])

    def logp(x):
        return sum(
            reference.answer_logps(data[data.raters == name], x[r], likelihood, 0.5, *both).sum()
            for r, (name, *both) in enumerate(zip("xy", sharpness, lapse, strict=True))
        )

    with pm.Model() as model, pytensor.config.change_flags(mode="FAST_COMPILE"):
        x = pm.Flat("x", shape=layouts.shape)
        bi.TupleRanking("r", x, data, likelihood=likelihood, sharpness=sharpness, lapse=lapse)
        assert model.compile_logp()({"x": layouts}) == pytest.approx(logp(layouts))
        gradient = model.compile_dlogp()({"x": layouts})
        with pytest.raises(ValueError, match="for the 2 raters"):
            bi.TupleRanking("bad", x, data, sharpness=np.ones(3))
    expected = reference.finite_differences(logp, layouts)
    np.testing.assert_allclose(gradient, expected.ravel(), atol=1e-6)


def test_the_plain_model_is_the_one_that_posteriors_evaluate(stretched):
    data, model = stretched[::40], bi.EmbeddingModel(raters="individual")
    with model.build(data), pytensor.config.change_flags(mode="FAST_COMPILE"):
        prior = groups_of(pm.sample_prior_predictive(300, random_seed=0))["prior"]
        idata = xr.DataTree.from_dict({"posterior": prior.isel(draw=slice(5))})
        few = bi.Posterior.from_idata(idata, data, model)
        theirs = pm.compute_log_likelihood(
            idata_from_groups(groups_of(idata)), extend_inferencedata=False, progressbar=False
        )
    np.testing.assert_allclose(theirs["ranking"], few.idata.log_likelihood["ranking"])
    ours = prior_draws(model, data.items, 300, np.random.default_rng(0), tuple("abcd")).traits
    for trait in ("rater_sharpness", "rater_lapse", "rater_weights", "rater_offsets"):
        first = prior[trait].to_numpy().reshape(300, -1)[:, 0]
        assert stats.ks_2samp(first, ours[trait].reshape(-1, 300)[0]).pvalue > 0.001


def test_alignment_only_swaps_and_flips_weighted_axes():
    rng = np.random.default_rng(0)
    layout, weights = rng.normal(size=(N_ITEMS, 3)), rng.lognormal(size=(1, 3))
    offsets = rng.normal(size=(1, N_ITEMS, 3))
    moves = [(rng.permutation(3), rng.choice([-1, 1], 3)) for _ in range(20)]
    values = aligned_values(
        {
            "coordinates": np.array([[layout[:, order] * signs + 1 for order, signs in moves]]),
            "rater_weights": np.array([[weights[:, order] for order, _ in moves]]),
            "rater_offsets": np.array([[offsets[..., order] * signs for order, signs in moves]]),
        },
        "permute",
    )
    assert all(np.ptp(draws, axis=1).max() < 1e-12 for draws in values.values())
    x, w, e = (draws[0, 0] for draws in values.values())
    np.testing.assert_allclose(
        pdist((x + e[0]) * w**0.5), pdist((layout + offsets[0]) * weights**0.5)
    )


def test_raters_who_follow_the_screen_are_flagged(truth):
    data = rater_answers(dict.fromkeys(["fair", "lazy", "mirror", "unknown"], truth), 30)
    displayed = np.random.default_rng(0).permuted(data.bodies, axis=1)
    displayed[30:55], displayed[60:90], displayed[90:] = (
        data.bodies[30:55],
        data.bodies[60:90, ::-1],
        -1,
    )
    fit = fit_from_draws(np.tile(truth, (1, 2, 1, 1)), replace(data, displayed=displayed))
    table = fit.rater_table()
    assert list(table.flag) == [
        "",
        "repeats the displayed order",
        "reverses the displayed order",
        "",
    ]
    assert table.as_displayed["lazy"] >= 25 / 30
    assert np.isnan(table.as_displayed["unknown"])


def test_a_fit_with_raters_is_saved_whole_and_selects(individual, stretched, tmp_path):
    individual.save(tmp_path / "fit.nc")
    again = bi.load(tmp_path / "fit.nc")
    assert again.model == individual.model
    assert again.score(stretched[::9]) == individual.score(stretched[::9])
    assert "rater_lapse[a]" in again.diagnose().table.index
    assert len(bi.select_queries(again.for_rater("a"), n_candidates=5, **QUIET)) == N_ITEMS


def test_the_report_names_flagged_raters_as_text(reliability, tmp_path):
    groups, names = groups_of(reliability.idata), {"r3": "r3<script>"}
    data = replace(reliability.data, raters=[names.get(r, r) for r in reliability.data.raters])
    posterior = groups["posterior"].assign_coords(rater=np.unique(data.raters))
    idata = xr.DataTree.from_dict({"posterior": posterior})
    fit = bi.Posterior.from_idata(idata, data, reliability.model)
    page = bi.report(fit, tmp_path / "report.html", progressbar=False).read_text()
    assert "Flagged: 2 of 10 raters." in page
    assert page.split("<h2>Raters</h2>")[1].count("answers at random") == 2
    assert page.split("<h2>Verdict")[0].count("answers at random") == 2
    assert "r3&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.usefixtures("python_backend")
def test_advi_fits_raters_too(with_guessers):
    model = bi.EmbeddingModel(raters="reliability")
    fit = model.fit(with_guessers, "advi", draws=200, max_iterations=1000, **QUIET)
    assert set(fit.rater_table().consistency.nsmallest(2).index) == set(GUESSERS)
    assert draws_of(fit).n_draws == 200


def test_settings_that_cannot_work_are_refused(data, with_guessers, mcmc, reliability):
    model = bi.EmbeddingModel(raters="reliability")
    assert model.replace(raters="pooled", lapse=0) == bi.EmbeddingModel()
    refusals = {
        "no rater column": lambda: model.fit(data),
        "all are by 'r1'": lambda: model.fit(with_guessers[:5]),
        "one centre for all": lambda: model.fit(with_guessers, "gaussian"),
        "do not fix it": lambda: model.replace(lapse=0.1),
        "pools its raters": lambda: mcmc.for_rater("r1"),
        "rater must be one of": lambda: reliability.for_rater("nobody"),
        r"EmbeddingModel\(raters=": lambda: bi.EmbeddingModel().fit(data, raters="individual"),
        "rater_offsets=False": lambda: model.replace(raters="individual").fit(
            with_guessers, draws=10**10
        ),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()
