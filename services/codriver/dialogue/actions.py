"""Summary actions: the few choices that a policy has, and the acts that each one becomes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple, Protocol

from codriver.dialogue.acts import GOODBYE, NOT_AVAILABLE, Act, Acts
from codriver.dialogue.situation import Situation
from codriver.domain.domain import Domain
from codriver.domain.items import Constraints

WORTH_A_GUESS = 0.05  # Below this, a value is not worth putting to the caller.
REQMORE: Acts = (Act("reqmore"),)


class Action(NamedTuple):
    kind: str
    perform: Callable[[Situation], Acts]
    sensible: Callable[[Situation], bool] = lambda situation: True
    slot: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.slot}" if self.slot else self.kind


REPEAT = Action("repeat", lambda s: (Act("repeat"),), lambda s: s.clarity < 0.9)


class ActionSet:
    def __init__(self, actions: list[Action], *, masked: bool) -> None:
        self.actions = actions
        self.names = tuple(action.name for action in actions)
        self.index = {name: position for position, name in enumerate(self.names)}
        self.masked = masked
        # A goodbye is not a decision: where the set has one, it is the only answer to a goodbye.
        self._farewell = [name == "bye" for name in self.names]

    def __len__(self) -> int:
        return len(self.names)

    def legal(self, situation: Situation) -> list[bool]:
        return self.sensible(situation) if self.masked else [True] * len(self)

    def sensible(self, situation: Situation) -> list[bool]:
        if situation.leaving and "bye" in self.index:
            return self._farewell
        if (known := situation.cache.get(self)) is None:
            known = situation.cache[self] = [each.sensible(situation) for each in self.actions]
        return known

    def legal_names(self, situation: Situation) -> list[str]:
        return [*compress(self.names, self.legal(situation))]

    def sensible_names(self, situation: Situation) -> list[str]:
        return [*compress(self.names, self.sensible(situation))]

    def sensible_form(self, name: str, situation: Situation) -> str | None:
        """This action if it is sensible, or else a sensible one that would say the same."""
        sensible = self.sensible_names(situation)
        if name in sensible:
            return name
        acts = self.perform(name, situation)
        return next(
            (other for other in sensible[::-1] if self.perform(other, situation) == acts), None
        )

    def perform(self, name: str, situation: Situation) -> Acts:
        return self.actions[self.index[name]].perform(situation)


class Chooser(Protocol):
    """What rules, students and model teachers have in common."""

    def choose(self, situations: Sequence[Situation]) -> list[str]:
        """The name of an action for each situation."""


def paper_actions(domain: Domain) -> ActionSet:
    """Chen et al.'s set, with no masks: 16 actions where there are three slots to ask about."""
    slots = (*domain.askable, domain.name_slot)
    actions = [
        REPEAT,
        *_questions("request", domain.askable),
        *_questions("confirm", slots),
        *_questions("select", slots),
        *(
            Action(f"offer_{n}", partial(_offer_surest, n), partial(_all_but_a_doubt, n))
            for n in range(1, len(slots))
        ),
        Action(f"offer_{len(slots)}", partial(_offer_surest, len(slots))),
    ]
    return ActionSet(actions, masked=False)


def full_actions(domain: Domain) -> ActionSet:
    actions = [
        Action("bye", lambda s: GOODBYE, lambda s: False),
        REPEAT,
        Action("reqmore", lambda s: REQMORE, lambda s: s.fits and not (s.wanted or s.wants_other)),
        Action("again", _again, lambda s: s.belief.heard.get("repeat", 0.0) > 0.5),
        Action("offer", lambda s: offer(s, s.known, s.wants_other)),
        Action(
            "offer_other",
            lambda s: offer(s, s.known, True),
            lambda s: s.fits and not s.wants_other and s.belief.wants_other > WORTH_A_GUESS,
        ),
        Action(
            "offer_relaxed",
            lambda s: offer(s, s.known[:-1], s.wants_other),
            lambda s: len(s.known) > 1 and _all_but_a_doubt(len(s.known) - 1, s),
        ),
        Action(
            "offer_hopeful",
            lambda s: offer(s, _hopeful(s), s.wants_other),
            lambda s: len(_hopeful(s)) > len(s.known),
        ),
        *_questions("request", domain.askable),
        *_questions("confirm", domain.informable),
        *_questions("select", domain.informable),
    ]
    return ActionSet(actions, masked=True)


