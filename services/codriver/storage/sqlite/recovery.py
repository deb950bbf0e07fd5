"""Makes an intact database of all that can be read from a damaged one.

Most things are stored twice: a reply is in the log and in its dialogue, and the budget, the pin
and the domain are logged as they change. So what one page has lost, another mostly makes good.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from codriver import limits
from codriver.dialogue.events import (
    BudgetSet,
    DialogueEnded,
    DialogueStarted,
    DomainSet,
    Event,
    LoginRevoked,
    PolicyPinned,
    PolicyPublished,
    SystemSpoke,
    dialogue_of,
)
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.settings import SERVICES
from codriver.storage import budget, logins, pins, records
from codriver.storage.damage import intact
from codriver.storage.ports import BUDGET, PINNED, History, MemoryEvent, outdated, place_in_memory
from codriver.storage.sorted_log import SortedLog
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.log import EventLog
from codriver.storage.sqlite.raw_pages import Pages, Row
from codriver.storage.sqlite.reader import is_intact_record, turn_name
from codriver.storage.sqlite.store import SqliteStore

COUNTS = range(2**31)  # What an event can hold.


def recover(source: Path, target: Path) -> tuple[list[str], bool]:
    """Gives a sentence for each thing that was damaged or lost, and whether any turn was lost.

    `target` is a file that is empty, or not there.
    """
    with closing(Pages(source)) as pages, closing(Database(target)) as database:
        database.run("PRAGMA journal_mode = OFF")  # If this fails, the file is thrown away.
        job = _Recovery(database, [f"{page}, is damaged" for page in pages.damaged()])
        if missing := pages.missing():
            job.findings.append(f"the last {missing:,} pages of the file are missing")
        with database, closing(SortedLog(enumerate(job.take(pages.rows())))) as sorted_log:
            if not sorted_log.size:
                raise BadInput(f"nothing of {source.name} can be read; restore an earlier backup")
            job.finish(sorted_log)
    return job.findings + [f"{turn} is lost" for turn in job.lost_turns], bool(job.lost_turns)


class _Recovery:
    def __init__(self, database: Database, findings: list[str]) -> None:
        self.findings, self._run = findings, database.run
        self.lost_turns: list[str] = []  # Of which no copy is left.
        self._log = EventLog(database)
        self._store = SqliteStore(self._log)
        self._logged: set[int] = set()
        self._handled: list[tuple[str, int, str]] = []  # A dialogue's agent, and whether reviewed.
        self._horizon: float | None = None

    def take(self, rows: Iterator[Row]) -> Iterator[Event]:
        """Store the rows that stand alone, and yield the events that dialogues are rebuilt from.

        A page may have lost its way to its table, so rows are told apart by their columns. Cursors
        and counters are worked out again, and a waiting question is asked again by its retry.
        """
        for rowid, values in rows:
            match rowid, values:
                case int(), [None, str(), bytes(data)]:
                    if event := self._decoded(data, Event, f"the log's entry {rowid}"):
                        row = rowid, codec.KINDS[type(event)], data
                        self._run("INSERT OR IGNORE INTO log VALUES (?, ?, ?)", *row)
                        self._logged.add(_identity(event))
                        yield event
                case int(), [str(id), int(turn), str(), bytes(data)]:
                    if event := self._decoded(data, SystemSpoke, turn_name(id, turn)):
                        yield event
                case int(), [str(id), int(turn), int(), float() | int(), int(), bytes(data)]:
                    name = f"the memory of {turn_name(id, turn)}"
                    if event := self._decoded(data, MemoryEvent, name):
                        time, *_, lesson = place_in_memory(event)
                        if not lesson:
                            self._horizon = min(time, self._horizon or time)
                        yield event
                case int(), [str(), bytes(), _, _, int(), _, str(), _, _, int(), int(), _]:
                    yield from self._dialogue(values)
                case int(version), [None, bytes(data), bytes(weights)]:
                    name = f"policy version {version}"
                    if self._decoded(weights and data, PolicyPublished, name):
                        self._run("REPLACE INTO weights VALUES (?, ?, ?)", version, data, weights)
                case int(), [str(name), bytes(data)]:
                    if data:
                        self._run("REPLACE INTO notes VALUES (?, ?)", name, data)
                    else:
                        self.findings.append(f"the learner's note '{name}' is damaged")
                case None, [str(name), str() | bytes() as value]:
                    if is_intact_record(name, value):
                        self._run("REPLACE INTO records VALUES (?, ?)", name, value)
                    else:
                        self.findings.append(f"the record '{name}' is damaged")

    def _dialogue(self, row: list[Any]) -> Iterator[Event]:
        id, start, _, _, turns, _, agent, ended, success, revision, reviewed, _ = row
        if started := self._decoded(start, DialogueStarted, f"the start of the dialogue {id}"):
            yield started
        if isinstance(ended, int | float) and turns in COUNTS and revision in COUNTS:
            outcome = None if success is None else bool(success)
            yield DialogueEnded(id, turns, ended, outcome, revision)
        if agent or reviewed:
            self._handled.append((agent, reviewed, id))

    def _decoded(self, data: bytes, kind: Any, name: str) -> Any:
        return intact(data, kind, f"{name} is damaged", self.findings.append)

    def finish(self, sorted_log: SortedLog) -> None:
        gaps = """SELECT * FROM (SELECT lag(position, 1, 0) OVER (ORDER BY position) + 1 AS first,
                  position - 1 AS last FROM log) WHERE first <= last"""
        self.findings += [f"the log has lost its entries {a} to {b}" for a, b in self._run(gaps)]
        head = self._log.head()
        for history in sorted_log.histories():
            self._put_back(history)
        for row in self._handled:
            self._run("UPDATE dialogues SET agent = ?, reviewed = ? WHERE id = ?", *row)
        if copied := self._log.head() - head:
            self.findings.append(f"{copied:,} events had other copies, and now end the log")
        self._repair_records(sorted_log)
        if any("table weights" in finding for finding in self.findings):
            logged = {published.version for published in sorted_log.of_kind(PolicyPublished)}
            lost = logged - {kept.version for kept in self._store.versions()}
            lost -= {*outdated(logged, max(logged, default=0))}
            self.findings += [f"policy version {version} is lost" for version in sorted(lost)]
        for service in SERVICES:  # None of these turns is to be answered again.
            self._log.move_cursor(service, self._log.head())

    def _put_back(self, history: History) -> None:
        started, replies, ending = history
        self._store.restore([history])
        records.continue_series(self._store, started)
        places = ((event, *place_in_memory(event)) for event in history.after_start)
        horizon = self._horizon or 0.0
        self._store.remember([e for e, at, *_, lesson in places if lesson or at >= horizon], 0.0)
        parts: list[Event] = [*([started] if started.text else []), *history.after_start]
        if unlogged := [event for event in parts if _identity(event) not in self._logged]:
            self._log.publish(unlogged)
        turns = {reply.utterance.turn for reply in replies}
        last = min(max([*turns, ending.turns if ending else 0]), limits.LIVE_TURNS)
        lost = sorted({*range(1, last + 1)} - turns)
        self.lost_turns += [turn_name(started.dialogue, turn) for turn in lost]

    def _repair_records(self, sorted_log: SortedLog) -> None:
        """A record that could be read is left as it is."""
        store = self._store
        for total in sorted_log.of_kind(BudgetSet)[-1:]:
            store.swap(BUDGET, "", budget.budget_record(total))
        for revoked in sorted_log.of_kind(LoginRevoked):
            logins.revoke_again(store, revoked)
        for pin in sorted_log.of_kind(PolicyPinned)[-1:]:
            if pin.published and (weights := pins.weights_of(pin)):
                row = pin.version, codec.encode(pin.published), weights
                self._run("INSERT OR IGNORE INTO weights VALUES (?, ?, ?)", *row)
            if pin.version in [kept.version for kept in store.versions()]:
                store.swap(PINNED, "", str(pin.version))
            elif pin.version:
                self.findings.append(f"policy version {pin.version} was pinned, and is lost")
        if not records.read(store, records.DOMAIN):
            self.findings.append("any login that `codriver login list` lacks must be added again")
            for domain in sorted_log.of_kind(DomainSet)[-1:]:
                store.swap(records.DOMAIN, "", codec.encode(domain).hex())


def _identity(event: Event) -> int:
    turn = event.utterance.turn if isinstance(event, SystemSpoke) else 0
    return hash((type(event), dialogue_of(event), turn, getattr(event, "revision", 0)))
