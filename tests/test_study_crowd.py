import csv
import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import ITEMS, answer, image_folder, key, new_study

import bayes_infotuple as bi
from bayes_infotuple.study.repeats import agreement


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path)


def sit_batch(study, rater, on_repeat=lambda ranking: ranking):
    queries = []
    for _ in range(study.settings.batch_size):
        queries.append(query := study.ask(rater, in_batch=True))
        ranking = sorted(query.body)
        study.tell(query.id, on_repeat(ranking) if query.arm == "repeat" else ranking)
    return queries


def filled(table, rater="w1", rank=sorted):
    """An exported table, as a rater would hand it back."""
    table = table.assign(rater=rater, seconds=4.5)
    ranks = [rank(body) for body in table.filter(regex=r"^body_\d+$").to_numpy().tolist()]
    table[[name for name in table if name.startswith("rank_")]] = ranks
    return table


def imported(study, table, **options):
    table.to_csv(path := study.path.with_name("answered.csv"), index=False, **options)
    return study.import_answers(path)


def test_a_batch_of_25_repeats_one_query_in_another_order(study):
    for _ in range(2):
        queries = sit_batch(study, "r1")
        (repeat,) = [query for query in queries if query.arm == "repeat"]
        (first,) = [query for query in queries if key(query) == key(repeat) and query != repeat]
        assert first.body != repeat.body
        assert repeat.id - first.id > 5
    assert study.batches()[["answers", "agreement"]].to_numpy().tolist() == [[25, 1], [25, 1]]
    assert (len(study.rankings()), len(study.rankings(repeats=False))) == (50, 48)
    assert sum(map(len, study.split())) == 48


def test_inconsistent_batches_are_flagged_and_the_strictness_can_change(study):
    sit_batch(study, "steady")
    sit_batch(study, "near", lambda x: [x[0], x[1], x[3], x[2]])
    sit_batch(study, "careless", lambda x: x[::-1])
    assert study.batches()["agreement"].tolist() == pytest.approx([1, 5 / 6, 0])
    assert set(study.rankings().raters) == {"steady"}
    assert study.answers()["status"].value_counts().to_dict() == {"excluded": 50, "kept": 25}
    assert "would bring back 1 of them" in study.status().notes[-1]
    study.configure(min_agreement=5 / 6)
    assert set(study.rankings().raters) == {"steady", "near"}
    study.exclude("steady")
    study.exclude("careless", False)
    assert set(study.rankings().raters) == {"near", "careless"}
    study.exclude("steady", None)
    assert len(study.rankings()) == 75


@pytest.mark.parametrize(("n_ranked", "min_agreement"), [(None, 0.5), (1, 1)])
def test_picking_from_left_to_right_never_passes(tmp_path, n_ranked, min_agreement):
    study = new_study(tmp_path, batch_size=3, n_ranked=n_ranked, min_agreement=min_agreement)
    answer(study, 45, lambda head, body: body, in_batch=True)
    assert study.batches()["excluded"].tolist() == [True] * 15


def test_agreement_is_kendalls_tau_on_full_rankings():
    body = [0, 1, 2, 3]
    for order in permutations(body):
        tau = stats.kendalltau(body, np.argsort(order)).statistic
        assert agreement(body, body, order) == pytest.approx((1 + tau) / 2)
    # Of the five pairs with 0 or 1 in them, only 0 against 1 differs.
    assert agreement(body, [0, 1], [1, 0]) == pytest.approx(4 / 5)


def test_order_effects_find_a_habit_and_only_a_habit(tmp_path):
    fair, lazy = (new_study(tmp_path, name=name) for name in ("fair.db", "lazy.db"))
    queries = answer(fair, 120)
    answer(lazy, 30, lambda head, body: body[1:] + body[:1])
    counts = np.bincount([query.body.index(min(query.body)) for query in queries])
    effects = fair.order_effects().loc[5]
    assert effects["ranked_first"].tolist() == pytest.approx(counts / 120)
    assert effects["p_value"].iloc[0] == pytest.approx(
        stats.chi2.sf(((counts - 30) ** 2).sum() / 30, 3)
    )
    assert effects["p_value"].iloc[0] > 0.01
    assert lazy.order_effects()["ranked_first"].tolist() == [0, 1, 0, 0]


def test_response_times_by_tuple_size(tmp_path):
    study = new_study(tmp_path, tuple_size=[3, 6])
    assert study.response_times().empty and study.order_effects().empty and study.answers().empty
    study.plot()
    for _ in range(12):
        query = study.ask()
        study.tell(query.id, query.body, seconds=2 * len(query.body))
    times = study.response_times()
    assert times["median"].to_dict() == {3: 4, 6: 10}
    assert times["median_per_choice"].to_dict() == {3: 4, 6: 2.5}
    assert study.plot()[1, 1].get_xticks().tolist() == [3, 6]


def test_answers_may_come_late_shuffled_and_twice(study, tmp_path):
    early = filled(study.export_batches(tmp_path / "1.csv", 2, expire_days=1e-9))
    later = filled(study.export_batches(tmp_path / "2.csv"), "w2")
    assert study.status().queries["expired"] == 50
    assert imported(study, later).added == 25
    mixed = pd.concat([early, later, early[:5]]).sample(frac=1, random_state=0)
    result = imported(study, mixed, sep=";", decimal=",", encoding="utf-16")
    assert (result.added, result.duplicates, result.refused) == (50, 30, [])
    assert imported(study, early.drop(columns="rater")).duplicates == 50
    assert study.batches()["agreement"].tolist() == [1, 1, 1]
    answers = study.answers().sort_values("query")
    columns = ["head", "rank_1", "rank_4", "rater", "seconds"]
    assert (
        answers[columns].to_numpy().tolist()
        == pd.concat([early, later])[columns].to_numpy().tolist()
    )
    study.undo(3)
    assert imported(study, early).added == 0


