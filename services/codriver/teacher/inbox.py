"""Questions that wait for a person or a slow program, and dialogues that people have taken over.

All of it is in the store, so any replica can do any of it.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

from codriver import limits
from codriver.dialogue.events import TAKEOVER, ActionProposed, SystemSpoke
from codriver.dialogue.turn import Decision, Pipeline
from codriver.dialogue.wording import TemplateNlg
from codriver.errors import BadInput, NotFound, OutOfOrder
from codriver.serving import metrics
from codriver.settings import CUSTOM, LLM
from codriver.storage import records
from codriver.storage.logins import fingerprint
from codriver.storage.ports import Question, Settlement, Store
from codriver.teacher import queued_messages
from codriver.teacher.arbiter import NO_ANSWER, NO_BUDGET, Arbiter
from codriver.teacher.presence import Presence
from codriver.teacher.queued_messages import QueuedMessage

log = logging.getLogger(__name__)
HELD = "held "
GRACE = 2.0  # Seconds for which a question waits for a teacher who has left, as on a reload.
TEACHERS_SHARE = 0.8  # The share of a turn's time after which a teacher is no longer waited for.
MOST_HOLDS = 2  # Turns in a row that an agent may leave unanswered before losing the dialogue.
PROGRAMS = (LLM, CUSTOM)  # Teachers who are always on duty, and whose time is not counted.
HOLDS_ANOTHER = "you have taken over another dialogue; hand that back first"


def is_hold(reply: SystemSpoke) -> bool:
    """Whether it only asked the caller to wait for an agent."""
    return reply.chosen_by == TAKEOVER and bool(reply.unanswered)


def waited_too_long(replies: list[SystemSpoke]) -> bool:
    return sum(map(is_hold, replies[-MOST_HOLDS:])) == MOST_HOLDS


class Inbox:
    def __init__(
        self,
        pipeline: Pipeline,
        store: Store,
        arbiter: Arbiter,
        wait: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """A teacher has `wait` seconds for each question."""
        self.pipeline, self.store, self.arbiter, self.clock = pipeline, store, arbiter, clock
        self.domain, self.presence = arbiter.task.domain, Presence(store, lambda: self.clock())
        self._wait, self._hold_on = wait, TemplateNlg(self.domain).hold_on

    def ask(self, turn: ActionProposed, capacity: dict[str, int]) -> Question | None:
        """None if nobody is free. A dialogue's agent comes before anybody else."""
        if agent := self._agent(turn):
            return self._ask_agent(turn, agent)
        if self.clock() < self.presence.reconnected_by:  # A retry finds its question waiting.
            waiting = self.question(*turn.utterance[:2])
            if waiting and waiting.teacher not in PROGRAMS:
                capacity = {waiting.teacher: 1}
        return self._put(turn, capacity, self._wait)

    def _ask_agent(self, turn: ActionProposed, agent: str) -> Question | None:
        return self._put(turn, {agent: limits.WAITING_TURNS}, inf)

    def _put(self, turn: ActionProposed, capacity: dict[str, int], wait: float) -> Question | None:
        _, _, began, turn_deadline, *_ = turn.utterance
        deadline = min(began + TEACHERS_SHARE * (turn_deadline - began), self.clock() + wait)
        teacher = self.store.ask(turn, deadline, capacity) if capacity else None
        return Question(turn, deadline, teacher) if teacher else None

    def _agent(self, turn: ActionProposed) -> str:
        try:
            return self.store.dialogue(turn.utterance.dialogue).agent
        except NotFound:
            return ""

    def question(self, dialogue: str, turn: int) -> Question | None:
        found = (q for q in self.store.questions() if q.turn.utterance[:2] == (dialogue, turn))
        return next(found, None)

    def answer(
        self, teacher: str, dialogue: str, turn: int, action: str, text: str = "", card: str = ""
    ) -> None:
        """`card` names what the teacher saw. The same answer again is safe, and is free."""
        limits.enforce("text: characters", len(text), limits.TEXT_CHARACTERS)
        question = self.question(dialogue, turn)
        if question is not None and question.teacher == teacher:
            if question.deadline <= self.clock():
                self.close(question)
            elif card in ("", self.card(question)):
                self._take_answer(question, action, text)
            else:
                raise OutOfOrder("that turn has changed since you saw it, so nothing was sent")
        given = self.store.reply(dialogue, turn)
        if given and teacher in (given.teacher, given.agent) and given.advice == action:
            if action or not text or given.text == text:
                return
            if is_hold(given) and self._queue(teacher, QueuedMessage(dialogue, turn + 1, text)):
                return
        raise NotFound("that turn no longer waits for an answer; nothing was charged for this one")

    def card(self, question: Question) -> str:
        """Names what a question shows. A caller's retry may bring other words to the same turn."""
        utterance, _, proposal = question.turn
        shown = (utterance.text, utterance.hypotheses, proposal.action, self._agent(question.turn))
        return fingerprint(repr(shown))

    def _take_answer(self, question: Question, action: str, text: str) -> None:
        turn, teacher = self.pipeline.resume(question.turn), question.teacher
        if self._agent(question.turn) == teacher:
            if not (action or text.strip()):
                raise BadInput("text: a reply needs some words")
            decision = self.arbiter.taken_over(turn, teacher, action, text)
        elif text and not action:  # It would pass for a critic's "bad".
            raise BadInput("text: take the dialogue over to answer in your own words")
        else:
            decision = self.arbiter.taught(turn, teacher, action)
        seconds = 0.0 if teacher in PROGRAMS else self.clock() - turn.utterance.time
        reply = self.pipeline.reply(turn, decision)._replace(seconds=seconds)
        unpaid = self.pipeline.reply(turn, self.arbiter.untaught(turn, NO_BUDGET))
        self._settle(question, Settlement(reply, unpaid))

    def _queue(self, agent: str, words: QueuedMessage) -> bool:
        """Whether the words now wait for their turn, or have been said at it."""
        held = self.held(agent) == words.dialogue and bool(words.text.strip())
        if held and self.store.reply(*words[:2]) is None:
            queued_messages.add(self.store, agent, words)
        reply = self.store.reply(*words[:2])
        return queued_messages.includes(reply.text, words.text) if reply else held

    def close(self, question: Question, instead: Decision | None = None) -> None:
        """Answer without the teacher. Nobody talks over an agent who is still there."""
        turn = self.pipeline.resume(asked := question.turn)
        if (agent := self._agent(asked)) and self._attentive(agent, asked):
            if question.teacher != agent:
                self._ask_agent(asked, agent)
                return
            hold = self.arbiter.taken_over(turn, agent, "", self._hold_on)
            instead = hold._replace(unanswered=NO_ANSWER)
        elif agent:
            self.store.hand_over(turn.utterance.dialogue, agent, "")
        untaught = self.pipeline.reply(turn, self.arbiter.untaught(turn, NO_ANSWER))
        reply = self.pipeline.reply(turn, instead) if instead else untaught
        self._settle(question, Settlement(reply, untaught))

    def _attentive(self, agent: str, turn: ActionProposed) -> bool:
        replies = self.store.replies(turn.utterance.dialogue)
        return not waited_too_long(replies) and agent in self.presence.on_duty(GRACE)

    def close_unanswerable(self, *, everything: bool = False) -> None:
        """The questions whose teacher is too late, is away, cannot be paid or answered ahead."""
        if not (questions := self.store.questions()):
            return
        now, present = self.clock(), {*PROGRAMS, *self.presence.on_duty(GRACE)}
        budget, agents = self.store.budget_left(), self.store.records(HELD)
        for question in questions:
            teacher, place = question.teacher, question.turn.utterance[:2]
            held = self.held(teacher) if HELD + teacher in agents else ""
            if held and (words := queued_messages.read(self.store, teacher))[:2] == place:
                self._take_answer(question, "", words.text)
                if (said := self.store.reply(*place)) and said.text == words.text:
                    queued_messages.drop(self.store, teacher, words)
                continue
            left = teacher not in present and now >= self.presence.reconnected_by
            unpaid = not budget and not self._agent(question.turn)
            elsewhere = held not in ("", place[0])
            if everything or question.deadline <= now or left or unpaid or elsewhere:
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
        before, held = records.read(self.store, HELD + teacher), self.held(teacher)
        if held not in ("", dialogue):  # Or their words could go to the wrong caller.
            raise OutOfOrder(HOLDS_ANOTHER)
        if not held:  # What an earlier takeover left unsaid has gone back to their text box.
            queued_messages.drop(self.store, teacher, queued_messages.read(self.store, teacher))
        absent = record.agent if record.agent not in self.presence.on_duty(GRACE) else ""
        if not self.store.hand_over(dialogue, absent, teacher):
            holder = record.agent or "somebody else"
            raise OutOfOrder("that dialogue has ended" if record.ending else f"{holder} has it")
        if not self.store.swap(HELD + teacher, before, dialogue) and self.held(teacher):
            self.hand_back(teacher, dialogue)  # Their other tab was quicker, at another replica.
            raise OutOfOrder(HOLDS_ANOTHER)
        records.change(self.store, HELD + teacher, lambda _: dialogue)
        self.presence.pause(teacher, paused=False)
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
        self.presence.forget_closed_tabs()
        for name, dialogue in self.store.records(HELD).items():
            teacher = name.removeprefix(HELD)
            absent = teacher not in self.presence.on_duty(GRACE)
            if absent and self.clock() >= self.presence.reconnected_by:
                if self.held(teacher):
                    self.hand_back(teacher, dialogue)
                self.store.swap(name, dialogue, "")
