"""A background thread for work that must never hold up a turn."""

import logging
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)
PAUSE_AFTER_FAULT = 1.0


class Worker:
    """Calls `step` over and over. A step should return within a second or so."""

    def __init__(self, name: str, step: Callable[[], object]) -> None:
        self._step = step
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, timeout: float) -> bool:
        """Whether it stopped in time."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._step()
            except Exception:
                log.exception("the %s failed, and will try again", self._thread.name)
                self._stopping.wait(PAUSE_AFTER_FAULT)
