"""Simulated callers who ring over HTTP as a careful front end would, and note what they got."""

import http.client
import itertools
import json
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from codriver.dialogue.acts import Act, hypothesis_fields
from codriver.domain.domain import Domain
from codriver.simulator.caller import Caller

EXPLICIT = (429, 503, 504)
PATIENCE = 240.0  # Seconds for which a caller goes on trying one request.


class Callers:
    def __init__(
        self, domain: Domain, gateways: Sequence[str], token: str, count: int, deadline: float
    ) -> None:
        """A request that has neither a reply nor an error after `deadline` seconds is a fault."""
        self._domain, self._gateways, self._deadline = domain, gateways, deadline
        self._headers = {"Authorization": f"Bearer {token}"}
        self.replies: dict[tuple[str, int], str] = {}
        self.outcomes: dict[str, bool] = {}
        self.errors: Counter[str] = Counter()
        self.faults: list[str] = []
        self.latencies: list[float] = []
        self.last_served = [0.0] * count  # When each caller sent its last answered turn.
        self._numbers, self._stopping = itertools.count(), threading.Event()
        self._threads = [
            threading.Thread(target=self._keep_calling, args=[seat], daemon=True)
            for seat in range(count)
        ]

    def __enter__(self) -> "Callers":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _keep_calling(self, seat: int) -> None:
        lines = [http.client.HTTPConnection(at, timeout=self._deadline) for at in self._gateways]
        rota = itertools.islice(itertools.cycle(lines), seat, None)  # Each request goes elsewhere.
        try:
            while not self._stopping.is_set():
                caller = Caller(self._domain, f"caller-{next(self._numbers)}")
                reply, turn = self._post(rota, "", {}), 0
                dialogue = reply["dialogue_id"]
                while heard := caller.hear(tuple(Act(**act) for act in reply["acts"])):
                    turn, sent = turn + 1, time.time()
                    body = {"turn": turn, "hypotheses": hypothesis_fields(heard)}
                    reply = self._post(rota, f"/{dialogue}/turns", body)
                    self.replies[dialogue, turn], self.last_served[seat] = reply["text"], sent
                    self.latencies.append(time.time() - sent)
                    if reply["ended"]:
                        break
                self._post(rota, f"/{dialogue}/end", {"success": caller.success})
                self.outcomes[dialogue] = caller.success
        except RuntimeError as error:
            self.faults.append(str(error))
        for line in lines:
            line.close()

    def _post(self, rota: Any, path: str, body: dict[str, Any]) -> Any:
        give_up = time.monotonic() + PATIENCE
        while time.monotonic() < give_up:
            line = next(rota)
            try:
                line.request("POST", f"/v1/dialogues{path}", json.dumps(body), self._headers)
                response = line.getresponse()
                status, data = response.status, response.read()
            except TimeoutError as error:
                raise RuntimeError(f"{path} had neither a reply nor an error") from error
            except (OSError, http.client.HTTPException):
                line.close()
                self.errors["connection lost"] += 1
            else:
                if status == 200:
                    return json.loads(data)
                if status not in EXPLICIT or not json.loads(data)["error"]:
                    raise RuntimeError(f"{path} was answered with {status}: {data[:200]!r}")
                self.errors[f"HTTP {status}"] += 1
            time.sleep(0.1)
        raise RuntimeError(f"{path} was never served")
