"""The fault run: kill each process in turn while callers ring, then audit what is left.

python -m stack.faults [--dialogues 2000] [--callers 50] [--outage 3]
"""

import secrets
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import typer

from codriver.domain.domain import load_domain
from codriver.errors import Unavailable
from codriver.grpc_client import OPTIONS, GrpcClient
from codriver.serving.workers import Worker
from codriver.settings import SERVICES, Settings
from codriver.storage import budget
from codriver.storage.redis.keyspace import Keyspace
from codriver.storage.redis.store import RedisStore
from codriver.v1.simulator_pb2 import SimulateRequest
from stack.audit import Audit, audit
from stack.callers import Callers
from stack.process import Process
from stack.servers import Kafka, Redis
from stack.services import SCALABLE, Services

RESUME_TARGET = 15.0
PATIENCE = 180.0
# The teacher is asked on most turns, and the budget is topped up a little at a time. So it is
# being spent, and running out, during every fault.
TEACHING = {"strategy": "eapc", "ask": "random", "budget": 100}
TOP_UP = 40


class Recovery(NamedTuple):
    """Seconds from a restart."""

    served: float  # Until every caller had had a new turn answered.
    ready: float  # Until the process said that it was.
    learned: float  # Until there was a new policy version.


class Report(NamedTuple):
    resumed: dict[str, Recovery]
    callers: Callers
    audit: Audit

    @property
    def problems(self) -> list[str]:
        return self.callers.faults + self.audit.problems


def deployment(
    folder: Path, stack: ExitStack, more: Mapping[str, object], replicas: int
) -> tuple[dict[str, Any], Services, tuple[Kafka, Redis]]:
    """A new one that is answering, with its settings and its servers. `stack` stops it."""
    kafka, redis = Kafka(folder), Redis(folder)
    for server in (kafka, redis):
        server.start()
        stack.callback(server.stop)
    tokens = {"api_token": secrets.token_hex(), "teacher_token": secrets.token_hex()}
    settings: dict[str, Any] = {
        **kafka.settings,
        **redis.settings,
        **tokens,
        **more,
        "prefix": "faults",
    }
    services = Services(folder, settings, replicas)
    stack.callback(services.stop)
    services.start()
    services.wait_until_answering()
    return settings, services, (kafka, redis)


def fault_run(folder: Path, dialogues: int, callers: int, outage: float, *, both: bool) -> Report:
    """With `both`, each scalable service also loses its two replicas at once."""
    with ExitStack() as stack:
        settings, services, (kafka, redis) = deployment(folder, stack, TEACHING, replicas=2)
        token = settings["api_token"]
        store = RedisStore(stack.enter_context(closing(Keyspace(Settings(**settings)))))
        owner = Worker("owner", lambda: budget.top_up(store, TOP_UP), pause=1.0)
        owner.start()
        stack.callback(owner.stop)

        victims: dict[str, Sequence[Process]] = {n: services.named(n)[:1] for n in SERVICES}
        victims |= {f"{name}, both": services.named(name) for name in SCALABLE if both}
        victims |= {"Kafka": [kafka], "Redis": [redis]}
        gateways = [gateway.ports["http"] for gateway in services.named("gateway")]
        resumed, deadline = {}, Settings.turn_deadline + 10
        with Callers(load_domain(), gateways, token, callers, deadline) as calls:
            for done, (name, processes) in enumerate(victims.items(), 1):
                due = dialogues * done // (len(victims) + 1)
                _until(lambda due=due: len(calls.outcomes) >= due, calls)  # type: ignore[misc]
                for process in processes:
                    process.kill()
                time.sleep(outage)
                resumed[name] = _recovery(processes, calls, store)
                if name == "simulator":
                    _simulate(services.named(name)[0].ports["grpc"], token)
            _until(lambda: len(calls.outcomes) >= dialogues, calls)
        owner.stop()
        return Report(resumed, calls, _settled_audit(settings, calls))


def _recovery(processes: Sequence[Process], calls: Callers, store: RedisStore) -> Recovery:
    since = time.time()
    for process in processes:
        process.start()

    def seconds_until(condition: Callable[[], bool]) -> float:
        _until(condition, calls)
        return time.time() - since

    def learned() -> bool:
        with suppress(Unavailable):
            return any(published.time > since for published in store.versions())
        return False

    conditions = (
        lambda: min(calls.last_served) > since,
        lambda: all(process.ready() for process in processes),
        learned,
    )
    with ThreadPoolExecutor(len(conditions)) as pool:
        return Recovery(*pool.map(seconds_until, conditions))


def _simulate(address: str, token: str) -> None:
    with grpc.insecure_channel(address, OPTIONS) as channel:
        remote = GrpcClient(channel, token)
        list(remote.call(remote.simulator.Simulate, SimulateRequest(dialogues=1)))


def _until(condition: Callable[[], bool], calls: Callers) -> None:
    give_up = time.monotonic() + PATIENCE
    while not condition():
        if calls.faults or time.monotonic() > give_up:
            raise Unavailable(f"service did not resume: {calls.faults[:1] or dict(calls.errors)}")
        time.sleep(0.2)


def _settled_audit(settings: dict[str, Any], calls: Callers) -> Audit:
    """The learner and the outbox are allowed to be a moment behind."""
    give_up = time.monotonic() + PATIENCE
    while (found := audit(settings, calls.replies, calls.outcomes)).problems:
        if time.monotonic() > give_up:
            break
        time.sleep(1.0)
    return found


def main(
    dialogues: int = 2_000, callers: int = 50, outage: float = 3.0, logs: Path | None = None
) -> None:
    """--outage is the seconds between a kill and its restart. --logs keeps the run's folder."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := logs or Path(scratch)).mkdir(parents=True, exist_ok=True)
        report = fault_run(folder, dialogues, callers, outage, both=True)
    typer.echo(f"{'Seconds until':16}{'served':>9}{'ready':>9}{'learned':>9}")
    for name, recovery in report.resumed.items():
        typer.echo(f"{name:16}" + "".join(f"{seconds:9.1f}" for seconds in recovery))
    found = report.audit
    typer.echo(
        f"{len(report.callers.outcomes):,} dialogues, {found.turns:,} turns, {found.paid:,} paid, "
        f"{found.repeats:,} logged again\nErrors, all retried: {dict(report.callers.errors)}"
    )
    slow = [
        f"{name} was slow" for name, (took, *_) in report.resumed.items() if took > RESUME_TARGET
    ]
    typer.echo("\n".join(report.problems + slow) or "The audit found nothing wrong.")
    raise typer.Exit(bool(report.problems or slow))


if __name__ == "__main__":
    typer.run(main)
