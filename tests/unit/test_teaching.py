from dataclasses import replace

import numpy as np
import pytest
import torch

from codriver.lab.evaluation import evaluate
from codriver.lab.training import TrainingConfig, train
from codriver.learner.critique import OBSERVE, PredictedCritique
from codriver.learner.memory import Memory, Transitions
from codriver.models.network import Adam, Network
from codriver.models.rules import RulePolicy
from codriver.models.strategies import STRATEGIES
from codriver.models.student import Student
from codriver.policy.policy import Policy
from tests.support import believe, spoke, turn_in


def test_the_logged_probability_is_how_often_an_action_is_chosen(hotels):
    student = replace(Student.untrained(hotels, 0), exploration=0.3)
    situation = believe(hotels, "inform(quarter=hills)")
    turns = [turn_in(situation, dialogue=f"d{n}") for n in range(3_000)]
    proposals = Policy(student, seed=0).propose(turns)
    assert len({*proposals}) == 3
    for proposal in {*proposals}:
        assert proposals.count(proposal) / 3_000 == pytest.approx(proposal.probability, abs=0.02)


def test_the_predicted_critique_rewards_what_the_teacher_would_do(hotels):
    belief, memory = believe(hotels, "inform(quarter=hills)").belief, Memory(hotels, 3)
    memory.add(spoke("match", belief=belief, action="request_board"))
    memory.add(spoke("miss", belief=belief, action="offer"))
    memory.add(spoke("taught", belief=belief, action="offer", teacher="t", critique=1.0))
    batch = Transitions(*map(torch.from_numpy, memory.gather(np.arange(3))))
    critique = PredictedCritique(len(hotels.actions), seed=0)
    for number in range(OBSERVE + 1):
        assert critique.extra_reward(batch).tolist() == [0, 0, 1]
        action = hotels.actions.index["request_board" if number % 4 else "offer"]
        critique.add_example(("d", number), memory.states[0], action)
    assert critique.extra_reward(batch).tolist() == pytest.approx([0.75, -0.75, 1], abs=0.06)


@pytest.mark.parametrize("decayed", [0, 3])
def test_the_optimiser_matches_torchs_own_also_when_it_is_handed_on(decayed):
    ours, theirs, inputs = Network.random(4, 2, 0), Network.random(4, 2, 0), torch.ones(3, 4)
    optimizer = Adam(ours.parameters, 0.01)
    reference = torch.optim.Adam([p.requires_grad_() for p in theirs.parameters], lr=0.01)
    for _ in range(10):
        optimizer = Adam(ours.parameters, 0.01, optimizer.moments)
        optimizer.minimize(ours(inputs).square().sum(), 0.3, decayed)
        reference.zero_grad()
        size = sum(parameter.square().sum() for parameter in theirs.parameters[:decayed])
        (theirs(inputs).square().sum() + 0.3 * size).backward()
        reference.step()
    torch.testing.assert_close(ours.parameters, theirs.parameters, atol=1e-4, rtol=0)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_learns_and_keeps_to_its_budget(restaurants, strategy):
    plan = TrainingConfig(
        strategy, budget=300, dialogues=600, test_every=0, test_dialogues=200, seed=11
    )
    run = train(restaurants, RulePolicy(restaurants), plan)
    untrained = [evaluate(restaurants, Student.untrained(restaurants, n), 50, 11) for n in range(8)]
    assert sum(trained.taught_turns for trained in run.dialogues) == (strategy != "none") * 300
    assert run.tests[600].success > max(0.6, *(means.success for means in untrained))
