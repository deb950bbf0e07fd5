"""`make up` and `make down`. Settings come from CODRIVER_* variables, as for the services."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from codriver import files
from codriver.cli.app import run
from codriver.cli.options import with_settings
from codriver.domain.domain import load_domain
from codriver.errors import CodriverError, Unavailable
from codriver.messaging.kafka.brokers import Brokers
from codriver.settings import CLUSTER, SERVING, Address, Settings
from codriver.storage import records
from codriver.storage.data_folder import DataFolder, Listening
from codriver.storage.redis.keyspace import Keyspace
from codriver.storage.redis.store import RedisStore
from stack.process import Process, free_port
from stack.servers import Kafka, Redis
from stack.services import Services, variables_of

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
PIDS = "pids.json"
Log = Annotated[Path | None, typer.Option(exists=True, help="An exported log to start from.")]


@app.command()
@with_settings(SERVING, CLUSTER)
def up(settings: Settings, log: Log = None) -> None:
    """Start the stack in the background, and return when it can answer a turn."""
    home = (folder := DataFolder(settings.data)).stack
    if (listening := folder.listening()) and not listening.cluster:
        raise CodriverError(f"`codriver serve` is running from {settings.data}")
    if listening is not None:
        typer.echo("It is already up. To change its settings, run `make down` first.")
    else:
        if folder.database.exists() and not (home.exists() or log):
            typer.echo(
                f"The stack does not use {folder.database}. To start from that: `make down`, "
                f"delete {home}, `codriver export --out log.jsonl`, `make up LOG=log.jsonl`."
            )
        load_domain(settings.domain)
        with folder.claimed():
            _end_processes(settings)  # Any that have outlived a supervisor that was killed.
            home.mkdir(0o700, exist_ok=True)
        typer.echo("Starting Kafka, Redis and six services")
        given = {name: getattr(settings, name) for name in settings.given if settings.given[name]}
        with (report := home / "supervisor.log").open("w") as output:
            supervisor = subprocess.Popen(
                [sys.executable, "-m", "stack", "supervise", *([f"--log={log}"] if log else [])],
                env=os.environ | variables_of(given),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        while (listening := folder.listening()) is None:
            if supervisor.poll() is not None:
                raise CodriverError(report.read_text().strip().removeprefix("Error: "))
            time.sleep(0.2)
    typer.echo(f"codriver is up, with its state and logs in {home}")
    typer.echo(listening.banner(settings, to_terminal=sys.stdout.isatty()))


@app.command()
@with_settings(SERVING, CLUSTER)
def down(settings: Settings) -> None:
    """Stop the stack. Its state stays."""
    typer.echo("codriver is down" if _end_processes(settings) else "codriver was not up")


@app.command(hidden=True)
@with_settings(SERVING, CLUSTER)
def supervise(settings: Settings, log: Log = None) -> None:
    """Run the stack, and start again whatever dies."""
    home = (folder := DataFolder(settings.data)).stack
    signal.signal(signal.SIGTERM, lambda *_: _leave())
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        _note_pids(settings, [])
        servers: list[Kafka | Redis] = [] if settings.kafka else [Kafka(home)]
        servers += [] if settings.redis else [Redis(home)]
        reaching = {name: value for server in servers for name, value in server.settings.items()}
        reaching["prefix"] = settings.prefix
        for server in servers:
            server.start()
            stack.callback(server.stop)
        front = {
            name: _fixed(getattr(settings, name))
            for name in ("http", "grpc", "metrics", "health")
            if getattr(settings, name)
        }
        services = Services(home, reaching | {"data": settings.data}, front=front)
        _note_pids(settings, servers)
        for server in servers:
            server.wait_until_ready()
        _restore(settings, reaching, log)
        stack.callback(services.stop)
        services.start()
        _note_pids(settings, processes := [*servers, *services.all])
        services.wait_until_answering("https" if settings.tls_cert else "http")
        folder.announce(
            Listening(
                http=front["http"],
                grpc=front["grpc"],
                tls=settings.tls_cert is not None,
                simulator=services.named("simulator")[0].ports["grpc"],
                cluster=reaching,
            )
        )
        while True:
            time.sleep(1.0)
            for process in processes:
                if not process.running:
                    typer.echo(f"{process.name} has stopped; starting it again")
                    process.start()
                    _note_pids(settings, processes)


def _restore(settings: Settings, reaching: dict[str, Any], log: Path | None) -> None:
    """From the given log, or from Kafka's if Redis has lost its state."""
    settings = replace(settings, **reaching)
    with closing(Keyspace(settings)) as keyspace:
        while True:
            try:
                empty = not records.read(RedisStore(keyspace), records.DOMAIN)
                break
            except Unavailable as error:
                if "loading" not in str(error).lower():
                    raise
                time.sleep(0.2)
    if log or (empty and Brokers(settings).has_history()):
        replay = [sys.executable, "-m", "codriver", "replay", *([str(log)] if log else [])]
        if subprocess.run(replay, env=os.environ | variables_of(reaching)).returncode:
            sys.exit(1)


def _leave() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)


def _fixed(address: str) -> str:
    given = Address.parse(address)
    return str(given._replace(port=given.port or free_port()))


def _note_pids(settings: Settings, processes: Sequence[Process]) -> None:
    """With their start times, so that a reused id is never taken for one of them."""
    running = [
        psutil.Process(),
        *(psutil.Process(p.child.pid) for p in processes if p.child and p.running),
    ]
    pids = [(process.pid, process.create_time()) for process in running]
    files.write(DataFolder(settings.data).stack / PIDS, json.dumps(pids))


def _end_processes(settings: Settings) -> bool:
    """The supervisor is first, and stops the others in order. Returns whether any was running."""
    path, ended = DataFolder(settings.data).stack / PIDS, False
    for pid, started in json.loads(path.read_text()) if path.exists() else []:
        with suppress(psutil.NoSuchProcess):
            if (process := psutil.Process(pid)).create_time() == started:
                ended = True
                process.terminate()
                while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.1)
    path.unlink(missing_ok=True)
    return ended


if __name__ == "__main__":
    run(app, "python -m stack")
