"""An HTTP server that shares the event loop.

It accepts connections itself, since asyncio would take them until the process ran out of files.
"""

import asyncio
import socket
import ssl
import time
from contextlib import suppress

from starlette.types import ASGIApp

from codriver.errors import BadInput
from codriver.serving.health import Synced
from codriver.serving.http_connection import Connection, Connections
from codriver.settings import Address, Certificate

BACKLOG = 8_192
# Under load a pass of the loop is long. Taking one connection on each would leave new callers in
# the backlog, neither served nor refused.
ACCEPTED_AT_ONCE, DROPPED_AT_ONCE = 96, 8
GRACE = 0.25  # Seconds that a client has for its next move, however full the port is.
PAUSE = 0.02  # Seconds between two tries to make room.
SWEEP = 0.5  # Seconds between two looks for connections whose time is up.


class HttpServer:
    def __init__(
        self, address: Address, certificate: Certificate | None, flag: str, most: int
    ) -> None:
        """`most` is the limit on its open connections."""
        self._most, self._tls = most, None
        if certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificate.chain, certificate.key)
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server(address, family=family, backlog=BACKLOG)
        except OSError as error:
            raise BadInput(f"{flag}: cannot listen on {address}: {error.strerror}") from error
        self._socket.setblocking(False)
        self.address = address._replace(port=self._socket.getsockname()[1])

    def start(self, app: ASGIApp, grace: int, synced: Synced | None = None) -> None:
        """`grace` is the seconds that requests get once it stops."""
        scheme, asgi = "https" if self._tls else "http", {"version": "3.0"}
        scope = {"type": "http", "asgi": asgi, "scheme": scheme, "server": self.address}
        self._connections, self._grace = Connections(app, synced, scope), grace
        self._loop, self._stopping = asyncio.get_running_loop(), False
        self._sweeping = asyncio.create_task(self._sweep())
        self._listen()

    def _listen(self) -> None:
        if not self._stopping:
            self._loop.add_reader(self._socket.fileno(), self._accept)

    def _pause(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._loop.call_later(PAUSE, self._listen)

    def _accept(self) -> None:
        room = self._most - len(self._connections.open)
        # A dropped connection's file is not free until the next pass, so a few go at a time.
        for taken in range(min(ACCEPTED_AT_ONCE, room + DROPPED_AT_ONCE)):
            leaving = None
            if taken >= room and (leaving := self._longest_waiting()) is None:
                self._pause()
                break
            try:
                self._open(self._socket.accept()[0])
            except BlockingIOError:
                break
            except OSError:  # It was reset in the backlog, or the machine is out of files.
                self._pause()
                break
            if leaving:
                leaving.drop()

    def _longest_waiting(self) -> Connection | None:
        """Of the commoner kind, so that a flood of one kind displaces only its own."""
        queue = max(self._connections.unfinished, self._connections.idle, key=len)
        connection, since = next(iter(queue.items()), (None, 0.0))
        return connection if time.monotonic() - since >= GRACE else None

    def _open(self, accepted: socket.socket) -> None:
        connection = Connection(self._connections)

        def check(opening: asyncio.Task[object]) -> None:
            if opening.cancelled() or opening.exception():  # Such as a handshake that failed.
                connection.forget()

        connection.opening = self._loop.create_task(
            self._loop.connect_accepted_socket(lambda: connection, accepted, ssl=self._tls)
        )
        connection.opening.add_done_callback(check)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP)
            now = time.monotonic()
            for connection in [each for each in self._connections.open if each.due < now]:
                connection.expire()

    async def stop(self) -> None:
        """Requests that have arrived whole are answered. Nobody waits for the others."""
        self._stopping, connections = True, self._connections
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
        for connection in [*connections.open]:
            connection.close_when_answered()
        for connection in connections.unfinished:
            connection.due = min(connection.due, time.monotonic() + GRACE)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace):
                while connections.open or connections.answering:
                    await asyncio.sleep(PAUSE)
        for task in (self._sweeping, *connections.answering):
            task.cancel()
        for connection in [*connections.open]:
            connection.drop()

    def close(self) -> None:
        self._socket.close()
