"""Who is on duty. Each of a person's tabs shows that by itself, and a pause holds for them all."""

from collections.abc import Callable

from codriver.storage import records
from codriver.storage.ports import PRESENT, Records

PAUSED = "paused "
PRESENCE = 5.0  # Seconds for which asking for questions shows that a person is there.


class Presence:
    def __init__(self, store: Records, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self.reconnected_by = clock() + PRESENCE  # After a restart, questions wait for people.

    def attend(self, teacher: str, tab: str = "") -> None:
        until = self._clock() + PRESENCE
        records.change(self._store, f"{PRESENT}{teacher}\n{tab}", lambda _: repr(until))

    def leave(self, teacher: str, tab: str = "") -> None:
        name, now = f"{PRESENT}{teacher}\n{tab}", self._clock()
        records.change(self._store, name, lambda old: old and repr(min(float(old), now)))

    def pause(self, teacher: str, *, paused: bool) -> None:
        records.change(self._store, PAUSED + teacher, lambda _: "yes" if paused else "")

    def is_paused(self, teacher: str) -> bool:
        return bool(records.read(self._store, PAUSED + teacher))

    def on_duty(self, grace: float = 0.0) -> list[str]:
        since = self._clock() - grace
        tabs = [tab for tab, until in self._store.records(PRESENT).items() if float(until) > since]
        teachers = {tab.removeprefix(PRESENT).partition("\n")[0] for tab in tabs}
        paused = self._store.records(PAUSED) if teachers else {}
        return sorted(teacher for teacher in teachers if PAUSED + teacher not in paused)

    def forget_closed_tabs(self) -> None:
        for tab, until in self._store.records(PRESENT).items():
            if float(until) < self._clock() - PRESENCE:
                self._store.swap(tab, until, "")
