"""Runs the services on a turn's path, in order, on the event loop."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import pairwise

from codriver.errors import Unavailable
from codriver.messaging.batcher import Posted
from codriver.messaging.bus import BATCH, Consumer
from codriver.messaging.embedded.bus import EmbeddedBus

log = logging.getLogger(__name__)


class Scheduler:
    """The services share one transaction, and replies go out only once it is committed.

    So no crash can fall between two of them, and each hands its results straight to the next. The
    reply that is logged holds all that they added.
    """

    def __init__(self, bus: EmbeddedBus, consumers: Sequence[Consumer], delivery: Consumer) -> None:
        self._bus, self._consumers, self._delivery = bus, consumers, delivery
        self._loop = asyncio.get_running_loop()
        self.healthy = self._due = self._stopped = False
        bus.on_news, bus.batcher.send = self.wake, self.run
        for consumer, following in pairwise(consumers):
            consumer.onward = following.deal_with

    def wake(self) -> None:
        """Any thread may call this."""
        if not self._due:
            self._due = True
            self._loop.call_soon_threadsafe(self.run)

    def stop(self) -> None:
        self._stopped = self._due = True

    def run(self, posted: Sequence[Posted] = ()) -> None:
        if self._stopped:
            return
        self._due = True  # What is published meanwhile is dealt with in this run.
        try:
            with self._bus.database:
                if posted:
                    self._bus.publish_posted(posted)
                batches = [consumer.step() for consumer in self._consumers]
                self._due = False  # No other thread can publish while this holds the database.
            batches.append(self._delivery.step())
        except Unavailable as error:
            if self.healthy:
                log.error("%s", error)
            self.healthy = self._due = False
            for _, failed in posted:
                failed()
            return
        self._bus.database.probe()
        self.healthy = not self._bus.database.failing
        if max(batches) == BATCH:
            self.wake()  # A backlog is taken a batch at a time, with requests in between.
