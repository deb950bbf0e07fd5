"""The dashboard's figures and the review queue, from the summaries of finished dialogues."""

import itertools
from collections import Counter
from collections.abc import Sequence
from math import ceil

from codriver.dialogue.acts import Fields
from codriver.dialogue.events import STUDENT
from codriver.storage.recent_dialogues import RecentDialogues, interval
from codriver.storage.summaries import DialogueSummary

POINTS, LEAST_PER_POINT = 20, 20
COMPARED, FEWEST_COMPARED = 200, 20  # Outcomes at each end, for the verdict.
UNSURE = 0.2


def dashboard(recent: RecentDialogues) -> Fields:
    versions, summaries = recent.versions(), recent.summaries()
    # Equal parts, so that the newest point is as steady as the rest.
    parts = min(POINTS, max(1, len(summaries) // LEAST_PER_POINT))
    edges = [ceil(len(summaries) * part / parts) for part in range(parts + 1)]
    outcomes = [summary.success for summary in summaries if summary.success is not None]
    each = min(COMPARED, len(outcomes) // 2)
    first, last = share(outcomes[:each]), share(outcomes[-each:])
    agreed = [t.agreed for summary in summaries for t in summary.turns if t.agreed is not None]
    return {
        "dialogues": len(summaries),
        "points": [_point(summaries[a:b], b) for a, b in itertools.pairwise(edges) if b],
        "first": first,
        "last": last,
        "trend": _trend(first, last) if first and last and each >= FEWEST_COMPARED else "unknown",
        "agreement": share(agreed[-100:]),
        "versions": [
            published._asdict() | {"pinned": pinned, "success": share(outcomes)}
            for published, pinned, outcomes in versions
        ],
    }


def share(results: Sequence[bool]) -> Fields | None:
    if not results:
        return None
    low, high = interval(sum(results), len(results))
    return {"share": sum(results) / len(results), "low": low, "high": high, "of": len(results)}


def _trend(first: Fields, last: Fields) -> str:
    """Only intervals that do not overlap count as a change."""
    if last["low"] > first["high"]:
        return "better"
    return "worse" if last["high"] < first["low"] else "level"


def _point(summaries: list[DialogueSummary], upto: int) -> Fields:
    turns = [turn for summary in summaries for turn in summary.turns]
    return {
        "upto": upto,
        "success": share([summary.success for summary in summaries if summary.success is not None]),
        "agreement": share([turn.agreed for turn in turns if turn.agreed is not None]),
        "turns": Counter(turn.chosen_by for turn in turns),
    }


def review_queue(summaries: list[DialogueSummary]) -> list[Fields]:
    """Most useful first, and the newest of equals.

    A failure holds a mistake, an unknown outcome teaches nothing until it is marked, and a turn
    teaches more the less sure the student was, above all if it then answered by itself.
    """
    ranked = []
    for dialogue, began, _, success, reviewed, turns in summaries:
        if reviewed or not turns:
            continue
        untaught = [turn for turn in turns if turn.agreed is None]
        doubts = [turn.doubt * (1.0 if turn.chosen_by == STUDENT else 0.5) for turn in untaught]
        unsure = sum(turn.doubt >= UNSURE for turn in untaught)
        worth = {False: 1.0, None: 0.5, True: 0.0}[success] + max(doubts, default=0)
        ranked.append((worth, began, {"dialogue": dialogue, "success": success, "unsure": unsure}))
    ranked.sort(key=lambda entry: entry[:2], reverse=True)
    return [row for *_, row in ranked]
