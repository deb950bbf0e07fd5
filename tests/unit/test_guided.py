from dataclasses import replace
from statistics import fmean

import pytest
import torch
from numpy.random import default_rng

from codriver.dialogue.events import ActionProposed
from codriver.lab.evaluation import evaluate
from codriver.lab.training import TrainingConfig, TrainingLoop, train
from codriver.learner.learner import Learner
from codriver.learner.method import LearnerConfig
from codriver.models import weights
from codriver.models.ensemble import forward
from codriver.models.features import width
from codriver.models.registry import chooser_named
from codriver.models.rules import RulePolicy
from codriver.models.strategies import ASKS, STRATEGIES
from codriver.models.student import Student
from codriver.teacher.asking import Asker
from tests.learning import behind_fallback, hold
from tests.support import believe, spoke


def test_it_learns_from_150_turns_and_not_without_them(paper):
    plan = TrainingConfig(budget=150, dialogues=100, test_every=0, test_dialogues=300)
    teacher = chooser_named("paper", paper)
    taught, untaught = (
        fmean(
            train(paper, teacher, replace(plan, budget=b, seed=s)).tests[100].success
            for s in (1, 2, 3)
        )
        for b in (150, 0)
    )
    assert taught > 0.72 > untaught


@pytest.mark.parametrize("count", [1, 7])
def test_numpy_answers_with_the_network_that_torch_trains(restaurants, count):
    networks, chance = Student.untrained(restaurants, 1, "guided").scorer.networks, default_rng(0)
    layout, states = networks.layout, chance.random((count, width(restaurants.domain)), "float32")
    given = [*map(torch.tensor, networks.critic)], *map(torch.tensor, layout.arrange(states))
    trained = forward(*given, torch.relu_)[..., layout.outputs].numpy()
    assert layout.run(networks.critic, states) == pytest.approx(trained, abs=1e-5)
    assert trained.std() > 0.01


def test_an_example_is_read_as_the_sensible_action_that_says_the_same(paper):
    situation = believe(paper, "inform(food=thai)")
    forms = [
        paper.actions.sensible_form(name, situation)
        for name in ("offer_2", "confirm_area", "confirm_food")
    ]
    assert forms == ["offer_4", "request_area", None]


def turn(number=1, **proposed):
    reply = spoke(f"d{number}")
    return ActionProposed(reply.utterance, reply.belief, reply.proposal._replace(**proposed))


@pytest.mark.parametrize(
    ("when", "proposed", "asks"),
    [
        ("early", {}, True),
        ("important", {"importance": 5.1}, True),
        ("important", {"importance": 4.9}, False),
        ("uncertain", {"importance": 9.9}, True),
        ("uncertain", {"importance": 10.1}, False),
        ("failing", {"outlook": 11.9}, True),
        ("failing", {"outlook": 12.2}, False),
        ("uncertain+failing", {"outlook": 5, "importance": 9}, True),
        ("uncertain+failing", {"outlook": 5, "importance": 11}, False),
        ("unsure", {"doubt": 0.2, "lessons": 1_000}, True),
        ("unsure", {"doubt": 0.05, "lessons": 1_000}, False),
        ("unsure", {"doubt": 0.05, "lessons": 1_000, "wary": True}, True),
        ("unsure", {"doubt": 0.0, "lessons": 8}, True),
    ],
)
def test_when_to_ask(when, proposed, asks):
    asker = Asker(when, seed=0)
    for outlook in [1_000] + [10] * 24:
        asker.asks(turn(outlook=outlook))
    assert asker.asks(turn(**proposed)) == asks


@pytest.mark.parametrize(("when", "share"), [("random", 0.6), ("unsure", 0.25)])
def test_the_share_of_turns_asked_about_by_chance(when, share):
    asker = Asker(when, seed=0)
    assert fmean(asker.asks(turn(number, lessons=50)) for number in range(3_000)) == pytest.approx(
        share, abs=0.03
    )


