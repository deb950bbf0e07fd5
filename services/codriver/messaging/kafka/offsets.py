"""Where each reader of Kafka goes on from, when Kafka has forgotten that or Redis has gone back."""

import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from kafka import TopicPartition

from codriver.messaging.kafka.brokers import CLOCKS, LEARNER, TIMEOUT_MS, offsets_at
from codriver.storage.redis.keyspace import Keyspace
from codriver.storage.redis.store import RedisStore


class StoredOffsets:
    """One reader's offsets in Redis. They go back in time with the state that it has made."""

    def __init__(self, keyspace: Keyspace, reader: str, replica: str = "") -> None:
        """With a `replica`, they can be saved only while that one is the learner."""
        self._keyspace, self._reader, self._replica = keyspace, reader, replica

    def read(self) -> dict[TopicPartition, int]:
        found = {}
        for name, offset in self._keyspace.hash(self._keyspace.keys.offsets).items():
            match name.split():
                case [self._reader, topic, at] if at.isdecimal() and offset.isdigit():
                    found[TopicPartition(topic, int(at))] = int(offset)
        return found

    def save(self, offsets: Mapping[TopicPartition, int]) -> None:
        named = {f"{self._reader} {topic} {at}": offset for (topic, at), offset in offsets.items()}
        if named:
            words = (word for entry in named.items() for word in entry)
            self._keyspace.run("save_offsets", self._replica, *words)


class Start(NamedTuple):
    offset: int
    history_ends: int = 0  # Before this offset, a turn may have been dealt with long ago.


class Resumption:
    """Kafka drops the offsets of a group that has had no member for a week, by default."""

    def __init__(self, keyspace: Keyspace, replica: str, turn_deadline: float) -> None:
        self._learner = StoredOffsets(keyspace, LEARNER, replica)
        self._store, self._turn_deadline = RedisStore(keyspace), turn_deadline

    def starts(
        self, group: str, consumer: Any, partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, Start]:
        """For those of its new partitions on which Kafka's offset will not do."""
        committed = {at: consumer.committed(at, timeout_ms=TIMEOUT_MS) for at in partitions}
        if group == LEARNER:
            stored, starts = self._learner.read(), {}
            for at, offset in committed.items():
                known = [known for known in (offset, stored.get(at)) if known is not None]
                starts[at] = min(known, default=0)
            self._learner.save(starts)
            return {at: Start(offset) for at, offset in starts.items()}
        if not (unknown := [at for at in partitions if committed[at] is None]):
            return {}
        ends = consumer.end_offsets(unknown, TIMEOUT_MS)
        recent = offsets_at(consumer, ends, time.time() - self._turn_deadline - CLOCKS)
        return {at: Start(recent[at], ends[at]) for at in unknown}

    def is_awaited(self, turn: Any) -> bool:
        dialogue, number, _, deadline, *_ = turn.utterance
        return deadline > time.time() and self._store.stored_reply(dialogue, number) is None

    def save(self, group: str, offsets: Mapping[TopicPartition, int]) -> None:
        if group == LEARNER:
            self._learner.save(offsets)
