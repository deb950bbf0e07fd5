"""Where the student may overrule the rules."""

from dataclasses import replace

import numpy as np
import pytest

from codriver.bot import make_pipeline
from codriver.dialogue.events import DialogueEnded
from codriver.dialogue.outcomes import one_sided
from codriver.dialogue.turn import Turn
from codriver.errors import BadInput
from codriver.learner.learner import Record
from codriver.models import weights
from codriver.models.departures import Departures, departure_of
from codriver.models.rules import RulePolicy
from codriver.models.scorer import Scores
from codriver.models.student import Student
from codriver.policy.policy import Policy
from tests.learning import behind_fallback, earn_trust, hold, pass_the_brake
from tests.support import arbiter_of, believe, spoke

SEARCH = ("inform(quarter=hills)",)
REQUESTS = {
    "by name": ("inform(hotel=Gull)",),
    "a detail by name": ("inform(hotel=Gull) request(phone)",),
    "a detail": ("inform(quarter=hills)", ("offer(hotel=Chain)", "request(phone)")),
    "another": ("inform(quarter=harbour)", ("offer(hotel=Gull)", "reqalts()")),
    "again": ("inform(quarter=harbour)", ("offer(hotel=Gull)", "repeat()")),
}


class Stubborn:
    """A student that is sure of one action, and expects it to gain."""

    def __init__(self, task, action, gain=1.0):
        self.row, self.gain = np.array([name == action for name in task.actions.names]) * 1.0, gain

    def score(self, situations):
        rows = np.tile(self.row, (len(situations), 1))
        return Scores(rows, rows * self.gain, rows, np.zeros(len(situations)))


def replies(task, turns, action, count=1, *, gain=1.0, pinned=False, trusted=True, **standing):
    situation = believe(task, *turns)
    student = Student(task, Stubborn(task, action, gain), trusted=trusted, **standing)
    policy = Policy(Student.untrained(task, 0, "guided") if pinned else student, seed=0)
    policy.pinned = student if pinned else None
    taken = [Turn(spoke(f"d{n}").utterance, situation.belief) for n in range(count)]
    make_pipeline(task, arbiter_of(task), student=policy.propose).run(taken, "search")
    return [turn.reply() for turn in taken]


def named(task, turns, action):
    situation = believe(task, *turns)
    return departure_of(task, situation, *RulePolicy(task).choose([situation]), action)


def lesson(task, name, turns, advice, best="offer", **fields):
    reply = spoke(name, belief=believe(task, *turns).belief, teacher="t", advice=advice, **fields)
    return reply._replace(proposal=reply.proposal._replace(best=best))


@pytest.mark.parametrize("turns", [SEARCH, *REQUESTS.values()])
def test_a_trusted_student_says_what_the_rules_would_and_nothing_else(hotels, turns):
    situation = believe(hotels, *turns)
    [usual] = RulePolicy(hotels).choose([situation])
    for action in hotels.actions.legal_names(situation):
        [reply] = replies(hotels, turns, action, departures=Departures())
        assert reply.acts == hotels.actions.perform(usual, situation)
        assert reply.chosen_by == ("student" if action == usual else "fallback")


def test_a_lesson_supports_its_departure_in_its_own_kind_of_situation(hotels):
    learner, browsing = behind_fallback(hotels), ("inform(quarter=hills)", "inform(board=full)")
    learner.observe(lesson(hotels, "a", browsing, "offer", best="repeat"))
    taught = {"departures": learner.next_version().departures, "trusted": False}
    assert taught["departures"].taught == ("offer for request: searching",)
    assert replies(hotels, SEARCH, "offer", **taught)[0].chosen_by == "student"
    for elsewhere in (["request(phone) inform(quarter=hills)"], ["hello()"]):
        assert replies(hotels, elsewhere, "offer", **taught)[0].chosen_by == "fallback"
    assert replies(hotels, SEARCH, "request_parking", **taught)[0].chosen_by == "fallback"


def test_support_goes_with_an_undo_or_a_lesson_that_overrules_the_student(hotels):
    learner, first = behind_fallback(hotels), lesson(hotels, "a", SEARCH, "offer")
    overruled = lesson(hotels, "b", SEARCH, "request_board", best="offer")

    def supported_after(event):
        learner.observe(event)
        assert learner.has_news
        return bool(learner.next_version().departures.taught)

    assert supported_after(first)
    assert not supported_after(overruled)
    assert supported_after(overruled._replace(teacher="", advice="", revision=1))
    assert not supported_after(first._replace(teacher="", advice="", revision=1))


