"""Results go to standard output. Notes and progress bars go to standard error."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import typer

note = partial(typer.echo, err=True)


def result(figures: object, text: str, as_json: bool) -> None:
    typer.echo(json.dumps(figures) if as_json else text)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Yields a function that takes the count done, and perhaps a note to show beside the bar."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(bar_width=24),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        bars.TextColumn("{task.fields[note]}", markup=False),
    )
    with bars.Progress(*columns, console=console, disable=not console.is_terminal) as display:
        bar = display.add_task(title, total=total, note="")
        yield lambda done, note="": display.update(bar, completed=done, note=note)
