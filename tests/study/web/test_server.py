import asyncio
import base64
import io
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pandas as pd
import pytest
from PIL import Image
from studies import TOKEN, image_folder, new_study, served, unsynced  # noqa: F401

import bayes_infotuple as bi
from bayes_infotuple.study.protocol.session import Session
from bayes_infotuple.study.store.database import Store
from bayes_infotuple.study.web.group_commit import GroupCommit
from bayes_infotuple.study.web.server import Site


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def client_of(study, **options):
            address = stack.enter_context(served(study, **options))
            client = httpx.Client(base_url=address, trust_env=False, verify=False, timeout=60)
            return stack.enter_context(client)

        yield client_of


def act(client, action="resume", rater="p1", **fields):
    return client.post("api", json={"rater": rater, "action": action, **fields})


def reply(client, view, rater="p1"):
    labels = [item["text"] for item in view["query"]["body"]]
    ranking = [labels.index(label) for label in sorted(labels)]
    return act(
        client, "answer", rater, query=view["query"]["id"], ranking=ranking, seconds=2
    ).json()


def test_every_action_can_be_sent_twice(tmp_path, connect):
    study = new_study(tmp_path)
    client = connect(study)
    first = act(client).json()
    assert act(client).json() == first
    second = reply(client, first)
    assert reply(client, first) == second
    for _ in range(2):
        assert act(client, "undo", query=second["undo"]).json() == first
    assert reply(client, first) == second
    third = act(client, "skip", query=second["query"]["id"]).json()
    assert act(client, "skip", query=second["query"]["id"]).json() == third != second
    assert (third["answered"], len(study.rankings())) == (1, 1)
    reply(client, third)
    assert act(client, "undo", query=first["query"]["id"]).status_code == 409


def test_a_late_answer_without_a_stamp_is_kept_though_its_place_is_filled(tmp_path, connect):
    study = new_study(tmp_path)
    client = connect(study)
    first = act(client).json()
    reply(client, act(client, "skip", query=first["query"]["id"]).json())
    assert reply(client, first)["answered"] == 1
    assert sorted(study.answers().status.eq("undone")) == [False, True]


def test_a_newcomer_cannot_take_the_id_of_a_version_1_rater(tmp_path, connect):
    fixture = Path(__file__).parents[2] / "fixtures" / "study-v1.db"
    client = connect(bi.Study.open(shutil.copy(fixture, tmp_path)))
    assert act(client, rater="simulated-1", sitting="a-new-browser").json()["answered"] == 0
    assert act(client, rater="simulated-1").json()["answered"] == 10


def test_a_version_1_rater_who_is_part_way_goes_on_by_typing_their_id(tmp_path, connect):
    study = new_study(tmp_path)
    query = study.ask("anna", in_batch=True)  # As in version 1, only the batch knows her.
    study.tell(query.id, query.body)
    client = connect(study)
    assert act(client, rater="anna", sitting="hers").json()["answered"] == 1
    assert act(client, rater="anna", sitting="another").json()["rater"] == "anna (2)"


def test_the_code_comes_only_after_every_batch_and_skips_do_not_dodge_the_repeat(tmp_path, connect):
    study = new_study(tmp_path, batch_size=3)
    client = connect(study, batches=2, completion_code="C0DE", completion_url="https://example.org")
    assert "C0DE" not in client.get("").text
    view = reply(client, reply(client, act(client).json()))
    for _ in range(3):
        view = act(client, "skip", query=view["query"]["id"]).json()
    assert not view["skip"]
    assert act(client, "skip", query=view["query"]["id"]).status_code == 409
    for _ in range(4):
        assert "code" not in view
        view = reply(client, view)
    assert view == {"answered": 6, "total": 6, "code": "C0DE", "url": "https://example.org"}
    assert act(client).json() == view
    assert study.batches()["agreement"].tolist() == [1, 1]


def test_a_rater_answers_only_their_own_queries(tmp_path, connect):
    study = new_study(tmp_path)
    client = connect(study)
    theirs, unnamed = act(client, rater="p2").json()["query"]["id"], study.ask().id
    study.export_batches(tmp_path / "out.csv")
    for query in (theirs, unnamed, unnamed + 1, 10**30):
        for action in ("answer", "skip", "undo"):
            assert act(client, action, query=query, ranking=[0, 1, 2, 3]).status_code == 403
    assert study.status().queries["pending"] == 27


