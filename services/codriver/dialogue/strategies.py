"""The teaching strategies: those of Chen et al. (2017), and `guided`."""

from dataclasses import dataclass, replace
from typing import Literal

from codriver.errors import BadInput

DELTA = 1.0  # The largest extra reward.
ASKS = ("early", "random", "important", "uncertain", "failing", "uncertain+failing", "unsure")


@dataclass(frozen=True)
class Strategy:
    teacher_gives: Literal["nothing", "critique", "example"]
    method: Literal["dqn", "guided"] = "dqn"
    ask: str = "early"
    example_reward: float = 0.0
    predicts_critique: bool = False
    exploration: float = 0.3  # The share of random actions at first. Examples make fewer needed.

    @property
    def architecture(self) -> str:
        return "two-headed dqn" if self.method == "dqn" and "failing" in self.ask else self.method


STRATEGIES = {
    "none": Strategy("nothing"),
    "ca": Strategy("critique"),
    "ea": Strategy("example", exploration=0.1),
    "eapc": Strategy("example", example_reward=DELTA, predicts_critique=True, exploration=0.1),
    "guided": Strategy("example", method="guided", ask="unsure", exploration=0.0),
}


def strategy_named(name: str, ask: str | None = None) -> Strategy:
    if name not in STRATEGIES:
        raise BadInput(f"'{name}' is not one of {', '.join(STRATEGIES)}")
    if ask is not None and ask not in ASKS:
        raise BadInput(f"'{ask}' is not one of {', '.join(ASKS)}")
    return replace(STRATEGIES[name], ask=ask) if ask else STRATEGIES[name]
