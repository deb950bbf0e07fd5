"""System acts to English, from the domain's templates."""

from codriver.dialogue.acts import DONTCARE, NOT_AVAILABLE, Act, Acts
from codriver.dialogue.belief import Belief
from codriver.dialogue.lists import items_of
from codriver.dialogue.situation import WORTH_ANSWERING, Situation
from codriver.domain.domain import Domain
from codriver.domain.spec import Lists

CALLERS_ACTS = {
    "inform": "{label}: {value}",
    "request": "what is the {label}?",
    "confirm": "is the {label} {value}?",
    "deny": "{label}: not {value}",
    "affirm": "yes",
    "negate": "no",
    "reqalts": "something else",
    "reqmore": "tell me more",
    "repeat": "say that again",
    "restart": "start again",
    "ack": "okay",
    "thankyou": "thank you",
    "bye": "goodbye",
}


class TemplateNlg:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._wording = domain.spec.wording
        self._of_lists = (domain.spec.lists or Lists()).wording
        self.welcome, self.goodbye = map(self._sentence, (self._wording.welcome, self._wording.bye))
        self.hold_on = self._sentence(self._wording.hold_on)  # While an agent is late.

    def generate(self, acts: Acts, belief: Belief) -> str:
        """`belief` tells the facts that were asked for from those that describe a new offer."""
        first, wording = acts[0], self._wording
        match first.type:
            case "welcomemsg":
                return self.welcome
            case "reqmore" if first in belief.said and belief.heard.get("affirm", 0.0) > 0.5:
                return self._sentence(wording.go_ahead)
            case "impl-conf":
                check = self._sentence(self._of_lists.implicit, wishes=self._phrase(first))
                return f"{check} {self.generate(acts[1:], belief)}"
            case "request" if first.slot == self._domain.name_slot and belief.listed:
                return self._sentence(self._of_lists.which)
            case "request":
                return self._sentence(self._domain.slots[first.slot].question, first.slot)
            case "expl-conf" if first.value == DONTCARE:
                return self._sentence(wording.confirm_any, first.slot)
            case "expl-conf":
                return self._sentence(wording.confirm, wishes=self._wishes(acts))
            case "select":
                return self._sentence(wording.select, wishes=self._wishes(acts, " or "))
            case "offer" if items := items_of(acts):
                return self._list(items, belief)
            case "offer":
                return self._offer(first.value, acts[1:], belief)
            case "canthelp" | "canthelp.exception":
                template = wording.canthelp if acts[-1].type == "canthelp" else wording.exhausted
                wishes = self._wishes(tuple(act for act in acts if act.type == "canthelp"))
                return self._sentence(template, wishes=wishes)
        return self._sentence(getattr(wording, first.type))

    def _offer(self, name: str, facts: Acts, belief: Belief) -> str:
        answers: dict[str, list[str]] = {}
        for _, slot, value in facts:
            chance = max(belief.requested.get(slot, 0.0), belief.checked.get(slot, 0.0))
            if chance >= WORTH_ANSWERING or slot not in belief.goals or value == NOT_AVAILABLE:
                answers.setdefault(slot, []).append(value)
        sentences = []
        if name != belief.offered or not answers:
            wishes = self._wishes(tuple(fact for fact in facts if fact.slot not in answers))
            sentences.append(self._sentence(self._wording.offer, name=name, wishes=wishes))
        for slot, values in answers.items():
            known = values != [NOT_AVAILABLE]
            template = self._domain.slots[slot].answer if known else self._wording.unknown
            value = " and ".join(self._domain.spoken(slot, value) for value in values)
            sentences.append(self._sentence(template, slot, name=name, value=value))
        return " ".join(sentences)

    def _list(self, items: dict[str, Acts], belief: Belief) -> str:
        """One line for each item. What all of them share is said once, in the heading."""
        wording, (first, *others) = self._of_lists, items.values()
        shared = tuple(fact for fact in first if all(fact in facts for facts in others))
        lines = [self._sentence(wording.heading, count=str(len(items)), wishes=self._held(shared))]
        for number, (name, facts) in enumerate(items.items(), 1):
            own = self._held(tuple(fact for fact in facts if fact not in shared))
            line = self._fill(wording.entry, number=str(number), name=name, wishes=own)
            lines.append(line if own else line.removesuffix(":"))
        if unseen := self._unseen({*items, *belief.shown}, belief):
            lines.append(self._sentence(wording.more, count=f"{unseen:,}"))
        return "\n".join([*lines, self._sentence(wording.which)])

    def _unseen(self, seen: set[str], belief: Belief) -> int:
        """How many other items match. There may be too many to read, so they are only counted."""
        situation = Situation.of(self._domain, belief)
        search = situation.constraints, situation.unwanted(situation.constraints)
        return len(situation.matches) - sum(situation.items.fits(name, *search) for name in seen)

    def _held(self, facts: Acts) -> str:
        return self._wishes(tuple(fact for fact in facts if fact.value != NOT_AVAILABLE))

    def _wishes(self, acts: Acts, joint: str = ", ") -> str:
        return joint.join(map(self._phrase, acts))

    def _phrase(self, act: Act) -> str:
        template = (
            self._wording.any if act.value == DONTCARE else self._domain.slots[act.slot].phrase
        )
        return self._fill(template, act.slot, value=self._domain.spoken(act.slot, act.value))

    def _fill(self, template: str, slot: str = "", **fields: str) -> str:
        if not fields.get("wishes"):
            template = template.replace(" {wishes}", "")
        label = self._domain.label(slot) if slot else ""
        return template.format(item=self._domain.spec.item, label=label, **fields)

    def _sentence(self, template: str, slot: str = "", **fields: str) -> str:
        text = self._fill(template, slot, **fields)
        return text[:1].upper() + text[1:]


def describe(domain: Domain, acts: Acts) -> str:
    """A caller's acts, for a teacher who does not know their names."""
    parts = []
    for kind, slot, value in acts:
        label = domain.label(slot) if slot in domain.slots else slot
        spoken = domain.spoken(slot, value) if slot in domain.slots else value
        shown = "any" if value == DONTCARE else spoken
        parts.append(CALLERS_ACTS.get(kind, kind).format(label=label, value=shown))
    return "; ".join(parts) or "nothing clear"
