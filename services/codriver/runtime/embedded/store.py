"""The store in SQLite. runtime/store.py says what each operation promises."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from codriver.dialogue.events import (
    FALLBACK,
    STUDENT,
    TEACHER,
    DialogueEnded,
    DialogueStarted,
    SystemSpoke,
    Utterance,
)
from codriver.errors import NotFound, Overloaded
from codriver.runtime import wire
from codriver.runtime.embedded.database import Database
from codriver.runtime.store import (
    KEPT_VERSIONS,
    RECENT_OUTCOMES,
    Dialogue,
    Memorable,
    Question,
    Settlement,
    Status,
)


class SqliteStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = database.run

    def open(self, started: DialogueStarted, most_open: int) -> None:
        with self._database as sql:
            if _count(sql, "open") >= most_open:
                raise Overloaded(f"open dialogues: the limit of {most_open:,} is reached")
            insert = "INSERT OR IGNORE INTO dialogues (id, started, active) VALUES (?, ?, ?)"
            if sql.execute(insert, (started.dialogue, wire.encode(started), started.time)).rowcount:
                _add(sql, "open", 1)
                _add(sql, "dialogues", 1)

    def dialogue(self, dialogue: str) -> Dialogue:
        rows = self._rows(
            """SELECT started, event, turns, ended, success, revision FROM dialogues
               LEFT JOIN replies ON dialogue = id AND turn = turns WHERE id = ?""",
            dialogue,
        )
        if not rows:
            raise NotFound(f"there is no dialogue '{dialogue[:80]}'")
        started, last, turns, ended, success, revision = rows[0]
        outcome = None if success is None else bool(success)
        ending = None if ended is None else DialogueEnded(dialogue, turns, ended, outcome, revision)
        return Dialogue(_event(started), last and _event(last), ending)

    def reply(self, dialogue: str, turn: int) -> SystemSpoke | None:
        rows = self._rows(
            "SELECT event FROM replies WHERE dialogue = ? AND turn = ?", dialogue, turn
        )
        return _event(rows[0][0]) if rows else None

    def replies(self, dialogue: str) -> list[SystemSpoke]:
        rows = self._rows("SELECT event FROM replies WHERE dialogue = ? ORDER BY turn", dialogue)
        return [_event(data) for (data,) in rows]

    def settle(self, settlements: Sequence[Settlement], now: float) -> list[SystemSpoke | None]:
        with self._database as sql:
            return [self._settle(sql, settlement, now) for settlement in settlements]

    def _settle(
        self, sql: sqlite3.Connection, settlement: Settlement, now: float
    ) -> SystemSpoke | None:
        reply, if_unpaid = settlement
        dialogue, turn, _, deadline, *_ = reply.utterance
        claim = """UPDATE dialogues SET turns = ?2, active = ?4
                   WHERE id = ?1 AND turns = ?2 - 1 AND ended IS NULL AND max(expired, ?4) < ?3"""
        if not sql.execute(claim, (dialogue, turn, deadline, now)).rowcount:
            return self.reply(dialogue, turn)
        if reply.teacher and self.budget_left():
            _add(sql, "spent", 1)
        elif reply.teacher:
            assert if_unpaid is not None, "a taught reply needs one to stand in for it"
            reply = if_unpaid
        sql.execute("INSERT INTO replies VALUES (?, ?, ?)", (dialogue, turn, wire.encode(reply)))
        _add(sql, reply.chosen_by, 1)
        if reply.ended:
            self.end(dialogue, None, now)
        return reply

    def expire(self, utterance: Utterance) -> SystemSpoke | None:
        with self._database as sql:
            mark = "UPDATE dialogues SET expired = max(expired, ?) WHERE id = ? AND turns < ?"
            sql.execute(mark, (utterance.deadline, utterance.dialogue, utterance.turn))
            return self.reply(utterance.dialogue, utterance.turn)

    def end(self, dialogue: str, success: bool | None, now: float) -> DialogueEnded:
        with self._database as sql:
            record = self.dialogue(dialogue)
            known = record.ending
            if known is not None and success in (None, known.success):
                return known
            if known is None:
                _add(sql, "open", -1)
                unanswered = "DELETE FROM questions WHERE dialogue = ? AND turn > ?"
                sql.execute(unanswered, (dialogue, record.turns))
            revision = 0 if known is None else known.revision + 1
            update = "UPDATE dialogues SET ended = ?, success = ?, revision = ? WHERE id = ?"
            sql.execute(update, (now, success, revision, dialogue))
            return DialogueEnded(dialogue, record.turns, now, success, revision)

    def idle(self, since: float) -> list[str]:
        rows = self._rows("SELECT id FROM dialogues WHERE ended IS NULL AND active < ?", since)
        return [dialogue for (dialogue,) in rows]

    def ask(self, questions: Sequence[Question]) -> None:
        rows = [(*turn.utterance[:2], deadline, wire.encode(turn)) for turn, deadline in questions]
        with self._database as sql:
            sql.executemany("REPLACE INTO questions VALUES (?, ?, ?, ?)", rows)

    def questions(self) -> list[Question]:
        rows = self._rows("SELECT event, deadline FROM questions ORDER BY deadline")
        return [Question(_event(data), deadline) for data, deadline in rows]

    def question(self, dialogue: str, turn: int) -> Question | None:
        query = "SELECT event, deadline FROM questions WHERE dialogue = ? AND turn = ?"
        rows = self._rows(query, dialogue, turn)
        return Question(_event(rows[0][0]), rows[0][1]) if rows else None

    def drop_questions(self, turns: Sequence[Utterance]) -> None:
        with self._database as sql:
            keys = [utterance[:2] for utterance in turns]
            sql.executemany("DELETE FROM questions WHERE dialogue = ? AND turn = ?", keys)

    def set_budget(self, total: int) -> None:
        self._database.run("REPLACE INTO counters VALUES ('budget', ?)", total)

    def budget_total(self) -> int | None:
        rows = self._rows("SELECT value FROM counters WHERE name = 'budget'")
        return rows[0][0] if rows else None

    def budget_left(self) -> int:
        query = """SELECT ifnull(sum(CASE name WHEN 'budget' THEN value ELSE -value END), 0)
                   FROM counters WHERE name IN ('budget', 'spent')"""
        return max(0, int(self._rows(query)[0][0]))

    def remember(self, events: Sequence[Memorable], horizon: float) -> None:
        rows = [
            (event.dialogue, 0, event.revision, event.time, False, wire.encode(event))
            if isinstance(event, DialogueEnded)
            else (
                *event.utterance[:2],
                0,
                event.utterance.time,
                bool(event.teacher),
                wire.encode(event),
            )
            for event in events
        ]
        with self._database as sql:
            sql.executemany(
                """INSERT INTO memory VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (dialogue, turn)
                   DO UPDATE SET
                   (revision, time, event) = (excluded.revision, excluded.time, excluded.event)
                   WHERE excluded.revision > revision""",
                rows,
            )
            sql.execute("DELETE FROM memory WHERE NOT lesson AND time < ?", (horizon,))

    def recall(self) -> Iterator[Memorable]:
        rows = self._rows("SELECT event FROM memory ORDER BY time, dialogue, turn = 0, turn")
        return (_event(data) for (data,) in rows)

    def save_weights(self, version: int, trusted: bool, data: bytes) -> None:
        with self._database as sql:
            sql.execute("REPLACE INTO weights VALUES (?, ?, ?)", (version, trusted, data))
            sql.execute("DELETE FROM weights WHERE version <= ?", (version - KEPT_VERSIONS,))

    def weights(self, above: int = 0) -> Iterator[tuple[int, bytes]]:
        listing = "SELECT version FROM weights WHERE version > ? ORDER BY version DESC"
        for (version,) in self._rows(listing, above):
            yield from self._rows("SELECT version, data FROM weights WHERE version = ?", version)

    def save_notes(self, notes: Mapping[str, bytes]) -> None:
        with self._database as sql:
            sql.execute("DELETE FROM notes")
            sql.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())

    def notes(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT name, data FROM notes"))

    def take_numbers(self, series: str, count: int) -> range:
        with self._database as sql:
            first = _count(sql, f"series {series}")
            _add(sql, f"series {series}", count)
        return range(first, first + count)

    def status(self) -> Status:
        with self._database as sql:
            newest = "SELECT version, trusted FROM weights ORDER BY version DESC LIMIT 1"
            version, trusted = sql.execute(newest).fetchone() or (0, False)
            recent = """SELECT avg(success) FROM (SELECT success FROM dialogues
                        WHERE success IS NOT NULL ORDER BY ended DESC LIMIT ?)"""
            return Status(
                budget_left=self.budget_left(),
                budget_spent=_count(sql, "spent"),
                policy_version=version,
                trusted=bool(trusted),
                dialogues=_count(sql, "dialogues"),
                open_dialogues=_count(sql, "open"),
                student_turns=_count(sql, STUDENT),
                teacher_turns=_count(sql, TEACHER),
                fallback_turns=_count(sql, FALLBACK),
                success=sql.execute(recent, (RECENT_OUTCOMES,)).fetchone()[0],
            )


def _event(data: bytes) -> Any:
    """Each table holds one kind of event, so the caller knows which."""
    return wire.decode(data)


def _count(sql: sqlite3.Connection, name: str) -> int:
    row = sql.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def _add(sql: sqlite3.Connection, name: str, step: int) -> None:
    upsert = (
        "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2"
    )
    sql.execute(upsert, (name, step))
