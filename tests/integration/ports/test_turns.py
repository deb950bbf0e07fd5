from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.events import DialogueEnded
from codriver.errors import OutOfOrder
from codriver.storage import budget
from codriver.storage.ports import Settlement
from tests.integration.ports.shorthand import lesson, revised
from tests.support import spoke


def test_each_turn_has_its_reply_and_settling_logs_nothing(new_store):
    store = new_store("d", "e")
    assert (store.reply("d", 1), store.replies("d"), store.settle([], 2.0)) == (None, [], [])
    batch = [lesson(), Settlement(spoke("e")), Settlement(spoke(turn=2))]
    first, other, second = (settlement.reply for settlement in batch)
    assert store.settle(batch, 2.0) == [first, other, second]
    assert [store.reply("d", turn) for turn in (1, 2, 3)] == [first, second, None]
    assert (store.replies("d"), store.replies("e")) == ([first, second], [other])
    assert (store.reply("unknown", 1), store.replies("unknown")) == (None, [])
    assert (store.budget_left(), store.logged()) == (4, [])


def test_a_debit_whose_reply_was_lost_is_not_made_twice(store):
    first = store.settle([lesson(text="first")], 2.0)
    assert store.settle([lesson(text="again"), lesson(text="late")], 999.0) == first * 2
    assert (first[0].text, store.budget_left()) == ("first", 4)


def test_a_lesson_that_cannot_be_paid_for_gives_way_to_its_stand_in(new_store):
    store, batch = new_store("d", total=1), [lesson(), lesson(turn=2), Settlement(spoke(turn=3))]
    given = [batch[0].reply, batch[1].if_unpaid, batch[2].reply]
    assert store.settle(batch, 2.0) == store.replies("d") == given
    budget.set_budget(store, 0)  # Now more is spent than it has.
    assert store.settle([fourth := lesson(turn=4)], 2.0) == [fourth.if_unpaid]
    assert (store.budget_left(), store.status().budget_spent) == (0, 1)


def test_a_goodbye_ends_its_dialogue_only_if_it_is_the_reply_that_is_given(new_store):
    store = new_store("d", "e", total=1)
    goodbyes = [Settlement(spoke(name, teacher="t", ended=True), spoke(name)) for name in "de"]
    store.settle(goodbyes, 2.0)
    assert [store.dialogue(name).ending for name in "de"] == [
        DialogueEnded("d", 1, 2.0, None),
        None,
    ]
    assert (store.live(9), store.status().open_dialogues, store.logged()) == (["e"], 1, [])
    assert [summary[:4] for summary in store.finished(0.0, 9)] == [("d", 0.0, 2.0, None)]


def test_nothing_settles_out_of_turn_or_after_the_end(store):
    assert store.settle([lesson(turn=2), lesson("unknown")], 2.0) == [None, None]
    store.end("d", None, 3.0)
    assert (store.settle([lesson()], 4.0), store.budget_left()) == ([None], 5)


def test_an_attempt_settles_only_before_its_deadline(store):
    attempt = lesson(deadline=10.0)
    assert [store.settle([attempt], now) for now in (10.0, 9.99)] == [[None], [attempt.reply]]


def test_only_its_agent_can_answer_a_dialogue_that_is_taken_over(store):
    assert store.answer(Settlement(agents := spoke(agent="ana")), 2.0) is None
    store.hand_over("d", "", "ana")
    assert store.settle([lesson(), Settlement(spoke(agent="bo"))], 2.0) == [None, None]
    assert (store.answer(Settlement(agents), 2.0), store.budget_left()) == (agents, 5)
    store.hand_over("d", "ana", "")
    assert store.settle([second := lesson(turn=2)], 3.0) == [second.reply]


def test_an_answer_is_logged_once_as_it_was_given(new_store):
    store, first, second = new_store("d", total=1), lesson(), lesson(turn=2)
    assert store.answer(first, 100.0) is None
    answers = [store.answer(each, 2.0) for each in (first, lesson(text="again"), second)]
    assert answers == [first.reply, first.reply, second.if_unpaid]
    assert store.logged() == [first.reply, second.if_unpaid]


def test_an_expired_attempt_is_free_and_a_retry_can_settle(store):
    deadline = 1_800_000_000.123456  # All of its digits count.
    assert store.expire(spoke(deadline=deadline).utterance) is None
    assert store.settle([lesson(deadline=deadline)], 2.0) == [None]
    assert store.settle([lesson(deadline=deadline + 1)], deadline + 2) == [None]
    assert store.budget_left() == 5
    [reply] = store.settle([lesson(deadline=deadline + 1e-6)], 3.0)
    assert store.expire(reply.utterance) == reply == store.dialogue("d").last


def test_an_earlier_attempt_that_expires_late_does_not_revive_a_later_one(store):
    for deadline in (20.0, 10.0):
        store.expire(spoke(deadline=deadline).utterance)
    assert store.settle([lesson(deadline=20.0)], 2.0) == [None]


def test_expiring_touches_no_other_turn_or_dialogue(new_store):
    store = new_store("d", "e")
    [first] = store.settle([lesson()], 2.0)
    for dialogue, found in (("d", first), ("unknown", None)):
        assert store.expire(spoke(dialogue, deadline=500.0).utterance) == found
    others = [lesson(turn=2), lesson("e")]
    assert store.settle(others, 3.0) == [settlement.reply for settlement in others]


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


def test_a_lesson_that_is_given_later_costs_a_turn_and_replacing_it_costs_none(new_store):
    store = new_store("d", total=1)
    [reply] = store.settle([Settlement(spoke())], 2.0)
    store.revise(reply, taught := revised(reply, "ana"), 3.0)
    assert store.budget_left() == 0
    store.revise(taught, replaced := revised(taught, "bo"), 4.0)
    assert (store.replies("d"), store.status().budget_spent) == ([replaced], 1)


def test_a_free_revision_is_made_also_when_more_is_spent_than_the_budget_has(store):
    paid, free = store.settle([lesson(), Settlement(spoke(turn=2, advice="offer"))], 2.0)
    budget.set_budget(store, 0)
    store.revise(paid, replaced := revised(paid, "bo"), 3.0)
    store.revise(free, undone := revised(free, ""), 3.0)
    assert (store.replies("d"), store.status().budget_spent) == ([replaced, undone], 1)


def test_a_turn_with_no_reply_cannot_be_revised(store):
    with pytest.raises(OutOfOrder, match="just changed"):
        store.revise(spoke(), revised(spoke(), "t"), 3.0)
    assert (store.reply("d", 1), store.budget_left(), store.logged()) == (None, 5, [])


def test_of_teachers_racing_to_revise_a_turn_one_wins(store):
    [reply] = store.settle([Settlement(spoke())], 2.0)

    def revise(teacher):
        with suppress(OutOfOrder):
            store.revise(reply, new := revised(reply, teacher), 3.0)
            return new

    with ThreadPoolExecutor(8) as pool:
        winners = [*filter(None, pool.map(revise, "abcdefgh"))]
    assert winners == store.logged() == store.replies("d") and store.budget_left() == 4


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
