"""An HTTP operation, described once: its route and its OpenAPI entry both come from this."""

from collections.abc import Awaitable, Callable
from math import ceil
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from codriver import limits
from codriver.errors import BadInput, CodriverError, Unavailable, explain
from codriver.serving.error_statuses import authorize, statuses_of

NOBODY, HEADER, HEADER_OR_URL = "nobody", "header", "header or URL"

Parsed = TypeVar("Parsed")


class Operation(NamedTuple):
    method: str
    path: str
    # Takes the body, if there is one, and the path's parameters by name. Gives JSON or a Response.
    # Its name and docstring go into the OpenAPI document.
    handle: Callable[..., Awaitable[object]]
    body: type[BaseModel] | type[bytes] | None = None  # bytes is a WAV file.
    reply: type[BaseModel] | None = None
    token: str = HEADER  # Where it may be.
    query: tuple[str, ...] = ()  # Optional parameters of the URL, which `handle` takes by name.


def route(operation: Operation, token: str) -> Route:
    handle, body = operation.handle, operation.body

    async def checked(request: Request) -> object:
        if operation.token != NOBODY:
            authorize(_credentials(request, operation.token), token)
        given = [await read_body(request, body)] if body else []
        query = {name: request.query_params.get(name, "") for name in operation.query}
        return await handle(*given, **request.path_params, **query)

    return json_route(operation.method, operation.path, checked)


def json_route(method: str, path: str, handle: Callable[[Request], Awaitable[object]]) -> Route:
    """What `handle` returns or raises becomes the response."""

    async def endpoint(request: Request) -> Response:
        try:
            result = await handle(request)
            if isinstance(result, Response):
                return result
            return Response(to_json(result), media_type="application/json")
        except CodriverError as error:
            status = statuses_of(error)[0]
            headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status)
            if isinstance(error, Unavailable) and error.retry_after:
                headers = {"Retry-After": str(ceil(error.retry_after))}
            return JSONResponse({"error": str(error)}, status, headers)

    return Route(path, endpoint, methods=[method])


async def no_such_route(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    message = f"{request.method} {request.scope['path'][:200]}: {error.detail}"
    return JSONResponse({"error": message}, error.status_code, error.headers)


def _credentials(request: Request, place: str) -> str:
    if place == HEADER_OR_URL and "token" in request.query_params:
        return f"Bearer {request.query_params['token']}"
    return request.headers.get("authorization", "")


async def read_body(request: Request, model: type[Parsed]) -> Parsed:
    name, limit = "message size in bytes", limits.MESSAGE_BYTES
    if model is bytes:
        name, limit = "audio bytes", limits.AUDIO_BYTES
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            limits.enforce(name, len(data), limit)
        parse: Any = getattr(model, "model_validate_json", None)
        if parse and len(data) > limits.JSON_VALUES:
            limits.enforce("JSON values", _values_in(data), limits.JSON_VALUES)
        return cast(Parsed, parse(data or b"{}") if parse else bytes(data))
    except ClientDisconnect as error:
        raise BadInput("the request was cut short") from error
    except ValidationError as error:
        raise BadInput(explain(error)) from error


def _values_in(json: bytearray) -> int:
    """Checking a value costs as much as reading a hundred letters, so they are counted first."""
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_texts = b"".join(unescaped.split(b'"')[::2])
    return 1 + sum(map(outside_texts.count, b",]}"))
