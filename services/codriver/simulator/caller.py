"""One simulated call: a user behind a channel, and a judge who can see the database."""

from codriver import draws, limits
from codriver.dialogue.acts import NOT_AVAILABLE, Acts, Hypothesis
from codriver.dialogue.lists import items_of
from codriver.dialogue.task import SUCCESS_REWARD, cost
from codriver.domain.domain import Domain
from codriver.simulator.channel import Channel
from codriver.simulator.goal import draw_goal
from codriver.simulator.list_user import ListUser
from codriver.simulator.user import HANG_UP, PATIENCE, User


def call_series(seed: int, purpose: str = "sim") -> str:
    return f"{purpose}-{seed}"


def call_name(seed: int, number: int, purpose: str = "sim") -> str:
    """A simulated dialogue's id, which alone fixes the caller's goal and luck."""
    return f"{call_series(seed, purpose)}-{number}"


class Caller:
    def __init__(self, domain: Domain, dialogue: str, noise: bool = True) -> None:
        chance = draws.generator(0, dialogue, "caller")
        kind = ListUser if domain.spec.lists else User
        self.user = kind(domain, draw_goal(domain, chance), chance, chance.randint(*PATIENCE))
        self.turns = -1  # The system's turns so far. Its welcome is not one.
        self.items = 0  # In all the lists so far.
        self._domain, self.dialogue = domain, dialogue
        self._channel = Channel(domain, chance) if noise else None

    def hear(self, said: Acts) -> list[Hypothesis] | None:
        """What the recogniser makes of the caller's answer, or None if the call is over."""
        self.turns += 1
        self.items += len(items_of(said))
        meant = self.user.respond(said)
        if meant == HANG_UP or self.turns >= limits.SIMULATED_TURNS:
            return None
        return self._channel.transmit(meant) if self._channel else [Hypothesis(1.0, meant)]

    @property
    def reward(self) -> float:
        return SUCCESS_REWARD * self.success - cost(self._domain, self.turns, self.items)

    @property
    def success(self) -> bool:
        """The item really meets the goal, and all that the caller asked was answered truly."""
        user, items = self.user, self._domain.items
        wishes = tuple(user.goal.wishes.items())
        if not (user.satisfied and items.fits(user.item, wishes)):
            return False
        return all(
            {*user.facts[slot]} <= {*(items.values(user.item, slot, wishes) or [NOT_AVAILABLE])}
            for slot in user.goal.requests
        )
