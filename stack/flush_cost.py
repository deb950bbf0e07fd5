"""What it costs that a lone broker waits for its disk. Rounds with and without that take turns.

python -m stack.flush_cost [--rounds 5] [--seconds 4]
"""

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import typer
from kafka.admin import ConfigResource

from codriver.dialogue.events import IN_TRANSIT
from codriver.domain.domain import load_domain
from codriver.messaging import codec
from codriver.messaging.kafka.brokers import FLUSH, Brokers
from codriver.settings import Settings
from stack.callers import Callers
from stack.faults import deployment

FLUSHING = {"flushed": 1, "not flushed": 2**63 - 1}
CROWDS = (1, 64)


def main(rounds: int = 5, seconds: float = 4.0) -> None:
    found: dict[tuple[int, str], list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        settings, services, _ = deployment(Path(scratch), stack, {}, replicas=1)
        brokers = Brokers(Settings(**settings))
        admin = stack.enter_context(closing(brokers.admin()))
        topics = [brokers.topic(kind) for kind in codec.KINDS if kind not in IN_TRANSIT]
        front = load_domain(), [services.named("gateway")[0].ports["http"]], settings["api_token"]
        for _ in range(1 + rounds):  # The first warms up.
            for name, value in FLUSHING.items():
                admin.alter_configs(
                    [ConfigResource("topic", t, {FLUSH: str(value)}) for t in topics]
                )
                for crowd in CROWDS:
                    with Callers(*front, crowd, deadline=60) as calls:
                        time.sleep(seconds)
                        figures = 1000 * median(calls.latencies), len(calls.latencies) / seconds
                    found.setdefault((crowd, name), []).append(figures)
    for (crowd, name), (_, *measured) in sorted(found.items()):
        latency, rate = map(median, zip(*measured, strict=True))
        typer.echo(f"{crowd:3} at once, {name:12}{latency:7.1f} ms a turn {rate:7,.0f} turns/s")


if __name__ == "__main__":
    typer.run(main)
