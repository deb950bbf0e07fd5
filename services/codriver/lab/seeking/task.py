"""The conditions, the bigram user and the reward."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from codriver.errors import BadInput
from codriver.lab.seeking.states import ASK, EXPLICIT, GREET, IMPLICIT, SLOTS, Slots

DATABASES = ("monotonic", "random")
FILLED_IS_RIGHT = {"high": 0.5, "low": 0.8}  # By noise. A confirmed slot is always right.
PENALTIES = (10, 1)

_OPEN = {
    GREET: {"other": 80, "two": 16, "silent": 4},
    ASK: {"other": 20, "asked": 70, "two": 6, "silent": 4},
}
# The percentage of each answer, by noise and by the system's action.
BIGRAMS = {
    "high": _OPEN
    | {
        EXPLICIT: {"yes": 40, "other": 4, "again": 8, "no": 40, "two": 4, "silent": 4},
        IMPLICIT: {"yes": 2, "other": 2, "asked": 40, "again": 30, "no": 18, "two": 4, "silent": 4},
    },
    "low": _OPEN
    | {
        # Published with 50 for yes, which leaves the row 20 short.
        EXPLICIT: {"yes": 70, "other": 4, "again": 8, "no": 10, "two": 4, "silent": 4},
        IMPLICIT: {"yes": 4, "other": 4, "asked": 60, "again": 3, "no": 15, "two": 10, "silent": 4},
    },
}
_VALUES_GIVEN = {"other": 1, "asked": 1, "two": 2}


class Effect(NamedTuple):
    slots: int  # An index into SLOTS.
    added: int  # Slots that got a value.
    emptied: bool


@dataclass(frozen=True)
class Condition:
    database: str
    noise: str
    item_penalty: float
    turn_penalty: float

    def __post_init__(self) -> None:
        for name, known in (("database", DATABASES), ("noise", tuple(FILLED_IS_RIGHT))):
            if getattr(self, name) not in known:
                raise BadInput(f"{name}: {getattr(self, name)!r} is not {' or '.join(known)}")
        for name in ("item_penalty", "turn_penalty"):
            penalty = getattr(self, name)
            if not (isinstance(penalty, int | float) and 0 <= penalty < float("inf")):
                raise BadInput(f"{name}: {penalty!r} is not a finite number of 0 or more")

    @property
    def cells(self) -> list[str]:
        return [self.database, self.noise, f"{self.item_penalty:g}", f"{self.turn_penalty:g}"]

    def reward(self, slots: Slots, turns: int, items: int) -> float:
        """Of a whole dialogue. Presenting is one of its turns."""
        # The published formula gives 100 for no slots at all, which would pay for being told no.
        known = slots.filled + slots.confirmed
        completion = 100 * FILLED_IS_RIGHT[self.noise] ** slots.filled if known else 0.0
        return completion - self.turn_penalty * turns - self.item_penalty * items


CONDITIONS = tuple(
    Condition(*cells) for cells in product(DATABASES, FILLED_IS_RIGHT, PENALTIES, PENALTIES)
)


@cache
def effect(slots: Slots, action: int, answer: str) -> Effect:
    added = min(_VALUES_GIVEN.get(answer, 0), slots.empty)
    confirmed = answer == "yes" or (action == IMPLICIT and added > 0)
    emptied = answer == "no"
    after = Slots(slots.filled + added - confirmed - emptied, slots.confirmed + confirmed)
    return Effect(SLOTS.index(after), added, emptied)
