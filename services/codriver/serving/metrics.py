"""What Prometheus can read. docs/deploying.md lists it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from codriver.errors import BadInput, Unavailable

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 60)

TURN_SECONDS = Histogram("codriver_turn_seconds", "From a turn to its reply.", buckets=SECONDS)
EXPIRED_TURNS = Counter("codriver_expired_turns", "Turns that had no reply by their deadline.")
TEACHER_WAIT = Histogram(
    "codriver_teacher_wait_seconds", "How long a turn waited for a teacher.", buckets=SECONDS
)
CONSUMER_LAG = Gauge("codriver_consumer_lag", "Events waiting for this replica.", ["service"])
SET_ASIDE = Counter("codriver_set_aside_events", "Events that could not be read or handled.")
LOADED_VERSION = Gauge("codriver_loaded_version", "That this replica answers with.", ["service"])


class StatusCollector(Collector):
    """Each figure of the whole system's status, read when it is scraped."""

    def __init__(self, status: Callable[[], dict[str, Any]]) -> None:
        self._status = status

    @contextmanager
    def registered(self) -> Iterator[None]:
        try:
            REGISTRY.register(self)
        except ValueError as error:
            raise BadInput("metrics: only one server in a process can serve them") from error
        try:
            yield
        finally:
            REGISTRY.unregister(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            figures = self._status()
        except Unavailable:
            return
        for name, value in figures.items():
            if value is not None:
                yield GaugeMetricFamily(f"codriver_{name}", f"{name} of /v1/status.", float(value))
