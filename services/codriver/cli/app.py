"""The `codriver` command."""

import gc
import signal
import sys

import typer

from codriver.cli import (
    backups,
    chat,
    clients,
    demo,
    domain,
    experiments,
    log,
    owner,
    reproduce,
    serve,
)
from codriver.errors import CodriverError

YOUNG_OBJECTS = 20_000  # Between two collections. A turn makes hundreds, and hardly any cycles.

app = typer.Typer(
    help="A task dialogue system that learns from live callers while a teacher steps in.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.add_typer(domain.app, name="domain")
app.add_typer(reproduce.app, name="reproduce")
app.add_typer(owner.policy, name="policy")
app.add_typer(owner.login, name="login")
for command in (serve.serve, serve.service, log.export, log.replay, log.warm_start):
    app.command()(command)
for command in (backups.backup, backups.restore):
    app.command()(command)
for command in (chat.chat, clients.simulate, clients.status, clients.health):
    app.command()(command)
for experiment in (experiments.train, experiments.evaluate, experiments.track):
    app.command()(experiment)


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    # So that a command which is told to stop removes what it has half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    run(app, "codriver")


def run(commands: typer.Typer, name: str) -> None:
    try:
        commands(prog_name=name)
    except CodriverError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}"
        )
