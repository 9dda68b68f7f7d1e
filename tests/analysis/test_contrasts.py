import base64
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from synthetic import QUIET, fit_near, population_answers, random_queries

import bayes_infotuple as bi
from bayes_infotuple.analysis.contrasts.lengths import lengths_of
from bayes_infotuple.analysis.contrasts.permutation import (
    Design,
    familywise_p_values,
    welch_ratios,
)

compare = partial(bi.compare_groups, method="gaussian", model=bi.EmbeddingModel(), **QUIET)


@pytest.fixture(scope="module")
def moved(truth):
    """The first item goes 0.6 of the RMS distance toward the middle."""
    layout, first = truth.copy(), truth.iloc[0] - truth.mean()
    layout.iloc[0] -= 0.6 * np.sqrt((pdist(truth) ** 2).mean()) * first / np.linalg.norm(first)
    return layout


@pytest.fixture(scope="module")
def groups(truth, moved):
    return {
        "<b>old": population_answers(truth, 14),
        "$new$": population_answers(moved, 12, seed=1, prefix="s"),
    }


@pytest.fixture(scope="module")
def found(groups):
    return compare(groups)


def test_the_statistic_is_students_for_apart_and_for_paired_raters():
    pulls, shares = np.random.default_rng(0).normal(size=(12, 5, 1)), np.full(12, 1 / 12)
    sides = np.repeat([0, 1], 6)
    for raters, test in ((np.arange(12), stats.ttest_ind), (np.arange(12) % 6, stats.ttest_rel)):
        ratios = welch_ratios(pulls, shares, Design(raters, sides), sides[None])[0]
        np.testing.assert_allclose(ratios * 5 / 6, test(pulls[:6], pulls[6:])[0][:, 0] ** 2)


@pytest.mark.parametrize("raters", [[0, 1, 2, 3, 4, 5], [0, 1, 2, 0, 1, 2], [0, 1, 2, 0, 3, 4]])
@pytest.mark.parametrize("sides", [[0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1]])
def test_the_smallest_p_value_counts_the_distinct_splits(raters, sides):
    design = Design(np.array(raters[: len(sides)]), np.array(sides))
    splits = {tuple(x ^ x[0]) for x in design.relabelled(500, np.random.default_rng(0))}
    assert design.smallest_p_value == pytest.approx(1 / len(splits))


def test_stepping_down_matches_its_definition():
    table = np.random.default_rng(0).normal(size=(200, 6))
    table[0] += np.arange(6) * 0.6
    rungs = [(table[:, table[0] <= x].max(axis=1) >= x).mean() for x in table[0]]
    wanted = [np.max(rungs, where=table[0] >= x, initial=0) for x in table[0]]
    np.testing.assert_allclose(familywise_p_values(table.__getitem__, np.arange(200)), wanted)


@pytest.mark.parametrize("length", [0, 2, 6])
def test_a_lengths_interval_covers_it(length):
    views = np.random.default_rng(0).normal(size=(30, 600, 3)) * [1, 2, 0.5] * np.sqrt(30)
    errors = (views - views.mean(axis=0)) / np.sqrt(30 * 29)
    _, lower, upper = lengths_of(views.mean(axis=0) + np.array([length, 0, 0]), errors, 29, 0.9)
    assert 0.86 < ((lower <= length) & (length <= upper)).mean() < 0.96


def test_a_moved_item_is_named_and_measured(found, truth, moved):
    assert found.differs is True and list(found.items.query("moved").index) == ["item1"]
    assert found.items.lower["item1"] < 0.6 < found.items.upper["item1"] < 0.85
    assert (found.items.joint_upper >= found.items.upper).all()
    before, after = (pdist(x) / np.sqrt((pdist(x) ** 2).mean()) for x in (truth, moved))
    table = found.distances
    assert ((table.joint_lower < after - before) & (after - before < table.joint_upper)).all()
    assert table.changed["item1"].sum() > 3
    size = np.sqrt(((after - before) ** 2).mean())
    assert 0 < found.difference.lower < size < found.difference.upper
    assert found.groups.to_dict("list") == {"raters": [14, 12], "answers": [840, 720]}
    turned = bi.compare_groups(found.fit, between=["$new$", "<b>old"], **QUIET)
    np.testing.assert_allclose(turned.distances.change, -table.change, atol=0.01)


