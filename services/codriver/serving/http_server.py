"""An HTTP server that shares the event loop, and leaves signals to its owner.

It accepts connections itself, since uvicorn would take them until the process ran out of files.
"""

import asyncio
import socket
import time
from collections.abc import Generator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from codriver import limits
from codriver.errors import BadInput
from codriver.serving.http_connection import Connection, Connections
from codriver.settings import Address, Certificate

BACKLOG = 8_192
# Under load a pass of the loop is long. Taking one connection on each would leave new callers in
# the backlog, neither served nor refused.
ACCEPTED_AT_ONCE, DROPPED_AT_ONCE = 96, 8
GRACE = 0.25  # Seconds that a client has for its next move, however full the port is.
PAUSE = 0.02  # Seconds between two tries to make room.
SWEEP = 0.5  # Seconds between two looks for connections whose time is up.


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield


class HttpServer:
    def __init__(
        self, address: Address, certificate: Certificate | None, flag: str, most: int
    ) -> None:
        """`most` is the limit on its open connections."""
        self._certificate, self._most = certificate, most
        self._connections = Connections()
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server(address, family=family, backlog=BACKLOG)
        except OSError as error:
            raise BadInput(f"{flag}: cannot listen on {address}: {error.strerror}") from error
        self._socket.setblocking(False)
        self.address = address._replace(port=self._socket.getsockname()[1])

    def start(self, app: ASGIApp, grace: int) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=limits.IDLE_SECONDS,
            timeout_graceful_shutdown=grace,
            ssl_certfile=self._certificate.chain if self._certificate else None,
            ssl_keyfile=self._certificate.key if self._certificate else None,
        )
        config.load()
        self._server, self._loop = _Server(config), asyncio.get_running_loop()
        self._serving = asyncio.create_task(self._server.serve([]))
        self._sweeping = asyncio.create_task(self._sweep())
        self._listen()

    def _listen(self) -> None:
        if not self._server.should_exit:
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
        config, state = self._server.config, self._server.server_state
        connection = Connection(self._connections, config=config, server_state=state, app_state={})

        def check(opening: asyncio.Task[object]) -> None:
            if opening.cancelled() or opening.exception():  # Such as a handshake that failed.
                connection.forget()

        connection.opening = self._loop.create_task(
            self._loop.connect_accepted_socket(lambda: connection, accepted, ssl=config.ssl)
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
        self._server.should_exit = True
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
        for connection in self._connections.unfinished:
            connection.due = min(connection.due, time.monotonic() + GRACE)
        await self._serving
        self._sweeping.cancel()
        for connection in [*self._connections.open]:
            connection.drop()

    def close(self) -> None:
        self._socket.close()
