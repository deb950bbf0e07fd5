import pytest

from codriver.dialogue.events import DialogueEnded, DialogueStarted
from codriver.errors import NotFound, Overloaded
from codriver.storage.ports import DialogueRecord, History, Settlement
from tests.integration.ports.shorthand import lesson
from tests.support import spoke


def test_a_dialogue_is_its_start_its_last_reply_and_its_ending(store):
    started = DialogueStarted("d", 0.0, "Hello")
    assert store.dialogue("d") == DialogueRecord(started, None, None, "")
    store.settle([Settlement(spoke()), Settlement(last := spoke(turn=2))], 2.0)
    assert store.dialogue("d") == DialogueRecord(started, last, None, "")
    assert store.end("d", True, 3.0) == (ending := DialogueEnded("d", 2, 3.0, True, 0))
    store.open(started._replace(text="Hello again"), most_open=100)
    assert (store.dialogue("d"), store.logged()) == (
        DialogueRecord(started, last, ending, ""),
        [ending],
    )
    with pytest.raises(NotFound, match="no dialogue 'unknown'"):
        store.dialogue("unknown")


def test_open_dialogues_are_limited_and_an_ending_makes_room(store):
    for _ in range(2):
        store.open(second := DialogueStarted("e", 0.0, ""), most_open=2)
    with pytest.raises(Overloaded, match="open dialogues: the limit of 2"):
        store.open(third := DialogueStarted("f", 0.0, ""), most_open=2)
    assert (store.status().dialogues, store.logged()) == (2, [second])
    ending = store.end("d", None, 1.0)
    store.open(third, most_open=2)
    assert (store.status().dialogues, store.logged()) == (3, [second, ending, third])


def test_open_dialogues_are_found_by_when_they_were_last_active(new_store):
    store = new_store(*"abcd")
    for dialogue, now in (("b", 10.0), ("c", 20.0), ("a", 30.0)):
        store.settle([Settlement(spoke(dialogue))], now)
    assert (store.live(9), store.live(2)) == ([*"acbd"], [*"ac"])
    assert (sorted(store.idle(20.0, 9)), len(store.idle(20.0, 1))) == ([*"bd"], 1)
    store.end("b", None, 15.0)
    assert (store.live(9), store.idle(20.0, 9)) == ([*"acd"], ["d"])


def test_a_dialogue_changes_hands_only_from_its_agent_and_while_it_is_open(store):
    assert [store.hand_over("d", "", agent) for agent in ("ana", "ana", "bo")] == [
        True,
        True,
        False,
    ]
    assert store.dialogue("d").agent == "ana"
    assert store.hand_over("d", "ana", "") and store.dialogue("d").agent == ""
    store.end("d", None, 4.0)
    assert not store.hand_over("d", "", "ana") and not store.hand_over("unknown", "", "ana")


def test_an_outcome_can_come_late_but_is_never_forgotten(store):
    last = store.answer(Settlement(spoke(ended=True)), 2.0)
    endings = [DialogueEnded("d", 1, 2.0, None, 0), DialogueEnded("d", 1, 3.0, True, 1)]
    assert store.dialogue("d").ending == endings[0]
    assert [store.end("d", told, 3.0) for told in (True, None, True)] == [endings[1]] * 3
    assert store.logged() == [last, *endings]
    assert store.end("d", False, 6.0).revision == 2
    assert (store.status().open_dialogues, store.status().success) == (0, 0)
    with pytest.raises(NotFound):
        store.end("unknown", True, 7.0)


def test_restored_dialogues_are_as_if_they_had_been_held(new_store):
    held, restored = new_store(*"abc"), new_store()
    held.settle([lesson("a", seconds=1.5), Settlement(spoke("a", 2)), lesson("b")], 1.0)
    held.end("a", True, 3.0)
    histories = [
        History(held.dialogue(d).started, held.replies(d), held.dialogue(d).ending) for d in "abc"
    ]
    restored.restore(histories * 2)
    assert (restored.status(), restored.logged()) == (held.status(), [])
    assert (restored.budget_left(), restored.status().teacher_seconds) == (3, 1.5)
    for name in "abc":
        assert restored.dialogue(name) == held.dialogue(name)
        assert restored.replies(name) == held.replies(name)
    assert (restored.live(9), restored.idle(1.0, 9)) == (["b", "c"], ["c"])
    assert restored.finished(0.0, 9) == held.finished(0.0, 9) != []
    assert restored.settle([going_on := lesson("b", 2)], 4.0) == [going_on.reply]
