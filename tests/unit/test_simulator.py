from random import Random
from statistics import fmean

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.acts import WELCOME, Act
from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.lab import environment
from codriver.lab.evaluation import evaluate
from codriver.models.rules import RulePolicy
from codriver.simulator.channel import Channel
from codriver.simulator.goal import Goal, draw_goal
from codriver.simulator.user import HANG_UP, User
from tests.support import acts, ruled


def success_with(task, tamper):
    """The rules' success without noise, when each of their acts is tampered with."""
    outcomes = []
    for number in range(100):
        episode, _ = ruled(task, f"d{number}", tamper)
        goal = episode.caller.user.goal
        outcomes += [episode.outcome.success] if "phone" in goal.requests else []
    return fmean(outcomes)


def test_a_wrong_answer_is_not_a_success(restaurants):
    rows = restaurants.domain.items.rows
    neighbour = {row["phone"]: rows[at - 1]["phone"] for at, row in enumerate(rows)}

    def phone(change):
        return lambda act: act._replace(value=change(act.value)) if act.slot == "phone" else act

    assert success_with(restaurants, lambda act: act) == 1
    assert success_with(restaurants, phone(lambda value: "01632 000000")) == 0
    assert success_with(restaurants, phone(neighbour.get)) == 0
    assert success_with(restaurants, phone(lambda value: "not available")) == 0
    invented = Act("offer", "name", "The Nowhere")
    assert success_with(restaurants, lambda act: invented if act.type == "offer" else act) == 0


def started(task, goal, limit=100):
    user = User(task.domain, goal, Random(3), limit)
    user.respond(WELCOME)
    return user


def test_dontcare_is_an_answer_and_allows_success(hotels):
    user = started(hotels, Goal({"quarter": "harbour"}, ("phone",)))
    assert user.respond(acts("request(board)"))[0] == Act("inform", "this", "dontcare")
    assert user.respond(acts("offer(hotel=Gull) inform(quarter=harbour)")) == acts("request(phone)")
    assert user.respond(acts("offer(hotel=Gull) inform(phone=0101)")) == HANG_UP
    assert user.satisfied


def test_an_impossible_goal_gives_way_to_its_fallback(hotels):
    user = started(hotels, Goal({"quarter": "hills"}, (), opening={"quarter": "airport"}))
    assert Act("inform", "quarter", "airport") in user.respond(
        acts("canthelp(board=half)") + acts("canthelp(quarter=hills)")
    )
    assert Act("inform", "quarter", "hills") in user.respond(acts("canthelp(quarter=airport)"))
    assert (user.respond(acts("canthelp(quarter=hills)")), user.satisfied) == (HANG_UP, False)


def test_a_caller_can_change_its_mind_and_ask_for_an_alternative(hotels):
    user = started(hotels, Goal({"board": "full"}, ("phone",), {"board": "half"}, True, True))
    assert Act("inform", "board", "full") in user.respond(
        acts("offer(hotel=Keep) inform(board=half)")
    )
    assert user.respond(acts("offer(hotel=Gull) inform(board=full)")) == acts("reqalts()")
    assert user.respond(acts("offer(hotel=Chain) inform(board=full)")) == acts("request(phone)")


@pytest.mark.parametrize(("annoyance", "borne"), [("repeat()", 5), ("offer(hotel=Keep)", 1)])
def test_patience_runs_out(hotels, annoyance, borne):
    user = started(hotels, Goal({"board": "full"}, ("phone",)), limit=6)
    replies = [user.respond(acts(annoyance)) for _ in range(borne + 1)]
    assert replies.index(HANG_UP) == borne


def test_goals_come_in_dstc2s_shares_and_can_be_met(restaurants):
    chance, items = Random(0), restaurants.domain.items
    goals = [draw_goal(restaurants.domain, chance) for _ in range(2_000)]
    assert all(items.matching(tuple(goal.wishes.items())) for goal in goals)
    impossible = [bool(g.opening) and not items.matching(tuple(g.opening.items())) for g in goals]
    assert 0.25 < fmean(impossible) < 0.43  # Some wishes have no impossible neighbour.
    assert 0.1 < fmean(goal.wants_alternative for goal in goals) < 0.16
    assert any(goal.changes_mind for goal in goals)


MEANT = ["inform(board=full)", "inform(this=dontcare)", "request(phone)", "negate()", "hello()"]


@given(st.integers(), st.lists(st.sampled_from(MEANT), min_size=1, max_size=2, unique=True))
def test_the_channel_gives_a_ranked_list_of_distinct_hypotheses(hotels, seed, meant):
    heard = Channel(hotels.domain, Random(seed)).transmit(acts(" ".join(meant)))
    scores = [score for score, _ in heard]
    assert 1 <= len(heard) == len({frozenset(acts) for _, acts in heard}) <= 10
    assert scores == sorted(scores, reverse=True) and sum(scores) == pytest.approx(1)


def test_the_channel_errs_as_the_real_recogniser_does(restaurants, dstc2):
    from scripts.fit_channel import read_samples

    calls = read_samples(dstc2 / "train")
    real = [
        sample for call in calls for sample in call if all(a.slot != "signature" for a in sample[0])
    ]
    channel = Channel(restaurants.domain, Random(0))
    simulated = [(meant, channel.transmit(meant)) for meant, _ in real]
    for measure in (
        lambda meant, heard: {*heard[0].acts} == {*meant},
        lambda meant, heard: heard[0].score,
        lambda meant, heard: len(heard) / 10,
    ):
        means = [fmean(measure(*sample) for sample in samples) for samples in (real, simulated)]
        assert means[0] == pytest.approx(means[1], abs=0.02)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("city", ["Cam", "SF"])
def test_without_noise_the_rules_serve_callers_on_a_real_database(real_domain, city, preset):
    task = make_task(load_domain(real_domain(city)), preset)
    assert evaluate(task, RulePolicy(task), 2_000, seed=1, noise=False).success >= 0.99


def test_the_gymnasium_environment_keeps_the_contract_and_the_reward():
    check_env(environment.DialogueEnv(), skip_render_check=True)
    env = gymnasium.make("codriver.lab.environment:codriver/Dialogue-v0", noise=False)
    task, rewards, over = env.unwrapped.task, [], False
    env.reset(seed=1)
    while not over:
        [action] = RulePolicy(task).choose([env.unwrapped.episode.turn.situation])
        _, reward, over, _, info = env.step(task.actions.index[action])
        rewards.append(reward)
    assert info["is_success"] and rewards == [-1] * (len(rewards) - 1) + [29]
