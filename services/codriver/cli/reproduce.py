"""`codriver reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.display import progress

app = typer.Typer(help="Reproduce a published study.", no_args_is_help=True, rich_markup_mode=None)
Jobs = Annotated[int | None, options.count("Runs at once.  [default: one for each core]")]


@app.command()
def companion_teaching(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Runs that it holds are not repeated.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer seeds, dialogues and schemes.")
    ] = False,
    seeds: Annotated[int | None, options.count("Seeds.  [default: 10, or 3 if quick]")] = None,
    jobs: Jobs = None,
) -> None:
    """Chen et al. (2017), beside Chang et al.'s ways of asking and `guided`."""
    files.check_writable(out, folder=True)

    from codriver.lab.companion_teaching import report, study

    config = study.study_config(quick, seeds)
    with progress("Runs", len(config.arms) * len(config.seeds)) as show:
        results = study.run_study(config, out / "runs", jobs or -1, show)
    _print_table(report.save_study(out, results, success := study.teachers_success(config)))
    typer.echo(f"The teacher's success is {success:.3f}. Wrote {out / 'report.html'}")


@app.command()
def information_seeking(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="One seed, and no SARSA at a fixed rate.")
    ] = False,
    seeds: Annotated[int | None, options.count("Seeds.  [default: 5, or 1 if quick]")] = None,
    jobs: Jobs = None,
) -> None:
    """Rieser and Lemon's chapter 4, beside our learner and the exact optimum."""
    files.check_writable(out, folder=True)

    from codriver.lab.seeking import report, study, tables

    config = study.study_config(quick, seeds)
    with progress("Runs", len(config.conditions) * len(config.seeds)) as show:
        results = study.run_study(config, jobs or -1, show)
    report.save_study(out, config, results)
    _print_table(tables.exact_table(results))
    typer.echo()
    _print_table(tables.verdicts(results))
    typer.echo(f"Wrote {out / 'report.html'}")


def _print_table(table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
