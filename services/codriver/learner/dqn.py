"""Deep Q-learning (Mnih et al. 2015), as the published strategies use it.

docs/methods.md says how the constants were chosen.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from codriver import draws
from codriver.dialogue.events import SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import SUCCESS_REWARD
from codriver.learner.critique import Batch, PredictedCritique
from codriver.learner.memory import Key, Memory, Transitions
from codriver.learner.method import LearnerConfig
from codriver.models.features import vector
from codriver.models.network import Adam
from codriver.models.q_scorer import QScorer
from codriver.models.student import Student

BATCH, LEARNING_RATE, DISCOUNT = 64, 0.001, 0.99
TARGET_INTERVAL = 50  # Updates between two copies to the target network.
MARGIN, IMITATION = 1.0, 20.0


class Dqn:
    def __init__(self, start: Student, config: LearnerConfig) -> None:
        assert isinstance(start.scorer, QScorer)
        self._task, self._strategy, self._imitate = start.task, config.strategy, config.fallback
        self.scorer = start.scorer
        self._network, self._target = start.scorer.network.copy(), start.scorer.network
        self._optimizer = Adam(self._network.parameters, LEARNING_RATE)
        self._critique = PredictedCritique(len(start.task.actions), config.seed)
        self._chance = np.random.default_rng(draws.derive(config.seed, "replay", start.version))
        self._updates = 0

    def watch(self, turn: SystemSpoke) -> None:
        if self._strategy.predicts_critique and turn.advice:
            state = vector(Situation.of(self._task.domain, turn.belief))
            action = self._task.actions.index[turn.advice]
            self._critique.add_example(turn.utterance[:2], state, action)

    def forget(self, key: Key) -> None:
        self._critique.drop_example(key)

    def learn(self, memory: Memory, owed: int, experience: int) -> int:
        """One update for each turn, up to the next copy, so that all of them share a target."""
        if not owed or len(ready := memory.ready()) < BATCH:
            return owed
        count = min(owed, TARGET_INTERVAL - self._updates % TARGET_INTERVAL)
        drawn = memory.gather(ready[self._chance.integers(len(ready), size=(count, BATCH))])
        self._update(Transitions._make(map(torch.from_numpy, drawn)))
        self._updates += count
        self.scorer = QScorer(self._task, self._network.copy())
        if self._updates % TARGET_INTERVAL == 0:
            self._target = self.scorer.network
        return count

    def _update(self, batches: Batch) -> None:
        columns, targets = self._targets(batches)
        margins = _margins(batches) if self._imitate else None
        for step, states in enumerate(batches.states):
            outputs = self._network(states)
            taken = outputs.gather(1, columns[step])
            loss = functional.mse_loss(taken, targets[step])
            if margins is not None:
                lead = (outputs[:, : margins.shape[-1]] + margins[step]).amax(dim=1) - taken[:, 0]
                loss = loss + IMITATION * (lead * batches.shown[step]).mean()
            self._optimizer.minimize(loss)

    def _targets(self, batches: Batch) -> tuple[Tensor, Tensor]:
        """For each head, the output of the action taken, and what it should be."""
        width, outputs = batches.legal.shape[-1], self._target(batches.next_states)
        values = outputs[..., :width].masked_fill(~batches.next_legal, -torch.inf)
        best, columns = values.argmax(dim=-1, keepdim=True), batches.actions.unsqueeze(-1)
        rewards = (batches.rewards + self._critique.extra_reward(batches)).unsqueeze(-1)
        if self.scorer.two_heads:
            best, columns = (torch.cat([at, at + width], dim=-1) for at in (best, columns))
            rewards = torch.cat([rewards, (batches.rewards + batches.costs).unsqueeze(-1)], dim=-1)
        # No future is worth more than a success. Without this bound, guesses about actions that
        # the teacher never takes feed on each other, and reach the thousands before it leaves.
        future = outputs.gather(-1, best).clamp_(max=SUCCESS_REWARD)
        return columns, rewards + DISCOUNT * future.masked_fill_(batches.final.unsqueeze(-1), 0.0)


def _margins(batches: Batch) -> Tensor:
    """For the large-margin loss of Hester et al. (2018).

    A student that only watches never tries the other actions, so nothing else would correct its
    guesses about them, and it could never earn trust.
    """
    margins = torch.where(batches.legal, MARGIN, -torch.inf)
    return margins.scatter_(-1, batches.actions.unsqueeze(-1), 0.0)
