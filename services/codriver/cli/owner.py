"""`codriver policy` and `login`: the owner's commands."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from codriver.cli import options
from codriver.cli.options import with_settings
from codriver.settings import CLIENT, Settings

policy = typer.Typer(help="List policy versions, and roll back to one.", no_args_is_help=True)
login = typer.Typer(help="Manage logins for the console.", no_args_is_help=True)


@contextmanager
def _owner(settings: Settings) -> Iterator[Callable[..., Any]]:
    """Calls OwnerService by a method's name: in the running system, or else on its data folder."""
    import asyncio

    from codriver.grpc_client import connected, locate
    from codriver.storage.data_folder import DataFolder
    from codriver.v1 import owner_pb2

    def request(method: str, fields: dict[str, Any]) -> Any:
        return getattr(owner_pb2, f"{method}Request")(**fields)

    folder = DataFolder(settings.data)
    if locate(settings) or not folder.had_database():
        with connected(settings, "teacher_token") as client:
            yield lambda name, /, **f: client.call(getattr(client.owner, name), request(name, f))
        return

    from codriver.bootstrap import owner_of
    from codriver.lab.log_io import note_other_system

    note_other_system(settings)
    with owner_of(folder) as service:
        yield lambda name, /, **f: asyncio.run(getattr(service, name)(request(name, f)))


@policy.command("list")
@with_settings(CLIENT)
def list_versions(settings: Settings, as_json: options.Json = False) -> None:
    """Show the kept versions, newest first, with the success of the dialogues they spoke in."""
    from codriver.storage.recent_dialogues import interval

    with _owner(settings) as call:
        versions = call("ListVersions").versions
    if as_json:
        rows = [{f.name: getattr(v, f.name) for f in v.DESCRIPTOR.fields} for v in versions]
        typer.echo(json.dumps({"versions": rows}))
        return
    if not versions:
        typer.echo("No version has been published yet.")
        return
    typer.echo("version  published (UTC)      lessons  outcomes  success (95% interval)")
    for kept in versions:
        when = datetime.fromtimestamp(kept.time, UTC).strftime("%Y-%m-%d %H:%M:%S")
        success = "not measured"
        if kept.outcomes:
            low, high = interval(kept.successes, kept.outcomes)
            success = f"{kept.successes / kept.outcomes:.2f} ({low:.2f} to {high:.2f})"
        notes = {
            "pinned": kept.pinned,
            "not trusted": not kept.trusted,
            f"restores {kept.restores}": kept.restores,
        }
        row = f"{kept.version:7}  {when}  {kept.lessons:7,}  {kept.outcomes:8,}  {success:22}  "
        typer.echo((row + ", ".join(note for note, holds in notes.items() if holds)).rstrip())


@policy.command()
@with_settings(CLIENT)
def pin(
    settings: Settings, version: Annotated[int, typer.Argument(min=1, max=options.LARGEST)]
) -> None:
    """Have this version answer callers until you unpin it. Learning goes on behind it."""
    with _owner(settings) as call:
        call("Pin", version=version)
        [kept] = [kept for kept in call("ListVersions").versions if kept.pinned]
    doubt = "" if kept.trusted else " It had not earned trust, so the fallback answers for it."
    typer.echo(f"Version {version} is pinned.{doubt}")


@policy.command()
@with_settings(CLIENT)
def unpin(settings: Settings) -> None:
    """Have the newest version answer callers again."""
    with _owner(settings) as call:
        call("Pin", version=0)
    typer.echo("No version is pinned.")


@login.command("list")
@with_settings(CLIENT)
def list_logins(settings: Settings) -> None:
    """Show each login and its role."""
    with _owner(settings) as call:
        lines = [f"{entry.role:8} {entry.name}" for entry in call("ListLogins").logins]
    typer.echo("\n".join(lines) or "There is none but the owner's, whose key is the teacher token.")


@login.command()
@with_settings(CLIENT)
def add(
    settings: Settings,
    name: str,
    tester: Annotated[bool, typer.Option("--tester", help="They may only chat.")] = False,
) -> None:
    """Make a login, and print its key. The key cannot be shown again."""
    entry = {"name": name, "role": "tester" if tester else "teacher"}
    with _owner(settings) as call:
        typer.echo(call("AddLogin", login=entry).key)


@login.command()
@with_settings(CLIENT)
def revoke(settings: Settings, name: str) -> None:
    """End a login at once. Its lessons stay."""
    with _owner(settings) as call:
        call("RevokeLogin", name=name)
    typer.echo(f"{name} can no longer sign in.")
