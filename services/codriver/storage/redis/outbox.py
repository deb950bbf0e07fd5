"""Relays what the store has logged from Redis to Kafka, at least once.

The process that made an entry relays it, from its own memory, so that a Redis that goes back in
time takes none with it. The copy in Redis is for when that process dies first.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from codriver.dialogue.events import Event, dialogue_of
from codriver.errors import BadInput, TooLarge, Unavailable
from codriver.messaging import codec
from codriver.storage.damage import set_aside
from codriver.storage.ports import Log
from codriver.storage.redis.keyspace import PAGE, Entry, Keyspace, pairs

LINGER = 0.03  # Seconds between two trips, so that each carries more.
TRIM_INTERVAL = 0.25  # Seconds between two deletions of relayed entries. Each costs Redis a sync.
ABANDONED = 3.0  # Seconds after which an entry is relayed by another process.
PATIENCE = 3.0  # Seconds for which a request waits until its change is in the log.


class Outbox:
    def __init__(self, keyspace: Keyspace, log: Log) -> None:
        self._keyspace, self._key, self._log = keyspace, keyspace.keys.outbox, log
        self._waiting: deque[Entry] = deque()
        self._relayed: deque[bytes] = deque()
        self._flushing, self._trimming = threading.Lock(), threading.Lock()
        self._executor = ThreadPoolExecutor(1, "outbox")
        self._trimmed = self._flushed = 0.0
        self._sent = 0  # Entries, in all.
        keyspace.on_logged = self._waiting.extend

    def repeat(self, data: bytes) -> None:
        """An event that is in the log, for a listener that came too late for it."""
        self._waiting.append((b"", data))

    def flush(self) -> None:
        """On return, all that this process has had the store log is in Kafka."""
        with self._flushing:
            if not (entries := list(self._waiting.copy())):
                return
            self._publish(entries)
            self._relayed.extend([name for name, _ in entries if name])
            self._sent, self._flushed = self._sent + len(entries), time.monotonic()
            for _ in entries:
                self._waiting.popleft()

    def wait(self) -> None:
        """As `flush`, for a thread that must not wait out an outage."""
        with self._flush_in_background(0.0) as flushed:
            flushed.result(PATIENCE)

    async def wait_on_loop(self) -> None:
        """Many callers may be waiting, so they share their trips."""
        with self._flush_in_background(LINGER) as flushed:
            await asyncio.wait_for(asyncio.wrap_future(flushed), PATIENCE)

    @contextmanager
    def _flush_in_background(self, linger: float) -> Iterator[Future[None]]:
        wanted = len(self._waiting) + self._sent  # In this order, a flush can only make it more.

        def flush_unless_sent() -> None:
            if self._sent < wanted:
                time.sleep(max(0.0, self._flushed + linger - time.monotonic()))
            if self._sent < wanted:
                self.flush()

        flushed = self._executor.submit(flush_unless_sent)
        try:
            yield flushed
        except (TimeoutError, Unavailable) as error:
            flushed.cancel()
            cause = str(error) or "Kafka is not answering"
            raise Unavailable(f"done, but not yet safe in the log; try again ({cause})") from error

    def step(self) -> None:
        self.flush()
        if time.monotonic() - self._trimmed > TRIM_INTERVAL:
            self.trim()

    def trim(self) -> None:
        with self._trimming:
            self._trimmed = time.monotonic()
            while names := list(islice(self._relayed.copy(), 2 * PAGE)):
                self._keyspace.command("XDEL", self._key, *names)
                for _ in names:
                    self._relayed.popleft()

    def relay_abandoned(self, age: float = ABANDONED) -> None:
        self.flush()
        self.trim()
        seconds, microseconds = map(int, self._keyspace.command("TIME"))
        made_by = int(1000 * (seconds - age) + microseconds / 1000)  # An entry's id is its time.
        while found := self._keyspace.command("XRANGE", self._key, "-", made_by, "COUNT", PAGE):
            self._publish([(name, dict(pairs(rest)).get(b"event", b"")) for name, rest in found])
            self._keyspace.command("XDEL", self._key, *(name for name, _ in found))

    def _publish(self, entries: list[Entry]) -> None:
        events: list[Event] = []
        for name, data in entries:
            try:
                events.append(codec.decode_stored(data))
            except BadInput as error:
                set_aside(f"the outbox's entry {name.decode()}: {error}")
        try:
            self._log.publish(events)
        except TooLarge as error:  # It must not hold up the others for ever.
            if len(entries) == 1:
                set_aside(f"a {type(events[0]).__name__}: {error}", dialogue_of(events[0]))
                return
            for entry in entries:
                self._publish([entry])

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
