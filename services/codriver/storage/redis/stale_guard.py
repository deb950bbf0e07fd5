"""Keeps a process from using a Redis that may have gone back in time, until it has been checked."""

import threading
import time
from collections.abc import Callable

from codriver.errors import Unavailable

PATIENCE = 2.0  # Seconds after a break for which requests wait. Later ones are refused at once.


class Interrupted(Unavailable):
    """The connection has broken, or Redis has lost a write. Another attempt may well work."""


class StaleGuard:
    """It admits all until a process asks for its first check."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._guarded = False
        self._breaks = self._checked = 0  # How many there have been, and how many were checked.
        self._checking: tuple[int, int] | None = None  # A thread, and the breaks as it began.
        self._suspected_at, self._problem = 0.0, ""

    @property
    def is_verified(self) -> bool:
        return self._checked == self._breaks

    def suspect(self) -> None:
        with self._changed:
            if self._guarded:
                if self.is_verified:
                    self._suspected_at, self._problem = time.monotonic(), ""
                self._breaks += 1
                self._changed.notify_all()

    def admits(self) -> bool:
        """A check has Redis to itself, but only while nothing breaks."""
        return self.is_verified or self._checking == (threading.get_ident(), self._breaks)

    def wait_until_verified(self) -> None:
        if self.admits():
            return
        with self._changed:
            if self._checking and self._checking[0] == threading.get_ident():
                raise Interrupted("Redis was interrupted while it was compared with the log")
            left = self._suspected_at + PATIENCE - time.monotonic()
            self._changed.wait_for(lambda: self.is_verified or self._problem, left)
            if not self.is_verified:
                raise Unavailable(self._problem or "Redis is being compared with the log")

    def wait_until_suspect(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self.is_verified, timeout)

    def check(self, catch_up: Callable[[], object]) -> None:
        """Redis is verified if `catch_up` gets through. Only one thread may call this."""
        self._guarded = True
        try:
            # A new connection may find that a write is lost, so there can be two breaks in a row.
            for last in (False, False, True):
                self._checking = threading.get_ident(), (breaks := self._breaks)
                try:
                    catch_up()
                except Interrupted:
                    if last:
                        raise
                else:
                    self._checked = breaks
                    return
        except Unavailable as error:
            self._problem = str(error)
            raise
        finally:
            with self._changed:
                self._checking = None
                self._changed.notify_all()
