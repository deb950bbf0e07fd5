"""Tests a policy on simulated callers, without exploration, teaching or learning."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from codriver.dialogue.task import Task
from codriver.lab.episode import Episode, Outcome
from codriver.models.chooser import Chooser
from codriver.simulator.caller import CallConditions, call_name

SIDE_BY_SIDE = 100  # Dialogues that share each forward pass.


class Means(NamedTuple):
    success: float
    turns: float
    reward: float

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Means":
        return cls(*(fmean(column) for column in zip(*outcomes, strict=True)))

    def __str__(self) -> str:
        return f"success {self.success:.3f}, turns {self.turns:.2f}, reward {self.reward:.2f}"


def evaluate(
    task: Task, policy: Chooser, dialogues: int, seed: int, conditions: CallConditions | None = None
) -> Means:
    return Means.of(list(play(task, policy, dialogues, seed, conditions)))


def play(
    task: Task, policy: Chooser, dialogues: int, seed: int, conditions: CallConditions | None = None
) -> Iterator[Outcome]:
    """One seed gives every policy the same goals, and none that it was trained on."""
    for first in range(0, dialogues, SIDE_BY_SIDE):
        numbers = range(first, min(first + SIDE_BY_SIDE, dialogues))
        episodes = [
            Episode(task, call_name(seed, n, "test"), conditions or CallConditions())
            for n in numbers
        ]
        while talking := [episode for episode in episodes if not episode.over]:
            actions = policy.choose([episode.situation for episode in talking])
            for episode, action in zip(talking, actions, strict=True):
                episode.act(action)
        yield from (episode.outcome for episode in episodes)
