"""Publishing, swapping and keeping policy versions, on the whole system in this process."""

import gc
import threading
import tracemalloc
from dataclasses import replace

import pytest

from codriver.dialogue.events import PolicyPublished
from codriver.errors import BadInput
from codriver.lab.evaluation import evaluate
from codriver.models import weights
from codriver.models.student import Student
from tests.integration.running import begin, in_loop, logged, say, simulate, until


def publish(system, student):
    """In the learner's place. A DQN's learner publishes nothing until it has a batch of turns."""
    system.store.publish(PolicyPublished(student.version, 1.0), weights.dump(student))


@in_loop
async def test_a_bad_version_is_refused_while_the_old_one_serves(
    start, restaurants, hotels, caplog
):
    async with start(strategy="eapc") as system:
        publish(system, replace(Student.untrained(restaurants, 1), version=1))
        await until(lambda: system.policy.policy.student.version == 1)
        publish(system, replace(Student.untrained(hotels, 1), version=2))
        await until(lambda: "refused policy version 2" in caplog.text)
        await say(system, dialogue := begin(system))
        assert system.store.reply(dialogue, 1).proposal.version == 1
    async with start(strategy="eapc") as system:
        assert system.policy.policy.student.version == 1
        await simulate(system, 40)
        await until(lambda: system.policy.policy.student.version > 2)


@in_loop
async def test_with_a_stalled_loader_the_old_weights_keep_answering(
    start, restaurants, monkeypatch
):
    stalled, released, load = threading.Event(), threading.Event(), weights.load
    monkeypatch.setattr(
        weights, "load", lambda *a: stalled.set() or (released.wait(60) and load(*a))
    )
    async with start(strategy="eapc") as system:
        await until(lambda: system.learner.learner)
        publish(system, replace(Student.untrained(restaurants, 1), version=1))
        await until(stalled.is_set)
        await say(system, dialogue := begin(system))
        assert system.store.reply(dialogue, 1).proposal.version == 0
        released.set()
        await until(lambda: system.policy.policy.student.version == 1)


@in_loop
async def test_memory_is_flat_over_500_swaps(start, restaurants):
    student = Student.untrained(restaurants, 1)

    async def swap(system, versions):
        for version in versions:
            publish(system, replace(student, version=version))
            await until(lambda version=version: system.policy.policy.student.version == version)
        gc.collect()
        students = sum(type(thing) is Student for thing in gc.get_objects())
        return students, tracemalloc.get_traced_memory()[0]

    async with start() as system:
        await system.learning()
        tracemalloc.start()
        try:
            before = await swap(system, range(1, 51))
            after = await swap(system, range(51, 551))
        finally:
            tracemalloc.stop()
    assert after[0] == before[0]
    assert after[1] - before[1] < 10 * len(weights.dump(student))


@in_loop
async def test_a_live_system_rolls_back_to_a_version_from_before_its_restart(start, caplog):
    async with start(ask=None, fallback=False) as system:
        await until(lambda: system.learner.learner)
        while system.learner.learner.record.brake.good is None:
            await simulate(system, 100, callers=2)
    async with start(ask=None, fallback=False) as system:
        learner = await until(lambda: system.learner.learner)
        assert learner.record.brake.good.version in learner.kept
        for _ in range(150):  # Poison: whatever is said, the call is reported as a failure.
            await say(system, dialogue := begin(system))
            await say(system, dialogue, 2, "italian")
            system.turn_client.end(dialogue, False)
        [restores] = await until(
            lambda: [e.restores for e in logged(system, PolicyPublished) if e.restores]
        )
        assert f"going back to policy version {restores}" in caplog.text


@in_loop
async def test_a_new_strategy_takes_over_the_paid_lessons(start, restaurants):
    async with start(strategy="eapc", budget=200) as system:
        await simulate(system, 40)
        await until(
            lambda: len(list(system.store.recall())) > 240 and system.store.status().policy_version
        )
    async with start(strategy="guided") as system:
        await until(lambda: system.policy.policy.student.scorer.architecture == "guided")
        assert evaluate(restaurants, system.policy.policy.student, 200, 0).success > 0.7


@in_loop
async def test_a_restart_keeps_what_was_spent_and_learned(start, hotels_folder):
    async with start(budget=30) as system:
        await simulate(system, 40)
        await until(lambda: system.store.status().policy_version)
    for budget, left in [(30, 0), (None, 0), (45, 15), (None, 15), (10, 0)]:
        async with start(budget=budget) as system:
            assert system.store.budget_left() == left
            assert system.policy.policy.student.version > 0
    with pytest.raises(BadInput, match="start a new --data folder"):
        async with start(domain=hotels_folder):
            pass
