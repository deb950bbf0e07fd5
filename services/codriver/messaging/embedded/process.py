"""The one process of `serve`: its bus and store, its background work and its health."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from codriver.messaging.bus import Consumer
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.messaging.embedded.scheduler import Scheduler
from codriver.serving.workers import Job, Worker, stop_all
from codriver.storage.sqlite.group_commit import GroupCommit
from codriver.storage.sqlite.store import SqliteStore
from codriver.storage.sqlite.wal import WriteAheadLog

# A turn lets go of the interpreter at each query. While the learner reads its memory after a
# restart, each of those would by default cost 5 ms.
SWITCH_INTERVAL = 0.0002


class EmbeddedProcess:
    scheduler: Scheduler

    def __init__(self, wal: WriteAheadLog, turn_deadline: float) -> None:
        self.bus, self.commits = EmbeddedBus(wal.database), GroupCommit(wal, turn_deadline)
        self.store = SqliteStore(self.bus)
        self.workers = [
            Worker("syncer", self.commits.step),
            Worker("checkpointer", wal.checkpoint, pause=0.05),
        ]
        self.learning: list[Worker] = []  # Whose faults stop learning, and no turn.
        self.jobs: dict[Job, float] = {}  # For the event loop, with the seconds between two runs.
        self.idle: Callable[[], str] = lambda: ""  # Why a healthy learner is not learning.
        self.finish: Callable[[], object] = lambda: None  # Once the workers have stopped.

    @asynccontextmanager
    async def working(
        self, consumers: Sequence[Consumer], delivery: Consumer
    ) -> AsyncIterator[None]:
        self.scheduler = Scheduler(self.bus, consumers, delivery)
        self.scheduler.run()  # Whatever was in flight when the last run ended.
        self.jobs[Job("scheduler", self.scheduler.wake)] = 1.0  # Retries after a fault.
        workers = [*self.workers, *self.learning]
        sys.setswitchinterval(SWITCH_INTERVAL)
        for worker in workers:
            worker.start()
        tasks = [asyncio.create_task(job.every(seconds)) for job, seconds in self.jobs.items()]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self.scheduler.stop()
            if stop_all(workers):
                self.finish()

    def not_learning(self) -> str:
        troubles = [worker.trouble for worker in self.learning if worker.trouble]
        return "; ".join(troubles) or self.idle()

    def ready(self) -> bool:
        database = self.bus.database
        failing = database.failing or database.broken or self.commits.overdue
        return self.scheduler.healthy and not failing

    answering = ready

    def alive(self) -> bool:
        stuck = any(worker.stuck for worker in (*self.workers, *self.learning))
        return not (self.bus.database.broken or stuck)
