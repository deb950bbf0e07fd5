"""The student: one version of the learned policy. It never changes once it is made."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from codriver import draws
from codriver.dialogue import features
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.models.network import Network


@dataclass(frozen=True)
class Student:
    task: Task
    network: Network
    version: int = 0
    trusted: bool = False
    exploration: float = 0.0

    @classmethod
    def untrained(cls, task: Task, seed: int) -> "Student":
        size = features.width(task.domain), len(task.actions)
        return cls(task, Network.random(*size, draws.derive(seed, "student")))

    def values(self, situations: Sequence[Situation]) -> NDArray[np.float32]:
        """Q for each situation and action, in one pass; minus infinity where it is not legal."""
        inputs = np.array([features.featurize(s) for s in situations], dtype=np.float32)
        legal = np.array([self.task.actions.legal(s) for s in situations])
        return np.where(legal, self.network(torch.from_numpy(inputs)).numpy(), -np.inf)

    def choose(self, situations: Sequence[Situation]) -> list[str]:
        return [self.task.actions.names[best] for best in self.values(situations).argmax(axis=1)]
