"""Puts back into Redis what the log has and it lacks. What it has already is left as it is."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

from google.protobuf.message import DecodeError

from codriver import limits
from codriver.dialogue.events import (
    BudgetSet,
    DialogueEnded,
    DialogueStarted,
    Event,
    LoginRevoked,
    PolicyPinned,
    PolicyPublished,
    SystemSpoke,
    logged_at,
    time_of,
)
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.storage import budget, logins, pins, records
from codriver.storage.damage import intact, set_aside
from codriver.storage.ports import Part
from codriver.storage.redis.keyspace import Arguments, Keyspace
from codriver.storage.redis.store import MISSING, RedisStore, part_name, replacement
from codriver.v1 import events_pb2

# Endings come after replies, because they evict dialogues, whose replies then no longer count.
PARTS = (DialogueStarted, SystemSpoke, DialogueEnded)
REPAIRED = (LoginRevoked, BudgetSet, PolicyPinned, PolicyPublished, *PARTS)
Place = tuple[str, str]  # Of a part in Redis: its field, and its dialogue.


class Repair:
    def __init__(self, keyspace: Keyspace) -> None:
        self._run, self._store = keyspace.run, RedisStore(keyspace)

    def put_back(self, kind: type[Event], page: Sequence[bytes]) -> int:
        """Takes events of one kind, in any order. Returns how many Redis lacked."""
        if kind in PARTS:
            return self._put_parts(kind, page)
        events = [event for data in page for event in _read(data, kind)]
        if kind is LoginRevoked:
            return sum(logins.revoke_again(self._store, revoked) for revoked in events)
        latest = max(events, key=None if kind is PolicyPublished else time_of, default=None)
        return int(bool(latest and self._put_latest(latest)))

    def _put_latest(self, event: BudgetSet | PolicyPinned | PolicyPublished) -> Any:
        if isinstance(event, PolicyPublished):
            return self._run("put_newest_version", event.version, codec.encode(event))
        if isinstance(event, BudgetSet):
            return self._run("put_budget", budget.budget_record(event), event.time)
        version = codec.encode(event.published) if event.published else b"", pins.weights_of(event)
        return self._run("put_pin", event.version or "", event.time, codec.encode(event), *version)

    def _put_parts(self, kind: type[Event], page: Sequence[bytes]) -> int:
        """Nearly always Redis has the very same bytes, so those are not decoded."""
        placed = [(place, data) for data in page if (place := _place(data, kind))]
        total, changed = 0, True
        while changed:
            stored = self._run("parts", *(word for place, _ in placed for word in place))
            lacking: dict[Place, tuple[bytes, Part | None, Part]] = {}
            for (place, data), old in zip(placed, stored, strict=True):
                for event in _read(data, kind) if old not in (None, data) else ():
                    had = intact(old, kind, part_name(*place)) if old != MISSING else None
                    if _supersedes(event, lacking[place][2] if place in lacking else had):
                        lacking[place] = old, had, event
            if not lacking:
                break
            arguments: Arguments = []
            for old, had, event in lacking.values():
                arguments += replacement(event, old, had)
                if isinstance(event, DialogueStarted):
                    records.continue_series(self._store, event)
            put, changed = self._run("put_parts", *arguments)
            total += put
        return total


def _place(data: bytes, kind: type[Event]) -> Place | None:
    try:
        message = events_pb2.Event.FromString(data)
    except DecodeError:
        return None  # Whoever consumes its topic sets it aside.
    if message.WhichOneof("kind") != codec.KINDS[kind]:
        return None
    if kind is SystemSpoke:
        return str(message.system_spoke.utterance.turn), message.system_spoke.utterance.dialogue
    field = "started" if kind is DialogueStarted else "ending"
    return field, getattr(message, codec.KINDS[kind]).dialogue


def _read(data: bytes, kind: type[Event]) -> list[Any]:
    try:
        event = codec.decode_as(data, kind)
        # Redis would refuse such an event at each attempt, and so never be used again.
        turn = event.utterance.turn if isinstance(event, SystemSpoke) else 1
        if not (isfinite(logged_at(event)) and 1 <= turn <= limits.LIVE_TURNS):
            raise BadInput("its time or its turn is impossible")
    except BadInput as error:
        set_aside(f"a {kind.__name__} in the log: {error}")
        return []
    return [event]


def _supersedes(new: Part, old: Any) -> bool:
    if old is None:
        return True
    if isinstance(new, DialogueStarted):
        return bool(new.text and not old.text)  # The old one was a blank.
    return bool(new.revision > old.revision)
