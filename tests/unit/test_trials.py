"""Departures that outcomes have to prove."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.callers import Thankful
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.learner.trials import Trials
from codriver.models.rules import RulePolicy
from tests.learning import behind_fallback, earn_trust, hold, pass_the_brake
from tests.support import spoke


def turn(dialogue, number=1, departure="x", share=0.5, made=False):
    reply = spoke(dialogue, number, chosen_by="student" if made else "fallback")
    return reply._replace(proposal=reply.proposal._replace(departure=departure, share=share))


def run(task, if_made, dialogues=600, seed=0, report=lambda success: success):
    """The rules succeed with 0.7. Returns the trials, and for each call whether it departed."""
    trials, chance, made = Trials(task), Random(seed), []
    for number in range(dialogues):
        tried, share = trials.planned(cap=0.1)
        share = 1.0 if trials.proven() else share * bool(tried)
        made.append(chance.random() < share)
        trials.add(turn(f"d{number}", share=share, made=made[-1]))
        trials.end(f"d{number}", 1, report(chance.random() < (if_made if made[-1] else 0.7)))
    return trials, made


def test_a_good_departure_is_proven_and_a_bad_one_soon_dropped(hotels):
    assert run(hotels, 0.98)[0].proven() == ("x",)
    trials, made = run(hotels, 0.3)
    assert trials.proven() == trials.planned(0.1)[0] == () and 0 < sum(made) < 30


def test_a_departure_that_does_nothing_is_seldom_proven_and_stays_under_the_cap(hotels):
    runs = [run(hotels, 0.7, seed=seed) for seed in range(30)]
    unproven = [sum(made) / len(made) for trials, made in runs if not trials.proven()]
    assert len(unproven) >= 28 and 0.03 < sum(unproven) / len(unproven) < 0.105


def test_callers_who_leave_no_outcome_do_not_prove_what_drove_them_off(hotels):
    trials = Trials(hotels)
    for number in range(200):
        trials.add(turn(f"d{number}", made=(made := number % 2 == 0)))
        success = number % 10 < 5
        trials.end(f"d{number}", 1, success or None if made else success)
    assert trials.proven() == trials.planned(0.1)[0] == ()


def test_trials_stop_when_outcomes_do(hotels):
    trials, _ = run(hotels, 0.7, dialogues=30)
    assert trials.planned(0.1) == (("x",), 0.1) and trials.planned(0.0) == ((), 0.0)
    for number in range(201):
        trials.add(turn(f"unreported{number}"))
    assert trials.planned(0.1) == ((), 0.0)


@given(st.permutations([1, 2, 3, "end"]))
def test_the_reward_counts_from_the_first_chance_in_any_order_and_can_be_corrected(hotels, order):
    trials = Trials(hotels)
    for step in order:
        if step == "end":
            trials.end("d", 3, False)
        else:
            trials.add(turn("d", step, departure="x" if step > 1 else "", made=True))
    made = trials._trials["x"].made
    assert (made.met, made.count, made.mean) == (1, 1, -2)
    trials.end("d", 3, True)
    assert (made.met, made.count, made.mean) == (1, 1, 28)


@pytest.mark.parametrize("lacking", ["", "trust", "a brake", "fair outcomes", "a cap"])
def test_a_trial_needs_trust_a_brake_fair_outcomes_and_a_cap(hotels, lacking):
    learner = behind_fallback(hotels, trials=0.0 if lacking == "a cap" else 0.1)
    if lacking != "trust":
        earn_trust(learner)
    if lacking != "a brake":
        pass_the_brake(learner)
    wish = {"chosen_by": "fallback", "action": "repeat", "proposed": {"departure": "x"}}
    for number in range(250):
        hold(learner, f"wanted{number}", number % 10 > 0, **wish)
    for number in range(200 * (lacking == "fair outcomes")):
        hold(learner, f"flattered{number}", True, **wish)
    assert learner.next_version().departures.on_trial == (() if lacking else ("x",))


@pytest.mark.slow
def test_fair_outcomes_alone_mend_a_fault_of_the_rules(restaurants):
    plan = TrainingConfig(budget=100, seed=2, fallback=True)
    training = TrainingLoop(restaurants, RulePolicy(restaurants), plan, Thankful)
    success = [training.run_dialogue(number)[0].success for number in range(1_100)]
    proven = training.policy.student.departures.proven
    assert any("for repeat: on offer" in departure for departure in proven)
    assert sum(success[:200]) < 160 < sum(success[-200:])
