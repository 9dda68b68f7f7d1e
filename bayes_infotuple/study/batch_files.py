"""Batches as CSV files, for jsPsych and MTurk: queries out, and answers back in."""

import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from sqlite3 import Connection, Row
from typing import Any

import pandas as pd

from bayes_infotuple._support.files import PathLike
from bayes_infotuple._support.progress import tracked
from bayes_infotuple.data.csv_files import read_rows, write_csv
from bayes_infotuple.data.labels import tidy, unguard_formula
from bayes_infotuple.study import answering
from bayes_infotuple.study.issuing import Issuer, shown_items
from bayes_infotuple.study.store import Store, new_file

_RATER_COLUMNS = ("rater", "workerid", "prolific_pid", "participant", "subject_id", "subject")
_BLANK = ("", "na", "nan", "null", "none", "undefined", "{}", "[]")
_ROWS_A_TRANSACTION = 200
_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class ImportResult:
    """What `Study.import_answers` did with a file.

    Attributes
    ----------
    added : int
    duplicates : int
        Answers that the study already had.
    blank : int
        Queries that the file leaves unanswered.
    refused : list of str
        The line and the cause, for each answer that was not taken.
    """

    added: int
    duplicates: int
    blank: int
    refused: list[str]

    def __str__(self) -> str:
        return (
            f"{self.added:,} answers added, {self.duplicates:,} already there, "
            f"{self.blank:,} blank, {len(self.refused):,} refused"
        )


def export_batches(
    store: Store, path: PathLike, n_batches: int, wide: bool, days: float, progressbar: bool
) -> pd.DataFrame:
    rows = []
    for _ in tracked(range(n_batches), "Issuing batches", n_batches, progressbar):
        # A commit for each, so that a long export does not shut out raters on the page.
        with store.write() as db:
            issuer = Issuer(db)
            batch, width = issuer.new_batch(None), max(issuer.settings.tuple_sizes) - 1
            queries = [issuer.issue(None, batch, days * 24 * 60) for _ in range(batch["size"])]
            cells = [_cells(db, query, store.id, width) for query in queries]
        if wide:
            joined = {f"q{n}_{k}": v for n, x in enumerate(cells, 1) for k, v in x.items()}
            rows.append({"batch": batch["id"], **joined})
        else:
            ranks = [f"rank_{n + 1}" for n in range(issuer.settings.ranks_asked(width + 1))]
            blanks = dict.fromkeys([*ranks, "rater", "seconds"], "")
            rows += [{"batch": batch["id"], **row, **blanks} for row in cells]
    table = pd.DataFrame(rows).fillna("")
    with new_file(path) as temporary:
        write_csv(table, temporary)
    return table


def _cells(db: Connection, query: Row, study_id: str, width: int) -> dict[str, Any]:
    names, items = ["head", *(f"body_{n + 1}" for n in range(width))], shown_items(db, query)
    # The id names its study, so that a file cannot be imported into the wrong one.
    cells = {"query": f"q{query['id']}-{study_id[:6]}", "n_ranked": query["n_ranked"]}
    cells |= dict.fromkeys(names, "")
    cells |= {name: item["label"] for name, item in zip(names, items, strict=False)}
    return cells | {f"{n}_file": x["file"] for n, x in zip(names, items, strict=False) if x["file"]}


def import_answers(store: Store, path: PathLike, progressbar: bool) -> ImportResult:
    entries, outcomes, refused = list(_entries(path)), Counter[str](), []
    starts = range(0, len(entries), _ROWS_A_TRANSACTION)
    for start in tracked(starts, "Importing answers", len(starts), progressbar):
        with store.write() as db:
            for line, cells in entries[start : start + _ROWS_A_TRANSACTION]:
                try:
                    outcomes[_import_one(db, cells, store.id)] += 1
                except ValueError as error:
                    refused.append(f"line {line}: {error}")
    if refused:
        more = [f"and {len(refused) - _FAULTS_SHOWN:,} more"] * (len(refused) > _FAULTS_SHOWN)
        title = f"{path}: these answers were refused, and any others were taken:"
        warnings.warn("\n  ".join([title, *refused[:_FAULTS_SHOWN], *more]), stacklevel=3)
    return ImportResult(outcomes["added"], outcomes["duplicate"], outcomes["blank"], refused)


