"""Tables with a row per trial."""

from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import PAD, Ints
from bayes_infotuple.data.tasks import HEADLESS, RANK, RATING, SELECT, MostCentral, Quadruplet
from bayes_infotuple.data.validity import to_width
from bayes_infotuple.io.containers.tables import Mask
from bayes_infotuple.io.layouts.cells import Cells, Coder
from bayes_infotuple.io.layouts.choices import Choices
from bayes_infotuple.io.layouts.indices import cross_check, salmon_items
from bayes_infotuple.io.layouts.ratings import read_ratings
from bayes_infotuple.io.layouts.recognition import SALMON, Layout
from bayes_infotuple.io.layouts.ties import tie_buttons
from bayes_infotuple.io.layouts.trials import (
    Trials,
    Verdicts,
    check_gaps,
    check_offered,
)
from bayes_infotuple.io.numerals import MISSING, parse_number
from bayes_infotuple.io.options import Options

_PICKS = ("survey-multi-select",)


class WideReader:
    def __init__(self, coder: Coder, layout: Layout, verdicts: Verdicts, options: Options) -> None:
        self.coder, self.layout, self.verdicts = coder, layout, verdicts
        self.table, self.labels, self.higher = coder.table, coder.labels, options.higher
        self.source = self.table.source
        self.answer_is = self.source.known.get("answer_is") or options.answer_is or layout.answer_is
        self.parts = {p: [self.table.columns[i] for i in at] for p, at in layout.parts.items()}
        self.nothing = Cells.none(len(self.table))
        # Its coding is settled with those of the other tables, before `trials` is called.
        self.choices: Choices | None = None
        if layout.format == SALMON:
            items = salmon_items(self.parts, coder)
            self.choices = self._choices(items[:1], items[1:3], items[3:])
        elif "answer" in self.parts and layout.task != Quadruplet.name:
            offered = self._cells("choices")
            # A label may itself look like a list, so lists are expected only among many choices.
            if len(offered.names) > 2 or "choices" in layout.lists:
                answers = coder.lists(self.parts["answer"][0], split=False)
            else:
                answers = self._cells("answer")
            self.choices = self._choices(self._cells("head"), offered, answers)

    def trials(self) -> Trials:
        if self.choices:
            return self._choice(self.choices)
        if self.layout.task == Quadruplet.name:
            return self._choice_of_pair()
        return self._winner_and_loser() if "winner" in self.parts else self._ranks()

    def _choices(self, head: Cells, offered: Cells, answers: Cells) -> Choices:
        facts = self.source.name, self.layout, self.labels
        return Choices(*facts, head, offered, answers, self.answer_is)

    def _cells(self, part: str) -> Cells:
        if part in self.layout.lists and part in self.parts:
            return self.coder.lists(self.parts[part][0], split=True)
        return self.coder.plain(self.parts.get(part, []))

    def _choice(self, choices: Choices) -> Trials:
        head, offered = choices.head, choices.offered
        if choices.kind == "rank":
            if not head.names:
                raise ValueError(f"{self.source.name} has no head, so its answers are not ranks")
            return self._by_rank(head, offered, choices.responses)
        chosen = choices.chosen(self.verdicts)
        check_gaps(chosen, self.verdicts)
        is_tie, buttons = choices.is_tie, tie_buttons(head, offered, self.labels)
        if buttons.any():
            is_pressed = chosen.among(offered.without(~buttons)) & (chosen.counts == 1)[:, None]
            is_tie, chosen = is_tie | is_pressed.any(axis=1), chosen.without(is_pressed)
            rest = offered.without(buttons).packed()
            offered = Cells(rest, offered.names[: rest.shape[1]])
        counts = chosen.counts
        if "tie" in self.parts:
            is_tie = is_tie | (self.parts["tie"][0].is_among(("1", "yes", "true")) & (counts == 0))
        self._cross_check(head, offered.without(is_tie[:, None]), chosen)
        others = self._cells("unranked").without((counts == 0)[:, None])
        ties = is_tie * (2**62 - 1) if is_tie.any() or buttons.any() else None
        if ties is not None:
            # The screen's order stands for the usual number of choices.
            usual = max(np.bincount(counts, counts > 0, 2).argmax(), 1)
            chosen += offered[:usual].without(~is_tie[:, None])
        if not head.names:
            return self._one_of_all(offered, chosen, ties)
        task = self.layout.task
        if "trialtype" in self.parts and self.parts["trialtype"][0].is_among(_PICKS).any():
            task = np.where(self.parts["trialtype"][0].is_among(_PICKS), SELECT, task)  # type: ignore[assignment]
        tasks = (
            np.where(chosen.counts > 1, task, RANK) if len(chosen.names) > 1 else self._all(RANK)
        )
        return Trials(head, chosen, others, offered, tasks, ties=ties)

    def _cross_check(self, head: Cells, offered: Cells, chosen: Cells) -> None:
        if not (indexed := [part for part in self.parts if part.endswith("_index")]):
            return
        losers = offered.without(
            offered.among(chosen) & ~offered.repeats | (chosen.counts == 0)[:, None]
        )
        items = {
            "head_index": head,
            "left_index": offered[:1],
            "right_index": offered[1:],
            "winner_index": chosen,
            "loser_index": Cells(losers.codes.max(axis=1, keepdims=True), chosen.names[:1]),
        }
        labelled = sum((items[part] for part in indexed), self.nothing)
        cross_check([self.parts[p][0] for p in indexed], labelled, self.labels, self.verdicts)

    def _one_of_all(self, offered: Cells, chosen: Cells, ties: Ints | None) -> Trials:
        task = self.layout.task
        is_wrong = (offered.counts < 3) | (chosen.counts > 1)
        self.verdicts.bad(is_wrong, "the choice is of one among three items or more")
        is_central = task == MostCentral.name
        self.verdicts.bad((offered.counts > 3) & is_central, "the most central is one of three")
        self.verdicts.no_answer(chosen.counts == 0)
        codes = offered.without(offered.among(chosen) & ~offered.repeats).packed()
        width = max(codes.shape[1], 2)
        rest = Cells(to_width(codes, width), offered.names[:1] * width)
        head, body = (chosen, rest) if is_central else (rest[:1], rest[1:] + chosen)
        return Trials(head, body, self.nothing, self.nothing, self._all(task), ties=ties)

    def _choice_of_pair(self) -> Trials:
        if isinstance(self.answer_is, str | None) or len(self.answer_is) != 2:
            raise ValueError(
                f"{self.source.name} holds two pairs and a response. Give the response that says "
                "the first pair is the more alike, then the one that says the second is, as in "
                "answer_is=[1, 0] (--answer-is 1,0)"
            )
        items = self._cells("choices")
        self.verdicts.bad(items.counts < 4, "a quadruplet is two pairs of items")
        choices = self._choices(self.nothing, items[::2], self._cells("answer"))
        self.verdicts.no_answer((choices.chosen(self.verdicts).counts == 0) & ~choices.is_tie)
        is_second = self.parts["answer"][0].is_among(self.answer_is[1:])[:, None]
        items = Cells(np.where(is_second, np.roll(items.codes, 2, 1), items.codes), items.names)
        tasks, ties = self._all(Quadruplet.name), choices.is_tie.astype(int)
        return Trials(items[:1], items[1:], self.nothing, self.nothing, tasks, ties=ties)

    def _by_rank(self, head: Cells, offered: Cells, ranks: Cells) -> Trials:
        """The k-th number is the rank that was given to the k-th choice."""
        numbers = np.array([*map(parse_number, self.labels), np.nan])
        values = numbers[to_width(ranks.codes, max(len(offered.names), len(ranks.names)))]
        order = np.argsort(values, axis=1, kind="stable")
        values, places = np.take_along_axis(values, order, 1), np.arange(values.shape[1])
        items = np.take_along_axis(to_width(offered.codes, len(places)), order, 1)
        is_tied, is_ranked = values[:, 1:] == values[:, :-1], ~np.isnan(values)
        is_next = (values == places + 1) | np.pad(is_tied, [(0, 0), (1, 0)])
        self.verdicts.bad(
            (is_ranked & ~(is_next & (items != PAD))).any(axis=1),
            "the choices' ranks do not run 1, 2, 3, ..., or with a tie 1, 1, 3, ...",
        )
        chosen = Cells(np.where(is_ranked, items, PAD), ranks.names[:1] * len(places))
        ties = is_tied @ (1 << places[:-1])
        return Trials(head, chosen, self.nothing, offered, self._all(RANK), ties=ties)

    def _all(self, task: str) -> Any:
        return np.broadcast_to(task, len(self.table))

    def _winner_and_loser(self) -> Trials:
        head, winner, loser = (self._cells(part) for part in ("head", "winner", "loser"))
        is_missing = self.parts["winner"][0].is_among(MISSING)
        is_query = (head.filled & ~head.among(winner) & (winner.codes == loser.codes))[:, 0]
        self.verdicts.no_answer(is_missing & is_query)
        self._doubt_short_rows(head + winner + loser)
        return Trials(head, winner, loser, self.nothing, self._all(RANK))

    def _ranks(self) -> Trials:
        parts = ("head", "ranked", "selected", "unranked", "choices")
        head, ranked, picked, others, offered = map(self._cells, parts)
        if self.answer_is is None:
            self._refuse_numbers(ranked, offered if offered.names else self._cells("shown"))
        elif self.answer_is != "label" and (offered.names or "shown" in self.parts):
            offered = offered if offered.names else self._cells("shown")
            if self.answer_is == "rank":
                return self._by_rank(head, offered, ranked)
            ranked, picked = (
                self._choices(head, offered, x).chosen(self.verdicts) for x in (ranked, picked)
            )
        is_pick = picked.counts > 0
        self.verdicts.bad(
            is_pick & (ranked.counts > 0), "it has both ranked and selected items; give one kind"
        )
        chosen, tasks = (
            ranked + picked,
            np.where(is_pick, SELECT, RANK) if picked.names else self._all(RANK),
        )
        given = head + chosen + others
        for task in (task for task in HEADLESS if self.parts.keys() & task.parts):
            parts_of = {part: self._cells(part) for part in task.parts}
            items = sum(parts_of.values(), self.nothing)
            is_task, is_wrong = items.counts > 0, (given.counts > 0) | ~items.filled[:, 0]
            for part, count in task.parts.items():
                found = parts_of[part].counts
                is_wrong |= found < 2 if count is None else found != count
            self.verdicts.bad(is_task & is_wrong, f"{task.row}, and no other item")
            offered = offered.without(self._whole_screens(items, offered)[:, None])
            head, chosen = head + items[:1], chosen + items[1:]
            given = sum((parts_of[stem] for stem in task.stems), given)
            tasks = np.where(is_task, task.name, tasks)
        check_gaps(ranked, self.verdicts)
        ratings = None
        if "pair" in self.parts and (is_rating := given.counts == 0).any():
            rows = self.parts["rating"][0]
            pair = self._cells("pair").without(~is_rating[:, None])
            self.verdicts.bad(is_rating & (pair.counts != 2), "a rating is of exactly two items")
            ratings = read_ratings(self.table.source, rows, is_rating, self.higher, self.verdicts)
            offered = offered.without(self._whole_screens(pair, offered)[:, None])
            head, chosen = head + pair[:1], chosen + pair[1:]
            tasks = np.where(is_rating, RATING, tasks)
        self._doubt_short_rows(given)
        return Trials(head, chosen, others, offered, tasks, ratings)

    def _refuse_numbers(self, ranked: Cells, shown: Cells) -> None:
        small = {str(number) for number in range(len(shown.names) + 1)} | MISSING
        if (
            not (shown.names and ranked.filled.any())
            or (ranked.among(shown) == ranked.filled).all()
        ):
            return
        if all(self.labels[code].casefold() in small for code in ranked.used()):
            ranks, items = ranked.names[0], shown.names[0]
            raise ValueError(
                f"{self.source.name}: {ranks}, ... hold numbers, and not the items of {items}, "
                f"... Say what {ranks} is:\n  the rank given to {items}: answer_is='rank' "
                "(--answer-is rank)\n  the place of the item ranked first: answer_is='position1' "
                "(--answer-is position1), or position0\n  an item's label: answer_is='label' "
                "(--answer-is label)"
            )

    def _whole_screens(self, items: Cells, offered: Cells) -> Mask:
        """Rows that give the order of all these items. It is checked, but only a body's is kept."""
        width = max(len(items.names), len(offered.names))
        body, shown = (np.sort(to_width(x.codes, width)) for x in (items[1:], offered))
        is_whole = (items.counts > 0) & (body != shown).any(axis=1)
        check_offered(items, offered.without(~is_whole[:, None]), self.verdicts, self.labels)
        more = offered.filled & ~offered.among(items) & is_whole[:, None]
        self.verdicts.bad_cells(
            offered, more, lambda _, code: f"{self.labels[code]!r} is not in the answer"
        )
        return is_whole

    def _doubt_short_rows(self, items: Cells) -> None:
        """In a row with too few commas, a rater or a time may have slid into an item's column."""
        header, parts = self.table.source.header, self.layout.parts
        ends = ("ranked", "selected", "unranked", "loser", *(x.stems[-1] for x in HEADLESS))
        last = max(max(parts.get(part, [0])) for part in ends)
        is_short = self.table.widths < len(header)
        if not (is_short.any() and "".join(header[last + 1 :]).strip()):
            return
        # Where no row is full, the later columns are just unused, and a triplet is as it seems.
        n_sure = 3 if is_short.all() else 2
        doubtful = is_short[:, None] & items.filled & (items.filled.cumsum(axis=1) > n_sure)
        trusted = np.append(items.codes[~doubtful], PAD)
        self.verdicts.bad_cells(
            items,
            doubtful & ~np.isin(items.codes, trusted),
            lambda _, code: (
                f"the row has fewer cells than the header, so {self.labels[code]!r} may be in the "
                "wrong column; give the row a cell, even an empty one, for every column"
            ),
        )
