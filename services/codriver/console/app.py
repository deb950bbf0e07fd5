"""The console's routes.

A page sends its login's key in a header, and there are no cookies. So the browser adds nothing to
a request that another site makes.
"""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from codriver.console.api import Console
from codriver.errors import Forbidden, Unauthorized
from codriver.gateway.routing import json_route
from codriver.storage.logins import OWNER, TEACHER, TESTER, Login

RANKS = (TESTER, TEACHER, OWNER)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
Call = Callable[[Login, Request], Awaitable[dict[str, Any]]]


def console_app(console: Console) -> ASGIApp:
    def route(method: str, path: str, least: str, call: Call) -> Any:
        async def signed_in(request: Request) -> dict[str, Any]:
            key = request.headers.get("authorization", "").removeprefix("Bearer ")
            if (login := console.logins.holder(key)) is None:
                raise Unauthorized("that key is not known, or has been revoked")
            if RANKS.index(login.role) < RANKS.index(least):
                raise Forbidden(f"a {login.role} cannot do that")
            return await call(login, request)

        return json_route(method, f"/api/{path}", signed_in)

    turn = "dialogues/{id}/turns/{turn}"
    app = Starlette(
        routes=[
            route("GET", "me", TESTER, console.me),
            route("POST", "chat", TESTER, console.start_chat),
            route("GET", "chat/{id}", TESTER, console.chat_so_far),
            route("POST", "chat/{id}/turns", TESTER, console.chat),
            route("POST", "chat/{id}/end", TESTER, console.end_chat),
            route("POST", "inbox", TEACHER, console.teach.wait_for_news),
            route("POST", "inbox/leave", TEACHER, console.teach.leave),
            route("POST", "inbox/pause", TEACHER, console.teach.pause),
            route("GET", "live", TEACHER, console.live),
            route("GET", "review", TEACHER, console.review),
            route("GET", "dashboard", TEACHER, console.dashboard),
            route("GET", "dialogues/{id}", TEACHER, console.transcript),
            route("POST", "dialogues/{id}/take-over", TEACHER, console.teach.take_over),
            route("POST", "dialogues/{id}/hand-back", TEACHER, console.teach.hand_back),
            route("POST", "dialogues/{id}/outcome", TEACHER, console.mark_outcome),
            route("POST", "dialogues/{id}/reviewed", TEACHER, console.mark_reviewed),
            route("GET", turn, TEACHER, console.turn),
            route("POST", f"{turn}/answer", TEACHER, console.teach.answer),
            route("POST", f"{turn}/correct", TEACHER, console.correct),
            route("POST", f"{turn}/undo", TEACHER, console.undo),
            route("POST", "budget", OWNER, console.top_up),
            route("POST", "pin", OWNER, console.pin),
            route("GET", "logins", OWNER, console.list_logins),
            route("POST", "logins", OWNER, console.add_login),
            route("POST", "logins/revoke", OWNER, console.revoke_login),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
    )

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-store" if "/api/" in scope["path"] else "no-cache"
                MutableHeaders(scope=message).update({**HEADERS, "Cache-Control": caching})
            await send(message)

        await app(scope, receive, sending)

    return with_headers
