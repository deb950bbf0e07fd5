"""A way of learning from the replay memory and from examples."""

from typing import Protocol

from codriver.dialogue.events import SystemSpoke
from codriver.learner.memory import Memory
from codriver.models.scorer import Scorer


class Method(Protocol):
    def watch(self, turn: SystemSpoke) -> None:
        """Take in a turn that the teacher or the fallback answered. It may come again."""

    def learn(self, memory: Memory, owed: int, experience: int) -> int:
        """Do a round of work for `owed` new turns, and return how many of them it covered.

        `experience` counts the outcomes of dialogues that the student led.
        """

    def scorer(self) -> Scorer:
        """The same object until something is learned."""
