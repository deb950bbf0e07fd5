from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from codriver.errors import BadInput
from codriver.lab.measures import paired_p
from codriver.lab.seeking import model_based, sarsa
from codriver.lab.seeking.exact import discounted_policy, true_model
from codriver.lab.seeking.planning import best_policy, expected_reward
from codriver.lab.seeking.simulator import Simulator, play
from codriver.lab.seeking.states import (
    ASK,
    EXPLICIT,
    GREET,
    IMPLICIT,
    LEGAL,
    MAX_TURNS,
    PRESENT,
    SLOTS,
    Slots,
    new_policy,
)
from codriver.lab.seeking.task import BIGRAMS, CONDITIONS, Condition, effect
from codriver.lab.seeking.thresholds import THRESHOLDS, threshold_policy

ENVIRONMENT = "codriver.lab.seeking.environment:codriver/InformationSeeking-v0"


def named(condition):
    return "-".join(condition.cells)


def best_threshold(model):
    return max(expected_reward(model, threshold_policy(*limits)) for limits in THRESHOLDS.values())


def test_the_worked_example_gives_24():
    condition = Condition("monotonic", "high", item_penalty=10, turn_penalty=1)
    assert condition.reward(Slots(filled=1, confirmed=3), turns=6, items=2) == 24


def test_every_row_of_answers_sums_to_100():
    assert {sum(row.values()) for rows in BIGRAMS.values() for row in rows.values()} == {100}


@pytest.mark.parametrize(
    ("before", "action", "answer", "after"),
    [
        ((0, 0), GREET, "two", (2, 0)),
        ((1, 2), ASK, "two", (2, 2)),
        ((1, 0), ASK, "silent", (1, 0)),
        ((2, 0), EXPLICIT, "yes", (1, 1)),
        ((2, 0), EXPLICIT, "no", (1, 0)),
        ((2, 0), EXPLICIT, "other", (3, 0)),
        ((4, 0), EXPLICIT, "other", (4, 0)),
        ((1, 0), IMPLICIT, "asked", (1, 1)),
        ((1, 0), IMPLICIT, "again", (1, 0)),
        ((1, 1), IMPLICIT, "no", (0, 1)),
    ],
)
def test_what_an_answer_does_to_the_slots(before, action, answer, after):
    assert SLOTS[effect(Slots(*before), action, answer).slots] == after


@pytest.mark.parametrize(("database", "hits_of_two"), [("monotonic", 25.75), ("random", 50.5)])
def test_an_exact_reward_matches_one_worked_by_hand(database, hits_of_two):
    policy = new_policy()
    policy[0] = GREET
    expected = 0.8 * (50 - 50.5) + 0.16 * (25 - hits_of_two) + 0.04 * (0 - 100) - 2 * 10
    model = true_model(Condition(database, "high", 1, 10))
    assert expected_reward(model, policy) == pytest.approx(expected)


@pytest.mark.parametrize("condition", CONDITIONS, ids=named)
def test_simulated_means_agree_with_exact_rewards(condition):
    model = true_model(condition)
    optimum = best_policy(model)
    for policy in (threshold_policy(10, 7), optimum):
        rewards = np.array(play(condition, policy, 2_000, named(condition)))
        # 3.5 standard errors is a 98.5% interval over all 32 comparisons.
        error = rewards.std() / len(rewards) ** 0.5
        assert rewards.mean() == pytest.approx(expected_reward(model, policy), abs=3.5 * error)
    assert expected_reward(model, optimum) > best_threshold(model)


def test_no_change_of_one_action_improves_the_optimum():
    model, rng = true_model(Condition("monotonic", "high", 10, 1)), Random(0)
    optimum = best_policy(model)
    losses = []
    for _ in range(100):
        changed, slots = optimum.copy(), rng.randrange(len(SLOTS))
        changed[rng.randrange(8), slots, rng.randrange(10)] = rng.choice(LEGAL[slots])
        losses.append(expected_reward(model, optimum) - expected_reward(model, changed))
    assert min(losses) > -1e-9
    assert max(losses) > 0.01


