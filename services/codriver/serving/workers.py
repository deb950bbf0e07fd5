"""Work that repeats in the background: on a thread of its own, or on the event loop."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence

from codriver.errors import Unavailable

log = logging.getLogger(__name__)
PAUSE_AFTER_FAULT = 0.25
LATE_AFTER, STUCK_AFTER = 30.0, 120.0  # Seconds in one step: no longer well, and worth a restart.
GRACE = 5.0  # Seconds that a step in hand gets when its process stops.


class Job:
    """A step that is tried again whatever goes wrong. A lasting fault is reported once."""

    def __init__(self, name: str, step: Callable[[], object]) -> None:
        self.name, self._step = name, step
        self.fault, self._more = "", False  # Why the last attempt failed, if it did.
        self._returned = time.monotonic()

    @property
    def healthy(self) -> bool:
        return not self.fault

    @property
    def stuck(self) -> bool:
        return time.monotonic() - self._returned > STUCK_AFTER

    @property
    def trouble(self) -> str:
        """Why its work is not getting done, if it is not."""
        late = time.monotonic() - self._returned > LATE_AFTER
        problem = f"the {self.name} has not finished a step in {LATE_AFTER:g} s"
        return problem if late else self.fault

    def attempt(self) -> bool:
        try:
            self._more = self._step() is True
        except Unavailable as error:
            if self.healthy:
                log.warning("the %s is waiting: %s", self.name, error)
            self.fault = f"the {self.name} is waiting"
        except Exception as error:
            if self.fault != (fault := f"the {self.name} fails with {type(error).__name__}"):
                log.exception("the %s failed, and will try again", self.name)
            self.fault = fault
        else:
            if not self.healthy:
                log.warning("the %s is working again", self.name)
            self.fault = ""
        self._returned = time.monotonic()
        return self.healthy

    async def every(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            self.attempt()


class Worker(Job, threading.Thread):
    """A thread that calls `step` over and over, with a pause unless it returns True.

    A step should return within a second or so.
    """

    def __init__(self, name: str, step: Callable[[], object], pause: float = 0.0) -> None:
        threading.Thread.__init__(self, daemon=True)
        Job.__init__(self, name, step)
        self._pause, self._stopping = pause, threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            if not self.attempt():
                self._stopping.wait(PAUSE_AFTER_FAULT)
            elif self._pause and not self._more:
                self._stopping.wait(self._pause)


def stop_all(workers: Sequence[Worker], patience: float = GRACE) -> bool:
    """Whether all of them stopped in time."""
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.join(patience)
    return not any(worker.is_alive() for worker in workers)
