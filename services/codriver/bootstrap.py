"""The only wiring. It puts the services on SQLite for `serve`, or on Kafka and Redis for `service`.

Some imports are local, so that a process loads no library that it will not use.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from anyio.to_thread import run_sync

from codriver.bot import make_pipeline
from codriver.console.api import Console
from codriver.console.app import console_app
from codriver.dialogue.task import make_task
from codriver.dialogue.wording import TemplateNlg
from codriver.domain.custom_search import Search, with_search
from codriver.domain.domain import Domain, load_domain
from codriver.errors import BadInput, Unavailable
from codriver.gateway.gateway import Gateway
from codriver.gateway.http import http_app
from codriver.gateway.owner import OwnerService
from codriver.gateway.service import GatewayService
from codriver.learner.trainer import TrainerProcess
from codriver.messaging.bus import Bus
from codriver.messaging.embedded.process import EmbeddedProcess
from codriver.messaging.turn_client import TurnClient
from codriver.models.registry import teacher_named
from codriver.models.strategies import strategy_named
from codriver.policy.policy import Policy
from codriver.serving.grpc_server import Service
from codriver.serving.health import HealthChecks, Synced
from codriver.serving.listeners import Listeners
from codriver.serving.metrics import StatusCollector
from codriver.serving.workers import Job, Worker
from codriver.settings import CUSTOM, HUMAN, LLM, SERVICES, Address, Settings
from codriver.simulator.service import SimulatorService
from codriver.storage import budget, pins, records
from codriver.storage.data_folder import CONSOLE, DataFolder, Listening, Tokens
from codriver.storage.logins import Logins
from codriver.storage.ports import Store
from codriver.storage.recent_dialogues import RecentDialogues
from codriver.storage.sqlite.log import EventLog
from codriver.storage.sqlite.opening import opened
from codriver.storage.sqlite.store import SqliteStore
from codriver.storage.sqlite.wal import WriteAheadLog
from codriver.teacher.arbiter import Arbiter
from codriver.teacher.background import BackgroundTeacher
from codriver.teacher.chain import Chain, People, SlowTeacher
from codriver.teacher.custom_teacher import Teacher, ask_custom
from codriver.teacher.inbox import Inbox
from codriver.teacher.model_teacher import ModelTeacher
from codriver.teacher.pacing import Pacing
from codriver.teacher.service import TICK, TeacherService
from codriver.tracker.service import TrackerService
from codriver.understanding.custom_reader import Reader, with_reader
from codriver.understanding.preprocessing import Preprocessor, SlowRead, on_threads, transcriber_for
from codriver.understanding.reader import BuiltInReader

if TYPE_CHECKING:
    from codriver.learner.service import LearnerService
    from codriver.messaging.kafka.replica import Replica
    from codriver.policy.service import PolicyService

log = logging.getLogger(__name__)
OWNERS_SERVICES = ("teacher", "learner")  # They take the teacher token.
POLL = 0.2
PATIENCE = 60.0  # Seconds that a new replica waits for Kafka and Redis, and a call for the learner.


class Overrides(NamedTuple):
    """Objects to use in place of what the settings name."""

    domain: Domain | None = None
    teacher: Teacher | None = None  # It stands where the settings' teachers have CUSTOM.
    reader: Reader | None = None
    search: Search | None = None
    trainer: TrainerProcess | None = None


@dataclass
class Resources:
    """All that these services load. This checks their settings, and touches no data."""

    settings: Settings
    services: Collection[str]
    overrides: Overrides
    stack: AsyncExitStack

    def __post_init__(self) -> None:
        settings, services, overrides = self.settings, self.services, self.overrides
        domain = with_search(overrides.domain or load_domain(settings.domain), overrides.search)
        self.task = make_task(domain, settings.preset)
        self.strategy = strategy_named(settings.strategy, settings.ask)
        self.arbiter = Arbiter(self.task, self.strategy, settings.fallback, settings.seed)
        self.read = BuiltInReader(domain).read if "gateway" in services else None
        self.pipeline = make_pipeline(self.task, self.arbiter, read=self.read)
        if "gateway" in services:
            self.preprocessor = Preprocessor(transcriber_for(settings), self._slow_reader())
        self.teachers = [*map(self._teacher, settings.teachers)] if "teacher" in services else []

    def _slow_reader(self) -> SlowRead | None:
        if self.read and self.overrides.reader is not None:
            return on_threads(with_reader(self.read, self.overrides.reader))
        if not self.settings.rasa_url:
            return None
        from codriver.understanding.rasa_nlu import RasaNlu

        return RasaNlu(self.task.domain, self.settings.rasa_url, self.settings.rasa_token).read

    def _teacher(self, name: str) -> ModelTeacher | SlowTeacher:
        if name == HUMAN:
            return People()
        if name == LLM:
            from codriver.teacher.language_model import LanguageModel

            slow = BackgroundTeacher(name, LanguageModel(self.settings, self.task.domain).choose)
        elif name == CUSTOM and self.overrides.teacher is not None:
            ask = ask_custom(self.overrides.teacher, self.pipeline, self.arbiter)
            slow = BackgroundTeacher(name, lambda _, t: run_sync(ask, t, abandon_on_cancel=True))
        elif Path(name).name in (HUMAN, LLM, CUSTOM):
            raise BadInput(f"--teacher: a weights file cannot be called '{Path(name).name}'")
        else:
            return ModelTeacher.of(Path(name).name, teacher_named(name, self.task))
        return self.stack.enter_context(closing(slow))


class Services:
    """Builds each service on a bus and a store, when it is first wanted."""

    listening: Listening  # These two are set once it is served.
    tokens: Tokens
    process: EmbeddedProcess  # Only in `serve`.

    def __init__(
        self,
        resources: Resources,
        bus: Bus,
        store: Store,
        lead: Callable[[], str] = lambda: "for good",
        logged: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.settings, self.task = resources.settings, resources.task
        self.bus, self.store = bus, store
        self._resources, self._lead, self._logged = resources, lead, logged

    @cached_property
    def turn_client(self) -> TurnClient:
        welcome = TemplateNlg(self.task.domain).welcome
        return TurnClient(self._resources.pipeline, welcome, self.bus, self.store, self.settings)

    @cached_property
    def gateway(self) -> Gateway:
        domain, slow = self.task.domain, self._resources.preprocessor
        return Gateway(domain, self.turn_client, self.store, slow, self.settings, self._logged)

    @cached_property
    def simulator(self) -> SimulatorService:
        patience = self.settings.turn_deadline if self.settings.lock_step else None
        domain = self.task.domain
        return SimulatorService(domain, self.turn_client, self.store, patience, self.learning)

    @cached_property
    def tracker(self) -> TrackerService:
        return TrackerService(self._resources.pipeline, self.bus)

    @cached_property
    def policy(self) -> PolicyService:
        from codriver.models.student import Student
        from codriver.policy.service import PolicyService

        seed, network = self.settings.seed, self._resources.strategy.architecture
        policy = Policy(Student.untrained(self.task, seed, network), seed)
        pipeline = make_pipeline(self.task, self._resources.arbiter, student=policy.propose)
        return PolicyService(pipeline, policy, self.bus, self.store, self.settings.lock_step)

    @cached_property
    def inbox(self) -> Inbox:
        pipeline, arbiter = self._resources.pipeline, self._resources.arbiter
        return Inbox(pipeline, self.store, arbiter, self.settings.teacher_wait)

    @cached_property
    def teacher(self) -> TeacherService:
        budget.start_budget(self.store, self.settings.budget)
        pins.log_old_pin(self.store)
        paced = self._resources.strategy.paced and not self.settings.lock_step
        chain = Chain(self._resources.teachers, self.inbox, Pacing() if paced else None)
        pipeline = make_pipeline(self.task, self._resources.arbiter, teacher=chain.consult)
        return TeacherService(pipeline, self.bus, self.inbox, chain)

    @cached_property
    def learner(self) -> LearnerService:
        from codriver.learner.service import LearnerService

        trainer, stack = self._resources.overrides.trainer, self._resources.stack
        if self._resources.strategy.uses_trainer:
            trainer = trainer or stack.enter_context(closing(TrainerProcess()))
        task = replace(self.task, domain=with_search(self.task.domain, None))
        return LearnerService(task, self.bus, self.store, self.settings, self._lead, trainer)

    async def learning(self) -> None:
        """Returns once the learner has started, if it is in this process."""
        give_up = time.monotonic() + PATIENCE * ("learner" in self._resources.services)
        while time.monotonic() < give_up and self.learner.learner is None:
            await asyncio.sleep(0.02)

    async def open(
        self, listeners: Listeners, health: HealthChecks, synced: Synced | None = None
    ) -> None:
        names, stack, app, checks = self._resources.services, self._resources.stack, None, {}
        api, owners = self.tokens.api_token, self.tokens.teacher_token
        served: list[tuple[Service, str]] = [
            (getattr(self, name), owners if name in OWNERS_SERVICES else api)
            for name in names
            if name != "gateway"
        ]
        if "gateway" in names:
            recent, logins = RecentDialogues(self.store), Logins(self.store, owners)
            gateway = GatewayService(self.gateway)
            served += [(gateway, api), (OwnerService(self.store, recent, logins), owners)]
            pages = Console(self.inbox, self.gateway, self.turn_client, recent, logins)
            (app := http_app(self.gateway, api, health)).mount(CONSOLE, console_app(pages))
            if self.settings.metrics:
                stack.enter_context(StatusCollector(self.gateway.status).registered())
        if names == SERVICES:
            whole = ("", self.learner.descriptor.full_name)
            checks = dict.fromkeys(whole, lambda: health.ready() and not health.not_learning())
        await listeners.open(served, app, health, checks, synced)
        if "gateway" in names:
            stack.callback(gateway.stop)
        if "simulator" in names:
            stack.callback(setattr, self.simulator, "stopping", True)
        tls = self.settings.tls_cert is not None
        self.listening = Listening(http=listeners.http, grpc=listeners.grpc, tls=tls)


@asynccontextmanager
async def serve(settings: Settings, overrides: Overrides | None = None) -> AsyncIterator[Services]:
    """Every setting is checked, and the ports are bound, before the data folder is touched."""
    async with AsyncExitStack() as stack:
        resources = Resources(settings, SERVICES, overrides or Overrides(), stack)
        listeners, folder = Listeners(settings, stack, http=True), DataFolder(settings.data)
        wal = stack.enter_context(closing(WriteAheadLog(stack.enter_context(opened(folder)))))
        process = EmbeddedProcess(wal, settings.turn_deadline)
        records.bind_domain(process.store, records.domain_event(resources.task))
        system = Services(resources, process.bus, process.store)
        consumers = [system.tracker.consumer, system.policy.consumer, system.teacher.consumer]
        system.process, system.turn_client.unsynced = process, process.commits.waiting
        process.workers.append(system.turn_client.sweeper())
        process.learning.append(Worker("learner", system.learner.step))
        process.learning.append(Worker("weight loader", partial(system.policy.loader.step, 0.1)))
        process.jobs[Job("teacher", system.teacher.tick)] = TICK
        process.idle, process.finish = lambda: system.learner.idle, system.learner.close
        system.tokens = folder.tokens(settings.api_token, settings.teacher_token)
        await stack.enter_async_context(process.working(consumers, system.turn_client.consumer))
        if not settings.fallback:  # Or the first callers would spend the budget on version 0.
            await system.learning()
        await system.open(listeners, process, process.commits.wait)
        stack.callback(setattr, system.teacher, "stopping", True)
        folder.announce(system.listening)
        yield system


@asynccontextmanager
async def service(name: str, settings: Settings, stop: asyncio.Event) -> AsyncIterator[None]:
    """One service on Kafka and Redis. It waits for them, unless it is told to `stop` first."""
    from codriver.messaging.kafka.replica import Replica

    if not settings.given["grpc"]:  # Each has a port of its own, so that all fit on one machine.
        host, port = Address.parse(settings.grpc)
        settings = replace(settings, grpc=str(Address(host, port + SERVICES.index(name))))
    async with AsyncExitStack() as stack:
        resources = Resources(settings, [name], Overrides(), stack)
        listeners = Listeners(settings, stack, http=name == "gateway")
        api, owners = settings.api_token, settings.teacher_token
        if name != "gateway":  # One that has been given the token it checks needs no data folder.
            api = owners = owners if name in OWNERS_SERVICES else api
        tokens, give_up = DataFolder(settings.data).tokens(api, owners), time.monotonic() + PATIENCE
        while not stop.is_set():
            try:
                with ExitStack() as held:
                    replica = Replica(name, settings, records.domain_event(resources.task), held)
                    links = replica.membership.lead, replica.outbox.wait_on_loop
                    system = Services(resources, replica.bus, replica.store, *links)
                    _add_workers(replica, name, system)
                    stack.push(held.pop_all())
            except Unavailable as error:
                if time.monotonic() > give_up:
                    raise
                log.warning("waiting to start: %s", error)
                await asyncio.sleep(1.0)
                continue
            system.tokens = tokens
            await stack.enter_async_context(replica.working())
            await system.open(listeners, replica)
            places = {"http": listeners.http, "grpc": listeners.grpc}
            log.info("the %s has started", name, extra=places)
            break
        yield


def _add_workers(replica: Replica, name: str, system: Services) -> None:
    work = replica.workers.append
    if name == "tracker":
        work(Worker(name, partial(system.tracker.consumer.step, POLL)))
    elif name == "policy":
        work(Worker(name, partial(system.policy.consumer.step, POLL)))
        work(Worker("weight loader", partial(system.policy.loader.step, POLL)))
    elif name == "teacher":
        # The store has logged the replies, and none twice if its turn has come again.
        system.teacher.consumer.onward = lambda _: replica.outbox.flush()
        work(Worker(name, system.teacher.step))
        replica.sweepers.append(Worker("outbox's sweeper", replica.outbox.relay_abandoned, 1.0))
        replica.finish = system.teacher.tick
    elif name == "learner":
        work(learning := Worker(name, system.learner.step))
        replica.idle = lambda: system.learner.idle or learning.trouble
        replica.finish = system.learner.close
    else:
        work(Worker("turn client", partial(system.turn_client.listen, POLL)))
        replica.sweepers += [system.turn_client.sweeper()] if name == "gateway" else []


@contextmanager
def owner_of(folder: DataFolder) -> Iterator[OwnerService]:
    """The owner's controls on a data folder that is not being served."""
    with opened(folder) as database:
        store = SqliteStore(EventLog(database))
        yield OwnerService(store, RecentDialogues(store), Logins(store, ""))
