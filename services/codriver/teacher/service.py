"""The teacher on the bus and over gRPC. It settles every turn, taught or not."""

import itertools
import time
from collections.abc import Sequence

from codriver.dialogue.acts import Fields, act_fields
from codriver.dialogue.events import NO_UTTERANCE, TEACHER, ActionProposed, Event
from codriver.dialogue.turn import NO_PROPOSAL, Decision, Pipeline, Turn
from codriver.errors import OutOfOrder
from codriver.messaging import codec
from codriver.messaging.bus import Bus, Consumer
from codriver.settings import HUMAN
from codriver.storage.ports import Settlement
from codriver.teacher.arbiter import NO_BUDGET
from codriver.teacher.chain import Chain
from codriver.teacher.inbox import Inbox
from codriver.teacher.model_teacher import ModelTeacher
from codriver.v1 import teacher_pb2 as pb

TICK = 0.05


class TeacherService:
    descriptor = pb.DESCRIPTOR.services_by_name["TeacherService"]

    def __init__(self, pipeline: Pipeline, bus: Bus, inbox: Inbox, chain: Chain) -> None:
        """The pipeline consults the chain."""
        self._pipeline, self._bus, self._inbox, self.chain = pipeline, bus, inbox, chain
        self._store, self._arbiter = inbox.store, inbox.arbiter
        self._ticks, self._ticked = itertools.count(), 0.0
        self.stopping = False  # The whole system is, so no turn should wait for anybody.
        self.consumer = Consumer(bus, "teacher", (ActionProposed,), self._decide)

    def step(self) -> None:
        """For a thread of its own: a batch of turns, and a tick if one is due."""
        self.consumer.step(TICK)
        if time.monotonic() - self._ticked >= TICK:
            self._ticked = time.monotonic()
            self.tick()

    def tick(self) -> None:
        """Call this each TICK, on the thread that steps the consumer."""
        if next(self._ticks) % round(1 / TICK) == 0:
            self._inbox.release_absent()
        self._inbox.close_unanswerable(everything=self.stopping)
        if self.chain.pacing and (turns := self.chain.pacing.release()):
            self._bus.publish(turns)

    def _decide(self, proposed: Sequence[ActionProposed]) -> list[Event]:
        self.chain.budget_left.cache_clear()
        turns = [self._pipeline.resume(event) for event in proposed]
        self._pipeline.run(turns, "arbitrate")
        settlements = [self._settlement(turn) for turn in turns if turn.decision]
        replies = self._store.settle(settlements, self._inbox.clock())
        events: list[Event] = []
        for (attempt, _), reply in zip(settlements, replies, strict=True):
            if attempt.teacher and reply != attempt:
                self.chain.not_taught()
            if reply is None:  # Its dialogue may have been taken over.
                self._inbox.ask(ActionProposed(*attempt[:3]), {})
                continue
            events.append(reply)
            if reply.ended:
                events.append(self._store.end(reply.utterance.dialogue, None, self._inbox.clock()))
        return events

    def _settlement(self, turn: Turn) -> Settlement:
        if not (reply := turn.reply()).teacher:
            return Settlement(reply)
        unpaid = self._arbiter.untaught(turn, NO_BUDGET)
        return Settlement(reply, self._pipeline.reply(turn, unpaid))

    async def Advise(self, request: pb.AdviseRequest) -> pb.AdviseResponse:
        models = [teacher for teacher in self.chain.teachers if isinstance(teacher, ModelTeacher)]
        if not models:
            raise OutOfOrder("none of the teachers is the rules or a weights file")
        belief = codec.read_belief(request.belief)
        turn = self._pipeline.resume(ActionProposed(NO_UTTERANCE, belief, NO_PROPOSAL))
        reply = self._pipeline.reply(turn, Decision(models[0].choose(turn) or "", TEACHER))
        fields: Fields = {"acts": act_fields(reply.acts)}
        return pb.AdviseResponse(action=reply.action, **fields)

    async def ListQuestions(self, request: pb.ListQuestionsRequest) -> pb.ListQuestionsResponse:
        self._inbox.presence.attend(HUMAN)
        response = pb.ListQuestionsResponse()
        for turn, deadline, teacher in self._store.questions():
            if teacher == HUMAN:
                question = response.questions.add(turn=codec.fields_of(turn), deadline=deadline)
                previews = self._arbiter.previews(self._pipeline.resume(turn), self._pipeline)
                for action, text in previews.items():
                    question.choices.add(action=action, text=text)
        return response

    async def Answer(self, request: pb.AnswerRequest) -> pb.AnswerResponse:
        self._inbox.answer(HUMAN, request.dialogue_id, request.turn, request.action)
        return pb.AnswerResponse(budget_left=self._store.budget_left())
