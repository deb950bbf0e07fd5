"""Reads a log from the file, folder or Kafka that the settings name, and finds a store to fill."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from codriver import files
from codriver.dialogue.events import DomainSet, Event, logged_at
from codriver.dialogue.task import Task, load_task
from codriver.errors import BadInput
from codriver.settings import SERVICES, Settings
from codriver.storage import log_file, records
from codriver.storage.data_folder import DATABASE_FILES, DataFolder
from codriver.storage.ports import Store
from codriver.storage.sorted_log import SortedLog
from codriver.storage.sqlite.backups import log_of
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.log import EventLog
from codriver.storage.sqlite.store import SqliteStore

note = logging.getLogger(__name__).warning  # A command prints these as they are.


class Span(NamedTuple):
    since: float | None = None
    until: float | None = None

    def holds(self, event: Event) -> bool:
        until = inf if self.until is None else self.until
        return (self.since or -inf) <= logged_at(event) < until


def with_running_stack(settings: Settings) -> Settings:
    """A data folder that `make up` is running from stands for that stack's Kafka and Redis."""
    running = DataFolder(settings.data).listening()
    if not (running and running.cluster) or settings.given["kafka"] > settings.given["data"]:
        return settings
    given = {**settings.given, "data": 0}
    reaching: dict[str, Any] = running.cluster
    return replace(settings, **reaching, given=given)


def note_other_system(settings: Settings) -> None:
    if DataFolder(settings.data).stack.exists():
        note(f"This is the system of `serve`. That of `make up` in {settings.data} is not running.")


def in_cluster(settings: Settings, server: str) -> bool:
    """Unless --data takes precedence, as a flag does over a variable."""
    ranks = settings.given
    return bool(getattr(settings, server)) and ranks["data"] <= ranks.get(server, 0)


def folder_of_serve(settings: Settings, *, must_exist: bool) -> DataFolder:
    """For `backup` and `restore`, which refuse a system in a cluster."""
    folder, reached = DataFolder(settings.data), with_running_stack(settings)
    only_a_stack = must_exist and folder.stack.exists() and not folder.database.exists()
    if only_a_stack or any(in_cluster(reached, server) for server in ("kafka", "redis")):
        raise BadInput(
            "this system is in Kafka and Redis, and `backup` and `restore` are for the folder of "
            "`serve`. Save its log with `codriver export` and bring it back with `codriver "
            "replay`; docs/deploying.md has the whole procedure"
        )
    note_other_system(settings)
    return folder


def export(settings: Settings, span: Span, out: Path) -> int:
    """Returns how many events it wrote."""
    files.check_writable(out, folder=False)
    if out.resolve().parent == settings.data.resolve() and out.suffix != ".jsonl":
        raise BadInput(f"--out: in the data folder, {out.name} must end in .jsonl")
    if in_cluster(settings := with_running_stack(settings), "kafka"):
        with closing(_kafka_log(settings, span)) as sorted_log:
            return log_file.write_log(out, sorted_log.events())
    if not (folder := DataFolder(settings.data)).had_database():
        raise BadInput(f"--data: {settings.data} holds no log; for one in Kafka, give --kafka")
    note_other_system(settings)
    with log_of(folder, note) as log:
        return log_file.write_log(out, filter(span.holds, log.everything()))


@contextmanager
def read_sorted(file: Path | None, settings: Settings, span: Span) -> Iterator[SortedLog]:
    if file is not None:
        sorted_log = SortedLog(enumerate(filter(span.holds, log_file.read_log(file, note))))
    elif settings.kafka:
        sorted_log = _kafka_log(settings, span)
    else:
        raise BadInput("give the file that `codriver export` wrote, or --kafka")
    with closing(sorted_log):
        if not sorted_log.size:
            within = " in that span of time" if span != Span() else ""
            raise BadInput(f"{file or 'Kafka'}: holds no events{within}")
        yield sorted_log


def task_of(sorted_log: SortedLog, settings: Settings) -> Task:
    """The settings' domain, with the log's preset unless one was given. They must fit the log."""
    logged = sorted_log.of_kind(DomainSet)
    preset = logged[-1].preset if logged and not settings.given["preset"] else settings.preset
    domain = records.domain_event(task := load_task(settings.domain, preset))
    if logged and (mismatch := records.task_mismatch(logged[-1], domain)):
        raise BadInput(f"--domain: the log was made with {mismatch}; give that domain")
    if logged and logged[-1].checksum != domain.checksum:
        note("The domain's files are not those that the log was last made with.")
    return task


def _kafka_log(settings: Settings, span: Span) -> SortedLog:
    from codriver.messaging.kafka.brokers import CLOCKS, Brokers
    from codriver.messaging.kafka.history import read_log

    stamped = read_log(Brokers(settings), (span.since or 0.0) - CLOCKS)
    return SortedLog((stamp, event) for stamp, event in stamped if span.holds(event))


def repair_redis(settings: Settings, file: Path | None) -> Counter[str] | None:
    """Returns the events that its system lacked, by kind, or None if there is no such system."""
    if not in_cluster(settings, "redis"):
        return None
    from codriver.messaging.kafka import rebuild

    if not rebuild.holds_system(settings):
        return None
    if settings.kafka and not file:  # Kafka's log is read in place.
        return rebuild.repair(settings, None)
    with read_sorted(file, settings, Span()) as sorted_log:
        return rebuild.repair(settings, sorted_log)


def check_out(out: Path, source: Path | None) -> None:
    files.check_writable(out, folder=False)
    if source and out.resolve().is_relative_to(source.resolve()):
        raise BadInput("--out: that would overwrite the log itself")


def check_empty(settings: Settings) -> None:
    if in_cluster(settings, "redis"):
        from codriver.messaging.kafka import rebuild

        rebuild.check_empty(settings)
        return
    files.check_writable(settings.data, folder=True)
    if any((settings.data / name).exists() for name in DATABASE_FILES):
        raise BadInput(f"--data: {settings.data} already holds a system; give a new folder")


@contextmanager
def empty_store(
    settings: Settings, sorted_log: SortedLog, *, cut_short: bool
) -> Iterator[tuple[Store, str]]:
    """A store to fill, and its name. Until the block ends, no system can start on it."""
    if in_cluster(settings, "redis"):
        from codriver.messaging.kafka import rebuild

        with rebuild.empty_redis(settings, sorted_log, cut_short=cut_short) as found:
            yield found
        return
    folder = DataFolder(settings.data)
    with folder.claimed():
        check_empty(settings)
        with files.replacing(folder.database, 0o600) as path, closing(Database(path)) as database:
            sorted_log.copy_to(log := EventLog(database))
            for service in SERVICES:  # None of these turns is to be answered again.
                log.move_cursor(service, log.head())
            yield SqliteStore(log), str(settings.data)