def test_two_swapped_items_are_both_named_even_from_noisy_answers(truth):
    pair = np.transpose(np.triu_indices(12, k=1))[pdist(truth).argmax()]
    swapped = truth.copy()
    swapped.iloc[pair] = truth.iloc[pair[::-1]].to_numpy()
    answers = partial(population_answers, n_raters=12, count=30, sharpness=1.0)
    found = compare({"a": answers(truth), "b": answers(swapped, seed=1, prefix="s")})
    assert list(np.flatnonzero(found.items.moved)) == list(pair)
    length, named = pdist(truth).max() / np.sqrt((pdist(truth) ** 2).mean()), found.items.iloc[pair]
    assert ((named.lower < length) & (length < named.upper)).all()


def test_the_thin_axis_that_a_shift_makes_does_not_hide_it():
    truth, _ = bi.datasets.colours()
    other = truth.copy()
    other.loc["orange"] = truth.loc["pale red"] + 0.1
    first = population_answers(truth, 12, 100)
    second = population_answers(other, 12, 100, seed=1, prefix="s")
    found = compare({"a": first, "b": second}, model=bi.EmbeddingModel("auto"))
    assert found.layouts.shape[1] > 2
    assert found.p_value < 0.01 and list(found.items.query("moved").index) == ["orange"]


def test_a_group_that_weighs_one_dimension_more_differs(truth):
    first = population_answers(truth, 12, spread=0.3)
    second = population_answers(truth * [1, 1.35], 12, spread=0.3, seed=1, prefix="s")
    assert compare({"a": first, "b": second}).differs


