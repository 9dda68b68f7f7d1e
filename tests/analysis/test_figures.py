import base64
import re
from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import Ellipse
from PIL import ExifTags, Image
from scipy.stats import ortho_group
from synthetic import N_ITEMS, fit_from_draws

import bayes_infotuple as bi
from bayes_infotuple import plots

AWKWARD = ["<script>alert(1)</script>", "$x_1$", r"$\frac{$", "a/b", "_猫"]


def relabelled(fit):
    items = [
        f"{AWKWARD[number % 5]}{' ' * (number > 4)}{number // 5 or ''}" for number in range(12)
    ]
    data = bi.Rankings(items, fit.data.heads, fit.data.bodies)
    return fit_from_draws(fit.coordinate_draws().to_numpy().reshape(4, -1, N_ITEMS, 2), data)


def centres(ax):
    return np.array(ax.collections[-1].get_offsets())


def test_an_ellipse_holds_its_stated_share_of_the_draws(mcmc):
    _, ax = plt.subplots()
    assert plots.embedding(mcmc, ax=ax, prob=0.8, scale="raw") is ax
    assert ax.get_aspect() == 1
    draws = mcmc.coordinate_draws().to_numpy()
    for item, ellipse in enumerate(ax.patches):
        unit = ellipse.get_patch_transform().inverted().transform(draws[:, item])
        assert (np.linalg.norm(unit, axis=1) < 1).mean() == pytest.approx(0.8, abs=0.04)
    assert len(ax.patches) == N_ITEMS


def test_an_item_with_two_modes_gets_draws_and_no_ellipse(data, truth):
    layouts = np.random.default_rng(0).normal(truth, 0.1, (1, 400, N_ITEMS, 2))
    layouts[0, ::3, 4] += 1.0
    ax = plots.embedding(fit_from_draws(layouts, data), scale="raw")
    assert sum(isinstance(patch, Ellipse) for patch in ax.patches) == N_ITEMS - 1
    assert [len(dots.get_offsets()) for dots in ax.collections] == [150, N_ITEMS]


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_the_orientation_does_not_depend_on_the_samplers(data, dim):
    rng = np.random.default_rng(0)
    layouts = rng.normal(rng.normal(size=(N_ITEMS, dim)), 0.05, (1, 50, N_ITEMS, dim))
    turned = layouts @ (ortho_group.rvs(dim, random_state=0) if dim > 1 else -np.ones((1, 1)))
    first, second = (centres(plots.embedding(fit_from_draws(x, data))) for x in (layouts, turned))
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_one_fit_can_take_anothers_orientation(mcmc, gaussian):
    pictures = {"item1": np.zeros((8, 8, 3))}
    ax = plots.embedding(gaussian, align_to=mcmc, colors={"item2": "red"}, thumbnails=pictures)
    np.testing.assert_allclose(centres(ax), centres(plots.embedding(mcmc)), atol=0.06)
    assert len(ax.artists) == 1


def test_a_nearly_round_layout_needs_another_to_keep_its_orientation(data, truth):
    round_one = np.linalg.svd(truth - truth.mean(), full_matrices=False)[0]
    wide, tall = (fit_from_draws(round_one[None, None] * x, data) for x in ([1.02, 1], [1, 1.02]))
    wanted = centres(plots.embedding(wide))
    assert np.abs(centres(plots.embedding(tall)) - wanted).max() > 0.5
    np.testing.assert_allclose(centres(plots.embedding(tall, align_to=wide)), wanted, atol=0.03)


def test_a_photograph_is_shown_small_and_upright(gaussian, tmp_path):
    photograph, turned = Image.new("CMYK", (2000, 1000), (0, 255, 255, 0)), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    photograph.save(tmp_path / "a.jpg", exif=turned)
    ax = plots.embedding(gaussian, thumbnails={"item1": tmp_path / "a.jpg"})
    pixels = ax.artists[0].offsetbox.get_data()
    assert pixels.shape == (192, 96, 4)
    np.testing.assert_allclose(pixels[0, 0], [255, 0, 0, 255], atol=2)
    (tmp_path / "b.wav").write_bytes(b"RIFF")
    with pytest.raises(ValueError, match=r"b\.wav cannot be a thumbnail"):
        bi.report(gaussian, tmp_path / "r.html", thumbnails={"item1": tmp_path / "b.wav"})