def test_bad_requests_are_refused_and_change_nothing(tmp_path, connect):
    study = new_study(tmp_path)
    client = connect(study)
    good = {"query": act(client).json()["query"]["id"], "ranking": [0, 1, 2, 3]}
    before = study.path.read_bytes()
    for fault in [
        *({"ranking": x} for x in ([0, 0, 1, 2], [0, 1, 2, -1], [0, 1, 2, [3]], [0], "0123", None)),
        *({"seconds": x} for x in (-1, "2", 10**400)),
        *({"rater": x} for x in ("", " ", None, 7, "x" * 201, "a\nb")),
        *({"query": x} for x in (None, [1], True, 1.5)),
        *({"stamp": x} for x in (None, 0, "1", 2**60, [1])),
        *({"failed": x} for x in (None, [5], ["0"])),
        *({"tie": x} for x in (True, "yes", [])),
        *({name: x} for name in ("sitting", "group") for x in ("x" * 201, "a\nb")),
    ]:
        assert act(client, "answer", **good | fault).status_code == 400, fault
    assert act(client, ["answer"]).status_code == 400
    as_json = {"content-type": "application/json"}
    for content in (b"{", b"[]", b"\xff", b"[" * 4000, b'{"rater": "\\ud800"}'):
        assert client.post("api", content=content, headers=as_json).status_code == 400
    assert client.post("api", content=iter([b" " * 3000] * 2), headers=as_json).status_code == 413
    assert client.post("api", data={"rater": "p1"}).status_code == 415
    assert study.path.read_bytes() == before


def test_an_answer_is_bound_to_its_study_and_to_what_was_shown(tmp_path, connect):
    study = new_study(tmp_path)
    study.backup(tmp_path / "earlier.db")
    shown = act(connect(study)).json()["query"]
    good = {"query": shown["id"], "shown": shown["shown"], "ranking": [0, 1, 2, 3]}
    # A restored backup has the study's id, and gives the query's number to other items.
    (restored := bi.Study.open(tmp_path / "earlier.db")).add_items([f"new{n}" for n in range(50)])
    assert act(client := connect(restored)).json()["query"]["id"] == shown["id"]
    assert act(client, "answer", **good).status_code == 409
    assert act(client, "answer", **good, study="another").status_code == 410
    assert not len(restored.answers())


def test_an_absurd_time_is_dropped_and_its_answer_kept(tmp_path, connect):
    client = connect(study := new_study(tmp_path))
    act(
        client,
        "answer",
        query=act(client).json()["query"]["id"],
        ranking=[0, 1, 2, 3],
        seconds=1e308,
    )
    assert study.answers()["seconds"].isna().tolist() == [True]


def test_a_version_1_study_carries_on_through_the_page_as_version_1(tmp_path, connect):
    stored = Path(__file__).parents[2] / "fixtures" / "study-v1.db"
    study = bi.Study.open(shutil.copy(stored, tmp_path))
    before, view = study.rankings(), act(client := connect(study)).json()
    while "code" not in view:
        view = reply(client, view)
    assert study.rankings()[: len(before)] == before
    assert len(study.rankings()) == len(before) + study.settings.batch_size
    with study._store.read() as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] == 1


def test_requests_share_a_commit_and_a_bad_one_spoils_no_other(tmp_path):
    study = new_study(tmp_path)
    commits = GroupCommit(Session(Store(study.path), None, str))
    messages = [
        {"action": "answer", "query": study.ask(f"p{n}").id, "ranking": [0, 1, 2, 3 + (n == 5)]}
        for n in range(10)
    ]

    async def rush():
        replies = [commits.respond(f"p{n}", message) for n, message in enumerate(messages)]
        return await asyncio.gather(*replies, return_exceptions=True)

    def commits_so_far():
        return int.from_bytes(study.path.read_bytes()[24:28])  # SQLite's change counter.

    before = commits_so_far()
    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop in this thread.
        replies = pool.submit(asyncio.run, rush()).result()
    assert commits_so_far() - before == 2
    assert isinstance(replies.pop(5), ValueError)
    assert [view["undo"] for view in replies] == study.answers()["query"].tolist()


def test_an_unreachable_file_is_not_the_raters_fault(tmp_path, connect):
    study = new_study(tmp_path)
    client = connect(study)
    view, whole = act(client).json(), study.path.read_bytes()
    study.path.write_bytes(whole[:5000])
    assert act(client).status_code == 503
    study.path.write_bytes(whole)
    assert reply(client, view)["answered"] == 1


