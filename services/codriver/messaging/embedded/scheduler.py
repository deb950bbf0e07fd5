"""Runs the services on a turn's path, in order, on the event loop."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import pairwise

from codriver.errors import Unavailable
from codriver.messaging.bus import BATCH, Consumer
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.serving.workers import on_loop

log = logging.getLogger(__name__)
# gRPC lets in one request at a time, so under load each turn would be a batch of its own. After
# many such batches a run waits for company, and runs go on waiting while they find enough.
LONE_RUNS, GATHERING, COMPANY, MOST_CREDIT = 250, 0.002, 3, 20


class Scheduler:
    """A turn's hops share one transaction, and replies go out only once it is committed.

    So no crash can fall between two hops, and each hands its results straight to the next. The
    reply that is logged holds all that they added.
    """

    def __init__(self, bus: EmbeddedBus, hops: Sequence[Consumer], delivery: Consumer) -> None:
        self.healthy = False
        self._bus = bus
        self._hops = hops
        self._delivery = delivery
        self._loop = asyncio.get_running_loop()
        self._due = False
        self._stopped = False
        self._lone_runs = self._credit = 0
        bus.wake_scheduler = self.wake
        for hop, following in pairwise(hops):
            hop.onward = following.deal_with

    def wake(self) -> None:
        """Any thread may call this."""
        if not self._due:
            self._due = True
            soon = self._loop.call_soon if on_loop(self._loop) else self._loop.call_soon_threadsafe
            soon(self._gather)

    def _gather(self) -> None:
        if not self._bus.posted:
            self.run()
        elif self._lone_runs >= LONE_RUNS:
            self._loop.call_later(GATHERING, self._gathered)
        else:
            self._lone_runs = self._lone_runs + 1 if len(self._bus.posted) == 1 else 0
            self.run()

    def _gathered(self) -> None:
        self._credit = min(self._credit + len(self._bus.posted) - COMPANY, MOST_CREDIT)
        if self._credit < 0:
            self._lone_runs = self._credit = 0
        self.run()

    def stop(self) -> None:
        self._stopped = self._due = True

    def run(self) -> None:
        if self._stopped:
            return
        posted, self._bus.posted = self._bus.posted, []
        try:
            with self._bus.database:
                if posted:
                    self._bus.publish([event for event, _ in posted])
                batches = [hop.step() for hop in self._hops]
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
