"""The dot product, and sparse axes, on simulated answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from own_parts import Grouped
from scipy.optimize import linear_sum_assignment
from synthetic import QUIET, fit_from_draws, fit_near, random_queries

import bayes_infotuple as bi
from bayes_infotuple.inference.starts import modes_of
from bayes_infotuple.model.layouts.sparse import ramp, ramp_and_slope, unramp
from bayes_infotuple.model.spec import alignment_of
from bayes_infotuple.posterior.alignment import aligned_values

SPARSE = {"similarity": "dot", "axes": "sparse"}
MODEL = bi.EmbeddingModel("auto", **SPARSE)


def sparse_truth(n_items, n_axes):
    """Each item is on one axis, and every third is on the next too."""
    rows, truth = np.arange(n_items), np.zeros((n_items, n_axes))
    truth[rows[::3], (rows[::3] * n_axes // n_items + 1) % n_axes] = 1
    truth[rows, rows * n_axes // n_items] = 1.5
    return truth * np.random.default_rng(0).uniform(0.7, 1.3, truth.shape)


def odd_ones_out(truth, count, seed=0):
    """By SPoSE's rule: the pair that is kept follows a softmax of the dot products."""
    queries = random_queries(count, "odd", n_items=len(truth), seed=seed)
    shown, products = np.column_stack([queries.heads, queries.bodies]), truth @ truth.T
    others = products[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    noisy = others + np.random.default_rng([seed, 1]).gumbel(size=shown.shape)
    shown = np.take_along_axis(shown, noisy.argsort(axis=1), 1)
    return bi.Rankings(queries.items, shown[:, 0], shown[:, 1:], tasks="odd")


def matched_correlations(truth, found):
    correlations = np.corrcoef(truth.T, found.T)[: truth.shape[1], truth.shape[1] :]
    return correlations[linear_sum_assignment(correlations, maximize=True)]


TRUTH = sparse_truth(18, 3)
DATA = odd_ones_out(TRUTH, 1200)


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(DATA, draws=150, tune=150, chains=2, n_starts=2, **QUIET)


def test_the_ramps_inverse_and_slope():
    u = np.linspace(-12, 12, 97)
    np.testing.assert_allclose(unramp(ramp(u)), u, atol=1e-9)
    slopes = (ramp(u + 1e-5) - ramp(u - 1e-5)) / 2e-5
    np.testing.assert_allclose(ramp_and_slope(u)[1], slopes, rtol=1e-6)


def test_known_axes_are_recovered_and_spare_ones_left_out(fit, tmp_path):
    table = fit.axis_table()
    assert fit.coordinate_draws().min() > 0
    assert (fit.mean_coordinates().sizes["dim"], len(table)) == (8, 3)
    assert fit.dimensionality(progressbar=False).estimate == 3
    assert table.across_chains.min() > 0.95
    fit.export(tmp_path / "e.npy")
    assert matched_correlations(TRUTH, np.load(tmp_path / "e.npy")).min() > 0.9
    tops = [[fit.items.index(item) // 6 for item in top[:3]] for top in table.top_items]
    assert sorted(tops) == [[0] * 3, [1] * 3, [2] * 3]


def test_a_start_makes_room_for_more_axes():
    truth = sparse_truth(60, 10)
    modes = modes_of(MODEL, odd_ones_out(truth, 30_000), 1, np.random.default_rng(0))
    assert 10 < modes.spec.max_dim < 16
    assert matched_correlations(truth, modes.optima[0].coordinates).min() > 0.8


@pytest.mark.parametrize("dim", [3, "auto"])
def test_a_start_for_signed_axes_keeps_the_origin(dim):
    model = bi.EmbeddingModel(dim, similarity="dot")
    layout = modes_of(model, DATA, 2, np.random.default_rng(0)).optima[0].coordinates
    pairs = np.triu_indices(len(TRUTH), k=1)
    assert np.corrcoef((layout @ layout.T)[pairs], (TRUTH @ TRUTH.T)[pairs])[0, 1] > 0.9


@pytest.mark.parametrize("own", [None, "sparse", "permute", "none"])
def test_alignment_changes_no_dot_product(own):
    settings = SPARSE if own == "sparse" else {"similarity": "dot"}
    if own in ("permute", "none"):
        kind = type(own, (Grouped,), {"alignment": own})
        settings = settings | {"coordinate_prior": kind({})}
    rng = np.random.default_rng(0)
    draws = np.array([[rng.permutation(rng.normal(TRUTH, 0.01), axis=1) for _ in range(20)]])
    alignment = alignment_of(bi.EmbeddingModel(3, **settings))
    moved = aligned_values({"coordinates": draws}, alignment)["coordinates"]
    np.testing.assert_allclose(*(x @ x.swapaxes(2, 3) for x in (moved, draws)), atol=1e-9)
    assert (moved.std(axis=1).max() < 0.03) == (own != "none")
    if own == "sparse":
        np.testing.assert_array_equal(np.sort(moved), np.sort(draws))


def test_distances_neighbours_and_maps_follow_the_dot_product():
    near = fit_near(TRUTH, DATA, 1e-9, **SPARSE)
    products = TRUTH @ TRUTH.T
    wanted = np.exp(-products / 2) * (1 - np.eye(len(TRUTH)))
    np.testing.assert_allclose(near.mean_distances(), wanted, atol=1e-6)
    votes = near.class_probabilities({item: n for n, item in enumerate(near.items[::2])}, 1)
    assert votes.idxmax(axis=1).tolist() == products[1::2, ::2].argmax(axis=1).tolist()
    points = bi.plots.embedding(near, scale="raw").collections[-1].get_offsets()
    np.testing.assert_allclose(points, near.mean_coordinates()[:, :2], atol=1e-6)


def test_an_axis_that_does_not_repeat_is_shown_up():
    other = TRUTH.copy()
    other[:, 2] = np.tile([1.0, 0, 0], 6)
    one, two = (fit_near(x, DATA, 0.01, **SPARSE) for x in (TRUTH, other))
    chains = np.random.default_rng(0).normal([[TRUTH], [other]], 0.01, (2, 20, *TRUTH.shape))
    wanted = [np.corrcoef(TRUTH[:, 2], other[:, 2])[0, 1], 1, 1]
    assert sorted(one.axis_table(against=two).across_fits) == pytest.approx(wanted, abs=0.01)
    mixed = fit_from_draws(chains, DATA, **SPARSE).axis_table()
    assert sorted(mixed.across_chains) == pytest.approx(wanted, abs=0.01)
    assert fit_from_draws(chains[:1], DATA, **SPARSE).axis_table().across_chains.isna().all()
    chains[1, ..., 2] = chains[0, ..., 2] / 100
    assert sorted(fit_from_draws(chains, DATA, **SPARSE).axis_table().n_chains) == [1, 2, 2]


def test_the_report_shows_each_axis(fit, tmp_path):
    top = fit.axis_table().top_items.iloc[0]
    pictures = {top[0]: np.zeros((9, 9, 3))}
    path = bi.report(fit, tmp_path / "r.html", thumbnails=pictures, progressbar=False)
    page = path.read_text("utf-8")
    section = page.split("<h2>Axes</h2>")[1].split("<h2>")[0]
    assert ", ".join(top[1:]) in section
    assert "data:image/jpeg" in section
    assert "dot product" in page
    assert "Euclidean" not in page


def test_selection_prefers_informative_queries(fit):
    chosen = bi.select_queries(fit, task="odd-one-out", n_candidates=30, **QUIET)
    blind = bi.select_queries(fit, task="odd-one-out", n_candidates=1, **QUIET)
    assert chosen.information.mean() > blind.information.mean() > 0


def test_settings_change_to_and_from_sparse_axes():
    assert bi.EmbeddingModel("auto").replace(**SPARSE) == MODEL
    assert MODEL.replace(axes="normal", similarity="power") == bi.EmbeddingModel("auto")
    assert MODEL.learned == ("sharpness",)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"axes": "sparse"}, "needs similarity='dot'"),
        ({"axes": "dense"}, "axes must be"),
        (SPARSE | {"features": pd.DataFrame(TRUTH, DATA.items)}, "with features"),
        (SPARSE | {"coordinate_prior": Grouped({})}, "with coordinate_prior"),
        (SPARSE | {"priors": {"coordinates": bi.Prior("Normal", sigma=2)}}, "axes='normal'"),
        ({"similarity": "dot", "distance": 1}, "its own distance"),
        ({"similarity": "dot", "raters": "individual"}, "raters='reliability'"),
        ({"similarity": "dot", "priors": {"coordinates": bi.Prior("Normal", sigma=9)}}, "sigma"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        bi.EmbeddingModel(**settings)


def test_what_assumes_euclidean_geometry_is_refused(tmp_path):
    data = replace(DATA, raters=np.arange(len(DATA)) % 8, groups=np.arange(len(DATA)) % 2)
    dot, usual = fit_near(TRUTH, data, similarity="dot"), fit_near(TRUTH, data)
    rater = bi.oracles.Deterministic(truth := pd.DataFrame(TRUTH, DATA.items))
    for call in (
        lambda: MODEL.fit(DATA, "gaussian"),
        lambda: MODEL.fit(random_queries(20, "rating")),
        lambda: bi.select_queries(dot, task="rating"),
        lambda: bi.compare_groups(dot),
        lambda: bi.compare_groups(data, model=MODEL),
        lambda: dot.distance_table(population=True, progressbar=False),
        lambda: bi.compare_posteriors([dot, usual]),
        lambda: bi.compare_posteriors([dot, dot], truth=truth),
        lambda: bi.run_active(rater, rater.items, model=MODEL, rounds=1),
        lambda: bi.Study.create(tmp_path / "study.db", list(DATA.items), model=MODEL),
    ):
        with pytest.raises(ValueError, match="similarity='dot' cannot be used with"):
            call()
    with pytest.raises(ValueError, match="above 0"):
        bi.ranking_logp([0, 1], likelihood="chain", sharpness=1, similarity="dot")
    with pytest.raises(ValueError, match="only sparse axes"):
        dot.axis_table()
    with pytest.raises(ValueError, match="take dot products"):
        usual.export(tmp_path / "e.txt")
