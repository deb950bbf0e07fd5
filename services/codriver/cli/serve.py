"""`codriver serve` and `service`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from codriver.cli.settings import CLUSTER, SERVING, with_settings
from codriver.errors import BadInput
from codriver.settings import SERVICES, Address, Settings

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable, Callable

Name = Annotated[str, typer.Argument(metavar="|".join(SERVICES))]


@with_settings(SERVING)
def serve(settings: Settings) -> None:
    """Run the whole system on this machine."""

    async def run(stop: "asyncio.Event") -> None:
        from codriver.cli.system import serving

        async with serving(settings) as system:
            typer.echo(system.banner())
            await stop.wait()

    _until_stopped(run, settings, "serve", settings.log_format or "text")


@with_settings(SERVING, CLUSTER)
def service(settings: Settings, name: Name) -> None:
    """Run one service, on Kafka and Redis."""
    if name not in SERVICES:
        raise BadInput(f"'{name}' is not one of {', '.join(SERVICES)}")
    if not (settings.kafka and settings.redis):
        raise BadInput("a service needs --kafka and --redis, or CODRIVER_KAFKA and CODRIVER_REDIS")
    if not settings.given["grpc"]:  # Each has a port of its own, so that all fit on one machine.
        first = Address.parse(settings.grpc)
        settings = replace(
            settings, grpc=str(first._replace(port=first.port + SERVICES.index(name)))
        )

    async def run(stop: "asyncio.Event") -> None:
        from codriver.cli.replica import run_replica

        await run_replica(name, settings, stop)

    _until_stopped(run, settings, name, settings.log_format or "json")


def _until_stopped(
    run: "Callable[[asyncio.Event], Awaitable[None]]",
    settings: Settings,
    name: str,
    log_format: str,
) -> None:
    import asyncio
    import signal

    import uvloop

    from codriver.serving.logs import start_logging

    async def main() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await run(stop)

    start_logging(log_format, settings.log_level, name)
    uvloop.run(main())
