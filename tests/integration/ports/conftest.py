"""The contract of storage/ports.py: a file for each port, and every test on SQLite and on Redis.

test_bus.py does the same for `Log`. Damage and eviction, which differ between the two, are in
test_damage.py and test_redis.py.
"""

import itertools
from types import SimpleNamespace

import pytest

from codriver.dialogue.events import DialogueStarted
from codriver.messaging import codec
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.storage import budget, records
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.store import RedisStore
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.store import SqliteStore


@pytest.fixture(params=["sqlite", "redis"])
def new_store(request, tmp_path, closer, monkeypatch):
    """Its stores have `logged()`, which gives what they have logged since they were made."""
    numbers = itertools.count()
    monkeypatch.setattr(codec._decoded, "get", lambda data: None)  # So that all is really read.

    def new(*dialogues, total=5):
        if request.param == "sqlite":
            bus = EmbeddedBus(closer(Database(tmp_path / f"{next(numbers)}.db")))
            store, everything = SqliteStore(bus), lambda: list(bus.everything())
        else:
            keyspace, carried = request.getfixturevalue("keyspace")(), []
            store = RedisStore(keyspace)
            outbox = Outbox(keyspace, SimpleNamespace(publish=carried.extend))

            def everything():
                outbox.flush()
                return carried

        store.swap(records.DOMAIN, "", "set")
        budget.set_budget(store, total)
        for dialogue in dialogues:
            store.open(DialogueStarted(dialogue, 0.0, "Hello"), most_open=100)
        store.logged = lambda: everything()[1 + len(dialogues) :]
        return store

    return new


@pytest.fixture
def store(new_store):
    return new_store("d")
