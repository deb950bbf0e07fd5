"""What the demo makes of its calls: a typed dialogue, and a report."""

from collections.abc import Sequence
from pathlib import Path

from codriver import files
from codriver.dialogue.acts import Act, slot_in_question
from codriver.dialogue.caller_input import CallerInput
from codriver.domain.domain import Domain
from codriver.gateway.gateway import Gateway
from codriver.lab.episode import Outcome
from codriver.lab.evaluation import Means, evaluate
from codriver.lab.report import Curves, training_report
from codriver.models.rules import RulePolicy
from codriver.models.student import Student
from codriver.settings import Settings
from codriver.v1.simulator_pb2 import SimulateResponse

TEST_DIALOGUES = 1_000
Sample = list[tuple[str, str]]  # Who spoke, and their words.


def assess(
    student: Student, calls: Sequence[SimulateResponse], sample: Sample, given: Settings, out: Path
) -> tuple[Means, Means]:
    """Tests the student alone, and its teacher. Writes the report, and returns their means."""
    task, seed = student.task, given.seed
    alone, rules = (evaluate(task, p, TEST_DIALOGUES, seed) for p in (student, RulePolicy(task)))
    taught, fallback = [c.taught_turns for c in calls], [c.fallback_turns for c in calls]
    outcomes = [Outcome(call.success, call.turns, call.reward) for call in calls]
    curves = Curves(outcomes, taught, {len(calls): alone}, rules, fallback)
    facts = {"Strategy": given.strategy, "Teacher": "rules", "Budget": given.budget, "Seed": seed}
    files.write(out, training_report(facts, curves, sample))
    return alone, rules


async def sample_dialogue(domain: Domain, gateway: Gateway) -> Sample:
    """A typed caller who wants the first item's kind of thing, and then one detail of it."""
    wanted = domain.items.rows[0]
    first, second, *_ = domain.askable
    details = [slot for slot, spec in domain.slots.items() if spec.role == "detail"]
    phrase = domain.slots[first].phrase.format(value=wanted[first])
    lines = [f"What is the {domain.label(slot)}?" for slot in details[:2]] + ["Thanks, goodbye."]

    reply = gateway.start()
    dialogue, text = reply["dialogue_id"], f"I'm looking for somewhere {phrase}."
    for turn in range(1, 10):
        reply = await gateway.take_turn(dialogue, turn, CallerInput(text))
        if reply["ended"]:
            break
        if (asked := slot_in_question(tuple(Act(**act) for act in reply["acts"]))) == second:
            text = "I don't mind."
        else:
            text = f"{wanted[asked].capitalize()}, please." if asked else lines.pop(0)
    sample = []
    for exchange in gateway.transcript(dialogue)["turns"]:
        sample += [("caller", exchange["user_text"])] if exchange["turn"] else []
        sample.append((exchange.get("chosen_by", "system"), exchange["text"]))
    return sample
