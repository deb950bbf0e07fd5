"""A teacher that is a program and takes its time. It works on a thread, so no turn waits for it."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable

from codriver.dialogue.turn import Turn
from codriver.errors import CodriverError, Unavailable
from codriver.serving.http_client_errors import BACKOFF
from codriver.storage.ports import Question
from codriver.teacher.inbox import Inbox

log = logging.getLogger(__name__)
AT_ONCE = 6  # Questions, across all replicas. More would outrun the learner.


class BackgroundTeacher:
    def __init__(self, name: str, choose: Callable[[Inbox, Turn], Awaitable[str | None]]) -> None:
        """`choose` gives an action, or None to pass."""
        self._name, self._choose, self._resting_until = name, choose, 0.0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def offer(self, turn: Turn, inbox: Inbox, failed: Callable[[Question], None]) -> bool:
        resting = inbox.clock() < self._resting_until
        if resting or not (question := inbox.ask(turn.proposed(), {self._name: AT_ONCE})):
            return False
        if question.teacher == self._name:
            asyncio.run_coroutine_threadsafe(self._teach(turn, question, inbox, failed), self._loop)
        return True

    async def _teach(
        self, turn: Turn, question: Question, inbox: Inbox, failed: Callable[[Question], None]
    ) -> None:
        dialogue, number, *_ = turn.utterance
        try:
            async with asyncio.timeout(question.deadline - inbox.clock()):
                action = await self._choose(inbox, turn)
            if action is not None:
                inbox.answer(self._name, dialogue, number, action)
                return
        except Exception as fault:  # Whatever is wrong with it, the caller still gets a reply.
            late = isinstance(fault, TimeoutError)
            error = Unavailable("it gave no answer in time", BACKOFF) if late else fault
            if isinstance(error, Unavailable):
                self._resting_until = max(self._resting_until, inbox.clock() + error.retry_after)
            facts, unexpected = {"dialogue": dialogue}, not isinstance(error, CodriverError)
            message = "the teacher '%s' was not used: %s"
            log.warning(message, self._name, error, extra=facts, exc_info=unexpected)
        failed(question)
