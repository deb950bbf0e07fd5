"""Tests a policy on simulated callers, without exploration, teaching or learning."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from codriver.bot import Propose, make_pipeline
from codriver.dialogue.actions import Chooser
from codriver.dialogue.events import Proposal
from codriver.dialogue.task import Task
from codriver.dialogue.turn import Turn
from codriver.lab.episode import Episode, Outcome
from codriver.policy.policy import Policy
from codriver.simulator.caller import Caller, call_name
from codriver.teacher.arbiter import Arbiter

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


def evaluate(task: Task, policy: Chooser, dialogues: int, seed: int, **how: bool) -> Means:
    return Means.of([*play(task, policy, dialogues, seed, **how)])


def play(
    task: Task,
    policy: Chooser,
    dialogues: int,
    seed: int,
    noise: bool = True,
    fallback: bool = False,
) -> Iterator[Outcome]:
    """One seed gives every policy the same goals, and none that it was trained on.

    With `fallback`, a student answers only where it would in `serve`, and the rules elsewhere.
    """

    def alone(turns: Sequence[Turn]) -> list[Proposal]:
        actions = policy.choose([turn.situation for turn in turns])
        return [Proposal(action, 1.0, action, 0, True) for action in actions]

    student: Propose = alone
    if fallback and (settled := getattr(policy, "without_experiments", None)):
        student = Policy(settled(), seed).propose
    arbiter = Arbiter(task, fallback=fallback)
    pipeline = make_pipeline(task, arbiter, student=student)
    for first in range(0, dialogues, SIDE_BY_SIDE):
        names = (call_name(seed, n, "test") for n in range(dialogues)[first : first + SIDE_BY_SIDE])
        episodes = [Episode(Caller(task.domain, name, noise)) for name in names]
        while talking := [episode for episode in episodes if not episode.over]:
            # Simulated callers hear acts.
            pipeline.run([episode.turn for episode in talking], until="word")
            for episode in talking:
                episode.say(episode.turn.acts)
        yield from (episode.outcome for episode in episodes)
