"""One HTTP connection, held to the limits on size and time that uvicorn lacks."""

import asyncio
import time
from collections import OrderedDict, deque
from http import HTTPStatus
from math import inf
from typing import Any

import httptools
from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from codriver import limits

LINGER = 1.0  # Seconds. Closing on a client that is still sending could cost it the refusal.
Queue = OrderedDict["Connection", float]  # Each with when it began to wait, the longest first.


class Connections:
    """A port's open connections, and which of them wait for their client."""

    def __init__(self) -> None:
        self.open: set[Connection] = set()
        self.unfinished: Queue = OrderedDict()  # New, or in the middle of a request.
        self.idle: Queue = OrderedDict()  # Between requests, or not reading.


class _Refused(Exception):
    """Stops the parser."""


class Connection(HttpToolsProtocol):
    """It exists from the moment of accepting, so a TLS handshake counts as a part of a request."""

    opening: asyncio.Task[object]

    def __init__(self, port: Connections, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._port = port
        self._unparsed = 0  # Bytes since the last of a request's head, or of its body.
        self._chunks = self._discarded = 0
        self._unanswered = 0  # Whole requests. It is -1 if one was answered before it was whole.
        self._receiving, self._refusal = False, b""
        self._plain_head = b""  # Of a request that offered an upgrade, to be parsed again.
        self._answering: deque[RequestResponseCycle] = deque()
        self._queue: Queue | None = None
        self.due = inf
        port.open.add(self)
        self._wait(port.unfinished, limits.REQUEST_SECONDS)

    def expire(self) -> None:
        if self._receiving and not self._refusal and not self.flow.write_paused:
            self._refuse(408, f"request seconds: over the limit of {limits.REQUEST_SECONDS}")
        else:
            self.drop()

    def drop(self) -> None:
        """Closing would wait until the client had read all that was written."""
        self.opening.cancel()
        if self.transport is not None:
            self.transport.abort()
        self.forget()

    def forget(self) -> None:
        for cycle in self._answering:  # Of pipelined requests, uvicorn tells only the last.
            cycle.disconnected = True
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
        if self.flow.write_paused:
            if self._queue is not self._port.idle:
                self._wait(self._port.idle, limits.IDLE_SECONDS)
        elif self._unanswered > 0 and not self.transport.is_closing():
            self._wait(None, inf)
        elif self._refusal:
            self._wait(self._port.unfinished, LINGER)
        elif not self._receiving:
            self._wait(self._port.idle, limits.IDLE_SECONDS)
        elif self._queue is not self._port.unfinished:
            self._wait(self._port.unfinished, limits.REQUEST_SECONDS)

    def _refuse(self, status: int, problem: str) -> None:
        """Nothing more is parsed. Answers that are owed go first."""
        body = to_json({"error": problem})
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        self._refusal = head.encode() + body
        if self.cycle is not None and self.cycle.more_body:  # Its handler must not answer too.
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        self._send_refusal()

    def _send_refusal(self) -> None:
        if self._refusal and self._unanswered == 0 and not self.transport.is_closing():
            self.transport.write(self._refusal)
            self.flow.resume_reading()
        self._restart_clock()

    def _enforce(self, status: int, name: str, size: int, limit: int) -> None:
        if size > limit:
            self._refuse(status, f"{name}: over the limit of {limit:,}")
            raise _Refused

    def data_received(self, data: bytes) -> None:
        """The parser gathers a header without a word, so it is fed only what one may take."""
        if self.timeout_keep_alive_task is not None:
            self.timeout_keep_alive_task.cancel()
        try:
            while data and not self._refusal:
                room = limits.HEADER_BYTES - self._unparsed
                piece, data = data[:room], data[room:]
                self._unparsed += len(piece)
                try:
                    self.parser.feed_data(piece)
                except httptools.HttpParserUpgrade as upgrade:
                    data, self._plain_head = self._plain_head + piece[upgrade.args[0] :] + data, b""
                    self._unparsed = 0
                self._enforce(431, "header bytes", self._unparsed + 1, limits.HEADER_BYTES)
        except (httptools.HttpParserError, _Refused):
            if not self._refusal:
                self._refuse(400, "the request is not HTTP/1.1")

    def on_message_begin(self) -> None:
        self._enforce(429, "pipelined requests", self._unanswered + 1, limits.PIPELINED_REQUESTS)
        super().on_message_begin()
        self._receiving = True
        self._restart_clock()

    def on_url(self, url: bytes) -> None:
        super().on_url(url)
        self._enforce(414, "URL bytes", len(self.url), limits.URL_BYTES)

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        if len(self.headers) > limits.HEADERS:
            self._enforce(431, "headers", len(self.headers), limits.HEADERS)

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            # Such as Java's offer of HTTP/2. The parser would take the body for the new protocol.
            kept = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
            line = (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
            self._plain_head = b"%s %s HTTP/%s\r\n%s\r\n" % (*line, b"".join(kept))
            return
        super().on_headers_complete()
        self._answering.append(self.cycle)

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
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self._plain_head:
            return
        super().on_message_complete()
        self._unparsed = self._discarded = 0
        self._receiving, self._unanswered = False, self._unanswered + 1
        self._restart_clock()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._answering.popleft()
        self._chunks, self._unanswered = 0, self._unanswered - 1
        self._send_refusal()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._restart_clock()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._restart_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.forget()
