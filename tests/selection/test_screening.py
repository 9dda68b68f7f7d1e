"""Ruling candidates out in float32 must change nothing that float64 would have chosen."""

import numpy as np
import pytest

from bayes_infotuple.data.questions import Question
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.response.response import Response
from bayes_infotuple.selection.candidates import AnyBody
from bayes_infotuple.selection.criteria import best_of
from bayes_infotuple.selection.search import named_criterion

N_ITEMS, N_DRAWS = 20, 70


def criterion_and_bodies(name, response, question, sharpness, spread, lapse=0.0):
    rng, size = np.random.default_rng(0), question.tuple_size - 1
    layouts = rng.normal(rng.normal(size=(N_ITEMS, 2, 1)), spread, (N_ITEMS, 2, N_DRAWS))
    draws = CoordinateDraws(response, np.full(N_DRAWS, sharpness), np.full(N_DRAWS, lapse), layouts)
    criterion = named_criterion(name, draws, size, rng, question=question)
    return criterion, AnyBody(N_ITEMS).bodies(0, size, 60, rng)


@pytest.mark.parametrize("name", ["information", "variance"])
@pytest.mark.parametrize(
    ("response", "question"),
    [
        (Response.named(), Question.checked("rank", 3)),
        (Response.named(), Question.checked("rank", 6)),
        (Response.named("chain"), Question.checked("rank", 6)),
        (Response.named(similarity="gaussian"), Question.checked("rank", 5, 2)),
        (Response.named(), Question.checked("odd-one-out", 3)),
    ],
)
@pytest.mark.parametrize(
    ("sharpness", "spread", "lapse"),
    [(2.0, 0.3, 0.0), (2.0, 1e-4, 0.1), (15.0, 0.3, 0.0), (70.0, 0.02, 0.0), (1e5, 1e-5, 0.0)],
)
def test_the_best_are_float64s(name, response, question, sharpness, spread, lapse):
    criterion, bodies = criterion_and_bodies(name, response, question, sharpness, spread, lapse)
    exact = criterion(0, bodies)
    places, scores = best_of(criterion, 0, bodies, 3)
    np.testing.assert_allclose([scores, exact[places]], [np.sort(exact)[:-4:-1]] * 2, rtol=1e-12)
    if hasattr(criterion, "roughly"):
        rough, error = criterion.roughly(0, bodies)
        if name == "variance":
            exact = np.sqrt(exact) / (np.linalg.norm(criterion._remaining) or 1)
        assert np.abs(rough - exact).max() <= error / 2


@pytest.mark.parametrize("name", ["information", "variance"])
def test_few_candidates_are_left_for_float64(name, monkeypatch):
    given = Response.named(), Question.checked("rank", 5), 2.0, 0.3
    criterion, bodies = criterion_and_bodies(name, *given)
    exact, counts = type(criterion).__call__, []

    def counted(self, head, bodies):
        counts.append(len(bodies))
        return exact(self, head, bodies)

    monkeypatch.setattr(type(criterion), "__call__", counted)
    best_of(criterion, 0, bodies, 1)
    assert counts in ([1], [2])
    assert criterion.roughly(0, bodies)[1] > 0
