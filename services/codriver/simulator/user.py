"""An agenda-based caller (Schatzmann et al. 2007).

The agenda is a stack of things to say. Each system turn pushes reactions onto it, and the caller
pops the top few. The caller knows its goal and what it has been told, and never sees the database.
"""

from random import Random

from codriver.dialogue.acts import ANSWER_TYPES, DONTCARE, THIS, Act, Acts
from codriver.domain.domain import Domain
from codriver.simulator.goal import Goal

# Each caller draws its patience, and hangs up when its annoyance reaches that. These are calibrated
# and frozen. docs/methods.md says how.
PATIENCE = (4, 10)
NEEDLESS_QUESTION = 1  # It must repeat itself, because the system has asked it to.
WRONG_ANSWER = 5  # An offer or refusal misses a wish, or ignores what it asked for.

# Shares measured on DSTC2 train.
OPENING_COUNTS = (246, 653, 713)  # First turns that state no, one and two wishes.
VOLUNTEERS = 0.035  # Adds a further wish to an answer.
CORRECTS = 0.58  # Gives the right value when a confirmation is wrong, rather than a bare no.
HOW_ABOUT = 0.4  # Adds reqalts to a new value after `canthelp`.
TWO_REQUESTS = 0.12

HANG_UP: Acts = (Act("bye"),)
Facts = dict[str, list[str]]


def facts_in(told: Acts) -> Facts:
    return {slot: [act.value for act in told if act.slot == slot] for _, slot, _ in told}


class User:
    def __init__(self, domain: Domain, goal: Goal, chance: Random, patience: int) -> None:
        self.goal = goal
        self.wishes = dict(goal.opening or goal.wishes)
        self.item = ""  # The item on offer, and what has been said about it.
        self.facts: Facts = {}
        self.satisfied = False
        self._name_slot = domain.name_slot
        self._chance = chance
        self._patience = patience
        self._annoyed = False  # By the system turn now being considered.
        self._agenda = [Act("inform", slot, value) for slot, value in self.wishes.items()]
        self._voiced: set[Act] = set()
        self.last_said: Acts = ()
        self._passed_over = ""  # The item that the caller has asked for an alternative to.
        self._wants_alternative = goal.wants_alternative

    def respond(self, said: Acts) -> Acts:
        """The caller's next turn. HANG_UP ends the call, satisfied or not."""
        self._annoyed = False
        reply = self._react(said)
        if self._annoyed:
            self._patience -= WRONG_ANSWER if said[0].type in ANSWER_TYPES else NEEDLESS_QUESTION
        if self.satisfied or self._patience <= 0:
            return HANG_UP
        self._agenda = [act for act in self._agenda if act not in reply]
        self._voiced.update(reply)
        self.last_said = reply
        return reply

    def _react(self, said: Acts) -> Acts:
        first = said[0]
        match first.type:
            case "welcomemsg":
                count = self._chance.choices((0, 1, 2), OPENING_COUNTS)[0]
                return self._pop(count) or (Act("hello"),)
            case "request" | "select":
                return self._answer(first.slot)
            case "expl-conf":
                return self._confirm(first)
            case "offer":
                return self._consider(first.value, said[1:])
            case "canthelp" | "canthelp.exception":
                return self._turned_down(said)
            case "bye":
                return HANG_UP
        return self._again()  # Asked to repeat, or for anything else: either way it says the same.

    def _again(self) -> Acts:
        self._annoyed = True
        return self.last_said

    def _pop(self, count: int) -> Acts:
        return tuple(self._agenda.pop() for _ in range(min(count, len(self._agenda))))

    def _wish(self, slot: str) -> Act:
        return Act("inform", slot, self.wishes.get(slot, DONTCARE))

    def _answer(self, slot: str) -> Acts:
        wish = self._wish(slot)
        self._annoyed |= wish in self._voiced
        self._voiced.add(wish)
        self._agenda = [act for act in self._agenda if act != wish]
        extra = self._pop(self._chance.random() < VOLUNTEERS)
        return (wish._replace(slot=THIS) if wish.value == DONTCARE else wish, *extra)

    def _confirm(self, asked: Act) -> Acts:
        wish = self._wish(asked.slot)
        if asked.value == wish.value:
            # Checking a value once is reasonable; checking it twice is not.
            self._annoyed |= asked in self._voiced
            self._voiced.add(asked)
            self._agenda = [act for act in self._agenda if act != wish]
            return (Act("affirm"),)
        if self._chance.random() < CORRECTS:
            return (Act("negate"), wish)
        return (Act("negate"),)

    def _consider(self, item: str, told: Acts) -> Acts:
        if item != self.item:
            self.item, self.facts = item, {self._name_slot: [item]}
        self.facts |= facts_in(told)
        if unmet := self._unmet(self.facts):
            return self._insist(unmet)
        if self.goal.changes_mind and self.wishes != self.goal.wishes:
            return self._fall_back()
        if self._wants_alternative:
            if self._passed_over in ("", item):
                self._annoyed |= bool(self._passed_over)
                self._passed_over = item
                return (Act("reqalts"),)
            self._wants_alternative = False
        return self._ask_about_item()

    def _unmet(self, facts: Facts) -> list[str]:
        return [slot for slot, value in self.wishes.items() if value not in facts.get(slot, ())]

    def _insist(self, slots: list[str]) -> Acts:
        self._annoyed = True
        return tuple(self._wish(slot) for slot in slots[-2:])

    def _turned_down(self, said: Acts) -> Acts:
        searched = {act.slot: act.value for act in said if act.type == "canthelp"}
        wrong = [slot for slot, value in searched.items() if value != self.wishes.get(slot)]
        if wrong:
            return self._insist(wrong)
        if said[-1].type == "canthelp.exception":
            if unmet := self._unmet(self.facts):
                return self._insist(unmet)
            self._annoyed |= not self._wants_alternative
            self._wants_alternative = False  # There is no other, so this one will do.
            return self._ask_about_item()
        if self.wishes != self.goal.wishes:
            return self._fall_back()
        return HANG_UP  # It has been told that what it would settle for does not exist.

    def _fall_back(self) -> Acts:
        changed = [slot for slot, value in self.goal.wishes.items() if self.wishes[slot] != value]
        self.wishes = dict(self.goal.wishes)
        self._agenda = [self._wish(act.slot) for act in self._agenda]
        how_about = (Act("reqalts"),) if self._chance.random() < HOW_ABOUT else ()
        return (*how_about, *map(self._wish, changed))

    def _ask_about_item(self) -> Acts:
        self._agenda = [Act("request", s) for s in self.goal.requests[::-1] if s not in self.facts]
        self.satisfied = not self._agenda
        requests = self._pop(1 + (self._chance.random() < TWO_REQUESTS))
        self._annoyed |= any(request in self._voiced for request in requests)
        return requests
