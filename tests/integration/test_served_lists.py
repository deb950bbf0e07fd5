"""A domain with lists, on the whole system in this process."""

import asyncio
import shutil

import pytest

from codriver import bootstrap
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.task import make_task
from codriver.domain.domain import BUILT_IN, SPEC_FILE, load_domain
from codriver.errors import BadInput
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.models.rules import RulePolicy
from codriver.settings import Settings
from codriver.v1.simulator_pb2 import SimulateRequest
from codriver.v1.teacher_pb2 import AnswerRequest, ListQuestionsRequest
from tests.integration.running import overrides
from tests.support import PATIENCE, essence


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(BUILT_IN, tmp_path / "domain")
    with (folder / SPEC_FILE).open("a") as spec:
        spec.write("lists: {item_cost: 0.25, longest: 5}\n")
    return folder


@pytest.fixture
def serve(tmp_path, folder):
    def run(use, **settings):
        async def served():
            where = {"data": tmp_path / "data", "http": ":0", "grpc": ":0", "domain": folder}
            async with bootstrap.serve(Settings(**where | settings), overrides()) as system:
                return await use(system)

        return asyncio.run(asyncio.wait_for(served(), PATIENCE))

    return run


def test_serving_gives_the_same_dialogues_and_rewards_as_training(serve, folder):
    task = make_task(load_domain(folder))
    training = TrainingLoop(task, RulePolicy(task), TrainingConfig(budget=60, seed=4))
    outcomes, direct = zip(*map(training.run_dialogue, range(25)), strict=True)
    assert any(reply.action == "present" for replies in direct for reply in replies)

    async def simulate(system):
        request = SimulateRequest(dialogues=25, callers=1, seed=4)
        calls = [call async for call in system.simulator.Simulate(request)]
        return calls, [system.store.replies(call.dialogue_id) for call in calls]

    calls, served = serve(
        simulate, budget=60, seed=4, fallback=False, lock_step=True, turn_deadline=PATIENCE
    )
    assert essence(served) == essence(direct)
    assert [call.reward for call in calls] == [outcome.reward for outcome in outcomes]


def test_a_person_teaches_a_list_and_the_caller_picks_by_position(serve):
    async def talk(system):
        dialogue = system.gateway.start()["dialogue_id"]
        await system.teacher.ListQuestions(ListQuestionsRequest())
        reply = asyncio.ensure_future(system.gateway.take_turn(dialogue, 1, CallerInput("cheap")))
        while not (waiting := await system.teacher.ListQuestions(ListQuestionsRequest())).questions:
            await asyncio.sleep(0.005)
        await system.teacher.Answer(AnswerRequest(dialogue_id=dialogue, turn=1, action="present"))
        shown = await reply
        picked = await system.gateway.take_turn(dialogue, 2, CallerInput("the second one"))
        return waiting.questions[0], shown, picked

    question, shown, picked = serve(talk, teacher="human", budget=1, ask="early")
    offers = [act for act in shown["acts"] if act["type"] == "offer"]
    assert len(offers) == 5 and f"2. {offers[1]['value']}" in shown["text"]
    assert shown["text"] in [choice.text for choice in question.choices]
    assert picked["acts"] == [offers[1]]


def test_a_data_folder_refuses_to_lose_its_lists(serve):
    async def status(system):
        return system.gateway.status()

    serve(status)
    with pytest.raises(BadInput, match="--data"):
        serve(status, domain=BUILT_IN)
