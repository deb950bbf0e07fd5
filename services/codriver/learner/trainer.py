"""Where gradient steps run: in this process, or in one of their own.

On a thread, they would take the interpreter from callers' turns thousands of times a second.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, Protocol, TypeVar, TypeVarTuple

from codriver.errors import Unavailable

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
NICENESS = 5  # On full cores, turns come first.


class Trainer(Protocol):
    def __call__(self, steps: Callable[[*Arguments], Result], *given: *Arguments) -> Result: ...


def in_this_process(steps: Callable[[*Arguments], Result], *given: *Arguments) -> Result:
    return steps(*given)


class TrainerProcess:
    """It keeps nothing, so a new one takes over if it dies. It ends when its pipe closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def __call__(self, steps: Callable[[*Arguments], Result], *given: *Arguments) -> Result:
        with self._lock:
            child = self._child = self._child or subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=0,  # Ctrl-C is for its parent.
            )
            try:
                _send(child.stdin, (steps, given))
                result: Result = _receive(child.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self.close()
                raise Unavailable(f"its trainer ended with status {child.returncode}") from error
        return result

    def close(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(BrokenPipeError), child:
                child.kill()


def load_torch() -> None:
    """A step that only makes the next ones quick to start."""
    import_module("codriver.models.network")


def _send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe, protocol=5)  # It writes arrays without copying them.
    pipe.flush()


def _receive(pipe: Any) -> Any:
    return pickle.load(pipe)


if __name__ == "__main__":
    os.nice(NICENESS)
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # Its parent has gone.
        while True:
            steps, given = _receive(sys.stdin.buffer)
            _send(sys.stdout.buffer, steps(*given))
    os._exit(0)
