"""The teacher on the bus and over gRPC. It settles every turn, taught or not."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from google.protobuf.descriptor import ServiceDescriptor

from codriver.dialogue.events import TEACHER, ActionProposed, Event, SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.errors import NotFound, OutOfOrder
from codriver.models.chooser import Chooser
from codriver.runtime import wire
from codriver.runtime.bus import Bus, Consumer
from codriver.runtime.settings import HUMAN
from codriver.runtime.store import Question, Settlement, Store
from codriver.teacher.companion import Advice, Companion
from codriver.teacher.pacing import Pacing
from codriver.v1 import teacher_pb2 as pb

log = logging.getLogger(__name__)
PRESENCE = 5.0  # Seconds for which asking for questions shows that a person is there.
LAST_CALL = 0.8  # The share of a turn's time after which a teacher is no longer waited for.


class ModelTeacher(NamedTuple):
    name: str
    chooser: Chooser


class TeacherService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["TeacherService"]

    def __init__(
        self,
        task: Task,
        bus: Bus,
        store: Store,
        companion: Companion,
        model: ModelTeacher | None,
        wait: float,
        pacing: Pacing | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """With no model, the teacher is a person, who has `wait` seconds for each question."""
        self._task, self._bus, self._store = task, bus, store
        self._companion, self._model = companion, model
        self._wait, self._clock = wait, clock
        self._pacing = pacing
        self._present_until = 0.0
        self._reconnected_by = clock() + PRESENCE  # After a restart, questions wait for people.
        self.consumer = Consumer(bus, "teacher", (ActionProposed,), self._decide)

    def _decide(self, turns: Sequence[ActionProposed]) -> list[Event]:
        now, budget = self._clock(), self._store.budget_left()
        settlements, questions = [], []
        for turn in turns:
            situation = self._situation(turn)
            asking = budget > 0 and self._companion.wants_advice(turn, situation)
            if asking and self._model is None and self._somebody_for(turn, now):
                _, _, began, deadline, *_ = turn.utterance
                last_call = began + LAST_CALL * (deadline - began)
                questions.append(Question(turn, min(now + self._wait, last_call)))
                continue
            if asking and self._model and self._pacing and not self._pacing.allows(turn, now):
                if not self._companion.shields(turn):
                    self._pacing.hold(turn)
                    continue
                asking = False  # The fallback can answer at once, and for nothing.
            untaught = self._companion.untaught(turn, situation)
            taught = self._taught_by_model(turn, situation) if asking else None
            settlements.append(Settlement(taught or untaught, untaught))
        if questions:
            self._store.ask(questions)
        return self._announcements(self._store.settle(settlements, self._clock()))

    def _somebody_for(self, turn: ActionProposed, now: float) -> bool:
        """A caller's retry after a restart finds its question still waiting."""
        if now < self._present_until:
            return True
        return now < self._reconnected_by and bool(self._store.question(*turn.utterance[:2]))

    def _taught_by_model(self, turn: ActionProposed, situation: Situation) -> SystemSpoke | None:
        if self._model is None:
            return None
        try:
            [action] = self._model.chooser.choose([situation])
            return self._companion.taught(turn, situation, Advice(self._model.name, action))
        except Exception:  # Whatever is wrong with a teacher, the caller still gets a reply.
            log.exception("the teacher '%s' gave no usable answer", self._model.name)
            return None

    def release_held(self) -> None:
        if self._pacing and (turns := self._pacing.release()):
            self._bus.publish(turns)

    def close_questions(self) -> None:
        """Answer without the teacher wherever it is too late, has left or cannot be paid."""
        now = self._clock()
        left = now >= max(self._present_until, self._reconnected_by)
        hopeless = left or not self._store.budget_left()
        due = [turn for turn, deadline in self._store.questions() if hopeless or deadline <= now]
        if due:
            self._close([Settlement(self._companion.untaught(t, self._situation(t))) for t in due])

    def dismiss(self) -> None:
        """The system is stopping, so nobody should go on waiting for a person."""
        self._wait = self._present_until = self._reconnected_by = 0.0

    def _close(self, settlements: list[Settlement]) -> list[SystemSpoke | None]:
        """A question is dropped last, so that after a crash its reply is published again."""
        replies = self._store.settle(settlements, self._clock())
        self._bus.publish(self._announcements(replies))
        self._store.drop_questions([settlement.reply.utterance for settlement in settlements])
        return replies

    def _announcements(self, replies: list[SystemSpoke | None]) -> list[Event]:
        settled = [reply for reply in replies if reply is not None]
        ended = [reply.utterance.dialogue for reply in settled if reply.ended]
        return [*settled, *(self._store.end(dialogue, None, self._clock()) for dialogue in ended)]

    def _situation(self, turn: ActionProposed) -> Situation:
        return Situation(self._task.domain, turn.belief)

    async def Advise(self, request: pb.AdviseRequest) -> pb.AdviseResponse:
        if self._model is None:
            raise OutOfOrder("the teacher is human, so there is no model to ask")
        situation = Situation(self._task.domain, wire.read_belief(request.belief))
        [action] = self._model.chooser.choose([situation])
        fields: wire.Fields = {
            "acts": wire.act_fields(self._task.actions.perform(action, situation))
        }
        return pb.AdviseResponse(action=action, **fields)

    async def ListQuestions(self, request: pb.ListQuestionsRequest) -> pb.ListQuestionsResponse:
        self._present_until = self._clock() + PRESENCE
        response = pb.ListQuestionsResponse()
        for turn, deadline in self._store.questions():
            situation = self._situation(turn)
            question = response.questions.add(turn=wire.fields_of(turn), deadline=deadline)
            choices = self._companion.choices(situation)
            for action in sorted(choices, key=lambda action: action != turn.proposal.action):
                text = self._companion.reply(turn, situation, action, TEACHER).text
                question.choices.add(action=action, text=text)
        return response

    async def Answer(self, request: pb.AnswerRequest) -> pb.AnswerResponse:
        """Sending the same answer again is safe, and is not paid for again."""
        question = self._store.question(request.dialogue_id, request.turn)
        if question is not None and question.deadline > self._clock():
            turn, situation = question.turn, self._situation(question.turn)
            taught = self._companion.taught(turn, situation, Advice(HUMAN, request.action))
            self._close([Settlement(taught, self._companion.untaught(turn, situation))])
        reply = self._store.reply(request.dialogue_id, request.turn)
        if reply is None or reply.teacher != HUMAN or reply.advice != request.action:
            raise NotFound(
                "that turn no longer waits for an answer; nothing was charged for this one"
            )
        return pb.AnswerResponse(budget_left=self._store.budget_left())
