from codriver.dialogue.events import DialogueEnded
from tests.integration.ports.shorthand import revised
from tests.support import spoke


def test_the_memory_holds_each_turn_once_and_keeps_lessons_until_they_are_undone(store):
    paid, old, new = spoke("a", 1, 1.0, teacher="t"), spoke("a", 2, 2.0), spoke("a", 3, 3.0)
    unknown, known = DialogueEnded("a", 3, 4.0, None), DialogueEnded("a", 3, 5.0, True, 1)
    store.remember([known, new, paid, old, new, unknown], horizon=3.0)
    assert list(store.recall()) == [paid, new, known]
    store.remember([revised(paid, ""), paid, corrected := revised(new, "t"), new], horizon=4.0)
    assert list(store.recall()) == [corrected, known]


def test_the_memory_is_in_order_of_time_then_dialogue_then_turn(store):
    assert list(store.recall()) == []
    events = [spoke("z", 1, 1.0), spoke("a", 2, 2.0), spoke("a", 10, 2.0), spoke("b", 1, 2.0)]
    store.remember(events[::-1], horizon=0.0)
    assert (list(store.recall()), store.logged()) == (events, [])
    store.remember([], horizon=2.0)
    assert list(store.recall()) == events[1:]


def test_notes_replace_all_that_were_there(store):
    store.save_notes({"a": b"1", "b": b"2"})
    store.save_notes({"b": b"\xff"})
    assert store.notes() == {"b": b"\xff"}
    store.save_notes({})
    assert store.notes() == {}
