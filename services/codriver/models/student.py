"""The student: one version of the learned policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.models.departures import Departures
from codriver.models.guided_scorer import GuidedScorer
from codriver.models.scorer import Scorer


def _dqn(task: Task, seed: int, heads: int = 1) -> Scorer:
    from codriver.models.q_scorer import QScorer  # `guided` answers without torch.

    return QScorer.untrained(task, seed, heads)


ARCHITECTURES: dict[str, Callable[[Task, int], Scorer]] = {
    "dqn": _dqn,
    "two-headed dqn": partial(_dqn, heads=2),
    "guided": GuidedScorer.untrained,
}


@dataclass(frozen=True)
class Student:
    task: Task
    scorer: Scorer
    version: int = 0
    trusted: bool = False
    wary: bool = False  # It has been rolled back, and should ask more for now.
    exploration: float = 0.0
    lessons: int = 0  # The teacher's examples that it has had.
    departures: Departures | None = None  # From the rules. None if they were not weighed.

    @classmethod
    def untrained(cls, task: Task, seed: int, architecture: str = "dqn") -> "Student":
        return cls(task, ARCHITECTURES[architecture](task, seed))

    def without_experiments(self) -> "Student":
        """For where no outcome is learned from: it neither explores nor puts anything on trial."""
        allowed = self.departures and self.departures.model_copy(update={"on_trial": ()})
        return replace(self, exploration=0.0, departures=allowed)

    def finite(self) -> bool:
        return all(np.isfinite(tensor).all() for tensor in self.scorer.tensors)

    def choose(self, situations: Sequence[Situation]) -> list[str]:
        preference = self.scorer.score(situations).preference
        return [self.task.actions.names[best] for best in preference.argmax(axis=1)]
