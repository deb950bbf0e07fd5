"""Health is not green while learning has stopped, and callers are still served."""

import asyncio
import threading

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from codriver.learner import checkpoint
from codriver.serving import workers
from codriver.v1.learner_pb2 import SetPausedRequest
from tests.integration.running import begin, in_loop, say, until


async def get(system, path):
    headers = {"Authorization": f"Bearer {system.tokens.api_token}"}
    async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
        return await client.get(f"{system.listening.url}/{path}", headers=headers)


async def serving(system, name):
    async with grpc.aio.insecure_channel(system.listening.grpc) as channel:
        answer = await HealthStub(channel).Check(HealthCheckRequest(service=name))
    return answer.status == HealthCheckResponse.SERVING


async def assert_only_learning_has_stopped(system, cause):
    await until(lambda: cause in system.process.not_learning())
    health = await get(system, "healthz")
    assert health.status_code == 503 and cause in health.json()["error"]
    names = ("", "codriver.v1.LearnerService", "codriver.v1.GatewayService", "liveness")
    while [await serving(system, name) for name in names] != [False, False, True, True]:
        await asyncio.sleep(0.05)  # gRPC's health is worked out a few times a second.
    assert (await get(system, "readyz")).status_code == 200
    assert (await say(system, begin(system)))["text"]


@in_loop
async def test_a_learner_that_cannot_start_is_reported_once_and_buys_no_lessons(
    start, monkeypatch, caplog
):
    attempts = []
    monkeypatch.setattr(checkpoint, "resume", lambda *_: attempts.append(1) or {}["gone"])
    async with start(ask=None) as system:
        await assert_only_learning_has_stopped(system, "the learner fails with KeyError")
        await asyncio.gather(*(say(system, begin(system)) for _ in range(30)))
        await until(lambda: len(attempts) > 2)
        assert system.store.status().budget_spent == 6
        assert caplog.text.count("the learner failed") == 1
        monkeypatch.undo()
        await until(lambda: not system.process.not_learning())
        assert (await get(system, "healthz")).status_code == 200


@in_loop
async def test_a_learner_that_is_paused_braked_or_hung(start, monkeypatch):
    async with start() as system:
        await system.learning()
        await system.learner.SetPaused(SetPausedRequest(paused=True))
        await assert_only_learning_has_stopped(system, "paused")
        await system.learner.SetPaused(SetPausedRequest(paused=False))
        system.learner.learner.record.brake.applied = True
        await assert_only_learning_has_stopped(system, "the brake is on")
        system.learner.learner.record.brake.applied = False
        hung, released = threading.Event(), threading.Event()
        system.learner.learner.learn = lambda: hung.set() or released.wait(120)
        await until(hung.is_set)
        monkeypatch.setattr(workers, "LATE_AFTER", 0.3)
        await assert_only_learning_has_stopped(system, "the learner has not finished a step")
        released.set()


@pytest.mark.parametrize("success", [True, False])
@in_loop
async def test_status_shows_one_sided_outcomes_until_the_other_kind_comes(start, success):
    async with start(budget=0) as system:
        for count, outcome, shown in [
            (49, success, False),
            (1, success, True),
            (1, not success, False),
        ]:
            for _ in range(count):
                await say(system, dialogue := begin(system))
                system.turn_client.end(dialogue, outcome)
            assert (await get(system, "v1/status")).json()["one_sided"] is shown
