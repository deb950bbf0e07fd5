"""`codriver backup` and `restore`."""

from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.settings import CLUSTER, with_settings
from codriver.errors import BadInput
from codriver.settings import Settings

PLACE = {"data": options.Data, "kafka": CLUSTER["kafka"], "redis": CLUSTER["redis"]}


@with_settings(PLACE)
def backup(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="PATH", help="The ZIP file to write.")],
) -> None:
    """Copy the database and tokens of `serve` into one file. The system may be running."""
    from codriver.lab.log_locations import note
    from codriver.storage.data_folder import DataFolder
    from codriver.storage.sqlite import backups

    folder = DataFolder(settings.data)
    _refuse_cluster(settings, in_stack=folder.stack.exists() and not folder.database.exists())
    files.check_writable(out, folder=False)
    if out.parent.resolve() == folder.path.resolve() and out.suffix != ".zip":
        raise BadInput(f"--out: in the data folder, {out.name} must end in .zip")
    if not backups.may_replace(out, folder):
        raise BadInput(f"--out: {out} is not an earlier backup, so it is not replaced")
    damage: list[str] = []
    with backups.writing(folder, out, damage.append) as copy:
        contents = _contents(copy, damage.append)
        if damage and out.exists():  # It may hold what is now lost.
            names = (f"{out.name}.before-damage{number or ''}" for number in count())
            earlier = next(path for path in map(out.with_name, names) if not path.exists())
            out.rename(earlier)
            damage.append(f"the backup that was there is now {earlier}")
    for finding in damage:
        note(f"Warning: {finding}")
    typer.echo(f"Backed up {settings.data} to {out}\n{contents}")


@with_settings(PLACE)
def restore(
    settings: Settings,
    path: Annotated[Path, typer.Argument(help="A file that `codriver backup` wrote.")],
) -> None:
    """Put a backup into --data, which must not be served. What is there is kept beside it."""
    from codriver.lab.log_locations import note
    from codriver.storage.data_folder import DataFolder
    from codriver.storage.sqlite import backups

    folder = DataFolder(settings.data)
    _refuse_cluster(settings)
    aside = backups.restore(path, folder, lambda problem: note(f"Warning: {problem}"))
    typer.echo(f"Restored {path} into {settings.data}\n{_contents(folder.database, note)}")
    if aside:
        typer.echo(f"What was there is now in {aside}")


def _refuse_cluster(settings: Settings, *, in_stack: bool = False) -> None:
    from codriver.lab import log_locations

    reached = log_locations.of_stack(settings)
    if in_stack or any(log_locations.in_cluster(reached, server) for server in ("kafka", "redis")):
        raise BadInput(
            "this system is in Kafka and Redis, and `backup` and `restore` are for the folder of "
            "`serve`. Save its log with `codriver export` and bring it back with `codriver "
            "replay`; docs/deploying.md has the whole procedure"
        )
    log_locations.note_other_system(settings)


def _contents(path: Path, report: Callable[[str], object]) -> str:
    from codriver.gateway.owner import damaged_versions
    from codriver.messaging.embedded.bus import EmbeddedBus
    from codriver.storage.logins import Logins
    from codriver.storage.sqlite.database import Database
    from codriver.storage.sqlite.store import SqliteStore

    with closing(Database(path, read_only=True)) as database:
        store = SqliteStore(EmbeddedBus(database))
        status, logins = store.status(), Logins(store, "").all()
        for version in damaged_versions(store):
            report(f"policy version {version} is damaged")
    return (
        f"  Calls   {status.dialogues:,}\n"
        f"  Budget  {status.budget_spent:,} spent, {status.budget_left:,} left\n"
        f"  Policy  version {status.policy_version}{', pinned' if status.pinned else ''}\n"
        f"  Logins  {', '.join(login.name for login in logins) or 'none'}"
    )
