"""The kernel for large fits, against brute force."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from synthetic import N_ITEMS, model_answers, random_answers, random_queries

import bayes_infotuple as bi
from bayes_infotuple.inference.point import Landscape, minimise
from bayes_infotuple.model.build import build_model
from bayes_infotuple.model.spec import response_of
from bayes_infotuple.response import paired
from bayes_infotuple.response.paired import PairBlocks, paired_logp, suits_pairs
from bayes_infotuple.response.similarities import SIMILARITIES

# More than a block of some, and more axes than a strip.
KINDS = {
    "odd of three": random_queries(70, "odd", 3),
    "odd of five": random_queries(9, "odd", 5),
    "central": random_queries(9, "central"),
    "quadruplet": random_queries(9, "quadruplet"),
    "rankings": random_answers([3] * 70 + [5] * 3, n_ranked=[2] * 70 + [4, 2, 1]),
}
MIXED = sum(list(KINDS.values())[1:], KINDS["odd of three"])
RNG = np.random.default_rng(0)
POINT = RNG.normal(scale=0.3, size=(N_ITEMS, 19))
TWIN, EUCLIDEAN = response_of(bi.EmbeddingModel()).scorer.twin, np.array([2.0])


@pytest.fixture
def however_small(monkeypatch):
    monkeypatch.setattr(paired, "LEAST_ANSWERS", 0)
    monkeypatch.setattr(paired, "_MOST_REPEATS", np.inf)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lapse", [0.0, 0.1])
def test_the_total_and_its_slopes_match_brute_force(kind, lapse):
    def total(point=POINT, sharpness=2.0, lapse=lapse):
        return reference.answer_logps(data, point, "plackett-luce", 0.5, sharpness, lapse).sum()

    data, way, step = KINDS[kind], RNG.normal(size=POINT.shape), 1e-6
    given = POINT[None], np.array([[2.0]]), np.array([lapse]), TWIN, EUCLIDEAN
    logp, by_point, by_sharpness, by_lapse = paired_logp(*given, *PairBlocks.of(data))
    here, close = total(), {"rel": 1e-3, "abs": 1e-4}
    assert logp[0] == pytest.approx(here, abs=1e-5 * len(data))
    along = (total(POINT + step * way) - here) / step
    assert np.vdot(by_point[0], way) == pytest.approx(along, **close)
    assert by_sharpness.item() == pytest.approx((total(sharpness=2 + step) - here) / step, **close)
    if lapse:
        assert by_lapse[0] == pytest.approx((total(lapse=lapse + step) - here) / step, **close)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_every_similarity_agrees_with_the_kernels_that_round_nothing(similarity, request):
    model, point = bi.EmbeddingModel(19, similarity=similarity), POINT.copy()
    point[1] = point[0]
    exact = Landscape(model, MIXED, 1.5, 0.1).log_likelihood(point)
    request.getfixturevalue("however_small")
    assert suits_pairs(response_of(model), MIXED, 19)
    logp, gradient = Landscape(model, MIXED, 1.5, 0.1).log_likelihood(point)
    assert logp == pytest.approx(exact[0], abs=1e-3)
    np.testing.assert_allclose(gradient, exact[1], atol=1e-4)


def test_raters_and_tasks_keep_their_own_parameters(python_backend, request):
    data = replace(MIXED, raters=[f"r{n % 3}" for n in range(len(MIXED))])
    spec = bi.EmbeddingModel(5, raters="individual")
    usual = build_model(spec, data, "polar")
    request.getfixturevalue("however_small")
    quick, rng = build_model(spec, data, "polar"), np.random.default_rng(0)
    assert [x.name for x in quick.observed_RVs] == [] != usual.observed_RVs
    point = {name: rng.normal(x, 0.3, x.shape) for name, x in usual.initial_point().items()}
    assert quick.compile_logp()(point) == pytest.approx(usual.compile_logp()(point), abs=1e-3)
    np.testing.assert_allclose(
        quick.compile_dlogp()(point), usual.compile_dlogp()(point), atol=1e-3
    )


def test_it_is_kept_from_answers_that_it_would_get_wrong(however_small):
    usual, chain = (
        response_of(bi.EmbeddingModel(likelihood=x)) for x in ("plackett-luce", "chain")
    )
    assert suits_pairs(usual, MIXED, 8)
    assert not suits_pairs(chain, random_answers([5]), 8)
    assert not suits_pairs(response_of(bi.EmbeddingModel(distance="city-block")), MIXED, 8)
    assert not suits_pairs(usual, random_queries(5, "rating"), 8)
    assert not suits_pairs(usual, random_queries(5, "rank", 3, ties=True), 8)
    assert not suits_pairs(usual, random_answers([21], 30), 8)
    picks = replace(random_answers([5], n_ranked=[2]), tasks="select")
    assert not suits_pairs(usual, picks, 8)


@pytest.mark.parametrize("lapse", [0.0, 0.05])
def test_the_longest_rankings_that_it_takes_do_not_overflow(lapse, request):
    data, model = random_answers([20] * 5, 30), bi.EmbeddingModel(8)
    point = np.random.default_rng(0).normal(size=(30, 8))
    exact = Landscape(model, data, 6.0, lapse).log_likelihood(point)
    request.getfixturevalue("however_small")
    logp, gradient = Landscape(model, data, 6.0, lapse).log_likelihood(point)
    assert logp == pytest.approx(exact[0], abs=1e-3)
    np.testing.assert_allclose(gradient, exact[1], atol=1e-3)


def test_its_rounding_does_not_pass_for_an_optimiser_that_failed(however_small):
    data = model_answers(bi.oracles.random_layout(30, dim=5, random_seed=0), 1500, size=3)
    landscape, rng = Landscape(bi.EmbeddingModel(5), data, 3.0, 0.0), np.random.default_rng(0)
    starts = [landscape.random_layout(rng) for _ in range(12)]
    assert all(minimise(landscape, start, tolerance=1e-13).converged for start in starts)
    assert not minimise(landscape, starts[0], max_iterations=5).converged