@pytest.mark.parametrize("strategy", ["eapc", "guided"])
@pytest.mark.parametrize("ask", ASKS)
def test_any_strategy_takes_any_way_of_asking(hotels, strategy, ask):
    plan = TrainingConfig(strategy, budget=10_000, dialogues=60, test_dialogues=1, ask=ask)
    run = train(hotels, RulePolicy(hotels), plan)
    loaded = weights.load(weights.dump(run.student), hotels, "file")
    assert evaluate(hotels, loaded, 20, 0) == evaluate(hotels, run.student, 20, 0)
    assert sum(trained.taught_turns for trained in run.dialogues) > 0 or ask == "important"


def test_the_second_head_learns_the_reward_for_success_alone(hotels):
    plan = TrainingConfig("ea", budget=10_000, dialogues=300, test_dialogues=1, ask="failing")
    situation = believe(hotels, "inform(quarter=hills)")
    scores = train(hotels, RulePolicy(hotels), plan).student.scorer.score([situation])
    at = hotels.actions.index[RulePolicy(hotels).choose([situation])[0]]
    assert 2 < scores.outlook[0, at] - scores.values[0, at] < 8  # The turns still to come.


@pytest.mark.slow
def test_the_brake_undoes_a_poisoned_learner_and_asks_more(restaurants, caplog):
    training = TrainingLoop(
        restaurants, RulePolicy(restaurants), TrainingConfig(budget=10_000, seed=3)
    )
    numbers = iter(range(10_000))

    def talk(count):
        return [training.run_dialogue(next(numbers)) for _ in range(count)]

    def success():
        return evaluate(restaurants, training.policy.student, 300, 0).success

    calm = talk(400)[-100:]
    good = success()
    assert not training.roll_backs

    for number, (_, replies) in enumerate(calm * 10):  # Forged lessons: always offer at once.
        forged = replies[0]._replace(action="offer", advice="offer", chosen_by="teacher")
        utterance = forged.utterance._replace(dialogue=f"forged-{number}", time=400)
        training.learner.observe(forged._replace(utterance=utterance))
    talk(1)
    assert success() < good - 0.2

    for _ in range(100):
        talk(not training.roll_backs)
    [version] = training.roll_backs.values()
    assert f"going back to policy version {version}" in caplog.text
    assert training.policy.student.wary and success() > good - 0.05

    def lessons(dialogues):
        return sum(bool(reply.teacher) for _, replies in dialogues for reply in replies)

    assert lessons(talk(99)) > 1.5 * lessons(calm)
    talk(150)
    assert not training.policy.student.wary and success() > good - 0.05


def test_a_learner_that_is_outrun_relies_on_its_critic_only_as_far_as_it_has_trained_it(hotels):
    learner, reliances = behind_fallback(hotels), []
    for number in range(1_600):
        hold(learner, f"d{number}", number % 10 > 0, variety=number % 200)
    while learner.learn():
        reliances.append(learner.next_version().scorer.networks.reliance.item())
    assert reliances == pytest.approx([0, 3 * 512 / 1_600, 3 * 1_024 / 1_600])


def test_a_restart_does_not_forget_that_the_learner_was_outrun(hotels):
    first, second = behind_fallback(hotels), behind_fallback(hotels)
    for number in range(6_000):
        hold(first, f"d{number}", True, variety=number % 200)
    first.learn()
    second.record = first.record
    for number in range(600):
        second.recall(spoke(f"d{number}"))
    assert (first.skipped, second.skipped) == (1_000, 600)


def test_what_comes_in_while_the_trainer_works_is_learned_in_the_next_round(hotels):
    def trainer(steps, *given):
        sizes.append(len(given[2].states))
        if meanwhile:
            learner.observe(meanwhile.pop(0))
        return steps(*given)

    first, second = (spoke(name, teacher="t", advice="offer") for name in "ab")
    sizes, meanwhile = [], [second, first._replace(teacher="", advice="", revision=1)]
    student = Student.untrained(hotels, 0, "guided")
    learner = Learner(student, LearnerConfig(STRATEGIES["guided"], 0, trainer=trainer))
    learner.observe(first)
    assert learner.learn() and learner.next_version().lessons == 1
    learner.catch_up()
    assert sizes == [1, 2, 1]