def test_a_threshold_policy_confirms_a_short_list_and_gives_up_on_a_long_dialogue():
    policy = threshold_policy(turns=6, items=7)

    def action(turns, filled, confirmed, hits):
        return policy[turns, SLOTS.index((filled, confirmed)), hits - 1]

    assert action(0, 0, 0, 100) == GREET
    assert action(2, 1, 1, 8) == IMPLICIT
    assert action(2, 1, 1, 7) == EXPLICIT
    assert action(3, 0, 2, 8) == ASK
    assert action(3, 0, 2, 7) == PRESENT
    assert action(5, 1, 3, 50) == EXPLICIT
    assert action(5, 0, 4, 50) == PRESENT
    assert action(6, 1, 1, 50) == PRESENT


def test_the_discount_alone_loses_to_a_threshold_when_everything_is_cheap():
    condition = Condition("monotonic", "low", 1, 1)
    model = true_model(condition)
    undiscounted, discounted = (
        expected_reward(model, discounted_policy(condition, discount))
        for discount in (1, sarsa.DISCOUNT)
    )
    assert undiscounted == pytest.approx(expected_reward(model, best_policy(model)))
    assert discounted < best_threshold(model)


@pytest.mark.parametrize("condition", CONDITIONS, ids=named)
def test_ours_passes_the_thresholds_and_nears_the_optimum(condition):
    model = true_model(condition)
    [policy] = model_based.learn(Simulator(condition, Random(1)), Random(2), [9_600])
    reward, optimum = expected_reward(model, policy), expected_reward(model, best_policy(model))
    assert reward >= best_threshold(model)
    assert optimum - reward <= max(2, 0.03 * abs(optimum))


class Halving:
    """Another task: asking halves the hits, and a list of 6 items pays best."""

    dialogues = 0

    def step(self, state, action):
        turns, slots, hits = state
        if action == PRESENT:
            self.dialogues += 1
            return None, 50.0 - 3 * abs(hits - 6)
        return (turns + 1, slots, max(1, hits // 2) if action == ASK else hits), -1.0


@pytest.mark.parametrize("learner", [model_based, sarsa])
def test_a_learner_needs_only_samples_and_keeps_to_its_dialogues(learner):
    world = Halving()
    [policy] = learner.learn(world, Random(0), [2_000])
    assert world.dialogues == 2_000
    path = [policy[turn, 0, hits - 1] for turn, hits in enumerate((100, 50, 25, 12, 6))]
    assert path == [ASK, ASK, ASK, ASK, PRESENT]


def test_sarsa_beats_the_thresholds_on_a_random_database():
    condition = Condition("random", "high", 1, 10)
    model = true_model(condition)
    early, late = sarsa.learn(Simulator(condition, Random(1)), Random(2), [1, 20_000])
    assert expected_reward(model, early) < best_threshold(model) < expected_reward(model, late) - 30


def test_the_paired_test_sees_a_small_steady_lead():
    # Differences of 1, 2 and 3 give t = 2√3 on two degrees of freedom.
    assert paired_p([1, 102, 203], [0, 100, 200]) == pytest.approx(1 - (12 / 14) ** 0.5)
    assert paired_p([1, 5], [1, 5]) == 1
    assert paired_p([2, 6], [1, 5]) == 0


def test_the_environment_keeps_the_contract_and_sums_to_the_final_reward():
    env = gymnasium.make(ENVIRONMENT, database="random", noise="low", turn_penalty=3)
    check_env(env.unwrapped)
    env.action_space.seed(0)
    for seed in range(50):
        (_, info), total, over = env.reset(seed=seed), 0, False
        while not over:
            seen, reward, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
            total += reward
        turns, filled, confirmed, hits = seen
        completion = 100 * 0.8**filled if filled + confirmed else 0
        assert total == pytest.approx(completion - 3 * turns - 10 * hits)


def test_an_illegal_action_wastes_a_turn_and_the_last_turn_presents():
    env = gymnasium.make(ENVIRONMENT).unwrapped
    env.reset(seed=0)
    with pytest.raises(gymnasium.error.InvalidAction):
        env.step(5)
    steps = [env.step(EXPLICIT) for _ in range(MAX_TURNS)]
    assert [step[1:3] for step in steps] == [(-1, False)] * (MAX_TURNS - 1) + [(-1_001, True)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(ASK)


@pytest.mark.parametrize(
    "wrong",
    [{"database": "sorted"}, {"noise": True}, {"item_penalty": -1}, {"turn_penalty": float("nan")}],
)
def test_a_bad_condition_is_refused_by_name(wrong):
    with pytest.raises(BadInput, match=next(iter(wrong))):
        gymnasium.make(ENVIRONMENT, **wrong)
