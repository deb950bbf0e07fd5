"""Puts a log of any size in order, in a scratch database that is deleted when it is closed."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import TypeVar, get_args

from codriver.dialogue.events import (
    DialogueEnded,
    DialogueStarted,
    Event,
    SystemSpoke,
    dialogue_of,
    time_of,
)
from codriver.messaging import codec
from codriver.storage.ports import History, Log, Part

Kind = TypeVar("Kind", bound=Event)
PART_KINDS = [codec.KINDS[kind] for kind in get_args(Part)]


class SortedLog:
    def __init__(self, stamped: Iterable[tuple[float, Event]]) -> None:
        """Each event comes with a stamp that says where it belongs."""
        self._sql = sqlite3.connect("")
        self._sql.execute("CREATE TABLE log (stamp, kind, dialogue, time, event)")
        rows = (
            (at, codec.KINDS[type(event)], dialogue_of(event), time_of(event), codec.encode(event))
            for at, event in stamped
        )
        self.size = self._sql.executemany("INSERT INTO log VALUES (?, ?, ?, ?, ?)", rows).rowcount

    def events(self) -> Iterator[Event]:
        rows = self._sql.execute("SELECT event FROM log ORDER BY stamp, time, rowid")
        return (codec.decode(data) for (data,) in rows)

    def copy_to(self, log: Log, without: tuple[type[Event], ...] = ()) -> None:
        events = (event for event in self.events() if not isinstance(event, without))
        while batch := list(islice(events, 1_000)):
            log.publish(batch)

    def pages(self, kind: type[Kind], size: int) -> Iterator[list[bytes]]:
        """The events of one kind, encoded, oldest first."""
        query = "SELECT event FROM log WHERE kind = ? ORDER BY time, event"
        rows = self._sql.execute(query, [codec.KINDS[kind]])
        while page := rows.fetchmany(size):
            yield [data for (data,) in page]

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        """Oldest first."""
        return [codec.decode_stored(data) for page in self.pages(kind, 1_000) for data in page]

    def dialogues(self) -> int:
        query = "SELECT count(DISTINCT dialogue) FROM log WHERE kind IN (?, ?, ?)"
        return int(self._sql.execute(query, PART_KINDS).fetchone()[0])

    def histories(self) -> Iterator[History]:
        """Each dialogue at its last revision, in the order of their last events.

        Neither the order of the log nor a repeat in it makes any difference.
        """
        rows = self._sql.execute(
            """SELECT dialogue, event FROM log WHERE kind IN (?, ?, ?)
               ORDER BY max(time) OVER (PARTITION BY dialogue), dialogue""",
            PART_KINDS,
        )
        for _, parts in groupby(rows, itemgetter(0)):
            yield _history([codec.decode(data) for _, data in parts])

    def close(self) -> None:
        self._sql.close()


def _history(events: list[Event]) -> History:
    started = DialogueStarted(dialogue_of(events[0]), min(map(time_of, events)), "")
    replies: dict[int, SystemSpoke] = {}
    ending = None
    for event in sorted(events, key=lambda event: getattr(event, "revision", 0)):
        if isinstance(event, SystemSpoke):
            replies[event.utterance.turn] = event
        elif isinstance(event, DialogueEnded):
            ending = event
        elif isinstance(event, DialogueStarted):
            started = event
    if ending is None and replies:
        ending = (last := replies[max(replies)]).ending(last.utterance.time)
    return History(started, [replies[turn] for turn in sorted(replies)], ending)
