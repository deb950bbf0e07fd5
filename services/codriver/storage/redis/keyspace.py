"""One deployment's keys in Redis, and a process's one connection to them."""

import logging
import secrets
import threading
import time
from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

import redis

from codriver import limits
from codriver.errors import Unavailable
from codriver.settings import Settings
from codriver.storage import ports, records, summaries
from codriver.storage.redis.client import DISCONNECTED, TIMEOUT, RedisAddress
from codriver.storage.redis.stale_guard import Interrupted, StaleGuard

log = logging.getLogger(__name__)
FORMAT = 1
PAGE = 500  # Redis serves nobody else while a script runs.
SCRIPTS = ("helpers.lua", "store.lua", "membership.lua", "repair.lua", "dispatch.lua")
CHANGED = "changed "  # Starts the name of the record that says when another was last changed.
Arguments = list[bytes | str | float]
Entry = tuple[bytes, bytes]  # Of the outbox: its id and its event.
# In the order in which helpers.lua takes them.
Keys = namedtuple(
    "Keys",
    "records counters dialogues open finished outcomes questions outbox memory revisions "
    "evictable weights versions notes leader alive evicted writers offsets",
)


def no_state() -> Unavailable:
    return Unavailable("Redis has lost this system's state; rebuild it with `codriver replay`")


class Keyspace:
    def __init__(self, settings: Settings) -> None:
        self._address = RedisAddress(settings)
        self.place, self.guard = self._address.place, StaleGuard()
        self._format_key = f"{settings.prefix}:format"
        self.keys = Keys._make(f"{settings.prefix}:{name}" for name in Keys._fields)
        #: Is given what an operation has put in the outbox.
        self.on_logged: Callable[[list[Entry]], object] = lambda entries: None
        self._script_keys = [key.encode() for key in self.keys]
        source = "".join(Path(__file__).with_name(name).read_text() for name in SCRIPTS)
        self._source = Template(source).substitute(
            recent_outcomes=ports.RECENT_OUTCOMES,
            finished_dialogues=limits.FINISHED_DIALOGUES,
            evicted_dialogues=limits.EVICTED_DIALOGUES,
            changed=CHANGED,
            spent=summaries.SPENT,
            budget=ports.BUDGET,
            pinned=ports.PINNED,
            domain=records.DOMAIN,
            forgotten=records.FORGOTTEN,
        )
        self._client: redis.Redis | None = None
        self._lock = threading.Lock()
        self._writer, self._last_write = secrets.token_hex(8), 0
        self._silent_until = 0.0

    def check(self) -> None:
        self._address.check(self._format_key, FORMAT)

    def run(self, operation: str, *arguments: bytes | str | float) -> Any:
        """One of the script's operations."""

        def call(client: redis.Redis) -> Any:
            given = (operation, self._writer, self._last_write, *arguments)
            if (answer := self._script(self._script_keys, given, client)) is None:
                self._last_write = 0
                self.guard.suspect()
                raise Interrupted("Redis has lost what was written to it")
            self._last_write, result, entries = answer
            if entries:
                self.on_logged(entries)
            return result

        return self.do(call)

    def command(self, *words: bytes | str | float) -> Any:
        """One plain command, which like an operation is refused if Redis has lost a write."""
        return self.run("command", *words)

    def hash(self, key: str) -> dict[str, bytes]:
        fields = pairs(self.command("HGETALL", key))
        return {name.decode(errors="replace"): value for name, value in fields}

    def do(self, commands: Callable[[redis.Redis], Any]) -> Any:
        """Repeats are harmless, so a break such as an idle connection's closing fails nothing."""
        for _ in range(2):
            with suppress(Interrupted):
                return self._attempt(commands)
        return self._attempt(commands)

    def _attempt(self, commands: Callable[[redis.Redis], Any]) -> Any:
        self.guard.wait_until_verified()
        with self._lock:
            if time.monotonic() < self._silent_until:
                raise Unavailable("Redis is not answering")
            if not self.guard.admits():
                raise Interrupted("Redis is being compared with the log")
            try:
                if self._client is None:
                    self._client = self._address.connect()
                    self._script = self._client.register_script(self._source)
                return commands(self._client)
            except redis.RedisError as error:
                connected, fault = self._client is not None, Unavailable
                if isinstance(error, DISCONNECTED):
                    self._disconnect()
                    fault = Interrupted if connected else Unavailable
                if isinstance(error, redis.TimeoutError):
                    # Or each request in turn would hold the event loop for a time-out of its own.
                    self._silent_until, fault = time.monotonic() + TIMEOUT, Unavailable
                raise fault(f"Redis is not working: {self._address.explain(error)}") from None

    def follow_address(self) -> None:
        """If a new connection finds a primary without our last write, the address has moved."""
        written = self._last_write
        with suppress(redis.RedisError), self._address.connect() as client:
            behind = written > (client.zscore(self.keys.writers, self._writer) or 0)
            if behind and dict(pairs(client.execute_command("HELLO", 2)))[b"role"] == b"master":
                log.warning("%s now leads to a Redis without our last write", self.place)
                self.close()

    def _disconnect(self) -> None:
        self.guard.suspect()
        if self._client is not None:
            self._client.close()
        self._client = None

    def clear(self) -> None:
        self.do(lambda client: client.unlink(*self.keys))

    def close(self) -> None:
        with self._lock:
            self._disconnect()


def pairs(flat: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(flat[::2], flat[1::2], strict=True))
