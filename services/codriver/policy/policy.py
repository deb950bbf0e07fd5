"""Proposes actions with the current student, which can be swapped between any two batches."""

from collections.abc import Sequence

import numpy as np

from codriver import draws
from codriver.dialogue.events import ActionProposed, BeliefUpdated, Proposal
from codriver.dialogue.situation import Situation
from codriver.models.student import Student


class Policy:
    def __init__(self, student: Student, seed: int) -> None:
        self.student = student  # Assigning to this is the swap.
        self._seed = seed

    def propose(self, updates: Sequence[BeliefUpdated]) -> list[ActionProposed]:
        student = self.student  # Read once, so that a swap cannot fall inside a batch.
        names, exploration = student.task.actions.names, student.exploration
        values = student.values([Situation(student.task.domain, u.belief) for u in updates])
        proposed = []
        for (utterance, belief), row in zip(updates, values, strict=True):
            legal = np.flatnonzero(row != -np.inf)
            best = action = row.argmax()
            luck = draws.uniform(self._seed, utterance.dialogue, utterance.turn, "explore")
            if luck < exploration:
                action = legal[int(luck / exploration * len(legal))]
            probability = exploration / len(legal) + (1.0 - exploration if action == best else 0.0)
            proposal = Proposal(
                names[action], probability, names[best], student.version, student.trusted
            )
            proposed.append(ActionProposed(utterance, belief, proposal))
        return proposed
