"""Wires one service to Kafka and Redis. This is `codriver service`."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from functools import partial

from codriver.cli.doors import OWNERS_SERVICES, Doors
from codriver.cli.parts import Kit, Parts, load_kit
from codriver.errors import Unavailable
from codriver.messaging.kafka.brokers import LEARNER, TURN_PATH, Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.errors import outages
from codriver.messaging.kafka.offsets import Resumption
from codriver.messaging.kafka.redis_catch_up import CatchUp
from codriver.serving.workers import GRACE, Worker
from codriver.settings import Settings
from codriver.storage import records
from codriver.storage.data_folder import DataFolder, Tokens
from codriver.storage.redis.keyspace import Keyspace, no_state
from codriver.storage.redis.membership import Membership
from codriver.storage.redis.outbox import GATHERING, Outbox
from codriver.storage.redis.store import RedisStore
from codriver.teacher.service import TICK

log = logging.getLogger(__name__)
POLL, BEAT = 0.2, 0.5
ADDRESS_CHECK = 2.0  # Seconds between two looks at where Redis's address leads.
PATIENCE = 60.0  # Seconds that a new replica waits for Kafka and Redis.


class Replica(Parts):
    bus: KafkaBus

    def __init__(self, name: str, settings: Settings, kit: Kit, held: ExitStack) -> None:
        """`held` closes its connections. Raises Unavailable while it may be worth trying again."""
        brokers = Brokers(settings)
        keyspace = held.enter_context(closing(Keyspace(settings)))
        keyspace.check()
        brokers.create_topics()
        self.name, self._membership = name, Membership(keyspace, name)
        resumption = Resumption(keyspace, self._membership.replica, settings.turn_deadline)
        bus = held.enter_context(closing(KafkaBus(brokers, resumption)))
        self._outbox = held.enter_context(closing(Outbox(keyspace, bus)))
        store = RedisStore(keyspace, self._membership.replica, self._outbox)
        # To start afresh would give a new budget, and hand out old version numbers again.
        if brokers.has_history() and not records.read(store, records.DOMAIN):
            raise no_state()
        records.bind_domain(store, records.describe(kit.task, settings.domain))
        catch_up = held.enter_context(closing(CatchUp(brokers, keyspace, self._outbox)))
        catch_up.run()
        super().__init__(settings, kit, bus, store, self._membership.lead)
        self._admin = held.enter_context(closing(brokers.admin()))
        self._working: set[str] = set()
        self._ticked = 0.0
        self._workers = [Worker(job, step) for job, step in self._jobs().items()]
        self._watchers = [
            Worker("link to Kafka", self._ping, pause=1.0),
            Worker("link to Redis", self._beat, pause=BEAT),
            Worker("outbox", self._outbox.step, pause=GATHERING),
            Worker("check of Redis", partial(catch_up.step, routinely=name == LEARNER)),
            Worker("check of Redis's address", keyspace.follow_address, pause=ADDRESS_CHECK),
        ]
        self._sweepers = [self.turn_client.sweeper()] if name == "gateway" else []
        if name == "teacher":
            self._sweepers.append(
                Worker("outbox's sweeper", self._outbox.carry_abandoned, pause=1.0)
            )

    def _jobs(self) -> dict[str, Callable[[], object]]:
        match self.name:
            case "tracker":
                return {"tracker": partial(self.tracker.consumer.step, POLL)}
            case "policy":
                consumers = {"policy": self.policy.consumer, "weight loader": self.policy.loader}
                return {job: partial(each.step, POLL) for job, each in consumers.items()}
            case "teacher":
                # The store has logged the replies, and none twice if its turn has come again.
                self.teacher.consumer.onward = lambda _: self._outbox.flush()
                return {"teacher": partial(self._teach, self.teacher.consumer.step)}
            case "learner":
                return {"learner": self.learner.step}
        return {"turn_client": partial(self.turn_client.listen, POLL)}

    def _teach(self, step: Callable[[float], int]) -> None:
        step(TICK)
        if time.monotonic() - self._ticked >= TICK:
            self._ticked = time.monotonic()
            self.teacher.tick()

    def _ping(self) -> None:
        with outages():
            self._admin.describe_cluster()

    def _beat(self) -> None:
        joined = all(subscription.assigned for subscription in self.bus.subscriptions)
        well = all(worker.healthy for worker in (*self._workers, self._watchers[0]))
        if self.name == LEARNER:  # One that stands by must not vouch for one that has stopped.
            well &= not (self.learner.idle or self._workers[0].trouble)
        self._working = self._membership.beat(working=joined and well and self.alive())

    def not_learning(self) -> str:
        return (
            ""
            if LEARNER in self._working
            else "no learner is at work: it is down, paused or braked"
        )

    async def logged(self) -> None:
        await self._outbox.wait_on_loop()

    def ready(self) -> bool:
        return all(worker.healthy for worker in (*self._workers, *self._watchers))

    def alive(self) -> bool:
        return not any(worker.stuck for worker in self._workers)

    def answering(self) -> bool:
        return self.ready() and self._working >= TURN_PATH

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        for worker in (*self._workers, *self._watchers, *self._sweepers):
            worker.start()
        try:
            yield
        finally:
            await asyncio.to_thread(self._hand_over)

    def _hand_over(self) -> None:
        """Finish the batch in hand, and leave nothing that another replica must wait out."""
        for worker in self._workers:
            worker.stop()
        stopped = all(worker.join(GRACE) for worker in self._workers)
        with suppress(Unavailable):
            if stopped and self.name == "learner":
                self.learner.close()
            if stopped and self.name == "teacher":
                self.teacher.tick()
        with suppress(Unavailable):
            self._outbox.wait()
            self._outbox.tidy()
        for watcher in (*self._watchers, *self._sweepers):
            watcher.stop()
        for watcher in (*self._watchers, *self._sweepers):
            watcher.join(1.0)
        with suppress(Unavailable):
            self._membership.leave()


async def run_replica(name: str, settings: Settings, stop: asyncio.Event) -> None:
    kit = load_kit(settings, [name])
    async with AsyncExitStack() as stack:
        doors = Doors(settings, [name], stack)
        tokens, give_up = _tokens(name, settings), time.monotonic() + PATIENCE
        while not stop.is_set():
            try:
                with ExitStack() as held:
                    replica = Replica(name, settings, kit, held)
                    stack.push(held.pop_all())
            except Unavailable as error:
                if time.monotonic() > give_up:
                    raise
                log.warning("waiting to start: %s", error)
                await asyncio.sleep(1.0)
                continue
            await stack.enter_async_context(replica.working())
            await doors.open(replica, tokens, replica)
            places = doors.listening.model_dump(include={"http", "grpc"})
            log.info("the %s has started", name, extra=places)
            await stop.wait()


def _tokens(name: str, settings: Settings) -> Tokens:
    """A service that has been given the token it checks needs no data folder."""
    api, teacher = settings.api_token, settings.teacher_token
    if name != "gateway":
        api = teacher = teacher if name in OWNERS_SERVICES else api
    return DataFolder(settings.data).tokens(api, teacher)
