"""Notices when callers fare worse than under the last good version. See docs/teaching.md."""

from typing import Any

from pydantic import BaseModel, Field

from codriver.learner.trust import falls_short

BATCH, REFERENCE, MOST_UNREPORTED = 100, 400, 200
STANDARD_ERRORS = 4.0  # High, because the test is made again with every outcome.


class TimedVersion(BaseModel):
    """A version of the student, and the logged time up to which it had learned."""

    version: int
    time: float


class Brake(BaseModel, serialize_by_alias=True):
    """A version is good once a batch of outcomes, starting with it, has passed without alarm."""

    good: TimedVersion | None = None
    # The aliases are their names in stored records.
    candidate: TimedVersion | None = Field(default=None, alias="on_trial")
    batch: dict[str, bool] = Field(default={}, alias="trial")
    reference: list[bool] = []
    applied: bool = False
    unreported: int = 0  # Dialogues since the last outcome.
    set_aside: list[tuple[float, float]] = []  # Spans of logged time that are not learned from.

    def note_dialogue(self) -> None:
        """It waits for outcomes to measure the good version by, but not for ever."""
        self.unreported += 1
        self.applied &= self.unreported <= MOST_UNREPORTED

    def note_outcome(self, dialogue: str, success: bool, began: float) -> None:
        """One that comes late says nothing of the version that is being judged now."""
        self.unreported = 0
        if self.candidate is None or began >= self.candidate.time:
            self.batch[dialogue] = success
        elif began and not self.excludes(began):
            self.reference = [*self.reference, success][-REFERENCE:]

    @property
    def alarmed(self) -> bool:
        return self.can_apply and falls_short(self.batch.values(), self.reference, STANDARD_ERRORS)

    @property
    def can_apply(self) -> bool:
        return self.good is not None and not self.applied

    def apply(self, now: float) -> None:
        """The good version is measured afresh: if the world got harder, that is the new normal."""
        assert self.good is not None
        self.set_aside.append((self.good.time, now))
        self.good = self.candidate = TimedVersion(version=self.good.version, time=now)
        self.batch, self.reference, self.applied = {}, [], True

    def close_batch(self, current: TimedVersion) -> bool:
        """Returns whether the batch was complete, so that `current` is now the candidate."""
        if len(self.batch) < BATCH:
            return False
        self.reference = [*self.reference, *self.batch.values()][-REFERENCE:]
        self.good, self.candidate, self.batch, self.applied = self.candidate, current, {}, False
        return True

    @property
    def kept_versions(self) -> list[TimedVersion]:
        """Those that it may go back to."""
        return [kept for kept in (self.good, self.candidate) if kept]

    @property
    def latest(self) -> float:
        """Of the times that it holds."""
        return max(
            [0.0, *(kept.time for kept in self.kept_versions), *(end for _, end in self.set_aside)]
        )

    def forget(self, version: int) -> None:
        """Its weights are lost. The next version to pass a batch takes its place."""
        self.good, self.candidate = (
            None if kept and kept.version == version else kept
            for kept in (self.good, self.candidate)
        )

    def excludes(self, time: Any) -> Any:
        """Of one logged time, or of each in an array."""
        return sum((start < time) & (time <= end) for start, end in self.set_aside) > 0
