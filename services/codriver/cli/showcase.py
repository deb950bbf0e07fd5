"""The demo: a real system in a scratch folder, trained live, then tried and reported on."""

import tempfile
from pathlib import Path

import typer

from codriver import files
from codriver.cli.display import progress
from codriver.cli.system import System, serving
from codriver.dialogue.acts import Act, slot_in_question
from codriver.lab.episode import Outcome
from codriver.lab.evaluation import Means, evaluate
from codriver.lab.report import Curves, training_report
from codriver.models.rules import RulePolicy
from codriver.settings import Settings
from codriver.v1.simulator_pb2 import SimulateRequest, SimulateResponse

CALLERS = 8
BUDGET = 300
TEST_DIALOGUES = 1_000
ROWS = 10
NEXT_STEPS = """
To be the teacher yourself:
  1. codriver serve --teacher human     and open the console link that it prints
  2. codriver simulate --callers 1      in another terminal; their turns come to your screen
The console also has a chat page. In a checkout, the command is .venv/bin/codriver."""


async def showcase(out: Path, dialogues: int, seed: int) -> None:
    with tempfile.TemporaryDirectory(prefix="codriver-") as data:
        settings = Settings(
            data=Path(data), http=":0", grpc=":0", budget=BUDGET, seed=seed, publish_interval=0.2
        )
        async with serving(settings) as system:
            calls = await _train_live(system, dialogues, seed)
            sample = await _sample_dialogue(system)
            task, student = system.task, system.policy.policy.student

    rules = evaluate(task, RulePolicy(task), TEST_DIALOGUES, seed)
    alone = evaluate(task, student, TEST_DIALOGUES, seed)
    typer.echo(f"\nOn {TEST_DIALOGUES:,} new callers\n  the student alone: {alone}")
    typer.echo(f"  its teacher:       {rules}")
    curves = Curves(
        outcomes=[_outcome(call) for call in calls],
        taught=[call.taught_turns for call in calls],
        tests={dialogues: alone},
        teacher=rules,
        fallback=[call.fallback_turns for call in calls],
    )
    facts = {"Strategy": settings.strategy, "Teacher": "rules", "Budget": BUDGET, "Seed": seed}
    files.write(out / "report.html", training_report(facts, curves, sample))
    typer.echo(f"\nThe report is {out / 'report.html'}")
    typer.echo(NEXT_STEPS)


async def _train_live(system: System, dialogues: int, seed: int) -> list[SimulateResponse]:
    calls: list[SimulateResponse] = []
    step = max(1, dialogues // ROWS)
    typer.echo(
        "\ndialogues  success  budget left  policy version  turns by teacher / rules / student"
    )
    request = SimulateRequest(dialogues=dialogues, callers=CALLERS, seed=seed)
    with progress("Calling", dialogues) as show:
        async for call in system.simulator.Simulate(request):
            calls.append(call)
            show(len(calls), f"policy version {call.policy_version}")
            if len(calls) % step == 0:
                print(_row(len(calls), calls[-step:], system.store.budget_left()), flush=True)
    return calls


def _row(done: int, recent: list[SimulateResponse], budget_left: int) -> str:
    turns = [(call.taught_turns, call.fallback_turns, call.student_turns) for call in recent]
    totals = [sum(column) for column in zip(*turns, strict=True)]
    shares = " / ".join(f"{total / max(1, sum(totals)):4.0%}" for total in totals)
    success = Means.of([_outcome(call) for call in recent]).success
    return f"{done:9,}  {success:7.0%}  {budget_left:11,}  {recent[-1].policy_version:14}  {shares}"


def _outcome(call: SimulateResponse) -> Outcome:
    return Outcome(call.success, call.turns, call.reward)


async def _sample_dialogue(system: System) -> list[tuple[str, str]]:
    """A typed caller who wants the first item's kind of thing, and then one detail of it."""
    domain, gateway = system.task.domain, system.gateway
    wanted = domain.items.rows[0]
    first, *others = domain.askable
    details = [slot for slot, spec in domain.slots.items() if spec.role == "detail"]
    phrase = domain.slots[first].phrase.format(value=wanted[first])
    lines = [f"What is the {domain.label(slot)}?" for slot in details[:2]] + ["Thanks, goodbye."]

    reply = gateway.start()
    dialogue, text = reply["dialogue_id"], f"I'm looking for somewhere {phrase}."
    for turn in range(1, 10):
        reply = await gateway.take_turn(dialogue, turn, text, None)
        if reply["ended"]:
            break
        asked = slot_in_question(tuple(Act(**act) for act in reply["acts"]))
        if asked:
            text = (
                f"{wanted[asked].capitalize()}, please." if asked != others[0] else "I don't mind."
            )
        else:
            text = lines.pop(0)
    sample = []
    for exchange in gateway.transcript(dialogue)["turns"]:
        sample += [("caller", exchange["user_text"])] if exchange["turn"] else []
        sample.append((exchange.get("chosen_by", "system"), exchange["text"]))
    typer.echo("\nA typed dialogue with the trained system")
    for speaker, words in sample:
        typer.echo(f"  {speaker:>8}: {words}")
    return sample
