"""Wires all the services to the embedded bus and SQLite. This is `codriver serve`."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial

from codriver.cli.doors import Doors
from codriver.cli.parts import Kit, Parts, load_kit
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.messaging.embedded.scheduler import Scheduler
from codriver.serving.workers import GRACE, Job, Worker
from codriver.settings import SERVICES, Settings
from codriver.storage import records
from codriver.storage.data_folder import DataFolder, Listening, Tokens
from codriver.storage.sqlite.group_commit import GroupCommit
from codriver.storage.sqlite.opening import opened
from codriver.storage.sqlite.store import SqliteStore
from codriver.storage.sqlite.wal import WriteAheadLog
from codriver.teacher.service import TICK

# A turn lets go of the interpreter at each query. While the learner reads its memory after a
# restart, each of those would by default cost 5 ms.
SWITCH_INTERVAL = 0.0002
LEARNER_PATIENCE = 60.0


class System(Parts):
    bus: EmbeddedBus
    listening: Listening  # These two are set once it is served.
    tokens: Tokens

    def __init__(self, settings: Settings, kit: Kit, wal: WriteAheadLog) -> None:
        store = SqliteStore(bus := EmbeddedBus(wal.database))
        super().__init__(settings, kit, bus, store, lambda: "for good")
        records.bind_domain(store, records.describe(kit.task, settings.domain))
        records.log_old_pin(store)
        hops = [self.tracker.consumer, self.policy.consumer, self.teacher.consumer]
        self.scheduler = Scheduler(bus, hops, self.turn_client.consumer)
        self.commits = GroupCommit(wal, settings.turn_deadline)
        self.turn_client.unsynced = self.commits.waiting
        self._learning = [
            Worker("learner", self.learner.step),
            Worker("weight loader", partial(self.policy.loader.step, 0.1)),
        ]
        self._workers = [
            Worker("syncer", self.commits.step),
            *self._learning,
            Worker("checkpointer", wal.checkpoint, pause=0.05),
            self.turn_client.sweeper(),
        ]

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        sys.setswitchinterval(SWITCH_INTERVAL)
        self.scheduler.run()  # Whatever was in flight when the last run ended.
        for worker in self._workers:
            worker.start()
        jobs = [
            asyncio.create_task(Job("teacher", self.teacher.tick).every(TICK)),
            asyncio.create_task(
                Job("scheduler", self.scheduler.wake).every(1.0)
            ),  # Retries after a fault.
        ]
        try:
            yield
        finally:
            for job in jobs:
                job.cancel()
            self.scheduler.stop()
            for worker in self._workers:
                worker.stop()
            if all(worker.join(GRACE) for worker in self._workers):
                self.learner.close()

    async def learning(self) -> None:
        give_up = time.monotonic() + LEARNER_PATIENCE
        while self.learner.learner is None and time.monotonic() < give_up:
            await asyncio.sleep(0.02)

    def not_learning(self) -> str:
        troubles = [worker.trouble for worker in self._learning if worker.trouble]
        return "; ".join(troubles) or self.learner.idle

    def ready(self) -> bool:
        database = self.bus.database
        failing = database.failing or database.broken or self.commits.overdue
        return self.scheduler.healthy and not failing

    answering = ready

    def alive(self) -> bool:
        return not self.bus.database.broken and not any(worker.stuck for worker in self._workers)

    def banner(self) -> str:
        settings, status = self.settings, self.store.status()
        return (
            f"codriver is serving {len(self.task.domain.items):,} items from {settings.data}\n"
            f"{self.listening.banner(settings, to_terminal=sys.stdout.isatty())}\n"
            f"  Teacher  {settings.teacher}, with {status.budget_left:,} turns left\n"
            f"  Policy   version {status.policy_version}{', pinned' if status.pinned else ''}"
        )


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[System]:
    """Every setting is checked, and the ports are bound, before the data folder is touched."""
    kit, folder = load_kit(settings, SERVICES), DataFolder(settings.data)
    async with AsyncExitStack() as stack:
        doors = Doors(settings, SERVICES, stack)
        database = stack.enter_context(opened(folder))
        system = System(settings, kit, stack.enter_context(closing(WriteAheadLog(database))))
        system.tokens = folder.tokens(settings.api_token, settings.teacher_token)
        await stack.enter_async_context(system.working())
        if not settings.fallback:  # Or the first callers would spend the budget on version 0.
            await system.learning()
        doors.synced = system.commits.wait
        await doors.open(system, system.tokens, system)
        stack.callback(setattr, system.teacher, "dismissed", True)
        system.listening = doors.listening
        folder.announce(system.listening)
        yield system
