"""The store's queries that decode what they find. A damaged row or page costs only its own."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from codriver.dialogue.events import (
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    DomainSet,
    PolicyPublished,
    SystemSpoke,
)
from codriver.errors import BadInput, NotFound
from codriver.messaging import codec
from codriver.storage import ports
from codriver.storage.damage import all_intact, intact, report_damage, stand_in
from codriver.storage.logins import LOGIN, TEACHER, TESTER
from codriver.storage.ports import DialogueRecord, MemoryEvent, Question
from codriver.storage.records import DOMAIN, PERIODS, WORDS
from codriver.storage.sqlite.database import Damaged, Database
from codriver.storage.summaries import DialogueSummary, read_summaries

#: By the start of a record's name. Each raises ValueError or BadInput, or gives False, if damaged.
RECORD_CHECKS: dict[str, Callable[[str], object]] = {
    ports.BUDGET: ports.budget_of,
    ports.PINNED: int,
    ports.PRESENT: float,
    PERIODS: json.loads,
    WORDS: json.loads,
    DOMAIN: lambda value: isinstance(codec.decode(bytes.fromhex(value)), DomainSet),
    LOGIN: lambda value: len(words := value.split()) == 2 and words[0] in (TEACHER, TESTER),
}


def turn_name(dialogue: str, turn: int) -> str:
    return f"{f'turn {turn}' if turn else 'the ending'} of the dialogue {dialogue}"


class SqliteReader:
    def __init__(self, database: Database) -> None:
        self._database, self._rows = database, database.run

    def _rows_of(self, name: str, query: str, *parameters: object) -> list[Any]:
        """The rows of one named thing, or none if a page of it is damaged."""
        try:
            return self._rows(query, *parameters)
        except Damaged:
            report_damage(name)
            return []

    def dialogue(self, id: str, /) -> DialogueRecord:
        query = """SELECT started, began, agent, turns, ended, success, revision, {}
                   FROM dialogues WHERE id = ?"""
        last_reply = "(SELECT event FROM replies WHERE dialogue = id AND turn = turns)"
        try:
            rows = self._rows(query.format(last_reply), id)
        except Damaged:
            if not (rows := self._rows_of(f"the dialogue {id}", query.format("NULL"), id)):
                raise NotFound(f"the dialogue '{id[:80]}' is damaged") from None
        if not rows:
            raise ports.no_such_dialogue(id)
        start, began, agent, turns, ended, success, revision, reply = rows[0]
        started = intact(start, DialogueStarted, f"the start of the dialogue {id}")
        last = intact(reply, SystemSpoke, turn_name(id, turns)) if turns else None
        if turns and last is None:
            last = stand_in(id, turns, self.replies(id))
        outcome = None if success is None else bool(success)
        ending = None if ended is None else DialogueEnded(id, turns, ended, outcome, revision)
        return DialogueRecord(started or DialogueStarted(id, began, ""), last, ending, agent)

    def reply(self, id: str, turn: int, /) -> SystemSpoke | None:
        """Raises NotFound if it is damaged, since None would say that the turn had no reply."""
        query = "SELECT event FROM replies WHERE dialogue = ? AND turn = ?"
        try:
            if not (rows := self._rows(query, id, turn)):
                return None
        except Damaged:
            rows = [(None,)]
        found: SystemSpoke | None = intact(rows[0][0], SystemSpoke, name := turn_name(id, turn))
        if found is None:
            raise NotFound(f"{name} is damaged; the dialogue can go on with its next turn")
        return found

    def replies(self, id: str, /) -> list[SystemSpoke]:
        query = "SELECT turn, event FROM replies WHERE dialogue = ?"
        try:
            rows = self._rows(f"{query} ORDER BY turn", id)
        except Damaged:
            [(turns,)] = self._rows("SELECT turns FROM dialogues WHERE id = ?", id) or [(0,)]
            rows = []
            for turn in range(1, turns + 1):
                rows += self._rows_of(turn_name(id, turn), f"{query} AND turn = ?", id, turn)
        return [*all_intact(((turn_name(id, turn), data) for turn, data in rows), SystemSpoke)]

    def finished(self, since: float, limit: int) -> list[DialogueSummary]:
        summary = """SELECT id, began + 0, changed + 0, success, reviewed,
                     (SELECT ifnull(group_concat(mark), '') FROM replies WHERE dialogue = id)"""
        latest = "FROM dialogues WHERE changed > ? ORDER BY changed DESC LIMIT ?"
        try:
            rows = self._rows(f"{summary} {latest}", since, limit)
        except Damaged:
            rows, one = [], f"{summary} FROM dialogues WHERE rowid = ?"
            for (at,) in self._rows(f"SELECT rowid {latest}", since, limit):
                rows += self._rows_of(f"the summary of dialogue number {at}", one, at)
        return [*read_summaries(reversed(rows))]

    def questions(self) -> list[Question]:
        """One that is damaged is dropped, or it would keep its teacher busy for good."""
        found, query = [], "SELECT rowid, dialogue, event, deadline + 0, teacher FROM questions"
        for at, id, data, *rest in self._rows(f"{query} ORDER BY deadline"):
            if turn := intact(data, ActionProposed, f"the question of the dialogue {id}"):
                found.append(Question(turn, *rest))
            else:
                self._rows("DELETE FROM questions WHERE rowid = ?", at)
        return found

    def records(self, prefix: str) -> dict[str, str]:
        found = {}
        for name, value in self._rows("SELECT * FROM records WHERE instr(name, ?) = 1", prefix):
            if is_intact_record(name, value):
                found[name] = value
            else:
                report_damage(f"the record '{name}'")
        return found

    def recall(self) -> Iterator[MemoryEvent]:
        rows = self._rows("SELECT dialogue, turn, event FROM memory ORDER BY time, dialogue, turn")
        named = ((f"the memory of {turn_name(*key)}", data) for *key, data in rows)
        return all_intact(named, MemoryEvent)

    def versions(self) -> list[PolicyPublished]:
        return [*self._versions()]

    def _versions(self, only: int = 0) -> Iterator[PolicyPublished]:
        query = "SELECT version, event FROM weights WHERE ? IN (version, 0) ORDER BY version DESC"
        named = ((f"policy version {at}", data) for at, data in self._rows(query, only))
        return all_intact(named, PolicyPublished)

    def weights(self, above: int = 0, up_to: int = 2**62) -> Iterator[tuple[int, bytes]]:
        listing = "SELECT version FROM weights WHERE version > ? AND version <= ? ORDER BY 1 DESC"
        for (version,) in self._rows(listing, above, up_to):
            query = "SELECT version, CAST(data AS BLOB) FROM weights WHERE version = ?"
            yield from self._rows_of(f"policy version {version}", query, version)

    def notes(self) -> dict[str, bytes]:
        query, found = "SELECT name, CAST(data AS BLOB) FROM notes WHERE name = ?", []
        for (name,) in self._rows("SELECT name FROM notes"):
            found += self._rows_of(f"the learner's note '{name}'", query, name)
        return dict(found)


def is_intact_record(name: Any, value: Any) -> bool:
    if isinstance(name, str) and isinstance(value, str) and value:
        with suppress(ValueError, BadInput):
            checks = (check for start, check in RECORD_CHECKS.items() if name.startswith(start))
            return next(checks, str)(value) is not False
    return False
