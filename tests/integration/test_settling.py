"""The teacher service settles turns, and people correct them: on a real store, step by step."""

from types import SimpleNamespace

import pytest

from codriver.bot import make_pipeline
from codriver.dialogue.events import (
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    Lesson,
)
from codriver.errors import BadInput, NotFound, OutOfOrder
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.storage import budget
from codriver.storage.ports import Settlement
from codriver.storage.sqlite.store import SqliteStore
from codriver.teacher import corrections
from codriver.teacher.chain import Chain
from codriver.teacher.inbox import Inbox
from codriver.teacher.model_teacher import ModelTeacher
from codriver.teacher.pacing import Pacing
from codriver.teacher.service import TeacherService
from tests.support import arbiter_of, believe, spoke

NOW = 2.0


@pytest.fixture
def bus(database):
    return EmbeddedBus(database)


@pytest.fixture
def store(bus):
    store = SqliteStore(bus)
    budget.set_budget(store, 2)
    for dialogue in "abcdefgh":
        store.open(DialogueStarted(dialogue, 0.0, ""), 9)
    return store


@pytest.fixture
def inbox(hotels, store):
    arbiter = arbiter_of(hotels)
    return Inbox(make_pipeline(hotels, arbiter), store, arbiter, 10.0, lambda: NOW)


@pytest.fixture
def settle(hotels, bus, inbox):
    """Gives the service a batch of first turns, and returns what it publishes."""
    chain = Chain([ModelTeacher("t", lambda turn: "offer")], inbox, Pacing())
    pipeline = make_pipeline(hotels, inbox.arbiter, teacher=chain.consult)
    consumer = TeacherService(pipeline, bus, inbox, chain).consumer

    def batch(dialogues, heard="inform(quarter=hills)", **utterance):
        belief, published = believe(hotels, heard).belief, []
        consumer.onward = published.append
        bus.publish([ActionProposed(*spoke(d, belief=belief, **utterance)[:3]) for d in dialogues])
        consumer.step()
        assert len(published) <= 1, "the batch failed, so its turns were taken one by one"
        return published[0] if published else []

    return batch


def test_a_batch_is_taught_as_far_as_the_budget_goes_and_a_top_up_counts_at_once(settle, store):
    replies = settle("abc") + settle("d")
    budget.top_up(store, 1)
    replies += settle("e")
    taught, unpaid = ("offer", "teacher", ""), ("request_board", "fallback", "no budget")
    given = [(reply.action, reply.chosen_by, reply.unanswered) for reply in replies]
    assert given == [taught, taught, unpaid, unpaid, taught]
    assert replies == [store.reply(dialogue, 1) for dialogue in "abcde"]


def test_a_goodbye_is_followed_by_its_ending_also_when_it_is_delivered_again(settle, store):
    reply, ending = settle("a", "bye()")
    assert (reply.ended, ending) == (True, DialogueEnded("a", 1, NOW, None))
    assert settle("a", "bye()") == [reply, ending] and store.budget_left() == 2


def test_a_turn_that_was_taken_over_meanwhile_goes_to_its_agent_for_free(settle, store):
    store.hand_over("a", "", "ana")
    assert settle("ab") == [store.reply("b", 1)]
    [question] = store.questions()
    assert (question.teacher, question.turn.utterance[:2], store.budget_left()) == (
        "ana",
        ("a", 1),
        1,
    )


def test_only_lessons_that_were_given_count_towards_a_versions_six(settle, store):
    budget.set_budget(store, 100)
    assert settle("abcdef", deadline=NOW) == []
    replies = settle("abc")
    assert settle("abc", deadline=200.0) == replies
    settle("h", "bye()", deadline=NOW)
    assert [reply.teacher for reply in settle("defg")] == ["t", "t", "t", ""]
    assert store.budget_left() == 94


def test_an_attempt_can_expire_also_if_its_turns_reply_is_damaged(settle, store, database):
    [reply] = settle("a")
    database.run("UPDATE replies SET event = x'ff'")
    assert store.expire(reply.utterance) is None


