import asyncio
from types import SimpleNamespace

import pytest

from codriver.messaging import batcher


@pytest.fixture
def rig(monkeypatch):
    """A batcher on a loop and a clock that move only when they are told to."""
    rig = SimpleNamespace(now=100.0, timers=[], sent=[])
    loop = SimpleNamespace(call_later=lambda *timer: rig.timers.append(timer))
    monkeypatch.setattr(asyncio, "get_running_loop", lambda: loop)
    monkeypatch.setattr(batcher, "time", SimpleNamespace(monotonic=lambda: rig.now))
    rig.batcher = batcher.Batcher(lambda batch: rig.sent.append([e for e, _ in batch]), 0.25, 2.0)
    rig.batcher.add("first", None, crowd=50)
    wait, flush = rig.timers.pop()
    assert wait == 0
    flush()
    return rig


@pytest.mark.parametrize(
    ("crowd", "since_last", "wait"), [(0, 0, 0), (4, 0, 1), (4, 0.5, 0.5), (4, 3, 0), (99, 0, 2)]
)
def test_a_batch_waits_by_how_many_other_turns_are_under_way(rig, crowd, since_last, wait):
    rig.now += since_last
    rig.batcher.add("turn", None, crowd)
    assert [timer[0] for timer in rig.timers] == [wait]


def test_turns_that_come_while_a_batch_waits_go_with_it(rig):
    for turn in "abc":
        rig.batcher.add(turn, None, crowd=4)
    [(_, flush)] = rig.timers
    flush()
    assert rig.sent == [["first"], ["a", "b", "c"]]
