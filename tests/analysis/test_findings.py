"""The test against guessing, and the sentences that open a report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from synthetic import QUIET, asked_at_random, every_task, fit_near, model_answers, random_answers

import bayes_infotuple as bi
from bayes_infotuple.analysis.findings import findings_of
from bayes_infotuple.analysis.guessing import _variance_of_sum, against_guessing


def test_accuracy_approaches_that_of_the_true_layout(truth):
    answers, points = model_answers(truth, 1500), truth.to_numpy()
    _, heads, *ends = answers.ordered_pairs()
    near, far = (np.linalg.norm(points[heads] - points[end], axis=1) for end in ends)
    found = against_guessing(answers, **QUIET)
    assert found.has_structure and found.lower < (near < far).mean() < found.upper < 0.9


def test_copies_of_noise_are_no_evidence():
    noise = random_answers([5] * 80)
    once, copied = (against_guessing(x, **QUIET) for x in (noise, noise[[*range(80)] * 10]))
    assert once.has_structure is copied.has_structure is False
    assert copied.upper - copied.lower > 0.8 * (once.upper - once.lower)


def test_a_guessed_odd_one_out_stored_as_two_triplets_is_no_evidence():
    noise = replace(random_answers([3] * 400, n_items=30), tasks="odd")
    _, heads, *body = noise.ordered_pairs()
    triplets = bi.Rankings(noise.items, heads, np.column_stack(body))
    assert against_guessing(triplets, **QUIET).has_structure is False


def test_ratings_have_structure_until_they_are_shuffled(truth):
    rated = asked_at_random(bi.oracles.PlackettLuce(truth, random_seed=0), 300, "rating")
    shuffled = replace(rated, ratings=np.random.default_rng(0).permutation(rated.ratings))
    assert against_guessing(rated, **QUIET).has_structure
    assert against_guessing(shuffled, **QUIET).has_structure is False


def test_every_task_can_be_tested_at_once():
    assert against_guessing(every_task(12, raters=3), **QUIET).has_structure is False


def test_content_shows_structure_that_the_answers_alone_cannot():
    layout = bi.oracles.random_layout(300, random_seed=0)
    answers, model = model_answers(layout, 100, 3), bi.EmbeddingModel(features=layout)
    assert against_guessing(answers, model=model, **QUIET).has_structure
    assert "no structure" in against_guessing(answers, **QUIET).verdict


def test_few_queries_or_only_ties_are_not_called_noise(data):
    tied = replace(random_answers([3] * 100), ties=[True] * 100)
    for answers in (data[[*range(20)] * 50], tied):
        found = against_guessing(answers, **QUIET)
        assert found.has_structure is None and "too few" in found.verdict


def test_the_variance_counts_each_two_values_that_share_a_source():
    rng = np.random.default_rng(0)
    sources, values = rng.integers(8, size=(40, 2)), rng.normal(1, 1, 40)
    shares = (sources[:, None, :, None] == sources[None, :, None, :]).any(axis=(2, 3))
    assert _variance_of_sum(values, sources) == pytest.approx(values @ shares @ values)


def test_noise_is_called_noise_by_the_command_and_the_report(command, tmp_path):
    random_answers([4] * 300).to_csv("noise.csv")
    printed = command("fit noise.csv --dim 2 --method gaussian --seed 0 --quiet --out fit.nc")
    assert "Diagnostics passed" in printed and "The answers show no structure." in printed
    command("report fit.nc --quiet --out report.html")
    opening = (tmp_path / "report.html").read_text("utf-8").split("<h2>Verdict")[0]
    assert '<section class="verdict failed">\n<h2>Findings' in opening
    assert "show no structure." in opening and "The answers support" not in opening


def test_the_next_step_follows_the_fit(mcmc, gaussian, truth, data):
    def last(fit):
        return findings_of(fit).sentences[-1]

    assert findings_of(mcmc).is_sound
    assert findings_of(mcmc).sentences[1].startswith("The answers support at least 2 dimensions")
    assert 'dim="auto"' in last(mcmc)
    assert "approximate" in last(gaussian)
    assert "failed its diagnostics" in last(fit_near(truth, data))


def test_many_flagged_raters_are_counted_and_not_all_listed(mcmc):
    raters = pd.DataFrame({"flag": ["answers at random"] * 40 + [""] * 60}).rename(index=str)
    *_, flagged, advice = findings_of(mcmc)._replace(raters=raters).sentences
    assert flagged.startswith("Flagged: 40 of 100 raters.") and flagged.count("at random") == 10
    assert "without the flagged raters" in advice