def _questions(kind: str, slots: tuple[str, ...]) -> list[Action]:
    ways = {"request": (_request, _open), "confirm": (_confirm, unsure), "select": (_select, _torn)}
    perform, sensible = ways[kind]
    return [Action(kind, partial(perform, slot), partial(sensible, slot), slot) for slot in slots]


def _again(situation: Situation) -> Acts:
    """The domain may have lost a detail since the last turn, and a person's words have no acts."""
    slots, said = situation.domain.slots, situation.belief.said
    return tuple(act for act in said if not act.slot or act.slot in slots) or REQMORE


def _request(slot: str, situation: Situation) -> Acts:
    return (Act("request", slot),)


def _confirm(slot: str, situation: Situation) -> Acts:
    """With no value to confirm, which only an unmasked set allows, this asks for one."""
    top = situation.slots[slot]
    return (Act("expl-conf", slot, top.value),) if top.value else _request(slot, situation)


def _select(slot: str, situation: Situation) -> Acts:
    top = situation.slots[slot]
    if not top.rival:
        return _confirm(slot, situation)
    return (Act("select", slot, top.value), Act("select", slot, top.rival))


def _offer_surest(count: int, situation: Situation) -> Acts:
    return offer(situation, situation.known[:count], situation.wants_other)


def offer(situation: Situation, slots: list[str], move_on: bool) -> Acts:
    """Keep the current item while it fits, unless the caller is to be shown another."""
    belief, items = situation.belief, situation.items
    name_slot = situation.domain.name_slot
    constraints = situation.constraints_on(slots)
    item = belief.offered
    unwanted = situation.unwanted(constraints)
    current_fits = items.fits(item, constraints, unwanted)
    if move_on or not current_fits:
        matches = items.matching(constraints, unwanted)
        fresh = next((match for match in matches if match not in belief.shown), None)
        has_one = current_fits or (move_on and situation.browsing)
        if not matches or (has_one and not fresh):
            return (
                *(Act("canthelp", slot, value) for slot, value in constraints),
                *(Act("canthelp.exception", name_slot, shown) for shown in matches),
                *(Act("canthelp.exception", slot, value) for slot, value in unwanted),
            )
        item = fresh or matches[0]
    return offer_of(situation, item, constraints)


def offer_of(
    situation: Situation, item: str, constraints: Constraints, also: Sequence[str] = ()
) -> Acts:
    """The item with the constraints, what it holds in the slots `also`, and what was asked for."""
    items, name_slot = situation.items, situation.domain.name_slot
    facts = [Act("inform", slot, value) for slot, value in constraints]
    for slot in also:
        facts += [Act("inform", slot, value) for value in items.values(item, slot, constraints)]
    for slot in situation.wanted:
        held = items.values(item, slot, _branch(situation, item, constraints)) or (NOT_AVAILABLE,)
        facts += [Act("inform", slot, value) for value in held]
    told = dict.fromkeys(fact for fact in facts if fact.slot != name_slot)
    return (Act("offer", name_slot, item), *told)


def _branch(situation: Situation, item: str, constraints: Constraints) -> Constraints:
    """Of two branches with one name, a pick from a list means the one that the search found."""
    domain = situation.domain
    if constraints == ((domain.name_slot, item),) and item in situation.belief.listed:
        known = [slot for slot in domain.search_slots if situation.slots[slot].known]
        if situation.items.fits(item, searched := situation.constraints_on(known)):
            return searched
    return constraints


def _hopeful(situation: Situation) -> list[str]:
    return situation.surest([s for s, top in situation.slots.items() if top.chance > WORTH_A_GUESS])


def _all_but_a_doubt(count: int, situation: Situation) -> bool:
    """The `count` surest constraints leave out just one, which is not sure."""
    known = situation.known
    return len(known) == count + 1 and situation.slots[known[-1]].chance < 0.9


def _open(slot: str, situation: Situation) -> bool:
    return situation.slots[slot].chance < 0.9 or not situation.matches


def unsure(slot: str, situation: Situation) -> bool:
    return WORTH_A_GUESS < situation.slots[slot].chance < 0.99


def _torn(slot: str, situation: Situation) -> bool:
    return situation.slots[slot].rival_chance > WORTH_A_GUESS
