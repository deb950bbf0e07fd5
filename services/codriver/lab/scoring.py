"""DSTC2's featured metrics: accuracy and L2, on schedule 2 with label scheme A."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from codriver.dialogue.acts import THIS, Acts, slot_in_question
from codriver.dialogue.belief import Belief, Chances
from codriver.domain.domain import Domain
from codriver.lab.dstc2 import Label, LoggedTurn


@dataclass
class Measure:
    count: int = 0
    right: int = 0
    distance: float = 0.0

    def add(self, parts: Sequence[tuple[Chances, str | None]]) -> None:
        """Score independent distributions, each with its true value, as one joint one."""
        whole: list[tuple[Mapping[str | None, float], str | None]] = [
            ({**dict(chances.items()), None: max(0.0, 1.0 - sum(chances.values()))}, truth)
            for chances, truth in parts
        ]
        on_truth = math.prod(chances.get(truth, 0.0) for chances, truth in whole)
        squares = math.prod(sum(p * p for p in chances.values()) for chances, _ in whole)
        self.count += 1
        self.right += all(max(c, key=c.__getitem__) == truth for c, truth in whole)
        self.distance += 1.0 - 2.0 * on_truth + squares

    @property
    def accuracy(self) -> float:
        return self.right / self.count if self.count else math.nan

    @property
    def l2(self) -> float:
        return self.distance / self.count if self.count else math.nan


@dataclass
class ActScore:
    """F1 over every act of every turn. An act is right if its type, slot and value all are."""

    right: int = 0
    found: int = 0
    labelled: int = 0

    def add(self, found: Acts, labelled: Acts, said: Acts) -> None:
        asked = slot_in_question(said) or THIS
        ours, theirs = (
            {act._replace(slot=asked) if act.slot == THIS else act for act in acts}
            for acts in (found, labelled)
        )
        self.right += len(ours & theirs)
        self.found += len(ours)
        self.labelled += len(theirs)

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.found + self.labelled) if self.labelled else math.nan


class TrackerScores:
    """Schedule 2 scores a component only once the recogniser or a confirmation has raised it."""

    def __init__(self, domain: Domain) -> None:
        self._informable = domain.informable
        self.measures = {name: Measure() for name in ("joint goal", "method", "requested")}

    def add(self, turns: list[LoggedTurn], labels: list[Label], beliefs: list[Belief]) -> None:
        joint_goal, method, requested = self.measures.values()
        goal_raised = method_raised = False
        requests: dict[str, None] = {}
        for turn, label, belief in zip(turns, labels, beliefs, strict=True):
            asked = slot_in_question(said := turn.said)
            heard = [act for _, acts in turn.hypotheses for act in acts]
            slots = [act.slot for act in said if "conf" in act.type]
            slots += [asked if act.slot == THIS else act.slot for act in heard if act.value]
            goal_raised |= any(slot in self._informable for slot in slots)
            method_raised |= any(act.type in ("inform", "reqalts", "bye") for act in heard)
            told = [act.slot for act in said if act.type in ("inform", "offer")]
            requests = {slot: None for slot in requests if slot not in told}
            requests |= {act.slot: None for act in heard if act.type == "request"}

            if goal_raised:
                slots = list(dict.fromkeys([*self._informable, *label.goal_labels]))
                joint_goal.add(
                    [(belief.goals.get(slot, {}), label.goal_labels.get(slot)) for slot in slots]
                )
            if method_raised:
                method.add([(belief.method, label.method_label)])
            for slot in requests:
                truth = slot if slot in label.requested_slots else None
                requested.add([({slot: belief.requested.get(slot, 0.0)}, truth)])
