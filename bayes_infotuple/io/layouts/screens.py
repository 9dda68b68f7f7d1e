"""Whether a table's heads and options are items, or prompts, keys and markup."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bayes_infotuple._support.arrays import PAD
from bayes_infotuple._support.checks import name_some
from bayes_infotuple.io.layouts.cells import Cells
from bayes_infotuple.io.layouts.choices import Choices, joined
from bayes_infotuple.io.layouts.recognition import as_rating, tasks_without_head
from bayes_infotuple.io.options import naming
from bayes_infotuple.io.spelling import Vocabulary, column_key, is_wordier, without_markup

_KEY = re.compile(r".|\d\d|(arrow)?(left|right|up|down)(arrow)?|space|enter|yes|no", re.IGNORECASE)


def check_screens(
    tables: Sequence[Choices], items: Vocabulary, expected: Collection[str], notes: list[str]
) -> None:
    """Items take turns as head and as option. Where they never do, something else was logged."""
    whole = joined(tables)
    heads, options = whole.head.used(), whole.offered.used()
    if not options or set(heads) & set(options):
        return
    plain = {code: without_markup(items.labels[code]) for code in (*heads, *options)}
    marked = [items.labels[code] for code, label in plain.items() if label != items.labels[code]]
    # Markup that tells items apart, such as a colour, is part of them.
    are_distinct = all(
        len({plain[x] for x in side} - {""}) == len(side) for side in (heads, options)
    )
    is_marked = [any(plain[x] != items.labels[x] for x in side) for side in (heads, options)]
    is_uneven = not all(is_marked) or {plain[x] for x in heads} & {plain[x] for x in options}
    if marked and heads and are_distinct and is_uneven and not set(marked) & set(expected):
        moved = np.append(np.arange(len(items.labels), dtype=np.int32), np.int32(PAD))
        moved[list(plain)] = [items.code(label, untyped=True) for label in plain.values()]
        for x in tables:
            x.head, x.offered, x.responses = (
                Cells(moved[cells.codes], cells.names) for cells in (x.head, x.offered, x.responses)
            )
        notes.append(f"{whole.source}: markup was dropped from labels such as {marked[0]!r}")
        whole = joined(tables)
    _refuse_keys_and_prompts(whole)


def _refuse_keys_and_prompts(table: Choices) -> None:
    heads, options = ([table.labels[x] for x in c.used()] for c in (table.head, table.offered))
    layout, head, width = table.layout, "".join(table.head.names), len(table.offered.names)
    answer = table.responses.names[0]
    n_queries = len(heads) if head else len(table.head.codes) // 2
    if set(heads) & set(options):
        return
    are_fixed = len(options) == width and n_queries > 1 and "choices" in layout.lists
    if are_fixed and "choices" not in layout.named and all(map(_KEY.fullmatch, options)):
        raise ValueError(
            f"{table.source}: column {table.offered.names[0]} always holds {name_some(options)}, "
            "which are keys or buttons and not items. Name the columns of the items:"
            f"\n  {answer} picks one of them: {naming(choices=['NAME', 'NAME'])}, with their keys "
            f"as answer_is={options} (--answer-is {','.join(options)}){as_rating(answer)}"
        )
    is_screen = column_key(head) in ("stimulus", "query")
    is_constant = len(heads) <= 1 and len(options) > width and len(table.head.codes) > 2
    is_text = all(is_wordier(heads, options)) and (is_screen or is_constant)
    if (
        head
        and "head" not in layout.named
        and (is_text or (is_screen and is_constant and width > 2))
    ):
        raise ValueError(
            f"{table.source}: column {head} holds {name_some((x[:80] for x in heads), 2) or None}, "
            f"which is never an option, so it may be a prompt and not a head. Say which it is:"
            f"{tasks_without_head(answer)}"
            f"\n  {head} is the head: {naming(head=head)}"
        )
