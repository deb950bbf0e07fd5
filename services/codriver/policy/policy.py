"""Proposes actions with the current student, which can be swapped between any two batches."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from codriver import draws
from codriver.dialogue.events import Proposal
from codriver.dialogue.situation import Situation
from codriver.dialogue.turn import Turn
from codriver.models.departures import NO_DEPARTURES, departure_of, has_request
from codriver.models.rules import RulePolicy

if TYPE_CHECKING:  # A bot with no student runs without numpy.
    from codriver.models.student import Student

PINNED_FIELDS = ("action", "version", "trusted")


class Policy:
    def __init__(self, student: Student, seed: int) -> None:
        self.student = student  # Assigning to this is the swap.
        self.pinned: Student | None = None  # Answers in its place.
        self._seed, self._rules = seed, RulePolicy(student.task)

    def propose(self, turns: Sequence[Turn]) -> list[Proposal]:
        student, pinned = self.student, self.pinned  # So that no swap falls inside a batch.
        proposals = self._proposals(student, turns)
        if pinned is None:
            return proposals
        # What decides asking and trust stays the newest version's, since that one is learning.
        pairs = zip(proposals, self._proposals(pinned, turns, pinned=True), strict=True)
        return [
            own._replace(**_pinned_fields(chosen), probability=1.0, departure="", share=0.0)
            for own, chosen in pairs
        ]

    def _proposals(
        self, student: Student, turns: Sequence[Turn], *, pinned: bool = False
    ) -> list[Proposal]:
        names, exploration = student.task.actions.names, 0.0 if pinned else student.exploration
        situations = [turn.situation for turn in turns]
        scores = [part.tolist() for part in student.scorer.score(situations)]
        proposals = []
        for turn, preference, values, outlook, doubt in zip(turns, *scores, strict=True):
            utterance, situation = turn.utterance, turn.situation
            choices = [at for at, score in enumerate(preference) if score != -inf]
            best = action = preference.index(max(preference))
            luck = draws.uniform(self._seed, *utterance[:2], "explore") if exploration else 1.0
            if luck < exploration:
                action = choices[int(luck / exploration * len(choices))]
            rewards = [values[at] for at in choices]
            trusted, departure, share = self._permission(
                student, situation, names[action], values, pinned
            )
            if share:
                trusted = draws.uniform(self._seed, utterance.dialogue, departure) < share
            proposal = Proposal(
                action=names[action],
                probability=exploration / len(choices) + (1 - exploration if action == best else 0),
                best=names[best],
                version=student.version,
                trusted=trusted,
                wary=student.wary,
                importance=max(rewards) - min(rewards),
                outlook=outlook[best],
                doubt=doubt,
                lessons=student.lessons,
                departure=departure,
                share=share,
            )
            proposals.append(proposal)
        return proposals

    def _permission(
        self, student: Student, situation: Situation, action: str, values: list[float], pinned: bool
    ) -> tuple[bool, str, float]:
        """Whether it may act. Or else a departure for outcomes to judge, and its share."""
        allowed, index = student.departures or NO_DEPARTURES, student.task.actions.index
        if not (student.trusted or allowed.taught) or (pinned and student.departures is None):
            return student.trusted, "", 0.0  # An owner who pins older weights gets them whole.
        [usual] = self._rules.choose([situation])
        if not (departure := departure_of(student.task, situation, usual, action)):
            return student.trusted, "", 0.0
        if departure in allowed.taught:
            return True, "", 0.0
        gains = values[index[action]] > values[index[usual]]
        if not (student.trusted and gains) or has_request(situation):
            return False, "", 0.0
        share = allowed.share(departure)
        return False, departure, 0.0 if pinned and share < 1 else share


def _pinned_fields(pinned: Proposal) -> dict[str, Any]:
    return {name: getattr(pinned, name) for name in PINNED_FIELDS} | {"pinned": True}
