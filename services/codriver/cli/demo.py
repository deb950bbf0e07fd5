"""`codriver demo`: a real system in a scratch folder, trained live, then tried and reported on."""

import gc
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from codriver import files
from codriver.cli import options
from codriver.cli.display import progress
from codriver.settings import Settings

if TYPE_CHECKING:
    from codriver.v1.simulator_pb2 import SimulateResponse

CALLERS, BUDGET, ROWS, OUT = 8, 300, 10, Path("codriver-demo")
HEADING = "\ndialogues  success  budget left  policy version  turns by teacher / rules / student"
NEXT_STEPS = """
To be the teacher yourself:
  1. codriver serve --teacher human     and open the console link that it prints
  2. codriver simulate --callers 1      in another terminal; their turns come to your screen
The console also has a chat page. In a checkout, the command is .venv/bin/codriver."""


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")] = OUT,
    dialogues: Annotated[int, options.count("Simulated calls to place.")] = 1_500,
    seed: Annotated[int, options.option("seed")] = Settings.seed,
) -> None:
    """Watch simulated callers and a model teacher train a live system."""
    files.check_writable(out, folder=True)
    typer.echo("Starting codriver on the built-in restaurants, with the rules as its teacher.")

    import uvloop

    with tempfile.TemporaryDirectory(prefix="codriver-") as data:
        settings = Settings(
            data=Path(data), http=":0", grpc=":0", budget=BUDGET, seed=seed, publish_interval=0.2
        )
        uvloop.run(_show(settings, dialogues, out / "report.html"))
    typer.echo(f"\nThe report is {out / 'report.html'}\n{NEXT_STEPS}")


async def _show(settings: Settings, dialogues: int, report: Path) -> None:
    from codriver.bootstrap import serve
    from codriver.lab.demo import TEST_DIALOGUES, assess, sample_dialogue
    from codriver.v1.simulator_pb2 import SimulateRequest

    calls, step = [], max(1, dialogues // ROWS)
    request = SimulateRequest(dialogues=dialogues, callers=CALLERS, seed=settings.seed)
    async with serve(settings) as system:
        gc.freeze()
        typer.echo(HEADING)
        with progress("Calling", dialogues) as show:
            async for call in system.simulator.Simulate(request):
                calls.append(call)
                show(len(calls), f"policy version {call.policy_version}")
                if len(calls) % step == 0:
                    print(_row(len(calls), calls[-step:], system.store.budget_left()), flush=True)
        student = system.policy.policy.student
        sample = await sample_dialogue(system.task.domain, system.gateway)
    typer.echo("\nA typed dialogue with the trained system")
    typer.echo("\n".join(f"  {speaker:>8}: {words}" for speaker, words in sample))
    alone, rules = assess(student, calls, sample, settings, report)
    typer.echo(f"\nOn {TEST_DIALOGUES:,} new callers\n  the student alone: {alone}")
    typer.echo(f"  its teacher:       {rules}")


def _row(done: int, recent: "list[SimulateResponse]", budget_left: int) -> str:
    turns = [(call.taught_turns, call.fallback_turns, call.student_turns) for call in recent]
    totals = [sum(column) for column in zip(*turns, strict=True)]
    shares = " / ".join(f"{total / max(1, sum(totals)):4.0%}" for total in totals)
    success = sum(call.success for call in recent) / len(recent)
    return f"{done:9,}  {success:7.0%}  {budget_left:11,}  {recent[-1].policy_version:14}  {shares}"
