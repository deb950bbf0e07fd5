"""The kinds of teacher. `--teacher` chains them: a turn goes to the first that takes it."""

import logging
from collections.abc import Callable
from typing import NamedTuple, Protocol

from codriver import draws, limits
from codriver.dialogue.events import ActionProposed, SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.models.chooser import Chooser
from codriver.settings import HUMAN
from codriver.storage.ports import Question
from codriver.teacher.arbiter import Advice, Arbiter
from codriver.teacher.inbox import Inbox

log = logging.getLogger(__name__)


class ModelTeacher(NamedTuple):
    """It answers at once."""

    name: str
    chooser: Chooser

    def teach(
        self, arbiter: Arbiter, turn: ActionProposed, situation: Situation
    ) -> SystemSpoke | None:
        try:
            [action] = self.chooser.choose([situation])
            return arbiter.taught(turn, situation, Advice(self.name, action))
        except Exception:  # Whatever is wrong with a teacher, the caller still gets a reply.
            facts = {"dialogue": turn.utterance.dialogue}
            log.exception("the teacher '%s' gave no usable answer", self.name, extra=facts)
            return None


class SlowTeacher(Protocol):
    """It is put a question, and answers at the inbox."""

    def offer(self, turn: ActionProposed, inbox: Inbox, failed: Callable[[Question], None]) -> bool:
        """Whether it took the turn. It calls `failed` if it finds that it cannot answer."""


class People:
    def offer(self, turn: ActionProposed, inbox: Inbox, failed: Callable[[Question], None]) -> bool:
        # Each dialogue has its own order of teachers, so it stays with one while they are free.
        present = [name for name in inbox.present() if not inbox.held(name)]
        present.sort(key=lambda name: draws.derive(0, turn.utterance.dialogue, name))
        seats = {name: limits.WAITING_TURNS if name == HUMAN else 1 for name in present}
        return inbox.ask(turn, seats) is not None


Teacher = ModelTeacher | SlowTeacher
