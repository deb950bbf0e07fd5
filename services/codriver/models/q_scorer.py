"""The paper's student: one Q-network over the features."""

from collections.abc import Sequence

import numpy as np
import torch

from codriver import draws
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.models import features
from codriver.models.network import Network
from codriver.models.scorer import Numbers, Scores


class QScorer:
    """A second head, if there is one, estimates the reward for success (Chang et al. 2017)."""

    def __init__(self, task: Task, network: Network) -> None:
        self._task = task
        self.network = network
        self.two_heads = len(network.parameters[-1]) > len(task.actions)
        self.architecture = "two-headed dqn" if self.two_heads else "dqn"

    @classmethod
    def untrained(cls, task: Task, seed: int, heads: int = 1) -> "QScorer":
        size = features.width(task.domain), heads * len(task.actions)
        return cls(task, Network.random(*size, draws.derive(seed, "student")))

    @property
    def tensors(self) -> list[Numbers]:
        return [parameter.numpy() for parameter in self.network.parameters]

    def with_tensors(self, tensors: list[Numbers]) -> "QScorer":
        return QScorer(self._task, Network([*map(torch.tensor, tensors)]))

    def score(self, situations: Sequence[Situation]) -> Scores:
        actions = self._task.actions
        outputs = self.network(torch.from_numpy(features.matrix(situations))).numpy()
        values, outlook = outputs[:, : len(actions)], outputs[:, -len(actions) :]
        preference = values
        if actions.masked:
            preference = np.where([actions.legal(s) for s in situations], values, -np.inf)
        odds = np.exp(preference - preference.max(axis=1, keepdims=True))
        return Scores(preference, values, outlook, 1 - 1 / odds.sum(axis=1))
