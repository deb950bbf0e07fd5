"""The teacher on the bus and over gRPC. It settles every turn, taught or not."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from codriver.dialogue.events import ActionProposed, Event, SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.errors import OutOfOrder
from codriver.messaging import codec
from codriver.messaging.bus import Bus, Consumer
from codriver.settings import HUMAN
from codriver.storage.ports import Question, Settlement, Store
from codriver.teacher.arbiter import shadowed
from codriver.teacher.inbox import NO_ANSWER, NO_BUDGET, NOBODY_FREE, Inbox
from codriver.teacher.pacing import Pacing
from codriver.teacher.teachers import ModelTeacher, Teacher
from codriver.v1 import teacher_pb2 as pb

TICK = 0.05
WAITING = "waiting"


class TeacherService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["TeacherService"]

    def __init__(
        self,
        task: Task,
        bus: Bus,
        store: Store,
        inbox: Inbox,
        teachers: Sequence[Teacher],
        pacing: Pacing | None,
    ) -> None:
        self._task, self._bus, self._store = task, bus, store
        self._inbox, self._arbiter = inbox, inbox.arbiter
        self.teachers, self._pacing = teachers, pacing
        self._ticks = itertools.count()
        self.dismissed = False  # The whole system is stopping, so no turn should wait for anybody.
        self.consumer = Consumer(bus, "teacher", (ActionProposed,), self._decide)

    def tick(self) -> None:
        """Call this each TICK, on the thread that steps the consumer."""
        if next(self._ticks) % round(1 / TICK) == 0:
            self._inbox.release_absent()
        self._inbox.close_hopeless(everything=self.dismissed)
        if self._pacing and (turns := self._pacing.release()):
            self._bus.publish(turns)

    def _decide(self, turns: Sequence[ActionProposed]) -> list[Event]:
        budget = cache(self._store.budget_left)  # Most turns need no teacher, and so no budget.
        routed = [(turn, found) for turn in turns if (found := self._route(turn, budget))]
        replies = self._store.settle([settlement for _, settlement in routed], self._inbox.clock())
        events: list[Event] = []
        for (turn, settlement), reply in zip(routed, replies, strict=True):
            if settlement.reply.teacher and reply != settlement.reply:
                self._not_taught()
            if reply is None:
                self._inbox.ask(turn, {})  # Its dialogue may have been taken over.
                continue
            events.append(reply)
            if reply.ended:
                events.append(self._store.end(turn.utterance.dialogue, None, self._inbox.clock()))
        return events

    def _route(self, turn: ActionProposed, budget: Callable[[], int]) -> Settlement | None:
        """None if the turn is left waiting."""
        arbiter, situation = self._arbiter, self._inbox.situation(turn)
        if report := turn.utterance.report:
            return Settlement(shadowed(self._task, turn, situation, report))
        if not arbiter.wants_advice(turn, situation):
            return Settlement(arbiter.untaught(turn, situation))
        answer = self._consult(turn, 0, may_wait=True) if budget() else NO_BUDGET
        if answer == WAITING:
            return None
        untaught = arbiter.untaught(turn, situation)
        if isinstance(answer, str):
            return Settlement(untaught._replace(unanswered=answer))
        return Settlement(answer, untaught._replace(unanswered=NO_BUDGET))

    def _consult(self, turn: ActionProposed, first: int, *, may_wait: bool) -> SystemSpoke | str:
        """Go down the chain of teachers. Gives a taught reply, or else WAITING or why none did."""
        why, pacing = NOBODY_FREE, self._pacing
        for following, teacher in enumerate(self.teachers[first:], first + 1):
            if not isinstance(teacher, ModelTeacher):
                if teacher.offer(turn, self._inbox, partial(self._pass_on, following)):
                    return WAITING
            elif pacing and not pacing.allows(turn):
                exposed = may_wait and self._arbiter.exposes(turn)
                if exposed and pacing.hold(turn, self._inbox.clock()):
                    return WAITING
            elif taught := teacher.teach(self._arbiter, turn, self._inbox.situation(turn)):
                return taught
            else:
                why = NO_ANSWER
                self._not_taught()
        return why

    def _not_taught(self) -> None:
        if self._pacing:
            self._pacing.give_back()

    def _pass_on(self, following: int, question: Question) -> None:
        """A slow teacher has failed, so the rest of the chain has the turn."""
        if (answer := self._consult(question.turn, following, may_wait=False)) != WAITING:
            self._inbox.close(question, None if isinstance(answer, str) else answer)

    async def Advise(self, request: pb.AdviseRequest) -> pb.AdviseResponse:
        models = [teacher for teacher in self.teachers if isinstance(teacher, ModelTeacher)]
        if not models:
            raise OutOfOrder("none of the teachers is the rules or a weights file")
        situation = Situation(self._task.domain, codec.read_belief(request.belief))
        [action] = models[0].chooser.choose([situation])
        fields: codec.Fields = {
            "acts": codec.act_fields(self._task.actions.perform(action, situation))
        }
        return pb.AdviseResponse(action=action, **fields)

    async def ListQuestions(self, request: pb.ListQuestionsRequest) -> pb.ListQuestionsResponse:
        self._inbox.attend(HUMAN)
        response = pb.ListQuestionsResponse()
        for turn, deadline, teacher in self._store.questions():
            if teacher == HUMAN:
                question = response.questions.add(turn=codec.fields_of(turn), deadline=deadline)
                candidates = self._arbiter.candidates(turn, self._inbox.situation(turn))
                for action, text in candidates.items():
                    question.choices.add(action=action, text=text)
        return response

    async def Answer(self, request: pb.AnswerRequest) -> pb.AnswerResponse:
        self._inbox.answer(HUMAN, request.dialogue_id, request.turn, request.action)
        return pb.AnswerResponse(budget_left=self._store.budget_left())
