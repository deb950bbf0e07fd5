"""What is particular to the bus on Kafka."""

import threading
from contextlib import closing

import pytest
from kafka.admin import ConfigResource
from prometheus_client import REGISTRY

from codriver.dialogue.events import BudgetSet, DialogueStarted, PolicyPublished
from codriver.errors import Unavailable
from codriver.messaging import codec
from codriver.messaging.bus import Consumer
from codriver.messaging.kafka import brokers as brokers_module
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.history import read_log
from codriver.messaging.turn_client import TurnClient
from codriver.settings import Settings
from codriver.v1.events_pb2 import Event
from tests.integration.running import in_loop
from tests.support import eventually, post, spoke


def starts(count, first=0):
    return [DialogueStarted(f"d{number}", 1.0, "") for number in range(first, first + count)]


def collecting(bus, group, seen, **options):
    return Consumer(bus, group, [DialogueStarted], lambda events: seen.extend(events), **options)


@pytest.mark.slow
def test_a_backlog_is_drained_across_a_broker_kill_and_no_failed_send_passes_for_sent(
    kafka, brokers, kafka_bus, closer, monkeypatch
):
    backlog = starts(20_000)
    for at in range(0, len(backlog), 2_000):
        kafka_bus.publish(backlog[at : at + 2_000])
    monkeypatch.setattr(brokers_module, "DELIVERY", 6.0)
    bus, seen, failed = closer(KafkaBus(brokers)), [], threading.Event()
    consumer = collecting(bus, "group", seen)
    eventually(lambda: consumer.step(0.1))
    kafka.kill()
    try:
        post(bus, BudgetSet(1, 1.0), failed.set)
        with pytest.raises(Unavailable, match="Kafka is not working"):
            bus.publish([BudgetSet(2, 1.0)])
        assert failed.wait(60)
    finally:
        kafka.start()
        kafka.wait_until_ready()
    eventually(lambda: not consumer.step(0.1) and {*seen} == {*backlog})

    def sent():
        try:
            return bus.publish(starts(1, 20_000)) is None
        except Unavailable:
            return False

    eventually(sent)
    eventually(lambda: consumer.step(0.1) and seen[-1].dialogue == "d20000")


def test_a_listener_hears_partitions_that_are_added_and_only_what_it_wants(
    kafka, closer, monkeypatch
):
    monkeypatch.setattr(brokers_module, "METADATA_AGE_MS", 200)
    brokers = Brokers(Settings(**kafka.settings, prefix="growing", partitions=2))
    brokers.create_topics()
    kafka_bus, seen = closer(KafkaBus(brokers)), []
    listener = collecting(kafka_bus, None, seen, wanted=lambda dialogue: dialogue != "d0")
    topic = brokers.topic(DialogueStarted)
    with closing(brokers.admin()) as admin:
        admin.create_partitions({topic: 3})
    eventually(lambda: listener.step(0.1) or 2 in kafka_bus._producer.partitions_for(topic))
    for event in starts(2):
        kafka_bus._producer.send(topic, codec.encode(event), event.dialogue.encode(), partition=2)
    eventually(lambda: listener.step(0.1))
    assert seen == starts(1, 1)


def test_whatever_a_stranger_puts_on_a_topic_is_set_aside(brokers, kafka_bus):
    def amplify(events):
        return [event._replace(text=event.text * 2_000_000) for event in events if event.text]

    topic, seen = brokers.topic(DialogueStarted), []
    future = Event.FromString(codec.encode(starts(1)[0]))
    future.format = 2
    values = [None, b"{}", codec.encode(PolicyPublished(1, 1.0)), future.SerializeToString()]
    for value in [
        *values,
        codec.encode(DialogueStarted("big", 1.0, "x")),
        codec.encode(*starts(1)),
    ]:
        kafka_bus._producer.send(topic, value, b"\xff", partition=0).get(60)
    before = REGISTRY.get_sample_value("codriver_set_aside_events_total")
    consumer = Consumer(kafka_bus, "g", [DialogueStarted], lambda e: seen.extend(e) or amplify(e))
    eventually(lambda: consumer.step(0.1) and starts(1)[0] in seen)
    assert REGISTRY.get_sample_value("codriver_set_aside_events_total") - before == 5


def test_the_log_is_kept_for_ever_and_deployments_do_not_mix(kafka, brokers, kafka_bus):
    kafka_bus.publish(starts(30))
    other = Brokers(Settings(**kafka.settings, prefix=f"{brokers.prefix}-2", partitions=1))
    other.create_topics()
    assert sorted(event for _, event in read_log(brokers, 0)) == sorted(starts(30))
    assert list(read_log(other, 0)) == list(read_log(brokers, 4e9)) == []
    with closing(brokers.admin()) as admin:
        topic = brokers.topic(DialogueStarted)
        configs = admin.describe_configs([ConfigResource("topic", topic)])
    assert configs["topic"][topic]["retention.ms"]["value"] == "-1"


def test_tls_and_sasl(kafka, brokers, certificates, monkeypatch):
    def secure(**changes):
        settings = kafka.settings | {
            "kafka": f"127.0.0.1:{kafka.tls_port}",
            "kafka_ca": certificates / "ca.pem",
            "kafka_mechanism": "SCRAM-SHA-512",
        }
        return Brokers(Settings(**settings | changes, prefix=brokers.prefix))

    with closing(KafkaBus(secure())) as bus:
        bus.publish(starts(1))
    assert [event for _, event in read_log(secure(), 0)] == starts(1)


@in_loop
async def test_an_idle_turn_client_naps_only_once_it_has_caught_up(kafka_bus):
    client = TurnClient(None, "", kafka_bus, None, Settings())
    kafka_bus.publish([spoke(f"d{number}") for number in range(2_000)])
    naps = []
    client._spoke.wait = lambda seconds: naps.append(client.consumer.lag())
    [subscription] = kafka_bus.subscriptions
    while sum(subscription._positions.values()) < 2_000:
        client.listen(5.0)
    assert set(naps) == {0}
