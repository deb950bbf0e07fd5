from codriver.storage.ports import Question
from tests.integration.ports.shorthand import lesson, proposed


def test_a_question_goes_to_one_free_teacher_and_ends_with_its_turn(new_store):
    store, capacity = new_store(*"abc"), {"ana": 1, "bo": 1}
    asked = [
        store.ask(proposed(name), at, capacity) for name, at in zip("abc", (9, 5, 7), strict=True)
    ]
    assert asked == ["ana", "bo", None]
    stale = store.questions()[1]
    assert store.ask(proposed("a"), 8.5, {"cy": 1, **capacity}) == "ana"
    store.drop_question(stale)
    assert store.questions() == [
        Question(proposed("b"), 5, "bo"),
        Question(proposed("a"), 8.5, "ana"),
    ]
    store.settle([lesson("a")], 2.0)
    store.end("b", None, 2.0)
    assert [store.ask(proposed(name), 9, capacity) for name in "abc"] == [None, None, "ana"]
    store.drop_question(*store.questions())
    assert store.questions() == []


def test_a_teacher_takes_as_many_questions_as_they_have_capacity_for(new_store):
    store, capacity = new_store(*"abcd"), {"away": 0, "ana": 2, "bo": 1}
    assert [store.ask(proposed(name), 9.0, capacity) for name in "abcd"] == [
        "ana",
        "ana",
        "bo",
        None,
    ]


def test_a_question_moves_on_if_its_teacher_has_no_capacity(store):
    store.ask(proposed("d"), 9.0, {"ana": 1})
    [anas] = store.questions()
    assert store.ask(proposed("d"), 9.0, {"bo": 1}) == "bo"
    store.drop_question(anas)
    assert store.questions() == [Question(proposed("d"), 9.0, "bo")]


def test_only_the_turn_that_waits_for_a_reply_can_be_asked(store):
    turns = [proposed("unknown"), proposed("d", 2)]
    assert [store.ask(turn, 9.0, {"ana": 5}) for turn in turns] == [None, None]
    assert (store.questions(), store.logged()) == ([], [])


def test_a_reply_drops_its_own_question_and_one_that_does_not_settle_drops_none(new_store):
    store = new_store("a", "b")
    for name in "ab":
        store.ask(proposed(name), 9.0, {"ana": 2})
    store.settle([lesson("a"), lesson("b", deadline=1.0)], 2.0)
    assert store.questions() == [Question(proposed("b"), 9.0, "ana")]
