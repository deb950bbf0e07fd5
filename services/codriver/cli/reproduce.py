"""`codriver reproduce`."""

from pathlib import Path
from statistics import fmean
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

    from codriver.dialogue.task import make_task
    from codriver.domain.domain import load_domain
    from codriver.lab.companion_teaching import SETTING, protocol
    from codriver.lab.evaluation import evaluate
    from codriver.lab.study import run_study
    from codriver.lab.study_report import save_study
    from codriver.models.registry import chooser_named

    plan = protocol(quick, seeds)
    with progress("Runs", len(plan.arms) * len(plan.seeds)) as show:
        results = run_study(
            SETTING, plan.arms, plan.seeds, out / "runs", jobs or -1, lambda done: show(done, "")
        )
    task = make_task(load_domain(), SETTING.preset)
    teacher, callers = chooser_named(SETTING.teacher, task), plan.arms["guided"].test_dialogues
    success = fmean(evaluate(task, teacher, callers, seed).success for seed in plan.seeds)
    _print_table(save_study(out, results, success))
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

    from codriver.lab.seeking.report import save_study
    from codriver.lab.seeking.study import protocol, run_study
    from codriver.lab.seeking.tables import exact_table, verdicts

    plan = protocol(quick, seeds)
    with progress("Runs", len(plan.conditions) * len(plan.seeds)) as show:
        results = run_study(plan, jobs or -1, lambda done: show(done, ""))
    save_study(out, plan, results)
    _print_table(exact_table(results))
    typer.echo()
    _print_table(verdicts(results))
    typer.echo(f"Wrote {out / 'report.html'}")


def _print_table(table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
