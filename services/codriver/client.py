"""A typed client for the gateway's HTTP API. examples/talk.py shows it at work."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from codriver.dialogue.acts import Act, Hypothesis, act_fields
from codriver.errors import CodriverError, Unavailable
from codriver.gateway import conversation
from codriver.gateway.schema import Ending, Fault, Reply, SessionEnding, Transcript, Welcome
from codriver.serving.error_statuses import STATUSES
from codriver.serving.http_client_errors import message_in, without_secrets
from codriver.serving.tls import client_context
from codriver.status import Status

__all__ = ["Act", "Client", "Dialogue", "Hypothesis", "Reply"]
Model = TypeVar("Model", bound=BaseModel)
ERRORS = {status: error for error, (status, _) in STATUSES.items()}


class Client(AbstractContextManager["Client"]):
    """Raises the errors of `codriver.errors`. `ca` is a PEM file to trust, for a private CA."""

    def __init__(self, url: str, token: str, timeout: float = 60.0, ca: str | None = None) -> None:
        self._token = token
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=timeout,
            verify=client_context(ca),
            trust_env=False,
        )

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def start(self, *, shadow: bool = False) -> "Dialogue":
        """With `shadow`, the dialogue's own `shadow` says whether your bot is to answer."""
        welcome = self.call(Welcome, "POST", "dialogues", json={"shadow": shadow})
        return Dialogue(self, welcome.dialogue_id, welcome.text, 0, welcome.shadow)

    def resume(self, dialogue_id: str) -> "Dialogue":
        found = Dialogue(self, dialogue_id, "", 0).transcript()
        return Dialogue(self, dialogue_id, found.turns[0].text, found.turns[-1].turn, found.shadow)

    def end_session(self, platform: str, session: str, success: bool | None) -> SessionEnding:
        body = {"platform": platform, "session": session, "success": success}
        return self.call(SessionEnding, "POST", "sessions/end", json=body)

    def status(self) -> Status:
        return self.call(Status, "GET", "status")

    def call(self, reply: type[Model], method: str, path: str, **request: Any) -> Model:
        try:
            response = self._http.request(method, f"/v1/{path}", **request)
            if response.is_success:
                return reply.model_validate_json(response.content)
            message = Fault.model_validate_json(response.content).error
        except httpx.HTTPError as error:
            raise Unavailable(f"no answer from {self._http.base_url}: {error}") from error
        except ValidationError as error:
            problem = f"HTTP {response.status_code} from {self._http.base_url}"
            said = without_secrets(message_in(response.content), [self._token])  # A proxy's, say.
            raise Unavailable(f"{problem} is not the gateway's answer: {said}") from error
        raise ERRORS.get(response.status_code, CodriverError)(message)


class Dialogue(conversation.Dialogue):
    def __init__(
        self, client: Client, id: str, welcome: str, turn: int, shadow: bool = False
    ) -> None:
        self.id, self.welcome, self.turn, self.shadow = id, welcome, turn, shadow
        self._client, self._path = client, f"dialogues/{quote(id, safe='')}"

    def report(self, text: str, acts: Iterable[Act], answer: str = "") -> Reply:
        """In a shadow dialogue: the caller's text, and the acts and words of your bot's answer."""
        return self._send(text=text, bot={"acts": act_fields(tuple(acts)), "text": answer})

    def say_audio(self, wav: bytes) -> Reply:
        path = f"turns/{self.turn + 1}/audio"
        return self._take(path, content=wav, headers={"Content-Type": "audio/wav"})

    def end(self, success: bool | None = None) -> Ending:
        return self._client.call(Ending, "POST", f"{self._path}/end", json={"success": success})

    def transcript(self) -> Transcript:
        return self._client.call(Transcript, "GET", self._path)

    def _send(self, **fields: object) -> Reply:
        return self._take("turns", json={"turn": self.turn + 1, **fields})

    def _take(self, path: str, **request: Any) -> Reply:
        reply = self._client.call(Reply, "POST", f"{self._path}/{path}", **request)
        self.turn = reply.turn
        return reply