@pytest.mark.parametrize("n_spare_axes", [0, 1])
def test_raters_who_differ_make_no_difference_between_random_halves(truth, n_spare_axes):
    layout = np.hstack([truth, np.random.default_rng(1).normal(0, 0.2, (12, n_spare_axes))])
    fit, rng = fit_near(layout, population_answers(truth, 16, spread=0.6)), np.random.default_rng(0)
    halves = [dict(zip(rng.permutation(16), "ab" * 8, strict=True)) for _ in range(20)]
    p_values = [
        bi.compare_groups(fit, by={f"r{n}": x for n, x in half.items()}, **QUIET).p_value
        for half in halves
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.05


def test_sharper_raters_of_the_same_space_do_not_differ(truth):
    vague = population_answers(truth, 10, 150, sharpness=1.0)
    found = compare({"a": vague, "b": population_answers(truth, 20, seed=1, prefix="s")})
    assert not found.differs and not found.distances.changed.any()
    assert found.difference.upper < 0.2


def test_conditions_that_share_raters_cancel_their_quirks(truth, moved):
    rng, parts = np.random.default_rng(0), []
    for rater, quirk in enumerate(rng.normal(0, 0.5, (12, 12, 2))):
        for seed, (name, layout) in enumerate({"before": truth, "after": moved}.items()):
            own = population_answers(layout + quirk, 1, 150, 0, 2 * rater + seed, f"p{rater}")
            parts.append(replace(own, groups=[name] * 150))
    data = sum(parts[1:], parts[0])
    paired, apart = compare(data), compare(data, same_raters=False)
    assert (paired.n_shared_raters, apart.n_shared_raters) == (12, 0)
    assert paired.items.moved["item1"] and "the same people" in paired.verdict
    assert paired.items.upper.median() < 0.7 * apart.items.upper.median()


def test_ratings_differ_by_their_space_and_not_by_their_use_of_the_scale(truth, moved):
    def rated(layout, level, seed):
        pairs, points = random_queries(1500, "rating", seed=seed), layout.to_numpy()
        squares = ((points[pairs.heads] - points[pairs.bodies[:, 0]]) ** 2).sum(axis=1)
        felt = np.random.default_rng([seed, 1]).logistic(level - 1.5 * np.log(squares + 0.5), 0.5)
        raters = [f"{seed}-{row % 10}" for row in range(1500)]
        return replace(pairs, ratings=felt.round().clip(1, 7), raters=raters)

    assert not compare({"a": rated(truth, 5, 0), "b": rated(truth, 6.5, 1)}).differs
    found = compare({"a": rated(truth, 5, 0), "b": rated(moved, 6.5, 1)})
    assert list(found.items.query("moved").index) == ["item1"]


def test_too_few_raters_are_said_to_be_too_few(truth, moved):
    few = {"a": population_answers(truth, 3), "b": population_answers(moved, 3, seed=1, prefix="s")}
    with pytest.warns(UserWarning, match="too few raters.*below 0.1"):
        found = compare(few)
    assert not found.differs and found.verdict.startswith("Too few raters")
    with pytest.raises(ValueError, match="too few raters: 'b' has 1 rater"):
        compare(few | {"b": few["b"][:60]})


def test_what_cannot_be_compared_is_set_aside_and_counted(groups):
    first, second = groups.values()
    without = second[(second.heads != 11) & (second.bodies != 11).all(axis=1)]
    unnamed = replace(first[:7], raters=[""] * 7)
    found = compare({"a": first + unnamed, "b": without, "c": second[:9]}, between=["a", "b"])
    assert "item12" not in found.items.index and found.items.moved["item1"]
    assert list(found.set_aside.values()) == [9, 7, first.answers_per_item()[11]]
    assert "'item12'" in repr(found) and "'item12'" in bi.write_methods(found)
    bi.plots.contrast(found, thumbnails={"item12": np.eye(3)})


def test_bad_groups_are_refused_before_any_fit(groups, found, data):
    first, second = groups.values()
    renamed = replace(second, items=[item.upper() for item in second.items])
    for given, options, message in [
        ({"a": first}, {}, "needs two groups"),
        ({"a": first, "b": data}, {}, "no rater is named in the group 'b'"),
        ({"a": first, "b": renamed}, {}, "label the items alike"),
        ({"a": first, "b": second, "c": second}, {}, "Choose two with between="),
        (groups, {"between": "ab"}, "two different groups"),
        (groups, {"alpha": 5}, "alpha must lie in"),
        (first, {}, "have no groups"),
        (first, {"by": {"nobody": "a"}}, "names none of the raters"),
        (first, {"by": pd.Series(["a", "b"], ["r1", "r1"])}, "two groups"),
        (found.fit, {"draws": 10}, "a fit is not repeated"),
    ]:
        with pytest.raises(ValueError, match=message):
            bi.compare_groups(given, **options, method="never reached")


def test_the_overlay_has_arrows_and_a_legend(found):
    ax = bi.plots.contrast(found)
    assert [x.get_text() for x in ax.get_legend().get_texts()][:3] == ["<b>old", "$new$", "Moved"]
    assert [arrow.get_edgecolor()[0] == 0 for arrow in ax.patches] == list(found.items.moved)
    for dots, name in zip(ax.collections, found.groups.index, strict=True):
        np.testing.assert_allclose(dots.get_offsets(), found.layouts.loc[name])


def test_the_page_keeps_names_as_text(found, tmp_path):
    page = bi.report_contrast(found, tmp_path / "c.html", title="<i>").read_text("utf-8")
    assert "Verdict: the groups differ" in page and "Westfall, P. H." in page
    assert not re.search("<b>old|<i>|<script", page + found._repr_html_())
    assert ">$new$<" in base64.b64decode(re.findall(r'base64,([^"]+)', page)[0]).decode()


def test_the_command_takes_two_files_or_a_column(command, groups, found, tmp_path):
    for name, answers in zip("ab", groups.values(), strict=True):
        answers.to_csv(f"{name}.csv")
    found.fit.data.to_csv("both.csv")
    for files in ("a.csv b.csv", "both.csv"):
        printed = command(f"contrast {files} --out c.html --dim 2 --method gaussian --seed 0")
        assert "1 item of 12 moved: 'item1'" in " ".join(printed.split())
        assert "Nothing was set aside in reading" in (tmp_path / "c.html").read_text("utf-8")
    with pytest.raises(RuntimeError, match="given twice"):
        command("contrast a.csv ./a.csv --out c.html")


def test_comparing_fits_of_different_answers_points_here(truth, groups):
    one, other = (fit_near(truth, answers) for answers in groups.values())
    assert "compare_groups" in bi.compare_posteriors([one, other], **QUIET).verdict
    assert "compare_groups" not in bi.compare_posteriors([one, one], **QUIET).verdict
