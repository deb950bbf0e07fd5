"""How Redis is reached, and its errors as ours, each with its cause."""

import logging
import ssl
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.maint_notifications import MaintNotificationsConfig
from redis.retry import Retry

from codriver.errors import BadInput, Unavailable
from codriver.serving.tls import client_context
from codriver.settings import Settings

log = logging.getLogger(__name__)
TIMEOUT = 2.0
# After one of these, the next command needs a new connection. A primary that has been replaced
# keeps its old ones open, and refuses their writes.
DISCONNECTED = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.ReadOnlyError,
    redis.exceptions.MasterDownError,
)
REFUSED = (redis.AuthenticationError, redis.exceptions.NoPermissionError)
ADVICE: dict[type[redis.RedisError], str] = {
    redis.AuthenticationError: "check --redis-password, and any user in --redis",
    redis.exceptions.NoPermissionError: "its user needs +@all -@dangerous on this --prefix's keys",
    redis.ReadOnlyError: "--redis must lead to the primary",
    redis.OutOfMemoryError: "raise its maxmemory",
    redis.exceptions.ClusterDownError: "give a single primary, and not a Redis Cluster",
    redis.exceptions.MovedError: "give a single primary, and not a Redis Cluster",
}


class RedisAddress:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis is not None
        self._url = settings.redis if "://" in settings.redis else f"redis://{settings.redis}"
        try:
            parts = urlsplit(self._url)
            if parts.scheme != "unix" and "@" in parts.path + parts.query + parts.fragment:
                raise ValueError("a password's /, ? or # has ended the host")
            redis.ConnectionPool.from_url(self._url)
        except ValueError:
            raise BadInput(
                "--redis: give HOST:PORT, or a redis:// or rediss:// URL with any password "
                "percent-encoded"
            ) from None  # Its cause may quote the password.
        self.place = unquote(parts.netloc.rpartition("@")[2] or parts.path)
        self._password = settings.redis_password  # One in the URL comes first.
        self._tls: dict[str, Any] = {}
        if parts.scheme == "rediss":  # The client makes its own context, so it is given our flags.
            flags = client_context(settings.redis_ca).verify_flags
            self._tls = {
                "ssl_ca_certs": settings.redis_ca and str(settings.redis_ca),
                "ssl_include_verify_flags": [flags],
                "ssl_exclude_verify_flags": [flag for flag in ssl.VerifyFlags if not flag & flags],
            }
        elif settings.redis_ca:
            raise BadInput("--redis-ca: it is for TLS, so --redis must start with rediss://")

    def connect(self) -> redis.Redis:
        """One connection, which is never replaced unnoticed: the next may reach other data."""
        return redis.Redis.from_url(
            self._url,
            password=self._password,
            single_connection_client=True,
            socket_timeout=TIMEOUT,
            socket_connect_timeout=TIMEOUT,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
            maint_notifications_config=MaintNotificationsConfig(enabled=False),
            **self._tls,
        )

    def explain(self, error: redis.RedisError) -> str:
        """Redis quotes the arguments of a command that it does not know, and that may be AUTH."""
        cause = str(error).partition(", with args beginning with")[0].rstrip(".")
        advice = ADVICE.get(type(error))
        if not self._tls and any(sign in cause for sign in ("reset by peer", "closed by server")):
            advice = "if that port speaks TLS, --redis must start with rediss://"
        return f"{cause}; {advice}" if advice else cause

    def check(self, format_key: str, format: int) -> None:
        """Raises Unavailable while it may yet come up, and BadInput if it never will."""
        try:
            with self.connect() as client:
                self._check_settings(client)
                client.set(format_key, format, nx=True)
                stored = int(client.get(format_key) or format)
        except redis.RedisError as error:
            refused = isinstance(error, REFUSED) or "CERTIFICATE_VERIFY_FAILED" in str(error)
            fault = BadInput if refused else Unavailable
            raise fault(f"--redis: cannot use {self.place}: {self.explain(error)}") from None
        if stored != format:
            raise BadInput(f"--redis: its keys have format {stored}; this codriver reads {format}")

    def _check_settings(self, client: redis.Redis) -> None:
        try:
            info: dict[str, Any] = client.info()
        except redis.ResponseError as error:  # It counts as dangerous, so many users lack it.
            log.info("Redis's eviction and append-only file were not checked: %s", error)
            return
        if info.get("cluster_enabled"):
            raise BadInput(f"--redis: {self.place} is a Redis Cluster; give a single primary")
        if info.get("maxmemory") and str(info.get("maxmemory_policy")).startswith("allkeys"):
            raise BadInput(f"--redis: {self.place} evicts keys; set maxmemory-policy noeviction")
        if info.get("aof_enabled") == 0:
            log.warning("Redis has no append-only file, so a crash would need `codriver replay`")
