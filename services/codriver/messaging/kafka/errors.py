"""Kafka's errors as ours, each with its cause."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from codriver.errors import TooLarge, Unavailable

# The last attempt to connect is cut short, which says nothing of why the others failed.
TIMED_OUT = (errors.KafkaTimeoutError, errors.RequestTimedOutError)
RECENT = 3.0  # Seconds. The client tries to connect again several times within this.
ADVICE = {
    "CERTIFICATE_VERIFY_FAILED": "--kafka-ca, and that the certificate names this host",
    "Handshake failed": "that this port speaks TLS",
    "SaslAuthenticationFailed": "--kafka-user and --kafka-password",
    "UnsupportedSaslMechanism": "--kafka-mechanism",
    "IllegalSaslState": "that this port takes a user and a password",
    "AuthorizationFailed": "the ACLs of --kafka-user",
    "ECONNREFUSED": "that a broker listens there, and on the addresses that it advertises",
    "DNS": "the host's name",
    # The client drops a broker's refusal if it reads that together with the hang-up.
    "KafkaConnectionError": (
        "--kafka-tls, and whether the broker needs --kafka-user, or another --kafka-password or "
        "--kafka-mechanism"
    ),
}


class ConnectionFailures(logging.Handler):
    """The client tries a connection until it times out, and says why it failed only in its log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._last, self._at = "", -RECENT
        logging.getLogger("kafka.net").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        for part in record.args or ():
            if isinstance(part, Exception) and not isinstance(part, TIMED_OUT):
                self._last, self._at = str(part), time.monotonic()

    def recent(self) -> str:
        return self._last if time.monotonic() - self._at < RECENT else ""


_failures = ConnectionFailures()


@contextmanager
def outages(problem: str = "Kafka is not working") -> Iterator[None]:
    try:
        yield
    except errors.MessageSizeTooLargeError as error:
        raise TooLarge(f"an event is larger than Kafka or its topic allows: {error}") from error
    except errors.KafkaError as error:
        cause = (isinstance(error, errors.KafkaTimeoutError) and _failures.recent()) or str(error)
        advice = next((f"; check {text}" for sign, text in ADVICE.items() if sign in cause), "")
        raise Unavailable(f"{problem}: {cause}{advice}") from error
