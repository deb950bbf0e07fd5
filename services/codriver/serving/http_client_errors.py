"""What an outside HTTP service says when it fails, in a form that is safe to repeat."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from pydantic_core import from_json

from codriver import limits

BACKOFF = 5.0  # Seconds to leave a service that has failed, unless it says how long.
LONGEST_BACKOFF = 300.0
PIECE = 8  # Characters of a secret that give a word away. OpenAI echoes a key's start and end.


def message_in(body: bytes) -> str:
    """The words of an error. A body in no maker's shape, such as a proxy's page, is kept whole."""
    with suppress(ValueError):
        if message := _message(from_json(body)):
            return message
    return body.decode(errors="replace")


def _message(part: object) -> str:
    match part:
        case str():
            return part
        case list():  # Gemini wraps its error in one.
            return "; ".join(filter(None, map(_message, part)))
        case {"loc": list(place), "msg": problem}:  # Mistral and vLLM, which add the input too.
            return f"{'.'.join(map(str, place))}: {problem}"
        case dict():
            inner = (_message(part.get(key)) for key in ("error", "message", "detail"))
            tags = (f"({k}: {part[k]})" for k in ("param", "code") if isinstance(part.get(k), str))
            return " ".join([next(filter(None, inner), ""), *tags]).strip()
    return ""


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """One line, within the limit, and with no word that holds a secret or a piece of one."""
    pieces = {
        spelling[at : at + PIECE]
        for secret in secrets
        for part in secret.split()
        for spelling in (part, quote(part, safe=""), json.dumps(part)[1:-1])
        for at in range(max(1, len(spelling) - PIECE + 1))
    }
    limit, line = limits.OUTSIDE_ERROR_CHARACTERS, ""
    for word in text.split(maxsplit=limit)[:limit]:
        word = "".join(filter(str.isprintable, word[: limit + PIECE]))
        line += " [secret]" if any(piece in word for piece in pieces) else f" {word}"
        if len(line) > limit + 1:
            return f"{line[1:limit]}…"
    return line[1:]


def retry_after_in(headers: Mapping[str, str]) -> float:
    """In seconds. `Retry-After` holds seconds or a date, and OpenAI and Azure add milliseconds."""
    for name, read in (
        ("retry-after-ms", lambda text: float(text) / 1_000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            if (seconds := read(headers[name])) >= 0:
                return float(min(seconds, LONGEST_BACKOFF))
    return BACKOFF
