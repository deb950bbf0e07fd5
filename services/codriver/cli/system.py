"""Wires the services to the embedded bus and SQLite. This is `codriver serve`."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path

from codriver.dialogue.domain import load_domain
from codriver.dialogue.events import BudgetSet
from codriver.dialogue.strategies import strategy_named
from codriver.dialogue.task import Task, make_task
from codriver.errors import Expired, Unavailable
from codriver.gateway.gateway import Gateway
from codriver.gateway.http import http_app
from codriver.gateway.service import GatewayService
from codriver.learner.service import Course, LearnerService
from codriver.models.catalog import teacher_named
from codriver.models.rules import RulePolicy
from codriver.models.student import Student
from codriver.policy.service import PolicyService
from codriver.runtime.data_folder import DataFolder, Listening, Purpose
from codriver.runtime.embedded.bus import EmbeddedBus
from codriver.runtime.embedded.database import Database
from codriver.runtime.embedded.pump import Pump
from codriver.runtime.embedded.store import SqliteStore
from codriver.runtime.grpc_server import GrpcServer
from codriver.runtime.http_server import HttpServer
from codriver.runtime.settings import DEFAULT_BUDGET, HUMAN, Address, Settings
from codriver.runtime.switchboard import Manners, Switchboard
from codriver.runtime.worker import Worker
from codriver.simulator.service import SimulatorService
from codriver.teacher.companion import Companion
from codriver.teacher.pacing import Pacing
from codriver.teacher.service import ModelTeacher, TeacherService
from codriver.tracker.service import TrackerService

log = logging.getLogger(__name__)
TICK = 0.05
GRACE = 5  # Seconds that requests in flight get when the system stops.


class System:
    listening: Listening  # Set once it is served.

    def __init__(
        self, settings: Settings, task: Task, model: ModelTeacher | None, database: Database
    ) -> None:
        self.task, self._settings = task, settings
        domain, strategy = task.domain, strategy_named(settings.strategy, settings.ask)
        self.bus = bus = EmbeddedBus(database)
        self.store = store = SqliteStore(database)
        manners = Manners(
            settings.turn_deadline, settings.idle_timeout, settings.max_open_dialogues
        )
        self.switchboard = Switchboard(domain, bus, store, manners)
        self.gateway = Gateway(domain, self.switchboard, store)
        self.tracker = TrackerService(domain, bus)
        untrained = Student.untrained(task, settings.seed, strategy.architecture)
        self.policy = PolicyService(untrained, bus, store, settings.seed)
        fallback = RulePolicy(task) if settings.fallback else None
        companion = Companion(task, strategy, fallback, settings.seed)
        pacing = Pacing() if strategy.ask == "unsure" and not settings.lock_step else None
        self.teacher = TeacherService(
            task, bus, store, companion, model, settings.teacher_wait, pacing
        )
        course = Course(
            strategy,
            settings.seed,
            settings.fallback,
            settings.publish_interval,
            settings.lock_step,
        )
        self.learner = LearnerService(task, bus, store, course)
        lock_step = self._version_reached if settings.lock_step else None
        self.simulator = SimulatorService(domain, self.switchboard, store, lock_step)
        hops = [self.tracker.consumer, self.policy.consumer, self.teacher.consumer]
        self.pump = Pump(bus, hops, self.switchboard.consumer)
        with database:
            self._set_budget(settings.budget)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        self.pump.run()  # Whatever was in flight when the last run ended.
        workers = [
            Worker("learner", self.learner.step),
            Worker("weight loader", partial(self.policy.loader.step, 0.1)),
        ]
        for worker in workers:
            worker.start()
        chores = [
            asyncio.create_task(_every(TICK, self.teacher.close_questions)),
            asyncio.create_task(_every(TICK, self.teacher.release_held)),
            asyncio.create_task(_every(1.0, self.pump.wake)),  # Retries after a fault.
            asyncio.create_task(
                _every(min(10.0, self._settings.idle_timeout), self.switchboard.end_abandoned)
            ),
        ]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            self.pump.stop()
            for worker in workers:
                worker.stop()
            if all(worker.join(GRACE) for worker in workers):
                self.learner.close()

    def _set_budget(self, total: int | None) -> None:
        stored = self.store.budget_total()
        if stored is None or total not in (None, stored):
            total = DEFAULT_BUDGET if total is None else total
            self.bus.publish([BudgetSet(total, time.time())])
            self.store.set_budget(total)

    async def _version_reached(self, version: int) -> None:
        give_up = time.monotonic() + self._settings.turn_deadline
        while self.policy.policy.student.version < version:
            if time.monotonic() > give_up:
                raise Expired(f"--lock-step: policy version {version} did not arrive")
            await asyncio.sleep(0.001)


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[System]:
    """Every setting is checked, and both ports are bound, before the data folder is touched."""
    http_address = Address.parse(settings.http)
    grpc_address = Address.parse(settings.grpc)
    task = make_task(load_domain(settings.domain), settings.preset)
    strategy_named(settings.strategy, settings.ask)
    model = None
    if settings.teacher != HUMAN:
        model = ModelTeacher(Path(settings.teacher).name, teacher_named(settings.teacher, task))
    folder = DataFolder(settings.data)

    async with AsyncExitStack() as stack:
        http = stack.enter_context(closing(HttpServer(http_address)))
        rpc = GrpcServer(str(grpc_address))
        stack.enter_context(folder.claimed())
        slots = task.domain.informable
        folder.dedicate(Purpose(preset=task.preset, slots=slots, actions=task.actions.names))
        tokens = folder.tokens(settings.api_token, settings.teacher_token)
        system = System(
            settings, task, model, stack.enter_context(closing(Database(folder.database)))
        )
        await stack.enter_async_context(system.working())

        for service in (
            GatewayService(system.gateway),
            system.tracker,
            system.policy,
            system.simulator,
        ):
            rpc.add(service, tokens.api_token)
        rpc.add(system.teacher, tokens.teacher_token)
        rpc.add(system.learner, tokens.teacher_token)
        await rpc.start(lambda: system.pump.healthy)
        stack.push_async_callback(rpc.stop, GRACE)
        system.listening = Listening(
            http=str(http_address._replace(port=http.port)),
            grpc=str(grpc_address._replace(port=rpc.port)),
        )
        folder.announce(system.listening)
        http.start(http_app(system.gateway, tokens.api_token, lambda: system.pump.healthy), GRACE)
        stack.push_async_callback(http.stop)
        stack.callback(system.teacher.dismiss)
        yield system


async def _every(seconds: float, chore: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            chore()
        except Unavailable:
            pass  # The pump reports an outage of the store, once.
        except Exception:
            log.exception("%s failed", chore.__name__)
