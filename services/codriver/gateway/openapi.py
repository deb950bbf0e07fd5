"""The OpenAPI document, and a page of it that loads nothing else."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.responses import HTMLResponse

from codriver.dialogue.acts import Fields
from codriver.gateway.routing import HEADER, HEADER_OR_URL, NOBODY, Operation
from codriver.gateway.schema import Fault

SECURITY: dict[str, list[Fields]] = {
    NOBODY: [],
    HEADER: [{"bearer": []}],
    HEADER_OR_URL: [{"bearer": []}, {"url": []}],
}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Referrer-Policy": "no-referrer",  # Its address may hold the token.
}


def documentation(operations: Sequence[Operation]) -> list[Operation]:
    described = cache(lambda: document(operations))

    async def as_json() -> Fields:
        return described()

    async def as_page() -> HTMLResponse:
        return HTMLResponse(page(described()), headers=PAGE_HEADERS)

    return [
        Operation("GET", "/openapi.json", as_json, token=HEADER_OR_URL),
        Operation("GET", "/docs", as_page, token=HEADER_OR_URL),
    ]


def document(operations: Sequence[Operation]) -> Fields:
    used = [Fault, *(model for each in operations for model in (each.body, each.reply))]
    _, schemas = models_json_schema(
        [(model, "validation") for model in used if model and issubclass(model, BaseModel)],
        ref_template="#/components/schemas/{model}",
    )
    paths: dict[str, Fields] = {}
    for operation in sorted(operations, key=lambda each: each.path):
        paths.setdefault(operation.path, {})[operation.method.lower()] = _entry(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": "codriver's gateway", "version": version("codriver")},
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "url": {"type": "apiKey", "in": "query", "name": "token"},
            },
        },
    }


def _entry(operation: Operation) -> Fields:
    entry = {
        "operationId": operation.handle.__name__,
        "summary": operation.handle.__doc__,
        "security": SECURITY[operation.token],
        "parameters": [
            {
                "name": name,
                "in": "path",
                "required": True,
                "schema": {"type": "integer" if name == "turn" else "string"},
            }
            for name in re.findall(r"{(\w+)}", operation.path)
        ]
        + [{"name": name, "in": "query", "schema": {"type": "string"}} for name in operation.query],
        "responses": {
            "200": {"description": "The reply.", "content": _content(operation.reply)},
            "default": {"description": "An error.", "content": _content(Fault)},
        },
    }
    body = {"required": True, "content": _content(operation.body)}
    return entry | ({"requestBody": body} if operation.body else {})


def _content(model: type | None) -> Fields:
    if model is None:
        return {}
    if model is bytes:
        return {"audio/wav": {"schema": {"type": "string", "format": "binary"}}}
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}


def page(described: Fields) -> str:
    import jinja2

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("openapi.html").render(described)
