"""The contract of runtime/store.py."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.events import ActionProposed, DialogueEnded, DialogueStarted
from codriver.errors import BadInput, NotFound, Overloaded
from codriver.runtime.embedded.database import Database
from codriver.runtime.embedded.store import SqliteStore
from codriver.runtime.store import KEPT_VERSIONS, Question, Settlement
from tests.support import spoke


def opened(store, *dialogues, budget=5):
    store.set_budget(budget)
    for dialogue in dialogues:
        store.open(DialogueStarted(dialogue, 0.0, "Hello"), most_open=100)
    return store


@pytest.fixture
def store(database):
    return opened(SqliteStore(database), "d")


def lesson(dialogue="d", turn=1, **fields):
    taught = spoke(dialogue, turn, teacher="t", chosen_by="teacher", **fields)
    return Settlement(taught, spoke(dialogue, turn, chosen_by="fallback", **fields))


def test_a_debit_whose_reply_was_lost_is_not_made_twice(store):
    first = store.settle([lesson(text="first")], 2.0)
    assert store.settle([lesson(text="again"), lesson(text="late")], 999.0) == first * 2
    assert (first[0].text, store.budget_left()) == ("first", 4)


def test_an_expired_attempt_is_free_and_a_retry_can_settle(store):
    assert store.expire(spoke().utterance) is None
    assert store.settle([lesson()], 2.0) == [None]
    assert store.settle([lesson(deadline=101.0)], 102.0) == [None]
    assert store.budget_left() == 5
    [reply] = store.settle([lesson(deadline=200.0)], 103.0)
    assert store.expire(spoke(deadline=200.0).utterance) == reply == store.dialogue("d").last


def test_nothing_settles_out_of_turn_or_after_the_end(store):
    assert store.settle([lesson(turn=2), lesson("unknown")], 2.0) == [None, None]
    store.end("d", None, 3.0)
    assert (store.settle([lesson()], 4.0), store.budget_left()) == ([None], 5)


def test_threads_racing_for_the_last_turns_of_the_budget(database):
    names = [f"d{number}" for number in range(40)]
    store = opened(SqliteStore(database), *names, budget=7)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda name: store.settle([lesson(name)], 2.0)[0], names * 2))
    assert replies[:40] == replies[40:]
    assert (sum(bool(reply.teacher) for reply in replies[:40]), store.budget_left()) == (7, 0)


steps = st.tuples(
    st.sampled_from(["teach", "teach", "answer", "expire", "end", "set"]),
    st.sampled_from("ab"),
    st.integers(1, 4),
)


@given(st.lists(steps, max_size=30))
def test_the_budget_is_exact_whatever_happens(tmp_path_factory, script):
    with closing(Database(tmp_path_factory.mktemp("store") / "db")) as database:
        store, total = opened(SqliteStore(database), "a", "b", budget=2), 2
        for step, dialogue, number in script:
            before = store.status()
            if step == "teach":
                store.settle([lesson(dialogue, number)], 2.0)
            elif step == "answer":
                store.settle([Settlement(spoke(dialogue, number, deadline=200.0))], 2.0)
            elif step == "expire":
                store.expire(spoke(dialogue, number).utterance)
            elif step == "end":
                store.end(dialogue, None, 2.0)
            else:
                store.set_budget(total := number)
            paid = sum(bool(reply.teacher) for name in "ab" for reply in store.replies(name))
            assert (
                store.status().budget_spent
                == paid
                <= before.budget_spent + min(1, before.budget_left)
            )
            assert store.budget_left() == max(0, total - paid)
            turns = [reply.utterance.turn for reply in store.replies(dialogue)]
            assert turns == list(range(1, len(turns) + 1))


def test_an_outcome_can_come_late_but_is_never_forgotten(store):
    store.settle([Settlement(spoke(ended=True))], 2.0)
    assert store.dialogue("d").ending == DialogueEnded("d", 1, 2.0, None, 0)
    assert store.end("d", True, 3.0) == DialogueEnded("d", 1, 3.0, True, 1)
    assert (
        store.end("d", None, 4.0)
        == store.end("d", True, 5.0)
        == DialogueEnded("d", 1, 3.0, True, 1)
    )
    assert store.end("d", False, 6.0).revision == 2
    assert (store.status().open_dialogues, store.status().success) == (0, 0)
    with pytest.raises(NotFound):
        store.end("unknown", True, 7.0)


def test_open_dialogues_are_limited_and_idle_ones_are_found(store):
    store.open(DialogueStarted("e", 0.0, ""), most_open=2)
    with pytest.raises(Overloaded, match="open dialogues: the limit of 2"):
        store.open(DialogueStarted("f", 0.0, ""), most_open=2)
    store.settle([lesson("e")], 50.0)
    assert store.idle(since=10.0) == ["d"]


def test_questions_are_listed_soonest_first(store):
    late, soon = (
        Question(ActionProposed(*spoke(name)[:3]), at) for name, at in (("a", 9), ("b", 5))
    )
    store.ask([late, soon, late])
    assert (store.questions(), store.question("a", 1)) == ([soon, late], late)
    store.drop_questions([soon.turn.utterance])
    assert store.questions() == [late]


def test_the_memory_holds_each_turn_once_and_keeps_paid_lessons(store):
    paid, old, new = spoke("a", 1, 1.0, teacher="t"), spoke("a", 2, 2.0), spoke("a", 3, 3.0)
    unknown, known = DialogueEnded("a", 3, 4.0, None), DialogueEnded("a", 3, 5.0, True, 1)
    store.remember([known, new, paid, old, new, unknown], horizon=3.0)
    assert list(store.recall()) == [paid, new, known]


def test_only_the_newest_weights_are_kept(store):
    for version in range(1, KEPT_VERSIONS + 3):
        store.save_weights(version, True, bytes([version]))
    assert [version for version, _ in store.weights()] == list(range(KEPT_VERSIONS + 2, 2, -1))
    assert list(store.weights(above=101)) == [(102, bytes([102]))]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "has format 2"), ("PRAGMA application_id = 1", "not a codriver")],
)
def test_another_format_is_refused_and_left_alone(database, statement, message):
    database.close()
    with closing(sqlite3.connect(database.path)) as other:
        other.execute(statement)
    before = database.path.read_bytes()
    with pytest.raises(BadInput, match=message):
        Database(database.path)
    assert database.path.read_bytes() == before
