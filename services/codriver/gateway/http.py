"""The gateway over HTTP."""

import asyncio
from collections.abc import Awaitable, Callable

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import Response

from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.errors import BadInput, Unavailable
from codriver.gateway import schema
from codriver.gateway.gateway import Gateway
from codriver.gateway.openapi import documentation
from codriver.gateway.platforms import PLATFORMS
from codriver.gateway.platforms.webhook import Webhook
from codriver.gateway.routing import HEADER, HEADER_OR_URL, NOBODY, Operation, no_such_route, route
from codriver.serving.health import HealthChecks
from codriver.status import Status


def http_app(gateway: Gateway, token: str, checks: HealthChecks) -> Starlette:
    webhooks = (_webhook(gateway, kind) for kind in PLATFORMS.values())
    operations = [*_api(gateway), *_health(checks), *webhooks]
    return Starlette(
        routes=[route(each, token) for each in (*operations, *documentation(operations))],
        exception_handlers={HTTPException: no_such_route},
    )


def _api(gateway: Gateway) -> list[Operation]:
    async def take_turn(body: schema.TurnBody, id: str) -> Fields:
        """Take a turn. Sending its number again returns the first reply."""
        return await gateway.take_turn(id, body.turn, body.plain())

    async def take_spoken_turn(audio: bytes, id: str, turn: str) -> Fields:
        """Take a turn from a WAV file. The gateway needs --whisper or --transcribe-url."""
        if not (turn.isascii() and turn.isdigit() and len(turn) < 10):
            raise BadInput(f"turn: '{turn[:40]}' is not a turn's number")
        return await gateway.take_turn(id, int(turn), CallerInput(audio=audio))

    async def start_dialogue(body: schema.StartBody) -> Fields:
        """Start a dialogue."""
        return gateway.start(shadow=body.shadow)

    async def end_dialogue(body: schema.EndBody, id: str) -> Fields:
        """End a dialogue, or report or correct its outcome later."""
        return await gateway.end(id, body.success)

    async def end_session(body: schema.EndSessionBody) -> Fields:
        """End the latest dialogue of a platform's session, or report its outcome later."""
        return await gateway.end_session(body.platform, body.session, body.success)

    async def get_dialogue(id: str) -> Fields:
        """Read a dialogue's transcript."""
        return await asyncio.to_thread(gateway.transcript, id)  # It may run to megabytes.

    async def get_status() -> Fields:
        """Read the budget, the policy's version and the counts of turns."""
        return gateway.status()

    one, sessions = "/v1/dialogues/{id}", "/v1/sessions/end"
    return [  # Routes are tried in order, so the busiest is first.
        Operation("POST", f"{one}/turns", take_turn, schema.TurnBody, schema.Reply),
        Operation("POST", "/v1/dialogues", start_dialogue, schema.StartBody, schema.Welcome),
        Operation("POST", f"{one}/turns/{{turn}}/audio", take_spoken_turn, bytes, schema.Reply),
        Operation("POST", f"{one}/end", end_dialogue, schema.EndBody, schema.Ending),
        Operation("POST", sessions, end_session, schema.EndSessionBody, schema.SessionEnding),
        Operation("GET", one, get_dialogue, None, schema.Transcript),
        Operation("GET", "/v1/status", get_status, None, Status),
    ]


def _health(checks: HealthChecks) -> list[Operation]:
    async def get_readiness() -> Fields:
        """200 while turns can be answered, and otherwise 503. A load balancer should ask this."""
        if not checks.answering():
            raise Unavailable("turns cannot be answered now")
        return {"status": "ok"}

    async def get_health() -> Fields:
        """200 while turns can be answered and are learned from, and otherwise 503."""
        ready = await get_readiness()
        if cause := checks.not_learning():
            raise Unavailable(f"turns are answered, but learning has stopped: {cause}")
        return ready

    return [
        Operation("GET", "/healthz", get_health, None, schema.Health, NOBODY),
        Operation("GET", "/readyz", get_readiness, None, schema.Health, NOBODY),
        *(_probe(kind, get_readiness) for kind in PLATFORMS.values() if kind.probe),
    ]


def _webhook(gateway: Gateway, kind: type[Webhook]) -> Operation:
    async def handle(call: Webhook, stream: str = "") -> object:
        answer = call.answer(await gateway.take_webhook(call))
        if stream.lower() == "true" and isinstance(answer, list):
            lines = b"".join(to_json(each, ensure_ascii=True) + b"\n" for each in answer)
            return Response(lines, media_type="text/event-stream")
        return answer

    handle.__name__, handle.__doc__ = f"take_{kind.platform}_turn", kind.__doc__
    token = HEADER_OR_URL if kind.token_in_url else HEADER
    query = ("stream",) if kind.streams else ()
    return Operation("POST", kind.path, handle, kind, kind.response, token, query)


def _probe(kind: type[Webhook], get_readiness: Callable[[], Awaitable[Fields]]) -> Operation:
    async def handle() -> Fields:
        """The same as /readyz, where this platform's clients look for it."""
        return await get_readiness()

    handle.__name__ = f"get_{kind.platform}_health"
    return Operation("GET", kind.probe, handle, None, schema.Health, NOBODY)
