"""What the demo makes of its calls: a typed dialogue, and a report."""

from collections.abc import Sequence

from codriver.dialogue.acts import Act, slot_in_question
from codriver.domain.domain import Domain
from codriver.gateway.gateway import Gateway
from codriver.lab.episode import Outcome
from codriver.lab.evaluation import Means
from codriver.lab.report import Curves
from codriver.v1.simulator_pb2 import SimulateResponse


def curves_of(calls: Sequence[SimulateResponse], student: Means, teacher: Means) -> Curves:
    taught, fallback = [c.taught_turns for c in calls], [c.fallback_turns for c in calls]
    outcomes = [Outcome(call.success, call.turns, call.reward) for call in calls]
    return Curves(outcomes, taught, {len(calls): student}, teacher, fallback)


async def sample_dialogue(domain: Domain, gateway: Gateway) -> list[tuple[str, str]]:
    """A typed caller who wants the first item's kind of thing, and then one detail of it."""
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
    return sample