def test_sixteen_bit_greys_keep_their_shades(gaussian, tmp_path):
    Image.fromarray(np.array([[0, 16384, 65535]], np.uint16)).save(tmp_path / "a.png")
    ax = plots.embedding(gaussian, thumbnails={"item1": tmp_path / "a.png"})
    assert ax.artists[0].offsetbox.get_data()[0, :, 0].tolist() == [0, 64, 255]


def test_labels_of_crowded_items_do_not_overlap(data):
    layout = np.random.default_rng(0).normal(size=(N_ITEMS, 2))
    layout[:7] *= 0.03
    ax = plots.embedding(fit_from_draws(layout[None, None], data))
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert len(boxes) == N_ITEMS
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_neighbours_and_matrices_show_the_posteriors_numbers(mcmc):
    means = mcmc.mean_distances().to_pandas()
    ax = plots.neighbours(mcmc, "item1", count=4, scale="raw")
    nearest = means["item1"].nsmallest(5)[1:]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(nearest.index)
    np.testing.assert_allclose(ax.lines[0].get_xdata(), nearest)
    ax = plots.distance_matrix(mcmc, scale="raw")
    order = [label.get_text() for label in ax.get_yticklabels()]
    np.testing.assert_allclose(
        ax.images[0].get_array().filled(0), means.loc[order, order], atol=0.04
    )
    ax = plots.uncertainty_matrix(mcmc, items=["item3", "item1"], scale="raw")
    spread = float(mcmc.distance_draws("item1").sel(item="item3").std())
    assert ax.images[0].get_array()[0, 1] == pytest.approx(spread, rel=0.1)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", ["pdf", "svg"])
def test_awkward_labels_can_be_saved(mcmc, tmp_path, kind):
    fit = relabelled(mcmc)
    for ax in (plots.embedding(fit), plots.neighbours(fit, AWKWARD[2]), plots.distance_matrix(fit)):
        ax.figure.savefig(tmp_path / f"figure.{kind}")
        texts = [*ax.texts, *ax.get_yticklabels()]
        assert not next(t for t in texts if t.get_text() == "$x_1$").get_parse_math()


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_report_is_self_contained_and_keeps_labels_as_text(mcmc, tmp_path):
    fit, settings = relabelled(mcmc), dict(matplotlib.rcParams)
    quick = fit.model.fit(fit.data, "gaussian", random_seed=0)
    path = bi.report(
        {"<b>exact": fit, "$q_$": quick}, tmp_path / "r.html", title="<i>", held_out=fit.data
    )
    page = path.read_text(encoding="utf-8")
    assert not re.search("<script|<b>exact|<i>", page)
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    headings = [heading.split()[0] for heading in re.findall("<h2>(.*?)</h2>", page)]
    assert " ".join(headings) == (
        "Findings Verdict: Data Model Dimensions Embedding Diagnostics Predictive Comparison "
        "Versions Methods"
    )
    drawing = base64.b64decode(re.findall(r'svg\+xml;base64,([^"]+)', page)[1]).decode()
    assert ">$x_1$<" in drawing
    assert ">&lt;script&gt;alert(1)&lt;/script&gt;<" in drawing
    assert dict(matplotlib.rcParams) == settings
    assert not plt.get_fignums()
    for shown in (fit.data, fit, fit.model, fit.diagnose()):
        assert "<script" not in shown._repr_html_()


def test_the_report_tells_the_truth_about_its_fit(any_fit, tmp_path):
    page = bi.report(any_fit, tmp_path / "r.html", progressbar=False).read_text(encoding="utf-8")
    assert ("the sampler converged" in page) == ("with NUTS" in page) == (any_fit.method == "mcmc")
    assert "seed 0" in page


def test_the_report_of_a_broken_fit_says_so_first(data, tmp_path):
    layouts = np.random.default_rng(0).normal(size=(1, 30, N_ITEMS, 1))
    page = bi.report(fit_from_draws(layouts, data), tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Verdict: do not rely on this fit yet" in page
    assert "did not pass its convergence checks" in page
