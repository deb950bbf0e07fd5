"""Calls to an HTTP service that the user has configured."""

import logging
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from codriver import limits
from codriver.errors import BadInput, Unavailable, explain
from codriver.serving.http_client_errors import BACKOFF, message_in, retry_after_in, without_secrets
from codriver.serving.tls import client_context

log = logging.getLogger(__name__)
Answer = TypeVar("Answer", bound=BaseModel)
Parameters = dict[str, Any]
INVALID = (400, 422)  # The request itself is refused.
PASSING = (408, 409, 425, 429)  # These, like any 5xx, may pass with nothing changed.
UNPAID = "insufficient_quota"  # OpenAI's code for a 429 that waiting does not cure.
AZURE = "api-version"  # In the URL of an Azure deployment, which has its own header for keys.


class Refused(Unavailable):
    """The service answered with an error. What it `said` holds no secret, but is for the log."""

    def __init__(self, message: str, retry_after: float, status: int, said: str) -> None:
        super().__init__(message, retry_after)
        self.status, self.said = status, said


class Variants(NamedTuple):
    """Ways to ask for one thing, best first, since "compatible" APIs differ in what they take."""

    complaint: str  # A pattern. An error that matches it asks for the next way.
    ways: Sequence[Parameters]


def endpoint(base: str, path: str, flag: str) -> httpx.URL:
    """`base` may already end in `path`."""
    try:
        url = httpx.URL(base)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise BadInput(f"{flag}: give a URL that starts with http:// or https://")
    return url.copy_with(path=f"{url.path.rstrip('/').removesuffix(f'/{path}')}/{path}")


class HttpClient:
    """It follows no redirect and takes no proxy from the environment, so a key goes nowhere else.

    Its caller sets the deadline, with `asyncio.timeout`: httpx's own is for each read.
    """

    def __init__(self, name: str, url: httpx.URL, key: str | None = None) -> None:
        self._name, self._url = name, url
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if key and AZURE in url.params:
            headers["api-key"] = key
        self._client = httpx.AsyncClient(
            headers=headers, verify=client_context(), trust_env=False, timeout=None
        )
        in_query = (value for name, value in url.params.multi_items() if name != AZURE)
        self._secrets = [key or "", *in_query]
        if url.userinfo:  # httpx sends it as a Basic header.
            basic = b64encode(f"{url.username}:{url.password}".encode()).decode()
            self._secrets += [url.password or url.username, basic]
        self._taken: dict[str, int] = {}  # For each complaint, the way that last worked.

    async def ask(
        self, answer: type[Answer], request: Callable[[Parameters], Parameters], *variants: Variants
    ) -> Answer:
        """`request` makes httpx's arguments from one way of each of the variants."""
        at = {each.complaint: self._taken.get(each.complaint, 0) for each in variants}
        while True:
            chosen = {k: v for each in variants for k, v in each.ways[at[each.complaint]].items()}
            response, body = await self._post(request(chosen))
            if response.is_success:
                self._taken = at
                return self._parse(answer, body)
            said = message_in(body)
            refused = [
                complaint
                for complaint, ways in variants
                if at[complaint] + 1 < len(ways) and re.search(complaint, said, re.IGNORECASE)
            ]
            if response.status_code not in INVALID or not refused:
                raise self._refusal(response, said)
            log.info("%s is asked another way, since it said: %s", self._name, self.quote(said))
            at[refused[0]] += 1

    def quote(self, said: str) -> str:
        return without_secrets(said, self._secrets)

    async def _post(self, request: Parameters) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        try:
            async with self._client.stream("POST", self._url, **request) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > (limit := limits.OUTSIDE_ANSWER_BYTES):
                        problem = f"HTTP {response.status_code} with over {limit:,} bytes"
                        raise self._failure(f"answered {problem}", BACKOFF)
        except (httpx.HTTPError, OSError) as error:  # httpx lets some of TLS's errors through.
            raise self._failure(f"gave no answer ({self.quote(_cause(error))})", BACKOFF) from None
        return response, bytes(body)

    def _parse(self, answer: type[Answer], body: bytes) -> Answer:
        try:
            return answer.model_validate_json(body)
        except ValidationError as error:  # Some proxies send their errors with a 200.
            said = self.quote(f"{explain(error)}; it sent: {message_in(body)}")
            problem = "did not answer with the JSON that its API promises"
            raise self._failure(problem, 0.0, said) from None

    def _failure(self, problem: str, backoff: float, said: str = "") -> Unavailable:
        log.warning("%s %s%s", self._name, problem, said and f": {said}")
        return Unavailable(f"{self._name} {problem}", backoff)

    def _refusal(self, response: httpx.Response, said: str) -> Refused:
        status, said = response.status_code, self.quote(said)
        problem = f"{self._name} answered HTTP {status}"
        if response.is_redirect:
            said = self.quote(
                f"no redirect is followed; it names {response.headers.get('location')}"
            )
        log.warning("%s: %s", problem, said or "it gave no reason")
        if (status < 500 and status not in PASSING) or UNPAID in said:
            problem = f"codriver's owner must check its settings and its log: {problem}"
        return Refused(problem, retry_after_in(response.headers), status, said)


def _cause(error: BaseException) -> str:
    """httpx's own text may be empty, or say only that all attempts to connect failed."""
    link: BaseException | None = error
    while link and not (isinstance(link, OSError) and link.errno):
        grouped = link.exceptions[0] if isinstance(link, ExceptionGroup) else None
        link = grouped or link.__cause__ or link.__context__
    error = link or error
    return f"{type(error).__name__}: {error}"