def _column(cell: str) -> tuple[str, str]:
    """``Answer.q3_Rank 1`` is ``("q3_", "rank_1")``."""
    name = re.sub(r"^(input|answer)\.", "", cell.strip("\ufeff \t").casefold())
    name = re.sub(r"^(.*rank)[\s_.-]*0*(\d+)$", r"\1_\2", name)
    group = re.match(r"(q\d+_)?", name)[0]  # type: ignore[index]
    return group, name.removeprefix(group).replace("query_id", "query")


def _entries(path: PathLike) -> Iterator[tuple[int, dict[str, str]]]:
    """The cells about each query, from a row of its own or from its batch's wide row."""
    rows = read_rows(path, lambda cells: any(_column(cell)[1] == "query" for cell in cells))
    header = [_column(cell) for cell in next(rows, (0, []))[1]]
    names = {name for _, name in header}
    if "query" not in names or not names & {"rank_1", "ranking"}:
        raise ValueError(
            f"{path} needs the exported column query, and either rank_1, rank_2, ... or ranking"
        )
    for line, row in rows:
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        for (group, name), cell in zip(header, row, strict=False):
            if cell := tidy(unguard_formula(cell)):
                groups[group][name] = cell
        shared = {name: cell for name, cell in groups[""].items() if name in _RATER_COLUMNS}
        for cells in groups.values():
            # jsPsych also writes rows for instructions, and joined files repeat their header.
            query = cells.get("query", "").casefold()
            is_answer = query not in _BLANK or cells.get("rank_1", "").casefold() not in _BLANK
            if is_answer and _column(query)[1] != "query":
                yield line, shared | cells


def _import_one(db: Connection, cells: dict[str, str], study_id: str) -> str:
    found = re.fullmatch(r"q(\d{1,18})-(\w{6})|(\d{1,18})", cells.get("query", "").casefold())
    if not found:
        raise ValueError(f"{cells.get('query', '')!r} is not the id of an exported query")
    if found[2] not in (None, study_id[:6]):
        raise ValueError(f"{found[0]} was exported from another study")
    named = (cells[name] for name in _RATER_COLUMNS if cells.get(name, "").casefold() not in _BLANK)
    rater = answering.rater_name(next(named, None))
    query = answering.issued_query(db, found[1] or found[3], rater)
    body = shown_items(db, query)[1:]
    if not (ranking := _ranking(cells, body)):
        return "blank"
    places = answering.places_of(db, query, [_label(cell, body) for cell in ranking])
    # Also if it was undone: importing a file again must not bring that answer back.
    stored = answering.ranked_items(query, places)
    if any(answer["ranking"] == stored for answer in answering.answers_by(db, query, rater)):
        return "duplicate"
    answering.record_answer(db, query, places, rater, _seconds(cells))
    return "added"


def _ranking(cells: dict[str, str], body: list[Row]) -> list[str]:
    labels = {tidy(item["label"]) for item in body}
    ranks = {
        int(name[5:]): cell
        for name, cell in cells.items()
        if re.fullmatch(r"rank_\d{1,3}", name) and (cell in labels or cell.casefold() not in _BLANK)
    }
    if sorted(ranks) != list(range(1, len(ranks) + 1)):
        raise ValueError("the ranks must be filled from rank_1 on, without a gap")
    if ranks or cells.get("ranking", "").casefold() in _BLANK:
        return [ranks[number] for number in sorted(ranks)]
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(cells["ranking"]), list):
            return [tidy(str(entry)) for entry in listed]
    raise ValueError('ranking must be a JSON list, such as ["cat", "whale"]')


def _label(cell: str, body: list[Row]) -> str:
    """The item that a cell names: by label, column or file, or as a spreadsheet rewrote it."""

    def is_same_number(label: str) -> bool:
        with suppress(ValueError):
            return float(label) == float(cell)
        return False

    tests = (
        lambda place, item: tidy(item["label"]) == cell,
        lambda place, item: cell == f"body_{place}",
        lambda place, item: item["file"] and f"/{cell}".endswith(f"/{tidy(item['file'])}"),
        lambda place, item: item["file"] and PurePosixPath(item["file"]).name == cell,
        lambda place, item: is_same_number(item["label"]),
    )
    for test in tests:
        if len(found := [item for place, item in enumerate(body, 1) if test(place, item)]) == 1:
            return found[0]["label"]
    return cell


def _seconds(cells: dict[str, str]) -> float | None:
    for name, unit in (("seconds", 1), ("rt", 0.001), ("worktimeinseconds", 1)):
        if (cell := cells.get(name, "")).casefold() not in _BLANK:
            try:
                return float(cell.replace(",", ".")) * unit
            except ValueError:
                raise ValueError(f"column {name}: {cell!r} is not a number") from None
    return None
