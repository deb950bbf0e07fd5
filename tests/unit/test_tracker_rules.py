"""The tracker's arithmetic and bookkeeping, on figures that can be worked out by hand."""

from dataclasses import fields

import pytest
from pytest import approx

from codriver.dialogue.acts import Hypothesis
from codriver.dialogue.belief import Belief
from codriver.domain.domain import load_domain
from codriver.tracker.context import in_context
from codriver.tracker.rules import Tracker, TrackerWeights
from tests.support import HOTELS_YAML, acts, write_hotels

EVEN = {
    field.name: 1.0 for field in fields(TrackerWeights)
}  # With these, a score is taken as it is.
FULL, HALF, OFFER = "inform(board=full)", "inform(board=half)", "offer(hotel=Gull)"


def nbest(scores):
    return [Hypothesis(score, acts(text)) for text, score in scores.items()]


@pytest.fixture
def track(hotels):
    def after(scores, said="reqmore()", weights=None, **before):
        tracker = Tracker(hotels.domain, TrackerWeights(**EVEN | (weights or {})))
        return tracker.update(Belief(**before), acts(said), nbest(scores))

    return after


def split(text, score):
    """Two hypotheses that say the same, and share the score."""
    return {text: score / 4, f"ack() {text}": score * 3 / 4}


@pytest.mark.parametrize(
    ("said", "heard", "board"),
    [
        ("reqmore()", split(FULL, 0.5), {"full": 0.6 * 0.5 + 0.5}),
        ("reqmore()", split(HALF, 0.5), {"half": 0.5, "full": 0.6 * 0.5}),
        ("reqmore()", {f"{FULL} {HALF}": 0.5}, {"full": 0.6 * 0.5 + 0.25, "half": 0.25}),
        ("reqmore()", split("deny(board=full)", 0.25), {"full": 0.6 * 0.75}),
        ("reqmore()", {"deny(board=half)": 1.0}, {"full": 0.6}),
        ("reqmore()", {"affirm()": 0.5, "negate()": 0.5}, {"full": 0.6}),
        ("expl-conf(board=full)", split("affirm()", 0.5), {"full": 0.6 * 0.5 + 0.5}),
        ("expl-conf(board=full)", split("negate()", 0.25), {"full": 0.6 * 0.75}),
        ("expl-conf(board=full)", {"hello()": 1.0}, {"full": 0.6}),
        ("impl-conf(board=full)", {"negate()": 0.25}, {"full": 0.6 * 0.75}),
        ("impl-conf(board=full)", {"affirm()": 1.0}, {"full": 0.6}),
        (
            "expl-conf(quarter=hills) expl-conf(board=full)",
            {"affirm() inform(quarter=harbour)": 1.0},
            {"full": 1.0},
        ),
    ],
)
def test_evidence_raises_its_value_and_discounts_the_others(track, said, heard, board):
    assert track(heard, said, goals={"board": {"full": 0.6}}).goals["board"] == approx(board)


@pytest.mark.parametrize(
    ("weights", "said", "value", "chance"),
    [
        ({"value": 3, "dontcare": 9}, "", "full", 3 / 4),
        ({"value": 3, "dontcare": 9}, "", "dontcare", 9 / 10),
        ({"slot_empty": 16}, "", "full", 8 / 9),  # It is three quarters empty.
        ({"slot_refused": 4}, "canthelp(board=half)", "full", 4 / 5),
        ({"slot_refused": 4}, "canthelp(quarter=hills) request(board)", "full", 1 / 2),
        ({"after_offer": 0.25}, OFFER, "full", 1 / 5),
        ({"after_offer": 0.25}, "reqmore()", "full", 1 / 2),
        (
            {"value": 3, "slot_empty": 16, "slot_refused": 4, "after_offer": 0.25},
            f"canthelp(board=half) {OFFER}",
            "full",
            24 / 25,
        ),
    ],
)
def test_the_context_multiplies_the_odds_of_an_even_score(track, weights, said, value, chance):
    heard, goals = {f"inform(board={value})": 0.5}, {"board": {"half": 0.25}}
    belief = track(heard, said, weights, goals=goals)
    assert (belief.goals["board"][value], belief.mentioned["board"]) == approx((chance, chance))


def test_a_slots_values_are_likeliest_first(track):
    belief = track({HALF: 0.25, FULL: 0.5, "inform(board=breakfast)": 0.125})
    assert list(belief.goals["board"]) == ["full", "half", "breakfast"]


def test_rounding_takes_no_chance_over_one(track):
    heard = {"reqalts()": 0.33, "reqalts() ack()": 0.56, "reqalts() negate()": 0.11}
    assert 0.33 + 0.56 + 0.11 > 1 == track(heard).wants_other


def test_what_the_last_search_found_is_not_carried_over(track):
    assert track({FULL: 1.0}, found=()).found is None


