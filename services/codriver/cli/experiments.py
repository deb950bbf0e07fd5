"""`codriver train`, `evaluate`, `track` and `reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.display import progress, result
from codriver.cli.options import option, with_settings
from codriver.settings import DEFAULT_BUDGET, Settings

TEACHER_HELP = "paper, rules or a weights file.  [default: paper with its preset, else rules]"
FALLBACK_HELP = "Let the rules stand in, as in `serve`.  [default: on, but off with --preset paper]"
Jobs = Annotated[int | None, options.count("Runs at once.  [default: one for each core]")]

reproduce = typer.Typer(help="Reproduce a published study.", no_args_is_help=True)


@with_settings(["domain", "preset", "strategy", "ask", "seed", "trials"])
def train(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    teacher: Annotated[str | None, option("teacher", TEACHER_HELP)] = None,
    budget: Annotated[int, option("budget", "Turns that may be taught.")] = DEFAULT_BUDGET,
    fallback: Annotated[bool | None, option("fallback", FALLBACK_HELP)] = None,
    dialogues: Annotated[int, options.count("Dialogues to train on.")] = 2_000,
    test_every: Annotated[
        int, options.count("Dialogues between tests; 0 tests at the end.", 0)
    ] = 500,
    test_dialogues: Annotated[int, options.count("Dialogues in each test.")] = 1_000,
) -> None:
    """Train a student on simulated callers, and write its weights and a report."""
    from codriver.lab.training import Run
    from codriver.lab.training_job import TrainingJob

    sizes = {"dialogues": dialogues, "test_every": test_every, "test_dialogues": test_dialogues}
    job = TrainingJob(settings, out, teacher, fallback, budget=budget, **sizes)
    with progress("Training", dialogues) as show:

        def on_dialogue(run: Run) -> None:
            if (done := len(run.dialogues)) % 10 == 0 or done == dialogues:
                recent = [trained.outcome.success for trained in run.dialogues[-100:]]
                show(done, f"success {sum(recent) / len(recent):.0%}")
            if version := run.roll_backs.get(done):
                typer.echo(f"After {done:,} dialogues success fell; back to version {version:,}")
            if test := run.tests.get(done):
                typer.echo(f"After {done:,} dialogues the {job.tested} has {test}")

        job.run(on_dialogue)
    typer.echo(f"Wrote {out / 'report.html'}, with policy.safetensors, dialogues.csv and tests.csv")


@with_settings(["domain", "preset", "seed"])
def evaluate(
    settings: Settings,
    policy: Annotated[str, typer.Argument(metavar="paper|rules|FILE")],
    dialogues: Annotated[int, options.count("Dialogues to test on.")] = 1_000,
    noise: options.Noise = True,
    served: Annotated[bool, typer.Option("--fallback", help="As it would be served.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the means as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")
    ] = None,
) -> None:
    """Test a policy on simulated callers."""
    from codriver.dialogue.task import load_task
    from codriver.lab.evaluation import Means, play
    from codriver.models.registry import chooser_named

    if report:
        files.check_writable(report, folder=False)
    task = load_task(settings.domain, settings.preset)
    outcomes = []
    with progress("Testing", dialogues) as show:
        chooser = chooser_named(policy, task)
        for outcome in play(task, chooser, dialogues, settings.seed, noise, served):
            outcomes.append(outcome)
            show(len(outcomes))
    if report:
        from codriver.lab.report import evaluation_report

        facts = {"Policy": Path(policy).name, "Preset": task.preset, "Seed": settings.seed}
        facts |= {"Noise": noise, "Fallback": served}
        files.write(report, evaluation_report(facts, outcomes))
    means = Means.of(outcomes)
    result(means._asdict(), f"{dialogues:,} dialogues: {means}", as_json)


@with_settings(["domain"])
def track(
    settings: Settings,
    calls: Annotated[Path, typer.Argument(metavar="CALLS_DIR")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The tracker output to write.")],
    source: options.Dstc2Input = "slu",
    flist: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the calls, in order, from a .flist.")
    ] = None,
) -> None:
    """Run the tracker over DSTC2 calls, and score it where they have labels."""
    from codriver.domain.domain import load_domain
    from codriver.lab import tracking

    tracked = tracking.track(load_domain(settings.domain), calls, flist, source, out)
    typer.echo(f"Tracked {tracked.calls:,} calls into {out}")
    if tracked.ignored:
        commonest = ", ".join(str(act) for act, _ in tracked.ignored.most_common(3))
        typer.echo(f"Ignored {tracked.ignored.total():,} acts that the domain lacks: {commonest}")
    for name, measure in tracked.scores.measures.items():
        if measure.count:
            figures = f"accuracy {measure.accuracy:.4f}  L2 {measure.l2:.4f}"
            typer.echo(f"{name:<10}  {figures}  over {measure.count:,}")
    if (acts := tracked.transcriptions).labelled:
        typer.echo(f"acts in the transcriptions  F1 {acts.f1:.4f}  over {acts.labelled:,}")


@reproduce.command()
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


@reproduce.command()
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
