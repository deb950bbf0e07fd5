"""`codriver serve` and `export`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.options import seconds, setting
from codriver.errors import BadInput
from codriver.runtime.settings import DEFAULT_BUDGET, Settings


def serve(
    domain: options.DomainFolder = None,
    data: options.Data = Settings.data,
    http: Annotated[str, options.address("http", "The HTTP address.")] = Settings.http,
    grpc: Annotated[str, options.address("grpc", "The gRPC address.")] = Settings.grpc,
    teacher: Annotated[
        str, setting("teacher", "rules, paper, human or a weights file.", metavar="NAME")
    ] = Settings.teacher,
    budget: Annotated[
        int | None,
        setting(
            "budget",
            f"Turns that may be taught, in all.  [default: as before, at first {DEFAULT_BUDGET}]",
            min=0,
            max=options.LARGEST,
            metavar="N",
        ),
    ] = None,
    strategy: options.Strategy = Settings.strategy,
    ask: options.Ask = None,
    preset: options.Preset = Settings.preset,
    seed: options.Seed = Settings.seed,
    fallback: Annotated[
        bool, setting("fallback", "Let the rules answer until the student is trusted.")
    ] = Settings.fallback,
    lock_step: Annotated[
        bool, setting("lock_step", "Learn between simulated calls, exactly as `train` does.")
    ] = Settings.lock_step,
    turn_deadline: Annotated[
        float, seconds("turn_deadline", "How long a turn may take.")
    ] = Settings.turn_deadline,
    teacher_wait: Annotated[
        float, seconds("teacher_wait", "How long a human teacher has to answer.")
    ] = Settings.teacher_wait,
    idle_timeout: Annotated[
        float, seconds("idle_timeout", "When a silent dialogue is ended.")
    ] = Settings.idle_timeout,
    publish_interval: Annotated[
        float, seconds("publish_interval", "The least time between policy versions.")
    ] = Settings.publish_interval,
    max_open_dialogues: Annotated[
        int, setting("max_open_dialogues", "More are refused.", min=1, metavar="N")
    ] = Settings.max_open_dialogues,
    api_token: options.ApiToken = None,
    teacher_token: Annotated[
        str | None,
        options.token(
            "teacher_token", "The teachers' token.  [default: from tokens.json in --data]"
        ),
    ] = None,
    config: options.Config = None,
) -> None:
    """Run the whole system on this machine."""
    given = locals()
    settings = Settings(**{field.name: given[field.name] for field in fields(Settings)})

    import logging

    import uvloop

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    uvloop.run(_serve_until_stopped(settings))


async def _serve_until_stopped(settings: Settings) -> None:
    import asyncio
    import gc
    import signal

    from codriver.cli.system import serving
    from codriver.runtime.data_folder import DataFolder

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(settings) as system:
        gc.freeze()  # Or each full collection would stall turns while it walked all of torch.
        status = system.store.status()
        token = "as you gave it" if settings.api_token else DataFolder(settings.data).tokens_file
        typer.echo(
            f"codriver is serving {len(system.task.domain.venues):,} venues from {settings.data}\n"
            f"  HTTP     http://{system.listening.http}\n"
            f"  gRPC     {system.listening.grpc}\n"
            f"  Token    {token}\n"
            f"  Teacher  {settings.teacher}, with {status.budget_left:,} turns left\n"
            f"  Policy   version {status.policy_version}"
        )
        await stop.wait()


def export(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON Lines file to write.")],
    data: options.Data = Settings.data,
    config: options.Config = None,
) -> None:
    """Write the event log as JSON Lines. The system may be running."""
    import json
    from contextlib import closing

    from google.protobuf.json_format import MessageToDict

    from codriver.runtime import wire
    from codriver.runtime.data_folder import DataFolder
    from codriver.runtime.embedded.bus import EmbeddedBus
    from codriver.runtime.embedded.database import Database

    files.check_writable(out, folder=False)
    if not (path := DataFolder(data).database).is_file():
        raise BadInput(f"--data: {data} holds no log; `codriver serve` makes one")
    if out.resolve().parent == data.resolve() and out.suffix != ".jsonl":
        raise BadInput(f"--out: in the data folder, {out.name} must end in .jsonl")
    written = 0
    with (
        closing(Database(path, read_only=True)) as database,
        files.replacing(out, 0o600) as scratch,
        scratch.open("w", encoding="utf-8") as lines,
    ):
        for event in EmbeddedBus(database).everything():
            record = MessageToDict(wire.to_message(event), preserving_proto_field_name=True)
            lines.write(json.dumps(record) + "\n")
            written += 1
    typer.echo(f"Wrote {written:,} events to {out}")
