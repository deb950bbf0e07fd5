"""Where gradient steps run: in this process, or in one of their own.

On a thread, they would take the interpreter from callers' turns thousands of times a second.
"""

import os
import pickle
import selectors
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

from codriver.errors import Unavailable

Result = TypeVar("Result")
GATHERING = 0.02  # Seconds between two intakes. Waking for each turn would slow every turn.
NICENESS = 5  # On full cores, turns come first.


class TrainerProcess:
    """It keeps nothing, so a new one takes over if it dies. It ends when its pipe closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child, self._closed = _start(), False

    def run(
        self, meanwhile: Callable[[], None], steps: Callable[..., Result], *given: object
    ) -> Result:
        """It calls `meanwhile` over and over while it waits, and that may change what was given."""
        with self._lock, selectors.DefaultSelector() as answer:
            child: Any = self._child
            try:
                _send(child.stdin, (steps, given))
                answer.register(child.stdout, selectors.EVENT_READ)
                try:
                    while not answer.select(GATHERING):
                        meanwhile()
                finally:  # Or this answer would be taken for the next one's.
                    result: Result = pickle.load(child.stdout)
            except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
                self._kill()
                self._child = child if self._closed else _start()
                raise Unavailable(f"its trainer ended with status {child.returncode}") from error
        return result

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _kill(self) -> None:
        with suppress(BrokenPipeError), self._child:
            self._child.kill()


def load_torch() -> None:
    """As a step, it returns once the trainer is ready."""
    import_module("codriver.models.network")


def _start() -> subprocess.Popen[bytes]:
    """In a group of its own, since Ctrl-C is for its parent."""
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0)


def _send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe, protocol=5)  # It writes arrays without copying them.
    pipe.flush()


def _answer(steps: Callable[..., object], given: tuple[object, ...]) -> None:
    _send(sys.stdout.buffer, steps(*given))


if __name__ == "__main__":
    load_torch()
    os.nice(NICENESS)
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # Its parent has gone.
        while True:
            _answer(*pickle.load(sys.stdin.buffer))
    os._exit(0)  # Python would try once more to write to the closed pipe, and complain.
