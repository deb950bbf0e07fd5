"""Shorthand for tests of the whole system in this process."""

import asyncio
import functools

from codriver.bootstrap import Overrides
from codriver.dialogue.caller_input import CallerInput
from codriver.learner.trainer import TrainerProcess, load_torch
from codriver.teacher import corrections
from codriver.v1.simulator_pb2 import SimulateRequest
from tests.support import PATIENCE


@functools.cache
def trainer():
    """It keeps nothing, and takes seconds to load torch."""
    (process := TrainerProcess()).run(lambda: None, load_torch)
    return process


def overrides(**objects):
    return Overrides(trainer=trainer(), **objects)


def correct(system, teacher, dialogue, turn, action, seconds=0.0, seen=None):
    reply = corrections.answered(system.inbox, dialogue, turn)
    corrections.correct(system.inbox, teacher, reply, action, seconds, seen)


def undo(system, teacher, dialogue, turn, seen=None):
    corrections.undo(
        system.inbox, teacher, corrections.answered(system.inbox, dialogue, turn), seen
    )


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), PATIENCE))

    return run


async def until(condition):
    while not (result := condition()):
        await asyncio.sleep(0.005)
    return result


async def run_out_of_time(system, dialogue, turn=1):
    """Once this turn is a question, the inbox's clock goes to its deadline and stays there."""
    question = await until(lambda: system.inbox.question(dialogue, turn))
    assert question.deadline < question.turn.utterance.deadline
    system.inbox.clock = lambda: question.deadline


async def simulate(system, dialogues, callers=8, seed=0):
    request = SimulateRequest(dialogues=dialogues, callers=callers, seed=seed)
    return [call async for call in system.simulator.Simulate(request)]


def say(system, dialogue, turn=1, text="cheap"):
    return asyncio.ensure_future(system.gateway.take_turn(dialogue, turn, CallerInput(text)))


def begin(system):
    return system.gateway.start()["dialogue_id"]


def logged(system, kind):
    return [event for event in system.bus.everything() if isinstance(event, kind)]
