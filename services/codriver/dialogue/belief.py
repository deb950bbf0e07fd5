"""The belief state: what the caller probably wants, and where the dialogue stands."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from codriver.dialogue.acts import Acts

METHODS = ("none", "byconstraints", "byname", "byalternatives", "finished")
Chances = Mapping[str, float]
NOTHING: Mapping[str, Any] = MappingProxyType({})


class Found(NamedTuple):
    names: tuple[str, ...]  # In order. Only those that this turn could tell of.
    total: int


class Belief(NamedTuple):
    turn: int = 0
    # Each slot's values, likeliest first. What is left of the probability is "not mentioned".
    goals: Mapping[str, Chances] = NOTHING
    method: Chances = MappingProxyType({"none": 1.0})
    requested: Chances = NOTHING  # Slots asked for and not yet answered.
    ruled_out: Acts = ()  # The `deny` acts that still stand.
    wants_other: float = 0.0  # That an alternative was asked for and not yet given.

    # The caller's last turn.
    heard: Chances = NOTHING  # By act type: "null" for nothing, and "bye" only if it stood alone.
    mentioned: Chances = NOTHING  # Slots for which a value was given.
    checked: Chances = NOTHING  # Slots that the caller asked to have confirmed.

    # What the system has done.
    said: Acts = ()
    repeats: int = 0  # How often in a row it has said the same again.
    answer: Acts = ()  # Its latest offer or refusal.
    offered: str = ""
    shown: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()  # Its latest list, in order.
    asked: Mapping[str, int] = NOTHING  # Questions so far, by slot.
    stalls: int = 0  # Turns so far that told the tracker nothing new.
    found: Found | None = None  # By a custom search, which the learner cannot ask again.
