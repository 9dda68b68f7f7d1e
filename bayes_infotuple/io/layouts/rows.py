"""Which rows of a table are trials, and in which layout."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayes_infotuple._support.checks import name_some
from bayes_infotuple.data.tasks import ODD, MostCentral
from bayes_infotuple.io.containers.tables import Mask, Source, Table, load
from bayes_infotuple.io.layouts.headers import COUNT, EXTRAS, Header, Unrecognised
from bayes_infotuple.io.layouts.ratings import matrix_source
from bayes_infotuple.io.layouts.recognition import JSPSYCH_KINDS, LONG, Layout, recognise
from bayes_infotuple.io.layouts.things import from_things
from bayes_infotuple.io.layouts.tools import OTHER_ROW, unwrapped
from bayes_infotuple.io.layouts.unwrapping import from_numbered_columns, from_packed_cells
from bayes_infotuple.io.numerals import MISSING
from bayes_infotuple.io.options import Options, listed, naming
from bayes_infotuple.io.spelling import column_key

_NO_ITEMS = (*EXTRAS, "answer", "rating", "shown", *JSPSYCH_KINDS)
# A count alone, such as a total, does not make a row a trial.
_NO_EVIDENCE = (COUNT, "group", "tie", "stamp", "shown")


def trial_rows(source: Source, options: Options, is_alone: bool) -> tuple[Table, Layout]:
    """The table of trials. Its source counts the rest."""
    source = unwrapped(from_things(source, options), options.columns, options.where)
    source, header, layout = _recognised(source, options)
    if is_alone:  # Time stamps serve only to compare files.
        layout.parts.pop("stamp", None)
    filters = {header.place(name): listed(values) for name, values in options.where.items()}
    used = [i for part, at in layout.parts.items() if part not in _NO_EVIDENCE for i in at]
    items = [i for part, at in layout.parts.items() if part not in _NO_ITEMS for i in at]
    table = load(source, sorted({*filters, *(i for at in layout.parts.values() for i in at)}))
    table = table.take(~_repeated_headers(table, used))
    # A row of the wrong length may be a trial whose cells have slipped. Tools write their own
    # rows, for instructions and the like, which have a rater and a response but no item.
    is_trial = (
        table.widths > len(source.header) if source.tools else table.widths != len(source.header)
    )
    for index in items if source.tools else used:
        if not is_trial.all():
            is_trial |= table.columns[index].filled()
    for index, values in filters.items():
        column = table.columns[index]
        if not (is_wanted := column.is_among(values)).any():
            source.unmatched += (
                f"; no {column.name} is {name_some(values)}, only {name_some(column.texts, 20)}"
            )
        is_trial &= is_wanted
    if layout.is_jspsych:
        is_trial &= _jspsych_trials(table, layout, is_trial, is_filtered=bool(filters))
    source.aside[OTHER_ROW] += int((~is_trial).sum())
    table = table.take(is_trial)
    if any(tool.packs for tool in source.tools) and not layout.lists and layout.format != LONG:
        answer = layout.parts.get("answer") or layout.parts.get("rating", [])
        table = from_packed_cells(table, items, answer, listed(options.answer_is))
    source.doubts += _doubts(table, header, layout, options)
    return table, layout


def _recognised(source: Source, options: Options) -> tuple[Source, Header, Layout]:
    def read(source: Source) -> tuple[Source, Header, Layout]:
        header = Header(source.header, source.name, options.columns, source.tools)
        return source, header, replace(recognise(header), **source.known)

    try:
        return read(source)
    except Unrecognised:
        if any(tool.packs for tool in source.tools):
            found = []
            for each in from_numbered_columns(source):
                with suppress(Unrecognised):
                    found.append(read(each))
            if len({_cells_read(each, layout) for each, _, layout in found}) > 1:
                raise ValueError(
                    f"{source.name}: either number in its columns' names could be the trial's; "
                    "rename them as in q1_item_2"
                ) from None
            if found:
                return found[0]
        if not (source.known or options.columns) and (matrix := matrix_source(source)):
            return read(matrix)
        raise


def _cells_read(source: Source, layout: Layout) -> frozenset[tuple[str, ...]]:
    table = source.rows
    assert isinstance(table, Table)
    return frozenset(tuple(table.columns[i].cells()) for at in layout.parts.values() for i in at)


def _doubts(table: Table, header: Header, layout: Layout, options: Options) -> list[str]:
    name, doubts = header.source, []
    if table.is_cut_off:
        doubts.append(f"{name} stops in the middle of a row; it may be truncated")
    if header.has("status", "arm", "repeatof") and not options.where:
        doubts.append(
            f"{name} is a study's full record, so its undone and excluded answers are read too; "
            "to leave them out, pass where={'status': 'kept'} (--where status=kept)"
        )
    for part in ("answer", "rating"):
        if part in layout.parts and layout.parts[part] not in header.mapped.values():
            doubts += _rival_columns(header, layout, part)
    return doubts


def _rival_columns(header: Header, layout: Layout, part: str) -> Iterator[str]:
    """A list of trials often has a column for the answer that its author intended."""
    read = layout.parts[part][0]
    ours = header.cells[read]
    likeliest = header.of_tools(part) + header.named("response", "answer", "choice")
    rivals = [header.cells[index] for index in likeliest if index != read]
    if rivals and (likeliest[0] != read or header.keys[read] == "answer"):
        is_headless = part == "answer" and layout.task in (ODD, MostCentral.name)
        yield (
            f"{header.source}: {ours} was read as the rater's {part}; if it is the intended one, "
            f"and {rivals[0]} the rater's, pass "
            + naming(**{layout.task if is_headless else part: rivals[0]})
        )
    for index in header.like(re.escape(ours) + r"[._]?\d+")[:1]:
        yield f"{header.source}: {header.cells[index]} was not read, and may hold more trials"


def _repeated_headers(table: Table, used: list[int]) -> Mask:
    """Files that were joined end to end carry their header more than once."""
    columns = [table.columns[index] for index in used]
    keys = [column_key(column.name) for column in columns]
    probe = min(columns, key=lambda column: len(column.texts))
    found = np.zeros(len(table), bool)
    for row in np.flatnonzero(probe.map(lambda text: column_key(text) in keys, bool)).tolist():
        cells = [column_key(column[row]) for column in columns]
        found[row] = cells == keys
        if not found[row] and sorted(cells) == sorted(keys):
            raise ValueError(
                f"{table.source.name}, {table.source.unit} {table.places[row]}: the header comes "
                "again in another order; give the two parts as separate files"
            )
    return found


def _jspsych_trials(table: Table, layout: Layout, kept: Mask, is_filtered: bool) -> Mask:
    """jsPsych also writes a row for every instruction, fixation cross and questionnaire."""
    body = ("winner", "loser", "ranked", "selected", "unranked", "alike", "other", "far", "pair")
    places = layout.parts.get("choices") or [i for part in body for i in layout.parts.get(part, [])]
    choices = [table.columns[index] for index in places]
    offers = np.any([~column.is_among(MISSING) for column in choices], axis=0)
    if "choices" in layout.lists:
        offers &= choices[0].map(lambda text: any(mark in text for mark in ",;|"), bool)
    if "trialcategory" in layout.parts:
        category = table.columns[layout.parts["trialcategory"][0]]
        is_trial = ~category.is_among(MISSING) & np.isin(category.codes, category.codes[offers])
        if is_trial.any():
            return is_trial
    if "trialtype" in layout.parts and not is_filtered:
        plugins = table.columns[layout.parts["trialtype"][0]].take(offers & kept)
        if len(plugins.texts) > 1:
            raise ValueError(
                f"{table.source.name}: rows of the types {name_some(plugins.texts)} all offer "
                f"choices; say which are trials with where={{{plugins.name!r}: ...}} "
                f"(--where {plugins.name}=...)"
            )
    return offers
