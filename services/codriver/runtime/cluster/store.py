"""The store in Redis. runtime/store.py says what each operation promises.

What it logs goes to an outbox in the same step, and from there to Kafka.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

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
from codriver.runtime import records, store
from codriver.runtime.cluster.keyspace import Keyspace, no_state
from codriver.runtime.store import Dialogue, History, Memorable, Question, Settlement, Status
from codriver.runtime.tallies import Digest, mark_of, tally
from codriver.runtime.wire import decode_stored, encode

PAGE = 500  # Redis serves nobody else while a script runs.
Arguments = list[bytes | str | float]


class RedisStore:
    def __init__(self, keyspace: Keyspace, replica: str = "") -> None:
        """With a `replica`, the learner's operations work only while that one leads."""
        self._run, self._do, self._keys = keyspace.run, keyspace.do, keyspace.keys
        self._replica = replica

    def open(self, started: DialogueStarted, most_open: int) -> None:
        result = self._run("open", started.dialogue, encode(started), started.time, most_open)
        if result != b"ok":
            raise no_state() if result == b"empty" else store.too_many_open(most_open)

    def dialogue(self, dialogue: str) -> Dialogue:
        if (found := self._run("dialogue", dialogue)) is None:
            self.status()  # Raises if all are gone, since this one may then come back.
            raise store.no_such_dialogue(dialogue)
        if isinstance(found, bytes):
            raise NotFound(f"dialogue '{dialogue}' is now only in the log", _read(found))
        started, last, ending, agent = found
        return Dialogue(_read(started), _read(last), _read(ending), (agent or b"").decode())

    def reply(self, dialogue: str, turn: int) -> SystemSpoke | None:
        reply: SystemSpoke | None = _read(self._stored_reply(dialogue, turn))
        return reply

    def _stored_reply(self, dialogue: str, turn: int) -> bytes | None:
        data: bytes | None = self._do(lambda r: r.hget(self._keys.dialogues, f"{turn} {dialogue}"))
        return data

    def replies(self, dialogue: str) -> list[SystemSpoke]:
        return [decode_stored(data) for data in self._run("replies", dialogue)]

    def settle(self, settlements: Sequence[Settlement], now: float) -> list[SystemSpoke | None]:
        return self._settle(settlements, now, logged=False) if settlements else []

    def answer(self, settlement: Settlement, now: float) -> SystemSpoke | None:
        return self._settle([settlement], now, logged=True)[0]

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
                steps, ending = json.dumps(tally([choice])), _written(choice.ending(now))
                arguments += [encode(choice), mark_of(choice), steps, ending]
        results = self._run("settle", now, int(logged), *arguments)
        return [
            settlement[result] if isinstance(result, int) else _read(result)
            for settlement, result in zip(settlements, results, strict=True)
        ]

    def expire(self, utterance: Utterance) -> SystemSpoke | None:
        reply: SystemSpoke | None = _read(self._run("expire", *utterance[:2], utterance.deadline))
        return reply

    def revise(self, old: SystemSpoke, new: SystemSpoke, now: float) -> None:
        # The stored bytes are compared, because protobuf may write a map in any order.
        key, result = old.utterance[:2], b"changed"
        if (stored := self._stored_reply(*key)) is not None and _read(stored) == old:
            steps = json.dumps(tally([new], [old]))
            result = self._run("revise", *key, stored, encode(new), mark_of(new), steps, now)
        if result != b"ok" and self.reply(*key) != new:
            raise store.not_revised(unpaid=result == b"unpaid")

    def hand_over(self, dialogue: str, old: str, new: str) -> bool:
        return bool(self._run("hand_over", dialogue, old, new))

    def end(self, dialogue: str, success: bool | None, now: float) -> DialogueEnded:
        while True:
            record = records.dialogue_or_ending(self, dialogue)
            turns = record.ending.turns if record.ending else record.turns
            ending = record.ended(success, now)._replace(turns=turns)
            if ending == record.ending or self._run(
                "finish", dialogue, turns, _written(record.ending), *_ending(ending)
            ):
                return ending

    def restore(self, histories: Sequence[History]) -> None:
        arguments: Arguments = []
        for started, replies, ending in histories:
            active = time_of(replies[-1] if replies else started)
            arguments += [started.dialogue, encode(started), started.time, active]
            arguments += [json.dumps(tally(replies))]
            arguments += [*(_ending(ending) if ending else ("", "", "")), len(replies)]
            for reply in replies:
                arguments += [reply.utterance.turn, encode(reply), mark_of(reply)]
        self._run("restore", *arguments)

    def idle(self, since: float, limit: int) -> list[str]:
        found = self._do(lambda r: r.zrangebyscore(self._keys.open, "-inf", f"({since}", 0, limit))
        return [dialogue.decode() for dialogue in found]

    def live(self, limit: int) -> list[str]:
        found = self._do(lambda r: r.zrevrange(self._keys.open, 0, limit - 1))
        return [dialogue.decode() for dialogue in found]

    def finished(self, since: float, limit: int) -> list[Digest]:
        key, digests = self._keys.finished, []
        found = self._do(lambda r: r.zrevrangebyscore(key, "inf", f"({since}", 0, limit, True))
        for start in range(0, len(found), PAGE):
            page = dict(found[start : start + PAGE])
            for name, (began, *flags, marks) in zip(page, self._run("digests", *page), strict=True):
                success, seen = (flag and int(flag) for flag in flags)
                times = float(began or 0), page[name]
                digests.append(Digest.read(name.decode(), *times, success, seen, marks.decode()))
        return digests[::-1]

    def mark_reviewed(self, dialogue: str, now: float) -> None:
        self._run("mark_reviewed", dialogue, now)

    def ask(self, turn: ActionProposed, deadline: float, seats: Mapping[str, int]) -> str | None:
        question = f"{float(deadline)!r}\n".encode() + encode(turn)
        offered = [part for seat in seats.items() for part in seat]
        teacher: bytes | None = self._run("ask", *turn.utterance[:2], question, *offered)
        return teacher.decode() if teacher else None

    def questions(self) -> list[Question]:
        stored = (
            data.split(b"\n", 2) for data in self._do(lambda r: r.hvals(self._keys.questions))
        )
        questions = [Question(_read(turn), float(at), who.decode()) for who, at, turn in stored]
        return sorted(questions, key=lambda question: question.deadline)

    def drop_question(self, question: Question) -> None:
        heading = f"{question.teacher}\n{question.deadline!r}\n"
        self._run("drop_question", question.turn.utterance.dialogue, heading)

    def records(self, prefix: str) -> dict[str, str]:
        stored = self._hash(self._keys.records).items()
        return {name: value.decode() for name, value in stored if name.startswith(prefix)}

    def swap(self, name: str, old: str, new: str, *events: Event) -> bool:
        return bool(self._run("swap", name, old, new, *map(encode, events)))

    def budget_left(self) -> int:
        return max(0, int(self._run("budget_left")))

    def remember(self, events: Sequence[Memorable], horizon: float) -> None:
        arguments: Arguments = []
        for event in events:
            time, dialogue, turn, lesson = store.place_in_memory(event)
            arguments += [f"{turn} {dialogue}", time, int(lesson), event.revision, encode(event)]
        self._run("remember", self._replica, horizon, *arguments)

    def recall(self) -> Iterator[Memorable]:
        stored = self._do(lambda r: dict(r.hscan_iter(self._keys.memory, count=PAGE)))
        return iter(sorted(map(decode_stored, stored.values()), key=store.place_in_memory))

    def publish(self, published: PolicyPublished, weights: bytes) -> None:
        version, outdated = published.version, store.outdated(self._kept(), published.version)
        self._run("publish", self._replica, version, encode(published), weights, *outdated)

    def versions(self) -> list[PolicyPublished]:
        return sorted(map(decode_stored, self._hash(self._keys.versions).values()), reverse=True)

    def weights(self, above: int = 0, up_to: int = 2**62) -> Iterator[tuple[int, bytes]]:
        def fetch(version: int) -> Any:
            return self._do(lambda r: r.hget(self._keys.weights, str(version)))

        for version in sorted(self._kept(), reverse=True):
            if above < version <= up_to and (data := fetch(version)):
                yield version, data

    def save_notes(self, notes: Mapping[str, bytes]) -> None:
        self._run("save_notes", self._replica, *(part for note in notes.items() for part in note))

    def notes(self) -> dict[str, bytes]:
        return self._hash(self._keys.notes)

    def take_numbers(self, series: str, count: int) -> range:
        end = self._do(lambda r: r.hincrby(self._keys.counters, f"series {series}", count))
        return range(end - count, end)

    def status(self) -> Status:
        set_up, counters, still_open, budget, serving, pinned, outcomes = self._run("status")
        if not set_up:
            raise no_state()
        counts = {
            name.decode(): int(count)
            for name, count in zip(counters[::2], counters[1::2], strict=True)
        }
        return Status.of(
            counts | {"open": still_open},
            (budget or b"").decode(),
            _read(serving),
            bool(pinned),
            [outcome.startswith(b"1") for outcome in outcomes],
        )

    def _kept(self) -> list[int]:
        return [int(version) for version in self._do(lambda r: r.hkeys(self._keys.versions))]

    def _hash(self, key: str) -> dict[str, bytes]:
        return {name.decode(): value for name, value in self._do(lambda r: r.hgetall(key)).items()}


def _read(data: bytes | None) -> Any:
    return decode_stored(data) if data else None


def _written(event: Event | None) -> bytes:
    return encode(event) if event else b""


def _ending(ending: DialogueEnded) -> tuple[bytes, float, int | str]:
    return encode(ending), ending.time, "" if ending.success is None else int(ending.success)
