"""The store's queries that decode what they find. A damaged row or page costs its own items."""

import json
from collections.abc import Callable, Iterable, Iterator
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
from codriver.storage import damage, ports
from codriver.storage.damage import intact, report_damage
from codriver.storage.logins import LOGIN, TEACHER, TESTER
from codriver.storage.ports import Dialogue, Question
from codriver.storage.records import DOMAIN, PERIODS, WORDS
from codriver.storage.sqlite.database import Damaged, Database
from codriver.storage.summaries import DialogueSummary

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


def rows_of(database: Database, name: str, query: str, *parameters: object) -> list[Any]:
    """The rows of one item, or none if a page of it is damaged."""
    try:
        return database.run(query, *parameters)
    except Damaged:
        report_damage(name)
        return []


def dialogue(database: Database, id: str) -> Dialogue:
    query = """SELECT started, began, agent, turns, ended, success, revision, {}
               FROM dialogues WHERE id = ?"""
    last_reply = "(SELECT event FROM replies WHERE dialogue = id AND turn = turns)"
    try:
        rows = database.run(query.format(last_reply), id)
    except Damaged:
        if not (rows := rows_of(database, f"the dialogue {id}", query.format("NULL"), id)):
            raise NotFound(f"the dialogue '{id[:80]}' is damaged") from None
    if not rows:
        raise ports.no_such_dialogue(id)
    start, began, agent, turns, ended, success, revision, reply = rows[0]
    started = intact(start, DialogueStarted, f"the start of the dialogue {id}")
    last = intact(reply, SystemSpoke, turn_name(id, turns)) if turns else None
    if turns and last is None:
        last = damage.stand_in(id, turns, replies(database, id))
    outcome = None if success is None else bool(success)
    ending = None if ended is None else DialogueEnded(id, turns, ended, outcome, revision)
    return Dialogue(started or DialogueStarted(id, began, ""), last, ending, agent)


def reply(database: Database, id: str, turn: int) -> SystemSpoke | None:
    """Raises NotFound if it is damaged, since None would say that the turn had no reply."""
    query, name = "SELECT event FROM replies WHERE dialogue = ? AND turn = ?", turn_name(id, turn)
    try:
        if not (rows := database.run(query, id, turn)):
            return None
    except Damaged:
        rows = [(None,)]
    found: SystemSpoke | None = intact(rows[0][0], SystemSpoke, name)
    if found is None:
        raise NotFound(f"{name} is damaged; the dialogue can go on with its next turn")
    return found


def replies(database: Database, id: str) -> list[SystemSpoke]:
    query = "SELECT turn, event FROM replies WHERE dialogue = ? {} ORDER BY turn"
    try:
        rows = database.run(query.format(""), id)
    except Damaged:
        [(turns,)] = database.run("SELECT turns FROM dialogues WHERE id = ?", id) or [(0,)]
        rows = []
        for turn in range(1, turns + 1):
            rows += rows_of(database, turn_name(id, turn), query.format("AND turn = ?"), id, turn)
    return [*damage.all_intact(((turn_name(id, turn), data) for turn, data in rows), SystemSpoke)]


def finished(database: Database, since: float, limit: int) -> list[DialogueSummary]:
    digest = """SELECT id, began + 0, changed + 0, success, reviewed,
                    (SELECT ifnull(group_concat(mark), '') FROM replies WHERE dialogue = id)"""
    latest = "FROM dialogues WHERE changed > ? ORDER BY changed DESC LIMIT ?"
    try:
        rows = database.run(f"{digest} {latest}", since, limit)
    except Damaged:
        rows, one = [], f"{digest} FROM dialogues WHERE rowid = ?"
        for (at,) in database.run(f"SELECT rowid {latest}", since, limit):
            rows += rows_of(database, f"the summary of dialogue number {at}", one, at)
    summaries = []
    for row in reversed(rows):
        try:
            summaries.append(DialogueSummary.read(*row))
        except (ValueError, TypeError):
            report_damage(f"the summary of the dialogue {row[0]}")
    return summaries


def questions(database: Database) -> list[Question]:
    """One that is damaged is dropped, or it would fill its teacher's seat for good."""
    found, query = [], "SELECT rowid, dialogue, event, deadline + 0, teacher FROM questions"
    for at, id, data, *rest in database.run(f"{query} ORDER BY deadline"):
        if turn := intact(data, ActionProposed, f"the question of the dialogue {id}"):
            found.append(Question(turn, *rest))
        else:
            database.run("DELETE FROM questions WHERE rowid = ?", at)
    return found


def versions(database: Database, only: int = 0) -> Iterator[PolicyPublished]:
    query = "SELECT version, event FROM weights WHERE ? IN (version, 0) ORDER BY version DESC"
    named = ((f"policy version {at}", data) for at, data in database.run(query, only))
    return damage.all_intact(named, PolicyPublished)


def notes(database: Database) -> dict[str, bytes]:
    query, found = "SELECT name, CAST(data AS BLOB) FROM notes WHERE name = ?", []
    for (name,) in database.run("SELECT name FROM notes"):
        found += rows_of(database, f"the learner's note '{name}'", query, name)
    return dict(found)


def intact_records(rows: Iterable[tuple[str, Any]]) -> dict[str, str]:
    found = {}
    for name, value in rows:
        if is_intact_record(name, value):
            found[name] = value
        else:
            report_damage(f"the record '{name}'")
    return found


def is_intact_record(name: Any, value: Any) -> bool:
    if isinstance(name, str) and isinstance(value, str) and value:
        with suppress(ValueError, BadInput):
            checks = (check for start, check in RECORD_CHECKS.items() if name.startswith(start))
            return next(checks, str)(value) is not False
    return False
