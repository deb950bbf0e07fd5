"""Serves the metrics to Prometheus."""

import asyncio

from prometheus_client import REGISTRY
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send


def metrics_app() -> ASGIApp:
    """A scrape reads the store and needs no token. So it runs off the loop, and one at a time."""
    alone = asyncio.Lock()

    async def scrape(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        encode, kind = choose_encoder(request.headers.get("accept", ""))
        names = request.query_params.getlist("name[]")
        registry = REGISTRY.restricted_registry(names) if names else REGISTRY
        async with alone:
            body = await asyncio.to_thread(encode, registry)
        await Response(body, media_type=kind)(scope, receive, send)

    return scrape
