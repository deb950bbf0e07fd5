"""A task is a domain with an action set and a reward: all that a policy is trained for."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike

from codriver.dialogue.actions import ActionSet, full_actions, paper_actions
from codriver.dialogue.list_actions import with_lists
from codriver.domain.domain import SPEC_FILE, Domain, load_domain
from codriver.errors import BadInput

TURN_COST = 1.0  # Unless the domain sets its own.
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
    actions = preset_named(preset)
    if domain.spec.lists and actions is not full_actions:
        raise BadInput(f"--preset {preset} has no lists; drop it, or `lists` from {SPEC_FILE}")
    return Task(domain, preset, (with_lists if domain.spec.lists else actions)(domain))


def load_task(folder: str | PathLike[str] | None, preset: str) -> Task:
    return make_task(load_domain(folder), preset)


def cost(domain: Domain, turns: int, items: int) -> float:
    """Of this many system turns, whose lists held this many items in all."""
    lists = domain.spec.lists
    return lists.turn_cost * turns + lists.item_cost * items if lists else TURN_COST * turns
