"""Checking a reading against its own answers. What is doubted is still read as it stands."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import PAD, Floats
from bayes_infotuple._support.checks import name_some
from bayes_infotuple.data.rankings import Rankings
from bayes_infotuple.data.tasks import RATING, SELECT, by_shape, trait_of
from bayes_infotuple.io.layouts.ties import means_tie
from bayes_infotuple.io.numerals import MISSING
from bayes_infotuple.io.spelling import is_wordier, without_markup

_FEW = 10
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NUM!|NULL!|NAME\?)|\{.?ImportId.*")
_MEDIA_SUFFIX = re.compile(r"\.(png|jpe?g|gif|bmp|webp|svg|wav|mp3|ogg|mp4|webm)$")
# Guessing falls this many standard errors below chance in about one read in 30,000.
_FAR_BELOW = 4
_MOST_COMPARED = 10_000
_CODING = "check answer_is= (--answer-is), higher= (--higher), and what each column was taken for"


def doubts_about_labels(data: Rankings, dates: set[str]) -> Iterator[str]:
    if alike := _lookalikes(data.items):
        yield (
            "these labels differ only in case, spacing, markup, folder or file type, and are read "
            f"as different items: {name_some(alike)}"
        )
    if found := [label for label in data.items if label in dates]:
        yield (
            f"the labels {name_some(found)} are stored as dates; a spreadsheet may have made them "
            "from labels such as 1-2"
        )
    if found := [label for label in data.items if _SPREADSHEET_ERROR.fullmatch(label)]:
        yield f"{name_some(found)} is read as an item, but looks like a spreadsheet's error"
    # What a program writes for an empty cell turns up only where a cell may be empty.
    for index, label in enumerate(data.items):
        may_be_empty = data.bodies.shape[1] > 2 and label.casefold() in MISSING
        if may_be_empty and index not in data.heads and index not in data.bodies[:, :2]:
            yield f"{label!r} is read as an item; if it marks an empty cell, leave the cell empty"
    # A word such as "tie" that is both a head and an option is an item like any other.
    words = {index: label for index, label in enumerate(data.items) if means_tie(label)}
    if found := [x for n, x in words.items() if n not in data.heads or n not in data.bodies]:
        yield f"{name_some(found)} is read as an item, but may be a button for a tie"
    known = set(data.items)
    parts = {label: re.split(r"\s*[=|]\s*", label) for label in data.items}
    if found := [label for label, each in parts.items() if len(each) > 1 and known >= set(each)]:
        yield f"{name_some(found)} is read as one item; if it marks a tie, use the column tie"


def _lookalikes(labels: tuple[str, ...]) -> list[tuple[str, ...]]:
    keys = {
        x: "".join(without_markup(x).casefold().split()).replace("\\", "/") or x for x in labels
    }
    known, groups = set(keys.values()), defaultdict(list)
    for label, key in keys.items():
        # cats/1.png and dogs/1.png are two items, but either may be the same as 1.png or 1.
        paths = key.split("/") if _MEDIA_SUFFIX.search(key) else [key]
        ends = ["/".join(paths[start:]) for start in reversed(range(len(paths)))]
        shorter = (x for end in ends for x in (_MEDIA_SUFFIX.sub("", end), end) if x in known)
        groups[next(shorter)].append(label)
    return [tuple(group) for group in groups.values() if len(group) > 1]


def doubts_about_answers(data: Rankings) -> Iterator[str]:
    some = data[:_MOST_COMPARED]
    if len(ranks := some[trait_of(some.tasks, "has_head")]):
        shown = np.setdiff1d(ranks.bodies, PAD)
        heads, options = ([data.items[x] for x in xs] for xs in (np.unique(ranks.heads), shown))
        strays = sorted(set(heads) - set(options))
        prompts = [
            x[:80]
            for x, is_long in zip(strays, is_wordier(strays, options), strict=True)
            if is_long
        ]
        is_apart = len(strays) == len(heads) and not np.isin(data.heads, data.bodies).any()
        if is_apart and len(ranks) >= _FEW:
            yield (
                f"no head, such as {heads[0][:80]!r}, is ever an option, such as {options[0]!r}. "
                "Unless that is the design, one seems to be indices, keys or prompts"
            )
        elif prompts:
            yield f"the heads {name_some(prompts, 2)} are never options, and may be prompts"
    yield from below_chance(*_agreements(some), "repeats of a query agree")


def _agreements(data: Rankings) -> tuple[Any, Floats]:
    """Whether each repeat's first choice is that of the time before, and the chance of that."""
    first, chance = np.zeros(len(data), np.int64), np.full(len(data), np.nan)
    for task, rows, tuples, _ in by_shape(data):
        if task.name not in (RATING, SELECT):
            options = task.options(tuples)
            first[rows], chance[rows] = options[:, 0], 1 / options.shape[1]
    # An untimed row by nobody may be one of a tally, which lists each answer once.
    is_single = data.raters is not None or data.seconds is not None
    before = pd.Series(np.arange(len(data))).groupby(data.query_ids).shift(fill_value=-1).to_numpy()
    rows = (before >= 0) & ~np.isnan(chance) & is_single
    return (first == first[before])[rows], chance[rows]


def below_chance(passed: Any, chance: Floats, what: str) -> Iterator[str]:
    if chance.sum() - passed.sum() > _FAR_BELOW * np.sqrt((chance * (1 - chance)).sum()):
        yield (
            f"{what} in {passed.sum():,} of {len(passed):,} cases, where guessing would give "
            f"{chance.sum():,.0f}, so the answers may be misread; {_CODING}"
        )
