"""Ties: the ``tie`` column, and responses that say so in words."""

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import PAD, Ints
from bayes_infotuple.data.ties import FORCED, from_text
from bayes_infotuple.io.containers.tables import Column, Mask
from bayes_infotuple.io.layouts.cells import Cells
from bayes_infotuple.io.layouts.trials import Verdicts
from bayes_infotuple.io.numerals import MISSING
from bayes_infotuple.io.spelling import as_word, column_key

_TO_IGNORE = "to ignore the column, pass columns={'tie': []} (--column tie=)"
_SURE_ROWS = 10
_WORDS = (
    "tie tied both equal equally equallysimilar same neither canttell cannottell cantdecide "
    "cannotdecide dontknow idontknow unsure notsure nodifference nopreference"
)


def means_tie(response: str) -> bool:
    return response == "=" or column_key(response) in _WORDS.split()


def tie_buttons(head: Cells, offered: Cells, labels: list[str]) -> Mask:
    """The cells of a button for "can't tell", which is offered every time and is never the head."""
    for code in offered.codes[:1].ravel().tolist():
        if code == PAD or not means_tie(labels[code]) or (head.codes == code).any():
            continue
        cells = offered.codes == code
        # A single word, such as "tie", may be an item that a few trials happen to share.
        is_sure = len(labels[code].split()) > 1 or len(cells) >= _SURE_ROWS
        if is_sure and cells.any(axis=1).all() and (offered.counts > 2).all():
            return cells
    return np.zeros_like(offered.filled)


def stated_ties(column: Column, n_choices: Ints, can_tie: Mask, verdicts: Verdicts) -> Ints:
    base = n_choices.max(initial=0) + 1
    kind_of, kinds = pd.factorize(column.codes.astype(np.int64) * base + n_choices)
    ties, faults = np.zeros(len(kinds), np.int64), {}
    for kind, (code, count) in enumerate(zip(*np.divmod(kinds, base), strict=True)):
        word = as_word(column.texts[code])
        try:
            ties[kind] = from_text("" if word in MISSING else word, min(max(int(count), 0), 62))
        except ValueError as error:
            faults[kind] = f"column {column.name}: {error}; {_TO_IGNORE}"
    verdicts.bad(np.isin(kind_of, list(faults)), lambda row: faults[kind_of[row]])
    return np.where(can_tie | (ties[kind_of] > 0), ties[kind_of], FORCED)
