"""The `guided` student's networks, fitted to a task's features and actions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from codriver import draws
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.models import features
from codriver.models.ensemble import Layout
from codriver.models.guided_networks import GuidedNetworks
from codriver.models.scorer import Numbers, Scores


@dataclass(frozen=True)
class GuidedScorer:
    architecture: ClassVar[str] = "guided"
    task: Task
    networks: GuidedNetworks

    @classmethod
    def untrained(cls, task: Task, seed: int) -> "GuidedScorer":
        layout, kinds = _layout(task), [action.kind for action in task.actions.actions]
        networks = GuidedNetworks(
            layout,
            layout.random(draws.derive(seed, "imitator"), spread=1.0),
            layout.random(draws.derive(seed, "critic"), spread=0.3),
            reliance=np.zeros(1, np.float32),
            same_kind=np.array([[one == other for one in kinds] for other in kinds], np.float32),
            offers=np.array([kind.startswith(("offer", "present")) for kind in kinds], np.float32),
        )
        return cls(task, networks)

    @property
    def tensors(self) -> list[Numbers]:
        return [*self.networks.imitator, *self.networks.critic, self.networks.reliance]

    def with_tensors(self, tensors: list[Numbers]) -> "GuidedScorer":
        half = len(tensors) // 2
        imitator, critic, reliance = tensors[:half], tensors[half:-1], tensors[-1]
        networks = replace(self.networks, imitator=imitator, critic=critic, reliance=reliance)
        return GuidedScorer(self.task, networks)

    def score(self, situations: Sequence[Situation]) -> Scores:
        sensible = np.array([self.task.actions.sensible(s) for s in situations])
        return self.networks.score(features.matrix(situations), sensible)


def _layout(task: Task) -> Layout:
    slots, actions = task.domain.informable, task.actions.actions
    kinds = list(dict.fromkeys(action.kind for action in actions))
    columns = len(kinds) + 1
    places = [
        (slots.index(a.slot) + 1 if a.slot else 0) * columns + kinds.index(a.kind) for a in actions
    ]
    return Layout(
        shared=features.shared(task.domain),
        per_slot=features.PER_SLOT,
        askable=np.array([slots.index(slot) for slot in task.domain.askable]),
        rows=len(slots) + 1,
        columns=columns,
        outputs=np.array([*places, len(kinds)]),
    )
