"""Errors that users see. Each message names its cause, and none needs a traceback."""

from __future__ import annotations

from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError


class CodriverError(Exception):
    """The root of every error that is reported as a message."""


class BadInput(CodriverError):
    """A file, flag or request is malformed."""


class TooLarge(BadInput):
    """It is past a stated limit of size."""


class Unauthorized(CodriverError):
    """The token is missing or wrong."""


class Forbidden(CodriverError):
    """The login is known, and its role does not allow this."""


class NotFound(CodriverError):
    """The dialogue or question does not exist."""


class OutOfOrder(CodriverError):
    """The request is well formed but does not fit the dialogue's state."""


class Overloaded(CodriverError):
    """A limit on load is reached. The same request can succeed later."""


class Expired(CodriverError):
    """The deadline passed before a reply was settled."""


class Unavailable(CodriverError):
    """Something that the request needs is down."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # Seconds for which it is better left alone.


def method_of(role: str, given: object, name: str) -> Any:
    """The method of a user's own object that its role needs."""
    if isinstance(given, type) or not callable(method := getattr(given, name, None)):
        raise BadInput(f"{role}: give an object with a method `{name}`, not {given!r:.60}")
    if iscoroutinefunction(method):
        raise BadInput(f"{role}: `{name}` must be a plain method, not an async one")
    return method


def field_path(location: tuple[int | str, ...]) -> str:
    """('turns', 2, 'score') reads as turns[2].score."""
    return "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in location).lstrip(".")


def explain(error: ValidationError) -> str:
    """The first problem that pydantic found, as 'field: problem'."""
    first = error.errors(include_url=False, include_input=False)[0]
    problem = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        problem = "unknown field"
    return f"{field_path(first['loc'])}: {problem}" if first["loc"] else problem
