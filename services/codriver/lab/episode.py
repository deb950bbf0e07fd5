"""One simulated dialogue by direct calls. Its `turn` waits for the pipeline, and then `say`."""

from typing import NamedTuple

from codriver.dialogue.acts import WELCOME, Acts
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import Utterance
from codriver.dialogue.turn import Turn
from codriver.simulator.caller import Caller


class Outcome(NamedTuple):
    success: bool
    turns: int
    reward: float


class Episode:
    def __init__(self, caller: Caller, time: float = 0.0) -> None:
        self.caller, self._time, self.over = caller, time, False
        self._hear(WELCOME, Belief())

    def say(self, acts: Acts) -> None:
        self._hear(acts, self.turn.belief)

    def _hear(self, said: Acts, belief: Belief) -> None:
        if (heard := self.caller.hear(said)) is None:
            self.over = True
            return
        caller, time = self.caller, self._time
        self.turn = Turn(
            Utterance(caller.dialogue, belief.turn + 1, time, time, (*heard,)), belief, said
        )

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.caller.success, self.caller.turns, self.caller.reward)
