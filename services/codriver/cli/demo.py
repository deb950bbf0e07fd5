"""`codriver demo`."""

from pathlib import Path
from typing import Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.settings import Settings


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")] = Path(
        "codriver-demo"
    ),
    dialogues: Annotated[int, options.count("Simulated calls to place.")] = 1_500,
    seed: options.Seed = Settings.seed,
) -> None:
    """Watch simulated callers and a model teacher train a live system."""
    files.check_writable(out, folder=True)
    typer.echo("Starting codriver on the built-in restaurants, with the rules as its teacher.")

    import uvloop

    from codriver.cli.showcase import showcase

    uvloop.run(showcase(out, dialogues, seed))
