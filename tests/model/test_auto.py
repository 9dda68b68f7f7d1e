"""dim="auto", on simulated answers. test_layouts.py checks its prior against its definition."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import reference
from scipy import stats
from scipy.spatial.distance import pdist
from scipy.special import logit
from synthetic import N_ITEMS, QUIET, SHORT, model_answers, random_answers, rater_answers

import bayes_infotuple as bi
from bayes_infotuple.analysis.methods_text import methods_paragraph
from bayes_infotuple.inference.starts import modes_of
from bayes_infotuple.inference.variables import ChainStart, point_at, values_at
from bayes_infotuple.inference.warm import WARM_OPTIONS, WarmChains
from bayes_infotuple.model.build import build_model

AUTO = bi.EmbeddingModel("auto")


def in_dimensions(dim, n_items=20, count=1500):
    """A layout whose principal axes are all of one length."""
    points = np.linalg.svd(bi.oracles.random_layout(n_items, dim, random_seed=0), False)[0]
    truth = pd.DataFrame(points * n_items**0.5, random_answers([3], n_items).items)
    return truth, model_answers(truth, count, sharpness=5)


@pytest.fixture(scope="module")
def fit(data):
    return AUTO.fit(data, **QUIET)


def test_the_defaults_converge_and_find_the_plane(fit, truth, mcmc, held_out):
    assert fit.diagnose().ok
    assert np.corrcoef(fit.distance_table()["mean"], pdist(truth))[0, 1] > 0.98
    assert fit.score(held_out).log_loss < mcmc.score(held_out).log_loss + 0.005
    assert fit.dimensionality().estimate == 2
    assert (np.diff(fit.mean_coordinates().var("item")) <= 0).all()


def test_a_fit_keeps_its_model_and_describes_it(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    again = bi.load(tmp_path / "fit.nc")
    assert again.model == AUTO and "on 8 learned axes" in repr(again)
    assert again.dimensionality().table.equals(fit.dimensionality().table)
    assert "8 axes with learned scales" in methods_paragraph(again)
    assert (
        bi.Posterior.from_idata(fit.idata, fit.data, AUTO).settings["likelihood_check"] == "agrees"
    )


def test_the_prior_is_the_documented_one():
    built = AUTO.replace(max_dim=3).build(random_answers([3]))
    fixed = {"layout_size": 2.0, "axis_decay": 0.5, "coordinate_noise": np.ones((N_ITEMS, 3))}
    sds = pm.draw(pm.do(built, fixed)["coordinates"], mode="FAST_COMPILE")[0]
    np.testing.assert_allclose(sds[1:] / sds[:-1], np.exp(-0.5))
    assert (sds**2).sum() == pytest.approx(3 * 2**2)


@pytest.mark.usefixtures("python_backend")
@pytest.mark.parametrize("settings", [{"similarity": "exponential"}, {"raters": "individual"}])
def test_the_sampled_form_has_the_documented_models_density(settings):
    """Its density is the plain model's, times the Jacobian of the change of variables."""
    data = rater_answers({"a": None, "b": None, "c": None}, 5).with_items(random_answers([3]).items)
    model, rng = AUTO.replace(max_dim=2, **settings), np.random.default_rng(0)
    sampled, plain = build_model(model, data, "polar"), model.build(data)
    start = ChainStart(rng.normal(size=(N_ITEMS, 2)), 2.0, 0.1, 0, {"resolution": 1.0})
    example = point_at(model, data, start, polar=True)
    names = [value.name for value in sampled.value_vars]
    cuts = np.cumsum([np.size(example[name]) for name in names])

    def as_point(flat):
        pieces = zip(names, np.split(flat, cuts[:-1]), strict=True)
        return {name: piece.reshape(np.shape(example[name])) for name, piece in pieces}

    def in_plain_form(flat):
        point = as_point(flat)
        draws = {name: np.array([[x]]) for name, x in point.items()}
        values = {k: x[0, 0] for k, x in values_at(model, data, example | draws).items()}
        ranks = (
            2 * stats.logistic.cdf(point["rank_noise"]) if "rank_noise" in point else np.arange(2)
        )
        sds = np.exp(-values["axis_decay"] * ranks)
        sds *= values["layout_size"] * np.sqrt(3 / (sds**2).sum())
        point |= {"coordinate_noise": values["coordinates"] / sds}
        point["sharpness_log__"] = np.log(values["sharpness"])
        if "rater_slope" in point:
            # Its mean over raters never reaches the posterior, so it is worked out again here.
            spread, lapses = values["sharpness_spread"], values["rater_lapse"]
            width = np.hypot(spread, 2.5 / np.sqrt(10))
            noise = (point["rater_slope"] + spread / width * 2.1 * lapses) / width
            expected = values["sharpness"] * np.exp(spread * (noise - noise.mean()))
            np.testing.assert_allclose(values["rater_sharpness"], expected)
            assert logit(values["lapse"]) == pytest.approx(point["lapse_logodds__"])
            point["rater_sharpness_noise"] = noise
            departures = logit(lapses) - logit(values["lapse"])
            point["rater_lapse_noise"] = departures / values["lapse_spread"]
        return {value.name: point[value.name] for value in plain.value_vars}

    def flattened(flat):
        return np.concatenate([np.ravel(x) for x in in_plain_form(flat).values()])

    gaps, densities = [], (sampled.compile_logp(), plain.compile_logp())
    for flat in rng.normal(scale=0.5, size=(2, cuts[-1])):
        steps = 1e-6 * np.eye(len(flat))
        jacobian = [(flattened(flat + step) - flattened(flat - step)) / 2e-6 for step in steps]
        expected = densities[1](in_plain_form(flat)) + np.linalg.slogdet(jacobian)[1]
        gaps.append(densities[0](as_point(flat)) - expected)
    np.testing.assert_allclose(gaps, 0, atol=1e-5)


