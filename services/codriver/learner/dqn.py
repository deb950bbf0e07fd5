"""Deep Q-learning (Mnih et al. 2015), with a target network."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from codriver.dialogue.task import SUCCESS_REWARD
from codriver.learner.memory import Batch
from codriver.models.network import Adam, Network


@dataclass(frozen=True)
class Tuning:
    """Every strategy shares these. docs/methods.md says how they were chosen."""

    memory: int = 20_000
    batch: int = 64
    learning_rate: float = 0.001
    discount: float = 0.99
    target_interval: int = 50  # Updates between two copies to the target network.
    last_exploration: float = 0.01
    exploration_turns: int = 10_000  # Over which it falls from the strategy's to the last.
    margin: float = 1.0  # By which a shown action should lead the others, when imitating.
    imitation: float = 20.0


class Dqn:
    def __init__(self, network: Network, tuning: Tuning, imitate: bool) -> None:
        self.network = network.copy()
        self._target = network.copy()
        self._optimizer = Adam(self.network.parameters, tuning.learning_rate)
        self._tuning = tuning
        self._imitate = imitate
        self._updates = 0

    @property
    def updates_before_copy(self) -> int:
        return self._tuning.target_interval - self._updates % self._tuning.target_interval

    def update(self, batches: Batch, extra_reward: Tensor) -> None:
        """One update for each leading row. At most `updates_before_copy`: they share a target."""
        future = self._target(batches.next_states).masked_fill_(~batches.next_legal, -torch.inf)
        # No future is worth more than a success. Without this bound, guesses about actions that
        # the teacher never takes feed on each other, and reach the thousands before it leaves.
        future_value = (
            future.amax(dim=-1).clamp_(max=SUCCESS_REWARD).masked_fill_(batches.final, 0.0)
        )
        targets = batches.rewards + extra_reward + self._tuning.discount * future_value
        actions, targets = batches.actions.unsqueeze(-1), targets.unsqueeze(-1)
        margins = self._margins(batches) if self._imitate else None
        for step, states in enumerate(batches.states):
            values = self.network(states)
            taken = values.gather(1, actions[step])
            loss = functional.mse_loss(taken, targets[step])
            if margins is not None:
                lead = (values + margins[step]).amax(dim=1) - taken.squeeze(1)
                loss = loss + self._tuning.imitation * (lead * batches.shown[step]).mean()
            self._optimizer.minimize(loss)
        self._updates += len(batches.states)
        if self._updates % self._tuning.target_interval == 0:
            self._target = self.network.copy()

    def _margins(self, batches: Batch) -> Tensor:
        """For the large-margin loss of Hester et al. (2018).

        A student that only watches never tries the other actions, so nothing else would correct
        its guesses about them, and it could never earn trust.
        """
        margins = torch.where(batches.legal, self._tuning.margin, -torch.inf)
        return margins.scatter_(-1, batches.actions.unsqueeze(-1), 0.0)
