"""The teaching strategies: those of Chen et al. (2017), and `guided`. Add new ones here."""

from dataclasses import dataclass, replace
from typing import Literal

DELTA = 1.0  # The largest extra reward.
ASKS = ("early", "random", "important", "uncertain", "failing", "uncertain+failing", "unsure")


@dataclass(frozen=True)
class Strategy:
    teacher_gives: Literal["nothing", "critique", "example"]
    method: str = "codriver.learner.dqn:Dqn"  # A `Method`, which is imported only if it is used.
    network: str = "dqn"  # Of ARCHITECTURES in student.py.
    ask: str = "early"
    example_reward: float = 0.0
    predicts_critique: bool = False
    exploration: float = 0.3  # The share of random actions at first. Examples make fewer needed.
    always_braked: bool = False  # Also with no fallback. The published ones run as published.
    uses_trainer: bool = False  # In a live system, its gradient steps run in a child process.

    @property
    def architecture(self) -> str:
        return "two-headed dqn" if self.network == "dqn" and "failing" in self.ask else self.network

    @property
    def taught(self) -> bool:
        return self.teacher_gives != "nothing"

    @property
    def paced(self) -> bool:
        """Whether it would go on asking about a turn until a new version has the lesson."""
        return self.ask == "unsure"


DEFAULT_STRATEGY = "guided"
STRATEGIES = {
    "none": Strategy("nothing"),
    "ca": Strategy("critique"),
    "ea": Strategy("example", exploration=0.1),
    "eapc": Strategy("example", example_reward=DELTA, predicts_critique=True, exploration=0.1),
    "guided": Strategy(
        "example",
        "codriver.learner.guided:Guided",
        network="guided",
        ask="unsure",
        exploration=0.0,
        always_braked=True,
        uses_trainer=True,
    ),
}
DEFAULT = STRATEGIES[DEFAULT_STRATEGY]


def strategy_named(name: str, ask: str | None = None) -> Strategy:
    """Settings has checked both names."""
    return replace(STRATEGIES[name], ask=ask) if ask else STRATEGIES[name]