@pytest.mark.parametrize("dim", [1, 3, 10])
def test_the_estimate_is_right_and_room_is_made_for_it(dim):
    _, data = in_dimensions(dim, count=500 * dim)
    found = AUTO.fit(data, **SHORT | {"tune": 150}, **QUIET)
    assert found.dimensionality().estimate == dim
    assert found.mean_coordinates().sizes["dim"] == (8 if dim < 8 else 18)
    point = AUTO.fit(data, "gaussian", **QUIET).dimensionality()
    assert (point.estimate, point.is_sure) == (dim, False)


@pytest.mark.parametrize("seed", range(10))
def test_a_long_tail_of_small_axes_gets_room_on_every_seed(shared_data, seed):
    animals = bi.read_rankings(shared_data / "animals" / "train.csv")
    modes = modes_of(bi.EmbeddingModel("auto"), animals, 1, np.random.default_rng(seed))
    assert modes.spec.max_dim >= 12


def test_individual_raters_weights_are_recovered_among_spare_axes(truth):
    stretches = {"a": [2, 0.5], "b": [2, 0.5], "c": [0.5, 2], "d": [0.5, 2]}
    data = rater_answers({name: truth * by for name, by in stretches.items()}, 200)
    fit = AUTO.replace(raters="individual").fit(data, **SHORT | {"tune": 150}, **QUIET)
    for name, by in stretches.items():
        assert bi.metrics.kendall_tau(fit.for_rater(name), truth * by) > 0.9


def test_with_few_answers_the_estimate_is_low_and_unsure():
    for data, most in ((in_dimensions(5, count=30)[1], 4), (random_answers([5] * 200), 1)):
        result = AUTO.fit(data, **SHORT, **QUIET).dimensionality()
        assert result.estimate <= most and not result.is_sure
        assert "unsure" in str(result).lower()


def test_shares_and_gains_match_brute_force(mcmc, data):
    result, layouts = mcmc.dimensionality(prob=0.8), mcmc.coordinate_draws().to_numpy()[::4]
    variances = np.linalg.svd(layouts - layouts.mean(axis=1, keepdims=True), compute_uv=False) ** 2
    first = variances[:, 0] / variances.sum(axis=1)
    expected = [first.mean(), *np.quantile(first, [0.1, 0.9])]
    assert list(result.table.loc[1, ["share", "lower", "upper"]]) == pytest.approx(expected)
    chance = reference.answer_logps(data, 0 * layouts[0], "plackett-luce", 0.5, 1).sum()
    assert result.table.gain.sum() == pytest.approx(mcmc.loo().elpd - chance, abs=2)
    assert not result.is_sure and 'dim="auto"' in result.verdict


def test_the_plot_shows_the_table(fit):
    result = fit.dimensionality()
    for panel, column in zip(bi.plots.dimensionality(result), ("share", "gain"), strict=True):
        np.testing.assert_allclose(panel.collections[-1].get_offsets()[:, 1], result.table[column])
    with pytest.raises(TypeError, match=r"fit.dimensionality\(\)"):
        bi.plots.dimensionality(fit)


