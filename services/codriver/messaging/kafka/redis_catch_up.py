"""Compares Redis with the log, and brings it up to date if it has gone back in time.

Redis holds the offsets up to which it has been compared. An older Redis has older ones, so only
what it may lack is read.
"""

import logging
import time
from collections import Counter
from typing import Any

from kafka import TopicPartition

from codriver.dialogue.events import DialogueEnded, SystemSpoke
from codriver.messaging import codec
from codriver.messaging.kafka.brokers import CLOCKS, LEARNER, TIMEOUT_MS, Brokers, offsets_at
from codriver.messaging.kafka.errors import outages
from codriver.messaging.kafka.history import read_range
from codriver.messaging.kafka.offsets import StoredOffsets
from codriver.storage import records
from codriver.storage.redis.keyspace import Keyspace, no_state
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.repair import REPAIRED, Repair

log = logging.getLogger(__name__)
ROUTINE = 2.0  # Seconds between two comparisons, while nothing seems wrong.
LEARNED = (SystemSpoke, DialogueEnded)
Offsets = dict[TopicPartition, int]


class CatchUp:
    def __init__(self, brokers: Brokers, keyspace: Keyspace, outbox: Outbox) -> None:
        self._brokers, self._keyspace, self._outbox = brokers, keyspace, outbox
        self._consumer: Any = brokers.reader()
        self._repair = Repair(keyspace)
        self._compared, self._learned = (StoredOffsets(keyspace, of) for of in ("redis", LEARNER))
        self._last = 0.0

    def step(self, *, routinely: bool) -> None:
        """One process compares `routinely`, so that little is left to read when all must wait."""
        suspect = self._keyspace.guard.wait_until_suspect(0.2)
        if suspect or (routinely and time.monotonic() - self._last > ROUTINE):
            self.run()

    def run(self, *, whole_log: bool = False) -> Counter[str]:
        """Returns how many events of each kind Redis lacked."""
        lacked: Counter[str] = Counter()

        def compare() -> None:
            if not self._keyspace.command("HEXISTS", self._keyspace.keys.records, records.DOMAIN):
                raise no_state()
            if not (self._last and self._keyspace.guard.is_verified):
                self._outbox.relay_abandoned(0.0)  # What is on its way counts too.
            with outages("Redis cannot be compared with the log, since Kafka is not working"):
                self._compare(lacked, whole_log=whole_log)

        try:
            self._keyspace.guard.check(compare)
        finally:
            self._last = time.monotonic()
            if lacked:
                log.warning("Redis was older than the log; put back %s", listed(lacked))
        return lacked

    def _compare(self, lacked: Counter[str], *, whole_log: bool) -> None:
        consumer = self._consumer
        stored = self._compared.read()  # Before the ends, or another process could pass those.
        ends = consumer.end_offsets(self._brokers.partitions(consumer, *REPAIRED), TIMEOUT_MS)
        if not stored:  # Redis may go back to before the learner's first read.
            topics = [*map(self._brokers.topic, LEARNED)]
            self._learned.save({at: 0 for at in ends if at.topic in topics and not ends[at]})
        starts = dict.fromkeys(ends, 0) if whole_log else self._starts(stored, ends)
        for kind in REPAIRED:
            its_ends = {at: ends[at] for at in ends if at.topic == self._brokers.topic(kind)}
            for at, page in read_range(consumer, starts, its_ends):
                if count := self._repair.put_back(kind, [record.value or b"" for record in page]):
                    lacked[codec.KINDS[kind]] += count
                    if kind in LEARNED and at not in self._learned.read():
                        self._learned.save({at: page[0].offset})  # Its memory lacks them too.
                self._compared.save({at: page[-1].offset + 1})

    def _starts(self, stored: Offsets, ends: Offsets) -> Offsets:
        if not stored:  # It has never been compared, but has all that came before its last change.
            keys = self._keyspace.keys
            newest = (
                self._keyspace.command("ZRANGE", key, -1, -1, "WITHSCORES")
                for key in (keys.open, keys.finished)
            )
            changed = max((float(found[1]) for found in newest if found), default=0.0)
            starts = offsets_at(self._consumer, ends, changed - CLOCKS)
        else:
            starts = {at: min(stored.get(at, 0), end) for at, end in ends.items()}
            if lost := sum(max(0, stored.get(at, 0) - end) for at, end in ends.items()):
                log.error("Kafka has lost at least %d events, which only Redis still knows", lost)
                self._keyspace.command("DEL", self._keyspace.keys.offsets)  # The learner's too.
                stored = {}
        self._compared.save({at: start for at, start in starts.items() if stored.get(at) != start})
        return starts

    def close(self) -> None:
        self._consumer.close()


def listed(lacked: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in lacked.items())
