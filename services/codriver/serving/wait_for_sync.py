"""Holds each response back until all that it may tell of is on the disk.

Doing this for whole servers also covers a retry, a transcript, and any route that is added later.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from codriver.errors import Unavailable
from codriver.serving.error_statuses import statuses_of
from codriver.serving.grpc_server import Service

Synced = Callable[[], Awaitable[None]]


def http_after_sync(app: ASGIApp, synced: Synced) -> ASGIApp:
    async def held(scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def sending(message: Message) -> None:
            nonlocal refused
            if message["type"] == "http.response.start":
                try:
                    await synced()
                except Unavailable as error:
                    refused = True
                    refusal = JSONResponse({"error": str(error)}, statuses_of(error)[0])
                    await refusal(scope, receive, send)
            if not refused:
                await send(message)

        await app(scope, receive, sending)

    return held


def grpc_after_sync(service: Service, synced: Synced) -> Service:
    async def unary(call: Callable[[Any], Any], request: Any) -> Any:
        response = await call(request)
        await synced()
        return response

    async def streaming(call: Callable[[Any], Any], request: Any) -> AsyncGenerator[Any]:
        async with aclosing(call(request)) as responses:
            async for response in responses:
                await synced()
                yield response
        await synced()  # The end of a stream acknowledges its outcome.

    methods = {
        m.name: partial(streaming if m.server_streaming else unary, getattr(service, m.name))
        for m in service.descriptor.methods
    }
    return cast(Service, SimpleNamespace(descriptor=service.descriptor, **methods))
