"""The bus on the SQLite log."""

import threading
from collections.abc import Callable, Sequence

from codriver.dialogue.events import Event, Kinds
from codriver.messaging import codec
from codriver.messaging.batcher import Batcher, Posted
from codriver.messaging.bus import Wanted
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.log import EventLog

STRIDE = 512
# gRPC lets in one request at a time, so under load each turn would be a transaction of its own.
WAIT_PER_TURN, LONGEST_WAIT = 0.002, 0.004


class EmbeddedBus(EventLog):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.subscriptions: list[EmbeddedSubscription] = []
        #: A scheduler replaces both, so that posted turns are logged in its transaction.
        self.batcher = Batcher(self.publish_posted, WAIT_PER_TURN, LONGEST_WAIT)
        self.on_news: Callable[[], None] = lambda: None
        self.post = self.batcher.add

    def publish_posted(self, posted: Sequence[Posted]) -> None:
        self.publish([event for event, _ in posted])

    def published(self, events: Sequence[Event], head: int) -> None:
        # Now and then all are woken, or one that gets no events would have the whole log to skip.
        kinds = codec.KINDS.keys() if head % STRIDE < len(events) else set(map(type, events))
        for subscription in self.subscriptions:
            if not (subscription.news.is_set() or kinds.isdisjoint(subscription.kinds)):
                subscription.news.set()
        self.on_news()

    def subscribe(
        self, group: str | None, kinds: Kinds, wanted: Wanted | None = None
    ) -> "EmbeddedSubscription":
        self.subscriptions.append(subscription := EmbeddedSubscription(self, group, kinds))
        return subscription

    def forget(self) -> None:
        super().forget()
        for subscription in self.subscriptions:  # What they had dealt with may be waiting again.
            subscription.news.set()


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
        return self._bus.count(self._committed(), self.kinds)

    def close(self) -> None:
        self._bus.subscriptions.remove(self)

    def _committed(self) -> int:
        return self._position if self._group is None else self._bus.cursor(self._group)
