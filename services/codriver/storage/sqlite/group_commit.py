"""Lets responses wait until what has been committed is on the disk. They share each sync."""

import asyncio
import threading
from collections import deque

from codriver.errors import Unavailable
from codriver.storage.sqlite.wal import WriteAheadLog

IDLE_WAIT = 0.1


class GroupCommit:
    def __init__(self, wal: WriteAheadLog, patience: float) -> None:
        self._wal, self._database, self._patience = wal, wal.database, patience
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[tuple[int, asyncio.Future[str]]] = deque()
        self._wanted = threading.Event()
        self._synced = -1  # A process that was killed may have left commits that are not synced.
        self.overdue = False

    async def wait(self) -> None:
        """Raises Unavailable if the disk fails, or takes more than `patience` seconds."""
        if (written := self._database.written) <= self._synced:
            return
        self._waiting.append((written, done := self._loop.create_future()))
        self._wanted.set()
        try:
            async with asyncio.timeout(self._patience):
                problem = await done
        except TimeoutError:
            self.overdue = True
            problem = f"the disk has not synced within {self._patience:g} s; send the request again"
        if problem:
            raise Unavailable(problem)

    def waiting(self) -> int:
        return len(self._waiting)

    def step(self) -> None:
        """On a thread of its own, so that the next turns are worked out while the disk is busy."""
        if not self._wanted.wait(IDLE_WAIT):
            return
        self._wanted.clear()
        problem, covered = "", self._database.written
        try:
            if covered > self._synced:
                self._synced = covered = self._wal.sync()
        except Unavailable as error:
            problem = str(error)
        self._loop.call_soon_threadsafe(self._release, covered, problem)

    def _release(self, covered: int, problem: str) -> None:
        self.overdue = False
        while self._waiting and self._waiting[0][0] <= covered:
            if not (done := self._waiting.popleft()[1]).done():
                done.set_result(problem)
