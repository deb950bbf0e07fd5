"""Questions that wait for a person or a slow model, and what people can do to a dialogue.

All of it is in the store, so any replica can do any of it.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

from codriver import limits
from codriver.dialogue.events import TAKEOVER, ActionProposed, Lesson, SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.dialogue.wording import Speaker
from codriver.errors import BadInput, NotFound, OutOfOrder
from codriver.runtime import metrics, records
from codriver.runtime.settings import LLM
from codriver.runtime.store import Question, Settlement, Store
from codriver.teacher.companion import Advice, Companion

log = logging.getLogger(__name__)
PRESENT, HELD = "present ", "held "
PRESENCE = 5.0  # Seconds for which asking for questions shows that a person is there.
GRACE = 2.0  # Seconds for which a question waits for a teacher who has left, as on a reload.
LAST_CALL = 0.8  # The share of a turn's time after which a teacher is no longer waited for.
LONGEST_REVIEW = 120.0  # Seconds that one correction may count for.
MOST_HOLDS = 2  # Turns in a row that an agent may leave unanswered before losing the dialogue.
NO_BUDGET, NOBODY_FREE, NO_ANSWER = "no budget", "nobody free", "no answer"


class Desk:
    def __init__(
        self,
        task: Task,
        store: Store,
        companion: Companion,
        wait: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """A teacher has `wait` seconds for each question."""
        self.task, self.store, self.companion, self.clock = task, store, companion, clock
        self._wait, self._hold_on = wait, Speaker(task.domain).hold_on()
        self._reconnected_by = clock() + PRESENCE  # After a restart, questions wait for people.

    def situation(self, turn: ActionProposed | SystemSpoke) -> Situation:
        return Situation.of(self.task.domain, turn.belief)

    def attend(self, teacher: str) -> None:
        records.change(self.store, PRESENT + teacher, lambda _: repr(self.clock() + PRESENCE))

    def leave(self, teacher: str) -> None:
        now = self.clock()
        records.change(
            self.store, PRESENT + teacher, lambda old: old and repr(min(float(old), now))
        )

    def present(self, grace: float = 0.0) -> list[str]:
        stored, since = self.store.records(PRESENT).items(), self.clock() - grace
        return [name.removeprefix(PRESENT) for name, until in stored if float(until) > since]

    def ask(self, turn: ActionProposed, seats: dict[str, int]) -> Question | None:
        """None if nobody is free. A dialogue's agent comes before anybody else."""
        if agent := self._agent(turn):
            return self._ask_agent(turn, agent)
        if self.clock() < self._reconnected_by:  # A caller's retry finds its question waiting.
            waiting = self.question(*turn.utterance[:2])
            if waiting and waiting.teacher != LLM:
                seats = {waiting.teacher: 1}
        return self._put(turn, seats, self._wait)

    def _ask_agent(self, turn: ActionProposed, agent: str) -> Question | None:
        return self._put(turn, {agent: limits.WAITING_TURNS}, inf)

    def _put(self, turn: ActionProposed, seats: dict[str, int], wait: float) -> Question | None:
        _, _, began, turn_deadline, *_ = turn.utterance
        deadline = min(began + LAST_CALL * (turn_deadline - began), self.clock() + wait)
        teacher = self.store.ask(turn, deadline, seats) if seats else None
        return Question(turn, deadline, teacher) if teacher else None

    def _agent(self, turn: ActionProposed) -> str:
        try:
            return self.store.dialogue(turn.utterance.dialogue).agent
        except NotFound:
            return ""

    def question(self, dialogue: str, turn: int) -> Question | None:
        found = (q for q in self.store.questions() if q.turn.utterance[:2] == (dialogue, turn))
        return next(found, None)

    def answer(self, teacher: str, dialogue: str, turn: int, action: str, text: str = "") -> None:
        """Sending the same answer again is safe, and is not paid for again."""
        limits.enforce("text: characters", len(text), limits.TEXT_CHARACTERS)
        question, now = self.question(dialogue, turn), self.clock()
        if question is not None and question.teacher == teacher and question.deadline > now:
            asked, situation = question.turn, self.situation(question.turn)
            if self._agent(asked) == teacher:
                if not (action or text.strip()):
                    raise BadInput("text: a reply needs some words")
                reply = self.companion.taken_over(asked, situation, teacher, action, text)
            else:
                reply = self.companion.taught(asked, situation, Advice(teacher, action))
            seconds = 0.0 if teacher == LLM else now - asked.utterance.time
            unpaid = self.companion.untaught(asked, situation)._replace(unanswered=NO_BUDGET)
            self._settle(question, Settlement(reply._replace(seconds=seconds), unpaid))
        given = self.store.reply(dialogue, turn)
        mine = given and teacher in (given.teacher, given.agent) and given.advice == action
        if not (given and mine and (action or not text or given.text == text)):
            raise NotFound(
                "that turn no longer waits for an answer; nothing was charged for this one"
            )

    def close(self, question: Question, instead: SystemSpoke | None = None) -> None:
        """Answer without the teacher. Nobody talks over an agent who is still there."""
        turn, situation = question.turn, self.situation(question.turn)
        untaught = self.companion.untaught(turn, situation)._replace(unanswered=NO_ANSWER)
        if (agent := self._agent(turn)) and self._attentive(agent, turn):
            if question.teacher != agent:
                self._ask_agent(turn, agent)
                return
            instead = self.companion.taken_over(turn, situation, agent, "", self._hold_on)
            instead = instead._replace(unanswered=NO_ANSWER)
        elif agent:
            self.store.hand_over(turn.utterance.dialogue, agent, "")
        self._settle(question, Settlement(instead or untaught, untaught))

    def _attentive(self, agent: str, turn: ActionProposed) -> bool:
        last = self.store.replies(turn.utterance.dialogue)[-MOST_HOLDS:]
        holds = sum(reply.chosen_by == TAKEOVER and bool(reply.unanswered) for reply in last)
        return holds < MOST_HOLDS and agent in self.present(GRACE)

    def close_hopeless(self, *, everything: bool = False) -> None:
        """The questions whose teacher is too late, has left or cannot be paid."""
        if not (questions := self.store.questions()):
            return
        now, present, budget = self.clock(), {LLM, *self.present(GRACE)}, self.store.budget_left()
        for question in questions:
            left = question.teacher not in present and now >= self._reconnected_by
            unpaid = not budget and not self._agent(question.turn)
            if everything or question.deadline <= now or left or unpaid:
                self.close(question)

    def _settle(self, question: Question, settlement: Settlement) -> None:
        now, utterance = self.clock(), question.turn.utterance
        if self.store.answer(settlement, now) is not None:
            metrics.TEACHER_WAIT.observe(now - utterance.time)
        elif (agent := self._agent(question.turn)) not in ("", question.teacher):
            self._ask_agent(question.turn, agent)
        self.store.drop_question(question)

    def take_over(self, teacher: str, dialogue: str) -> None:
        record = self.store.dialogue(dialogue)
        if record.started.shadow:
            raise OutOfOrder("your own bot is answering that dialogue")
        if self.held(teacher) not in ("", dialogue):  # Or their words could go to the wrong caller.
            raise OutOfOrder("you have taken over another dialogue; hand that back first")
        absent = record.agent if record.agent not in self.present(GRACE) else ""
        if not self.store.hand_over(dialogue, absent, teacher):
            holder = record.agent or "somebody else"
            raise OutOfOrder("that dialogue has ended" if record.ending else f"{holder} has it")
        records.change(self.store, HELD + teacher, lambda _: dialogue)
        log.info("%s took over", teacher, extra={"dialogue": dialogue})
        if question := self.question(dialogue, record.turns + 1):
            self._ask_agent(question.turn, teacher)

    def hand_back(self, teacher: str, dialogue: str) -> None:
        record = self.store.dialogue(dialogue)
        if record.agent != teacher or not self.store.hand_over(dialogue, teacher, ""):
            return
        if question := self.question(dialogue, record.turns + 1):
            self.close(question)

    def held(self, teacher: str) -> str:
        """The open dialogue that this teacher has taken over, if any."""
        if dialogue := records.read(self.store, HELD + teacher):
            with suppress(NotFound):
                record = self.store.dialogue(dialogue)
                return dialogue if record.agent == teacher and not record.ending else ""
        return ""

    def release_absent(self) -> None:
        """Hand back the dialogues of agents who have left."""
        for name, dialogue in self.store.records(HELD).items():
            teacher = name.removeprefix(HELD)
            if teacher not in self.present(GRACE) and self.clock() >= self._reconnected_by:
                if self.held(teacher):
                    self.hand_back(teacher, dialogue)
                self.store.swap(name, dialogue, "")

    def undo(self, teacher: str | None, dialogue: str, turn: int) -> None:
        """Unlearn and refund a lesson of this teacher's or, with None, of anybody's."""
        reply = self.reply(dialogue, turn)
        if not reply.is_lesson:
            return
        if teacher not in (None, reply.author):
            raise OutOfOrder(f"that lesson is {reply.author}'s; correct the turn instead")
        self._revise(reply, reply._replace(**(reply.replaced or Lesson())._asdict(), replaced=None))

    def correct(self, teacher: str, dialogue: str, turn: int, action: str, seconds: float) -> None:
        """It costs a turn of the budget, unless it replaces a paid lesson."""
        reply = self.reply(dialogue, turn)
        if (reply.teacher, reply.advice) != (teacher, action):
            new = self.companion.corrected(reply, self.situation(reply), Advice(teacher, action))
            if reply.is_lesson and teacher != reply.author:
                new = new._replace(replaced=Lesson(reply.teacher, reply.advice, reply.critique))
            self._revise(reply, new._replace(seconds=reply.seconds + min(seconds, LONGEST_REVIEW)))

    def _revise(self, old: SystemSpoke, new: SystemSpoke) -> None:
        now = self.clock()
        self.store.revise(old, new._replace(revision=old.revision + 1, revised=now), now)

    def reply(self, dialogue: str, turn: int) -> SystemSpoke:
        if (reply := self.store.reply(dialogue, turn)) is None:
            raise NotFound(f"that dialogue has no answered turn {turn}")
        return reply