def test_another_bots_ways_outlast_the_turns_that_showed_them(hotels):
    learner, belief = behind_fallback(hotels), believe(hotels, *SEARCH).belief
    learner.observe(spoke(belief=belief, chosen_by="shadow"))
    restarted = behind_fallback(
        hotels, Record.model_validate_json(learner.record.model_dump_json())
    )
    assert restarted.next_version().departures.taught == (named(hotels, SEARCH, "offer"),)


def test_a_trial_meets_its_share_of_callers_and_logs_the_odds(hotels):
    tried = Departures(on_trial=(named(hotels, SEARCH, "offer"),), trial_share=0.2)
    found = replies(hotels, SEARCH, "offer", 1_000, departures=tried)
    assert {(r.chosen_by, r.probability) for r in found} == {("student", 0.2), ("fallback", 0.8)}
    assert sum(r.action == "offer" for r in found) == pytest.approx(200, abs=40)
    for without in ({"gain": -1.0}, {"trusted": False}, {"pinned": True}):
        found = replies(hotels, SEARCH, "offer", 50, departures=tried, **without)
        assert {reply.chosen_by for reply in found} == {"fallback"}


@pytest.mark.parametrize("turns", REQUESTS.values(), ids=REQUESTS)
def test_outcomes_never_withhold_what_the_caller_asked_for(hotels, turns):
    departure = named(hotels, turns, "request_parking")
    allowed = Departures(proven=(departure,), on_trial=(departure,), trial_share=1.0)
    [reply] = replies(hotels, turns, "request_parking", departures=allowed)
    assert departure and reply.chosen_by == "fallback"


@pytest.mark.parametrize(("pinned", "by"), [(True, "student"), (False, "fallback")])
def test_weights_that_hold_no_departures_depart_only_when_pinned(hotels, pinned, by):
    assert replies(hotels, SEARCH, "offer", pinned=pinned)[0].chosen_by == by


@pytest.mark.parametrize(
    ("action", "support", "how", "expected"),
    [
        ("request_board", "", {}, (True, False, 0.0)),  # It is the rules' choice.
        ("request_board", "taught", {"trusted": False}, (False, False, 0.0)),
        ("offer", "", {"trusted": False}, (False, False, 0.0)),
        ("offer", "taught", {"trusted": False, "gain": -1.0}, (True, False, 0.0)),
        ("offer", "", {}, (False, True, 0.0)),  # It is only counted, so far.
        ("offer", "proven", {}, (True, True, 1.0)),
        ("offer", "proven", {"gain": 0.0}, (False, False, 0.0)),
        ("offer", "proven", {"pinned": True}, (True, False, 0.0)),
    ],
)
def test_a_proposal_says_whether_it_may_act_and_what_outcomes_are_to_judge(
    hotels, action, support, how, expected
):
    departure, (trusted, judged, share) = named(hotels, SEARCH, "offer"), expected
    allowed = Departures(**{support: (departure,)} if support else {})
    [(_, _, proposal, *_)] = replies(hotels, SEARCH, action, departures=allowed, **how)
    assert (proposal.trusted, proposal.share) == (trusted, share)
    assert proposal.departure == (departure if judged else "")


def test_departures_are_stored_with_the_weights_under_their_checksum(hotels):
    allowed = Departures(taught=("a",), proven=("b",), on_trial=("c",), trial_share=0.25)
    data = weights.dump(replace(Student.untrained(hotels, 0, "guided"), departures=allowed))
    assert weights.load(data, hotels, "file").departures == allowed
    with pytest.raises(BadInput, match="checksum"):
        weights.load(data.replace(b"0.25", b"0.75"), hotels, "file")


def test_trust_takes_agreement_in_many_different_situations(hotels):
    learner = behind_fallback(hotels)
    for number in range(400):
        hold(learner, f"same{number}", number % 10 > 0, chosen_by="fallback")
    for number in range(300):
        fields = {"chosen_by": "fallback", "action": "offer" if number % 5 else "repeat"}
        hold(learner, f"mixed{number}", number % 10 > 0, variety=number, **fields)
    assert not learner.next_version().trusted
    earn_trust(learner)
    assert learner.next_version().trusted


