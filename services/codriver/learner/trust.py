"""Whether the student as a whole is fit to answer callers. docs/teaching.md gives the measure.

That alone lets it say only what the rules would. Each departure needs support of its own.
"""

from collections.abc import Callable, Collection
from math import sqrt
from typing import TypeVar

from pydantic import BaseModel

AGREEMENT, SITUATIONS = 0.9, 200
OUTCOMES, FEWEST_OUTCOMES, STANDARD_ERRORS = 200, 20, 3.0
Key = TypeVar("Key")
Times = Callable[[str], float]  # When each dialogue happened.


class Trust(BaseModel):
    earned: bool = False
    lost: float | None = None  # When. Until it is earned again, earlier lessons support nothing.
    agreed: dict[int, bool] = {}  # By situation: one turn sent over and over proves nothing.
    own: dict[str, bool] = {}  # Outcomes by dialogue, so that a correction replaces one.
    others: dict[str, bool] = {}

    def note_choice(self, situation: int, agreed: bool) -> None:
        keep_latest(self.agreed, situation, agreed, SITUATIONS)

    def consider(self) -> None:
        """Call this only while fair outcomes are known, or a mistake could never be noticed."""
        if not self.earned and sum(self.agreed.values()) >= AGREEMENT * SITUATIONS:
            self.earned, self.lost = True, None

    def note_outcome(self, dialogue: str, success: bool, led: bool, time_of: Times) -> None:
        """Before it has trust, the student speaks only where it was taught: no fair sample."""
        outcomes = self.own if led else self.others
        # Failures are often reported late and in bulk. Each belongs among the dialogues of its day.
        outdated = len(outcomes) == OUTCOMES and time_of(dialogue) < time_of(next(iter(outcomes)))
        if (self.earned or not led) and not outdated:
            keep_latest(outcomes, dialogue, success, OUTCOMES)

    @property
    def underperforms(self) -> bool:
        return self.earned and falls_short(self.own.values(), self.others.values(), STANDARD_ERRORS)

    def lose(self, now: float) -> None:
        self.earned, self.lost, self.agreed, self.own = False, now, {}, {}


def keep_latest(kept: dict[Key, bool], key: Key, value: bool, most: int) -> None:
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]


def falls_short(sample: Collection[bool], reference: Collection[bool], errors: float) -> bool:
    if min(len(sample), len(reference)) < FEWEST_OUTCOMES:
        return False
    return lower_share((sum(sample), len(sample)), (sum(reference), len(reference)), errors)


def lower_share(sample: tuple[int, int], reference: tuple[int, int], errors: float) -> bool:
    """A one-sided test of two proportions, each given as hits and tries."""
    (hits, tries), (usual_hits, usual_tries) = sample, reference
    pooled = (hits + usual_hits) / (tries + usual_tries)
    error = sqrt(pooled * (1 - pooled) * (1 / tries + 1 / usual_tries))
    return usual_hits / usual_tries - hits / tries > errors * error
