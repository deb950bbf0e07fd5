"""Gathers callers' turns into batches. A trip to the log costs much the same for one or many."""

import asyncio
import time
from collections.abc import Callable, Sequence

from codriver.dialogue.events import Event

Posted = tuple[Event, Callable[[], object]]  # With what to call if it cannot be sent.


class Batcher:
    """A lone caller never waits. Under load, turns set out in waves, which then stay together."""

    def __init__(
        self, send: Callable[[Sequence[Posted]], None], per_turn: float, longest: float
    ) -> None:
        """Batches are `per_turn` seconds apart for each other turn under way, up to `longest`."""
        self.send, self._per_turn, self._longest = send, per_turn, longest
        self._batch: list[Posted] = []
        self._sent_at = 0.0

    def add(self, event: Event, failed: Callable[[], object], crowd: int) -> None:
        self._batch.append((event, failed))
        if len(self._batch) == 1:
            due = self._sent_at + min(self._per_turn * crowd, self._longest)
            asyncio.get_running_loop().call_later(max(0.0, due - time.monotonic()), self._flush)

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        self.send(batch)
        self._sent_at = time.monotonic()
