"""The `codriver` command."""

import gc
import signal
import sys

import typer

from codriver.cli import clients, data, demo, domain, experiments, owner, serve
from codriver.errors import CodriverError

YOUNG_OBJECTS = 20_000  # Between two collections. A turn makes hundreds, and hardly any cycles.

app = typer.Typer(
    help="A task dialogue system that learns from live callers while a teacher steps in.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(demo.demo, serve.serve, serve.service),
    *(data.export, data.replay, data.warm_start, data.backup, data.restore),
    *(clients.chat, clients.simulate, clients.status, clients.health),
    *(experiments.train, experiments.evaluate, experiments.track),
):
    app.command()(command)
app.add_typer(domain.app, name="domain")
app.add_typer(experiments.reproduce, name="reproduce")
app.add_typer(owner.policy, name="policy")
app.add_typer(owner.login, name="login")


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
