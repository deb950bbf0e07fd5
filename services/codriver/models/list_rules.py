"""What the rule policy adds in a domain with lists: when to present, and to confirm in passing."""

from collections.abc import Iterator
from dataclasses import dataclass

from codriver.dialogue.list_actions import least_sure, page
from codriver.dialogue.situation import Situation
from codriver.domain.spec import Lists

LIST_WORTH = 3.0  # By default, a list may cost as much as this many turns.


@dataclass(frozen=True)
class ListRules:
    present_up_to: int = 10  # Matches.
    present_sure_above: float = 0.6  # With a constraint less sure, ask or confirm first.
    implicit_below: float = 0.9  # A constraint less sure is confirmed with the next question,
    implicit_above: float = 0.5  # and one surer than this is then not confirmed on its own.

    @classmethod
    def at(cls, lists: Lists) -> "ListRules":
        most = lists.longest
        if lists.item_cost:
            most = max(1, int(min(most, LIST_WORTH * lists.turn_cost / lists.item_cost)))
        return cls(present_up_to=most)

    def amend(self, situation: Situation, usual: list[str]) -> Iterator[str]:
        """`usual` holds what the rules would do without lists, from most to least wanted."""
        name = situation.domain.name_slot
        if name in situation.known:  # Once an item is picked, the search no longer matters.
            yield from (a for a in usual if a in (f"confirm_{name}", "repeat", "reqmore"))
            return
        if situation.browsing:
            yield from _after_a_list(situation)
        elif self.worth_presenting(situation):
            yield "present"
        doubted = least_sure(situation)
        chance = situation.slots[doubted].chance if doubted else 1.0
        questions = []
        if situation.matches and chance < self.implicit_below:
            questions = [f"implicit_{action}" for action in usual if action.startswith("request_")]
        for action in usual:
            if f"implicit_{action}" in questions:
                yield f"implicit_{action}"
            elif action == f"confirm_{doubted}" and chance > self.implicit_above:
                yield from questions
            yield action

    def worth_presenting(self, situation: Situation) -> bool:
        few = 1 < len(situation.matches) <= self.present_up_to
        chances = (situation.slots[slot].chance for slot in situation.known)
        return few and not situation.fits and all(p >= self.present_sure_above for p in chances)


def _after_a_list(situation: Situation) -> Iterator[str]:
    """The list still stands, and no pick is sure."""
    belief, name = situation.belief, situation.domain.name_slot
    if situation.wants_other:
        yield "present" if page(situation) != belief.listed else "offer"
    if situation.slots[name].value in belief.listed:
        yield f"confirm_{name}"
    if belief.heard.get("null", 0.0) > 0.5:
        yield "repeat"
    if situation.wanted or not belief.mentioned:
        yield "which"