@pytest.fixture
def turn(hotels, store, inbox):
    """Settles a turn at which the bot made an offer, and gives what people can do to it."""

    def settled(**fields):
        belief = believe(hotels, "inform(quarter=hills)").belief
        store.hand_over("a", "", fields.get("agent", ""))
        store.settle([Settlement(spoke("a", belief=belief, **fields), spoke("a"))], 1.0)
        return SimpleNamespace(now=now, correct=correct, undo=undo)

    def now():
        return corrections.answered(inbox, "a", 1)

    def correct(teacher, action, seconds=0.0, seen=None):
        corrections.correct(inbox, teacher, now(), action, seconds, seen)
        return now()

    def undo(teacher, seen=None):
        corrections.undo(inbox, teacher, now(), seen)
        return now()

    return settled


def lesson_in(reply):
    return Lesson(reply.teacher, reply.advice, reply.critique)


def test_only_an_answered_turn_can_be_corrected_and_only_with_a_legal_action(inbox, turn):
    with pytest.raises(NotFound, match="no answered turn 1"):
        corrections.answered(inbox, "a", 1)
    with pytest.raises(BadInput, match="is not one of"):
        turn().correct("", "")


def test_a_correction_is_paid_for_once_and_leaves_what_was_said(turn, store):
    said = (turn := turn(seconds=1.0)).now()
    store.end("a", None, 1.5)
    changes = {"teacher": "ana", "advice": "request_board", "critique": -1.0, "seconds": 4.0}
    for _ in range(2):
        corrected = turn.correct("ana", "request_board", 3.0, seen=0)
        assert corrected == said._replace(**changes, revision=1, revised=NOW)
    assert (store.budget_left(), store.finished(0.0, 9)[0].changed) == (1, NOW)
    agreed = turn.correct("ana", "offer", seconds=3_600.0)
    assert (lesson_in(agreed), agreed.seconds) == (Lesson("ana", "offer", 1.0), 4.0 + 120.0)
    assert (agreed.revision, agreed.replaced, store.budget_left()) == (2, None, 1)
    assert (lesson_in(turn.undo("ana")), store.budget_left()) == (Lesson(), 2)
    assert turn.undo("ana", seen=2).revision == 3


def test_undoing_a_correction_brings_back_the_other_teachers_lesson(turn, store):
    anas = Lesson("ana", "offer", 1.0)
    turn = turn(**anas._asdict())
    assert turn.correct("bo", "request_board").replaced == anas
    assert turn.correct("bo", "request_parking").replaced == anas
    for _ in range(2):
        undone = turn.undo("bo", seen=2)
        assert (lesson_in(undone), undone.replaced, undone.revision) == (anas, None, 3)
    assert store.budget_left() == 1


@pytest.mark.parametrize("seen", [None, 0, 1])
def test_a_lesson_is_undone_only_by_its_teacher_or_the_owner(turn, store, seen):
    (turn := turn(teacher="ana", advice="offer")).correct("bo", "request_board")
    with pytest.raises(OutOfOrder, match="that lesson is bo's"):
        turn.undo("ana", seen)
    assert [turn.undo(None).teacher for _ in range(2)] == ["ana", ""]
    assert store.budget_left() == 2


def test_an_agents_lesson_is_theirs_to_undo_and_refunds_nothing(turn, store):
    turn = turn(agent="ana", advice="offer")
    with pytest.raises(OutOfOrder, match="that lesson is ana's"):
        turn.undo("bo")
    assert (turn.undo("ana").advice, store.budget_left()) == ("", 2)


def test_nothing_is_done_to_a_turn_that_has_changed_since_it_was_seen(turn):
    corrected = (turn := turn()).correct("ana", "offer")
    with pytest.raises(OutOfOrder, match="since you saw it"):
        turn.correct("bo", "request_board", seen=0)
    with pytest.raises(OutOfOrder, match="since you saw it"):
        turn.undo("ana", seen=0)
    assert turn.now() == corrected
