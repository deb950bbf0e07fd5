"""`codriver export`, `backup`, `replay`, `warm-start` and `restore`: moving a system's data."""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from codriver.cli import options
from codriver.cli.display import note, progress, result
from codriver.cli.options import with_settings
from codriver.errors import BadInput
from codriver.settings import CLUSTER, KAFKA, LEARNING, Settings

if TYPE_CHECKING:
    from codriver.dialogue.task import Task
    from codriver.storage.sorted_log import SortedLog
    from codriver.storage.sqlite.backups import Contents


def _moment(help: str) -> Any:
    def seconds(text: str) -> float:
        try:
            return datetime.fromisoformat(text).timestamp()
        except (ValueError, OverflowError) as error:
            advice = "give a time such as 2027-01-31 or 2027-01-31T09:30Z"
            raise typer.BadParameter(advice) from error

    return typer.Option(metavar="TIME", parser=seconds, help=help)


Since = Annotated[float | None, _moment("Only events from this time on.")]
Until = Annotated[float | None, _moment("Only events before this time.")]


@with_settings(["data"], KAFKA)
def export(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON Lines file to write.")],
    since: Since = None,
    until: Until = None,
) -> None:
    """Write the event log of --data or of --kafka as JSON Lines. The system may be running."""
    from codriver.lab import log_io

    written = log_io.export(settings, log_io.Span(since, until), out)
    typer.echo(f"Wrote {written:,} events to {out}")


@with_settings(LEARNING, CLUSTER)
def replay(
    settings: Settings,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An exported log.  [default: Kafka's]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only retrain, and write the weights here.")
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(metavar="paper|rules|FILE", help="Only compare this policy with the log."),
    ] = None,
    since: Since = None,
    until: Until = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild a system from a log, into a new --data or an empty --redis, or repair a --redis."""
    from codriver.lab import log_io

    if out and compare:
        raise BadInput("give --out or --compare, not both")
    if out:
        log_io.check_out(out, file)
    settings = log_io.with_running_stack(settings)
    if not (out or compare):
        if not (since or until) and (lacked := log_io.repair_redis(settings, file)) is not None:
            from codriver.messaging.kafka.redis_catch_up import listed

            done = f"Brought Redis up to date with the log: put back {listed(lacked)}"
            text = done if lacked else "Redis already holds all that the log has"
            return result({"put_back": lacked}, text, as_json)
        log_io.check_empty(settings)
        if since:
            note("What was spent before --since is not counted against the budget.")
    with log_io.read_sorted(file, settings, log_io.Span(since, until)) as log:
        task = log_io.task_of(log, settings)
        return result(*_replayed(log, task, settings, out, compare, until is not None), as_json)


@with_settings(LEARNING, CLUSTER)
def warm_start(
    settings: Settings,
    calls: Annotated[Path, typer.Argument(help="A JSON Lines file, or a folder of DSTC2 calls.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only write the student's weights, here.")
    ] = None,
    source: options.Dstc2Input = "slu",
    as_json: options.Json = False,
) -> None:
    """Start a new system from another bot's past calls, as if it had shadowed them."""
    from codriver.dialogue.task import load_task
    from codriver.lab import log_io, logged_calls

    log_io.check_out(out, calls) if out else log_io.check_empty(settings)
    task = load_task(settings.domain, settings.preset)
    with closing(logged_calls.read_log(calls, task, source)) as log:
        result(*_replayed(log, task, settings, out), as_json)


@with_settings(["data", "kafka", "redis"])
def backup(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="PATH", help="The ZIP file to write.")],
) -> None:
    """Copy the database and tokens of `serve` into one file. The system may be running."""
    from codriver.lab.log_io import folder_of_serve
    from codriver.storage.sqlite import backups

    contents = backups.back_up(folder_of_serve(settings, must_exist=True), out, _warn)
    typer.echo(f"Backed up {settings.data} to {out}\n{_described(contents)}")


@with_settings(["data", "kafka", "redis"])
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


def _replayed(
    log: "SortedLog",
    task: "Task",
    settings: Settings,
    out: Path | None,
    compare: str | None = None,
    cut_short: bool = False,
) -> tuple[object, str]:
    from codriver.lab.replay import Replay  # Bad input is refused before this loads.

    with progress("Replaying", log.dialogues()) as show:
        job = Replay(log, task, settings, show)
        if compare:
            return job.compare(compare)
        return job.retrain(out) if out else job.rebuild(cut_short=cut_short)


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
