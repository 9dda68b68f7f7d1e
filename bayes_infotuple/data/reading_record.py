"""What a read found besides the answers."""

from dataclasses import dataclass

import pandas as pd

from bayes_infotuple._support.checks import counted, name_some

_MAX_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """The account of one `read_rankings` call, kept as ``data.reading``.

    Attributes
    ----------
    formats : dict
        The format of each file, sheet or archive member that was read.
    catch_trials : DataFrame (rater)
        ``trials``, ``passed`` and ``pass_rate``. A catch trial offers the head itself, and is
        passed by choosing it first.
    unanswered : int
        Queries that have no answer.
    dropped : DataFrame
        ``source``, ``line`` and ``cause`` of each bad row that was dropped on request. Outside
        text files, ``line`` is the row or record.
    other_rows : int
        Rows that are not queries, such as instruction screens, or that ``where`` left out.
    skipped : tuple of str
        Sheets and archive members that hold no answers.
    notes : tuple of str
        What had to be inferred, such as a time's unit.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_infotuple as bi
    >>> table = pd.DataFrame({"head": ["a", "a"], "winner": ["b", "a"], "loser": ["c", "c"]})
    >>> bi.read_rankings(table).reading
    Format: head/winner/loser
    Set aside: 1 catch trial
    Catch trials passed: 1 of 1
    """

    formats: dict[str, str]
    catch_trials: pd.DataFrame
    unanswered: int
    dropped: pd.DataFrame
    other_rows: int
    skipped: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def format(self) -> str:
        """The format, or the formats joined by commas."""
        return ", ".join(dict.fromkeys(self.formats.values()))

    @property
    def n_catch_trials(self) -> int:
        """How many catch trials were set aside."""
        return int(self.catch_trials.trials.sum())

    @property
    def set_aside(self) -> str:
        """The counts in words; empty if every row became an answer."""
        counts = {
            "catch trial": self.n_catch_trials,
            "unanswered query": self.unanswered,
            "bad row": len(self.dropped),
            "other row": self.other_rows,
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)

    def __repr__(self) -> str:
        several = f" ({len(self.formats):,} tables)" if len(self.formats) > 1 else ""
        lines = [f"Format: {self.format}{several}", f"Set aside: {self.set_aside or 'nothing'}"]
        if self.n_catch_trials:
            passed = self.catch_trials.passed.sum()
            lines.append(f"Catch trials passed: {passed:,} of {self.n_catch_trials:,}")
        if self.skipped:
            lines.append(f"Not read: {name_some(self.skipped)}")
        return "\n".join(lines + [f"Note: {note}" for note in first_few(list(self.notes))])


def first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_ROWS_SHOWN
    return lines[:_MAX_ROWS_SHOWN] + [f"and {more:,} more"] * (more > 0)
