"""Simulated callers on the bus, placed over gRPC."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable
from itertools import islice

from codriver import limits
from codriver.dialogue.acts import WELCOME
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import FALLBACK, STUDENT, SystemSpoke
from codriver.domain.domain import Domain
from codriver.errors import Expired, Unavailable
from codriver.messaging.turn_client import TurnClient
from codriver.simulator.caller import Caller, call_name, call_series
from codriver.storage.ports import Store
from codriver.v1 import simulator_pb2 as pb


class SimulatorService:
    descriptor = pb.DESCRIPTOR.services_by_name["SimulatorService"]

    def __init__(
        self,
        domain: Domain,
        turn_client: TurnClient,
        store: Store,
        lock_step: float | None,
        learning: Callable[[], Awaitable[None]],
    ) -> None:
        """With `lock_step`, call number n waits that many seconds for policy version n."""
        self._domain, self._turn_client, self._store = domain, turn_client, store
        self._lock_step, self._learning = lock_step, learning
        self.stopping = False  # Or a long simulation would keep its process from stopping.

    async def Simulate(self, request: pb.SimulateRequest) -> AsyncGenerator[pb.SimulateResponse]:
        limits.enforce("callers", request.callers, limits.SIMULATED_CALLERS)
        await self._learning()  # Or a short run would be over before the learner had started.
        noise = not request.noiseless
        numbers = self._store.take_numbers(call_series(request.seed), request.dialogues)
        calls = (asyncio.create_task(self._call(request.seed, n, noise)) for n in numbers)
        talking = set(islice(calls, request.callers or 1))
        try:
            while talking:
                done, talking = await asyncio.wait(talking, return_when=asyncio.FIRST_COMPLETED)
                if self.stopping:
                    raise Unavailable("the system is stopping")
                talking.update(islice(calls, len(done)))
                for call in done:
                    yield call.result()
        finally:
            for call in talking:
                call.cancel()

    async def _call(self, seed: int, number: int, noise: bool) -> pb.SimulateResponse:
        give_up = time.monotonic() + (self._lock_step or 0.0)
        while self._lock_step and self._store.status().policy_version < number:
            if time.monotonic() > give_up:
                raise Expired(f"--lock-step: policy version {number} did not arrive")
            await asyncio.sleep(0.002)
        dialogue = call_name(seed, number)
        caller, outcome = Caller(self._domain, dialogue, noise), None
        replies: list[SystemSpoke] = []
        self._turn_client.start(dialogue, simulated=True)
        try:
            while (heard := caller.hear(replies[-1].acts if replies else WELCOME)) is not None:
                given = CallerInput(hypotheses=heard)
                reply = await self._turn_client.speak(dialogue, len(replies) + 1, given)
                if reply is None:
                    break
                replies.append(reply)
            else:
                outcome = caller.success
        finally:
            self._turn_client.end(dialogue, outcome)  # A call that was cut off has none.
        chosen = Counter(reply.chosen_by for reply in replies)
        return pb.SimulateResponse(
            dialogue_id=dialogue,
            success=caller.success,
            turns=caller.turns,
            reward=caller.reward,
            taught_turns=sum(bool(reply.teacher) for reply in replies),
            student_turns=chosen[STUDENT],
            fallback_turns=chosen[FALLBACK],
            policy_version=replies[-1].proposal.version if replies else 0,
            budget_left=self._store.budget_left(),
        )
