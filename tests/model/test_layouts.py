"""What every prior on the coordinates must do: its fitting forms are twins of its definition."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import reference
from own_parts import Grouped
from scipy import stats
from scipy.spatial.distance import pdist
from synthetic import N_ITEMS, QUIET, random_answers

import bayes_infotuple as bi
from bayes_infotuple.inference.variables import ChainStart, point_at, values_at
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.spec import typical_value

DATA = random_answers([3])
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(N_ITEMS, 3)), DATA.items)
ENCODED = FEATURES.add_prefix("a#").join((FEATURES**2).add_prefix("b#"))
SETTINGS = {
    "normal": {"priors": {"coordinates": bi.Prior("Normal", sigma=2)}},
    "features": {"features": FEATURES},
    "auto": {"dim": "auto", "max_dim": 4},
    "auto with features": {"dim": "auto", "max_dim": 4, "features": FEATURES},
    "auto with encoders": {"dim": "auto", "max_dim": 4, "features": ENCODED},
    "auto in no order": {"dim": "auto", "max_dim": 4, "distance": "city-block"},
    "sparse": {"dim": "auto", "max_dim": 4, "similarity": "dot", "axes": "sparse"},
    "own": {"coordinate_prior": Grouped({item: n % 3 for n, item in enumerate(DATA.items)})},
}


@pytest.fixture(params=SETTINGS)
def model(request):
    return bi.EmbeddingModel(**SETTINGS[request.param])


def some_distances(layouts):
    return np.linalg.norm(layouts[:, [1, 3, 6]] - layouts[:, :1], axis=2).T


@pytest.mark.usefixtures("python_backend")
def test_draws_follow_the_definition(model):
    defined = pm.draw(model.build(DATA)["coordinates"], 1500, random_seed=0)
    drawn = layouts_of(model, DATA.items).draw(1500, np.random.default_rng(1))
    for ours, theirs in zip(some_distances(drawn), some_distances(defined), strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > 0.001


def test_without_evidence_the_sampler_gives_the_prior(model):
    fit = model.replace(sharpness=1e-9).fit(DATA, draws=1000, chains=2, **QUIET)
    drawn = layouts_of(model, DATA.items).draw(3000, np.random.default_rng(1))
    sampled = some_distances(fit.coordinate_draws().to_numpy()[::4])
    for ours, theirs in zip(sampled, some_distances(drawn), strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > 0.001


@pytest.mark.parametrize("polar", [False, True])
def test_a_start_puts_the_items_where_it_was_asked_to(model, polar):
    layout = layouts_of(model, DATA.items).draw(1, np.random.default_rng(2))[0]
    shared = (
        {"resolution": 0.4, "axis_decay": 0.1, "layout_size": 2.0} if model.dim == "auto" else {}
    )
    point = point_at(model, DATA, ChainStart(layout, 3.0, 0.0, 0, shared), polar)
    draws = {name: x if name == "resolution" else np.array([[x]]) for name, x in point.items()}
    values = values_at(model, DATA, draws)
    np.testing.assert_allclose(pdist(values["coordinates"][0, 0]), pdist(layout), atol=0.05)
    assert values["sharpness"] == pytest.approx(3.0)


def test_the_penaltys_gradient_matches_finite_differences(model):
    prior, shared = (
        layouts_of(model, DATA.items),
        {x: typical_value(model, x) for x in model.learned},
    )
    # A fixed dimension unfolds through extra axes.
    layout = np.random.default_rng(3).normal(size=(N_ITEMS, 4))
    expected = reference.finite_differences(lambda x: prior.penalty(x, shared)[0], layout)
    np.testing.assert_allclose(prior.penalty(layout, shared)[1], expected, atol=1e-5)
