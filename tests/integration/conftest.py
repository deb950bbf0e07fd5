import secrets
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial

import pytest

from codriver import bootstrap
from codriver.messaging.embedded import process
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.settings import Settings
from codriver.storage.redis.keyspace import Keyspace
from codriver.storage.sqlite.database import Database
from codriver.teacher import presence
from tests.integration.running import overrides
from tests.support import PATIENCE


@pytest.fixture(autouse=True)
def patient_stop(monkeypatch):
    """A step in hand is waited for, so that its work is stored and no thread outlives its test."""
    monkeypatch.setattr(process, "stop_all", partial(process.stop_all, patience=PATIENCE))


@pytest.fixture
def closer():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def database(tmp_path, closer):
    return closer(Database(tmp_path / "codriver.db"))


@pytest.fixture
def keyspace(redis, closer):
    def new(**more):
        settings = {**redis.settings, "prefix": f"t{secrets.token_hex(4)}", **more}
        return closer(Keyspace(Settings(**settings)))

    return new


@pytest.fixture
def brokers(kafka):
    made = Brokers(Settings(**kafka.settings, prefix=f"t{secrets.token_hex(4)}", partitions=2))
    made.create_topics()
    return made


@pytest.fixture
def kafka_bus(brokers, closer):
    return closer(KafkaBus(brokers))


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a system in which no turn, question or presence runs out unless the test makes it."""
    monkeypatch.setattr(presence, "PRESENCE", 10 * PATIENCE)
    waits = {"turn_deadline": 2 * PATIENCE, "teacher_wait": PATIENCE}

    @asynccontextmanager
    async def started(**settings):
        settings = {"publish_interval": 0.01, "ask": "early", **waits, **settings}
        async with bootstrap.serve(
            Settings(data=tmp_path, http=":0", grpc=":0", **settings), overrides()
        ) as system:
            yield system

    return started
