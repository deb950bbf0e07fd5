"""Carries what the store has logged from Redis to Kafka, at least once."""

import time
from typing import Any

import redis

from codriver.errors import BadInput
from codriver.runtime import wire
from codriver.runtime.bus import BATCH, Bus, set_aside
from codriver.runtime.cluster.keyspace import Keyspace

RELAY = "relay"  # The group and, since no entry belongs to any one replica, the consumer too.
GATHERING = 0.03  # Seconds between two trips, so that each carries more.
ABANDONED = 2.0  # Seconds after which an entry that was taken and not carried is taken again.


class Outbox:
    def __init__(self, keyspace: Keyspace, bus: Bus) -> None:
        self._keyspace, self._key, self._bus = keyspace, keyspace.keys.outbox, bus
        self._swept = 0.0

    def step(self, timeout: float = 0.2) -> None:
        entries = self._keyspace.do(lambda client: self._take(client, timeout))
        events = []
        for name, fields in entries:
            try:
                events.append(wire.decode(fields.get(b"event", b"")))
            except BadInput as error:
                set_aside(f"the outbox's entry {name.decode()}: {error}")
        if names := [name for name, _ in entries]:
            self._bus.publish(events)
            self._keyspace.do(lambda client: self._discard(client, names))
            time.sleep(min(timeout, GATHERING) if len(names) < BATCH else 0)

    def _discard(self, client: Any, names: list[bytes]) -> None:
        client.pipeline().xack(self._key, RELAY, *names).xdel(self._key, *names).execute()

    def _take(self, client: Any, timeout: float) -> Any:
        try:
            if time.monotonic() - self._swept > ABANDONED / 2:
                idle = int(ABANDONED * 1000)
                if left := client.xautoclaim(self._key, RELAY, RELAY, idle, count=BATCH)[1]:
                    return left
                self._swept = time.monotonic()
            block = max(1, int(timeout * 1000))  # 0 would wait for ever.
            streams = client.xreadgroup(RELAY, RELAY, {self._key: ">"}, BATCH, block)
            return streams[0][1] if streams else []
        except redis.ResponseError as error:
            if not str(error).startswith("NOGROUP"):
                raise
            client.pipeline(False).xgroup_create(self._key, RELAY, "0", mkstream=True).execute(
                raise_on_error=False  # Another replica may have made it first.
            )
            return []
