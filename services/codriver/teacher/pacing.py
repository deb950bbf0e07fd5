"""Keeps a model teacher from running ahead of the learner.

A student that asks when it is unsure stays unsure until it has learned the answer. With many
callers at once, or a learner that has stopped, it would spend its whole budget before then.
"""

import time
from collections import deque

from codriver.dialogue.events import BeliefUpdated
from codriver.dialogue.turn import Turn

LESSONS_AHEAD = 6  # That may be bought for one policy version.
LONGEST_HOLD = 1.0  # Seconds, and at most a fifth of the turn's time.
REMEMBERED = 64  # Versions. While replicas swap, turns come from older and newer ones.


class Pacing:
    def __init__(self) -> None:
        self._students: deque[tuple[int, int]] = deque(maxlen=REMEMBERED)
        self._lessons, self._last_lesson = 0, 0.0
        self._held: list[Turn] = []

    def allows(self, turn: Turn) -> bool:
        """Whether to ask now. If so, the lesson is counted."""
        student = turn.proposal.lessons, turn.proposal.version  # A pin holds the version still.
        if student not in self._students:
            self._students.append(student)
            self._lessons = 0
        if self._lessons >= LESSONS_AHEAD:
            return False
        self._lessons, self._last_lesson = self._lessons + 1, time.monotonic()
        return True

    def give_back(self) -> None:
        """A lesson that was allowed was not given, so no version will come of it."""
        self._lessons = max(0, self._lessons - 1)

    def hold(self, turn: Turn, now: float) -> bool:
        """Whether the turn waits for the next version. None waits for a learner that has stopped.

        It is not stored: nothing has been answered, so after a crash the caller's retry serves.
        """
        _, _, began, deadline, *_ = turn.utterance
        waited = max(now - began, time.monotonic() - self._last_lesson)
        if waits := waited < min(LONGEST_HOLD, (deadline - began) / 5):
            self._held.append(turn)
        return waits

    def release(self) -> list[BeliefUpdated]:
        """The held turns, for the policy to propose afresh."""
        held, self._held = self._held, []
        return [BeliefUpdated(turn.utterance, turn.belief) for turn in held]
