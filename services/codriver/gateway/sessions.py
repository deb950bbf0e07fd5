"""Finds a platform's session among the store's dialogues, with no table of sessions.

A dialogue's id is a hash of its session, the period in which it began and its place among that
session's dialogues of the period. So every replica finds the same one by asking for ids. An id
that was given out twice would make two dialogues one in the log, so ids are only given out for a
period from which the store has forgotten nothing.

Periods are numbered by the clock, which may be set back or forward. So the store keeps the latest
periods that were used: they are searched whatever the time, and their numbers only rise.
"""

import hashlib
import json
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from codriver import limits
from codriver.errors import NotFound, Overloaded
from codriver.storage import records
from codriver.storage.ports import DialogueRecord, Evicted, Store
from codriver.storage.records import PERIODS

HOUR = 3_600.0
SKEW = 60.0  # Seconds by which another replica's clock may be ahead.
TURN_PERIODS, OUTCOME_PERIODS = 3, 48  # How far back a turn and an outcome look.


class Session(NamedTuple):
    platform: str
    name: str

    def dialogue(self, period: int, place: int) -> str:
        return hashed_id(f"{self.platform} {period} {place} {self.name}")


class Found(NamedTuple):
    period: int
    place: int
    record: DialogueRecord


class Period(NamedTuple):
    number: int
    by_clock: int  # What the clock said when it began. This is lower after a step back.


def _periods(record: str) -> list[Period]:
    return [Period(*pair) for pair in json.loads(record or "[]")]


def hashed_id(text: str) -> str:
    """Of one size, whatever the platform sent, since every event of a turn carries it."""
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


class Sessions:
    def __init__(
        self, store: Store, idle_timeout: float, clock: Callable[[], float] = time.time
    ) -> None:
        self._store, self._clock = store, clock
        self._period = max(HOUR, 2 * idle_timeout)

    def dialogues(self, session: Session, periods: int = TURN_PERIODS) -> Iterator[Found]:
        """Newest first."""
        now = self._clock()
        near = range(self._period_at(now) - periods, self._period_at(now + SKEW) + 1)
        used = _periods(records.read(self._store, PERIODS))[-periods - 1 :]
        for period in sorted({*near, *(period.number for period in used)}, reverse=True):
            yield from self._begun_in(session, period)

    def next_id(self, session: Session, last: Found | None) -> str:
        now = self._period_at(self._clock())
        (period, by_clock), place = self._current(now), 0
        if last is not None and last.period >= period:
            period, place = last.period, last.place + 1
        forgotten = records.read(self._store, records.FORGOTTEN)
        if forgotten and self._period_at(float(forgotten) + SKEW) >= min(by_clock, now):
            raise Overloaded(
                f"evicted dialogues: the limit of {limits.EVICTED_DIALOGUES:,} in "
                f"{self._period / HOUR:g} h is reached, so no session can start a dialogue yet"
            )
        return session.dialogue(period, place)

    def _current(self, now: int) -> Period:
        """Replicas whose clocks disagree do not start a new one each time they take turns."""

        def with_now(record: str) -> str:
            used = _periods(record)
            if any(period.by_clock == now for period in used[-TURN_PERIODS:]):
                return record
            number = max(now, used[-1].number + 1) if used else now
            return json.dumps([*used[-OUTCOME_PERIODS:], Period(number, now)])

        records.change(self._store, PERIODS, with_now)
        return _periods(records.read(self._store, PERIODS))[-1]

    def _period_at(self, moment: float) -> int:
        return int(moment // self._period)

    def _begun_in(self, session: Session, period: int) -> Iterator[Found]:
        @cache
        def at(place: int) -> DialogueRecord | None:
            try:
                return self._store.dialogue(session.dialogue(period, place))
            except Evicted as evicted:
                return evicted.record if evicted.record.ending else None
            except NotFound:
                return None

        beyond = 0
        while at(beyond):
            beyond = 2 * beyond + 1
        count = bisect_left(range(beyond), True, lo=beyond // 2, key=lambda place: not at(place))
        for place in reversed(range(count)):
            if record := at(place):
                yield Found(period, place, record)
