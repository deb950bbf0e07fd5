"""The bus that services talk over, and the loop that binds a handler to it."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol

from codriver.dialogue.events import Event
from codriver.errors import Unavailable

log = logging.getLogger(__name__)
Kinds = Collection[type[Event]]
Handler = Callable[[Sequence[Any]], Sequence[Event]]
BATCH = 256


class Subscription(Protocol):
    def poll(self, timeout: float, limit: int) -> list[Event]:
        """Events after the last commit, waiting up to `timeout` seconds for the first."""

    def commit(self) -> None:
        """The events last polled are dealt with, and will not come again."""


class Bus(Protocol):
    def publish(self, events: Sequence[Event]) -> None:
        """On return, the events outlive this process."""

    def subscribe(self, group: str | None, kinds: Kinds) -> Subscription:
        """A group resumes where it left off. With no group, only new events come."""


class Consumer:
    """Polls, handles, publishes and only then commits, so that delivery is at least once."""

    def __init__(self, bus: Bus, group: str | None, kinds: Kinds, handle: Handler) -> None:
        self.set_aside = 0
        self._bus = bus
        self._subscription = bus.subscribe(group, kinds)
        self._handle = handle

    def step(self, timeout: float = 0.0) -> int:
        """Deal with one batch, and return its size."""
        events = self._subscription.poll(timeout, BATCH)
        if events and (results := self._results(events)):
            self._bus.publish(results)
        self._subscription.commit()
        return len(events)

    def _results(self, events: list[Event]) -> Sequence[Event]:
        """An event that breaks its handler stays in the log, but must not block the others."""
        try:
            return self._handle(events)
        except Unavailable:
            raise  # Not the event's fault: it will come again.
        except Exception:
            if len(events) > 1:
                return [result for event in events for result in self._results([event])]
            self.set_aside += 1
            log.exception("set aside a %s that could not be handled", type(events[0]).__name__)
            return []
