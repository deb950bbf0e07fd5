"""SQLite's write-ahead log while `serve` runs: syncing it, and moving it into the database.

With `synchronous = FULL`, SQLite would sync the log inside each commit, on the event loop. `sync`
makes the same call from another thread, once for many commits.
"""

import logging
import os
import sqlite3
from contextlib import closing, suppress

from codriver import files
from codriver.errors import Unavailable
from codriver.storage.sqlite.database import Database, connect, wal_of

log = logging.getLogger(__name__)
WAL_BYTES = 16 * 2**20  # A checkpoint is due when the log has grown past this.
_sync = getattr(os, "fdatasync", os.fsync)  # macOS lacks the quicker one.


class WriteAheadLog:
    def __init__(self, database: Database) -> None:
        self.database = database
        database.run("PRAGMA synchronous = NORMAL")
        database.run("PRAGMA wal_autocheckpoint = 0")
        # SQLite cuts the file back to this whenever it starts again at the top.
        database.run(f"PRAGMA journal_size_limit = {WAL_BYTES}")
        database.run("SELECT 1 FROM counters")  # Makes the log's file, if there is none.
        files.sync(database.path.parent)
        self._log = os.open(wal_of(database.path), os.O_RDONLY)
        self._main = os.open(database.path, os.O_RDONLY)
        self._main_bytes, self._due = 0, WAL_BYTES
        self._lost = False

    def sync(self) -> int:
        """Returns a `written` of the database's that is now on the disk."""
        written = self.database.written
        self._flush(self._log)
        return written

    def checkpoint(self) -> None:
        """Call this often, on a thread of its own.

        Only the connection that writes may checkpoint. Up to SQLite 3.51.2, a checkpoint on another
        can miss that a commit has restarted the log, and committed pages are then lost. So turns
        wait for a checkpoint, and it is made in two parts, with the slow syncs outside them.
        """
        self._check_files()
        if (size := os.fstat(self._log).st_size) <= WAL_BYTES:
            self._due = WAL_BYTES
        if size <= self._due:
            return
        path = self.database.path
        with suppress(sqlite3.Error), closing(connect(path, read_only=True)) as reader:
            # SQLite copies no further than a reader has seen, and syncs only after a whole copy.
            reader.executescript("BEGIN; SELECT 1 FROM counters")
            self._copy()
        self._flush(self._main)
        self._copy()
        # The file stays this long until the next commit, or until a backup has read all it needs.
        self._due = os.fstat(self._log).st_size + WAL_BYTES // 4

    def _copy(self) -> None:
        self._flush(self._log)
        self.database.run("PRAGMA wal_checkpoint(PASSIVE)")

    def _flush(self, descriptor: int) -> None:
        try:
            _sync(descriptor)
        except OSError as error:
            # Linux drops what it could not write, so a later sync that works would prove nothing.
            self._lose(f"could not be synced: {error.strerror}")
        self._check_files()
        if self._lost:
            raise Unavailable(f"the store is not working: {self.database.broken}")

    def _check_files(self) -> None:
        """SQLite would go on writing to a file that nobody can open again."""
        least, main = self._main_bytes, os.fstat(self._main)
        if not (main.st_nlink and os.fstat(self._log).st_nlink):
            self._lose("or its write-ahead log has been deleted")
        elif main.st_size < least:
            self._lose("has been cut short")
        self._main_bytes = main.st_size

    def _lose(self, problem: str) -> None:
        if not self._lost:
            self.database.broken = f"{self.database.path.name} {problem}"
            log.error("%s; no more turns are answered until a restart", self.database.broken)
            self._lost = True

    def close(self) -> None:
        """And the database first, since closing any descriptor of its file drops SQLite's locks."""
        self.database.close()
        os.close(self._log)
        os.close(self._main)
