"""No wrong clock stops learning."""

import time
from math import inf, nan

import pytest

from codriver.learner import learner as learner_module
from codriver.learner.learner import Record
from tests.learning import behind_fallback, hold, pass_the_brake

YEAR, NOW = 365 * 86_400.0, 1_800_000_000.0
LESSON = {"teacher": "t", "advice": "offer", "chosen_by": "teacher"}


@pytest.fixture
def wall(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: reading[0])
    return (reading := [NOW])


def brake(learner, at):
    number = 0
    while not learner.record.brake.applied:
        hold(learner, f"failed{(number := number + 1)}", False, time=at)
        assert number < 100


def assert_it_learns(learner, at):
    hold(learner, "later", True, time=at, **LESSON)
    learner.learn()
    assert learner.next_version().lessons == 1
    assert learner.memory._rows["later", 1] in learner.memory.ready()


@pytest.mark.parametrize("stamp", [NOW + YEAR, NOW + 3_600, 1e300, inf, nan])
def test_a_stamp_from_the_future_does_not_stretch_the_brake(hotels, wall, stamp):
    pass_the_brake(learner := behind_fallback(hotels), lambda number: NOW - 500 + number)
    hold(learner, "ahead", True, time=stamp)
    brake(learner, NOW)
    wall[0] += 1
    assert_it_learns(learner, wall[0])


@pytest.mark.parametrize("restart", [False, True])
def test_a_clock_that_was_ahead_and_is_put_right(hotels, wall, restart):
    wall[0] += YEAR
    pass_the_brake(learner := behind_fallback(hotels), lambda number: NOW - 500 + number)
    brake(learner, wall[0])
    wall[0] = NOW
    if restart:
        learner = behind_fallback(
            hotels, Record.model_validate_json(learner.record.model_dump_json())
        )
    hold(learner, "first", True, time=NOW)
    wall[0] += 1
    assert_it_learns(learner, wall[0])


@pytest.mark.parametrize("own", [False, True], ids=["another's clock", "its own"])
def test_a_memory_full_of_turns_from_next_year_takes_new_ones(hotels, wall, monkeypatch, own):
    monkeypatch.setattr(learner_module, "MEMORY", 20)
    learner, restarted = behind_fallback(hotels), behind_fallback(hotels)
    wall[0] += YEAR * own
    for number in range(20):
        for event in hold(learner, f"z{number}", number > 0, time=NOW + YEAR):
            restarted.recall(event)
    for each in (learner, restarted):
        wall[0] = NOW
        hold(each, "first", True, time=NOW)
        wall[0] += 1
        assert_it_learns(each, wall[0])


def test_while_clocks_agree_no_stamp_is_changed(hotels, wall):
    for stamp in (NOW - YEAR, NOW + 30, NOW):
        turn, ending = hold(behind_fallback(hotels), "d", True, time=stamp)
        assert turn.utterance.time == ending.time == stamp
