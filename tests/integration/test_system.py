"""The design's guarantees, on the whole system in this process."""

import asyncio
import io
import threading
from collections import Counter
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
import pytest
import soundfile

from codriver.bot import make_pipeline
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import DialogueEnded, SystemSpoke
from codriver.errors import Expired, Unavailable
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.messaging.turn_client import TurnClient
from codriver.models.rules import RulePolicy
from codriver.teacher.model_teacher import ModelTeacher
from codriver.v1.learner_pb2 import SetPausedRequest
from tests.front_ends import outside_service
from tests.integration.running import begin, in_loop, logged, say, simulate, until
from tests.support import PATIENCE, essence


@pytest.mark.parametrize(
    ("strategy", "fallback", "dialogues"),
    [("eapc", False, 60), ("ca", False, 60), ("guided", False, 60), ("guided", True, 160)],
)
@in_loop
async def test_one_seed_gives_the_same_dialogues_as_direct_calls(
    start, restaurants, strategy, fallback, dialogues
):
    settings = {"strategy": strategy, "budget": 150, "seed": 4, "fallback": fallback}
    training = TrainingLoop(restaurants, RulePolicy(restaurants), TrainingConfig(**settings))
    direct = [training.run_dialogue(number)[1] for number in range(dialogues)]
    async with start(**settings, lock_step=True, ask=None) as system:
        calls = await simulate(system, dialogues, callers=1, seed=4)
        served = [system.store.replies(call.dialogue_id) for call in calls]

    assert essence(served) == essence(direct)
    assert {reply.chosen_by for replies in direct for reply in replies} >= {
        "student",
        "fallback" if fallback else "student",
    }


@pytest.mark.parametrize("strategy", ["eapc", "guided"])
@in_loop
async def test_no_caller_meets_the_student_before_it_has_earned_trust(start, strategy):
    async with start(budget=100, strategy=strategy, ask=None) as system:
        while not system.store.status().student_turns:
            await simulate(system, 50)
        calls = await simulate(system, 300)
        replies, spent = logged(system, SystemSpoke), system.store.status().budget_spent
    assert all(reply.proposal.trusted for reply in replies if reply.chosen_by == "student")
    assert [reply.chosen_by for reply in replies].index("student") >= 180
    assert Counter(reply.chosen_by for reply in replies)["teacher"] == spent
    assert 6 <= spent <= 100
    assert sum(call.success for call in calls) / len(calls) > 0.75


@in_loop
async def test_events_doubled_and_reordered_have_one_effect(start):
    async with start(budget=40) as system:
        publish_once, chance = system.bus.publish, Random(0)
        system.bus.publish = lambda events: publish_once(
            chance.sample([*events] * 2, 2 * len(events))
        )
        calls = await simulate(system, 20)
        turns = sum(call.turns for call in calls)
        await until(lambda: len(list(system.store.recall())) == turns + 20)
        replies = {reply.utterance[:2]: reply for reply in logged(system, SystemSpoke)}
        assert all(reply == replies[reply.utterance[:2]] for reply in logged(system, SystemSpoke))
        assert len(replies) == turns == len(system.learner.learner.memory)
        assert sum(bool(reply.teacher) for reply in replies.values()) == 40
        assert system.store.status().budget_spent == 40


@in_loop
async def test_the_same_turn_at_two_gateways_has_one_reply(start):
    async with start(budget=10) as system:
        other = TurnClient(
            make_pipeline(system.task), "", system.bus, system.store, system.settings
        )
        dialogue = begin(system)
        for turn in (1, 2, 3):
            here = say(system, dialogue, turn, "thai")
            there = asyncio.ensure_future(other.speak(dialogue, turn, CallerInput()))
            await here
            await until(lambda there=there: other.consumer.step() or there.done())
            assert (await there).text == here.result()["text"]
        assert [reply.utterance.turn for reply in system.store.replies(dialogue)] == [1, 2, 3]
        assert system.store.budget_left() == 7


@in_loop
async def test_a_turn_past_its_deadline_is_an_error_that_nobody_pays_for(start):
    async with start(budget=5) as system:
        dialogue, late, onward = begin(system), [], system.tracker.consumer.onward
        system.tracker.consumer.onward = late.extend
        with pytest.raises(Expired, match="send it again"):
            await system.turn_client.speak(dialogue, 1, CallerInput(), within=0.05)
        await until(lambda: late)
        system.tracker.consumer.onward = onward
        system.bus.publish(late)
        system.process.scheduler.run()
        assert (logged(system, SystemSpoke), system.store.budget_left()) == ([], 5)
        assert (await say(system, dialogue))["turn"] == 1


@in_loop
async def test_a_turn_that_is_not_transcribed_in_time_can_be_sent_again(start):
    soundfile.write(wav := io.BytesIO(), np.sin(np.arange(16_000)) / 2, 16_000, format="WAV")
    with outside_service() as endpoint:
        released = threading.Event()
        endpoint.answer = lambda _: released.wait(PATIENCE) and (200, {"text": "thai"})
        async with start(transcribe_url=endpoint.url, transcribe_model="theirs") as system:
            turn = partial(
                system.gateway.take_turn, begin(system), 1, CallerInput(audio=wav.getvalue())
            )
            system.gateway.settings = replace(system.settings, turn_deadline=0.2)
            with pytest.raises(Expired, match="not transcribed"):
                await turn()
            system.gateway.settings = system.settings
            released.set()
            assert (await turn())["user_text"] == "thai"


@in_loop
async def test_a_full_disk_is_an_explicit_error_and_service_resumes(start):
    async with start() as system:
        dialogues = [begin(system) for _ in range(60)]
        with system.bus.database as sql:
            pages = sql.execute("PRAGMA page_count").fetchone()[0]
            sql.execute(f"PRAGMA max_page_count = {pages + 6}")
        results = await asyncio.gather(*(say(system, d) for d in dialogues), return_exceptions=True)
        assert all(isinstance(result, Unavailable | Expired) for result in results)
        assert not system.process.scheduler.healthy
        with system.bus.database as sql:
            sql.execute("PRAGMA max_page_count = 1000000")
        await asyncio.gather(*(say(system, dialogue) for dialogue in dialogues))
        assert len(logged(system, SystemSpoke)) == 60 == system.store.status().budget_spent
        assert system.process.scheduler.healthy


@in_loop
async def test_abandoned_dialogues_expire_with_no_outcome(start):
    async with start(idle_timeout=0.2) as system:
        await say(system, dialogue := begin(system))
        [ending] = await until(lambda: logged(system, DialogueEnded))
        assert (ending.success, system.store.status().open_dialogues) == (None, 0)
        assert (await say(system, dialogue, 2))["ended"]


@in_loop
async def test_a_stopped_learner_and_a_broken_teacher_silence_nobody(start):
    async with start(budget=50) as system:
        await system.learner.SetPaused(SetPausedRequest(paused=True))
        system.teacher.chain.teachers = [ModelTeacher("broken", lambda turn: "nonsense")]
        calls = await simulate(system, 30)
        assert all(call.fallback_turns == call.turns for call in calls)
        status = system.store.status()
        assert (status.budget_left, status.budget_spent, status.policy_version) == (50, 0, 0)
