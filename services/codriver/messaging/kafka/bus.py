"""The bus on Kafka: a topic for each kind of event, keyed by dialogue."""

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors

from codriver.dialogue.events import Event, Kinds, dialogue_of
from codriver.errors import Unavailable
from codriver.messaging import codec
from codriver.messaging.batcher import Batcher, Posted
from codriver.messaging.bus import Wanted
from codriver.messaging.kafka.brokers import DELIVERY, TIMEOUT, TIMEOUT_MS, Brokers
from codriver.messaging.kafka.errors import outages
from codriver.messaging.kafka.history import decoded
from codriver.messaging.kafka.offsets import Resumption

log = logging.getLogger(__name__)
COMMIT_INTERVAL = 0.5  # A crash repeats this much. Committing each batch would add a round trip.
# A request to Kafka costs about a millisecond in each service, however few events it carries.
WAIT_PER_TURN, LONGEST_WAIT = 0.001, 0.04


class KafkaBus:
    def __init__(self, brokers: Brokers, resumption: Resumption | None = None) -> None:
        self.brokers, self.resumption = brokers, resumption
        self.subscriptions: list[KafkaSubscription] = []
        self._topics = {kind: brokers.topic(kind) for kind in codec.KINDS}
        self.post = Batcher(self._send_batch, WAIT_PER_TURN, LONGEST_WAIT).add
        self._producer = brokers.producer()
        try:
            with outages():
                for topic in self._topics.values():  # Or the first send would wait for this.
                    self._producer.partitions_for(topic)
        except Unavailable:
            self._producer.close(0)
            raise

    def publish(self, events: Sequence[Event]) -> None:
        give_up = time.monotonic() + DELIVERY + TIMEOUT
        with outages():
            for sent in [self._send(event) for event in events]:
                sent.get(max(0.0, give_up - time.monotonic()))  # flush() would hide a failure.

    def _send_batch(self, batch: Sequence[Posted]) -> None:
        for event, failed in batch:
            try:
                self._send(event).add_errback(lambda _, failed=failed: failed())
            except errors.KafkaError as error:
                log.warning("not sent: %s", error, extra={"dialogue": dialogue_of(event)})
                failed()

    def _send(self, event: Event) -> Any:
        key = dialogue_of(event).encode()
        return self._producer.send(self._topics[type(event)], codec.encode(event), key)

    def subscribe(
        self, group: str | None, kinds: Kinds, wanted: Wanted | None = None
    ) -> "KafkaSubscription":
        self.subscriptions.append(subscription := KafkaSubscription(self, group, kinds, wanted))
        return subscription

    def close(self) -> None:
        for subscription in list(self.subscriptions):
            subscription.close()
        with suppress(errors.KafkaTimeoutError):
            self._producer.close(TIMEOUT)


class NewPartitions(ConsumerRebalanceListener):  # type: ignore[misc]
    """It is called on the client's own thread, which must not wait, so it only takes note."""

    def __init__(self) -> None:
        self.assigned: set[TopicPartition] = set()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.assigned.update(assigned)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.assigned.difference_update(revoked)


class KafkaSubscription:
    def __init__(
        self, bus: KafkaBus, group: str | None, kinds: Kinds, wanted: Wanted | None
    ) -> None:
        self._bus, self._group, self._wanted = bus, group, wanted
        self._kinds = {bus.brokers.topic(kind): kind for kind in kinds}
        self._consumer = bus.brokers.consumer(group)
        self._polled: dict[TopicPartition, list[Any]] = {}
        self._done: dict[TopicPartition, OffsetAndMetadata] = {}
        self._positions: dict[TopicPartition, int] = {}
        self._new, self._resumption = NewPartitions(), bus.resumption
        self._history_ends: dict[TopicPartition, int] = {}
        self._last_upkeep = 0.0
        self.assigned = group is None
        with outages():
            if group is not None:
                self._consumer.subscribe(list(self._kinds), listener=self._new)
                self._partitions()  # Or a first assignment could leave out a topic it has not met.
            else:
                self._positions = self._consumer.end_offsets(self._partitions(), TIMEOUT_MS)
                self._listen(list(self._positions))

    def poll(self, timeout: float, limit: int) -> list[Event]:
        with outages():
            for partition, records in self._own(self._polled).items():  # Not dealt with yet.
                self._consumer.seek(partition, records[0].offset)
            self._polled = {}
            self._polled = self._consumer.poll(timeout * 1000, limit)
            if self._group and self._resumption and self._new.assigned:
                self._resume(self._group, self._resumption)
        events = []
        for partition, records in self._polled.items():
            self._positions.setdefault(partition, records[0].offset)
            history_ends = self._history_ends.get(partition, 0)
            for record in records:
                if self._wanted is None or self._wanted((record.key or b"").decode("latin-1")):
                    found = decoded(record, self._kinds[partition.topic])
                    if self._resumption and record.offset < history_ends:
                        found = list(filter(self._resumption.is_awaited, found))
                    events += found
        if self._wanted is not None:  # The next turn reads this reply again, from the store.
            for event in events:
                codec.encode_stored(event)
        return events

    def _resume(self, group: str, resumption: Resumption) -> None:
        new = self._new.assigned.copy()
        for partition, start in self._own(resumption.starts(group, self._consumer, new)).items():
            self._consumer.seek(partition, start.offset)
            self._positions[partition], self._history_ends[partition] = start
            self._polled.pop(partition, None)
        self._new.assigned -= new

    def commit(self) -> None:
        for partition, records in self._polled.items():
            self._positions[partition] = records[-1].offset + 1
            self._done[partition] = OffsetAndMetadata(records[-1].offset + 1, "", -1)
        self._polled = {}
        if time.monotonic() - self._last_upkeep < COMMIT_INTERVAL:
            return
        self._last_upkeep = time.monotonic()
        if self._group is not None:
            if self._resumption:  # Not on closing, when Redis may have gone back since.
                done = self._own(self._done).items()
                self._resumption.save(self._group, {at: place.offset for at, place in done})
            self._save_offsets()
            self._positions = self._own(self._positions)
            self.assigned = bool(self._consumer.assignment())
        elif len(partitions := self._partitions()) > len(self._consumer.assignment()):
            self._listen(partitions)

    def lag(self) -> int:
        lag = 0
        for partition, position in list(self._positions.items()):
            with suppress(errors.KafkaError, KeyError):  # It may have just been taken away.
                lag += max(0, (self._consumer.highwater(partition) or 0) - position)
        return lag

    def close(self) -> None:
        self._bus.subscriptions.remove(self)
        self._save_offsets()
        self._consumer.close(autocommit=False, timeout_ms=1_000)

    def _save_offsets(self) -> None:
        if self._group is None or not (offsets := self._own(self._done)):
            return
        try:
            self._consumer.commit(offsets, timeout_ms=1_000)  # By default it has no time-out.
            self._done = {}
        except errors.KafkaError as error:
            log.debug("offsets were not saved, so some events may come again: %s", error)

    def _own(self, by_partition: dict[TopicPartition, Any]) -> dict[TopicPartition, Any]:
        """Without the partitions that a rebalance has given to another member."""
        assigned = self._consumer.assignment() if by_partition else ()
        return {at: value for at, value in by_partition.items() if at in assigned}

    def _partitions(self) -> list[TopicPartition]:
        return self._bus.brokers.partitions(self._consumer, *self._kinds.values())

    def _listen(self, partitions: list[TopicPartition]) -> None:
        self._consumer.assign(partitions)
        for partition in partitions:
            self._consumer.seek(partition, self._positions.get(partition, 0))
