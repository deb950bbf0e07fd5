"""One deployment's keys in Redis, and the connection to them."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.maint_notifications import MaintNotificationsConfig
from redis.retry import Retry

from codriver import limits
from codriver.errors import BadInput, Unavailable
from codriver.runtime import records, store, tallies
from codriver.runtime.settings import Settings

log = logging.getLogger(__name__)
FORMAT = 1
TIMEOUT = 2.0
SCRIPT = Path(__file__).with_name("store.lua")


class Keys(NamedTuple):
    """In the order in which store.lua takes them."""

    records: str
    counters: str
    dialogues: str
    open: str
    finished: str
    outcomes: str
    questions: str
    outbox: str
    memory: str
    revisions: str
    evictable: str
    weights: str
    versions: str
    notes: str
    leader: str
    alive: str
    evicted: str


def no_state() -> Unavailable:
    return Unavailable("Redis has lost this system's state; rebuild it with `codriver replay`")


class Keyspace:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis is not None
        url = settings.redis if "://" in settings.redis else f"redis://{settings.redis}"
        try:
            self.place = urlsplit(url).netloc.rpartition("@")[2] or urlsplit(url).path
            if settings.redis_ca and not url.startswith("rediss://"):
                raise BadInput("--redis-ca: it is for TLS, so --redis must start with rediss://")
            self._client = redis.Redis.from_url(
                url,
                password=settings.redis_password,
                socket_timeout=TIMEOUT,
                socket_connect_timeout=TIMEOUT,
                # Once, for a pooled connection that a restart has closed. Repeats are harmless.
                retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
                protocol=2,
                maint_notifications_config=MaintNotificationsConfig(enabled=False),
                **({"ssl_ca_certs": str(settings.redis_ca)} if settings.redis_ca else {}),
            )
        except ValueError as error:
            raise BadInput("--redis: give HOST:PORT, or a redis:// or rediss:// URL") from error
        self._format_key = f"{settings.prefix}:format"
        self.keys = Keys._make(f"{settings.prefix}:{name}" for name in Keys._fields)
        self._script_keys = [key.encode() for key in self.keys]
        self._script = self._client.register_script(
            Template(SCRIPT.read_text()).substitute(
                recent_outcomes=store.RECENT_OUTCOMES,
                finished_dialogues=limits.FINISHED_DIALOGUES,
                evicted_dialogues=limits.EVICTED_DIALOGUES,
                spent=tallies.SPENT,
                budget=store.BUDGET,
                pinned=store.PINNED,
                domain=records.DOMAIN,
                forgotten=records.FORGOTTEN,
            )
        )
        self._silent_until = 0.0

    def check(self) -> None:
        """Raises Unavailable while it may yet come up, and BadInput if it never will."""
        try:
            self._client.set(self._format_key, FORMAT, nx=True)
            stored = int(self._client.get(self._format_key) or FORMAT)
            info: dict[str, Any] = self._client.info()
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
            raise BadInput(f"--redis-password: {self.place} refused it") from error
        except redis.RedisError as error:
            fault = BadInput if "CERTIFICATE_VERIFY_FAILED" in str(error) else Unavailable
            raise fault(f"--redis: cannot use {self.place}: {error}") from error
        if stored != FORMAT:
            raise BadInput(f"--redis: its keys have format {stored}; this codriver reads {FORMAT}")
        if info.get("cluster_enabled"):
            raise BadInput(f"--redis: {self.place} is a Redis Cluster; give a single primary")
        if info.get("maxmemory") and str(info.get("maxmemory_policy")).startswith("allkeys"):
            raise BadInput(f"--redis: {self.place} evicts keys; set maxmemory-policy noeviction")
        if info.get("aof_enabled") == 0:
            log.warning("Redis has no append-only file, so a crash would need `codriver replay`")

    def run(self, operation: str, *arguments: bytes | str | float) -> Any:
        """One of store.lua's operations."""
        return self.do(lambda _: self._script(self._script_keys, (operation, *arguments)))

    def do(self, commands: Callable[[redis.Redis], Any]) -> Any:
        if time.monotonic() < self._silent_until:
            raise Unavailable("Redis is not answering")
        try:
            return commands(self._client)
        except redis.RedisError as error:
            if isinstance(error, redis.TimeoutError):
                # Or each request in turn would hold the event loop for a time-out of its own.
                self._silent_until = time.monotonic() + TIMEOUT
            raise Unavailable(f"Redis is not working: {error}") from error

    def clear(self) -> None:
        self.do(lambda client: client.unlink(*self.keys))

    def close(self) -> None:
        self._client.close()
