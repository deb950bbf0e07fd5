"""The bus that services talk over, and the loop that binds a handler to it."""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any, Protocol

from codriver.dialogue.events import Event, Kinds, dialogue_of
from codriver.errors import Unavailable
from codriver.serving import metrics
from codriver.storage.damage import set_aside
from codriver.storage.ports import Log

Handler = Callable[[Sequence[Any]], Sequence[Event]]
Wanted = Callable[[str], bool]  # Of a dialogue's id.
BATCH = 256


class Subscription(Protocol):
    def poll(self, timeout: float, limit: int) -> list[Event]:
        """Events after the last commit, waiting up to `timeout` seconds for the first."""

    def commit(self) -> None:
        """The events last polled are dealt with, and need not come again."""

    def lag(self) -> int:
        """How many events are waiting. Any thread may ask."""

    def close(self) -> None: ...


class Bus(Log, Protocol):
    def post(self, event: Event, failed: Callable[[], object], crowd: int) -> None:
        """Publish from the event loop, without waiting. `failed` may be called from any thread.

        `crowd` is how many other turns are under way. The more, the longer it may wait for company.
        """

    def subscribe(
        self, group: str | None, kinds: Kinds, wanted: Wanted | None = None
    ) -> Subscription:
        """A group's members share its events, and resume where it left off.

        With no group, every new event comes. Those that are not `wanted` may be left out.
        """


class Consumer:
    """Polls, handles, publishes and only then commits, so that delivery is at least once."""

    def __init__(
        self,
        bus: Bus,
        group: str | None,
        kinds: Kinds,
        handle: Handler,
        wanted: Wanted | None = None,
    ) -> None:
        #: What takes the handler's results.
        self.onward: Callable[[Sequence[Event]], None] = lambda events: bus.publish(events)
        self._subscription = bus.subscribe(group, kinds, wanted)
        self._handle = handle
        if group is not None:
            metrics.CONSUMER_LAG.labels(group).set_function(self.lag)

    def lag(self) -> float:
        try:
            return self._subscription.lag()
        except Unavailable:
            return nan

    def close(self) -> None:
        self._subscription.close()

    def step(self, timeout: float = 0.0) -> int:
        """Deal with one batch, and return its size."""
        events = self._subscription.poll(timeout, BATCH)
        if events:
            self.deal_with(events)
        self._subscription.commit()
        return len(events)

    def deal_with(self, events: Sequence[Event]) -> None:
        """An event that breaks its handler stays in the log, but must not block the others."""
        try:
            if results := self._handle(events):
                self.onward(results)
        except Unavailable:
            raise  # Not the event's fault: it will come again.
        except Exception:
            if len(events) == 1:
                kind = type(events[0]).__name__
                set_aside(f"a {kind} that could not be handled", dialogue_of(events[0]))
                return
            for event in events:
                self.deal_with([event])
