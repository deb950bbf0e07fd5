"""The contract of messaging/bus.py, on SQLite and on Kafka."""

import threading
from functools import partial

import pytest
from prometheus_client import REGISTRY

from codriver.dialogue.events import BudgetSet, PolicyPublished
from codriver.errors import Unavailable
from codriver.messaging.bus import Consumer
from codriver.messaging.embedded.bus import EmbeddedBus
from tests.support import eventually, post

ONE, TWO, THREE = (PolicyPublished(version, 1.0) for version in (1, 2, 3))


@pytest.fixture(params=["sqlite", "kafka"])
def bus(request):
    if request.param == "kafka":
        return request.getfixturevalue("kafka_bus")
    return EmbeddedBus(request.getfixturevalue("database"))


def take(subscription, count):
    events = []
    while len(events) < count:
        events += eventually(partial(subscription.poll, 0.1, count - len(events)))
        subscription.commit()
    return events


def test_a_group_gets_its_kinds_in_order_until_it_commits(bus):
    bus.publish([ONE, BudgetSet(5, 1.0), TWO, THREE])
    subscription = bus.subscribe("group", [PolicyPublished])
    for _ in range(2):
        assert eventually(lambda: subscription.poll(0.1, 1)) == [ONE]
    assert subscription.lag() == 3
    subscription.commit()
    assert take(subscription, 2) == [TWO, THREE]
    assert (subscription.poll(0.1, 2), subscription.lag()) == ([], 0)


def test_a_group_resumes_where_it_left_off_and_a_listener_starts_afresh(bus):
    subscription = bus.subscribe("group", [PolicyPublished])
    bus.publish([ONE, TWO])
    take(subscription, 1)
    eventually(lambda: subscription.poll(0.1, 1))
    subscription.close()
    group, listener = (bus.subscribe(name, [PolicyPublished]) for name in ("group", None))
    post(bus, THREE, pytest.fail)
    assert (take(group, 2), take(listener, 1)) == ([TWO, THREE], [THREE])


def test_a_waiting_poll_is_woken(bus):
    subscription = bus.subscribe(None, [PolicyPublished])
    subscription.poll(0, 1)
    subscription.commit()
    threading.Timer(0.05, bus.publish, [[ONE]]).start()
    assert subscription.poll(60, 1) == [ONE]


def test_an_event_that_breaks_its_handler_or_is_malformed_blocks_nothing(bus):
    def handle(events):
        return [BudgetSet(6 // (event.version - 2) + 6, 1.0) for event in events]

    def set_aside():
        return REGISTRY.get_sample_value("codriver_set_aside_events_total")

    if isinstance(bus, EmbeddedBus):
        bus.database.run("INSERT INTO log (kind, event) VALUES ('policy_published', x'ff')")
    else:
        bus._producer.send(bus.brokers.topic(PolicyPublished), b"\xff").get(60)
    before = set_aside()
    bus.publish([ONE, TWO, THREE])
    consumer, handled = Consumer(bus, "group", [PolicyPublished], handle), []
    eventually(lambda: handled.append(consumer.step(0.1)) or sum(handled) == 3)
    assert (consumer.step(0.1), set_aside() - before) == (0, 2)
    assert [event.total for event in take(bus.subscribe("audit", [BudgetSet]), 2)] == [0, 12]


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
        eventually(lambda: consumer.step(0.1))
    eventually(lambda: consumer.step(0.1))
    assert seen == [ONE]
