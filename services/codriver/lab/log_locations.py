"""Where a log is read from, and where a store is rebuilt."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from codriver import files
from codriver.dialogue.events import DomainSet, Event, logged_at
from codriver.dialogue.task import Task, make_task
from codriver.domain.domain import load_domain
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
    since: float | None
    until: float | None

    def holds(self, event: Event) -> bool:
        until = inf if self.until is None else self.until
        return (self.since or -inf) <= logged_at(event) < until


def of_stack(settings: Settings) -> Settings:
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
    """Unless --data is the firmer word, as a flag is against a variable."""
    firmness = settings.given
    return bool(getattr(settings, server)) and firmness["data"] <= firmness.get(server, 0)


@contextmanager
def system_log(settings: Settings, span: Span) -> Iterator[Iterable[Event]]:
    if in_cluster(settings, "kafka"):
        with closing(_kafka_log(settings, span)) as sorted_log:
            yield sorted_log.events()
        return
    if not (folder := DataFolder(settings.data)).had_database():
        raise BadInput(f"--data: {settings.data} holds no log; for one in Kafka, give --kafka")
    note_other_system(settings)
    with log_of(folder, note) as events:
        yield filter(span.holds, events)


@contextmanager
def sorted_from(file: Path | None, settings: Settings, span: Span) -> Iterator[SortedLog]:
    if file is not None:
        sorted_log = SortedLog(enumerate(filter(span.holds, log_file.read_log(file, note))))
    elif settings.kafka:
        sorted_log = _kafka_log(settings, span)
    else:
        raise BadInput("give the file that `codriver export` wrote, or --kafka")
    with closing(sorted_log):
        if not sorted_log.size:
            within = " in that span of time" if span != (None, None) else ""
            raise BadInput(f"{file or 'Kafka'}: holds no events{within}")
        yield sorted_log


def task_of(sorted_log: SortedLog, settings: Settings) -> Task:
    """The settings' domain, with the log's preset unless one was given. They must fit the log."""
    logged = sorted_log.of_kind(DomainSet)
    preset = logged[-1].preset if logged and not settings.given["preset"] else settings.preset
    domain = records.domain_event(task := make_task(load_domain(settings.domain), preset))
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


def holds_system_in_redis(settings: Settings) -> bool:
    if not in_cluster(settings, "redis"):
        return False
    from codriver.messaging.kafka import rebuild

    return rebuild.holds_system(settings)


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
