"""The fast kernels against brute force, and against the plain graph that JAX runs."""

from dataclasses import replace

import numba
import numpy as np
import pymc as pm
import pytest
import reference
from forms import density_and_gradient
from hypothesis import given
from hypothesis import strategies as st
from pymc.model.transform.optimization import freeze_dims_and_data
from synthetic import N_ITEMS, random_answers, random_queries

import bayes_infotuple as bi
from bayes_infotuple._kernels import elementary, lanes
from bayes_infotuple.model.build import build_model
from bayes_infotuple.response.distances import coordinate_gradient, pair_distances
from bayes_infotuple.response.forms.base import Manner
from bayes_infotuple.response.forms.choices import Choices
from bayes_infotuple.response.fused import AnswerBlocks, fused_logp
from bayes_infotuple.response.response import Response

MU = Response.named(mu=0.3).scorer.twin


def every_task():
    data = random_answers([3, 3, 6, 7, 5, 6, 4], n_ranked=[2, 2, 2, 3, 3, 2, 1])
    return replace(data, tasks=["rank", "odd", "select", "select", "select", "rank", "select"])


def answers_for(likelihood):
    return random_answers([3, 5, 4, 6, 5]) if likelihood == "chain" else every_task()


@given(
    dim=st.sampled_from([1, 2, 4, 5, 9]),
    steepest=st.sampled_from([1, 8, 900]),
    lapse=st.sampled_from([0.0, 0.2]),
    seed=st.integers(0, 99),
)
def test_the_fused_total_matches_brute_force(dim, steepest, lapse, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([3, 4, 4, 4, 6], 30)
    data = random_answers(sizes, seed=seed, n_ranked=rng.integers(1, sizes))
    data += data[:7] + data[:2]
    points, sharpness = rng.normal(size=(N_ITEMS, dim)), rng.uniform(0.3, steepest)
    response = np.array([sharpness]), np.array([lapse])
    total = fused_logp(points[None], *response, MU, *AnswerBlocks.of(data))[0][0]
    expected = reference.answer_logps(data, points, "plackett-luce", 0.3, sharpness, lapse)
    assert total == pytest.approx(expected.sum(), rel=1e-11)


@pytest.mark.parametrize("n_layouts", [1, 3])
def test_each_raters_fused_gradients_match_finite_differences(n_layouts):
    rng = np.random.default_rng(0)
    data = random_answers([3] * 60 + [5, 4, 5] * 3, n_ranked=[2] * 60 + [4, 1, 2] * 3)
    raters = np.arange(len(data)) // 2 % 3
    values = [
        rng.normal(size=(n_layouts, N_ITEMS, 5)),
        rng.uniform(1, 4, 3),
        rng.uniform(0, 0.3, 3),
    ]
    blocks = AnswerBlocks.of(data, raters)

    def total_with(position, value):
        return fused_logp(*values[:position], value, *values[position + 1 :], MU, *blocks)[0][0]

    total, *gradients = fused_logp(*values, MU, *blocks)
    layouts, sharpness, lapse = values
    expected = [
        reference.answer_logps(
            data[raters == r], layouts[r % n_layouts], "plackett-luce", 0.3, sharpness[r], lapse[r]
        )
        for r in range(3)
    ]
    assert total[0] == pytest.approx(np.concatenate(expected).sum())
    for position, gradient in enumerate(gradients):
        slopes = reference.finite_differences(
            lambda x, p=position: total_with(p, x), values[position]
        )
        np.testing.assert_allclose(gradient, slopes, atol=1e-6)


@pytest.mark.parametrize("raters", ["pooled", "individual"])
def test_the_fitted_form_has_the_documented_models_density(raters):
    data = random_answers([3, 5, 4, 5] * 3, n_ranked=[2, 4, 1, 2] * 3)
    data = replace(data, raters=["zoe", "al", "mo"] * 4)
    spec = bi.EmbeddingModel(3, mu=0.2, lapse="learned", raters=raters)
    results = []
    for form in ("plain", "whitened"):
        model = build_model(spec, data, form)
        assert bool(model.potentials) == (form == "whitened")
        results.append(density_and_gradient(model))
    np.testing.assert_allclose(*results, atol=1e-9)


def test_going_through_the_distinct_pairs_changes_no_number():
    rng, data = np.random.default_rng(0), random_answers([3, 5, 4] * 70, n_ranked=[2, 2, 3] * 70)
    raters = np.arange(len(data)) % 2
    values = rng.normal(size=(1, N_ITEMS, 7)), np.array([1.0, 3]), np.array([0, 0.2])
    direct, by_pairs = (AnswerBlocks.of(data, raters, axes) for axes in (0, 7))
    assert (len(direct.first), len(by_pairs.first)) == (0, 66)
    for ours, theirs in zip(
        *(fused_logp(*values, MU, *x) for x in (by_pairs, direct)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_answers_without_a_head_lie_on_a_line():
    data = random_queries(40, "odd-one-out", 3) + random_queries(20, "quadruplet")
    data += random_answers([3, 5] * 9, n_ranked=[2, 2] * 9)
    points = np.random.default_rng(0).normal(size=(N_ITEMS, 3))
    given = points[None], np.array([2.0]), np.array([0.1]), MU, *AnswerBlocks.of(data)
    total, gradient, *_ = fused_logp(*given)
    form = Choices.of(data, Response.named())
    pairs = form.first, form.second, np.array([2.0])
    distances, scorer = pair_distances(points, *pairs), Response.named(mu=0.3).scorer
    logp, by_score, _ = form.gradient(scorer.values(distances, 2.0, {}), Manner(0.1))
    by_distance = by_score * scorer.slopes(distances, 2.0, {})
    assert total[0] == pytest.approx(logp.sum())
    expected = coordinate_gradient(by_distance, distances, points, *pairs)
    np.testing.assert_allclose(gradient[0], expected)


def test_only_choices_in_turn_are_fused():
    fusable = [Response.named().can_fuse(every_task()[row]) for row in range(7)]
    assert fusable == [True, True, False, False, False, True, True]
    assert Response.named("chain").can_fuse(random_answers([3, 3]))
    assert not Response.named("chain").can_fuse(random_answers([3, 4]))


@pytest.mark.usefixtures("python_backend")
@pytest.mark.parametrize("likelihood", ["plackett-luce", "chain"])
def test_jax_gives_the_same_log_density_and_gradient(likelihood):
    pytest.importorskip("jax")
    model = bi.EmbeddingModel(likelihood=likelihood, lapse="learned").build(answers_for(likelihood))
    layout = np.random.default_rng(0).normal(size=(N_ITEMS, 2))
    point = {name: x + 0.3 for name, x in model.initial_point().items()}
    point |= {"coordinates": layout, "sharpness_log__": 0.7, "lapse_logodds__": -2.0}
    # As nutpie does for JAX, which needs shapes to be constants.
    model = freeze_dims_and_data(model)
    outputs = [model.logp(), model.dlogp()]
    by_jax, by_kernels = (model.compile_fn(outputs, mode=m)(point) for m in ("JAX", "FAST_COMPILE"))
    for ours, theirs in zip(by_kernels, by_jax, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.usefixtures("python_backend")
def test_a_jax_sampler_finds_the_same_posterior(mcmc, data):
    pytest.importorskip("numpyro")
    start = {"coordinates": mcmc.mean_coordinates().to_numpy()}
    with mcmc.model.build(data):
        idata = pm.sample(
            300, tune=200, chains=1, nuts_sampler="numpyro", initvals=start, random_seed=0,
            progressbar=False, compute_convergence_checks=False,
        )  # fmt: skip
    theirs = bi.Posterior.from_idata(idata, data, mcmc.model).distance_table(scale="relative")
    ours = mcmc.distance_table(scale="relative")
    assert ((theirs["mean"] - ours["mean"]).abs() / ours["sd"]).max() < 0.35
    assert (theirs["sd"] / ours["sd"]).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("likelihood", ["plackett-luce", "chain"])
@given(
    size=st.integers(2, 6),
    n_draws=st.sampled_from([1, 9, 64, 70]),
    steepest=st.sampled_from([1, 8, 50, 800]),
    seed=st.integers(0, 99),
)
def test_float32_information_is_within_its_stated_error(likelihood, size, n_draws, steepest, seed):
    rng = np.random.default_rng(seed)
    centres, spread = rng.uniform(0, 5, (70, 1, size)), rng.choice([0.01, 0.3, 3], (70, 1, 1))
    d = np.abs(rng.normal(centres, spread, (70, n_draws, size))).astype(np.float32)
    options = {"likelihood": likelihood, "sharpness": rng.uniform(0.9, 1, n_draws) * steepest}
    exact = bi.mutual_information(d.astype(float), **options)
    np.testing.assert_allclose(bi.mutual_information(d, **options), exact, rtol=0, atol=1e-4)
    if size < 5:
        brute = reference.information(d[-1], likelihood, 0.5, options["sharpness"])
        assert exact[-1] == pytest.approx(brute, abs=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_information_refuses_a_distance_that_is_not_finite(dtype, size, value):
    d = np.ones((70, 65, size), dtype)
    d[66, 64, 3] = value
    with pytest.raises(ValueError, match="not finite"):
        bi.mutual_information(d, likelihood="plackett-luce", sharpness=1)


def test_log_and_exp_on_float32_lanes_match_numpy():
    @numba.njit
    def applied(table):
        logs, rough, exps = table.copy(), table.copy(), table.copy()
        for row in range(len(table)):
            x = lanes.load(table, row)
            lanes.store(logs, row, elementary.log(x))
            lanes.store(rough, row, elementary.rough_log(x))
            lanes.store(exps, row, elementary.exp(0.0 - x))
        return logs, rough, exps

    x = np.geomspace(1e-30, 80, 6400, dtype=np.float32).reshape(-1, 64)
    logs, rough, exps = applied(x)
    np.testing.assert_allclose(logs, np.log(x, dtype=float), rtol=5e-7)
    np.testing.assert_allclose(rough, np.log(x, dtype=float), rtol=0, atol=3e-5)
    np.testing.assert_allclose(exps, np.exp(-x.astype(float)), rtol=5e-6)
