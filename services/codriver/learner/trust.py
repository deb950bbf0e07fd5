"""Whether the student may answer live callers on its own. docs/teaching.md gives the measure."""

from collections import deque
from math import sqrt
from statistics import fmean

from codriver.dialogue.events import STUDENT, DialogueEnded, SystemSpoke

AGREEMENT, AGREEMENT_TURNS = 0.9, 200
OUTCOMES, FEWEST_OUTCOMES, STANDARD_ERRORS = 200, 20, 2.5


class Trust:
    def __init__(self, earned: bool, capacity: int) -> None:
        self.earned = earned
        self._capacity = capacity
        self._agreements: deque[bool] = deque(maxlen=AGREEMENT_TURNS)
        self._student_spoke: dict[str, bool] = {}
        self._outcomes = {led: deque[bool](maxlen=OUTCOMES) for led in (False, True)}

    def note_turn(self, turn: SystemSpoke, had_choice: bool) -> None:
        dialogue, own = turn.utterance.dialogue, turn.chosen_by == STUDENT
        led = self._student_spoke.get(dialogue, False) or (own and had_choice)
        self._student_spoke[dialogue] = led
        if len(self._student_spoke) > self._capacity:
            del self._student_spoke[next(iter(self._student_spoke))]
        if had_choice and not own:
            self._agreements.append(turn.proposal.best == turn.action)
            self.earned |= sum(self._agreements) >= AGREEMENT * AGREEMENT_TURNS

    def note_ending(self, ending: DialogueEnded) -> None:
        if ending.success is None or ending.dialogue not in self._student_spoke:
            return
        self._outcomes[self._student_spoke.pop(ending.dialogue)].append(ending.success)
        if self.earned and self._does_worse():
            self.earned = False
            self._agreements.clear()
            self._outcomes[True].clear()

    def _does_worse(self) -> bool:
        """A two-proportion test of the student's dialogues against those that others led."""
        others, own = self._outcomes[False], self._outcomes[True]
        if min(len(others), len(own)) < FEWEST_OUTCOMES:
            return False
        pooled = (sum(others) + sum(own)) / (len(others) + len(own))
        error = sqrt(pooled * (1 - pooled) * (1 / len(others) + 1 / len(own)))
        return fmean(others) - fmean(own) > STANDARD_ERRORS * error
