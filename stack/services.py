"""The services as processes, on a Kafka and a Redis that are already there."""

import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import httpx

from codriver.grpc_client import is_ready
from codriver.settings import SERVICES
from stack.process import HOST, Process, free_port, stop_all

SCALABLE = ("gateway", "tracker", "policy", "teacher")


def variables_of(settings: Mapping[str, object]) -> dict[str, str]:
    return {f"CODRIVER_{name.upper()}": str(value) for name, value in settings.items()}


LEARNER_PATIENCE = 15.0  # Seconds. Callers can be served without one, as while the brake is on.


class Service(Process):
    def __init__(
        self, name: str, log: Path, settings: Mapping[str, object], ports: Mapping[str, str]
    ) -> None:
        """It takes a free port for whatever `ports` leaves out."""
        kinds = ("http", "grpc", "health", "metrics")
        self.service, self.ports = (
            name,
            {kind: f"{HOST}:{free_port()}" for kind in kinds} | {**ports},
        )
        command = [sys.executable, "-m", "codriver", "service", name]
        variables = variables_of({**settings, **self.ports})
        super().__init__(log, command, lambda: is_ready(self.ports["health"]), variables)


class Services:
    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, object],
        replicas: int = 1,
        front: Mapping[str, str] | None = None,
    ) -> None:
        """`front` gives the first gateway's ports."""
        self.all = [
            Service(
                name,
                folder / f"{name}-{number}.log",
                settings,
                (front or {}) if (name, number) == ("gateway", 1) else {},
            )
            for name in SERVICES
            for number in range(1, 1 + (replicas if name in SCALABLE else 1))
        ]

    def named(self, name: str) -> list[Service]:
        return [process for process in self.all if process.service == name]

    def start(self) -> None:
        for process in self.all:
            process.start()

    def wait_until_answering(self, scheme: str = "http") -> None:
        for process in self.all:
            process.wait_until_ready()
        for gateway in self.named("gateway"):
            url = f"{scheme}://{gateway.ports['http']}"
            gateway.wait_until_ready(partial(_answers, f"{url}/readyz"))
            give_up = time.monotonic() + LEARNER_PATIENCE * bool(self.named("learner"))
            while time.monotonic() < give_up and not _answers(f"{url}/healthz"):
                time.sleep(0.1)

    def stop(self) -> None:
        """Callers' side first, so that the others are there to finish its turns."""
        callers = [*self.named("gateway"), *self.named("simulator")]
        stop_all(callers)
        stop_all([process for process in self.all if process not in callers])


def _answers(url: str) -> bool:
    try:  # It is our own process, and this sends nothing, so its certificate does not matter.
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False
