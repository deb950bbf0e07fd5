"""The store in Redis. storage/ports.py says what each operation promises.

What it logs goes to an outbox in the same step, and from there to Kafka.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from codriver.dialogue.events import (
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    Event,
    PolicyPublished,
    SystemSpoke,
    Utterance,
    dialogue_of,
    logged_at,
    time_of,
)
from codriver.errors import NotFound
from codriver.messaging.codec import encode, encode_stored
from codriver.status import Status
from codriver.storage import damage, ports
from codriver.storage.ports import DialogueRecord, History, Part, Question, Settlement
from codriver.storage.redis.keyspace import CHANGED, PAGE, Arguments, Keyspace, no_state, pairs
from codriver.storage.redis.learner_store import RedisLearnerStore
from codriver.storage.redis.outbox import Outbox
from codriver.storage.summaries import DialogueSummary, read_summaries, summary_of, tally

MISSING = b"missing"  # As repair.lua has it.
TICK = 0.001  # Seconds between two changes of a record, at the least.


class RedisStore(RedisLearnerStore):
    def __init__(self, keyspace: Keyspace, replica: str = "", outbox: Outbox | None = None) -> None:
        """With an `outbox`, `settle` logs too, and lessons and logged records wait for Kafka."""
        super().__init__(keyspace, replica)
        self._outbox = outbox

    def _wait_for_log(self) -> None:
        if self._outbox is not None:
            self._outbox.wait()

    def open(self, started: DialogueStarted, most_open: int) -> None:
        result = self._run("open", started.dialogue, encode(started), started.time, most_open)
        if result != b"ok":
            raise no_state() if result == b"empty" else ports.too_many_open(most_open)

    def dialogue(self, dialogue: str) -> DialogueRecord:
        record, _, evicted = self._dialogue(dialogue)
        if evicted:
            raise ports.Evicted(record)
        return record

    def _dialogue(self, dialogue: str) -> tuple[DialogueRecord, bytes, bool]:
        """Also its ending as stored, and whether it has been evicted. A damaged part is blank."""
        if (found := self._run("dialogue", dialogue)) is None:
            self.status()  # Raises if all are gone, since this one may then come back.
            raise ports.no_such_dialogue(dialogue)
        evicted = isinstance(found, bytes)
        start, reply, end, agent, count = (None, None, found, None, 0) if evicted else found
        turns = int(count)
        started = _part(start, DialogueStarted, "started", dialogue)
        last = _reply(reply, dialogue, turns)
        ending = _part(end, DialogueEnded, "ending", dialogue)
        record = DialogueRecord(
            started or DialogueStarted(dialogue, 0.0, ""),
            last or (damage.stand_in(dialogue, turns, self.replies(dialogue)) if turns else None),
            ending or (DialogueEnded(dialogue, turns, 0.0, None) if end else None),
            _text(agent or b""),
        )
        return record, end or b"", evicted

    def reply(self, dialogue: str, turn: int) -> SystemSpoke | None:
        data = self.stored_reply(dialogue, turn)
        reply = _reply(data, dialogue, turn)
        if data is not None and reply is None:
            raise NotFound(f"{part_name(turn, dialogue)} is damaged; `codriver replay` repairs it")
        return reply

    def stored_reply(self, dialogue: str, turn: int) -> bytes | None:
        data: bytes | None = self._command("HGET", self._keys.dialogues, f"{turn} {dialogue}")
        return data

    def replies(self, dialogue: str) -> list[SystemSpoke]:
        stored = enumerate(self._run("replies", dialogue), 1)
        return [*filter(None, (_reply(data, dialogue, turn) for turn, data in stored))]

    def settle(self, settlements: Sequence[Settlement], now: float) -> list[SystemSpoke | None]:
        if not settlements:
            return []
        replies = self._settle(settlements, now, logged=self._outbox is not None)
        for (attempt, _), reply in zip(settlements, replies, strict=True):
            deadline = attempt.utterance.deadline
            if self._outbox and reply and reply.utterance.deadline != deadline > now:
                self._outbox.repeat(encode(reply))  # A retry's gateway may have missed it.
        return replies

    def answer(self, settlement: Settlement, now: float) -> SystemSpoke | None:
        [reply] = self._settle([settlement], now, logged=True)
        if reply is not None and reply.is_lesson:
            self._wait_for_log()
        return reply

    def _settle(
        self, settlements: Sequence[Settlement], now: float, *, logged: bool
    ) -> list[SystemSpoke | None]:
        arguments: Arguments = []
        for reply, if_unpaid in settlements:
            choices = [reply]
            if reply.teacher:
                assert if_unpaid is not None, "a taught reply needs one to stand in for it"
                choices.append(if_unpaid)
            arguments += [*reply.utterance[:2], reply.utterance.deadline, reply.agent, len(choices)]
            for choice in choices:
                ending = choice.ending(now)
                arguments += [encode_stored(choice), summary_of(choice), _steps([choice])]
                arguments.append(encode(ending) if ending else "")
        results = self._run("settle", now, int(logged), *arguments)
        return [
            each[result] if isinstance(result, int) else _reply(result, *each.reply.utterance[:2])
            for each, result in zip(settlements, results, strict=True)
        ]

    def expire(self, utterance: Utterance) -> SystemSpoke | None:
        return _reply(self._run("expire", *utterance[:2], utterance.deadline), *utterance[:2])

    def revise(self, old: SystemSpoke, new: SystemSpoke, now: float) -> None:
        # The stored bytes are compared, because protobuf may write a map in any order.
        key, result = old.utterance[:2], b"changed"
        if (stored := self.stored_reply(*key)) and _reply(stored, *key) == old:
            steps = _steps([new], [old])
            result = self._run("revise", *key, stored, encode(new), summary_of(new), steps, now)
        if result != b"ok" and self.reply(*key) != new:
            raise ports.not_revised(unpaid=result == b"unpaid")
        self._wait_for_log()

    def hand_over(self, dialogue: str, old: str, new: str) -> bool:
        return bool(self._run("hand_over", dialogue, old, new))

    def end(self, dialogue: str, success: bool | None, now: float) -> DialogueEnded:
        while True:
            record, stored, _ = self._dialogue(dialogue)
            turns = record.ending.turns if record.ending else record.turns
            ending = record.ended(success, now)._replace(turns=turns)
            new = encode(ending), ending.time, _outcome(ending)
            if ending == record.ending or self._run("finish", dialogue, record.turns, stored, *new):
                return ending

    def restore(self, histories: Sequence[History]) -> None:
        parts = (part for history in histories for part in (history.started, *history.after_start))
        self._run("put_parts", *(word for part in parts for word in replacement(part)))

    def idle(self, since: float, limit: int) -> list[str]:
        found = self._command(
            "ZRANGE", self._keys.open, "-inf", f"({since}", "BYSCORE", "LIMIT", 0, limit
        )
        return [dialogue.decode() for dialogue in found]

    def live(self, limit: int) -> list[str]:
        found = self._command("ZRANGE", self._keys.open, 0, limit - 1, "REV")
        return [dialogue.decode() for dialogue in found]

    def finished(self, since: float, limit: int) -> list[DialogueSummary]:
        newest_first = "inf", f"({since}", "BYSCORE", "REV", "LIMIT", 0, limit, "WITHSCORES"
        found, rows = pairs(self._command("ZRANGE", self._keys.finished, *newest_first)), []
        for start in range(0, len(found), PAGE):
            page = dict(found[start : start + PAGE])
            for id, (began, *flags, turns) in zip(page, self._run("summaries", *page), strict=True):
                rows.append((_text(id), began, page[id], *flags, _text(turns)))
        return [*read_summaries(reversed(rows))]

    def mark_reviewed(self, dialogue: str, now: float) -> None:
        self._run("mark_reviewed", dialogue, now)

    def ask(self, turn: ActionProposed, deadline: float, capacity: Mapping[str, int]) -> str | None:
        question = f"{float(deadline)!r}\n".encode() + encode(turn)
        offered = [part for each in capacity.items() for part in each]
        teacher: bytes | None = self._run("ask", *turn.utterance[:2], question, *offered)
        return teacher.decode() if teacher else None

    def questions(self) -> list[Question]:
        questions = []
        for dialogue, data in self._hash(self._keys.questions).items():
            if question := _question(dialogue, data):
                questions.append(question)
            else:  # Or it would keep its teacher busy for good.
                self._command("HDEL", self._keys.questions, dialogue)
        return sorted(questions, key=lambda question: question.deadline)

    def drop_question(self, question: Question) -> None:
        heading = f"{question.teacher}\n{question.deadline!r}\n"
        self._run("drop_question", question.turn.utterance.dialogue, heading)

    def records(self, prefix: str) -> dict[str, str]:
        stored = self._hash(self._keys.records).items()
        return {name: _text(value) for name, value in stored if name.startswith(prefix)}

    def swap(self, name: str, old: str, new: str, *events: Event) -> bool:
        time: float | str = ""
        if events and name in (ports.BUDGET, ports.PINNED):
            # The latest event holds, so each must be later than the last, whatever the clocks say.
            last = float(self._command("HGET", self._keys.records, CHANGED + name) or 0)
            time = max(time_of(events[-1]), last + TICK)
            events = (*events[:-1], events[-1]._replace(time=time))  # type: ignore[call-arg]
        # One that is damaged has not been read as it is stored.
        stored = self._command("HGET", self._keys.records, name) if "\ufffd" in old else None
        swapped = bool(self._run("swap", name, stored or old, new, time, *map(encode, events)))
        if events or old == new:
            self._wait_for_log()
        return swapped

    def budget_left(self) -> int:
        return max(0, int(self._run("budget_left")))

    def take_numbers(self, series: str, count: int) -> range:
        end = self._command("HINCRBY", self._keys.counters, f"series {series}", count)
        return range(end - count, end)

    def status(self) -> Status:
        set_up, counters, live, budget, version, serving, pinned, outcomes = self._run("status")
        if not set_up:
            raise no_state()
        counts = {name.decode(): int(count) for name, count in pairs(counters)}
        name = f"policy version {int(version)}"
        published = serving and damage.intact(serving, PolicyPublished, name)
        return ports.status_of(
            counts | {"open": live},
            (budget or b"").decode(),
            published or PolicyPublished(int(version), 0.0),
            bool(pinned),
            [(success == b"1", int(turns)) for success, turns in outcomes],
        )


def part_name(field: int | str, dialogue: str) -> str:
    part = f"reply {field}" if str(field).isdecimal() else f"the part '{field}'"
    return f"{part} of dialogue '{dialogue}'"


def replacement(event: Part, old: bytes = MISSING, had: Any = None) -> Arguments:
    """What `put_parts` takes to put an event in place of `old`, which is `had` if it is intact."""
    dialogue = dialogue_of(event)
    field, details = "started", ["", ""]
    if isinstance(event, SystemSpoke):
        damaged = old != MISSING and not had  # It was counted when it was whole.
        steps = _steps([] if damaged else [event], [had] if had else [])
        field, details = str(event.utterance.turn), [summary_of(event), steps]
    elif isinstance(event, DialogueEnded):
        field, details = "ending", [_outcome(event), ""]
    blank_start = encode(DialogueStarted(dialogue, time_of(event), ""))
    return [field, dialogue, old, encode(event), logged_at(event), blank_start, *details]


def _steps(added: Iterable[SystemSpoke], removed: Iterable[SystemSpoke] = ()) -> str:
    return json.dumps(tally(added, removed))


def _outcome(ending: DialogueEnded) -> str:
    return "" if ending.success is None else str(int(ending.success))


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _part(data: bytes | None, kind: type[Event], field: int | str, dialogue: str) -> Any:
    return None if data is None else damage.intact(data, kind, part_name(field, dialogue))


def _reply(data: bytes | None, dialogue: str, turn: int) -> SystemSpoke | None:
    reply: SystemSpoke | None = _part(data, SystemSpoke, turn, dialogue)
    return reply


def _question(dialogue: str, data: bytes) -> Question | None:
    name = f"the question of dialogue '{dialogue}'"
    try:
        teacher, deadline, event = data.split(b"\n", 2)
        turn = damage.intact(event, ActionProposed, name)
        return Question(turn, float(deadline), teacher.decode()) if turn else None
    except ValueError:
        damage.report_damage(name)
        return None
