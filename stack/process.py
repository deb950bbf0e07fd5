"""A server in a process of its own, with a log file."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from codriver.errors import Unavailable

HOST = "127.0.0.1"
START_DEADLINE, STOP_DEADLINE = 180.0, 40.0
# Below the ports of outgoing connections, one of which could take a server's while it is down.
PORTS = range(20_000, 32_000)
BLOCK = 50


def _free_ports() -> Iterator[int]:
    """A port is not bound until its server starts, so another process could take it for free.

    Each process therefore claims a block of ports, by holding the first one's UDP namesake.
    """
    with ExitStack() as claims:
        for first in PORTS[::BLOCK]:
            if _binds(claims.enter_context(socket.socket(type=socket.SOCK_DGRAM)), first):
                yield from filter(_is_free, range(first, first + BLOCK))
    raise Unavailable(f"no port from {PORTS[0]} to {PORTS[-1]} is free")


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        return _binds(probe, port)


def _binds(unbound: socket.socket, port: int) -> bool:
    try:
        unbound.bind((HOST, port))
    except OSError:
        return False
    return True


free_port = partial(next, _free_ports())


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Process:
    def __init__(
        self,
        log: Path,
        command: Sequence[object],
        ready: Callable[[], bool],
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.name, self.log, self.ready = log.stem, log, ready
        self.command = [str(word) for word in command]
        self.variables = dict(variables or {})
        self.child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self.child is not None and self.child.poll() is None

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self.command,
                env=os.environ | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self, ready: Callable[[], bool] | None = None) -> None:
        give_up = time.monotonic() + START_DEADLINE
        while not (ready or self.ready)():
            if not self.running or time.monotonic() > give_up:
                last = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
                raise Unavailable(f"{self.name} did not start. {self.log} ends with:\n{last}")
            time.sleep(0.1)

    def kill(self) -> None:
        if self.child is not None:
            self.child.kill()
            self.child.wait()

    def stop(self) -> int | None:
        """Returns its exit status."""
        stop_all([self])
        return self.child.returncode if self.child else None


def stop_all(processes: Sequence[Process]) -> None:
    children = [process.child for process in processes if process.child]
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(STOP_DEADLINE)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
