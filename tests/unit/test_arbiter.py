"""Who answers a turn, and what a teacher in the same process costs."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

from codriver.bot import make_pipeline
from codriver.dialogue.events import Lesson, Proposal, Report
from codriver.dialogue.turn import Decision
from codriver.errors import BadInput
from codriver.models.strategies import strategy_named
from codriver.teacher.arbiter import Arbiter
from codriver.teacher.model_teacher import BudgetedTeacher, ModelTeacher
from tests.support import acts, arbiter_of, believe, turn_in


def proposed(situation, trusted=False, turn=1, **fields):
    return turn_in(situation, Proposal("offer", 0.9, "offer", 7, trusted, **fields), turn=turn)


@pytest.fixture
def searching(hotels):
    """The rules would ask about the board here."""
    return believe(hotels, "inform(quarter=hills)")


@pytest.mark.parametrize(
    ("strategy", "advice", "expected"),
    [
        ("ca", "offer", ("offer", "student", 1.0, 0.9)),
        ("ca", "", ("offer", "student", -1.0, 0.9)),
        ("ca", "request_board", ("offer", "student", -1.0, 0.9)),
        ("ea", "request_board", ("request_board", "teacher", 0.0, 1.0)),
        ("eapc", "request_board", ("request_board", "teacher", 1.0, 1.0)),
    ],
)
def test_a_taught_turn(hotels, strategy, advice, expected):
    situation = believe(hotels, "inform(quarter=hills)")
    arbiter = arbiter_of(hotels, strategy, fallback=False)
    reply = arbiter.taught(proposed(situation), "t", advice)
    assert (reply.action, reply.chosen_by, reply.critique, reply.probability) == expected
    assert (reply.teacher, reply.advice, reply.unanswered) == ("t", advice, "")


@pytest.mark.parametrize(("strategy", "action"), [("ea", "bye"), ("ea", ""), ("ca", "bye")])
def test_a_masked_action_is_not_an_answer(hotels, searching, strategy, action):
    with pytest.raises(BadInput, match=f"'{action}' is not one of .*request_board, "):
        arbiter_of(hotels, strategy).taught(proposed(searching), "t", action)


@pytest.mark.parametrize(
    ("strategy", "heard", "trusted", "asks"),
    [
        ("none", "hello()", True, False),
        ("ea", "hello()", False, True),
        ("ea", "bye()", False, False),
        ("ca", "hello()", True, True),
        ("ca", "hello()", False, False),
    ],
)
def test_the_teacher_is_asked_only_where_it_can_matter(hotels, strategy, heard, trusted, asks):
    situation = believe(hotels, heard)
    arbiter = arbiter_of(hotels, strategy)
    assert arbiter.wants_advice(proposed(situation, trusted)) == asks


def test_the_teacher_is_not_asked_at_the_last_turn_and_is_with_two_choices(hotels, searching):
    arbiter = arbiter_of(hotels, "ea")
    assert [arbiter.wants_advice(proposed(searching, turn=n)) for n in (199, 200)] == [True, False]
    arbiter.choices = lambda turn: ["offer", "repeat"]
    assert arbiter.wants_advice(proposed(searching))


def test_the_seed_decides_which_turns_are_asked_about_at_random(hotels, searching):
    def asked(**seed):
        arbiter = Arbiter(hotels, strategy_named("ea", "random"), fallback=True, **seed)
        return [arbiter.wants_advice(proposed(searching, turn=turn)) for turn in range(30)]

    assert asked() == asked(seed=0) != asked(seed=1)


@pytest.mark.parametrize(
    ("fallback", "trusted", "share", "expected"),
    [
        (True, False, 0.0, ("request_board", "fallback", 1.0)),
        (True, True, 0.0, ("offer", "student", 0.9)),
        (False, False, 0.0, ("offer", "student", 0.9)),
        (True, False, 0.25, ("request_board", "fallback", 0.75)),
        (True, True, 0.25, ("offer", "student", 0.9 * 0.25)),
    ],
)
def test_the_rules_stand_in_for_an_untrusted_student(
    hotels, searching, fallback, trusted, share, expected
):
    arbiter, turn = arbiter_of(hotels, "ea", fallback), proposed(searching, trusted, share=share)
    assert arbiter.decide(turn, None) == Decision(*expected)
    assert arbiter.decide(turn, lambda _: "why") == Decision(*expected, unanswered="why")
    assert arbiter.exposes(turn) == (not fallback)


def test_a_turn_has_its_teachers_decision_or_waits_for_it(hotels, searching):
    arbiter, turn, taught = arbiter_of(hotels), proposed(searching), Decision("offer", "teacher")
    assert arbiter.decide(turn, {turn: taught}.get) == taught
    assert arbiter.decide(turn, lambda _: None) is None
    assert arbiter_of(hotels, "none").decide(turn, {turn: taught}.get).chosen_by == "fallback"


@pytest.mark.parametrize(
    ("said", "action"),
    [
        ("request(parking)", "request_parking"),
        ("offer(hotel=Chain)", "offer"),
        ("welcomemsg()", ""),
    ],
)
def test_another_bots_reply_stands_and_no_teacher_is_asked(hotels, searching, said, action):
    turn = proposed(searching)
    turn.utterance = turn.utterance._replace(report=(report := Report(acts(said), "Its words")))
    decision = arbiter_of(hotels).decide(turn, pytest.fail)
    assert decision == Decision(action, "shadow", verbatim=report)


@pytest.mark.parametrize("best", ["again", "request_board"])
def test_of_two_actions_that_say_what_the_other_bot_said_the_students_own_counts(hotels, best):
    situation = believe(hotels, ("request(board)", "repeat()"))
    turn = turn_in(situation, Proposal("offer", 0.1, best, 7, False))
    turn.utterance = turn.utterance._replace(report=Report(acts("request(board)")))
    assert arbiter_of(hotels).decide(turn, None).action == best


def test_a_correction_criticises_what_was_said_unless_it_agrees(hotels, searching):
    correct = partial(arbiter_of(hotels).correction, proposed(searching), "request_board", "t")
    assert correct("request_board") == Lesson("t", "request_board", 1.0)
    assert correct("offer") == Lesson("t", "offer", -1.0)
    with pytest.raises(BadInput, match="is not one of"):
        correct("bye")


def test_an_agents_action_is_a_free_lesson_and_their_own_words_are_none(hotels, searching):
    answer = partial(arbiter_of(hotels).taken_over, proposed(searching), "ana")
    anas = Decision("", "takeover", agent="ana")
    assert answer("request_board", "") == anas._replace(
        action="request_board", advice="request_board"
    )
    assert answer("", "Hello!") == anas._replace(verbatim=Report((), "Hello!"))
    with pytest.raises(BadInput, match="is not one of"):
        answer("bye", "")
    last = arbiter_of(hotels).taken_over(proposed(searching, turn=200), "ana", "", "Hello!")
    assert last == anas._replace(action="offer", advice="offer")


def test_previews_start_with_the_students_choice_and_then_the_sensible_ones(paper):
    situation, arbiter = believe(paper, "inform(food=thai)"), arbiter_of(paper)
    turn = turn_in(situation, Proposal("request_area", 1.0, "request_area", 0, False))
    first, *others = previews = arbiter.previews(turn, make_pipeline(paper, arbiter))
    sensible = [action in paper.actions.sensible_names(situation) for action in others]
    assert sorted(previews) == sorted(paper.actions.names)  # This preset masks none.
    assert first == "request_area" and previews[first].endswith("?")
    assert sensible == sorted(sensible, reverse=True) and {*sensible} == {True, False}


def test_in_shadow_mode_the_other_bots_last_words_are_not_made_up(hotels):
    arbiter, turn = arbiter_of(hotels), proposed(believe(hotels, ("request(board)", "repeat()")))
    pipeline = make_pipeline(hotels, arbiter)
    assert "board" in arbiter.previews(turn, pipeline)["again"]
    turn.utterance = turn.utterance._replace(report=Report(()))
    assert arbiter.previews(turn, pipeline)["again"] == "(Its last reply, again.)"


def test_a_live_dialogue_ends_at_its_cap(hotels):
    turns = [proposed(believe(hotels, "hello()"), turn=number) for number in (199, 200)]
    make_pipeline(hotels, arbiter_of(hotels)).run(turns, "arbitrate")
    before, last = (turn.reply() for turn in turns)
    assert (before.ended, last.ended, last.acts) == (False, True, acts("bye()"))


def test_only_a_usable_answer_is_paid_for_and_nobody_is_asked_with_no_budget(hotels, searching):
    answers, turn = ["offer", None, "bye", "offer", "unasked"], proposed(searching)
    model = ModelTeacher("t", lambda asked: asked is turn and answers.pop(0))
    teacher = BudgetedTeacher(model, arbiter_of(hotels), 2)
    taught = Decision("offer", "teacher", teacher="t", advice="offer")
    assert [(teacher.consult(turn), teacher.budget) for _ in range(5)] == [
        (taught, 1),
        ("no answer", 1),
        ("no answer", 1),
        (taught, 0),
        ("no budget", 0),
    ]
    assert answers == ["unasked"]


def test_of_two_answers_for_the_last_turn_of_the_budget_one_is_used(hotels, searching):
    both_asked = Barrier(2, timeout=30)

    def choose(turn):
        both_asked.wait()
        return "offer"

    teacher = BudgetedTeacher(ModelTeacher("t", choose), arbiter_of(hotels), 1)
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(teacher.consult, [proposed(searching)] * 2))
    assert (answers.count("no budget"), teacher.budget) == (1, 0)