def test_sharpness_evens_out_the_scores_and_what_they_leave_over(track):
    belief = track({FULL: 4 / 9, HALF: 1 / 9}, weights={"sharpness": 0.5})
    assert belief.goals["board"] == approx({"full": 2 / 5, "half": 1 / 5})


def test_a_value_or_a_request_is_dropped_once_it_is_under_one_in_ten_thousand(track):
    before = {"goals": {"board": {"full": 2e-4, "breakfast": 1.9e-4}}}
    assert track({HALF: 0.5}, **before).goals["board"].keys() == {"half", "full"}
    before = {"requested": {"phone": 2e-4, "board": 1.9e-4}}
    assert track({}, OFFER, {"request_passed_over": 0.5}, **before).requested.keys() == {"phone"}


@pytest.mark.parametrize(
    ("said", "heard", "weights", "chance"),
    [
        ("reqmore()", split("request(phone)", 0.5), {}, 1 - 0.6 * 0.5),
        ("reqmore()", {"request(phone)": 0.5}, {"request": 3}, 1 - 0.6 * 0.25),
        ("reqmore()", {}, {"request_passed_over": 0.25}, 0.4),
        (OFFER, {}, {"request_passed_over": 0.25}, 0.1),
        (OFFER, {}, {"request_passed_over": 1.5}, 0.4),
        ("inform(phone=0101)", {"request(phone)": 0.5}, {}, 0.5),
    ],
)
def test_a_request_grows_with_asking_and_fades_if_passed_over(track, said, heard, weights, chance):
    assert track(heard, said, weights, requested={"phone": 0.4}).requested == approx(
        {"phone": chance}
    )


def test_an_offer_answers_a_request_for_the_name(track):
    assert track({}, OFFER, requested={"hotel": 1.0}).requested == {}


@pytest.mark.parametrize(
    ("text", "method"),
    [
        (FULL, "byconstraints"),
        ("inform(hotel=dontcare)", "byconstraints"),
        ("inform(hotel=Gull)", "byname"),
        ("reqalts() bye()", "byalternatives"),
        ("deny(hotel=Gull)", "byalternatives"),
        (f"{FULL} bye()", "finished"),
    ],
)
def test_each_method_has_its_own_weight(track, text, method):
    assert track(split(text, 0.5), weights={method: 3}).method == approx(
        {method: 0.75, "none": 0.25}
    )


def test_the_methods_still_sum_to_one_when_a_negligible_one_is_dropped(track):
    assert track({FULL: 0.99995}).method == {"byconstraints": 1.0}


@pytest.mark.parametrize(
    ("said", "chance"),
    [("reqmore()", 1 - 0.6 * 0.5), (OFFER, 0.5), ("canthelp(board=full)", 0.5)],
)
def test_a_wish_for_another_item_stands_until_an_offer_or_a_refusal(track, said, chance):
    assert track({"reqalts()": 0.5}, said, wants_other=0.4).wants_other == approx(chance)


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("", "null"),
        ("thankyou() bye()", "thankyou bye"),
        (f"{FULL} {HALF} bye()", "inform"),
        ("request(phone) bye()", "request"),
        ("reqalts() bye()", "reqalts"),
        ("deny(board=full)", "deny"),
    ],
)
def test_a_goodbye_is_heard_only_from_a_caller_who_wants_nothing_more(track, text, types):
    assert track({text: 0.5}).heard == dict.fromkeys(types.split(), 0.5)


def test_what_the_last_turn_held_is_summed_and_lasts_for_that_turn(track):
    checks = "confirm(board=full) confirm(board=half) confirm(quarter=hills)"
    belief = track({checks: 0.5, "confirm(board=full)": 0.25, FULL: 0.125})
    assert belief.checked == {"board": 0.75, "quarter": 0.5}
    assert (belief.heard, belief.goals) == (
        {"confirm": 0.75, "inform": 0.125},
        {"board": {"full": 0.125}},
    )
    later = track({}, checked=belief.checked, heard=belief.heard, mentioned=belief.mentioned)
    assert (later.checked, later.heard, later.mentioned) == ({}, {}, {})


@pytest.mark.parametrize(
    ("said", "heard", "ruled_out"),
    [
        ("", split("deny(board=half)", 0.6), "deny(board=full) deny(board=half)"),
        ("", {"deny(board=half)": 0.5}, "deny(board=full)"),
        ("", {"deny(board=full)": 1.0}, "deny(board=full)"),
        ("expl-conf(board=half)", {"negate()": 1.0}, "deny(board=full)"),
        ("", {FULL: 0.5}, "deny(board=full)"),
        ("", {FULL: 0.51}, ""),
    ],
)
def test_a_likely_denial_stands_until_the_value_is_likely_asked_for(track, said, heard, ruled_out):
    assert track(heard, said, ruled_out=acts("deny(board=full)")).ruled_out == acts(ruled_out)


