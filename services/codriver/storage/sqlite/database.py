"""The SQLite file: its schema, and transactions that nest and are shared between threads."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from codriver.errors import BadInput, Unavailable

log = logging.getLogger(__name__)
FORMAT = 2
APPLICATION_ID = 0x43445256  # "CDRV"
SCHEMA = f"""
BEGIN;
CREATE TABLE log (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, event BLOB NOT NULL);
CREATE TABLE cursors (name TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE dialogues (
    id TEXT PRIMARY KEY, started BLOB NOT NULL, began REAL NOT NULL, active REAL NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0,
    expired REAL NOT NULL DEFAULT 0,  -- Attempts with a deadline up to this cannot settle.
    agent TEXT NOT NULL DEFAULT '',
    ended REAL, success INTEGER, revision INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    changed REAL  -- When it ended, or was revised after that.
);
CREATE INDEX finished ON dialogues (changed) WHERE changed IS NOT NULL;
CREATE INDEX open_dialogues ON dialogues (id) WHERE ended IS NULL;
CREATE INDEX outcomes ON dialogues (ended) WHERE success IS NOT NULL;
CREATE TABLE replies (
    dialogue TEXT NOT NULL, turn INTEGER NOT NULL, mark TEXT NOT NULL, event BLOB NOT NULL,
    UNIQUE (dialogue, turn)
);
CREATE TABLE questions (
    dialogue TEXT PRIMARY KEY, deadline REAL NOT NULL, teacher TEXT NOT NULL, event BLOB NOT NULL
);
CREATE TABLE records (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE memory (
    dialogue TEXT NOT NULL, turn INTEGER NOT NULL,  -- Turn 0 holds the dialogue's ending.
    revision INTEGER NOT NULL, time REAL NOT NULL, lesson INTEGER NOT NULL, event BLOB NOT NULL,
    UNIQUE (dialogue, turn)
);
CREATE INDEX evictable ON memory (time) WHERE NOT lesson;
CREATE TABLE weights (version INTEGER PRIMARY KEY, event BLOB NOT NULL, data BLOB NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, data BLOB NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Damaged(Unavailable):
    """A page of the file is not what SQLite wrote there."""


def connect(path: Path, *, read_only: bool) -> sqlite3.Connection:
    """Whatever opens a database that may be served must be read-only, and so cannot checkpoint."""
    address = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
    sql = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    sql.text_factory = partial(str, errors="replace")  # Or one bad row would fail a whole query.
    return sql


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0)
    return code % 256 in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or code in (
        sqlite3.SQLITE_IOERR_READ,
        sqlite3.SQLITE_IOERR_CORRUPTFS,
    )


def wal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


class Database:
    """`with database as sql:` is a transaction. An inner one that raises is undone alone."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self.lock = threading.RLock()
        self._depth = self._lazy_changes = 0
        #: Grows with each commit that must reach the disk before anybody is told of it.
        self.written = 0
        self.failing = False  # Something has failed, and no probe has worked since.
        self.broken = ""  # Why it cannot be relied on again before a restart.
        self.on_rollback: Callable[[], None] = lambda: None
        self.on_damage: Callable[[], None] = lambda: None
        if not read_only:
            path.touch(0o600)  # It holds what callers said.
        try:
            self._sql = connect(path, read_only=read_only)
            self._prepare(read_only)
        except sqlite3.Error as error:
            if is_damage(error):
                raise Damaged(str(error)) from error
            raise BadInput(f"{path}: {error}") from error

    def _prepare(self, read_only: bool) -> None:
        query = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version"
        application, version, changes = self._sql.execute(query).fetchone()
        fresh = not changes and not read_only
        if not fresh and application != APPLICATION_ID:
            raise BadInput(f"{self.path}: not a codriver database")
        if version > FORMAT:
            raise BadInput(f"{self.path}: has format {version}; this codriver reads {FORMAT}")
        if version < FORMAT and not (fresh or read_only):  # The log is the same in every format.
            raise BadInput(
                f"{self.path}: has format {version}; `codriver export` its log, and "
                "`codriver replay` that into a new --data folder"
            )
        if not read_only:
            # A commit then survives the death of the process, and a power cut once it is synced.
            self._sql.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            # A deleted row that stayed in a free page could be brought back by a repair.
            self._sql.execute("PRAGMA secure_delete = ON")
        if fresh:
            self._sql.executescript(SCHEMA)

    def run(self, statement: str, *parameters: object) -> list[Any]:
        """One statement, which is atomic by itself, and its rows."""
        with self.lock:
            try:
                if self._depth and not self._sql.in_transaction:
                    raise sqlite3.OperationalError("the transaction was rolled back")
                rows = self._sql.execute(statement, parameters).fetchall()
                if not self._sql.in_transaction:
                    self._note_commit()
                return rows
            except sqlite3.Error as error:
                self.on_rollback()
                raise self._unavailable(error, reading=statement.startswith("SELECT")) from error

    @contextmanager
    def lazily_synced(self) -> Iterator[sqlite3.Connection]:
        """A transaction that a power cut may take back, so that no response waits for its sync."""
        with self as sql:
            urgent = sql.total_changes - self._lazy_changes
            yield sql
            self._lazy_changes = sql.total_changes - urgent

    def probe(self) -> None:
        """After a failure, only a write shows that a full disk has room again."""
        if self.failing and not self.broken:
            with self.lock, suppress(Unavailable):
                with self.lazily_synced() as sql:
                    sql.execute("REPLACE INTO cursors VALUES ('probe', zeroblob(65536))")
                    sql.execute("DELETE FROM cursors WHERE name = 'probe'")
                self.failing = False

    def __enter__(self) -> sqlite3.Connection:
        with self.lock:
            self.run("SAVEPOINT step")
            self.lock.acquire()  # Held until __exit__.
            self._depth += 1
        return self._sql

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if error is None:
                try:
                    self._sql.execute("RELEASE step")
                    if self._depth == 1:
                        self._note_commit()
                    return
                except sqlite3.Error as failure:
                    error = failure
            self.on_rollback()
            # On a full disk or an I/O error, SQLite may have rolled everything back by itself.
            if self._sql.in_transaction and self._depth == 1:
                self._sql.execute("ROLLBACK")
            elif self._sql.in_transaction:
                self._sql.execute("ROLLBACK TO step")
                self._sql.execute("RELEASE step")
            if isinstance(error, sqlite3.Error):
                raise self._unavailable(error) from error
        finally:
            self._depth -= 1
            self.lock.release()

    def close(self) -> None:
        with self.lock:
            self._sql.close()

    def _note_commit(self) -> None:
        self.written = self._sql.total_changes - self._lazy_changes

    def _unavailable(self, error: sqlite3.Error, *, reading: bool = False) -> Unavailable:
        if not is_damage(error):
            self.failing = True
            return Unavailable(f"the store is not working: {error}")
        self.on_damage()
        problem = f"{self.path.name} has a damaged page; restart `codriver serve` to repair it"
        # Unless it is a lone read that somebody has asked for, turns may be at stake.
        if (self._depth or not reading) and not (self.broken or self._read_only):
            log.error("%s", problem)
            self.broken = problem
        return Damaged(problem)
