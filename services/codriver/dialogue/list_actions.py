"""The further actions of a domain with lists, after Rieser and Lemon."""

from functools import partial
from itertools import islice

from codriver.dialogue.actions import Action, ActionSet, full_actions, offer, offer_of, unsure
from codriver.dialogue.acts import Act, Acts
from codriver.dialogue.situation import Situation
from codriver.domain.domain import Domain

FURTHER_SLOTS = 2  # At most, to tell apart items that agree in all that the system asks about.


def with_lists(domain: Domain) -> ActionSet:
    name = domain.name_slot
    actions = [
        *full_actions(domain).actions,
        Action("present", _present, lambda s: bool(s.matches) and name not in s.known),
        Action(
            "which",
            lambda s: (Act("request", name),),
            lambda s: s.browsing and name not in s.known,
        ),
        *(
            Action("implicit_request", partial(_implicit, slot), partial(_can_imply, slot), slot)
            for slot in domain.askable
        ),
    ]
    return ActionSet(actions, masked=True)


def page(situation: Situation) -> tuple[str, ...]:
    """The items that a list would hold: the first matches, or the next if others are wanted."""
    lists, belief = situation.domain.spec.lists, situation.belief
    assert lists is not None
    if situation.wants_other:
        fresh = (name for name in situation.matches if name not in belief.shown)
        if further := tuple(islice(fresh, lists.longest)):
            return further
    return belief.listed if situation.browsing else tuple(situation.matches[: lists.longest])


def least_sure(situation: Situation, besides: str = "") -> str:
    """The constraint that an implicit confirmation would put to the caller, or ''."""
    return next((slot for slot in situation.known[::-1] if slot != besides), "")


def _present(situation: Situation) -> Acts:
    """With one item this is an offer that tells all that a list would."""
    names, constraints = page(situation), situation.constraints
    if not names:  # The Gymnasium environment carries out masked actions too.
        return offer(situation, situation.known, False)
    slots = _telling_slots(situation, names)
    return tuple(act for name in names for act in offer_of(situation, name, constraints, slots))


def _telling_slots(situation: Situation, names: tuple[str, ...]) -> list[str]:
    domain = situation.domain

    def kinds(slots: list[str]) -> int:
        held = partial(situation.items.values, constraints=situation.constraints)
        return len({tuple(held(name, slot) for slot in slots) for name in names})

    slots = list(domain.askable)
    for slot in domain.search_slots:
        room = len(slots) < len(domain.askable) + FURTHER_SLOTS
        if room and slot not in slots and kinds([*slots, slot]) > kinds(slots):
            slots.append(slot)
    return [slot for slot in slots if slot not in dict(situation.constraints)]


def _implicit(slot: str, situation: Situation) -> Acts:
    doubted = least_sure(situation, slot)
    check = (Act("impl-conf", doubted, situation.slots[doubted].value),) if doubted else ()
    return (*check, Act("request", slot))


def _can_imply(slot: str, situation: Situation) -> bool:
    doubted = least_sure(situation, slot)
    searched = doubted in situation.domain.search_slots
    return searched and slot not in situation.known and unsure(doubted, situation)
