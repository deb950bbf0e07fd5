"""What the settings of a Kafka, and its habit of forgetting offsets, must not change."""

import secrets
import time
from contextlib import closing

import pytest
from kafka.admin import ConfigResource

from codriver.dialogue.events import IN_TRANSIT, DialogueStarted, SystemSpoke, UserSpoke
from codriver.messaging import codec
from codriver.messaging.bus import Consumer
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.history import read_log, read_range
from codriver.messaging.kafka.offsets import Resumption
from codriver.settings import Settings
from codriver.storage.ports import Settlement
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.store import RedisStore
from tests.integration.test_bus import take
from tests.integration.test_redis import set_up
from tests.support import eventually, spoke


def setting(brokers, name):
    """By kind of event, where it has been set."""
    topics = {brokers.topic(kind): kind for kind in codec.KINDS}
    with closing(brokers.admin()) as admin:
        found = admin.describe_configs([ConfigResource("topic", topic) for topic in topics])
    return {topics[t]: its[name]["value"] for t, its in found["topic"].items() if name in its}


def test_a_lone_broker_flushes_what_is_kept_also_on_topics_that_were_made_without_that(kafka):
    brokers = Brokers(Settings(**kafka.settings, prefix=f"t{secrets.token_hex(4)}", partitions=1))
    shape = {"num_partitions": 1, "replication_factor": 1}
    with closing(brokers.admin()) as admin:
        owners = shape | {"configs": {"flush.messages": "50"}}
        made = {brokers.topic(SystemSpoke): shape, brokers.topic(DialogueStarted): owners}
        admin.create_topics(made, wait_for_metadata=True)
    brokers.create_topics()
    expected = {kind: "1" for kind in codec.KINDS if kind not in IN_TRANSIT}
    eventually(lambda: setting(brokers, "flush.messages") == expected | {DialogueStarted: "50"})


def test_topics_that_the_broker_compresses_are_read(kafka, brokers, kafka_bus):
    topic, sent = brokers.topic(DialogueStarted), []
    listener = kafka_bus.subscribe(None, [DialogueStarted])
    for compression in ("gzip", "snappy", "lz4", "zstd"):
        with closing(brokers.admin()) as admin:
            admin.alter_configs([ConfigResource("topic", topic, {"compression.type": compression})])
        eventually(
            lambda c=compression: setting(brokers, "compression.type").get(DialogueStarted) == c
        )
        batch = [
            DialogueStarted(f"{compression}{at}", 1.0, "squeeze me " * 500) for at in range(400)
        ]
        kafka_bus.publish(batch)
        assert sorted(take(listener, len(batch))) == sorted(batch)
        sent += batch
    assert sorted(event for _, event in read_log(brokers, 0)) == sorted(sent)
    stored = sum(path.stat().st_size for path in kafka.log.parent.glob(f"kafka/{topic}-*/*.log"))
    assert 0 < stored < sum(len(event.text) for event in sent) / 8


def test_a_log_whose_records_have_all_been_deleted_is_read_to_its_end(brokers, kafka_bus):
    kafka_bus.publish([DialogueStarted(f"d{number}", 1.0, "") for number in range(9)])
    with closing(brokers.reader()) as reader, closing(brokers.admin()) as admin:
        ends = reader.end_offsets(brokers.partitions(reader, DialogueStarted))
        admin.delete_records(ends)
        assert list(read_range(reader, dict.fromkeys(ends, 0), ends)) == []


@pytest.fixture
def resuming(brokers, keyspace, closer):
    store = set_up(keys := keyspace(), "answered", "expired", "waiting", "new")
    return store, closer(KafkaBus(brokers, Resumption(keys, "", 20.0)))


def test_a_group_without_offsets_takes_only_the_turns_that_still_wait(resuming):
    def turn(dialogue, deadline):
        return UserSpoke(*spoke(dialogue, 1, now, now + deadline)[:2], ())

    (store, bus), now = resuming, time.time()
    store.settle([Settlement(spoke("answered"))], 1.0)
    bus.publish([turn("answered", 600), turn("expired", -1), waiting := turn("waiting", 600)])
    consumer = Consumer(bus, "tracker", [UserSpoke], (taken := []).extend)
    eventually(lambda: consumer.step(0.1))
    bus.publish([new := turn("new", 600)])
    eventually(lambda: not consumer.step(0.1) and new in taken and not consumer.lag())
    assert taken == [waiting, new]


def test_the_learner_misses_nothing_when_its_offsets_are_deleted(resuming, brokers):
    _, bus = resuming
    bus.publish([first := spoke("a")])
    subscription = bus.subscribe("learner", [SystemSpoke])
    assert take(subscription, 1) == [first]
    subscription._last_upkeep = 0.0
    subscription.commit()
    subscription.close()
    bus.publish(later := [spoke("a", 2), spoke("a", 3)])
    with closing(brokers.admin()) as admin:
        group = f"{brokers.prefix}.learner"
        assert admin.delete_groups([group]) == {group: "OK"}
    assert take(bus.subscribe("learner", [SystemSpoke]), 2) == later


def test_a_turn_that_comes_again_is_logged_again_only_for_a_retry_that_waits(keyspace, kafka_bus):
    set_up(keys := keyspace(), "d")
    store = RedisStore(keys, outbox=(outbox := Outbox(keys, kafka_bus)))
    counts = []
    for deadline, now in [(10.0, 1.0), (10.0, 2.0), (11.0, 3.0), (11.0, 99.0)]:
        store.settle([Settlement(spoke(deadline=deadline))], now)
        outbox.flush()
        counts.append(len(list(read_log(kafka_bus.brokers, 0))))
    assert counts == [1, 1, 2, 2]
