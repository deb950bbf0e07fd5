"""A situation as numbers. They depend on slots and never on values, so items can change."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from codriver import limits
from codriver.dialogue.acts import DONTCARE
from codriver.dialogue.belief import METHODS
from codriver.dialogue.list_actions import page
from codriver.dialogue.lists import items_of
from codriver.dialogue.situation import Situation
from codriver.domain.domain import Domain

VERSION = 1  # Weights record this. Raise it with any change below.
HEARD = ("inform", "request", "confirm", "affirm", "negate", "reqalts", "repeat", "bye", "null")
SAID = ("request", "expl-conf", "select", "offer", "canthelp", "canthelp.exception", "repeat")
PER_SLOT = 9
SHARED = len(METHODS) + len(HEARD) + len(SAID) + 17
FOR_LISTS = 10
MANY_MATCHES = 300  # Any more count as this many.


def shared(domain: Domain) -> int:
    return SHARED + (FOR_LISTS if domain.spec.lists else 0)


def width(domain: Domain) -> int:
    return shared(domain) + PER_SLOT * len(domain.informable)


def matrix(situations: Sequence[Situation]) -> NDArray[np.float32]:
    return np.array([vector(situation) for situation in situations], np.float32)


def vector(situation: Situation) -> NDArray[np.float32]:
    if (known := situation.cache.get(vector)) is None:
        known = situation.cache[vector] = np.array(featurize(situation), np.float32)
    return known


def featurize(situation: Situation) -> list[float]:
    """The shared numbers about the dialogue, then PER_SLOT for each informable slot."""
    belief, matches = situation.belief, len(situation.matches)
    said = {act.type for act in belief.said}
    raised = {act.slot: act.value for act in belief.said if act.type != "inform"}
    stated = {(act.slot, act.value) for act in belief.said}
    tops = [situation.slots[slot].chance for slot in situation.known]
    numbers: list[float] = [
        *(belief.method.get(method, 0.0) for method in METHODS),
        *(belief.heard.get(kind, 0.0) for kind in HEARD),
        *(kind in said for kind in SAID),
        max(belief.requested.values(), default=0.0),
        bool(situation.wanted),
        belief.wants_other,
        situation.clarity,
        bool(belief.offered),
        situation.fits,
        situation.stale,
        matches == 0,
        matches == 1,
        1 < matches <= 5,
        5 < matches <= 20,
        bool(tops),
        min(len(tops), 4) / 4,
        min(tops, default=0.0),
        min(belief.turn / limits.SIMULATED_TURNS, 1.0),
        min(belief.repeats / 2, 1.0),
        min(belief.stalls / 5, 1.0),
    ]
    if situation.domain.spec.lists:
        numbers += _for_lists(situation)
    for slot, top in situation.slots.items():
        numbers += (
            top.chance,
            top.rival_chance,
            top.unmentioned,
            top.known,
            top.value == DONTCARE,
            belief.mentioned.get(slot, 0.0),
            slot in raised,
            (slot, top.value) in stated,
            min(belief.asked.get(slot, 0) / 2, 1.0),
        )
    return numbers


def _for_lists(situation: Situation) -> list[float]:
    belief, domain, matches = situation.belief, situation.domain, len(situation.matches)
    items, name = len(page(situation)), situation.slots[domain.name_slot]
    return [
        min(math.log1p(matches) / math.log1p(MANY_MATCHES), 1.0),
        items / limits.LONGEST_LIST,
        min(items / 5, 1.0),
        items < matches,
        bool(items_of(belief.said)),
        bool(belief.listed),
        situation.browsing,
        name.chance * (name.value in belief.listed),
        domain.name_slot in situation.known,
        any(act.type == "impl-conf" for act in belief.said),
    ]
