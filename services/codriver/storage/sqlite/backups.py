"""Copies of a database that may be in use. A backup is a ZIP file of one, with the tokens."""

import sqlite3
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import count
from pathlib import Path

from codriver import files
from codriver.dialogue.events import LoginRevoked
from codriver.errors import BadInput, Unavailable
from codriver.status import Status
from codriver.storage.data_folder import DATABASE_FILES, DataFolder
from codriver.storage.logins import Login, Logins, revoke_again
from codriver.storage.pins import damaged_versions
from codriver.storage.sqlite import integrity
from codriver.storage.sqlite.database import Database, connect, is_damage
from codriver.storage.sqlite.log import EventLog
from codriver.storage.sqlite.recovery import recover
from codriver.storage.sqlite.store import SqliteStore

Report = Callable[[str], None]
Contents = tuple[Status, list[Login]]
# Each is what zipfile raises for a changed byte in some part of an archive.
BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@contextmanager
def _intact_copy(folder: DataFolder, home: Path | None, report: Report) -> Iterator[Path]:
    """The database as it was at one moment, in a scratch folder in `home`. It reports damage."""
    source = folder.database
    with tempfile.TemporaryDirectory(prefix=".codriver-", dir=home) as scratch:
        copy = Path(scratch, source.name)
        if cause := _snapshot(source, copy):
            copy = source  # SQLite cannot open it, so no server is writing to it.
        if cause := cause or integrity.check_whole(copy):
            report(f"{source} is damaged ({cause}); going on with all that can be read")
            findings, _ = recover(copy, copy := Path(scratch, "recovered.db"))
            for finding in findings:
                report(finding)
        yield copy


def _check_present(folder: DataFolder) -> None:
    if problem := integrity.lacks_pages(folder.database):
        raise BadInput(f"--data: {folder.database} {problem}")


def _snapshot(source: Path, copy: Path) -> str:
    """In one read transaction, which holds up no commit. Gives the cause if it is too damaged."""
    try:
        with (
            closing(connect(source, read_only=True)) as live,
            closing(sqlite3.connect(copy)) as target,
        ):
            live.execute("SELECT 1 FROM sqlite_schema")
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            live.backup(target)
    except sqlite3.Error as error:
        if is_damage(error):
            return str(error)
        raise Unavailable(f"{source} could not be copied to {copy.parent}: {error}") from error
    return ""


@contextmanager
def log_of(folder: DataFolder, report: Report) -> Iterator[EventLog]:
    _check_present(folder)
    path = folder.database
    intact = _intact_copy(folder, None, report) if integrity.check_log(path) else nullcontext(path)
    with intact as file, closing(Database(file, read_only=True)) as database:
        yield EventLog(database)


def back_up(folder: DataFolder, out: Path, report: Report) -> Contents:
    """The backup takes its name only once it has been read back."""
    files.check_writable(out, folder=False)
    if out.parent.resolve() == folder.path.resolve() and out.suffix != ".zip":
        raise BadInput(f"--out: in the data folder, {out.name} must end in .zip")
    if not _may_replace(out, folder):
        raise BadInput(f"--out: {out} is not an earlier backup, so it is not replaced")
    _check_present(folder)
    damage: list[str] = []
    with (
        files.replacing(out, 0o600) as scratch,
        _intact_copy(folder, out.parent, damage.append) as copy,
    ):
        damage += [f"{name} is damaged" for name in integrity.damaged_rows(copy)]
        with zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive:
            copy.chmod(0o600)
            archive.write(copy, folder.database.name)
            try:
                if folder.stored_tokens():
                    archive.write(folder.tokens_file, folder.tokens_file.name)
            except BadInput as error:
                damage.append(f"{error}; the tokens are left out")
        _verify(scratch, folder)
        contents = contents_of(copy, damage.append)
        if damage and out.exists():  # It may hold what is now lost.
            names = (f"{out.name}.before-damage{number or ''}" for number in count())
            out.rename(earlier := next(p for p in map(out.with_name, names) if not p.exists()))
            damage.append(f"the backup that was there is now {earlier}")
    for finding in damage:
        report(finding)
    return contents


def contents_of(path: Path, report: Report) -> Contents:
    with closing(Database(path, read_only=True)) as database:
        store = SqliteStore(EventLog(database))
        for version in damaged_versions(store):
            report(f"policy version {version} is damaged")
        return store.status(), Logins(store, "").all()


def restore(backup: Path, folder: DataFolder, report: Report) -> Path | None:
    """Returns where it has put the files that were there, if any."""
    names, used = _verify(backup, folder), folder.had_database()
    with (
        folder.claimed(),
        tempfile.TemporaryDirectory(prefix=".codriver-", dir=folder.path) as scratch,
        zipfile.ZipFile(backup) as archive,
    ):
        for name in names:
            Path(archive.extract(name, scratch)).chmod(0o600)
        database = Path(scratch, folder.database.name)
        if cause := integrity.lacks_pages(database) or integrity.check_whole(database):
            raise BadInput(f"{backup}: its database is damaged ({cause}); nothing was restored")
        if used:
            _keep_revocations(folder, database, report)
        for name in names:
            files.sync(Path(scratch, name))
        files.write(folder.used, "")  # A restore that is cut short leaves no folder that looks new.
        aside = folder.set_aside(*dict.fromkeys([*DATABASE_FILES, *names]))
        for name in names:
            Path(scratch, name).rename(folder.path / name)
        files.sync(folder.path)
    return aside


def _keep_revocations(folder: DataFolder, restored: Path, report: Report) -> None:
    """Going back in time must not let anybody in again, now or at a later restore."""
    try:
        with log_of(folder, lambda _: None) as replaced:
            revocations = _revocations(replaced)
    except (BadInput, Unavailable):
        report(f"{folder.database} cannot be read, so logins revoked since the backup work again")
        return
    with closing(Database(restored)) as database:
        store = SqliteStore(log := EventLog(database))
        for revoked in sorted(revocations - _revocations(log)):
            revoke_again(store, revoked)
            log.publish([revoked])


def _revocations(log: EventLog) -> set[LoginRevoked]:
    events, _ = log.read(0, [LoginRevoked], sys.maxsize)
    return {event for event in events if isinstance(event, LoginRevoked)}


def _may_replace(path: Path, folder: DataFolder) -> bool:
    """Whether nothing is there but an earlier backup. A spreadsheet is a ZIP file too."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return _is_backup(archive, folder)
    except BAD_ZIP:
        return False


def _is_backup(archive: zipfile.ZipFile, folder: DataFolder) -> bool:
    database, tokens = folder.database.name, folder.tokens_file.name
    return sorted(archive.namelist()) in ([database], [database, tokens])


def _verify(backup: Path, folder: DataFolder) -> list[str]:
    """Reads all of it against its checksums. Gives the names of its files, the database's last."""
    with backup.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if not _is_backup(archive, folder):
                    raise ValueError("it holds other files")
                if damaged := archive.testzip():
                    raise ValueError(f"{damaged} fails its checksum")
                return sorted(archive.namelist(), reverse=True)
        except BAD_ZIP as error:
            raise BadInput(f"{backup}: damaged, or not from `codriver backup` ({error})") from error
