"""Response times, in whatever unit and notation they were saved."""

import math
import re
import unicodedata

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple.data.formats.layouts import Layout
from bayes_infotuple.data.formats.tables import MISSING, Column, Table
from bayes_infotuple.data.formats.trials import Verdicts

# No typical answer takes this many seconds, or this few milliseconds.
_UNIT_BOUNDARY = 150
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def parse_number(text: str) -> float:
    """NaN for a missing number, and infinity for what is not a number."""
    try:
        return float(text)
    except ValueError:
        text = "".join(unicodedata.normalize("NFKC", text).split())
    if text.casefold() in MISSING:
        return math.nan
    if "," in text and "." in text:
        text = text.replace(min(",.", key=text.rindex), "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.inf


def read_seconds(
    table: Table, layout: Layout, verdicts: Verdicts, notes: list[str]
) -> Floats | None:
    part = next((p for p in ("seconds", "milliseconds", "time") if p in layout.parts), None)
    if part is None:
        return None
    column, name = table.columns[layout.parts[part][0]], table.source.name
    unit = layout.time_unit if part == "time" else part
    if unit != "seconds":
        column = _without_thousands(column, unit)
    values = column.map(parse_number, float)
    is_wrong = np.isinf(values) | (values < 0)
    if layout.is_own and part == "seconds":
        verdicts.bad(
            is_wrong,
            lambda row: f"column {column.name}: {column[row]!r} is not a number of seconds",
        )
    elif is_wrong.any():
        # Browsers' clocks do run backwards, and the answer is sound all the same.
        row = int(is_wrong.argmax())
        notes.append(
            f"{name}: {is_wrong.sum():,} of the times are negative or not numbers and are left "
            f"unknown, such as {column[row]!r} ({table.source.unit} {table.places[row]})"
        )
    values[is_wrong] = np.nan
    if unit is None and not np.isnan(values).all():
        # Even a name that says seconds is no proof: labs convert the values and keep the name.
        median = np.nanmedian(values)
        unit = "milliseconds" if median > _UNIT_BOUNDARY else "seconds"
        notes.append(f"{name}: {column.name} was read as {unit}, as its median is {median:,.4g}")
    return values / 1000 if unit == "milliseconds" else values


def _without_thousands(column: Column, unit: str | None) -> Column:
    """Read ``8,728`` as thousands of milliseconds, if the column as a whole says so."""
    texts = [text.strip() for text in column.texts]
    marked = [text for text in texts if "," in text or "." in text]
    if not marked or not all(map(_THOUSANDS.fullmatch, marked)):
        return column
    plain = [int(text) for text in texts if text.isdecimal() and len(text) < 18]
    is_small = np.median([parse_number(text) for text in marked]) < _UNIT_BOUNDARY
    is_small &= max(plain, default=0) < 1000
    # With no unit and no plain number, 8,728 ms and 8.728 s come to the same.
    if not is_small or (unit is None and not (plain and np.median(plain) > _UNIT_BOUNDARY)):
        return column
    return Column(column.name, column.codes, [re.sub("[.,]", "", text) for text in texts])
