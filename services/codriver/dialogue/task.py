"""A task is a domain with an action set and a reward: all that a policy is trained for."""

from collections.abc import Callable
from dataclasses import dataclass

from codriver.dialogue.actions import ActionSet, full_actions, paper_actions
from codriver.dialogue.domain import Domain
from codriver.errors import BadInput

TURN_REWARD = -1.0
SUCCESS_REWARD = 30.0
PRESETS: dict[str, Callable[[Domain], ActionSet]] = {
    "default": full_actions,
    "paper": paper_actions,
}


@dataclass(frozen=True)
class Task:
    domain: Domain
    preset: str
    actions: ActionSet


def preset_named(name: str) -> Callable[[Domain], ActionSet]:
    if name not in PRESETS:
        raise BadInput(f"'{name}' is not one of {', '.join(PRESETS)}")
    return PRESETS[name]


def make_task(domain: Domain, preset: str = "default") -> Task:
    return Task(domain, preset, preset_named(preset)(domain))


def dialogue_reward(success: bool, turns: int) -> float:
    return SUCCESS_REWARD * success + TURN_REWARD * turns