def test_several_workers_may_answer_one_exported_batch(study, tmp_path):
    table = study.export_batches(tmp_path / "out.csv")
    assert imported(study, pd.concat([filled(table), filled(table, "lazy", list)])).added == 50
    assert study.batches().set_index("rater")["excluded"].to_dict() == {"w1": False, "lazy": True}
    with pytest.raises(ValueError, match="say which rater"):
        study.undo(1)


def test_bad_rows_are_named_and_the_rest_taken(study, tmp_path):
    table = filled(study.export_batches(tmp_path / "out.csv")).astype(object)
    assert study.import_answers(tmp_path / "out.csv").blank == 25
    table.loc[0, "rank_1"], table.loc[1, "rank_2"], table.loc[2, "seconds"] = "cat", "", "slow"
    table.loc[3, "query"] = ""
    table = pd.concat([table, filled(table[4:5], rank=lambda body: sorted(body)[::-1])])
    with pytest.warns(UserWarning, match="line 2: query 1 has no 'cat'"):
        result = imported(study, table)
    causes = ["no 'cat'", "gap", "'slow'", "not the id", "different answer"]
    assert [cause in fault for cause, fault in zip(causes, result.refused, strict=True)] == [
        True
    ] * 5
    assert len(study.answers()) == result.added == 21
    twin = new_study(tmp_path, name="twin.db")
    twin.export_batches(tmp_path / "twin.csv")
    with pytest.warns(UserWarning, match="another study"):
        assert imported(twin, table).added == 0
    with pytest.raises(ValueError, match="needs the exported column query"):
        imported(study, table.drop(columns="query"))


def test_labels_survive_a_spreadsheet(tmp_path):
    labels = ["=1+1", "007", "NA", 'say "hi", twice', "é"]
    study = new_study(tmp_path, labels, batch_size=3)
    study.export_batches(tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert "'=1+1" in table.to_numpy() and "=1+1" not in table.to_numpy()
    assert imported(study, filled(table).replace("007", "7")).added == 3
    assert set(study.answers().filter(regex="^(head|rank)").iloc[0]) == set(labels)


def test_an_mturk_results_file(study, tmp_path):
    tasks = study.export_batches(tmp_path / "hits.csv", 2, wide=True)
    results = tasks.add_prefix("Input.").assign(WorkerId=["A1", "A2"], WorkTimeInSeconds=600)
    ranks = {f"Answer.q{q}_rank_{r}": f"body_{5 - r}" for q in range(1, 26) for r in range(1, 5)}
    assert imported(study, pd.concat([results, pd.DataFrame(ranks, [0, 1])], axis=1)).added == 50
    answers = study.answers()
    assert answers["rater"].tolist() == ["A1"] * 25 + ["A2"] * 25
    assert answers["rank_1"][26] == tasks["q2_body_4"][1]
    assert answers["seconds"].isna().all()  # The time is the whole batch's.


def test_a_jspsych_file(tmp_path):
    study = new_study(tmp_path, image_folder(tmp_path / "stimuli"), n_ranked=2, batch_size=3)
    query = study.export_batches(tmp_path / "out.csv").iloc[0]
    ranking = json.dumps([f"img/{query['body_3_file']}", query["body_1"]])
    trials = pd.DataFrame(
        [["instructions", 900, "", "", "p7"], ["ranking", 1500, query["query"], ranking, "p7"]],
        columns=["trial_type", "rt", "query", "ranking", "PROLIFIC_PID"],
    )
    assert imported(study, trials, quoting=csv.QUOTE_ALL).added == 1
    row = study.answers().iloc[0][["rank_1", "rank_2", "rater", "seconds"]]
    assert row.tolist() == [query["body_3"], query["body_1"], "p7", 1.5]


def test_the_commands_from_items_to_an_answers_table(command, tmp_path):
    (tmp_path / "items.txt").write_text("\n".join(ITEMS))
    command("study create s.db --items items.txt --initial answers.csv --method gaussian --seed 1")
    printed = command("study export s.db --out out.csv --batches 2 --quiet")
    assert "active" in printed and "random" not in printed
    filled(pd.read_csv("out.csv")).to_csv("back.csv", index=False)
    assert "0 answers added, 50 already there" in command("study import s.db back.csv back.csv")
    assert json.loads(command("study status s.db --json"))["answers"]["kept"] == 50
    assert "240 initial, 50 kept" in command("study status s.db")
    assert "min_agreement = 0.5" in command("study configure s.db --min-agreement 0.5")
    command("study answers s.db --out all.csv")
    assert len(bi.read_rankings("all.csv")) == 290
    bi.Study.open("s.db").exclude("w1")
    assert "50 answers are excluded" in command("study answers s.db --out all.csv")
    assert "Wrote 50 answers" in command("study answers s.db --out all.csv --all")
    (tmp_path / "items.txt").write_text("item1\nnew")
    assert "Added 1 " in command("study add s.db --items items.txt")
    for line in (
        "create s.db --items items.txt",
        "export s.db --out back.csv",
        "answers s.db --out s.db",
    ):
        with pytest.raises(RuntimeError, match=r"already exists|overwritten"):
            command(f"study {line}")
