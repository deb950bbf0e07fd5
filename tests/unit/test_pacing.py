import time

import pytest

from codriver.dialogue.events import ActionProposed, BeliefUpdated
from codriver.teacher.pacing import Pacing
from tests.support import spoke


def turn(began=100.0, lasts=20, **proposed):
    reply = spoke(time=began, deadline=began + lasts)
    return ActionProposed(reply.utterance, reply.belief, reply.proposal._replace(**proposed))


def bought(pacing, turns):
    return sum(map(pacing.allows, turns))


@pytest.mark.parametrize("began", [0.0, 100.0, 1e12])
def test_one_version_buys_six_lessons_whatever_the_age_of_its_turns(began):
    assert bought(Pacing(), [turn(began)] * 50) == 6


def test_two_replicas_versions_in_turn_do_not_renew_each_other():
    assert bought(Pacing(), [turn(version=1), turn(version=2)] * 50) == 7


def test_behind_a_pin_lessons_go_on_after_some_were_undone():
    pacing = Pacing()
    assert [bought(pacing, [turn(lessons=count)] * 10) for count in (20, 10, 16)] == [6, 6, 6]


def test_a_lesson_that_was_not_given_does_not_count():
    bought(pacing := Pacing(), [turn()] * 10)
    pacing.give_back()
    assert bought(pacing, [turn()] * 10) == 1


def test_a_turn_waits_a_second_at_most_and_not_for_a_stopped_learner(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 5.0)
    bought(pacing := Pacing(), [turn()] * 6)
    assert [pacing.hold(turn(), now) for now in (101.1, 100.5)] == [False, True]
    monkeypatch.setattr(time, "monotonic", lambda: 6.1)
    assert not pacing.hold(turn(), 100.0) and len(pacing.release()) == 1


@pytest.mark.parametrize(("lasts", "longest"), [(20, 1.0), (2.5, 0.5)])
def test_a_turn_waits_for_under_a_fifth_of_its_time_and_is_released_once(
    monkeypatch, lasts, longest
):
    monkeypatch.setattr(time, "monotonic", lambda: 5.0)
    bought(pacing := Pacing(), [held := turn(lasts=lasts)] * 6)
    assert [pacing.hold(held, 100 + longest + off) for off in (0, -0.01)] == [False, True]
    assert [pacing.release(), pacing.release()] == [[BeliefUpdated(*held[:2])], []]


def test_giving_back_never_lets_a_version_buy_more_than_six():
    bought(pacing := Pacing(), [turn()])
    for _ in range(3):
        pacing.give_back()
    assert bought(pacing, [turn()] * 10) == 6


@pytest.mark.parametrize(("versions", "more"), [(64, 0), (65, 6)])
def test_only_the_last_64_versions_are_remembered(versions, more):
    bought(pacing := Pacing(), [turn(version=n) for n in range(versions) for _ in range(6)])
    assert bought(pacing, [turn(version=0)] * 10) == more
