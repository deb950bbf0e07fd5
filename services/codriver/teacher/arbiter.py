"""Who answers a turn: the student, the teacher, or the rules that stand in for both."""

from collections.abc import Callable

from codriver.dialogue.events import FALLBACK, SHADOW, STUDENT, TAKEOVER, TEACHER, Lesson, Report
from codriver.dialogue.shadow import action_like
from codriver.dialogue.task import Task
from codriver.dialogue.turn import Decision, Pipeline, Turn
from codriver.errors import BadInput
from codriver.models.rules import RulePolicy
from codriver.models.strategies import DEFAULT, DELTA, Strategy
from codriver.teacher.asking import Asker

NO_BUDGET, NOBODY_FREE, NO_ANSWER = "no budget", "nobody free", "no answer"
#: Asks a teacher. It gives their decision, or why there is none, or None if the turn is to wait.
Consult = Callable[[Turn], Decision | str | None]


class Arbiter:
    def __init__(
        self, task: Task, strategy: Strategy = DEFAULT, fallback: bool = True, seed: int = 0
    ) -> None:
        self.task, self._strategy = task, strategy
        self.takes_critique = strategy.teacher_gives == "critique"
        self._fallback = RulePolicy(task) if fallback else None
        self._asker = Asker(strategy.ask, seed)

    def decide(self, turn: Turn, consult: Consult | None) -> Decision | None:
        """With `taught`, Algorithm 1 of Chen et al. (2017). None while the turn waits."""
        if report := turn.utterance.report:  # The team's own bot has answered. That is an example.
            action = action_like(self.task, turn.situation, report.acts, turn.proposal.best)
            return Decision(action, SHADOW, verbatim=report)
        if not (consult and self.wants_advice(turn)):
            return self.untaught(turn)
        answer = consult(turn)
        return self.untaught(turn, answer) if isinstance(answer, str) else answer

    def wants_advice(self, turn: Turn) -> bool:
        gives = self._strategy.teacher_gives
        if gives == "nothing" or (gives == "critique" and self._falls_back(turn)):
            return False  # A critique is of the student's action, so the student must be acting.
        return not turn.is_last and len(self.choices(turn)) > 1 and self._asker.asks(turn)

    def choices(self, turn: Turn) -> list[str]:
        return self.task.actions.legal_names(turn.situation)

    def taught(self, turn: Turn, teacher: str, action: str) -> Decision:
        """An example action, or the critique of section 2.2. With no action, that is "bad"."""
        if action or not self.takes_critique:
            self._check(action, turn)
        if not self.takes_critique:
            return Decision(action, TEACHER, 1.0, teacher, action, self._strategy.example_reward)
        critique = DELTA if action == turn.proposal.action else -DELTA
        return _students(turn)._replace(teacher=teacher, advice=action, critique=critique)

    def untaught(self, turn: Turn, why: str = "") -> Decision:
        if self._fallback and self._falls_back(turn):
            [action] = self._fallback.choose([turn.situation])
            return Decision(action, FALLBACK, 1.0 - turn.proposal.share, unanswered=why)
        return _students(turn, why)

    def correction(self, turn: Turn, said: str, teacher: str, action: str) -> Lesson:
        """The caller has had the action `said`, so that stays, and is criticised."""
        self._check(action, turn)
        return Lesson(teacher, action, DELTA if action == said else -DELTA)

    def taken_over(self, turn: Turn, agent: str, action: str, text: str) -> Decision:
        """The agent's choice of action, which is also a lesson, or else their own words."""
        if action or turn.is_last:
            self._check(action := action or turn.proposal.action, turn)
            return Decision(action, TAKEOVER, advice=action, agent=agent)
        return Decision("", TAKEOVER, agent=agent, verbatim=Report((), text))

    def previews(self, turn: Turn, pipeline: Pipeline) -> dict[str, str]:
        """Each legal action's words: the student's choice, then the sensible ones."""
        sensible, choices = self.task.actions.sensible_names(turn.situation), self.choices(turn)
        choices.sort(key=lambda action: (action != turn.proposal.action, action not in sensible))
        unsayable = {"again": "(Its last reply, again.)"} if turn.utterance.report else {}
        return {
            action: unsayable.get(action) or pipeline.reply(turn, Decision(action, TEACHER)).text
            for action in choices
        }

    def exposes(self, turn: Turn) -> bool:
        """Whether, with no teacher, the caller would meet a student that has not earned trust."""
        return self._fallback is None and not turn.proposal.trusted

    def _falls_back(self, turn: Turn) -> bool:
        return self._fallback is not None and not turn.proposal.trusted

    def _check(self, action: str, turn: Turn) -> None:
        if action not in (choices := self.choices(turn)):
            raise BadInput(f"action: '{str(action)[:40]}' is not one of {', '.join(choices)}")


def _students(turn: Turn, why: str = "") -> Decision:
    probability = turn.proposal.probability * (turn.proposal.share or 1.0)
    return Decision(turn.proposal.action, STUDENT, probability, unanswered=why)
