"""A way of learning from the replay memory and from examples."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from codriver.dialogue.events import SystemSpoke
from codriver.learner.memory import Key, Memory
from codriver.models.scorer import Scorer
from codriver.models.strategies import Strategy, strategy_named
from codriver.settings import Settings


class LearnerConfig(NamedTuple):
    """How a student is to learn."""

    strategy: Strategy
    seed: int
    fallback: bool = False  # It is behind the fallback, and must earn trust by watching.
    trainer: Callable[..., Any] = operator.call  # Runs gradient steps, here or in a TrainerProcess.
    trials: float = Settings.trials

    @classmethod
    def of(cls, settings: Settings) -> "LearnerConfig":
        strategy = strategy_named(settings.strategy, settings.ask)
        return cls(strategy, settings.seed, settings.fallback, trials=settings.trials)


class Method(Protocol):
    def watch(self, turn: SystemSpoke) -> None:
        """Take in a turn that has an example. It may come again."""

    def forget(self, key: Key) -> None:
        """Unlearn a turn's example, if it had one."""

    def learn(self, memory: Memory, owed: int, experience: int) -> int:
        """Do a round of work for `owed` new turns, and return how many of them it covered.

        `experience` counts the outcomes of dialogues that the student led. While the config's
        trainer works, more turns may be watched, forgotten and added to the memory.
        """

    @property
    def scorer(self) -> Scorer:
        """The same object until something is learned."""
