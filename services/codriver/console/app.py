"""The console's routes.

A page sends its login's key in a header, and there are no cookies. So the browser adds nothing to
a request that another site makes.
"""

import inspect
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from pydantic import create_model
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from codriver.console.api import Console, chats_of
from codriver.dialogue.acts import Fields
from codriver.errors import Forbidden, NotFound, Unauthorized
from codriver.gateway.routing import json_route, read_body
from codriver.gateway.schema import Body
from codriver.storage.logins import OWNER, TEACHER, TESTER, Logins

RANKS = (TESTER, TEACHER, OWNER)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
Handler = Callable[..., Awaitable[Fields]]


def console_app(console: Console) -> ASGIApp:
    route, teach = partial(_route, console.logins), console.teach
    turn = "dialogues/{dialogue}/turns/{turn}"
    app = Starlette(
        routes=[
            route("GET", "me", TESTER, console.me),
            route("POST", "chat", TESTER, console.start_chat),
            route("GET", "chat/{chat}", TESTER, console.chat_so_far),
            route("POST", "chat/{chat}/turns", TESTER, console.chat),
            route("POST", "chat/{chat}/end", TESTER, console.end_chat),
            route("POST", "inbox", TEACHER, teach.wait_for_news),
            route("POST", "inbox/leave", TEACHER, teach.leave),
            route("POST", "inbox/pause", TEACHER, teach.pause),
            route("GET", "live", TEACHER, console.live),
            route("GET", "review", TEACHER, console.review),
            route("GET", "dashboard", TEACHER, console.dashboard),
            route("GET", "dialogues/{dialogue}", TEACHER, console.transcript),
            route("POST", "dialogues/{dialogue}/take-over", TEACHER, teach.take_over),
            route("POST", "dialogues/{dialogue}/hand-back", TEACHER, teach.hand_back),
            route("POST", "dialogues/{dialogue}/outcome", TEACHER, console.mark_outcome),
            route("POST", "dialogues/{dialogue}/reviewed", TEACHER, console.mark_reviewed),
            route("GET", turn, TEACHER, console.turn),
            route("POST", f"{turn}/answer", TEACHER, teach.answer),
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


def _route(logins: Logins, method: str, path: str, least: str, handle: Handler) -> Route:
    """A handler's parameters are the path's, `login`, `http`, and else the fields of its body."""
    parameters = inspect.signature(handle).parameters
    fields: Fields = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in parameters.items()
        if name not in ("login", "http") and f"{{{name}}}" not in path
    }
    body = create_model("Body", __base__=Body, **fields) if fields else None

    async def signed_in(request: Request) -> Fields:
        key = request.headers.get("authorization", "").removeprefix("Bearer ")
        if (login := logins.holder(key)) is None:
            raise Unauthorized("that key is not known, or has been revoked")
        if RANKS.index(login.role) < RANKS.index(least):
            raise Forbidden(f"a {login.role} cannot do that")
        given = {"login": login, "http": request, **request.path_params}
        if "chat" in given and not given["chat"].startswith(chats_of(login)):
            raise NotFound("that is not a chat of yours")
        if "turn" in given:  # Starlette's own `int` fails on more digits than Python will read.
            if not re.fullmatch("[0-9]{1,9}", given["turn"]):
                raise NotFound(f"there is no turn '{given['turn'][:20]}'")
            given["turn"] = int(given["turn"])
        if body:
            given.update(await read_body(request, body))
        return await handle(**{name: given[name] for name in parameters})

    return json_route(method, f"/api/{path}", signed_in)
