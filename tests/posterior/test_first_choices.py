import json

import numpy as np
import pytest
import reference
from synthetic import N_ITEMS, fit_from_draws, random_answers, random_queries

from bayes_infotuple.posterior import dimensions, prediction

POINTS = np.random.default_rng(0).normal(size=(2, 3, N_ITEMS, 2))


def test_the_first_option_has_the_probability_of_a_single_choice():
    data = random_queries(4, "odd", 3) + random_answers([5, 3], n_ranked=[1, 1])
    data += random_queries(3, "odd", 4) + random_queries(3, "central")
    data += random_queries(3, "quadruplet")
    table = fit_from_draws(POINTS, data, lapse=0.1).first_choices(data)
    each = [
        reference.answer_logps(data, x, "plackett-luce", 0.5, 3, 0.1) for x in np.vstack(POINTS)
    ]
    np.testing.assert_allclose(table[1], np.exp(each).mean(axis=0))
    np.testing.assert_allclose(table.sum(axis=1), 1)
    assert table.count(axis=1).tolist() == [3] * 4 + [4, 2] + [4] * 3 + [3] * 3 + [2] * 3


def test_answers_without_a_first_choice_are_refused():
    with pytest.raises(ValueError, match="ratings, ties or picks"):
        fit_from_draws(POINTS, random_answers([3])).first_choices(random_queries(3, "rating"))


def test_the_command_adds_the_share_of_odd_ones_predicted(command):
    held_out = random_queries(50, "odd", 3, seed=1)
    fit_from_draws(POINTS[:1, :1], random_queries(5, "odd", 3)).save("fit.nc")
    held_out.to_csv("held_out.csv")
    a, b, odd = POINTS[0, 0][np.column_stack([held_out.heads, held_out.bodies]).T]
    alike, *others = np.linalg.norm([a - b, a - odd, b - odd], axis=2)
    scores = json.loads(command("score fit.nc held_out.csv --json"))
    assert scores["odd_one"] == pytest.approx((alike < np.min(others, axis=0)).mean())


def test_scoring_in_blocks_of_answers_changes_nothing(mcmc, data, monkeypatch):
    draws = mcmc._draws.thinned(5)
    whole = prediction.log_likelihood(draws, data)
    monkeypatch.setattr(prediction, "_ANSWERS_A_BLOCK", 7)
    np.testing.assert_allclose(prediction.log_likelihood(draws, data), whole)


def test_axes_judged_on_a_sample_of_the_answers_gain_about_as_much(mcmc, data, monkeypatch):
    whole = mcmc.dimensionality(progressbar=False).table
    monkeypatch.setattr(dimensions, "_MOST_SCORES", 3 * 50 * len(data) // 2)
    half = mcmc.dimensionality(progressbar=False).table
    assert (abs(half.gain - whole.gain) < 3 * half.gain_se).all()
    assert (half.gain_se > 1.1 * whole.gain_se).all()
