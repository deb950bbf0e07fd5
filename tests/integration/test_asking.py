"""Who is asked and who waits, on the whole system in this process."""

import asyncio
import time
from collections import Counter

import pytest

from codriver.dialogue.events import SystemSpoke
from codriver.errors import BadInput, NotFound
from codriver.storage import budget
from codriver.teacher import pacing
from codriver.v1.learner_pb2 import SetPausedRequest
from codriver.v1.teacher_pb2 import AnswerRequest, ListQuestionsRequest
from tests.integration.running import begin, in_loop, logged, run_out_of_time, say, simulate, until
from tests.support import PATIENCE


@in_loop
async def test_a_rush_of_callers_does_not_spend_the_budget_on_one_version(start, monkeypatch):
    async with start(ask="unsure", fallback=False, budget=60) as system:
        await until(lambda: system.learner.learner)
        with monkeypatch.context() as patch:  # However long a version takes.
            patch.setattr(pacing, "LONGEST_HOLD", PATIENCE)
            await simulate(system, 100, callers=32)
        paid = [reply.proposal.version for reply in logged(system, SystemSpoke) if reply.teacher]
        assert len({*paid}) >= 3

        budget.set_budget(system.store, 1_000)
        await system.learner.SetPaused(SetPausedRequest(paused=True))
        assert len(await simulate(system, 16, callers=16)) == 16  # No version comes; all go on.


async def question_for(system, dialogue):
    await system.teacher.ListQuestions(ListQuestionsRequest())
    reply = say(system, dialogue)
    await until(lambda: system.inbox.question(dialogue, 1))
    return reply


def answer(system, dialogue, action):
    return system.teacher.Answer(AnswerRequest(dialogue_id=dialogue, turn=1, action=action))


@in_loop
async def test_a_person_teaches_a_turn_while_other_dialogues_go_on(start):
    async with start(teacher="human", budget=5) as system:
        await say(system, nobody_there := begin(system))
        assert system.store.reply(nobody_there, 1).chosen_by == "fallback"

        reply = await question_for(system, dialogue := begin(system))
        assert (await say(system, begin(system), text="bye"))["ended"] and not reply.done()
        [question] = (await system.teacher.ListQuestions(ListQuestionsRequest())).questions
        assert question.choices[0].action == question.turn.proposal.action
        with pytest.raises(BadInput, match="not one of"):
            await answer(system, dialogue, "dance")
        for _ in range(2):
            assert (await answer(system, dialogue, "request_area")).budget_left == 4
        assert (await reply)["text"] in [choice.text for choice in question.choices]
        with pytest.raises(NotFound):
            await answer(system, dialogue, "offer")
        assert (system.store.reply(dialogue, 1).teacher, system.store.budget_left()) == ("human", 4)


@in_loop
async def test_a_slow_teacher_is_not_waited_for_or_paid(start):
    async with start(teacher="human", budget=5, teacher_wait=100) as system:
        reply = await question_for(system, dialogue := begin(system))
        assert system.inbox.question(dialogue, 1).deadline <= time.time() + 100
        await run_out_of_time(system, dialogue)
        await reply
        with pytest.raises(NotFound, match="nothing was charged"):
            await answer(system, dialogue, "offer")
        assert (system.store.reply(dialogue, 1).chosen_by, system.store.budget_left()) == (
            "fallback",
            5,
        )


@in_loop
async def test_a_caller_who_hangs_up_on_a_waiting_turn_costs_nothing(start):
    async with start(teacher="human", budget=5) as system:
        reply = await question_for(system, dialogue := begin(system))
        system.turn_client.end(dialogue, False)
        assert (await reply)["ended"] and system.store.questions() == []
        with pytest.raises(NotFound):
            await answer(system, dialogue, "offer")
        assert system.store.budget_left() == 5


@pytest.mark.parametrize("fallback", [True, False])
@in_loop
async def test_no_lessons_are_bought_ahead_of_the_learner_however_old_the_turns(start, fallback):
    async with start(ask="unsure", fallback=fallback) as system:
        await system.learner.SetPaused(SetPausedRequest(paused=True))
        system.inbox.clock = lambda: time.time() + 2  # As if each had been held up on its way.
        dialogues = [begin(system) for _ in range(20)]
        await asyncio.gather(*(say(system, dialogue) for dialogue in dialogues))
        chosen = Counter(reply.chosen_by for reply in logged(system, SystemSpoke))
        assert chosen["teacher"] == 6 and chosen.total() == 20
