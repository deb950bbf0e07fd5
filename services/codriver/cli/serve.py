"""`codriver serve` and `service`."""

import gc
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from codriver.cli.options import with_settings
from codriver.errors import BadInput
from codriver.settings import CLUSTER, SERVICES, SERVING, Settings

if TYPE_CHECKING:
    from codriver.bootstrap import Services

Name = Annotated[str, typer.Argument(metavar="|".join(SERVICES))]


@with_settings(SERVING)
def serve(settings: Settings) -> None:
    """Run the whole system on this machine."""
    from codriver import bootstrap

    _until_stopped(lambda _: bootstrap.serve(settings), settings, "serve", "text")


@with_settings(SERVING, CLUSTER)
def service(settings: Settings, name: Name) -> None:
    """Run one service, on Kafka and Redis."""
    if name not in SERVICES:
        raise BadInput(f"'{name}' is not one of {', '.join(SERVICES)}")
    if not (settings.kafka and settings.redis):
        raise BadInput("a service needs --kafka and --redis, or CODRIVER_KAFKA and CODRIVER_REDIS")

    from codriver import bootstrap

    _until_stopped(partial(bootstrap.service, name, settings), settings, name, "json")


def _until_stopped(running: Callable[..., Any], settings: Settings, name: str, logs: str) -> None:
    """`running` takes the event that asks it to stop. `logs` is their default format."""
    import asyncio

    import uvloop

    from codriver.serving.logs import start_logging

    async def main() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with running(stop) as system:
            gc.freeze()  # Or each full collection would stall turns while it walked every library.
            if system:
                typer.echo(_banner(system))
            await stop.wait()

    start_logging(settings.log_format or logs, settings.log_level, name)
    uvloop.run(main())


def _banner(system: "Services") -> str:
    settings, status = system.settings, system.store.status()
    return (
        f"codriver is serving {len(system.task.domain.items):,} items from {settings.data}\n"
        f"{system.listening.banner(settings, to_terminal=sys.stdout.isatty())}\n"
        f"  Teacher  {settings.teacher}, with {status.budget_left:,} turns left\n"
        f"  Policy   version {status.policy_version}{', pinned' if status.pinned else ''}"
    )
