"""The contract of storage/ports.py, on SQLite and on Redis."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.events import (
    ActionProposed,
    BudgetSet,
    DialogueEnded,
    DialogueStarted,
    PolicyPublished,
)
from codriver.errors import NotFound, OutOfOrder, Overloaded
from codriver.messaging import codec
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.storage import budget, pins, records
from codriver.storage.ports import History, Question, Settlement
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.store import RedisStore
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.store import SqliteStore
from codriver.storage.summaries import DialogueSummary, TurnSummary
from tests.support import spoke


@pytest.fixture(params=["sqlite", "redis"])
def new_store(request, tmp_path, closer, monkeypatch):
    """Its stores have `logged()`, which gives what they have logged since they were made."""
    numbers = itertools.count()
    monkeypatch.setattr(codec._decoded, "get", lambda data: None)  # So that all is really read.

    def new(*dialogues, total=5):
        if request.param == "sqlite":
            bus = EmbeddedBus(closer(Database(tmp_path / f"{next(numbers)}.db")))
            store, everything = SqliteStore(bus), lambda: list(bus.everything())
        else:
            keyspace, carried = request.getfixturevalue("keyspace")(), []
            store = RedisStore(keyspace)
            outbox = Outbox(keyspace, SimpleNamespace(publish=carried.extend))

            def everything():
                outbox.flush()
                return carried

        store.swap(records.DOMAIN, "", "set")
        budget.set_budget(store, total)
        for dialogue in dialogues:
            store.open(DialogueStarted(dialogue, 0.0, "Hello"), most_open=100)
        store.logged = lambda: everything()[1 + len(dialogues) :]
        return store

    return new


@pytest.fixture
def store(new_store):
    return new_store("d")


def lesson(dialogue="d", turn=1, **fields):
    taught = spoke(dialogue, turn, teacher="t", advice="offer", chosen_by="teacher", **fields)
    return Settlement(taught, spoke(dialogue, turn, chosen_by="fallback", **fields))


def revised(reply, teacher):
    return reply._replace(teacher=teacher, advice=teacher and "bye", revision=reply.revision + 1)


def proposed(dialogue, turn=1):
    return ActionProposed(*spoke(dialogue, turn)[:3])


def test_a_debit_whose_reply_was_lost_is_not_made_twice(store):
    first = store.settle([lesson(text="first")], 2.0)
    assert store.settle([lesson(text="again"), lesson(text="late")], 999.0) == first * 2
    assert (first[0].text, store.budget_left()) == ("first", 4)


def test_an_expired_attempt_is_free_and_a_retry_can_settle(store):
    deadline = 1_800_000_000.123456  # All of its digits count.
    assert store.expire(spoke(deadline=deadline).utterance) is None
    assert store.settle([lesson(deadline=deadline)], 2.0) == [None]
    assert store.settle([lesson(deadline=deadline + 1)], deadline + 2) == [None]
    assert store.budget_left() == 5
    [reply] = store.settle([lesson(deadline=deadline + 1e-6)], 3.0)
    assert store.expire(reply.utterance) == reply == store.dialogue("d").last


def test_nothing_settles_out_of_turn_or_after_the_end(store):
    assert store.settle([lesson(turn=2), lesson("unknown")], 2.0) == [None, None]
    store.end("d", None, 3.0)
    assert (store.settle([lesson()], 4.0), store.budget_left()) == ([None], 5)


def test_threads_racing_for_the_last_turns_of_the_budget(new_store):
    names = [f"d{number}" for number in range(40)]
    store = new_store(*names, total=7)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda name: store.settle([lesson(name)], 2.0)[0], names * 2))
    assert replies[:40] == replies[40:]
    assert (sum(bool(reply.teacher) for reply in replies[:40]), store.budget_left()) == (7, 0)


steps = st.tuples(
    st.sampled_from(["teach", "teach", "answer", "expire", "end", "set", "undo", "correct"]),
    st.sampled_from("ab"),
    st.integers(1, 4),
)


@given(st.lists(steps, max_size=30))
def test_the_budget_is_exact_whatever_happens(new_store, script):
    store, total = new_store("a", "b", total=2), 2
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
        elif step == "set":
            budget.set_budget(store, total := number)
        elif reply := store.reply(dialogue, number):
            with suppress(OutOfOrder):
                store.revise(reply, revised(reply, "" if step == "undo" else "t"), 3.0)
        paid = sum(bool(reply.teacher) for name in "ab" for reply in store.replies(name))
        assert (
            store.status().budget_spent == paid <= before.budget_spent + min(1, before.budget_left)
        )
        assert store.budget_left() == max(0, total - paid)
        turns = [reply.utterance.turn for reply in store.replies(dialogue)]
        assert turns == list(range(1, len(turns) + 1))


def test_a_revision_is_made_and_logged_once_and_a_stale_one_is_refused(store):
    [reply] = store.settle([lesson()], 2.0)
    for _ in range(2):
        store.revise(reply, undone := revised(reply, ""), 3.0)
    with pytest.raises(OutOfOrder, match="just changed"):
        store.revise(reply, revised(reply, "other"), 4.0)
    assert (store.logged(), store.reply("d", 1), store.budget_left()) == ([undone], undone, 5)
    budget.set_budget(store, 0)
    with pytest.raises(OutOfOrder, match="budget is spent"):
        store.revise(undone, revised(undone, "other"), 5.0)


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


def test_open_dialogues_are_limited_and_idle_ones_are_found(store):
    for _ in range(2):
        store.open(started := DialogueStarted("e", 0.0, ""), most_open=2)
    with pytest.raises(Overloaded, match="open dialogues: the limit of 2"):
        store.open(DialogueStarted("f", 0.0, ""), most_open=2)
    store.settle([lesson("e")], 50.0)
    assert (store.idle(10.0, 9), store.live(1), store.logged()) == (["d"], ["e"], [started])
    assert store.status().dialogues == 2


def test_only_its_agent_can_answer_a_dialogue_that_is_taken_over(store):
    assert store.hand_over("d", "", "ana") and not store.hand_over("d", "", "bo")
    assert store.settle([lesson(), Settlement(spoke(agent="bo"))], 2.0) == [None, None]
    assert store.answer(Settlement(spoke(agent="ana")), 2.0).agent == store.dialogue("d").agent
    assert store.hand_over("d", "ana", "") and store.settle([lesson(turn=2)], 3.0) != [None]
    store.end("d", None, 4.0)
    assert not store.hand_over("d", "", "ana")


def test_a_question_goes_to_one_free_teacher_and_ends_with_its_turn(new_store):
    store, seats = new_store(*"abc"), {"ana": 1, "bo": 1}
    asked = [
        store.ask(proposed(name), at, seats) for name, at in zip("abc", (9, 5, 7), strict=True)
    ]
    assert asked == ["ana", "bo", None]
    stale = store.questions()[1]
    assert store.ask(proposed("a"), 8.5, {"cy": 1, **seats}) == "ana"
    store.drop_question(stale)
    assert store.questions() == [
        Question(proposed("b"), 5, "bo"),
        Question(proposed("a"), 8.5, "ana"),
    ]
    store.settle([lesson("a")], 2.0)
    store.end("b", None, 2.0)
    assert [store.ask(proposed(name), 9, seats) for name in "abc"] == [None, None, "ana"]
    store.drop_question(*store.questions())
    assert store.questions() == []


def test_a_record_changes_only_from_what_it_was(store):
    assert store.swap("thing a", "", "1", event := BudgetSet(1, 1.0))
    assert store.swap("thing a", "", "1", event) and not store.swap("thing a", "", "2", event)
    assert store.swap("thing %", "", "2") and store.swap("thing a", "1", "")
    assert (store.records("thing "), store.logged()) == ({"thing %": "2"}, [event])


def test_any_budget_setting_keeps_the_top_ups(store):
    lefts = []
    for setting in (10, 10, None, 4):
        budget.start_budget(store, setting)
        lefts.append(store.budget_left())
        budget.top_up(store, 1)
    assert lefts == [10, 11, 12, 7]


def test_a_top_up_that_names_what_was_seen_is_added_once(store):
    before, seen = store.budget_left(), budget.topped_up(store)
    with ThreadPoolExecutor(4) as replicas:
        list(replicas.map(lambda _: budget.top_up(store, 100, seen), range(8)))
    with pytest.raises(OutOfOrder, match="topped up meanwhile"):
        budget.top_up(store, 7, seen)
    assert store.budget_left() == before + 100 and len(store.logged()) == 1
    budget.top_up(store, 100, budget.topped_up(store))
    assert store.budget_left() == before + 200


def test_restored_dialogues_are_as_if_they_had_been_held(new_store):
    held, restored = new_store("a", "b"), new_store()
    held.settle([lesson("a", seconds=1.5), Settlement(spoke("a", 2)), lesson("b")], 1.0)
    held.end("a", True, 3.0)
    histories = [
        History(held.dialogue(d).started, held.replies(d), held.dialogue(d).ending) for d in "ab"
    ]
    restored.restore(histories * 2)
    for store in (held, restored):
        [digest] = store.finished(0.0, 10)
        turns = [TurnSummary("student", 0, 0.0, None), TurnSummary("teacher", 0, 0.0, True)]
        assert digest._replace(turns=sorted(digest.turns)) == DialogueSummary(
            "a", 0.0, 3.0, True, False, turns
        )
        assert store.finished(3.0, 10) == []
        for dialogue in "ab":
            store.mark_reviewed(dialogue, 4.0)
        assert store.finished(3.0, 10) == [digest._replace(changed=4.0, reviewed=True)]
    assert (restored.status(), restored.logged()) == (held.status(), [])
    assert [restored.dialogue(d) for d in "ab"] == [held.dialogue(d) for d in "ab"]
    assert restored.status().teacher_seconds == 1.5


def test_the_memory_holds_each_turn_once_and_keeps_lessons_until_they_are_undone(store):
    paid, old, new = spoke("a", 1, 1.0, teacher="t"), spoke("a", 2, 2.0), spoke("a", 3, 3.0)
    unknown, known = DialogueEnded("a", 3, 4.0, None), DialogueEnded("a", 3, 5.0, True, 1)
    store.remember([known, new, paid, old, new, unknown], horizon=3.0)
    assert list(store.recall()) == [paid, new, known]
    store.remember([revised(paid, ""), paid, corrected := revised(new, "t"), new], horizon=4.0)
    assert list(store.recall()) == [corrected, known]


def test_old_versions_thin_out_but_a_pinned_one_stays(store):
    for version in range(1, 201):
        store.publish(PolicyPublished(version, 1.0, trusted=version == 3), bytes([version]))
        if version == 3:
            pins.pin(store, 3)
    kept = [published.version for published in store.versions()]
    assert kept[:16] == list(range(200, 184, -1)) and kept[-3:] == [32, 16, 3] and len(kept) < 50
    assert kept == [version for version, _ in store.weights()]
    assert list(store.weights(above=197, up_to=198)) == [(198, bytes([198]))]
    assert store.status()[2:5] == (3, True, True)
    with pytest.raises(NotFound, match="version 5 is not kept"):
        pins.pin(store, 5)
    pins.pin(store, 0)
    assert store.status()[2:5] == (200, False, False)


def test_notes_replace_each_other_and_numbers_are_given_out_once(store):
    store.save_notes({"a": b"1", "b": b"2"})
    store.save_notes({"b": b"\xff"})
    assert store.notes() == {"b": b"\xff"}
    assert [store.take_numbers(s, 2) for s in "xxy"] == [range(2), range(2, 4), range(2)]


def test_success_is_of_the_last_100_outcomes_and_one_sidedness_of_the_last_200(store):
    verdicts = []
    for number in range(210):
        store.open(DialogueStarted(f"o{number}", 1.0, ""), 1_000)
        store.settle([Settlement(spoke(f"o{number}"))], 1.0)
        store.end(f"o{number}", number >= 10, 2.0 + number)
        verdicts.append(store.status()[-2:])
    assert (verdicts[99], verdicts[109], verdicts[209]) == ((0.9, False), (1, False), (1, True))
    for number in range(10):  # Callers who hang up at the greeting teach nothing.
        store.open(DialogueStarted(f"silent{number}", 1.0, ""), 1_000)
        store.end(f"silent{number}", False, 300.0 + number)
    assert store.status()[-2:] == (0.9, True)
