"""The chain of teachers that `--teacher` names. A turn goes to the first that takes it."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Protocol

from codriver import draws, limits
from codriver.dialogue.turn import Decision, Turn
from codriver.settings import HUMAN
from codriver.storage.ports import Question
from codriver.teacher.arbiter import NO_ANSWER, NO_BUDGET, NOBODY_FREE
from codriver.teacher.inbox import Inbox
from codriver.teacher.model_teacher import ModelTeacher
from codriver.teacher.pacing import Pacing


class SlowTeacher(Protocol):
    """It is put a question, and answers through the inbox."""

    def offer(self, turn: Turn, inbox: Inbox, failed: Callable[[Question], None]) -> bool:
        """Whether it took the turn. It calls `failed` if it finds that it cannot answer."""


class People:
    def offer(self, turn: Turn, inbox: Inbox, failed: Callable[[Question], None]) -> bool:
        # Each dialogue has its own order of teachers, so it stays with one while they are free.
        present = [name for name in inbox.presence.on_duty() if not inbox.held(name)]
        present.sort(key=lambda name: draws.derive(0, turn.utterance.dialogue, name))
        capacity = {name: limits.WAITING_TURNS if name == HUMAN else 1 for name in present}
        return inbox.ask(turn.proposed(), capacity) is not None


class Chain:
    def __init__(
        self, teachers: Sequence[ModelTeacher | SlowTeacher], inbox: Inbox, pacing: Pacing | None
    ) -> None:
        self.teachers, self._inbox, self.pacing = teachers, inbox, pacing
        #: Read once a batch, and only if a turn needs a teacher. Settling has the last word.
        self.budget_left = cache(inbox.store.budget_left)

    def consult(self, turn: Turn) -> Decision | str | None:
        return self._offer(turn, 0, may_wait=True) if self.budget_left() else NO_BUDGET

    def _offer(self, turn: Turn, first: int, *, may_wait: bool) -> Decision | str | None:
        why, pacing, arbiter = NOBODY_FREE, self.pacing, self._inbox.arbiter
        for following, teacher in enumerate(self.teachers[first:], first + 1):
            if not isinstance(teacher, ModelTeacher):
                if teacher.offer(turn, self._inbox, partial(self._pass_on, following)):
                    return None
            elif pacing and not pacing.allows(turn):
                if may_wait and arbiter.exposes(turn) and pacing.hold(turn, self._inbox.clock()):
                    return None
            elif taught := teacher.teach(arbiter, turn):
                return taught
            else:
                why = NO_ANSWER
                self.not_taught()
        return why

    def not_taught(self) -> None:
        if self.pacing:
            self.pacing.give_back()

    def _pass_on(self, following: int, question: Question) -> None:
        """A slow teacher has failed, so the rest of the chain has the turn."""
        turn = self._inbox.pipeline.resume(question.turn)
        if (answer := self._offer(turn, following, may_wait=False)) is not None:
            self._inbox.close(question, None if isinstance(answer, str) else answer)