@pytest.mark.parametrize(
    ("text", "known"),
    [
        (FULL, {"goals": {"board": {"full": 0.9}}}),
        ("request(phone)", {"requested": {"phone": 0.9}}),
        ("reqalts()", {"wants_other": 0.9}),
    ],
)
def test_a_turn_stalls_unless_it_raises_something_by_over_a_tenth(track, text, known):
    assert [track({text: score}, stalls=3).stalls for score in (0.1, 0.11)] == [4, 3]
    assert track({text: 0.9}, stalls=3, **known).stalls == 4


def test_a_likely_restart_keeps_only_the_counts_and_what_was_just_said(track):
    before = {"turn": 5, "stalls": 2, "goals": {"board": {"full": 1.0}}}
    assert track({"restart()": 0.5}, OFFER, **before).goals == before["goals"]
    assert track({"restart()": 0.6}, OFFER, **before) == Belief(
        turn=6, stalls=3, said=acts(OFFER), heard={"restart": 0.6}
    )


def test_the_belief_keeps_what_the_system_has_offered_asked_and_repeated(hotels):
    belief, tracker, seen = Belief(), Tracker(hotels.domain), []
    ask, choose = "request(board)", "select(board=full) select(board=half)"
    other, refusal = "offer(hotel=Mast) inform(board=breakfast)", "canthelp(board=half)"
    for said in (ask, ask, ask, OFFER, other, OFFER, choose, refusal, "expl-conf(quarter=hills)"):
        seen.append(belief := tracker.update(belief, acts(said), []))
    assert [each.repeats for each in seen] == [0, 1, 2, 0, 0, 0, 0, 0, 0]
    assert [each.offered for each in seen[2:]] == ["", "Gull", "Mast", *["Gull"] * 4]
    answers = ["", OFFER, other, OFFER, OFFER, refusal, refusal]
    assert [each.answer for each in seen[2:]] == [*map(acts, answers)]
    assert (belief.shown, belief.asked) == (("Gull", "Mast"), {"board": 4, "quarter": 1})


def test_a_list_opens_the_choice_again_and_keeps_the_wishes(tmp_path):
    before = Belief(goals={"hotel": {"Keep": 1.0}, "board": {"full": 1.0}}, offered="Keep")
    tracker = Tracker(load_domain(write_hotels(tmp_path, f"{HOTELS_YAML}lists:\n")))
    belief = tracker.update(before, acts(f"offer(hotel=Mast) {OFFER}"), [])
    assert (belief.goals, belief.offered) == ({"board": {"full": 1.0}}, "")
    picked = tracker.update(belief, acts(OFFER), nbest({"inform(hotel=#1)": 1.0}))
    assert (picked.listed, picked.offered) == (("Mast", "Gull"), "Gull")
    assert picked.goals["hotel"] == {"Mast": 1.0}


@pytest.mark.parametrize(
    ("offered", "stranger", "scores"),
    [
        ("", 0.5, [2.5 / 3.25, 0.5 / 3.25]),
        ("", 0.75, [2.5 / 3.25, 0.75 / 3.25]),
        ("Gull", 0.5, [0.25, 0.5]),
    ],
)
def test_a_listed_name_has_ten_times_the_odds_until_an_item_is_on_offer(offered, stranger, scores):
    heard = nbest({"inform(hotel=#2)": 0.25, "inform(hotel=Keep)": stranger})
    pick, other = in_context(heard, Belief(listed=("Gull", "Mast"), offered=offered), "hotel")
    assert (pick.acts, [pick.score, other.score]) == (acts("inform(hotel=Mast)"), approx(scores))


@pytest.mark.parametrize(
    ("text", "agreed"),
    [
        (FULL, "inform(quarter=hills) inform(parking=1)"),
        ("affirm()", "inform(quarter=hills) inform(parking=1)"),
        (f"{FULL} deny(parking=1)", "inform(quarter=hills)"),
        (f"{FULL} negate()", ""),
        ("inform(parking=0)", ""),
        ("request(board)", ""),
    ],
)
def test_going_along_with_a_confirmation_in_passing_is_seven_tenths_of_a_yes(text, agreed):
    said = acts("impl-conf(quarter=hills) impl-conf(parking=1) request(board)")
    weighed = in_context(
        nbest({text: 0.5, "inform(hotel=Gull)": 0.25}),
        Belief(said=said, listed=("Gull", "Mast")),
        "hotel",
    )
    share = 0.5 / 3.25  # The pick takes the rest, but for what no hypothesis has.
    expected = {f"{text} {agreed}": 0.7 * share, text: 0.3 * share} if agreed else {text: share}
    assert weighed[:-1] == [(approx(score), meant) for score, meant in nbest(expected)]
