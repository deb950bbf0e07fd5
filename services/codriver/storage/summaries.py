"""What a store counts of each reply, so that figures can be had without reading replies back."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import to_json

from codriver.dialogue.events import SHADOW, SystemSpoke

SPENT, TEACHER_MS, SHADOW_AGREED = "spent", "teacher ms", "shadow agreed"


class TurnSummary(NamedTuple):
    chosen_by: str
    version: int
    doubt: float
    agreed: bool | None  # As SystemSpoke.agreed.


class DialogueSummary(NamedTuple):
    dialogue: str
    began: float
    changed: float
    success: bool | None
    reviewed: bool
    turns: list[TurnSummary]  # In no particular order.

    @classmethod
    def read(
        cls,
        dialogue: str,
        began: float,
        changed: float,
        success: int | None,
        reviewed: int,
        turns: str,
    ) -> "DialogueSummary":
        """`turns` are those of `summary_of`, joined by commas."""
        outcome = None if success is None else bool(success)
        return cls(
            dialogue,
            began,
            changed,
            outcome,
            bool(reviewed),
            [TurnSummary(*turn) for turn in json.loads(f"[{turns}]")],
        )


def summary_of(reply: SystemSpoke) -> str:
    proposal = reply.proposal
    return to_json(
        [reply.chosen_by, proposal.version, round(proposal.doubt, 3), reply.agreed]
    ).decode()


def tally(added: Iterable[SystemSpoke], removed: Iterable[SystemSpoke] = ()) -> dict[str, int]:
    """The steps by which the store's counters change."""
    steps: defaultdict[str, int] = defaultdict(int)
    for sign, replies in ((1, added), (-1, removed)):
        for reply in replies:
            steps[reply.chosen_by] += sign
            steps[SPENT] += sign * bool(reply.teacher)
            steps[SHADOW_AGREED] += sign * (reply.chosen_by == SHADOW and bool(reply.agreed))
            steps[TEACHER_MS] += sign * round(reply.seconds * 1000)
    return {name: step for name, step in steps.items() if step}
