"""The student: one version of the learned policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.models.guided_scorer import GuidedScorer
from codriver.models.q_scorer import QScorer
from codriver.models.scorer import Scorer

ARCHITECTURES: dict[str, Callable[[Task, int], Scorer]] = {
    "dqn": QScorer.untrained,
    "two-headed dqn": partial(QScorer.untrained, heads=2),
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

    @classmethod
    def untrained(cls, task: Task, seed: int, architecture: str = "dqn") -> "Student":
        return cls(task, ARCHITECTURES[architecture](task, seed))

    def finite(self) -> bool:
        return all(tensor.isfinite().all() for tensor in self.scorer.tensors)

    def choose(self, situations: Sequence[Situation]) -> list[str]:
        preference = self.scorer.score(situations).preference
        return [self.task.actions.names[best] for best in preference.argmax(axis=1)]
