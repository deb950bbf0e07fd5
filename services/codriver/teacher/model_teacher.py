"""A teacher that answers at once, such as the rules or a student's weights."""

import logging
import threading
from collections.abc import Callable
from typing import NamedTuple

from codriver.dialogue.actions import Chooser
from codriver.dialogue.turn import Decision, Turn
from codriver.teacher.arbiter import NO_ANSWER, NO_BUDGET, Arbiter

log = logging.getLogger(__name__)


class ModelTeacher(NamedTuple):
    name: str
    choose: Callable[[Turn], str | None]  # An action, or None to pass.

    @classmethod
    def of(cls, name: str, chooser: Chooser) -> "ModelTeacher":
        return cls(name, lambda turn: chooser.choose([turn.situation])[0])

    def teach(self, arbiter: Arbiter, turn: Turn) -> Decision | None:
        try:
            action = self.choose(turn)
            return None if action is None else arbiter.taught(turn, self.name, action)
        except Exception:  # Whatever is wrong with a teacher, the caller still gets a reply.
            facts = {"dialogue": turn.utterance.dialogue}
            log.exception("the teacher '%s' gave no usable answer", self.name, extra=facts)
            return None


class BudgetedTeacher:
    """Keeps the budget in memory, for where there is no store. Any thread may consult it."""

    def __init__(self, teacher: ModelTeacher, arbiter: Arbiter, budget: int) -> None:
        self._teacher, self._arbiter, self.budget = teacher, arbiter, budget
        self._lock = threading.Lock()

    def consult(self, turn: Turn) -> Decision | str:
        if not self.budget:
            return NO_BUDGET
        if (taught := self._teacher.teach(self._arbiter, turn)) is None:
            return NO_ANSWER
        with self._lock:
            paid, self.budget = self.budget > 0, max(0, self.budget - 1)
        return taught if paid else NO_BUDGET
