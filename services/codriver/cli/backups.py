"""`codriver backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from codriver.cli.display import note
from codriver.cli.options import with_settings
from codriver.settings import Settings

if TYPE_CHECKING:
    from codriver.storage.sqlite.backups import Contents

PLACE = ["data", "kafka", "redis"]


@with_settings(PLACE)
def backup(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="PATH", help="The ZIP file to write.")],
) -> None:
    """Copy the database and tokens of `serve` into one file. The system may be running."""
    from codriver.lab.log_io import folder_of_serve
    from codriver.storage.sqlite import backups

    contents = backups.back_up(folder_of_serve(settings, must_exist=True), out, _warn)
    typer.echo(f"Backed up {settings.data} to {out}\n{_described(contents)}")


@with_settings(PLACE)
def restore(
    settings: Settings,
    path: Annotated[Path, typer.Argument(help="A file that `codriver backup` wrote.")],
) -> None:
    """Put a backup into --data, which must not be served. What is there is kept beside it."""
    from codriver.lab.log_io import folder_of_serve
    from codriver.storage.sqlite import backups

    folder = folder_of_serve(settings, must_exist=False)
    aside = backups.restore(path, folder, _warn)
    contents = backups.contents_of(folder.database, note)
    typer.echo(f"Restored {path} into {settings.data}\n{_described(contents)}")
    if aside:
        typer.echo(f"What was there is now in {aside}")


def _warn(problem: str) -> None:
    note(f"Warning: {problem}")


def _described(contents: "Contents") -> str:
    status, logins = contents
    return (
        f"  Calls   {status.dialogues:,}\n"
        f"  Budget  {status.budget_spent:,} spent, {status.budget_left:,} left\n"
        f"  Policy  version {status.policy_version}{', pinned' if status.pinned else ''}\n"
        f"  Logins  {', '.join(login.name for login in logins) or 'none'}"
    )
