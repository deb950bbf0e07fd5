"""The gateway over HTTP."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from codriver import limits
from codriver.dialogue.acts import Act, Hypothesis
from codriver.dialogue.table import as_text
from codriver.errors import BadInput, CodriverError, Unavailable, explain
from codriver.gateway.gateway import Gateway
from codriver.runtime.faults import STATUSES, authorize
from codriver.runtime.wire import Fields


class Body(BaseModel):
    # A misspelt "succes" must not pass for an unknown outcome, nor "false" for true.
    model_config = ConfigDict(extra="forbid", strict=True)


class ActBody(Body):
    type: str
    slot: str | None = None
    value: Annotated[str, BeforeValidator(as_text)] = ""


class HypothesisBody(Body):
    score: float
    acts: list[ActBody] = []

    def plain(self) -> Hypothesis:
        return Hypothesis(self.score, tuple(Act(a.type, a.slot or "", a.value) for a in self.acts))


class TurnBody(Body):
    turn: int = Field(lt=2**32)
    text: str | None = None
    hypotheses: list[HypothesisBody] | None = None


class EndBody(Body):
    success: bool | None = None


Parsed = TypeVar("Parsed", bound=Body)


def http_app(gateway: Gateway, token: str, healthy: Callable[[], bool]) -> Starlette:
    async def start(request: Request) -> Fields:
        await _body(request, Body)
        return gateway.start()

    async def take_turn(request: Request) -> Fields:
        body = await _body(request, TurnBody)
        heard = None if body.hypotheses is None else [entry.plain() for entry in body.hypotheses]
        return await gateway.take_turn(request.path_params["id"], body.turn, body.text, heard)

    async def end(request: Request) -> Fields:
        return gateway.end(request.path_params["id"], (await _body(request, EndBody)).success)

    async def transcript(request: Request) -> Fields:
        return gateway.transcript(request.path_params["id"])

    async def status(request: Request) -> Fields:
        return gateway.status()

    async def health(request: Request) -> Fields:
        if not healthy():
            raise Unavailable("turns cannot be answered now")
        return {"status": "ok"}

    return Starlette(
        routes=[
            _route("POST", "/v1/dialogues/{id}/turns", take_turn, token),
            _route("POST", "/v1/dialogues", start, token),
            _route("POST", "/v1/dialogues/{id}/end", end, token),
            _route("GET", "/v1/dialogues/{id}", transcript, token),
            _route("GET", "/v1/status", status, token),
            _route("GET", "/healthz", health, None),
        ],
        exception_handlers={HTTPException: _no_such_route},
    )


def _route(
    method: str, path: str, handle: Callable[[Request], Awaitable[Fields]], token: str | None
) -> Route:
    async def endpoint(request: Request) -> JSONResponse:
        try:
            if token is not None:
                authorize(request.headers.get("authorization", ""), token)
            return JSONResponse(await handle(request))
        except CodriverError as error:
            status = STATUSES[type(error)][0]
            headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status)
            return JSONResponse({"error": str(error)}, status, headers)

    return Route(path, endpoint, methods=[method])


async def _no_such_route(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    message = f"{request.method} {request.scope['path'][:200]}: {error.detail}"
    return JSONResponse({"error": message}, error.status_code, error.headers)


async def _body(request: Request, model: type[Parsed]) -> Parsed:
    data = b""
    try:
        async for chunk in request.stream():
            data += chunk
            limits.enforce("message size in bytes", len(data), limits.MESSAGE_BYTES)
        return model.model_validate_json(data or b"{}")
    except ClientDisconnect as error:
        raise BadInput("the request was cut short") from error
    except ValidationError as error:
        raise BadInput(explain(error)) from error
