"""One process of `service`: its links to Kafka and Redis, its background work and its health."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial

from codriver.dialogue.events import DomainSet
from codriver.errors import Unavailable
from codriver.messaging.kafka.brokers import LEARNER, TURN_PATH, Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.errors import outages
from codriver.messaging.kafka.offsets import Resumption
from codriver.messaging.kafka.redis_catch_up import CatchUp
from codriver.serving.workers import Worker, stop_all
from codriver.settings import Settings
from codriver.storage import records
from codriver.storage.redis.keyspace import Keyspace, no_state
from codriver.storage.redis.membership import Membership
from codriver.storage.redis.outbox import LINGER, Outbox
from codriver.storage.redis.store import RedisStore

HEARTBEAT = 0.5
ADDRESS_CHECK = 2.0  # Seconds between two looks at where Redis's address leads.


class Replica:
    def __init__(self, name: str, settings: Settings, domain: DomainSet, held: ExitStack) -> None:
        """`held` closes its connections. Raises Unavailable while it may be worth trying again."""
        brokers = Brokers(settings)
        keyspace = held.enter_context(closing(Keyspace(settings)))
        keyspace.check()
        brokers.create_topics()
        self.membership = Membership(keyspace, name)
        resumption = Resumption(keyspace, self.membership.replica, settings.turn_deadline)
        self.bus = held.enter_context(closing(KafkaBus(brokers, resumption)))
        self.outbox = held.enter_context(closing(Outbox(keyspace, self.bus)))
        self.store = RedisStore(keyspace, self.membership.replica, self.outbox)
        # To start afresh would give a new budget, and hand out old version numbers again.
        if brokers.has_history() and not records.read(self.store, records.DOMAIN):
            raise no_state()
        records.bind_domain(self.store, domain)
        catch_up = held.enter_context(closing(CatchUp(brokers, keyspace, self.outbox)))
        catch_up.run()
        self._admin = held.enter_context(closing(brokers.admin()))
        self._working: set[str] = set()
        self._links = [
            Worker("link to Kafka", self._ping, pause=1.0),
            Worker("link to Redis", self._heartbeat, pause=HEARTBEAT),
            Worker("outbox", self.outbox.step, pause=LINGER),
            Worker("check of Redis", partial(catch_up.step, routinely=name == LEARNER)),
            Worker("check of Redis's address", keyspace.follow_address, pause=ADDRESS_CHECK),
        ]
        self.workers: list[Worker] = []  # The service's own.
        self.sweepers: list[Worker] = []  # Whose faults do not make it unready.
        self.idle: Callable[[], object] = lambda: False  # It must then not vouch for its service.
        self.finish: Callable[[], object] = lambda: None  # Once its workers have stopped.

    def _ping(self) -> None:
        with outages():
            self._admin.describe_cluster()

    def _heartbeat(self) -> None:
        joined = all(subscription.assigned for subscription in self.bus.subscriptions)
        well = all(worker.healthy for worker in (*self.workers, self._links[0])) and self.alive()
        self._working = self.membership.heartbeat(working=joined and well and not self.idle())

    def not_learning(self) -> str:
        stopped = LEARNER not in self._working
        return "no learner is at work: it is down, paused or braked" if stopped else ""

    def ready(self) -> bool:
        return all(worker.healthy for worker in (*self.workers, *self._links))

    def alive(self) -> bool:
        return not any(worker.stuck for worker in self.workers)

    def answering(self) -> bool:
        return self.ready() and self._working >= TURN_PATH

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        for worker in (*self.workers, *self._links, *self.sweepers):
            worker.start()
        try:
            yield
        finally:
            await asyncio.to_thread(self._hand_over)

    def _hand_over(self) -> None:
        """Finish the batch in hand, and leave nothing that another replica must wait out."""
        with suppress(Unavailable):
            if stop_all(self.workers):
                self.finish()
        with suppress(Unavailable):
            self.outbox.wait()
            self.outbox.trim()
        stop_all([*self._links, *self.sweepers], 1.0)
        with suppress(Unavailable):
            self.membership.leave()