@pytest.mark.parametrize(
    "report", [lambda n: None, lambda n: True, lambda n: n % 10 > 0 or None, lambda n: False]
)
def test_trust_takes_outcomes_of_both_kinds(hotels, report):
    earn_trust(learner := behind_fallback(hotels), report)
    assert not learner.next_version().trusted


def test_failures_cost_trust_and_every_departure_also_if_they_come_as_corrections(hotels):
    earn_trust(learner := behind_fallback(hotels))
    learner.observe(lesson(hotels, "a", SEARCH, "offer"))
    for number in range(90):
        hold(learner, f"b{number}", number % 10 > 0)
        hold(learner, f"unreported{number}", None)
    assert learner.next_version().trusted and learner.student.departures.taught
    for number in range(40):
        hold(learner, f"b{number}", False, revision=1)
    assert not learner.next_version().trusted and learner.student.departures == Departures()
    learner.observe(lesson(hotels, "later", ["hello()"], "offer", time=2.0))
    assert learner.next_version().departures.taught == (named(hotels, ["hello()"], "offer"),)


def test_lessons_about_hard_calls_are_not_blamed_for_them(hotels):
    (learner := behind_fallback(hotels)).observe(lesson(hotels, "a", SEARCH, "offer"))
    for number in range(60):
        hold(learner, f"hard{number}", number % 5 < 2)
        hold(learner, f"easy{number}", number % 10 > 0, chosen_by="fallback")
    assert learner.next_version().departures.taught


@pytest.mark.parametrize("by", [{"chosen_by": "fallback"}, {"teacher": "rules"}])
def test_one_correction_outweighs_all_that_the_rules_have_said_there(hotels, by):
    learner, situation = behind_fallback(hotels), believe(hotels, *SEARCH)
    [usual] = RulePolicy(hotels).choose([situation])
    said = {"belief": situation.belief, "action": usual, "advice": usual * ("teacher" in by), **by}
    for number in range(40):
        learner.observe(spoke(f"d{number}", **said))
    learner.catch_up()
    assert learner.next_version().choose([situation]) == [usual]
    learner.observe(lesson(hotels, "d0", SEARCH, "offer", best=usual, revision=1))
    learner.catch_up()
    assert (
        learner.next_version().choose([situation]) == ["offer"]
        and learner.student.departures.taught
    )


def test_failures_reported_each_night_are_not_taken_for_a_fall(hotels, caplog):
    earn_trust(learner := behind_fallback(hotels))
    for day in range(3):
        numbers = range(1_000 * day + 2, 1_000 * day + 902)
        for number in numbers:
            hold(learner, f"d{number}", number % 10 > 0 or None, time=number)
        for number in numbers[8::10]:
            learner.observe(DialogueEnded(f"d{number}", 1, numbers[-1], False, 1))
    assert learner.next_version().trusted and not learner.record.brake.set_aside


def test_the_brake_lets_go_if_outcomes_stop(hotels):
    pass_the_brake(learner := behind_fallback(hotels))
    for number in range(30):
        hold(learner, f"failed{number}", False)
    for number in range(201):
        assert learner.next_version().wary
        hold(learner, f"unreported{number}", None)
    assert not learner.next_version().wary


@pytest.mark.parametrize(
    ("successes", "failures", "verdict"),
    [(49, 0, False), (50, 0, True), (0, 50, True), (49, 1, False), (198, 2, True), (197, 3, False)],
)
def test_which_outcomes_are_one_sided(successes, failures, verdict):
    assert one_sided([True] * successes + [False] * failures) == verdict


def test_one_sided_outcomes_are_not_learned_from_nor_after_a_restart(hotels, caplog):
    learner, restarted = behind_fallback(hotels), behind_fallback(hotels)
    reports = [n % 10 > 0 for n in range(300)] + [True] * 400 + [n % 10 > 0 for n in range(100)]
    for number, success in enumerate(reports):
        for event in hold(learner, f"d{number}", success):
            restarted.recall(event)
    for memory in (learner.memory, restarted.memory):
        learned = {*memory.ready().tolist()}  # Rows are in the order of the dialogues.
        assert learned >= {*range(250), *range(730, 800)} and learned.isdisjoint(range(300, 700))
    assert "one-sided" in caplog.text