def test_the_rate_is_bounded_for_a_rater_and_for_an_address(tmp_path, connect):
    client = connect(new_study(tmp_path), rate_limit=0.02)
    assert [act(client).status_code for _ in range(2)] == [200, 429]
    assert act(client, rater="p2").status_code == 200
    assert 429 in [client.get("static/page.css").status_code for _ in range(30)]


def test_only_the_studys_own_files_are_served(tmp_path, connect):
    folder = image_folder(tmp_path / "stimuli")
    study = new_study(tmp_path, folder)
    (folder / "notes.txt").write_text("private")
    client = connect(study)
    view = act(client)
    assert "shade" not in view.text
    image = client.get(view.json()["query"]["head"]["url"])
    assert image.headers["content-type"] == "image/png"
    assert image.content in [path.read_bytes() for path in study.files.values()]
    for path in ("stimuli/notes.txt", "stimuli/..%2Fstudy.db", "study.db", "static/..%2Fstore.py"):
        assert client.get(path).status_code == 404


def test_missing_and_changed_stimuli_are_named_at_the_start(tmp_path):
    folder = image_folder(tmp_path / "stimuli")
    study = new_study(tmp_path, folder)
    Image.new("RGB", (8, 8), "blue").save(folder / "shade1.png")
    with pytest.warns(UserWarning, match=r"changed.*shade1\.png"):
        Site(Store(study.path))
    (folder / "shade2.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"missing.*shade2\.png"):
        Site(Store(study.path))


def test_status_and_downloads_need_the_token(tmp_path, connect):
    study = new_study(tmp_path, [f"<b>{n}</b>" for n in range(12)], title="<script>x</script>")
    client = connect(study)
    assert "<script>x" not in client.get("").text
    first = act(client, rater="=cmd()").json()
    reply(client, first, "=cmd()")
    act(client, "undo", "=cmd()", query=first["query"]["id"])
    reply(client, first, "=cmd()")
    found = {}
    for name in (
        "answers.csv",
        "all-answers.csv",
        "batches.csv",
        "study.db",
        "status",
        "status.json",
    ):
        path = name if name.startswith("status") else f"download/{name}"
        for wrong in ({}, {"token": ""}, {"token": "é" + TOKEN}):
            assert client.get(path, params=wrong).status_code == 401
        found[name] = client.get(path, headers={"Authorization": f"Bearer {TOKEN}"})
        assert found[name].status_code == 200
    assert "&lt;b&gt;" in found["status"].text and "<b>" not in found["status"].text
    assert found["status.json"].json()["answers"]["kept"] == 1
    everything = pd.read_csv(io.StringIO(found["all-answers.csv"].text))
    assert everything["status"].tolist() == ["undone", "kept"]
    assert set(everything["rater"]) == {"'=cmd()"}
    (tmp_path / "copy.db").write_bytes(found["study.db"].content)
    assert bi.Study.open(tmp_path / "copy.db").rankings() == study.rankings()
    with pytest.raises(ValueError, match="at least 16"):
        Site(Store(study.path), token="")


def test_the_widget_carries_its_images_to_the_browser(tmp_path, monkeypatch):
    study, sent = new_study(tmp_path, image_folder(tmp_path / "stimuli")), []
    widget = study.widget("me", batches=1, refit=False)
    monkeypatch.setattr(widget, "send", sent.append)
    for message in ({"action": "resume"}, {"action": "answer", "query": 1, "ranking": [0]}):
        widget._handle_custom_msg(message, [])
    widget.close()
    kind, content = sent[0]["view"]["query"]["head"]["url"].split(",")
    assert (kind, sent[0]["view"]["total"]) == ("data:image/png;base64", 25)
    assert base64.b64decode(content) == study.files[study.undo(1).head].read_bytes()
    assert sent[1]["refused"]


def test_the_widget_asks_any_task_for_a_group(tmp_path, monkeypatch):
    study, sent = new_study(tmp_path, task="rating", scale="slider"), []
    widget = study.widget("me", refit=False, group="experts")
    monkeypatch.setattr(widget, "send", sent.append)
    for message in ({"action": "resume"}, {"action": "answer", "query": 1, "rating": 37}):
        widget._handle_custom_msg(message, [])
    widget.close()
    assert (
        sent[0]["view"]["task"]["slider"] and sent[1]["view"]["previous"]["given"]["rating"] == 37
    )
    assert study.rankings().to_frame()[["rating", "group"]].to_numpy().tolist() == [[37, "experts"]]


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "bayes_infotuple.study.web.serving", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(ModuleNotFoundError, match=r"uvicorn.*\[study\]"):
        new_study(tmp_path).serve()
