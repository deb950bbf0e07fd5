"""One simulated dialogue by direct calls: caller, channel and tracker, waiting for the system."""

from typing import NamedTuple

from codriver.dialogue.acts import WELCOME, Acts, Hypothesis, slot_in_question
from codriver.dialogue.belief import Belief
from codriver.dialogue.nbest import admit
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.simulator.caller import CallConditions, Caller
from codriver.tracker.rules import Tracker


class Outcome(NamedTuple):
    success: bool
    turns: int
    reward: float


class Episode:
    def __init__(
        self, task: Task, dialogue: str, conditions: CallConditions, kind: type[Caller] = Caller
    ) -> None:
        self.dialogue = dialogue
        self.caller = kind(task.domain, dialogue, conditions)
        self.heard: list[Hypothesis] = []
        self.situation = Situation(task.domain, Belief())
        self.over = False
        self._task = task
        self._tracker = Tracker(task.domain)
        self.say(WELCOME)

    def act(self, action: str) -> None:
        self.say(self._task.actions.perform(action, self.situation))

    def say(self, acts: Acts) -> None:
        heard = self.caller.hear(acts)
        if heard is None:
            self.over = True
            return
        domain = self._task.domain
        self.heard, _ = admit(domain, heard, slot_in_question(acts))
        belief = self._tracker.update(self.situation.belief, acts, self.heard)
        self.situation = Situation(domain, belief)

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.caller.success, self.caller.turns, self.caller.reward)
