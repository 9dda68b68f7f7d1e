"""The published table of THINGS triplets.

It numbers the images from 1, and ``choice`` is the odd one's position, from 1. The arrays beside it
count from 0, so its items are renumbered to agree with theirs.
"""

from dataclasses import replace

from bayes_infotuple.io.containers.tables import Column, Source, load
from bayes_infotuple.io.layouts.headers import EXTRAS
from bayes_infotuple.io.options import Options
from bayes_infotuple.io.spelling import column_key, whole_numeral

_IMAGES = ("image1", "image2", "image3")
# Without the last, it could be any lab's table, whose choice might be the most typical.
_SIGNS = {*_IMAGES, "choice", "subjectid", "noiseceiling"}


def from_things(source: Source, options: Options) -> Source:
    """A table of odd ones out, or else ``source`` as it is."""
    keys = [column_key(cell) for cell in source.header]
    if source.known or not set(keys) >= _SIGNS or options.columns.keys() - set(EXTRAS):
        return source
    table, items = load(source, range(len(keys))), options.items
    # Numbers are the arrays' indices themselves, in whatever order and however many are missing.
    if items and all(str(item).isdecimal() for item in items):
        items = None
    if options.answer_is not in (None, "position1"):
        raise ValueError(f"{source.name} is THINGS's table, whose choice is a position from 1")

    def label(text: str) -> str:
        number = whole_numeral(text.strip())
        # Blanks, and the headers of joined files, are judged with the other rows.
        if not number or column_key(number) in _IMAGES:
            return text
        is_number = number.isdecimal() and len(number) < 18
        if not is_number or not 1 <= int(number) <= (len(items) if items else int(number)):
            limit = f" to {len(items):,}, one for each of the names" if items else ""
            raise ValueError(f"{source.name} has the image {text!r}; THINGS's count from 1{limit}")
        return items[int(number) - 1] if items else str(int(number) - 1)

    def renamed(key: str, column: Column) -> Column:
        if key in _IMAGES:
            return replace(column, texts=list(map(label, column.texts)))
        return replace(column, name="odd") if key == "choice" else column

    table = table.with_columns(list(map(renamed, keys, table.columns.values())))
    name = "THINGS triplets" + ", renumbered from 0" * (not items)
    known = {"format": name, "answer_is": "position1", "time_unit": "milliseconds"}
    return replace(table.source, rows=table, known=known, guarded=False, untyped=False)
