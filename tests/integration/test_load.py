"""Past capacity and on a long log, on the whole system in this process."""

import asyncio
import threading
import time
from operator import length_hint
from types import SimpleNamespace

import pytest

from codriver import limits
from codriver.dialogue.events import DialogueStarted, SystemSpoke, UserSpoke
from codriver.errors import Overloaded
from codriver.messaging.embedded.bus import STRIDE
from codriver.messaging.turn_client import SWEPT_AT_ONCE
from codriver.serving.workers import Worker
from codriver.settings import SERVICES
from tests.integration import running
from tests.integration.running import begin, in_loop, say, simulate, until


@in_loop
async def test_under_load_every_caller_gets_a_reply_or_a_named_error(start, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_TURNS", 300)
    async with start(max_open_dialogues=400) as system:
        dialogues = [begin(system) for _ in range(400)]
        with pytest.raises(Overloaded, match="open dialogues"):
            begin(system)
        results = await asyncio.gather(*(say(system, d) for d in dialogues), return_exceptions=True)
        assert all(result["text"] and result["acts"] for result in results[:300])
        assert all("waiting turns" in str(result) for result in results[300:])
        assert (await say(system, dialogues[-1]))["text"]


@in_loop
async def test_past_capacity_new_dialogues_are_refused_and_open_ones_finish(start, monkeypatch):
    monkeypatch.setattr(limits, "BUSY_TURNS", 10)
    async with start() as system:
        dialogues = [begin(system) for _ in range(15)]
        turns = [say(system, dialogue, text="bye") for dialogue in dialogues]
        await asyncio.sleep(0)
        with pytest.raises(Overloaded, match="busy: 10 turns are waiting"):
            begin(system)
        assert all(reply["ended"] for reply in await asyncio.gather(*turns))
        assert begin(system)


@in_loop
async def test_callers_whose_welcome_waits_for_the_disk_count_as_busy(start, monkeypatch):
    async def ring():
        dialogue = begin(system)
        await system.process.commits.wait()
        return dialogue

    monkeypatch.setattr(limits, "BUSY_TURNS", 10)
    async with start() as system:
        results = await asyncio.gather(*(ring() for _ in range(200)), return_exceptions=True)
        refused = sum(isinstance(result, Overloaded) for result in results)
        assert 0 < refused <= 190 and await ring()


@in_loop
async def test_a_restart_has_only_the_end_of_the_log_to_read(start):
    async with start(budget=0) as system:
        while system.bus.head() < 4 * STRIDE:
            await simulate(system, 50)
        system.process.scheduler.run()
        behind = [system.bus.head() - system.bus.cursor(name) for name in SERVICES[1:4]]
    assert max(behind) <= STRIDE


@in_loop
async def test_a_turn_is_logged_as_it_came_and_as_it_was_answered(start):
    async with start() as system:
        await say(system, begin(system))
        kinds = [type(event) for event in system.bus.everything() if hasattr(event, "utterance")]
    assert kinds == [UserSpoke, SystemSpoke]


@in_loop
async def test_a_step_forward_of_the_clock_ends_no_dialogue_before_its_time(start, monkeypatch):
    async with start(idle_timeout=600) as system:
        client, dialogue = system.turn_client, begin(system)
        client._clock = lambda: time.time() + 7_200
        for _ in range(2):
            client._end_abandoned()
        assert system.store.live(10) == [dialogue]
        later = SimpleNamespace(monotonic=lambda: time.monotonic() + 601)
        monkeypatch.setattr("codriver.messaging.turn_client.time", later)
        client._end_abandoned()
        assert system.store.live(10) == []


@in_loop
async def test_many_abandoned_dialogues_all_expire_without_a_pause_between(start):
    async with start(idle_timeout=600) as system:
        for number in range(3 * SWEPT_AT_ONCE):
            system.store.open(DialogueStarted(f"d{number}", 1.0, ""), 1_000)
        recent = begin(system)
        sweeps = [system.turn_client._end_abandoned() for _ in range(4)]
        assert system.store.live(10) == [recent] and sweeps[-1] is False

    steps = iter([True, True, False])
    (worker := Worker("sweeper", lambda: next(steps), pause=600)).start()
    await until(lambda: not length_hint(steps))
    worker.stop()


@in_loop
async def test_turns_are_taken_in_while_the_trainer_works(start, monkeypatch):
    def run(meanwhile, steps, *given):
        while given and not released.wait(0.01):
            meanwhile()
        return steps(*given)

    released = threading.Event()
    monkeypatch.setattr(running, "trainer", lambda: SimpleNamespace(run=run))
    async with start() as system:
        await system.learning()
        for count in range(1, 4):
            await say(system, begin(system))
            await until(lambda count=count: len(system.learner.learner.memory) == count)
        assert system.store.status().policy_version == 0
        released.set()
        await until(lambda: system.policy.policy.student.lessons == 3)
