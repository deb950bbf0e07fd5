"""Ends gRPC calls whose client is too slow, and makes room on a port that is filling up.

gRPC accepts connections in its own threads. At its limit it refuses new ones, and it has no call to
close an old one. So idle connections could lock every caller out. They are found instead among the
process's open files, and shut down from there; gRPC sees a client that has hung up.
"""

import asyncio
import os
import socket
import time
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar
from urllib.parse import unquote

from codriver import limits
from codriver.errors import Expired, Overloaded

FULL = 0.75  # Of the limit. The rest is for callers who come between two looks.
PAUSE = 0.25  # Least seconds between two looks, which is also a new connection's grace.
EFFORT = 0.01  # The share of the process's time that looking may take.
FILES_AT_ONCE = 200
Peer = tuple[str, int]
Result = TypeVar("Result")


class GrpcConnections:
    def __init__(self, port: int, most: int) -> None:
        self._port, self._most = port, int(FULL * most)
        # These three are keyed by gRPC's name for a peer.
        self._calls: Counter[str] = Counter()
        self._calls_without_token: Counter[str] = Counter()
        self._last_call: dict[str, float] = {}
        self._first_seen: dict[Peer, float] = {}
        self._due: dict[asyncio.Timeout, float] = {}

    @contextmanager
    def call(self, peer: str, *, has_token: bool) -> Iterator[None]:
        """Only a call with a token keeps its connection open."""
        calls = self._calls if has_token else self._calls_without_token
        if not has_token and calls[peer] >= limits.STREAMS_WITHOUT_A_TOKEN:
            limit = limits.STREAMS_WITHOUT_A_TOKEN
            raise Overloaded(f"streams without a token: the limit of {limit} is reached")
        calls[peer] += 1
        try:
            yield
        finally:
            calls[peer] -= 1
            if not calls[peer]:
                del calls[peer]
            if has_token:
                self._last_call[peer] = time.monotonic()

    async def within(self, seconds: float, step: Awaitable[Result], problem: str) -> Result:
        """For what waits on the client. A timer for each would add a tenth to a call's cost."""
        try:
            async with asyncio.timeout(None) as waiting:
                self._due[waiting] = time.monotonic() + seconds
                return await step
        except TimeoutError as error:
            raise Expired(f"{problem} within {seconds:g} s") from error
        finally:
            self._due.pop(waiting, None)

    async def sweep(self) -> None:
        while True:
            now = time.monotonic()
            for waiting in [waiting for waiting, due in self._due.items() if due < now]:
                del self._due[waiting]
                waiting.reschedule(0)
            began = time.thread_time()
            with suppress(OSError):  # Out of files for the moment, or a system with no such list.
                await self._make_room()
            await asyncio.sleep(max(PAUSE, min(1.0, (time.thread_time() - began) / EFFORT)))

    async def _make_room(self) -> None:
        now = time.monotonic()
        recent = now - limits.IDLE_SECONDS
        self._last_call = {peer: at for peer, at in self._last_call.items() if at > recent}
        files = await self._files()
        seen, self._first_seen = self._first_seen, {p: self._first_seen.get(p, now) for p in files}
        if (excess := len(files) - self._most) <= 0:
            return
        busy = {*map(_address, self._calls)}
        last_call = {_address(peer): at for peer, at in self._last_call.items()}
        idle = [peer for peer in files if peer not in busy]
        idle.sort(key=lambda peer: (last_call.get(peer, 0.0), self._first_seen[peer]))
        for peer in idle[:excess]:
            if peer in seen and now - last_call.get(peer, 0.0) > PAUSE:
                with _borrowed(files[peer]) as connection, suppress(OSError):
                    if self._peer_of(connection) == peer:  # Its number may have been used again.
                        connection.shutdown(socket.SHUT_RDWR)

    async def _files(self) -> dict[Peer, int]:
        """The port's connections, or none if the process has too few files for it to be full."""
        numbers, files = os.listdir("/dev/fd"), {}  # noqa: PTH208
        for count, number in enumerate(map(int, numbers if len(numbers) > self._most else ()), 1):
            with suppress(OSError), _borrowed(number) as connection:
                if peer := self._peer_of(connection):
                    files[peer] = number
            if count % FILES_AT_ONCE == 0:
                await asyncio.sleep(0)
        return files

    def _peer_of(self, connection: socket.socket) -> Peer | None:
        if connection.family == socket.AF_UNIX or connection.getsockname()[1] != self._port:
            return None
        host, port, *_ = connection.getpeername()
        return host.removeprefix("::ffff:"), port


@contextmanager
def _borrowed(number: int) -> Iterator[socket.socket]:
    """Never a duplicate: closing one of the database's would release its locks."""
    connection = socket.socket(fileno=number)
    try:
        yield connection
    finally:
        connection.detach()


def _address(peer: str) -> Peer:
    """gRPC writes ipv4:127.0.0.1:5000 or ipv6:%5B::1%5D:5000."""
    host, _, port = unquote(peer).partition(":")[2].rpartition(":")
    return host.strip("[]").partition("%")[0], int(port) if port.isdigit() else 0
