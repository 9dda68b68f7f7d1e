"""The same answers as other tools write them. A trial is (head, shown, chosen, rater, ms)."""

import csv
import io
import json
import zipfile

import openpyxl

import bayes_infotuple as bi


def read(tmp_path, content, **options):
    path = tmp_path / "answers.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return bi.read_rankings(path, **options)


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def as_workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def as_zip(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def rest(shown, chosen):
    return [item for item in shown if item not in chosen]


def _indices(trials):
    """An order of the items that is not the natural one."""
    labels = {label for head, shown, *_ in trials for label in (head, *shown)}
    return {label: index for index, label in enumerate(sorted(labels, reverse=True))}


def salmon(trials):
    index, parts = _indices(trials), ["head", "left", "right", "winner"]
    header = ["", *parts, "sampler", "puid", "response_time", *(f"{p}_filename" for p in parts)]
    rows = []
    for row, (head, shown, chosen, rater, ms) in enumerate(trials):
        labels = [head, *shown, chosen[0]]
        rows.append([row, *map(index.get, labels), "ARR", rater, ms / 1000, *labels])
    return as_csv(header, rows)


def triplettools(trials):
    index = _indices(trials)
    header = ["head", "winner", "loser", "worker_id", "rt", "Center", "Left", "Right", "Answer"]
    rows = [
        [*map(index.get, [head, *chosen, *rest(shown, chosen)]), rater, ms, head, *shown, *chosen]
        for head, shown, chosen, rater, ms in trials
    ]
    return as_csv(header, rows)


def next_csv(trials):
    header = [f"target_{part}" for part in ("center", "left", "right", "winner")]
    rows = [[head, *shown, *chosen, rater, ms / 1000] for head, shown, chosen, rater, ms in trials]
    return as_csv([*header, "participant_uid", "response_time"], rows)


def next_json(trials):
    responses = {}
    for head, shown, chosen, rater, ms in trials:
        sides = zip(("center", "left", "right"), (head, *shown), strict=True)
        query = {"target_indices": [{"label": side, "target_id": item} for side, item in sides]}
        if chosen:
            query |= {"target_winner": chosen[0], "response_time": ms / 1000}
            query["q"] = [*chosen, *rest(shown, chosen), head]
        responses.setdefault(rater, []).append(query)
    return json.dumps({"participant_responses": responses})


def jspsych(trials):
    header = ["trial_type", "worker_id", "rt", "stimulus", "response", "trial_category", "choices"]
    rows = []
    for head, shown, chosen, rater, ms in trials:
        response = shown.index(chosen[0]) if chosen else "null"
        rows.append(["html-keyboard-response", rater, "null", "+", "null", "", ""])
        rows.append(["html-button-response", rater, ms, head, response, "main", json.dumps(shown)])
    return as_csv(header, rows)


def psiz(trials):
    sequences = {}
    for head, shown, chosen, rater, ms in trials:
        details = {"content:query": head}
        details |= {f"content:reference_{n}": item for n, item in enumerate(shown)}
        details |= {f"behavior:rank_{n}": item for n, item in enumerate(chosen)}
        interactions = [{"kind": kind, "detail": detail} for kind, detail in details.items()]
        trial = {"kind": "rank", "response_time_ms": ms, "interactions": interactions}
        sequences.setdefault(rater, []).append(trial)
    data = [{"anonymous_id": rater, "sequence": each} for rater, each in sequences.items()]
    return json.dumps({"version": "1.0", "data": data})


def long_table(trials):
    rows = [
        [query, head, item, chosen.index(item) + 1 if item in chosen else "", place, rater, ms]
        for query, (head, shown, chosen, rater, ms) in enumerate(trials)
        for place, item in enumerate(shown)
    ]
    rows.sort(key=lambda row: row[4])
    return as_csv(["query", "head", "item", "rank", "position", "rater", "rt_ms"], rows)


def json_records(trials):
    keys = ("anchor", "options", "ranking", "participant", "rt_ms")
    return json.dumps([dict(zip(keys, trial, strict=True)) for trial in trials])


def sides_workbook(trials):
    rows = [
        [head, *shown, ("Left", "Right")[shown.index(chosen[0])], rater, ms / 1000]
        for head, shown, chosen, rater, ms in trials
    ]
    return as_workbook(answers=[["Head", "Left", "Right", "Choice", "Rater", "Seconds"], *rows])


def winner_and_loser(trials):
    rows = [
        [head, *chosen, *rest(shown, chosen), rater, ms]
        for head, shown, chosen, rater, ms in trials
    ]
    table = as_csv(["anchor", "positive", "negative", "subject", "RT (ms)"], rows)
    return as_zip({"study/answers.txt": table})


ANY_SIZE = [psiz, long_table, json_records]
TRIPLETS = [salmon, triplettools, next_csv, next_json, jspsych, sides_workbook, winner_and_loser]
