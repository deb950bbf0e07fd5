"""`codriver train`, `evaluate` and `track`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.display import progress
from codriver.cli.options import option, with_settings
from codriver.errors import BadInput
from codriver.settings import DEFAULT_BUDGET, Settings

TEACHER_HELP = "paper, rules or a weights file.  [default: paper with its preset, else rules]"
FALLBACK_HELP = "Let the rules stand in, as in `serve`.  [default: on, but off with --preset paper]"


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
    from codriver.dialogue.task import make_task
    from codriver.domain.domain import load_domain
    from codriver.models.registry import teacher_named
    from codriver.models.strategies import strategy_named

    files.check_writable(out, folder=True)
    for name in ("policy.safetensors", "dialogues.csv", "tests.csv", "report.html"):
        files.check_writable(out / name, folder=False)
    task = make_task(load_domain(settings.domain), settings.preset)
    taught = strategy_named(settings.strategy).teacher_gives != "nothing"
    published = settings.preset == "paper"
    teacher_name = teacher or ("paper" if published else "rules")
    model = teacher_named(teacher_name, task) if taught or teacher else None

    from codriver.lab import training
    from codriver.lab.results import save_run, tested

    sizes = budget, dialogues, test_every, test_dialogues
    config = training.TrainingConfig(
        settings.strategy,
        *sizes,
        settings.seed,
        ask=settings.ask,
        fallback=not published if fallback is None else fallback,
        trials=settings.trials,
    )
    with progress("Training", dialogues) as show:

        def on_dialogue(run: training.Run) -> None:
            if (done := len(run.dialogues)) % 10 == 0 or done == dialogues:
                recent = [trained.outcome.success for trained in run.dialogues[-100:]]
                show(done, f"success {sum(recent) / len(recent):.0%}")
            if version := run.roll_backs.get(done):
                typer.echo(f"After {done:,} dialogues success fell; back to version {version:,}")
            if test := run.tests.get(done):
                typer.echo(f"After {done:,} dialogues the {tested(config)} has {test}")

        run = training.train(task, model, config, on_dialogue)
    save_run(out, run, config, teacher_name if taught else None, model if taught else None)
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
    from codriver.dialogue.task import make_task
    from codriver.domain.domain import load_domain
    from codriver.lab.evaluation import Means, play
    from codriver.models.registry import chooser_named

    if report:
        files.check_writable(report, folder=False)
    task = make_task(load_domain(settings.domain), settings.preset)
    outcomes = []
    with progress("Testing", dialogues) as show:
        chooser = chooser_named(policy, task)
        for outcome in play(task, chooser, dialogues, settings.seed, noise, served):
            outcomes.append(outcome)
            show(len(outcomes), "")
    if report:
        from codriver.lab.report import evaluation_report

        facts = {"Policy": Path(policy).name, "Preset": task.preset, "Seed": settings.seed}
        facts |= {"Noise": noise, "Fallback": served}
        files.write(report, evaluation_report(facts, outcomes))
    means = Means.of(outcomes)
    typer.echo(json.dumps(means._asdict()) if as_json else f"{dialogues:,} dialogues: {means}")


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
    from codriver.lab import dstc2, tracking

    files.check_writable(out, folder=False)
    loaded = load_domain(settings.domain)
    logs = dstc2.find_logs(calls, flist)
    if out.name in ("log.json", "label.json") and out.resolve().is_relative_to(calls.resolve()):
        raise BadInput(f"--out: {out} would take the place of a call's own file")
    listen = tracking.from_slu if source == "slu" else tracking.from_asr(loaded)
    dataset = flist.stem if flist else calls.absolute().name
    tracked = tracking.track(loaded, map(dstc2.read_call, logs), listen, dataset)
    files.write(out, json.dumps(tracked.output))

    typer.echo(f"Tracked {len(logs):,} calls into {out}")
    if tracked.ignored:
        commonest = ", ".join(str(act) for act, _ in tracked.ignored.most_common(3))
        typer.echo(f"Ignored {tracked.ignored.total():,} acts that the domain lacks: {commonest}")
    scores = tracked.scores
    measures = {
        "joint goal": scores.joint_goal,
        "method": scores.method,
        "requested": scores.requested,
    }
    for name, measure in measures.items():
        if measure.count:
            figures = f"accuracy {measure.accuracy:.4f}  L2 {measure.l2:.4f}"
            typer.echo(f"{name:<10}  {figures}  over {measure.count:,}")
    if source == "asr":
        acts = tracking.score_transcriptions(loaded, map(dstc2.read_call, logs))
        if acts.labelled:
            typer.echo(f"acts in the transcriptions  F1 {acts.f1:.4f}  over {acts.labelled:,}")
