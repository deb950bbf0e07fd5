"""The store in SQLite. storage/ports.py says what each operation promises."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress

from codriver.dialogue.events import (
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    Event,
    PolicyPublished,
    SystemSpoke,
    Utterance,
    time_of,
)
from codriver.errors import NotFound
from codriver.messaging.codec import encode, encode_stored
from codriver.status import Status
from codriver.storage import ports, records
from codriver.storage.ports import History, MemoryEvent, Question, Settlement
from codriver.storage.sqlite.log import EventLog
from codriver.storage.sqlite.reader import SqliteReader
from codriver.storage.summaries import SPENT, summary_of, tally


class SqliteStore(SqliteReader):
    def __init__(self, log: EventLog) -> None:
        super().__init__(log.database)
        self._log = log

    def open(self, started: DialogueStarted, most_open: int) -> None:
        with self._database as sql:
            if _insert(sql, started):
                if _count(sql, "open") > most_open:
                    raise ports.too_many_open(most_open)
                self._log.publish([started])

    def settle(self, settlements: Sequence[Settlement], now: float) -> list[SystemSpoke | None]:
        with self._database as sql:
            return [
                self._settle(sql, settlement, now) or self.reply(*settlement.reply.utterance[:2])
                for settlement in settlements
            ]

    def answer(self, settlement: Settlement, now: float) -> SystemSpoke | None:
        with self._database as sql:
            if reply := self._settle(sql, settlement, now):
                self._log.publish([event for event in (reply, reply.ending(now)) if event])
            return reply or self.reply(*settlement.reply.utterance[:2])

    def _settle(
        self, sql: sqlite3.Connection, settlement: Settlement, now: float
    ) -> SystemSpoke | None:
        reply, if_unpaid = settlement
        dialogue, turn, _, deadline, *_ = reply.utterance
        claim = """UPDATE dialogues SET turns = ?2, active = ?4 WHERE id = ?1 AND turns = ?2 - 1
                   AND ended IS NULL AND max(expired, ?4) < ?3 AND agent = ?5"""
        if not sql.execute(claim, (dialogue, turn, deadline, now, reply.agent)).rowcount:
            return None
        if reply.teacher and not self.budget_left():
            assert if_unpaid is not None, "a taught reply needs one to stand in for it"
            reply = if_unpaid
        _keep(sql, [reply])
        sql.execute("DELETE FROM questions WHERE dialogue = ?", (dialogue,))
        if ending := reply.ending(now):
            _finish(sql, ending, was_open=True)
        return reply

    def expire(self, utterance: Utterance) -> SystemSpoke | None:
        with self._database as sql:
            update = "UPDATE dialogues SET expired = max(expired, ?) WHERE id = ? AND turns < ?"
            sql.execute(update, (utterance.deadline, utterance.dialogue, utterance.turn))
            with suppress(NotFound):
                return self.reply(utterance.dialogue, utterance.turn)
            return None

    def revise(self, old: SystemSpoke, new: SystemSpoke, now: float) -> None:
        with self._database as sql:
            if (stored := self.reply(*old.utterance[:2])) == new:
                return
            unpaid = bool(new.teacher and not old.teacher and not self.budget_left())
            if stored != old or unpaid:
                raise ports.not_revised(unpaid=stored == old)
            _keep(sql, [new], replaced=[old])
            touch = "UPDATE dialogues SET changed = ? WHERE id = ? AND ended IS NOT NULL"
            sql.execute(touch, (now, new.utterance.dialogue))
            self._log.publish([new])

    def hand_over(self, dialogue: str, old: str, new: str) -> bool:
        update = """UPDATE dialogues SET agent = ?3
                    WHERE id = ?1 AND agent IN (?2, ?3) AND ended IS NULL"""
        with self._database as sql:
            return bool(sql.execute(update, (dialogue, old, new)).rowcount)

    def end(self, dialogue: str, success: bool | None, now: float) -> DialogueEnded:
        with self._database as sql:
            record = self.dialogue(dialogue)
            if (ending := record.ended(success, now)) != record.ending:
                _finish(sql, ending, was_open=record.ending is None)
                sql.execute("DELETE FROM questions WHERE dialogue = ?", (dialogue,))
                self._log.publish([ending])
            return ending

    def restore(self, histories: Sequence[History]) -> None:
        with self._database as sql:
            for started, replies, ending in histories:
                if _insert(sql, started):
                    _keep(sql, replies)
                    last = replies[-1] if replies else started
                    turns = replies[-1].utterance.turn if replies else 0
                    update = "UPDATE dialogues SET turns = ?, active = ? WHERE id = ?"
                    sql.execute(update, (turns, time_of(last), started.dialogue))
                    if ending:
                        _finish(sql, ending, was_open=True)

    def idle(self, since: float, limit: int) -> list[str]:
        query = "SELECT id FROM dialogues WHERE ended IS NULL AND active < ? LIMIT ?"
        return [dialogue for (dialogue,) in self._rows(query, since, limit)]

    def live(self, limit: int) -> list[str]:
        query = "SELECT id FROM dialogues WHERE ended IS NULL ORDER BY active DESC LIMIT ?"
        return [dialogue for (dialogue,) in self._rows(query, limit)]

    def mark_reviewed(self, dialogue: str, now: float) -> None:
        update = "UPDATE dialogues SET reviewed = 1, changed = ? WHERE id = ? AND ended NOT NULL"
        self._rows(update, now, dialogue)

    def ask(self, turn: ActionProposed, deadline: float, capacity: Mapping[str, int]) -> str | None:
        dialogue, number, *_ = turn.utterance
        waits = "SELECT 1 FROM dialogues WHERE id = ? AND turns = ? - 1 AND ended IS NULL"
        with self._database as sql:
            asked = dict(self._rows("SELECT dialogue, teacher FROM questions"))
            teacher, busy = asked.pop(dialogue, None), [*asked.values()]
            if teacher not in capacity:
                teacher = next(
                    (name for name in capacity if busy.count(name) < capacity[name]), None
                )
            if teacher is None or not self._rows(waits, dialogue, number):
                return None
            row = (dialogue, deadline, teacher, encode(turn))
            sql.execute("REPLACE INTO questions VALUES (?, ?, ?, ?)", row)
            return str(teacher)

    def drop_question(self, question: Question) -> None:
        delete = "DELETE FROM questions WHERE dialogue = ? AND deadline = ? AND teacher = ?"
        self._rows(delete, question.turn.utterance.dialogue, question.deadline, question.teacher)

    def swap(self, name: str, old: str, new: str, *events: Event) -> bool:
        short_lived = name.startswith(ports.PRESENT)
        with self._database.lazily_synced() if short_lived else self._database as sql:
            if (stored := records.read(self, name)) != old:
                return stored == new
            if not new:
                sql.execute("DELETE FROM records WHERE name = ?", (name,))
            elif new != old:
                sql.execute("REPLACE INTO records VALUES (?, ?)", (name, new))
            if events:
                self._log.publish(events)
            return True

    def budget_left(self) -> int:
        query = """SELECT ifnull((SELECT CAST(value AS INTEGER) FROM records WHERE name = ?), 0)
                        - ifnull((SELECT value FROM counters WHERE name = ?), 0)"""
        return max(0, int(self._rows(query, ports.BUDGET, SPENT)[0][0]))

    def remember(self, events: Sequence[MemoryEvent], horizon: float) -> None:
        rows = [(*ports.place_in_memory(event), event.revision, encode(event)) for event in events]
        with self._database.lazily_synced() as sql:
            sql.executemany(
                """INSERT INTO memory (time, dialogue, turn, lesson, revision, event)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (dialogue, turn) DO UPDATE
                   SET (time, lesson, revision, event) = (?1, ?4, ?5, ?6) WHERE ?5 > revision""",
                rows,
            )
            sql.execute("DELETE FROM memory WHERE NOT lesson AND time < ?", (horizon,))

    def publish(self, published: PolicyPublished, weights: bytes) -> None:
        with self._database.lazily_synced() as sql:
            row = (published.version, encode(published), weights)
            sql.execute("REPLACE INTO weights VALUES (?, ?, ?)", row)
            kept = {version for (version,) in self._rows("SELECT version FROM weights")}
            outdated = ports.outdated(kept - {records.pinned(self)}, published.version)
            sql.executemany("DELETE FROM weights WHERE version = ?", zip(outdated))
            self._log.publish([published])

    def save_notes(self, notes: Mapping[str, bytes]) -> None:
        with self._database.lazily_synced() as sql:
            sql.execute("DELETE FROM notes")
            sql.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())

    def take_numbers(self, series: str, count: int) -> range:
        with self._database as sql:
            first = _count(sql, f"series {series}")
            _add(sql, {f"series {series}": count})
        return range(first, first + count)

    def status(self) -> Status:
        recent = """SELECT success, turns FROM dialogues WHERE success NOT NULL
                    ORDER BY ended DESC LIMIT ?"""
        with self._database:
            pinned = records.pinned(self)
            return ports.status_of(
                dict(self._rows("SELECT * FROM counters")),
                records.read(self, ports.BUDGET),
                next(self._versions(only=pinned), None),
                bool(pinned),
                self._rows(recent, ports.RECENT_OUTCOMES),
            )


def _insert(sql: sqlite3.Connection, started: DialogueStarted) -> bool:
    """Returns whether the dialogue is new."""
    insert = "INSERT OR IGNORE INTO dialogues (id, started, began, active) VALUES (?, ?, ?3, ?3)"
    row = started.dialogue, encode_stored(started), started.time
    if new := sql.execute(insert, row).rowcount:
        _add(sql, {"open": 1, "dialogues": 1})
    return bool(new)


def _keep(
    sql: sqlite3.Connection, replies: Sequence[SystemSpoke], replaced: Sequence[SystemSpoke] = ()
) -> None:
    rows = [(*reply.utterance[:2], summary_of(reply), encode_stored(reply)) for reply in replies]
    sql.executemany("REPLACE INTO replies VALUES (?, ?, ?, ?)", rows)
    _add(sql, tally(replies, replaced))


def _finish(sql: sqlite3.Connection, ending: DialogueEnded, *, was_open: bool) -> None:
    update = """UPDATE dialogues SET (ended, changed, success, revision) = (?2, ?2, ?3, ?4)
                WHERE id = ?1"""
    sql.execute(update, (ending.dialogue, ending.time, ending.success, ending.revision))
    _add(sql, {"open": -was_open})


def _count(sql: sqlite3.Connection, name: str) -> int:
    row = sql.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def _add(sql: sqlite3.Connection, steps: Mapping[str, int]) -> None:
    upsert = "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2"
    sql.executemany(upsert, steps.items())