@pytest.mark.usefixtures("python_backend")
@pytest.mark.parametrize(
    "options",
    [
        {"method": "advi", "max_iterations": 1500},
        *({"method": "gaussian", "centre": x} for x in ("triplets", "mds", "mds-exact")),
    ],
)
def test_every_method_takes_it(data, truth, options):
    assert bi.metrics.kendall_tau(AUTO.fit(data, **options, **QUIET), truth) > 0.75


def test_features_and_every_task_take_it(truth):
    data = model_answers(truth.iloc[:-1], 200)
    data += bi.Rankings(data.items, data.heads[:9], data.bodies[:9], [2] * 9, tasks="select")
    data += bi.Rankings(data.items, [0], [[1, 2]], tasks="odd")
    with pytest.warns(UserWarning, match="placed by their features"):
        quick = AUTO.replace(features=truth).fit(data, "gaussian", **QUIET)
    assert bi.metrics.kendall_tau(quick, truth) > 0.8


def test_the_active_loop_and_a_study_take_it(truth, data, tmp_path):
    run = bi.run_active(bi.oracles.Deterministic(truth), truth.index, dim="auto", rounds=4, **QUIET)
    assert run.error is None and run.history.tau.iloc[-1] > 0.8
    study = bi.Study.create(tmp_path / "s.db", initial=data, dim="auto")
    assert bi.metrics.kendall_tau(study.refit(progressbar=False), truth) > 0.8


def test_warm_chains_get_more_room_as_answers_arrive():
    truth, data = in_dimensions(10, count=4000)
    chains = WarmChains(AUTO, np.random.default_rng(0), WARM_OPTIONS)
    drawn = [chains.refit(data[:count])["posterior"]["coordinates"] for count in (20, 3500, 4000)]
    assert drawn[0].sizes["dim"] == 8 < 10 < drawn[1].sizes["dim"] <= drawn[2].sizes["dim"]
    assert np.corrcoef(pdist(drawn[-1].mean(("chain", "draw"))), pdist(truth))[0, 1] > 0.9


@pytest.mark.parametrize("answers", [[[1, 2]], [[1, 2]] * 40, [[1, 2], [2, 1]] * 20])
def test_three_items_are_enough(answers):
    data = bi.Rankings(list("abc"), [0] * len(answers), answers)
    assert modes_of(AUTO, data, 1, np.random.default_rng(0)).spec.max_dim == 2
    assert np.isfinite(AUTO.fit(data, **SHORT, **QUIET).mean_distances()).all()


def test_only_a_dimension_that_nobody_chose_points_to_auto(data, gaussian):
    assert gaussian.model.dim == 2 and 'dim="auto"' in repr(gaussian)
    assert "auto" not in repr(bi.EmbeddingModel(2).fit(data, "gaussian", **QUIET))


def test_the_command_learns_the_dimension_unless_it_is_given(command):
    printed = command("fit answers.csv --method gaussian --out fit.nc")
    assert "dim='auto'" in printed and "about 2 dimensions" in printed
    command("study create s.db --initial answers.csv --dim auto")
    assert bi.Study.open("s.db").model.dim == "auto"


def test_offsets_need_asking_for_and_a_fixed_dimension_keeps_them():
    individual, prior = AUTO.replace(raters="individual"), bi.Prior("HalfNormal", sigma=0.2)
    ready = bi.EmbeddingModel.load("individual")
    assert "offset_spread" in ready.learned
    assert "offset_spread" not in ready.replace(rater_offsets=False).learned
    assert "offset_spread" not in individual.learned
    assert individual.replace(dim=3) == bi.EmbeddingModel(3, raters="individual")
    assert individual.replace(dim=3).replace(dim="auto") == individual
    assert "offset_spread" in individual.replace(priors={"offset_spread": prior}).learned


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": "Auto"}, "unless it is 'auto'"),
        ({"dim": 3, "max_dim": 5}, "only to dim='auto'"),
        ({"priors": {"axis_decay": bi.Prior("HalfNormal", sigma=1)}}, "needs dim='auto'"),
        ({"dim": "auto", "coordinate_prior": bi.CoordinatePrior()}, "give your own a dim"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        bi.EmbeddingModel(**settings)
