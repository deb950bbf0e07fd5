"""What a store counts of each reply, so that figures can be had without reading replies back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

from codriver.dialogue.events import SHADOW, SystemSpoke
from codriver.storage.damage import report_damage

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


def read_summaries(rows: Iterable[Sequence[Any]]) -> Iterator[DialogueSummary]:
    """From their stored fields, in which `turns` are those of `summary_of`, joined by commas."""
    for dialogue, began, changed, success, reviewed, turns in rows:
        try:
            times = float(began or 0), float(changed)
            outcome = None if success is None else bool(int(success))
            counted = [TurnSummary(*turn) for turn in json.loads(f"[{turns}]")]
            yield DialogueSummary(dialogue, *times, outcome, bool(reviewed), counted)
        except (ValueError, TypeError):
            report_damage(f"the summary of the dialogue {dialogue}")


def summary_of(reply: SystemSpoke) -> str:
    proposal = reply.proposal
    turn = [reply.chosen_by, proposal.version, round(proposal.doubt, 3), reply.agreed]
    return to_json(turn).decode()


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
