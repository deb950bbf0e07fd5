"""EAPC's predicted critique: the teacher's examples go on giving reward after it has left."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from codriver import draws
from codriver.learner.memory import Key, Transitions
from codriver.models.network import Adam, Network
from codriver.models.strategies import DELTA

OBSERVE = 100  # The paper's N_o: examples needed before the predictor is used.
INTERVAL = 100  # The paper's N_i: examples between two trainings.
STEPS, BATCH, LEARNING_RATE = 300, 64, 0.003
Batch = Transitions[Tensor]


class PredictedCritique:
    def __init__(self, actions: int, seed: int) -> None:
        self._actions = actions
        self._seed = seed
        self._examples: dict[Key, tuple[NDArray[np.float32], int]] = {}
        self._trained_on = 0
        self._predictor: Network | None = None

    def add_example(self, key: Key, state: NDArray[np.float32], action: int) -> None:
        self._examples[key] = (state.copy(), action)

    def drop_example(self, key: Key) -> None:
        if self._examples.pop(key, None) is not None:
            self._predictor, self._trained_on = None, 0

    def extra_reward(self, batch: Batch) -> Tensor:
        """Algorithm 1, lines 14 to 25. It is worked out on sampling, so order cannot change it."""
        count = len(self._examples)
        if count > OBSERVE and count // INTERVAL > self._trained_on // INTERVAL:
            self._predictor, self._trained_on = self._train(), count
        if self._predictor is None:
            return batch.critiques
        scores = self._predictor(batch.states).masked_fill_(~batch.legal, -torch.inf)
        p, predicted = scores.softmax(dim=-1).max(dim=-1)
        predicted_critique = torch.where(batch.actions == predicted, DELTA * p, -DELTA * p)
        return torch.where(batch.taught, batch.critiques, predicted_critique)

    def _train(self) -> Network:
        examples = [self._examples[key] for key in sorted(self._examples)]
        states = torch.from_numpy(np.stack([state for state, _ in examples]))
        actions = torch.tensor([action for _, action in examples])
        seed = draws.derive(self._seed, "predictor", len(examples))
        predictor = Network.random(states.shape[1], self._actions, seed)
        optimizer = Adam(predictor.parameters, LEARNING_RATE)
        picks = np.random.default_rng(seed).integers(len(examples), size=(STEPS, BATCH))
        for rows in torch.from_numpy(picks):
            optimizer.minimize(functional.cross_entropy(predictor(states[rows]), actions[rows]))
        return predictor.copy()
