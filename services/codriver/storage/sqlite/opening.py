"""Opens a data folder's database for writing: makes it, checks it, repairs it or refuses it."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

from codriver import files
from codriver.errors import BadInput
from codriver.storage.data_folder import DATABASE_FILES, DataFolder
from codriver.storage.sqlite import integrity
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.raw_pages import FIRST_PAGE, Pages
from codriver.storage.sqlite.recovery import recover

log = logging.getLogger(__name__)


@contextmanager
def opened(folder: DataFolder) -> Iterator[Database]:
    """It claims the folder, and each commit is synced."""

    def suspect() -> None:
        with suppress(OSError):
            folder.suspect.touch()

    had_database = folder.had_database()  # Before the claim leaves its own trace.
    with folder.claimed():
        if had_database or folder.database.exists():
            _check(folder)
        else:  # The name appears only once the file is whole, so a crash leaves the folder new.
            with files.replacing(folder.database, 0o600) as scratch:
                Database(scratch).close()
        with closing(Database(folder.database)) as database:
            if not folder.used.exists():
                files.write(folder.used, "")
            database.run("PRAGMA synchronous = FULL")
            database.on_damage = suspect
            yield database


def _check(folder: DataFolder) -> None:
    if problem := integrity.lacks_pages(folder.database):
        raise BadInput(
            f"{folder.database} {problem}, and this folder has been used. Put the file back, or "
            f"run `codriver restore BACKUP {_flag(folder)}`. To start afresh, give an empty folder"
        )
    wal, index = (folder.path / name for name in DATABASE_FILES[1:3])
    if index.exists() and not wal.exists():  # SQLite itself removes the index first.
        raise BadInput(
            f"{wal} is missing, and held the latest turns. Put it back, or run `codriver restore "
            f"BACKUP {_flag(folder)}`. To go on without those turns, delete {index.name}"
        )
    check = integrity.check_whole if folder.suspect.exists() else integrity.check_for_start
    if cause := check(folder.database):
        _repair(folder, cause)
    folder.suspect.unlink(missing_ok=True)


def _repair(folder: DataFolder, cause: str) -> None:
    """Only of one bad page. Beyond that, the owner may have a better copy, and must choose."""
    path = folder.database
    refusal = BadInput(
        f"{path} is damaged or cut short ({cause}), as a copy made while it was served can be. "
        f"Run `codriver restore BACKUP {_flag(folder)}`. If you have no backup, first make one "
        f"of all that can still be read: `codriver backup {_flag(folder)} --out BACKUP`"
    )
    with closing(Pages(path)) as pages:
        damaged = [*islice(pages.damaged(), 2)]
        if len(damaged) > 1 or FIRST_PAGE in damaged or pages.missing():
            raise refusal
    log.error("%s is damaged (%s); rebuilding it from all that can be read", path, cause)
    with files.replacing(path, 0o600) as scratch:
        findings, lost_turns = recover(path, scratch)
        if lost_turns:  # No one page holds every copy of a turn.
            raise refusal
        files.sync(scratch)  # So that the folder is without a database for only an instant.
        aside = folder.set_aside(*DATABASE_FILES)
    for finding in findings:
        log.error("%s", finding)
    log.error("%s is repaired; the damaged one is kept in %s", path, aside)


def _flag(folder: DataFolder) -> str:
    return f"--data {shlex.quote(str(folder.path))}"
