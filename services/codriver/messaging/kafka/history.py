"""Reads what Kafka already holds, as opposed to waiting for what comes."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from codriver.dialogue.events import Event
from codriver.errors import BadInput, Unavailable
from codriver.messaging import codec
from codriver.messaging.kafka.brokers import DELIVERY, TIMEOUT_MS, Brokers, offsets_at
from codriver.messaging.kafka.errors import outages
from codriver.storage.damage import set_aside
from codriver.storage.redis.keyspace import PAGE

Offsets = Mapping[TopicPartition, int]


def read_log(brokers: Brokers, since: float) -> Iterator[tuple[int, Event]]:
    """The events from then to now, with their timestamps. Only a partition's are in order."""
    with closing(brokers.reader()) as consumer, outages():
        kinds = {at: kind for kind in codec.KINDS for at in brokers.partitions(consumer, kind)}
        if not kinds:
            raise BadInput(
                f"--prefix: Kafka has no topics that start with '{brokers.prefix}.', "
                "or none that its ACLs let this user see"
            )
        ends = consumer.end_offsets(list(kinds), TIMEOUT_MS)
        for at, page in read_range(consumer, offsets_at(consumer, ends, since), ends):
            for record in page:
                yield from ((record.timestamp, event) for event in decoded(record, kinds[at]))


def read_range(
    consumer: Any, starts: Offsets, ends: Offsets
) -> Iterator[tuple[TopicPartition, list[Any]]]:
    """The partitions of `ends`, a page of records at a time. `starts` may have more of them."""
    if not (left := {at for at, end in ends.items() if starts[at] < end}):
        return
    if consumer.assignment() != set(starts):
        consumer.assign(list(starts))
    consumer.pause(*starts)
    consumer.resume(*left)
    for at in left:
        consumer.seek(at, starts[at])
    give_up = time.monotonic() + DELIVERY
    while left:
        for at, records in consumer.poll(100, PAGE).items():
            if page := [record for record in records if record.offset < ends[at]]:
                yield at, page
            give_up = time.monotonic() + DELIVERY
        # By position, since retention may have deleted the last records.
        done = {at for at in left if (consumer.position(at, TIMEOUT_MS) or 0) >= ends[at]}
        consumer.pause(*done)
        if (left := left - done) and time.monotonic() > give_up:
            raise Unavailable("Kafka stopped answering before the log was read to its end")


def decoded(record: Any, kind: type[Event]) -> list[Event]:
    try:
        return [codec.decode_as(record.value or b"", kind)]
    except BadInput as error:
        set_aside(f"offset {record.offset} of {record.topic}-{record.partition}: {error}")
        return []
