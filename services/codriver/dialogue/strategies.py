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
    exploration: float = 0.3  # The share of random actions at first. Examples make fewer needed.


STRATEGIES = {
    "none": Strategy("nothing"),
    "ca": Strategy("critique"),
    "ea": Strategy("example", exploration=0.1),
    "eapc": Strategy("example", example_reward=DELTA, predicts_critique=True, exploration=0.1),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise BadInput(f"'{name}' is not one of {', '.join(STRATEGIES)}")
    return STRATEGIES[name]
