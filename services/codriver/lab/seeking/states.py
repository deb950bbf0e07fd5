"""States, actions and policies: all that a learner knows of the task before it has talked."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

SLOT_COUNT, ITEMS, MAX_TURNS = 4, 100, 30
ACTIONS = ("greet", "ask", "explicit confirm", "implicit confirm and ask", "present")
GREET, ASK, EXPLICIT, IMPLICIT, PRESENT = range(len(ACTIONS))


class Slots(NamedTuple):
    """The slots are interchangeable, so counts say all that matters about them."""

    filled: int  # But not confirmed.
    confirmed: int

    @property
    def empty(self) -> int:
        return SLOT_COUNT - self.filled - self.confirmed

    @property
    def legal(self) -> tuple[int, ...]:
        allowed = {
            GREET: self.empty == SLOT_COUNT,
            ASK: self.empty,
            EXPLICIT: self.filled,
            IMPLICIT: self.filled and self.empty,
            PRESENT: True,
        }
        return tuple(action for action in allowed if allowed[action])


SLOTS = tuple(
    Slots(known - confirmed, confirmed)
    for known in range(SLOT_COUNT + 1)
    for confirmed in range(known + 1)
)
LEGAL = tuple(slots.legal for slots in SLOTS)
_ALLOWED = np.array([[action in allowed for allowed in LEGAL] for action in range(len(ACTIONS))])
HITS = np.arange(1, ITEMS + 1)

# Turns taken, an index into SLOTS, and hits. A plain tuple, as training makes millions of them.
State = tuple[int, int, int]
START: State = (0, 0, ITEMS)
# The action for each [turns taken, slots, hits - 1].
Policy = NDArray[np.int8]
POLICY_SHAPE = (MAX_TURNS, len(SLOTS), ITEMS)


def legal(state: State) -> tuple[int, ...]:
    return LEGAL[state[1]] if state[0] < MAX_TURNS - 1 else (PRESENT,)


class World(Protocol):
    """What a learner talks to."""

    def step(self, state: State, action: int) -> tuple[State | None, float]:
        """The next state, or None once the list is presented, and the turn's reward."""


def greedy(values: NDArray[np.float64]) -> Policy:
    """The best legal action by values[action, slots, hits - 1], for one turn."""
    return np.asarray(np.where(_ALLOWED[..., None], values, -np.inf).argmax(axis=0), np.int8)


def new_policy() -> Policy:
    """It presents everywhere, as every policy must on the last turn."""
    return np.full(POLICY_SHAPE, PRESENT, np.int8)
