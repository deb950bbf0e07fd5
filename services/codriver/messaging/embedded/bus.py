"""The bus as one table. Its order is that of publishing, and nothing is ever deleted.

The end of the log and the groups' places in it are also kept in memory, so that a consumer that
keeps up neither queries nor decodes. A rollback drops that copy.
"""

import threading
from collections.abc import Callable, Iterator, Sequence

from codriver.dialogue.events import Event
from codriver.messaging import codec
from codriver.messaging.bus import Kinds, Wanted
from codriver.storage.ports import all_intact
from codriver.storage.sqlite.database import Database

RECENT, STRIDE = 1_024, 512
Posted = tuple[Event, Callable[[], object]]


class EmbeddedBus:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.subscriptions: list[EmbeddedSubscription] = []
        #: With a scheduler, posted events wait in `posted` for its transaction.
        self.wake_scheduler: Callable[[], None] | None = None
        self.posted: list[Posted] = []
        self._recent: dict[int, Event] = {}
        self._head: int | None = None
        self._cursors: dict[str, int] = {}
        database.on_rollback = self._forget

    def publish(self, events: Sequence[Event]) -> None:
        rows = [(codec.KINDS[type(event)], codec.encode(event)) for event in events]
        with self.database.lock:
            position = self.head()
            self.database.run_for_each("INSERT INTO log (kind, event) VALUES (?, ?)", rows)
            for event in events:
                self._recent[position := position + 1] = event
                self._recent.pop(position - RECENT, None)
            self._head = position
        # Now and then all are woken, or one that gets no events would have the whole log to skip.
        kinds = codec.KINDS.keys() if position % STRIDE < len(events) else set(map(type, events))
        for subscription in self.subscriptions:
            if not (subscription.news.is_set() or kinds.isdisjoint(subscription.kinds)):
                subscription.news.set()
        if self.wake_scheduler:
            self.wake_scheduler()

    def post(self, event: Event, failed: Callable[[], object], crowd: int) -> None:
        if self.wake_scheduler is None:
            self.publish([event])
        else:
            self.posted.append((event, failed))
            self.wake_scheduler()

    def subscribe(
        self, group: str | None, kinds: Kinds, wanted: Wanted | None = None
    ) -> "EmbeddedSubscription":
        self.subscriptions.append(subscription := EmbeddedSubscription(self, group, kinds))
        return subscription

    def _forget(self) -> None:
        self._recent, self._head, self._cursors = {}, None, {}
        for subscription in self.subscriptions:  # What they had dealt with may be waiting again.
            subscription.news.set()

    def head(self) -> int:
        with self.database.lock:
            if self._head is None:
                self._head = self.database.run("SELECT ifnull(max(position), 0) FROM log")[0][0]
            return self._head

    def cursor(self, group: str) -> int:
        with self.database.lock:
            if group not in self._cursors:
                rows = self.database.run("SELECT position FROM cursors WHERE name = ?", group)
                self._cursors[group] = rows[0][0] if rows else 0
            return self._cursors[group]

    def move_cursor(self, group: str, position: int) -> None:
        with self.database.unhurried():
            self.database.run("REPLACE INTO cursors VALUES (?, ?)", group, position)
            self._cursors[group] = position

    def read(self, after: int, kinds: Kinds, limit: int) -> tuple[list[Event], int]:
        """Events of these kinds, and the position that has been read up to."""
        events: list[Event] = []
        with self.database.lock:
            if after + 1 in self._recent or after >= self.head():
                while len(events) < limit and (event := self._recent.get(after + 1)):
                    after += 1
                    if type(event) in kinds:
                        events.append(event)
                return events, after
            head = self.head()
            rows = self.database.run(
                f"""SELECT position, event FROM log WHERE position > ? AND position <= ?
                    AND {_is_one_of(kinds)} ORDER BY position LIMIT ?""",
                *(after, head, limit),
            )
        named = ((f"the log's entry {position}", data) for position, data in rows)
        return [*all_intact(named, tuple(kinds))], rows[-1][0] if len(rows) == limit else head

    def everything(self) -> Iterator[Event]:
        position, head = 0, self.head()
        while position < head:
            events, position = self.read(position, codec.KINDS, 1_000)
            yield from events


class EmbeddedSubscription:
    def __init__(self, bus: EmbeddedBus, group: str | None, kinds: Kinds) -> None:
        self.kinds = frozenset(kinds)
        self.news = threading.Event()  # Clear only while there is certainly nothing to poll.
        self.news.set()
        self._bus = bus
        self._group = group
        self._position = bus.head()  # Used only with no group; a group's is in the database.
        self._polled: int | None = None

    def poll(self, timeout: float, limit: int) -> list[Event]:
        if self._polled is None and not (
            self.news.wait(timeout) if timeout else self.news.is_set()
        ):
            return []
        self.news.clear()
        self._polled = self._committed()  # Until the commit, every poll looks at the log.
        events, self._polled = self._bus.read(self._polled, self.kinds, limit)
        if self._polled < self._bus.head():
            self.news.set()
        return events

    def commit(self) -> None:
        if self._polled is None:
            return
        if self._group is not None:
            self._bus.move_cursor(self._group, self._polled)
        self._position, self._polled = self._polled, None

    def lag(self) -> int:
        query = f"SELECT count(*) FROM log WHERE position > ? AND {_is_one_of(self.kinds)}"
        return int(self._bus.database.run(query, self._committed())[0][0])

    def close(self) -> None:
        self._bus.subscriptions.remove(self)

    def _committed(self) -> int:
        return self._position if self._group is None else self._bus.cursor(self._group)


def _is_one_of(kinds: Kinds) -> str:
    if len(kinds) == len(codec.KINDS):  # An entry whose kind is damaged is then read all the same.
        return "true"
    return f"kind IN ({', '.join(repr(codec.KINDS[kind]) for kind in kinds)})"
