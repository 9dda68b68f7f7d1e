"""Who answers: their names, their groups, and their consent."""

import time
import unicodedata
from itertools import count
from sqlite3 import Connection
from typing import Any

from bayes_infotuple.data.labels import as_label, tidy
from bayes_infotuple.study.store.database import raise_version, scalar

_MAX_LENGTH = 200
# What pasting brings along unseen: odd spaces, and marks with no width.
_UNSEEN = {"Zs": " ", "Cf": ""}


class BadName(ValueError):
    """A rater's id or group cannot be used."""


def rater_name(rater: Any, what: str = "a rater's id") -> str:
    """Empty where the rater is unknown."""
    given = "" if rater is None else as_label(rater)
    name = tidy("".join(_UNSEEN.get(unicodedata.category(x), x) for x in given))
    if len(name) > _MAX_LENGTH or not name.isprintable():
        raise BadName(f"{what} must be at most {_MAX_LENGTH} printable characters")
    return name


def claim(db: Connection, claimed: str, sitting: str) -> str:
    """The name of whoever gives this id from this sitting. A second ``anna`` is ``anna (2)``."""
    mine = "SELECT name FROM raters WHERE claimed = ? AND sitting = ?"
    if (name := scalar(db, mine, claimed, sitting)) is not None:
        return name
    # Version 1 knows raters only by their batches. One who is part-way may type their id to go on,
    # as they could then, so the first to type it is taken for them. Their links have no sitting.
    taken = """SELECT 1 FROM raters WHERE name = ? AND sitting IS NOT NULL
        UNION SELECT 1 FROM batches WHERE rater = ? AND ? GROUP BY rater HAVING min(
            size <= (SELECT count(*) FROM queries WHERE batch = batches.id AND state = 'answered')
        )"""
    names = (claimed if n == 1 else f"{claimed[: _MAX_LENGTH - 10]} ({n})" for n in count(1))
    name = next(name for name in names if not scalar(db, taken, name, name, bool(sitting)))
    _update(db, name, claimed=claimed, sitting=sitting)
    return name


def join_group(db: Connection, rater: str, group: Any) -> bool:
    """A rater's first group stands. False if this is another."""
    if not (group := rater_name(group, "a group")):
        return True
    if not rater:
        raise ValueError("a group needs a named rater")
    if known := scalar(db, "SELECT in_group FROM raters WHERE name = ?", rater):
        return known == group
    _update(db, rater, in_group=group)
    # An earlier release would export the answers without their groups.
    raise_version(db)
    return True


def require_group(db: Connection, rater: str, group: Any) -> None:
    if not join_group(db, rater, group):
        raise ValueError(f"{rater!r} is already in another group than {group!r}")


def has_consented(db: Connection, rater: str) -> bool:
    return scalar(db, "SELECT consented FROM raters WHERE name = ?", rater) is not None


def record_consent(db: Connection, rater: str) -> None:
    if not has_consented(db, rater):
        _update(db, rater, consented=time.time())


def _update(db: Connection, rater: str, **columns: Any) -> None:
    db.execute("INSERT OR IGNORE INTO raters (name) VALUES (?)", [rater])
    changes = ", ".join(f"{name} = ?" for name in columns)
    db.execute(f"UPDATE raters SET {changes} WHERE name = ?", [*columns.values(), rater])
