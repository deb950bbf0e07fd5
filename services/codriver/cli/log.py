"""`codriver export` and `replay`."""

import json
from contextlib import closing, nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.display import note
from codriver.cli.options import with_settings
from codriver.errors import BadInput
from codriver.settings import CLUSTER, KAFKA, LEARNING, Settings

if TYPE_CHECKING:
    from codriver.cli.replay_output import Replay
    from codriver.storage.sorted_log import SortedLog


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
    from codriver.lab import log_locations
    from codriver.storage.log_file import write_log

    files.check_writable(out, folder=False)
    if out.resolve().parent == settings.data.resolve() and out.suffix != ".jsonl":
        raise BadInput(f"--out: in the data folder, {out.name} must end in .jsonl")
    settings, span = log_locations.of_stack(settings), log_locations.Span(since, until)
    with log_locations.system_log(settings, span) as events:
        written = write_log(out, events)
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
    from codriver.lab import log_locations

    if out and compare:
        raise BadInput("give --out or --compare, not both")
    if out:
        _check_out(out, file)
    settings, span = log_locations.of_stack(settings), log_locations.Span(since, until)
    if out or compare:
        with log_locations.sorted_from(file, settings, span) as sorted_log:
            job = _replay_of(sorted_log, settings, as_json)
            job.retrain(out) if out else job.compare(compare or "")
        return
    if not (since or until) and log_locations.holds_system_in_redis(settings):
        _repair(settings, file, as_json)
        return
    log_locations.check_empty(settings)
    if since:
        note("What was spent before --since is not counted against the budget.")
    with log_locations.sorted_from(file, settings, span) as sorted_log:
        _replay_of(sorted_log, settings, as_json).rebuild(cut_short=until is not None)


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
    from codriver.dialogue.task import make_task
    from codriver.domain.domain import load_domain
    from codriver.lab import log_locations, logged_calls
    from codriver.storage.records import domain_event
    from codriver.storage.sorted_log import SortedLog

    _check_out(out, calls) if out else log_locations.check_empty(settings)
    task = make_task(load_domain(settings.domain), settings.preset)
    if calls.is_dir():
        past = logged_calls.read_dstc2(calls, task.domain, source)
    else:
        past = logged_calls.read_lines(calls)
    events, lacking = logged_calls.as_events(task, past)
    if lacking:
        commonest = ", ".join(f"{act} ({count:,})" for act, count in lacking.most_common(5))
        note(f"Ignored {lacking.total():,} acts that the domain lacks: {commonest}")
    if not events:
        raise BadInput(f"{calls}: holds no calls")

    from codriver.cli.replay_output import Replay  # Bad input is refused before this loads.

    with closing(SortedLog(enumerate([domain_event(task), *events]))) as sorted_log:
        job = Replay(sorted_log, task, settings, as_json)
        job.retrain(out) if out else job.rebuild()


def _repair(settings: Settings, file: Path | None, as_json: bool) -> None:
    from codriver.lab import log_locations
    from codriver.messaging.kafka import rebuild
    from codriver.messaging.kafka.redis_catch_up import listed

    from_kafka = settings.kafka and not file  # It is then read in place.
    everything = log_locations.Span(None, None)
    with (
        nullcontext()
        if from_kafka
        else log_locations.sorted_from(file, settings, everything) as sorted_log
    ):
        lacked = rebuild.repair(settings, sorted_log)
    if as_json:
        typer.echo(json.dumps({"put_back": lacked}))
    elif lacked:
        typer.echo(f"Brought Redis up to date with the log: put back {listed(lacked)}")
    else:
        typer.echo("Redis already holds all that the log has")


def _replay_of(sorted_log: "SortedLog", settings: Settings, as_json: bool) -> "Replay":
    from codriver.lab.log_locations import task_of

    task = task_of(sorted_log, settings)

    from codriver.cli.replay_output import Replay  # Bad input is refused before this loads.

    return Replay(sorted_log, task, settings, as_json)


def _check_out(out: Path, source: Path | None) -> None:
    files.check_writable(out, folder=False)
    if source and out.resolve().is_relative_to(source.resolve()):
        raise BadInput("--out: that would overwrite the log itself")
