"""The contract of runtime/bus.py."""

import threading
from contextlib import closing

import pytest

from codriver.dialogue.events import BudgetSet, PolicyPublished
from codriver.errors import Unavailable
from codriver.runtime.bus import Consumer
from codriver.runtime.embedded.bus import EmbeddedBus
from codriver.runtime.embedded.database import Database

ONE, TWO, THREE = (PolicyPublished(version, 1.0) for version in (1, 2, 3))


@pytest.fixture
def bus(database):
    return EmbeddedBus(database)


def test_a_group_gets_its_kinds_in_order_until_it_commits(bus):
    bus.publish([ONE, BudgetSet(5, 1.0), TWO, THREE])
    subscription = bus.subscribe("group", [PolicyPublished])
    assert subscription.poll(0, 2) == subscription.poll(0, 2) == [ONE, TWO]
    subscription.commit()
    assert subscription.poll(0, 2) == [THREE]
    subscription.commit()
    assert subscription.poll(0, 2) == []


def test_a_group_resumes_after_a_restart_and_a_listener_starts_afresh(bus, database):
    subscription = bus.subscribe("group", [PolicyPublished])
    bus.publish([ONE, TWO])
    subscription.poll(0, 1)
    subscription.commit()
    subscription.poll(0, 1)
    database.close()
    with closing(Database(database.path)) as reopened:
        bus = EmbeddedBus(reopened)
        group, listener = (bus.subscribe(name, [PolicyPublished]) for name in ("group", None))
        bus.publish([THREE])
        assert (group.poll(0, 9), listener.poll(0, 9)) == ([TWO, THREE], [THREE])


def test_a_waiting_poll_is_woken(bus):
    subscription = bus.subscribe(None, [PolicyPublished])
    subscription.poll(0, 1)
    subscription.commit()
    threading.Timer(0.05, bus.publish, [[ONE]]).start()
    assert subscription.poll(60, 1) == [ONE]


def test_an_event_that_breaks_its_handler_or_is_malformed_blocks_nothing(bus, database):
    def handle(events):
        return [BudgetSet(6 // (event.version - 2) + 6, 1.0) for event in events]

    with database as sql:
        sql.execute("INSERT INTO log (kind, event) VALUES ('policy_published', x'ff')")
    bus.publish([ONE, TWO, THREE])
    consumer = Consumer(bus, "group", [PolicyPublished], handle)
    assert (consumer.step(), consumer.step(), consumer.set_aside) == (3, 0, 1)
    assert [event.total for event in bus.subscribe("audit", [BudgetSet]).poll(0, 9)] == [0, 12]


def test_an_outage_loses_no_event(bus):
    faults, seen = [Unavailable("down")], []

    def handle(events):
        if faults:
            raise faults.pop()
        seen.extend(events)
        return []

    bus.publish([ONE])
    consumer = Consumer(bus, "group", [PolicyPublished], handle)
    with pytest.raises(Unavailable):
        consumer.step()
    consumer.step()
    assert seen == [ONE]
