"""One HTTP connection, held to limits on size and time.

uvicorn lacks these limits, and they cannot be added through its public API. So this gives the
requests that httptools parses to the application itself.
"""

import asyncio
import time
from collections import OrderedDict, deque
from math import inf
from typing import cast
from urllib.parse import unquote

import httptools
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Scope

from codriver import limits
from codriver.serving.health import Synced
from codriver.serving.http_exchange import Exchange, head_of

LINGER = 1.0  # Seconds. Closing on a client that is still sending could cost it the refusal.
UNREAD_BYTES = 65_536  # Of a body, past which the client waits for the application to read it.
Queue = OrderedDict["Connection", float]  # Each with when it began to wait, the longest first.


class Connections:
    """A port's open connections, and which of them wait for their client."""

    def __init__(self, app: ASGIApp, synced: Synced | None, scope: Scope) -> None:
        """`scope` holds what all of its requests have in common."""
        self.app, self.synced, self.scope = app, synced, scope
        self.answering: set[asyncio.Task[None]] = set()
        self.open: set[Connection] = set()
        self.unfinished: Queue = OrderedDict()  # New, or in the middle of a request.
        self.idle: Queue = OrderedDict()  # Between requests, or not reading.


class _Refused(Exception):
    """Stops the parser."""


class Connection(asyncio.Protocol):
    """It exists from the moment of accepting, so a TLS handshake counts as a part of a request."""

    opening: asyncio.Task[object]
    _transport: asyncio.Transport  # Once it is opened.
    _latest: Exchange  # Once a request's head has come.

    def __init__(self, port: Connections) -> None:
        self._port, self._parser = port, httptools.HttpRequestParser(self)
        self._opened, self._writable = False, asyncio.Event()
        self._unparsed = 0  # Bytes since the last of a request's head, or of its body.
        self._chunks = self._discarded = 0
        self._unanswered = 0  # Whole requests. It is -1 if one was answered before it was whole.
        self._receiving, self._refusal = False, b""
        self._plain_head = b""  # Of a request that offered an upgrade, to be parsed again.
        self._exchanges: deque[Exchange] = deque()  # That are not answered yet.
        self._queue: Queue | None = None
        self.due = inf
        port.open.add(self)
        self._wait(port.unfinished, limits.REQUEST_SECONDS)

    def expire(self) -> None:
        if self._receiving and not self._refusal and self._writable.is_set():
            self._refuse(408, f"request seconds: over the limit of {limits.REQUEST_SECONDS}")
        else:
            self.drop()

    def drop(self) -> None:
        """Closing would wait until the client had read all that was written."""
        self.opening.cancel()
        if self._opened:
            self._transport.abort()
        self.forget()

    def close_when_answered(self) -> None:
        if self._exchanges:
            self._latest.keep_alive = False
        elif self._opened and not self._transport.is_closing():
            self._transport.close()

    def forget(self) -> None:
        for exchange in self._exchanges:
            exchange.end()
        self._writable.set()
        self._wait(None, inf)
        self._port.open.discard(self)

    def _wait(self, queue: Queue | None, seconds: float) -> None:
        if self._queue is not None:
            del self._queue[self]
        now = time.monotonic()
        self._queue, self.due = queue if self in self._port.open else None, now + seconds
        if self._queue is not None:
            self._queue[self] = now

    def _restart_clock(self) -> None:
        """It runs only while the next move is the client's."""
        if not self._writable.is_set():
            if self._queue is not self._port.idle:
                self._wait(self._port.idle, limits.IDLE_SECONDS)
        elif self._unanswered > 0 and not self._transport.is_closing():
            self._wait(None, inf)
        elif self._refusal:
            self._wait(self._port.unfinished, LINGER)
        elif not self._receiving:
            self._wait(self._port.idle, limits.IDLE_SECONDS)
        elif self._queue is not self._port.unfinished:
            self._wait(self._port.unfinished, limits.REQUEST_SECONDS)

    def _refuse(self, status: int, problem: str) -> None:
        """Nothing more is parsed. Answers that are owed go first."""
        refusal = JSONResponse({"error": problem}, status)
        self._refusal = head_of(status, refusal.headers.raw, keep_alive=False) + refusal.body
        if self._exchanges and not self._latest.whole:  # Its handler must not answer too.
            self._latest.end()
        self._send_refusal()

    def _send_refusal(self) -> None:
        if self._refusal and self._unanswered == 0 and not self._transport.is_closing():
            self._transport.write(self._refusal)
            self._transport.resume_reading()
        self._restart_clock()

    def _enforce(self, status: int, name: str, size: int, limit: int) -> None:
        if size > limit:
            self._refuse(status, f"{name}: over the limit of {limit:,}")
            raise _Refused

    async def _answer_in_order(self) -> None:
        while self._exchanges:
            await self._writable.wait()
            if not (exchange := self._exchanges[0]).over:
                response = await exchange.respond(self._port.app, self._port.synced)
            if exchange.over or self._transport.is_closing():
                return
            self._exchanges.popleft().end()
            self._chunks, self._unanswered = 0, self._unanswered - 1
            self._transport.write(response)
            if not exchange.keep_alive:
                self._transport.close()
            elif len(self._exchanges) < 2:
                self._transport.resume_reading()
            self._send_refusal()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self._opened = cast(asyncio.Transport, transport), True
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        """The parser gathers a header without a word, so it is fed only what one may take."""
        try:
            while data and not self._refusal:
                room = limits.HEADER_BYTES - self._unparsed
                piece, data = data[:room], data[room:]
                self._unparsed += len(piece)
                try:
                    self._parser.feed_data(piece)
                except httptools.HttpParserUpgrade as upgrade:
                    data, self._plain_head = self._plain_head + piece[upgrade.args[0] :] + data, b""
                    self._unparsed = 0
                self._enforce(431, "header bytes", self._unparsed + 1, limits.HEADER_BYTES)
        except (httptools.HttpParserError, _Refused):
            if not self._refusal:
                self._refuse(400, "the request is not HTTP/1.1")

    def on_message_begin(self) -> None:
        self._enforce(429, "pipelined requests", self._unanswered + 1, limits.PIPELINED_REQUESTS)
        self._url = b""
        self._headers: list[tuple[bytes, bytes]] = []
        self._receiving = True
        self._restart_clock()

    def on_url(self, url: bytes) -> None:
        self._url += url
        self._enforce(414, "URL bytes", len(self._url), limits.URL_BYTES)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.lower(), value.rstrip(b" \t")))
        self._enforce(431, "headers", len(self._headers), limits.HEADERS)

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        method, version = self._parser.get_method(), self._parser.get_http_version()
        if self._parser.should_upgrade() and b"upgrade" in dict(self._headers):
            # Such as Java's offer of HTTP/2. The parser would take the body for the new protocol.
            kept = [b"%s: %s\r\n" % header for header in self._headers if header[0] != b"upgrade"]
            line = b"%s %s HTTP/%s" % (method, self._url, version.encode())
            self._plain_head = b"%s\r\n%s\r\n" % (line, b"".join(kept))
            return
        url = httptools.parse_url(self._url)
        scope = {
            **self._port.scope,
            "http_version": version,
            "method": method.decode(),
            "path": unquote(url.path.decode("ascii")),
            "query_string": url.query or b"",
            "headers": self._headers,
        }
        keep_alive = version != "1.0" and self._parser.should_keep_alive()
        self._latest = Exchange(scope, self._transport, keep_alive=keep_alive)
        self._exchanges.append(self._latest)
        if len(self._exchanges) > 1:
            self._transport.pause_reading()
        else:
            self._port.answering.add(task := asyncio.create_task(self._answer_in_order()))
            task.add_done_callback(self._port.answering.discard)

    def on_chunk_header(self) -> None:
        self._chunks += 1
        self._enforce(413, "body chunks", self._chunks - 1, limits.BODY_CHUNKS)  # One ends it.

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        if self._unanswered < 0:  # The rest of a refused body is read, so that the client can read.
            self._discarded += len(body)
            self._enforce(413, "audio bytes", self._discarded, limits.AUDIO_BYTES)
        if self._queue is self._port.unfinished:
            earned = self.due + len(body) / limits.BODY_BYTES_A_SECOND
            self.due = min(earned, time.monotonic() + limits.REQUEST_SECONDS)
        if not self._latest.over:
            self._latest.unread += body
            self._latest.changed.set()
            if len(self._latest.unread) > UNREAD_BYTES:
                self._transport.pause_reading()

    def on_message_complete(self) -> None:
        if self._plain_head:
            return
        self._latest.whole = True
        self._latest.changed.set()
        self._unparsed = self._discarded = 0
        self._receiving, self._unanswered = False, self._unanswered + 1
        self._restart_clock()

    def pause_writing(self) -> None:
        self._writable.clear()
        self._restart_clock()

    def resume_writing(self) -> None:
        self._writable.set()
        self._restart_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self.forget()
