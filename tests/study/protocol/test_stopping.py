import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from studies import ITEMS, answer, new_study, unsynced  # noqa: F401

import bayes_infotuple as bi
from bayes_infotuple.active import stopping
from bayes_infotuple.study.protocol.session import Session

QUIET = {"progressbar": False}
FIXTURES = Path(__file__).parents[2] / "fixtures"
RESUME = {"action": "resume"}


def reply(session, rater, count):
    view = session.respond(rater, RESUME)
    for _ in range(count):
        places = list(range(view["query"]["ranks"]))
        message = {"action": "answer", "query": view["query"]["id"], "ranking": places}
        view = session.respond(rater, message)
    return view


def version_of(study):
    with closing(sqlite3.connect(study.path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_raters_finish_their_batch_and_newcomers_are_turned_away(tmp_path):
    study = new_study(tmp_path, batch_size=4, max_answers=8)
    session = Session(study._store, 2, str)
    reply(session, "a", 1)
    assert study.status().limits["max_answers"] == {
        **{"limit": 8, "value": 4, "share": 0.5, "reached": False},
        "summary": "1 of 8 answers, and 3 more under way; 4 left.",
    }
    reply(session, "b", 0)
    assert study.status().stopped
    assert session.respond("c", RESUME) == {"answered": 0, "total": 0, "closed": True}
    endings = [reply(session, "a", 3), reply(session, "b", 4)]
    assert [view["code"] for view in endings] == study.batches()["code"].tolist()
    assert [(view["answered"], view["total"]) for view in endings] == [(4, 4), (4, 4)]
    assert session.respond("a", RESUME) == endings[0]
    assert len(study.answers()) == 8
    study.configure(max_answers=9)
    assert "query" in session.respond("c", RESUME)


def test_an_abandoned_batch_frees_its_place_and_can_still_be_finished(tmp_path, monkeypatch):
    study = new_study(tmp_path, batch_size=4, max_answers=4)
    session, later = Session(study._store, 1, str), time.time() + 3600
    reply(session, "slow", 1)
    assert study.status().stopped
    monkeypatch.setattr(time, "time", lambda: later)
    assert "code" in reply(session, "next", 4)
    assert "code" in reply(session, "slow", 3)
    assert len(study.answers()) == 8


def test_asking_without_batches_stops_at_the_very_answer(tmp_path):
    study = new_study(tmp_path, max_answers=3)
    late = study.ask("script")
    view = reply(Session(study._store, None, str), "widget", 2)
    assert view == {"answered": 2, "total": None, "closed": True}
    for in_batch in (False, True):
        with pytest.raises(ValueError, match=r"stopped at its max_answers\. 2 of 3 answers, and 1"):
            study.ask("script", in_batch=in_batch)
    study.tell(late.id, late.body)
    assert len(study.rankings()) == 3


def test_an_export_ends_at_the_limit_and_its_answers_are_taken(tmp_path):
    study = new_study(tmp_path, tuple_size=3, batch_size=5, max_answers=10)
    with pytest.warns(UserWarning, match="after 2 of 3 batches, the study has stopped"):
        table = study.export_batches(tmp_path / "out.csv", 3, **QUIET)
    with pytest.raises(ValueError, match="has stopped"):
        study.export_batches(tmp_path / "more.csv", **QUIET)
    assert not (tmp_path / "more.csv").exists()
    table.assign(rank_1="body_1", rank_2="body_2", rater="w").to_csv(tmp_path / "back.csv")
    assert study.import_answers(tmp_path / "back.csv", **QUIET).added == 10


def test_cost_follows_the_times_but_not_a_break(tmp_path):
    study = new_study(tmp_path, max_cost=2, hourly_rate=36)  # A cent a second.

    def cost_after(*times):
        for seconds in times:
            study.tell((query := study.ask()).id, query.body, seconds=seconds)
        return study.status().limits["max_cost"]

    assert cost_after(10, 10, 10, 10)["value"] is None
    found = cost_after(10)
    assert (found["value"], found["share"]) == (0.5, 0.25)
    assert found["summary"] == "0.50 of 2.00 at 36 an hour; about 15 answers left."
    assert cost_after(86_400)["value"] == 1  # It counts as five medians.
    assert not cost_after(*[10] * 9)["reached"]
    assert cost_after(10)["reached"]
    with pytest.raises(ValueError, match="stopped at its max_cost"):
        study.ask()


def test_a_study_stops_at_its_width_about_when_it_forecast(tmp_path, truth):
    study = new_study(tmp_path, target_width=0.15)
    rater = bi.oracles.GaussianNoise(truth, 0.3, random_seed=0)
    answer(study, 60, rater)
    table = study.refit(**QUIET).distance_table(scale="relative", **QUIET)
    found = study.status().limits["target_width"]
    assert found["value"] == pytest.approx((table["upper"] - table["lower"]).mean())
    assert not found["reached"]
    forecast = 60 / found["share"]
    while not study.status().stopped:
        answer(study, 20, rater)
        study.refit(**QUIET)
    assert forecast / 2 < len(study.answers()) < forecast * 1.5
    table = study.model.fit(study.rankings(), random_seed=0, **QUIET).distance_table(
        scale="relative", **QUIET
    )
    assert 0.11 < (table["upper"] - table["lower"]).mean() < 0.155
    study.configure(target_width=0.1)
    assert study.ask().arm in ("active", "held-out")


@pytest.fixture
def widths(monkeypatch):
    """What the next refits will measure."""
    monkeypatch.setattr(stopping, "interval_width", lambda _: values.pop(0))
    return (values := [])


def test_one_narrow_refit_stops_nothing_and_one_wide_one_reopens_nothing(tmp_path, data, widths):
    study = new_study(tmp_path, initial=data, target_width=0.3, held_out=0)
    widths += [0.2, 0.31, 0.2]
    for _ in range(2):  # The same answers get no second try.
        study.refit(**QUIET)
        assert not study.status().stopped
    late = study.ask()
    answer(study, 1)
    widths += [0.2, 0.29, 0.2, 0.4]
    study.refit(**QUIET)
    study.tell(late.id, late.body)
    study.refit(**QUIET)
    assert study.status().stopped
    assert study.status().limits["target_width"]["value"] == 0.29
    study.exclude("r1")
    study.undo(late.id)
    study.refit(**QUIET)
    assert not study.status().stopped


def test_a_stop_does_not_outlast_the_answers_that_it_rests_on(tmp_path, data, widths):
    study = new_study(tmp_path, initial=data, target_width=0.3, held_out=0)
    first, *late = (study.ask(rater) for rater in ("a", "b", "b"))
    study.tell(first.id, first.body)
    widths += [0.2] * 3 + [0.4] + [0.2] * 3
    study.refit(**QUIET)
    assert study.status().stopped
    # As many answers as before, and more; but not the same ones.
    study.undo(first.id)
    for query in late:
        study.tell(query.id, query.body)
    study.refit(**QUIET)
    assert not study.status().stopped
    answer(study, 1)
    study.refit(**QUIET)
    assert study.status().stopped
    study.exclude("b")
    assert not study.status().stopped


def test_a_narrow_prior_stops_nothing_until_people_have_judged_every_item(tmp_path, data):
    study = new_study(tmp_path, initial=data[:19], target_width=5)  # 57 triplets for 12 items
    study.refit(**QUIET)
    assert "too early to stop" in study.status().limits["target_width"]["summary"]
    answer(study, 5)
    study.refit(**QUIET)
    assert study.status().stopped
    study.add_items(["new"])
    assert not study.status().stopped
    study.refit(**QUIET)
    assert "under 3 answers show 'new'" in study.status().limits["target_width"]["summary"]
    assert not study.status().stopped


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_cost": 10}, "needs an hourly_rate"),
        ({"target_width": 0.3, "method": "gaussian"}, "needs method='mcmc'"),
        ({"max_answers": 0}, "max_answers"),
        ({"max_answers": 2.5}, "max_answers"),
        ({"target_width": float("nan")}, "target_width"),
        ({"max_cost": 10, "hourly_rate": "ten"}, "hourly_rate"),
    ],
)
def test_a_bad_limit_is_refused(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        new_study(tmp_path).configure(**settings)


def test_the_commands_set_and_remove_limits(command):
    Path("items.txt").write_text("\n".join(ITEMS))
    command("study create s.db --items items.txt --max-answers 25 --max-cost 9.5 --hourly-rate 12")
    command("study export s.db --out first.csv")
    assert "Stopped     No new batch starts" in command("study status s.db")
    assert '"stopped": true' in command("study status s.db --json")
    with pytest.raises(RuntimeError, match="stopped at its max_answers"):
        command("study export s.db --out second.csv")
    printed = command("study configure s.db --max-answers none --target-width 0.3")
    assert "target_width = 0.3\nmax_answers = None\nmax_cost = 9.5\nhourly_rate = 12.0" in printed
    command("study export s.db --out second.csv")


def test_a_file_is_of_version_2_once_it_has_had_a_limit(tmp_path):
    assert version_of(new_study(tmp_path)) == 1
    study = bi.Study.open(shutil.copy(FIXTURES / "study-v1.db", tmp_path))
    stored = "SELECT value FROM meta WHERE name = 'settings'"
    with study._store.read() as db:
        before = db.execute(stored).fetchone()[0]
    study.configure(max_answers=50)
    assert (version_of(study), study.status().stopped) == (2, True)
    study.configure(max_answers=None)
    with study._store.read() as db:
        assert (version_of(study), db.execute(stored).fetchone()[0]) == (2, before)


def test_a_version_2_file_still_opens_and_runs(tmp_path):
    """Simulated raters answered it. It must never be written again."""
    study = bi.Study.open(shutil.copy(FIXTURES / "study-v2.db", tmp_path))
    status = study.status()
    assert (version_of(study), status.stopped, len(study.answers())) == (2, True, 50)
    assert (study.model.raters, study.model.features.rows) == ("reliability", tuple(ITEMS))
    assert status.limits["max_cost"]["value"] == pytest.approx(50 * 9 / 3600 * 12)
    assert status.limits["target_width"]["value"] == pytest.approx(0.206, abs=5e-4)
    study.configure(max_answers=100)
    assert study.status().stopped
    study.configure(target_width=0.2)
    assert "active" in {query.arm for query in answer(study, 5)}
