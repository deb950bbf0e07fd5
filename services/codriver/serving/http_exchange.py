"""One HTTP request and its response, as an ASGI application sees them."""

import asyncio
import logging
import time
from collections.abc import Iterable
from email.utils import formatdate
from functools import lru_cache
from http.client import responses

from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Scope

from codriver.errors import Unavailable
from codriver.serving.health import Synced

log = logging.getLogger(__name__)
_date = lru_cache(1)(lambda second: formatdate(second, usegmt=True).encode())


class Exchange:
    """The response is sent whole, and must state its length, as all but Starlette's streams do."""

    def __init__(self, scope: Scope, transport: asyncio.Transport, *, keep_alive: bool) -> None:
        self._scope, self._transport, self.keep_alive = scope, transport, keep_alive
        self._owes_continue = dict(scope["headers"]).get(b"expect", b"").lower() == b"100-continue"
        self.unread, self.whole = bytearray(), False  # The request's body.
        self.over = False  # It has been answered, or never will be.
        self.changed = asyncio.Event()

    def end(self) -> None:
        self.over = True
        self.changed.set()

    async def respond(self, app: ASGIApp, synced: Synced | None) -> bytes:
        try:
            await app(self._scope, self._receive, self._send)
            if synced:
                await synced()
        except Unavailable as error:
            await JSONResponse({"error": str(error)}, 503)(self._scope, self._receive, self._send)
        except Exception:
            log.exception("an HTTP request failed")
            failure = PlainTextResponse("Internal Server Error", 500)
            await failure(self._scope, self._receive, self._send)
        head = head_of(self._start["status"], self._start["headers"], keep_alive=self.keep_alive)
        return head if self._scope["method"] == "HEAD" else head + self._body

    async def _receive(self) -> Message:
        if not self.over:
            if self._owes_continue:
                self._owes_continue = False
                self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            if not self.whole:
                self._transport.resume_reading()
            await self.changed.wait()
            self.changed.clear()
        if self.over:
            return {"type": "http.disconnect"}
        body, self.unread = bytes(self.unread), bytearray()
        return {"type": "http.request", "body": body, "more_body": not self.whole}

    async def _send(self, message: Message) -> None:
        """A second start replaces the response, none of which has gone out."""
        if message["type"] == "http.response.start":
            self._start, self._body = message, b""
        else:
            self._body += message.get("body", b"")


def head_of(status: int, headers: Iterable[tuple[bytes, bytes]], *, keep_alive: bool) -> bytes:
    lines = [b"HTTP/1.1 %d %s" % (status, responses[status].encode()), *map(b": ".join, headers)]
    lines.append(b"date: " + _date(int(time.time())))
    return b"\r\n".join([*lines, b"\r\n" if keep_alive else b"connection: close\r\n\r\n"])
