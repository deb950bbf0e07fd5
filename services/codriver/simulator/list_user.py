"""A caller who can also be shown a list, and have a value confirmed in passing.

No corpus stands behind this part, so docs/methods.md states each choice.
"""

from random import Random

from codriver.dialogue.acts import Act, Acts
from codriver.dialogue.lists import items_of
from codriver.domain.domain import Domain
from codriver.simulator.goal import Goal
from codriver.simulator.user import Facts, User, facts_in


class ListUser(User):
    def __init__(self, domain: Domain, goal: Goal, chance: Random, patience: int) -> None:
        super().__init__(domain, goal, chance, patience)
        self._listed: dict[str, Facts] = {}
        self._pick = ""

    def _react(self, said: Acts) -> Acts:
        first = said[0]
        if items := items_of(said):
            return self._browse(items)
        if first.type == "impl-conf":
            right = first.value == self._wish(first.slot).value
            return self._answer(said[-1].slot) if right else self._confirm(first)
        if first == Act("request", self._name_slot) and not self._pick:
            return self._again()  # It is asked which one, and none would do.
        return super()._react(said)

    def _wish(self, slot: str) -> Act:
        if slot == self._name_slot and self._pick:
            return Act("inform", slot, self._pick)
        return super()._wish(slot)

    def _browse(self, items: dict[str, Acts]) -> Acts:
        listed = {n: {self._name_slot: [n], **facts_in(told)} for n, told in items.items()}
        self._listed |= listed
        if self._pick:  # It has chosen, and the system has not listened.
            return self._insist([self._name_slot])
        fitting = [name for name, facts in listed.items() if not self._unmet(facts)]
        if not fitting:
            return self._narrow(listed)
        if self.goal.changes_mind and self.wishes != self.goal.wishes:
            return self._fall_back()
        self._wants_alternative = False  # It has seen some.
        self._pick = self.item = self._chance.choice(fitting)
        self.facts = dict(listed[self._pick])
        return (self._wish(self._name_slot), *self._ask_about_item())

    def _narrow(self, listed: dict[str, Facts]) -> Acts:
        """Saying more is part of browsing. It annoys only if the caller has said it before."""
        missed = {slot for facts in listed.values() for slot in self._unmet(facts)}
        wishes = [self._wish(slot) for slot in self.wishes if slot in missed]
        wishes.sort(key=lambda wish: wish in self._voiced)
        self._annoyed |= wishes[-1] in self._voiced
        return tuple(wishes[-2:])

    def _consider(self, item: str, told: Acts) -> Acts:
        if item != self.item:
            known = self._listed.get(item, {self._name_slot: [item]}) | facts_in(told)
            if self._pick and self._unmet(known):
                return self._insist([self._name_slot])
            self.item, self.facts = item, known
            self._pick = self._pick and item  # It settles for another that meets every wish.
        return super()._consider(item, told)
