"""What another bot said, in the domain's terms and as one of the student's actions."""

from codriver import limits
from codriver.dialogue.acts import ANSWER_TYPES, DONTCARE, QUESTION_TYPES, Act, Acts
from codriver.dialogue.events import Report
from codriver.dialogue.nbest import respelled
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.domain.domain import Domain
from codriver.domain.spec import slot_name
from codriver.errors import BadInput

# The system's act types. A reply is of the kind of its first in this order.
TYPES = (
    "bye", "offer", "canthelp", "canthelp.exception", "select", "expl-conf", "request",
    "impl-conf", "inform", "reqmore", "repeat", "welcomemsg",
)  # fmt: skip
SLOTLESS = ("bye", "reqmore", "repeat", "welcomemsg")
ANSWERS = ANSWER_TYPES | {"inform"}


def validate_report(domain: Domain, report: Report) -> tuple[Report, list[Act]]:
    """The report in the domain's spelling, and the acts left out because it lacks their slot."""
    limits.enforce("bot.acts", len(report.acts), limits.REPORTED_ACTS)
    limits.enforce("bot.text: characters", len(report.text), limits.TEXT_CHARACTERS)
    for at, act in enumerate(report.acts):
        if act.type not in TYPES:
            raise BadInput(
                f"bot.acts[{at}].type: '{act.type[:40]}' is not one of {', '.join(TYPES)}"
            )
        if not act.slot and act.type not in SLOTLESS:
            raise BadInput(f"bot.acts[{at}].slot: {act.type} needs a slot")
    acts = [_in_our_terms(domain, act) for act in report.acts]
    known = [act for act in acts if not act.slot or act.slot in domain.slots]
    return report._replace(acts=tuple(known)), [act for act in acts if act not in known]


def _in_our_terms(domain: Domain, act: Act) -> Act:
    if act.type == "offer":
        act = act._replace(slot=domain.name_slot)
    elif act.slot not in domain.slots and domain.could_know(act.slot):
        slot = slot_name(act.slot)
        act = act._replace(slot=slot) if slot in domain.slots else act
    return act if act.value == DONTCARE else respelled(domain, act)


def action_like(task: Task, situation: Situation, acts: Acts, preferred: str) -> str:
    """The sensible action that does most nearly the same, or nothing if none is of its kind.

    Which item is offered does not matter, only whether it is a new one. Of equals, `preferred`
    is taken, so that the student is not held to differ where it would have said the same.
    """
    actions, kind = task.actions, _kind(acts)
    likeness = {}
    for name in actions.sensible_names(situation):
        if _kind(ours := actions.perform(name, situation)) == kind:
            same_item = _moves_on(ours, situation) == _moves_on(acts, situation)
            shared = len({*ours} & {*acts}) / len({*ours, *acts})
            same_lead = _lead(ours).type == _lead(acts).type
            likeness[name] = (same_lead, same_item, shared, name == preferred)
    return max(likeness, key=likeness.__getitem__, default="")


def _lead(acts: Acts) -> Act:
    return min(acts, key=lambda act: TYPES.index(act.type))


def _kind(acts: Acts) -> tuple[object, ...]:
    """A list of items is another kind of reply than one item."""
    if not acts:
        return ()
    first = _lead(acts)
    if first.type in ANSWERS:
        return "answer", sum(act.type == "offer" for act in acts) > 1
    return first.type, first.slot if first.type in QUESTION_TYPES else ""


def _moves_on(acts: Acts, situation: Situation) -> bool:
    return any(act.type == "offer" and act.value != situation.belief.offered for act in acts)
