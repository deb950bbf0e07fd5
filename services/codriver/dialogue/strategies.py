"""The teaching strategies of Chen et al. (2017). A new one is a line in STRATEGIES."""

from dataclasses import dataclass
from typing import Literal

from codriver.errors import BadInput

DELTA = 1.0  # The largest extra reward.


@dataclass(frozen=True)
class Strategy:
    teacher_gives: Literal["nothing", "critique", "example"]
    example_reward: float = 0.0
    predicts_critique: bool = False


STRATEGIES = {
    "none": Strategy("nothing"),
    "ca": Strategy("critique"),
    "ea": Strategy("example"),
    "eapc": Strategy("example", example_reward=DELTA, predicts_critique=True),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise BadInput(f"--strategy: '{name}' is not one of {', '.join(STRATEGIES)}")
    return STRATEGIES[name]
