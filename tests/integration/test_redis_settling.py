"""What settling a turn adds on Redis, where a service's store has an outbox to Kafka."""

from types import SimpleNamespace

import pytest

from codriver.dialogue.events import DialogueEnded, DialogueStarted
from codriver.errors import OutOfOrder
from codriver.storage import budget, records
from codriver.storage.ports import Settlement
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.store import RedisStore
from tests.integration.ports.shorthand import lesson, revised
from tests.support import spoke


@pytest.fixture
def store(keyspace, closer):
    """`carried` is what has reached the log, and `flush()` carries the rest."""
    keys, carried = keyspace(), []
    outbox = closer(Outbox(keys, SimpleNamespace(publish=carried.extend)))
    store = RedisStore(keys, outbox=outbox)
    store.carried, store.flush = carried, outbox.flush
    store.swap(records.DOMAIN, "", "set")
    store.open(DialogueStarted("d", 0.0, ""), 9)
    budget.set_budget(store, 5)
    carried.clear()
    return store


def test_settling_logs_a_reply_and_its_ending(store):
    store.settle([Settlement(goodbye := spoke(ended=True))], 2.0)
    store.flush()
    assert store.carried == [goodbye, DialogueEnded("d", 1, 2.0, None)]


@pytest.mark.parametrize(
    ("deadline", "now", "times"), [(100.0, 3.0, 1), (200.0, 3.0, 2), (200.0, 200.0, 1)]
)
def test_a_reply_is_sent_again_only_for_a_retry_that_still_waits(store, deadline, now, times):
    [reply] = store.settle([lesson(deadline=100.0)], 2.0)
    assert store.settle([lesson(deadline=deadline), lesson(turn=5)], now) == [reply, None]
    store.flush()
    assert store.carried == [reply] * times


def test_only_a_lesson_or_its_revision_waits_until_it_is_in_the_log(store):
    free = store.answer(Settlement(spoke()), 2.0)
    assert (store.answer(lesson(turn=5), 2.0), store.carried) == (None, [])
    taught = store.answer(lesson(turn=2), 2.0)
    assert store.carried == [free, taught]
    store.revise(taught, undone := revised(taught, ""), 3.0)
    assert store.carried == [free, taught, undone]


def test_a_revision_is_refused_if_another_lands_between_its_read_and_its_write(store, monkeypatch):
    [reply] = store.settle([Settlement(spoke())], 2.0)
    read = store.stored_reply

    def overtaken(*key):
        monkeypatch.undo()
        stored = read(*key)
        store.revise(reply, revised(reply, "ana"), 3.0)
        return stored

    monkeypatch.setattr(store, "stored_reply", overtaken)
    with pytest.raises(OutOfOrder, match="just changed"):
        store.revise(reply, revised(reply, "bo"), 3.0)
    assert (store.reply("d", 1).teacher, store.budget_left()) == ("ana", 4)
