"""Proposes actions with the current student, which can be swapped between any two batches."""

from collections.abc import Sequence
from math import inf
from typing import Any

from codriver import draws
from codriver.dialogue.events import ActionProposed, BeliefUpdated, Proposal
from codriver.dialogue.situation import Situation
from codriver.models.student import Student


class Policy:
    def __init__(self, student: Student, seed: int) -> None:
        self.student = student  # Assigning to this is the swap.
        self.pinned: Student | None = None  # Answers in its place.
        self._seed = seed

    def propose(self, updates: Sequence[BeliefUpdated]) -> list[ActionProposed]:
        student, pinned = self.student, self.pinned  # So that no swap falls inside a batch.
        names, exploration = student.task.actions.names, student.exploration
        situations = [Situation.of(student.task.domain, update.belief) for update in updates]
        scores = [part.tolist() for part in student.scorer.score(situations)]
        proposed = []
        for (utterance, belief), preference, values, outlook, doubt in zip(
            updates, *scores, strict=True
        ):
            choices = [at for at, score in enumerate(preference) if score != -inf]
            best = action = preference.index(max(preference))
            luck = draws.uniform(self._seed, *utterance[:2], "explore") if exploration else 1.0
            if luck < exploration:
                action = choices[int(luck / exploration * len(choices))]
            rewards = [values[at] for at in choices]
            proposal = Proposal(
                action=names[action],
                probability=exploration / len(choices) + (1 - exploration if action == best else 0),
                best=names[best],
                version=student.version,
                trusted=student.trusted,
                wary=student.wary,
                importance=max(rewards) - min(rewards),
                outlook=outlook[best],
                doubt=doubt,
                lessons=student.lessons,
            )
            proposed.append(ActionProposed(utterance, belief, proposal))
        return proposed if pinned is None else _overruled(proposed, pinned, situations)


def _overruled(
    proposed: list[ActionProposed], pinned: Student, situations: list[Situation]
) -> list[ActionProposed]:
    """What decides asking and trust stays the newest version's, since that one is learning."""
    standing: dict[str, Any] = {"version": pinned.version, "trusted": pinned.trusted}
    standing |= {"probability": 1.0, "pinned": True}
    return [
        turn._replace(proposal=turn.proposal._replace(action=action, **standing))
        for turn, action in zip(proposed, pinned.choose(situations), strict=True)
    ]
