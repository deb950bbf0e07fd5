"""The summaries of the last finished dialogues, kept up to date from the store."""

import threading
import time
from bisect import bisect_left
from operator import attrgetter
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.events import STUDENT, PolicyPublished
from codriver.storage import records
from codriver.storage.ports import Store
from codriver.storage.summaries import DialogueSummary

OVERLAP = 5.0  # Seconds that are read again, because replicas' clocks differ.


class Version(NamedTuple):
    published: PolicyPublished
    pinned: bool
    outcomes: list[bool]


class RecentDialogues:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._summaries: dict[str, DialogueSummary] = {}
        self._read_to = 0.0
        self._lock = threading.Lock()

    def summaries(self) -> list[DialogueSummary]:
        """In the order of their starts, which no review or correction changes."""
        with self._lock:
            self._read_to = min(self._read_to, time.time())  # Or one wrong clock would freeze it.
            for summary in self._store.finished(self._read_to - OVERLAP, limits.FINISHED_DIALOGUES):
                self._summaries[summary.dialogue] = summary
                self._read_to = max(self._read_to, summary.changed)
            ordered = sorted(self._summaries.values(), key=attrgetter("began"))
            for summary in ordered[: -limits.FINISHED_DIALOGUES]:
                del self._summaries[summary.dialogue]
            return ordered[-limits.FINISHED_DIALOGUES :]

    def versions(self) -> list[Version]:
        """Newest first. A version that is no longer kept counts for the one before it."""
        pinned = records.pinned(self._store)
        kept = [Version(p, p.version == pinned, []) for p in self._store.versions()]
        for *_, success, _, turns in self.summaries():
            spoke = max((turn.version for turn in turns if turn.chosen_by == STUDENT), default=0)
            at = bisect_left(kept, -spoke, key=lambda version: -version.published.version)
            if success is not None and at < len(kept):
                kept[at].outcomes.append(success)
        return kept


def interval(successes: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    z = 1.96
    middle = (successes + z**2 / 2) / (count + z**2)
    margin = z * (successes * (count - successes) / count + z**2 / 4) ** 0.5 / (count + z**2)
    return max(0.0, middle - margin), min(1.0, middle + margin)
