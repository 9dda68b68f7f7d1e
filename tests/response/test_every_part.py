"""What every task, rule, similarity and distance must do. A registered part is tested here."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import reference
from own_parts import EveryPair, Stretched
from scipy import stats
from scipy.spatial.distance import minkowski
from synthetic import N_ITEMS, QUIET, random_answers

import bayes_infotuple as bi
from bayes_infotuple.data.answer_table import meaning
from bayes_infotuple.data.tasks import TASKS
from bayes_infotuple.inference.point import Landscape
from bayes_infotuple.model.spec import response_of, typical_value
from bayes_infotuple.posterior.answering import answer_again
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.posterior.prediction import log_likelihood, pair_log_probabilities
from bayes_infotuple.response.answer_index import AnswerIndex
from bayes_infotuple.response.distances import (
    DISTANCES,
    DOT,
    coordinate_gradient,
    distance_graph,
    pair_distances,
    power_of,
)
from bayes_infotuple.response.response import RULES
from bayes_infotuple.response.rule import Rule
from bayes_infotuple.response.scorers import Scorer
from bayes_infotuple.response.similarities import SIMILARITIES
from bayes_infotuple.selection.enumerated import every_answer
from bayes_infotuple.selection.listed import ListedAnswers

pytestmark = pytest.mark.usefixtures("python_backend")

POINT = np.random.default_rng(0).normal(size=(N_ITEMS, 2))
SHARPNESS, LAPSE = 0.8, 0.1
# Each part in turn, among the defaults; then several unusual ones together.
CHOICES = [
    # A rating is no choice among options; test_forms.py does the like for it.
    *({"task": task} for task in TASKS if task != "rating"),
    {"task": "odd", "items": (3, 0, 9, 4, 7)},
    {"task": "quadruplet", "items": (3, 0, 3, 4)},
    *({"likelihood": rule} for rule in (*RULES, EveryPair.name)),
    *({"similarity": similarity} for similarity in (*SIMILARITIES, Stretched(1.5))),
    *({"distance": distance} for distance in (*DISTANCES, 3.0)),
    {"task": "odd", "similarity": Stretched(1.5), "distance": "city-block"},
    {"task": "central", "similarity": Stretched(1.5), "distance": "city-block"},
    {"task": "odd", "similarity": "dot"},
    {"likelihood": "chain", "similarity": "exponential", "distance": 1.5},
]


@pytest.fixture(autouse=True)
def a_rule_without_a_twin(monkeypatch):
    monkeypatch.setitem(RULES, EveryPair.name, EveryPair())


@pytest.fixture(params=CHOICES, ids=lambda choice: "+".join(map(str, choice.values())))
def case(request, a_rule_without_a_twin):
    """A model, and every possible answer to one query."""
    settings = dict(request.param)
    task = settings.pop("task", "rank")
    items = settings.pop("items", (3, 0, 9, 4)[: TASKS[task].fixed_size or 3])
    if task == "quadruplet":
        tuples = np.array([items, items[::-1]])
    elif TASKS[task].has_head:
        tuples = np.array([(7, *body) for body in permutations((3, 0, 9, 4))])
    else:
        tuples = np.array(list(permutations(items)))
    ranked = None if TASKS[task].is_ordered else [2] * len(tuples)
    answers = bi.Rankings(
        random_answers([3]).items, tuples[:, 0], tuples[:, 1:], ranked, tasks=task
    )
    distinct = np.unique(meaning(answers)["tuples"], axis=0, return_index=True)[1]
    return bi.EmbeddingModel(sharpness=SHARPNESS, lapse=LAPSE, **settings), answers[distinct]


def one_draw(model, point=POINT):
    response = response_of(model)
    own = {name: np.array([typical_value(model, name)]) for name in response.similarity.parameters}
    fixed = np.array([model.sharpness]), np.array([model.lapse])
    return CoordinateDraws(response, *fixed, point[..., None], parameters=own)


def probabilities(model, answers, point=POINT):
    return np.exp(log_likelihood(one_draw(model, point), answers)[0])


def pymc_point(model):
    return {"coordinates": POINT} | {f"{name}_log__": np.array(0.0) for name in model.learned}


def test_probabilities_sum_to_one(case):
    p = probabilities(*case)
    assert p.sum() == pytest.approx(1)
    assert p.max() > 1.2 * p.min()


def test_gradients_match_finite_differences(case):
    model, answers = case[0], case[1][[0, 1, 1]]
    expected = reference.finite_differences(
        lambda point: np.log(probabilities(model, answers, point)).sum(), POINT
    )
    value, gradient = Landscape(model, answers, SHARPNESS, LAPSE).log_likelihood(POINT)
    assert value == pytest.approx(np.log(probabilities(model, answers)).sum())
    np.testing.assert_allclose(gradient, expected, atol=1e-6)
    built = model.build(answers)
    outputs = [built.logp(built.observed_RVs, sum=False)[0], built.dlogp([built["coordinates"]])]
    logp, gradient = built.compile_fn(outputs, inputs=built.value_vars)(pymc_point(model))
    np.testing.assert_allclose(np.exp(logp), probabilities(model, answers))
    np.testing.assert_allclose(gradient, (expected - POINT).ravel(), atol=1e-6)


def test_coincident_items_have_a_finite_gradient(case):
    landscape = Landscape(*case, SHARPNESS, LAPSE)
    assert np.isfinite(landscape.log_likelihood(np.zeros_like(POINT))[1]).all()


def test_simulated_answers_follow_the_probabilities(case):
    (model, answers), count = case, 4000
    queries, expected = answers[[0] * count], count * probabilities(*case)
    again = answer_again(one_draw(model), queries, np.random.default_rng(0))
    built = pm.do(model.build(queries), {"coordinates": POINT} | dict.fromkeys(model.learned, 1.0))
    possible = bi.TupleRanking.value(answers)
    for orders in (bi.TupleRanking.value(again), pm.draw(built["ranking"], random_seed=0)):
        counts = (orders[:, None] == possible).all(axis=2).sum(axis=0)
        assert counts.sum() == count
        assert stats.chisquare(counts, expected).pvalue > 0.001


def test_a_triplet_is_predicted_as_the_rule_would_answer_it(case):
    model, triplets = case[0], random_answers([3] * 5)
    # Beside a longer answer, triplets go through the model's own rule.
    by_rule = probabilities(model, triplets + random_answers([4]))[:5]
    np.testing.assert_allclose(np.exp(pair_log_probabilities(one_draw(model), triplets)), by_rule)


def test_information_matches_the_probabilities(case):
    model, answers = case
    if (answers.tasks != "rank").any():
        pytest.skip("test_forms.py has the information of the other tasks")
    layouts = np.random.default_rng(1).normal(POINT, 0.7, (5, *POINT.shape))
    model = model.replace(lapse=0)
    p = np.array([probabilities(model, answers, layout) for layout in layouts])
    power = power_of(model.distance)
    d = [[minkowski(x[7], x[item], power) for item in answers.bodies[0]] for x in layouts]
    if model.similarity == "dot":
        d = [np.exp(-x[answers.bodies[0]] @ x[7] / 2) for x in layouts]
    options = {name: getattr(model, name) for name in ("likelihood", "sharpness", "similarity")}
    options["parameters"] = dict.fromkeys(model.learned, 1.0)
    expected = stats.entropy(p.mean(axis=0)) - stats.entropy(p, axis=1).mean()
    assert bi.mutual_information([d], **options) == pytest.approx([expected])
    np.testing.assert_allclose(np.exp(bi.ranking_logp(d, **options)), p[:, 0])


@pytest.mark.parametrize("name", SIMILARITIES)
def test_a_similaritys_twin_agrees_with_its_definition(name):
    twin = response_of(bi.EmbeddingModel(similarity=name)).scorer
    plain, distances = Scorer(twin.similarity), np.geomspace(1e-6, 50, 40)
    for method in ("values", "slopes"):
        found, expected = (getattr(x, method)(distances, 1.7, {}) for x in (twin, plain))
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("power", 4.5**-3), ("exponential", np.exp(-6)), ("gaussian", np.exp(-12))],
)
def test_the_named_similarities_are_the_documented_ones(name, expected):
    scorer = response_of(bi.EmbeddingModel(similarity=name)).scorer
    assert np.exp(scorer.values(np.array([2.0]), 3.0, {})) == pytest.approx([expected])


@pytest.mark.parametrize("power", [1.0, 2.0, 3.5])
def test_the_distances_twin_agrees_with_its_definition(power):
    first, second = np.triu_indices(N_ITEMS, k=1)
    expected = [minkowski(POINT[a], POINT[b], power) for a, b in zip(first, second, strict=True)]
    np.testing.assert_allclose(pair_distances(POINT, first, second, np.array([power])), expected)
    np.testing.assert_allclose(
        distance_graph(pt.constant(POINT), first, second, [power]).eval(), expected
    )
    draws = one_draw(bi.EmbeddingModel(distance=power, sharpness=1))
    np.testing.assert_allclose(draws.between(first, second)[:, 0], expected)
    assert draws.rms == pytest.approx([np.sqrt(np.mean(np.square(expected)))])


def test_the_dot_products_twin_agrees_with_its_definition():
    first, second = np.triu_indices(N_ITEMS)
    expected = np.exp(-(POINT @ POINT.T)[first, second] / 2) * (first != second)
    np.testing.assert_allclose(pair_distances(POINT, first, second, np.array([DOT])), expected)
    draws = one_draw(bi.EmbeddingModel(similarity="dot", sharpness=1))
    np.testing.assert_allclose(draws.between(first, second)[:, 0], expected)
    graph = distance_graph(point := pt.dmatrix(), first, second, pt.constant([DOT]))
    np.testing.assert_allclose(graph.eval({point: POINT}), expected)
    given = np.ones(len(first)), expected, POINT, first, second, np.array([DOT])
    slopes = pt.grad(graph.sum(), point).eval({point: POINT})
    np.testing.assert_allclose(slopes, coordinate_gradient(*given))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("spread", [2, 300])
def test_a_rules_twin_agrees_with_its_definition(rule, spread):
    data = random_answers([3, 5, 4, 6, 5])
    if not rule.needs_full_rankings:
        data = random_answers([3, 3, 6, 7, 5, 6, 4], n_ranked=[2, 2, 2, 3, 3, 2, 1])
        data = replace(data, tasks=["rank", "odd", "select", "select", "select", "rank", "select"])
    index = AnswerIndex.of(data)
    scores = np.random.default_rng(0).normal(scale=spread, size=len(index.first))
    for ours, theirs in zip(rule.logp(scores, index), Rule.logp(rule, scores, index), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


@pytest.mark.parametrize("name", RULES)
def test_selections_twins_agree_with_the_rule(name):
    rng, response = np.random.default_rng(0), response_of(bi.EmbeddingModel(likelihood=name))
    scores, bodies, lapse = (
        rng.normal(size=(6, 9)),
        np.array([[0, 2, 3, 5]]),
        rng.uniform(0, 0.3, 9),
    )
    twin, plain = every_answer(response, 4, None, lapse), ListedAnswers(response.rule, 4, 3, lapse)
    for method in ("information", "contrasts"):
        found, expected = (getattr(x, method)(scores, bodies) for x in (twin, plain))
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_rule_without_a_twin_fits_and_selects(truth):
    model = bi.EmbeddingModel(likelihood=EveryPair.name, sharpness=2.0)
    draw = one_draw(model, truth.to_numpy())
    data = answer_again(draw, random_answers([4] * 600), np.random.default_rng(0))
    fit = model.fit(data, "gaussian", n_starts=1, **QUIET)
    assert bi.metrics.kendall_tau(fit, truth) > 0.85
    assert (bi.select_queries(fit, 4, n_candidates=3, n_draws=20, **QUIET).information > 0).all()
