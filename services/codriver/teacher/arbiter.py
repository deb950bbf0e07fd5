"""Who answers a turn: the student, the teacher, or the rules that stand in for both."""

from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import GOODBYE
from codriver.dialogue.events import (
    FALLBACK,
    SHADOW,
    STUDENT,
    TAKEOVER,
    TEACHER,
    ActionProposed,
    Report,
    SystemSpoke,
)
from codriver.dialogue.shadow import action_like
from codriver.dialogue.situation import Situation
from codriver.dialogue.strategies import DELTA, Strategy
from codriver.dialogue.task import Task
from codriver.dialogue.wording import Speaker
from codriver.errors import BadInput
from codriver.models.chooser import Chooser
from codriver.teacher.asking import Asker


class Advice(NamedTuple):
    teacher: str
    action: str  # Empty from a critic who says only that the student's action is bad.


def shadowed(task: Task, turn: ActionProposed, situation: Situation, report: Report) -> SystemSpoke:
    """The team's own bot has answered, so its reply is recorded as an example."""
    action = action_like(task, situation, report.acts, turn.proposal.best)
    ended = GOODBYE[0] in report.acts or turn.utterance.turn >= limits.LIVE_TURNS
    return SystemSpoke(*turn, action, report.acts, report.text, SHADOW, 1.0, ended=ended)


class Arbiter:
    def __init__(
        self, task: Task, strategy: Strategy, fallback: Chooser | None, seed: int = 0
    ) -> None:
        self._task = task
        self._strategy = strategy
        self.takes_critique = strategy.teacher_gives == "critique"
        self._fallback = fallback
        self._asker = Asker(strategy.ask, seed)
        self._speaker = Speaker(task.domain)

    def wants_advice(self, turn: ActionProposed, situation: Situation) -> bool:
        gives = self._strategy.teacher_gives
        if gives == "nothing" or (gives == "critique" and self.shields(turn)):
            return False  # A critique is of the student's action, so the student must be acting.
        matters = turn.utterance.turn < limits.LIVE_TURNS and len(self.choices(situation)) > 1
        return matters and self._asker.asks(turn)

    def choices(self, situation: Situation) -> list[str]:
        return self._task.actions.legal_names(situation)

    def taught(self, turn: ActionProposed, situation: Situation, advice: Advice) -> SystemSpoke:
        """Algorithm 1, lines 7 to 12, with the critic's advice of section 2.2."""
        if advice.action or not self.takes_critique:
            self._check(advice.action, situation)
        if not self.takes_critique:
            reply = self.reply(turn, situation, advice.action, TEACHER)
            critique = self._strategy.example_reward
        else:
            reply = self.reply(turn, situation, turn.proposal.action, STUDENT)
            critique = DELTA if advice.action == turn.proposal.action else -DELTA
        return reply._replace(teacher=advice.teacher, advice=advice.action, critique=critique)

    def corrected(self, reply: SystemSpoke, situation: Situation, advice: Advice) -> SystemSpoke:
        """The caller has had the reply, so what was said stays, and is criticised."""
        self._check(advice.action, situation)
        critique = DELTA if advice.action == reply.action else -DELTA
        return reply._replace(teacher=advice.teacher, advice=advice.action, critique=critique)

    def taken_over(
        self, turn: ActionProposed, situation: Situation, agent: str, action: str, text: str = ""
    ) -> SystemSpoke:
        """The agent's choice of action, which is also a lesson, or else their own words."""
        if action or turn.utterance.turn >= limits.LIVE_TURNS:
            self._check(action := action or turn.proposal.action, situation)
            reply = self.reply(turn, situation, action, TAKEOVER)
            return reply._replace(agent=agent, advice=action)
        return SystemSpoke(*turn, "", (), text, TAKEOVER, 1.0, agent=agent)

    def _check(self, action: str, situation: Situation) -> None:
        if action not in (choices := self.choices(situation)):
            raise BadInput(f"action: '{action[:40]}' is not one of {', '.join(choices)}")

    def candidates(self, turn: ActionProposed, situation: Situation) -> dict[str, str]:
        """Each legal action's words: the student's choice, then the sensible ones."""
        sensible, choices = self._task.actions.sensible_names(situation), self.choices(situation)
        choices.sort(key=lambda action: (action != turn.proposal.action, action not in sensible))
        unsayable = {"again": "(Its last reply, again.)"} if turn.utterance.report else {}
        return {
            action: unsayable.get(action) or self.reply(turn, situation, action, TEACHER).text
            for action in choices
        }

    def untaught(self, turn: ActionProposed, situation: Situation) -> SystemSpoke:
        if self._fallback and self.shields(turn):
            return self.reply(turn, situation, self._fallback.choose([situation])[0], FALLBACK)
        return self.reply(turn, situation, turn.proposal.action, STUDENT)

    def reply(
        self, turn: ActionProposed, situation: Situation, action: str, by: str
    ) -> SystemSpoke:
        last = turn.utterance.turn >= limits.LIVE_TURNS
        acts = GOODBYE if last else self._task.actions.perform(action, situation)
        text = self._speaker.speak(acts, turn.belief)
        drawn = turn.proposal.share
        own = turn.proposal.probability * (drawn or 1.0)
        probability = {STUDENT: own, FALLBACK: 1.0 - drawn}.get(by, 1.0)
        return SystemSpoke(*turn, action, acts, text, by, probability, ended=acts == GOODBYE)

    def exposes(self, turn: ActionProposed) -> bool:
        """Whether, with no teacher, the caller would meet a student that has not earned trust."""
        return self._fallback is None and not turn.proposal.trusted

    def shields(self, turn: ActionProposed) -> bool:
        return self._fallback is not None and not turn.proposal.trusted
