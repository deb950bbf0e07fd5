"""An HTTP server that shares the event loop, and leaves signals to its owner."""

import asyncio
import socket
from collections.abc import Generator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from codriver.errors import BadInput
from codriver.runtime.settings import Address, Certificate

BACKLOG = 8_192
# libuv accepts one connection for each listener on each pass of the loop, and under load a pass is
# long. With one listener, new callers would wait in the backlog, neither served nor refused.
LISTENERS = 96
KEEP_ALIVE = 75  # Seconds. Longer than proxies and clients keep theirs, so they close first.


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield


class HttpServer:
    def __init__(self, address: Address, certificate: Certificate | None) -> None:
        self._certificate = certificate
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server(address, family=family, backlog=BACKLOG)
        except OSError as error:
            raise BadInput(f"--http: cannot listen on {address}: {error.strerror}") from error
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
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=grace,
            ssl_certfile=self._certificate.chain if self._certificate else None,
            ssl_keyfile=self._certificate.key if self._certificate else None,
        )
        self._server = _Server(config)
        listeners = [self._socket, *(self._socket.dup() for _ in range(LISTENERS - 1))]
        self._serving = asyncio.create_task(self._server.serve(listeners))

    async def stop(self) -> None:
        self._server.should_exit = True
        await self._serving

    def close(self) -> None:
        self._socket.close()
