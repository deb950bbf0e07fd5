import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.acts import WELCOME, Act, Hypothesis, slot_in_question
from codriver.dialogue.belief import METHODS, Belief
from codriver.dialogue.events import BeliefUpdated, Utterance
from codriver.dialogue.nbest import validate_nbest
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import make_task
from codriver.dialogue.wording import TemplateNlg
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.models.features import featurize, width
from codriver.models.rules import RulePolicy
from codriver.tracker.rules import Tracker
from tests.support import acts, believe, nbest_lists


def test_a_certain_value_is_believed_and_a_changed_goal_replaces_it(hotels):
    belief = believe(hotels, "inform(quarter=hills)", "inform(quarter=port)").belief
    assert belief.goals == {"quarter": {"harbour": 1.0}}


def test_weak_evidence_adds_up_over_hypotheses_and_turns(hotels):
    weak = {"inform(board=full)": 0.05, "inform(board=full) hello()": 0.05, "": 0.9}
    assert believe(hotels, weak).known == []
    assert believe(hotels, weak, weak, weak).known == ["board"]


def test_this_is_the_slot_just_asked_about(hotels):
    asked = believe(hotels, ("request(board)", "inform(this=dontcare)"))
    assert asked.belief.goals == {"board": {"dontcare": 1.0}}
    assert believe(hotels, "inform(this=dontcare)").belief.goals == {}


def test_dontcare_fills_the_slot_and_filters_nothing(hotels):
    situation = believe(hotels, "inform(quarter=hills)", "inform(quarter=dontcare)")
    assert (situation.known, len(situation.matches)) == (["quarter"], 4)


@pytest.mark.parametrize(
    ("answer", "goals"),
    [
        ("affirm()", {"board": {"full": 1.0}}),
        ("negate()", {}),
        ("deny(board=full)", {}),
        ("negate() inform(board=half)", {"board": {"half": 1.0}}),
        ("affirm() inform(board=half)", {"board": {"half": 1.0}}),
    ],
)
def test_answers_to_a_confirmation(hotels, answer, goals):
    doubtful = {"inform(board=full)": 0.4, "": 0.6}
    assert believe(hotels, doubtful, ("expl-conf(board=full)", answer)).belief.goals == goals


@pytest.mark.parametrize(
    ("heard", "method"),
    [
        ("hello()", "none"),
        ("inform(board=full)", "byconstraints"),
        ("inform(hotel=gull)", "byname"),
        ("reqalts() inform(board=full)", "byalternatives"),
        ("thankyou() bye()", "finished"),
    ],
)
def test_the_search_method(hotels, heard, method):
    assert believe(hotels, heard).belief.method == {method: 1.0}


def test_a_bare_yes_or_no_does_not_settle_an_implicit_confirmation(hotels):
    said = "impl-conf(board=full) impl-conf(quarter=hills) request(parking)"
    for answer in ("affirm()", "negate()"):
        belief = believe(hotels, "inform(board=full)", (said, answer)).belief
        assert belief.goals == {"board": {"full": 1.0}}


def test_a_request_stands_until_it_is_answered(hotels):
    turns = ["request(phone)", ("request(board)", "inform(board=full)")]
    assert believe(hotels, *turns).belief.requested == {"phone": 1.0}
    answer = ("offer(hotel=Gull) inform(phone=0101)", "")
    assert believe(hotels, *turns, answer).belief.requested == {}


def test_restart_forgets_the_goal(hotels):
    belief = believe(hotels, "inform(board=full)", ("offer(hotel=Gull)", "restart()")).belief
    assert (belief.goals, belief.offered, belief.turn) == ({}, "", 2)


def test_what_the_domain_lacks_is_ignored_and_reported(hotels):
    heard = acts("inform(board=FULL) inform(board=raw) inform(pool=1) request(fax) inform(phone=1)")
    [kept], ignored = validate_nbest(hotels.domain, [Hypothesis(1.0000001, heard)], "")
    assert kept == (1.0, acts("inform(board=full)"))
    assert ignored == list(heard[1:])


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([Hypothesis(math.nan, ())], r"hypotheses\[0\].score"),
        ([Hypothesis(-3.2, ())], "not a probability"),
        ([Hypothesis(1, acts("shout()"))], r"acts\[0\].type"),
        ([Hypothesis(1, acts("inform(board)"))], "needs a value"),
        ([Hypothesis(0, ())] * 51, "hypotheses: 51 is over the limit of 50"),
        ([Hypothesis(1, (Act("ack"),) * 21)], "over the limit of 20"),
    ],
)
def test_a_malformed_list_is_refused(hotels, listed, message):
    with pytest.raises(BadInput, match=message):
        validate_nbest(hotels.domain, listed, "")


@given(st.data(), st.sampled_from(["default", "paper"]))
def test_any_dialogue_keeps_the_belief_sound_and_every_action_sayable(hotels, data, preset):
    domain = hotels.domain
    task, belief, said = make_task(domain, preset), Belief(), WELCOME
    for listed in data.draw(st.lists(nbest_lists(domain), max_size=6)):
        heard, _ = validate_nbest(domain, listed, slot_in_question(said))
        belief = Tracker(domain).update(belief, said, heard)
        for slot, chances in belief.goals.items():
            assert {*chances} <= {*domain.values[slot], "dontcare"}
            assert list(chances.values()) == sorted(chances.values(), reverse=True)
            assert min(chances.values()) > 0 and sum(chances.values()) <= 1 + 1e-6
        assert {*belief.method} <= {*METHODS} and sum(belief.method.values()) == pytest.approx(1)
        event = BeliefUpdated(Utterance("d", 1, 1.0, 2.0, tuple(heard)), belief)
        assert codec.decode(codec.encode(event)) == event

        situation = Situation(domain, belief)
        numbers = featurize(situation)
        assert len(numbers) == width(domain) and all(0 <= x <= 1 + 1e-6 for x in numbers)
        [ruled] = RulePolicy(task).choose([situation])
        assert task.actions.legal(situation)[task.actions.index[ruled]]
        replies = [task.actions.perform(name, situation) for name in task.actions.names]
        assert all(TemplateNlg(domain).generate(reply, belief) for reply in replies)
        said = data.draw(st.sampled_from(replies))


@given(st.data())
def test_the_order_of_a_list_does_not_matter(hotels, data):
    heard, _ = validate_nbest(hotels.domain, data.draw(nbest_lists(hotels.domain)), "board")
    first, second = (
        Tracker(hotels.domain).update(Belief(), acts("expl-conf(board=full)"), listed)
        for listed in (heard, heard[::-1])
    )
    for slot in hotels.domain.informable:
        assert first.goals.get(slot, {}) == pytest.approx(second.goals.get(slot, {}), abs=1e-3)
