"""Recognising a table by its header."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from bayes_infotuple._support.checks import name_some
from bayes_infotuple.data.tasks import HEADLESS, ODD, RANK, RATING, SELECT, MostCentral, Quadruplet
from bayes_infotuple.data.validity import MAX_TUPLE_SIZE
from bayes_infotuple.io.layouts.headers import COUNT, TIMES, Header, Unrecognised
from bayes_infotuple.io.layouts.tools import JSPSYCH, PSYCHOPY, tools_of
from bayes_infotuple.io.options import ask_for_format, naming

SALMON, LONG = "Salmon", "long table"

_OWN = "head, rank_1, rank_2, ... and optionally unranked_1, ..., rater and seconds"
# The parts of our own table that take several columns.
_OWN_RUNS = (
    "ranked",
    "selected",
    "unranked",
    *(part for task in HEADLESS for part, count in task.parts.items() if count != 1),
)
_RUNS = (*_OWN_RUNS, "choices", "pair", "shown")
_SALMON_PARTS = ("head", "left", "right", "winner")
JSPSYCH_KINDS = ("trialtype", "trialcategory", "trialindex")


@dataclass(frozen=True)
class Layout:
    """A format, and the columns that play each of its parts."""

    format: str
    parts: dict[str, list[int]]
    # Parts that are one column of lists.
    lists: set[str] = field(default_factory=set)
    # What the ``answer`` part answers, and how it is coded if the format settles that.
    task: str = RANK
    answer_is: str | None = None
    # What a ``time`` column counts, if the format settles that.
    time_unit: str | None = None
    # Our own table's ranks are an answer and no screen, so an item twice in them is a mistake.
    is_own: bool = False
    is_jspsych: bool = False
    # The parts that the caller named.
    named: frozenset[str] = frozenset()


def is_header(cells: list[str], columns: Mapping[str, Any]) -> bool:
    if tools_of(cells):
        return True
    try:
        recognise(Header(cells, "", columns))
    except ValueError as error:
        return not isinstance(error, Unrecognised)
    return True


def recognise(header: Header) -> Layout:
    tools = () if header.maps_items else (_salmon, _triplettools)
    readers = (_own, *tools, _long, _choice, _winner_and_loser, _ratings, _lettered)
    readers = (_own, _ratings) if header.mapped.keys() & {"pair", "rating"} else readers
    layout = next(filter(None, (reader(header) for reader in readers)), None)
    if layout is None:
        raise Unrecognised(_what_is_missing(header))
    parts = {part: columns for part, columns in layout.parts.items() if columns}
    if raters := header.find("rater"):
        parts["rater"] = raters if header.has("rater") else raters[:1]
    if counts := header.find(COUNT):
        parts[COUNT] = counts
    parts |= {part: found[:1] for part in ("group", "tie", "stamp") if (found := header.find(part))}
    for part in TIMES:
        if times := header.find(part):
            parts[part] = times if part == "seconds" else times[:1]
            break
    _check_parts(header, parts)
    unit = next((tool.time_unit for tool in header.tools if tool.time_unit), layout.time_unit)
    if PSYCHOPY in header.tools and not parts.keys() & {*TIMES, *header.mapped.keys() & TIMES}:
        # Each component has its own time.
        for index in parts.get("answer") or parts.get("rating", []):
            times = header.like(re.escape(header.cells[index].rpartition(".")[0] + ".rt"))
            parts |= {"time": times[:1]} if times else {}
    elif PSYCHOPY in header.tools:
        unit = None
    if is_jspsych := JSPSYCH in header.tools:
        parts |= {key: header.named(key)[:1] for key in JSPSYCH_KINDS if header.has(key)}
    if header.tools and layout.format not in (SALMON, LONG):
        name = " in ".join(tool.name for tool in header.tools)
        layout = replace(layout, format=name, is_jspsych=is_jspsych, time_unit=unit)
    return replace(layout, parts=parts, named=frozenset(header.mapped))


def _own(header: Header) -> Layout | None:
    parts = {part: _columns(header, part) for part in ("ranked", "selected", "unranked")}
    for task in HEADLESS:
        own = {part: _columns(header, part) for part in task.parts}
        # Names such as other_1 mean a task only beside its other columns; alike is a sure sign.
        if all(own.values()) or own.get("alike"):
            parts |= own
    runs = [part for part in _OWN_RUNS if part in parts]
    numbered = [part for part in runs if header.numbered(part)]
    choices, lists = _choices(header)
    parts["head"] = header.find("head")
    lists |= {part for part in runs if part not in numbered and len(parts[part]) == 1}
    if header.find("item") and header.find("rank") and not numbered:
        return None
    for part in {"ranked", "selected"} & lists:
        # A lone column beside what was offered may hold sides or positions; see `_choice`.
        is_bare = part not in header.mapped and (numbered or part == "selected")
        if is_bare or (choices and not parts["unranked"]):
            parts[part] = []
    headless = [task for task in HEADLESS if all(map(parts.get, task.parts))]
    if not (headless or (parts["head"] and (parts["ranked"] or parts["selected"]))):
        return None
    if headless and not (parts["ranked"] or parts["selected"]):
        # A study's full table numbers its queries under a name that could be a head's.
        parts["head"] = [index for index in parts["head"] if header.keys[index] != "query"]
    _refuse_misspelt(header, ["alike"] * ("alike" in numbered))
    for part in numbered:
        _check_numbers(header, parts[part])
    if len(choices) > 1 and header.keys[choices[0]].startswith(("item", "image", "stimulus")):
        # Such names too often mean something else, so they count only if the ranks are numbers.
        parts["shown"], choices = choices, []
    parts |= {"choices": choices} if choices or "shown" in parts else {"shown": header.lettered()}
    if not parts["ranked"] or len(parts.get("shown", ())) < len(parts["ranked"]):
        parts.pop("shown", None)
    if header.has("item1", "item2", "rating"):
        parts |= {"pair": header.named("item1", "item2"), "rating": header.named("rating")}
    is_own = bool(numbered or headless)
    return Layout("answers table", parts, lists, is_own=is_own)


def _columns(header: Header, part: str) -> list[int]:
    return (header.numbered(part) if part in _OWN_RUNS else []) or header.find(part)


def _salmon(header: Header) -> Layout | None:
    labels = {
        f"{part}_label": [
            index
            for suffix in ("filename", "html", "object")
            for index in header.named(part + suffix)
        ]
        for part in _SALMON_PARTS
    }
    is_marked = any(labels.values()) or header.named("puid", "algident", "sampler")
    if not (header.has(*_SALMON_PARTS) and is_marked):
        return None
    indices = {f"{part}_index": header.named(part) for part in (*_SALMON_PARTS, "loser")}
    return Layout(SALMON, labels | indices, answer_is="label", time_unit="seconds")


def _triplettools(header: Header) -> Layout | None:
    indices = {f"{part}_index": header.named(part) for part in ("head", "winner", "loser")}
    if not (header.has("center", "left", "right", "answer") and any(indices.values())):
        return None
    parts = {
        "head": header.named("center"),
        "choices": header.named("left") + header.named("right"),
        "answer": header.named("answer"),
    }
    return Layout("tripletTools", parts | indices, answer_is="label", time_unit="milliseconds")


def _long(header: Header) -> Layout | None:
    parts = {part: header.find(part) for part in ("query", "head", "item", "rank", "position")}
    parts["head"] = [index for index in parts["head"] if index not in parts["query"]]
    return Layout(LONG, parts) if parts["head"] and parts["item"] and parts["rank"] else None


def _lettered(header: Header) -> Layout | None:
    return _choice(header, header.lettered())


def _choice(header: Header, choices: list[int] | None = None) -> Layout | None:
    choices, lists = _choices(header) if choices is None else (choices, set())
    if not choices:
        return None
    for task, name in {ODD: "odd-one-out", MostCentral.name: "most central"}.items():
        if chosen := header.find(task):
            return Layout(name, {"choices": choices, "answer": chosen}, lists, task)
    picks = header.find("selected")
    answers = header.find("winner") + header.find("answer") + header.find("ranked") + picks
    if not (answers and header.find("head")):
        return None
    parts = {"head": header.find("head"), "choices": choices, "answer": answers}
    parts["unranked"] = header.find("loser")[:1]
    is_next = header.has("targetcenter") or header.has("center", "left", "right", "answer")
    name = "head/choices/answer" if lists or len(choices) > 2 else "head/left/right/answer"
    return Layout(
        "NEXT CSV" if is_next else name,
        parts,
        lists,
        task=SELECT if picks else RANK,
        answer_is="label" if header.keys[answers[0]] == "targetwinner" else None,
    )


def _winner_and_loser(header: Header) -> Layout | None:
    parts = {part: header.find(part) for part in ("head", "winner", "loser")}
    return Layout("head/winner/loser", parts) if all(parts.values()) else None


def _ratings(header: Header) -> Layout | None:
    pair = (
        header.numbered("pair") or header.find("pair") or header.find("left") + header.find("right")
    )
    if len(pair) == 4 and "pair" in header.mapped and (answer := header.find("answer")):
        return Layout("quadruplets", {"choices": pair, "answer": answer}, task=Quadruplet.name)
    is_list = len(pair) == 1 and pair == header.find("pair")
    ratings = header.find("rating") or header.mapped.get("answer", [])
    # A choice, whose head we failed to find or which has none, also has a pair and a response.
    is_choice = header.named("head", "anchor", "reference", "target", "middle")
    is_sure = "rating" in header.mapped or not (is_choice or len(header.lettered()) > 2)
    if not (ratings and is_sure and (is_list or len(pair) == 2)):
        return None
    return Layout(
        "ratings", {"pair": pair, "rating": ratings}, {"pair"} if is_list else set(), RATING
    )


def _choices(header: Header) -> tuple[list[int], set[str]]:
    """The columns of what was offered, in the order of the screen."""
    if header.find("left") and header.find("right"):
        sides = {side: header.find(side) for side in ("left", "middle", "right")}
        _check_parts(header, sides)
        return [index for columns in sides.values() for index in columns], set()
    if columns := header.numbered("choices"):
        return columns, set()
    columns = header.find("choices")
    if "choices" not in header.mapped:
        columns = columns[:1]
    return columns, {"choices"} if len(columns) == 1 else set()


def _check_parts(header: Header, parts: dict[str, list[int]]) -> None:
    for part, columns in parts.items():
        names = [header.cells[index].strip() for index in columns]
        keys = [header.keys[index] or index for index in columns]
        if len(set(keys)) < len(keys):
            again = next(name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1)
            raise ValueError(f"{header.source} has two columns named {again}")
        if len(columns) >= MAX_TUPLE_SIZE:
            raise ValueError(
                f"{header.source} has {len(columns)} columns like {names[0]}; "
                f"the limit on the tuple size is {MAX_TUPLE_SIZE}, counting the head"
            )
        if len(columns) > 1 and part not in _RUNS and not part.endswith("_label"):
            raise ValueError(
                f"{header.source}: any of the columns {name_some(names)} could be the {part}; "
                "say which:" + "".join(f"\n  {naming(**{part: name})}" for name in names[:10])
            )


def _check_numbers(header: Header, columns: list[int]) -> None:
    _check_parts(header, {"ranked": columns})
    stem = header.keys[columns[0]].rstrip("0123456789")
    if header.has(f"{stem}0"):
        raise ValueError(f"{header.source} numbers its columns from 0; expected {_OWN}")
    for number in range(1, len(columns) + 1):
        if not header.has(f"{stem}{number}"):
            raise ValueError(
                f"{header.source} has no column named {stem}_{number}; expected {_OWN}"
            )


def _refuse_misspelt(header: Header, more_stems: list[str]) -> None:
    """Ignoring a misspelt column would silently shorten every answer."""
    stems = ["rank", "unranked", "selected", *more_stems]
    for cell, key in zip(header.cells, header.keys, strict=True):
        stem, is_numbered = re.sub(r"[^a-z]", "", key), key[-1:].isdigit()
        if re.fullmatch(r"tied?\d+", key):
            raise ValueError(
                f"{header.source} has a column {cell!r}; give tied items as ranks, and say "
                "which places tied in one column named tie, as in 1=2"
            )
        if is_numbered and key.rstrip("0123456789") in stems:
            continue
        is_close = sorted(stem) == sorted("rank") or get_close_matches(stem, stems, 1, 0.8)
        if (is_close and is_numbered) or stem == "unranked":
            raise ValueError(f"{header.source} has a column {cell!r}; expected {_OWN}")


def tasks_without_head(answer: str) -> str:
    tasks = {ODD: "the odd one out", MostCentral.name: "the most central"}
    lines = (f"\n  {answer} is {what}: {naming(**{p: answer})}" for p, what in tasks.items())
    return "".join(lines) + as_rating(answer)


def as_rating(answer: str) -> str:
    return f"\n  {answer} rates a pair: {naming(pair=['NAME', 'NAME'], rating=answer)}"


def _what_is_missing(header: Header) -> str:
    if header.cells and all(re.fullmatch(r"[\d\s.eE+-]*", cell) for cell in header.cells):
        return ask_for_format(header.source)
    choices, lists = _choices(header)
    shown = [header.cells[index].strip() for index in choices or header.lettered()]
    answers = [header.cells[i].strip() for p in ("answer", "winner") for i in header.find(p)]
    if answers and (lists or len(shown) > 2) and not header.find("head"):
        head = {"head": "NAME"} if lists else {"head": shown[0], "choices": shown[1:]}
        return (
            f"{header.source} has items and a choice, but no column named head. Say what was asked:"
            f"{tasks_without_head(answers[0])}\n  it is the most like a head: {naming(**head)}"
        )
    hint = ". Name a column that each trial of a row has, such as q1_cue, without its number"
    lack = "no column that gives the answer" if header.find("head") else "no column named head"
    return (
        f"{header.source} has {lack}; its columns are {name_some(header.cells, 60) or 'none'}. "
        f"Expected {_OWN}; head, winner, loser; head, left, right, answer; query, head, item, "
        "rank; odd, alike_1, alike_2, ...; central, other_1, other_2; near_1, near_2, far_1, "
        "far_2; item_1, item_2, rating; a square matrix; "
        "or a known tool's export. Name other columns with columns={'head': NAME, ...} "
        "(--column head=NAME), or read a file without a header with format= (--format)"
    ) + hint * any(tool.packs for tool in header.tools)
