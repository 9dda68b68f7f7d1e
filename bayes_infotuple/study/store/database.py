"""The study's SQLite file: its format, and transactions on it.

The file uses a rollback journal and not a write-ahead log, so every acknowledged answer is in the
file itself and travels with a copy of it. Each transaction has a connection of its own, which
makes a study safe to use from threads and forks, and leaves nothing to close.
"""

import json
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from sqlite3 import Connection
from typing import Any
from urllib.parse import quote

from bayes_infotuple._support.files import (
    PathLike,
    check_version,
    check_writable,
    existing_file,
    replacing,
)

# A study is of version 1 until it holds something that readers of that version would misread.
FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"bITs")
_BUSY_SECONDS = 60
# A commit is the journal's deletion, which only EXTRA makes safe from a power cut.
_SYNCHRONOUS = "EXTRA"
_FOREIGN = "is not a bayes_infotuple study"
_DAMAGED = "is truncated or damaged; copy it again, or use a backup"

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE initial (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, label TEXT NOT NULL UNIQUE, media_type TEXT, sha256 TEXT,
    file TEXT, folder TEXT, absolute_folder TEXT
);
CREATE TABLE heads (item INTEGER PRIMARY KEY, turns INTEGER NOT NULL, burn_in INTEGER NOT NULL);
CREATE TABLE batches (
    id INTEGER PRIMARY KEY, rater TEXT, size INTEGER NOT NULL, repeat_after INTEGER NOT NULL,
    code TEXT NOT NULL
);
CREATE TABLE queries (
    id INTEGER PRIMARY KEY, head INTEGER NOT NULL, body TEXT NOT NULL, key TEXT NOT NULL,
    n_ranked INTEGER NOT NULL, arm TEXT NOT NULL, rater TEXT, batch INTEGER, repeat_of INTEGER,
    state TEXT NOT NULL, issued REAL NOT NULL, expires REAL NOT NULL
);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, query INTEGER NOT NULL, rater TEXT NOT NULL, ranking TEXT NOT NULL,
    seconds REAL, answered REAL NOT NULL, undone REAL
);
CREATE TABLE verdicts (rater TEXT PRIMARY KEY, excluded INTEGER NOT NULL);
CREATE TABLE queue (id INTEGER PRIMARY KEY, head INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, finished REAL NOT NULL, answers INTEGER NOT NULL,
    dim INTEGER NOT NULL, coordinates BLOB NOT NULL
);
CREATE INDEX heads_by_turns ON heads (turns);
CREATE INDEX batches_by_rater ON batches (rater);
CREATE INDEX queries_by_key ON queries (key);
CREATE INDEX queries_by_rater ON queries (rater, batch);
CREATE INDEX pending_queries ON queries (expires) WHERE state = 'pending';
CREATE INDEX answers_by_query ON answers (query);
CREATE UNIQUE INDEX one_answer_each ON answers (query, rater) WHERE undone IS NULL;
CREATE INDEX queue_by_head ON queue (head);
"""
# The first release passes over these. A file that it made gains them with its next change.
_LATER_TABLES = (
    """CREATE TABLE IF NOT EXISTS raters (
        name TEXT PRIMARY KEY, claimed TEXT, sitting TEXT, in_group TEXT, consented REAL,
        UNIQUE (claimed, sitting)
    )""",
    "CREATE TABLE IF NOT EXISTS stamps (answer INTEGER PRIMARY KEY, stamp INTEGER NOT NULL)",
    """CREATE TABLE IF NOT EXISTS failed_loads (
        rater TEXT NOT NULL, query INTEGER NOT NULL, item INTEGER NOT NULL,
        PRIMARY KEY (rater, query, item)
    )""",
)


class Store:
    """An open study file."""

    def __init__(self, path: PathLike) -> None:
        self.path = existing_file(path).resolve()
        # Threads queue here, which is fairer and quicker than SQLite's polling.
        self.writing = threading.Lock()
        with self._connection() as db:
            db.execute("BEGIN")
            self._check_format(db)
            self.id: str = get_meta(db, "id")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """For brief reads only: writers wait for them."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends."""
        with self.writing, self._transaction("BEGIN IMMEDIATE") as db:
            _add_later_tables(db)
            yield db

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A copy in memory, which can be read at leisure without holding up a rater."""
        with self._explained(), closing(_connect(":memory:")) as copy:
            with self.read() as db:
                db.backup(copy)
            _add_later_tables(copy)
            yield copy

    def backup(self, path: PathLike) -> None:
        with self.snapshot() as db:
            _save_copy(db, path)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._connection() as db:
            db.execute(begin)
            if get_meta(db, "id") != self.id:
                raise OSError(f"{self.path} now holds another study; open it again")
            yield db
            db.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._explained(), closing(_connect(f"{sqlite_uri(self.path)}?mode=rw")) as db:
            db.execute(f"PRAGMA synchronous = {_SYNCHRONOUS}")
            # On macOS, a plain fsync leaves the data in the drive's cache.
            db.execute("PRAGMA fullfsync = ON")
            yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            cause = getattr(error, "sqlite_errorname", "")
            if cause == "SQLITE_NOTADB":
                raise ValueError(f"{self.path} {_FOREIGN}") from error
            if cause.startswith("SQLITE_CORRUPT"):
                raise ValueError(f"{self.path} {_DAMAGED}") from error
            if not self.path.exists():
                raise FileNotFoundError(f"{self.path} has been moved or deleted") from error
            if isinstance(error, sqlite3.OperationalError):
                raise OSError(f"cannot use {self.path}: {_in_words(error)}") from error
            raise

    def _check_format(self, db: Connection) -> None:
        application, version, pages, page_size = (
            scalar(db, f"PRAGMA {name}")
            for name in ("application_id", "user_version", "page_count", "page_size")
        )
        if application != _APPLICATION_ID:
            raise ValueError(f"{self.path} {_FOREIGN}")
        check_version(self.path, version, FORMAT_VERSION)
        # A database tool may have switched the file to a log, which then holds some of its pages.
        is_whole = scalar(db, "PRAGMA journal_mode") != "wal"
        if is_whole and self.path.stat().st_size < pages * page_size:
            raise ValueError(f"{self.path} {_DAMAGED}")


def check_new(path: PathLike) -> Path:
    path = Path(path).expanduser()
    if path.is_file():
        raise FileExistsError(f"{path} already exists, and may hold answers; choose another name")
    # SQLite would play a stray journal back into the new file.
    if (journal := path.parent / f"{path.name}-journal").exists():
        raise FileExistsError(f"{journal} belongs to an earlier study; keep it beside that file")
    return check_writable(path)


@contextmanager
def new_file(path: PathLike) -> Iterator[Path]:
    """Like `replacing`, but never in the place of a file, even one that appears meanwhile."""
    path = check_new(path)
    with replacing(path) as temporary:
        yield temporary
        path.touch(exist_ok=False)


@contextmanager
def new_store(path: PathLike) -> Iterator[Connection]:
    """An empty study to fill. It appears at ``path`` whole or not at all."""
    with closing(_connect(":memory:")) as db:
        db.executescript(_SCHEMA)
        _add_later_tables(db)
        set_meta(db, id=secrets.token_hex(8), created=time.time(), revision=0)
        yield db
        _save_copy(db, path)


def _add_later_tables(db: Connection) -> None:
    for statement in _LATER_TABLES:
        db.execute(statement)


def _save_copy(db: Connection, path: PathLike) -> None:
    try:
        with new_file(path) as temporary, closing(_connect(sqlite_uri(temporary))) as copy:
            # The file is renamed only once it is whole, so a journal could only be left behind.
            copy.execute("PRAGMA journal_mode = OFF")
            db.backup(copy)
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot write {path}: {_in_words(error)}") from error


def scalar(db: Connection, sql: str, *values: Any) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(sql, values).fetchone()
    return None if row is None else row[0]


def insert(db: Connection, table: str, **columns: Any) -> int:
    marks = ", ".join("?" * len(columns))
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
    return db.execute(sql, [*columns.values()]).lastrowid or 0


def get_meta(db: Connection, name: str) -> Any:
    return json.loads(scalar(db, "SELECT value FROM meta WHERE name = ?", name) or "null")


def set_meta(db: Connection, **values: Any) -> None:
    rows = [(name, json.dumps(value)) for name, value in values.items()]
    db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows)


def raise_version(db: Connection) -> None:
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def note_change(db: Connection) -> None:
    """Tell the worker that its last fit is out of date."""
    set_meta(db, revision=get_meta(db, "revision") + 1)


def _in_words(error: sqlite3.OperationalError) -> str:
    # A quota or a limit on file size is a mere "disk I/O error" to SQLite.
    is_write = getattr(error, "sqlite_errorname", "") == "SQLITE_IOERR_WRITE"
    return f"{error}{'; the disk may be full' * is_write}"


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a Windows share's goes at the start of the path."""
    text = path.as_posix().removeprefix("//?/")
    text = f"/{text[3:]}" if text.startswith("UNC/") else text
    return f"file://{'/' * (not text.startswith('/'))}{quote(os.fsencode(text), safe='/:')}"


def _connect(uri: str) -> Connection:
    db = sqlite3.connect(uri, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
    db.row_factory = sqlite3.Row
    return db
