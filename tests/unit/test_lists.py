from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.acts import Hypothesis
from codriver.dialogue.lists import items_of
from codriver.dialogue.nbest import validate_nbest
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import make_task
from codriver.dialogue.wording import TemplateNlg
from codriver.domain.domain import BUILT_IN, SPEC_FILE, load_domain
from codriver.errors import BadInput
from codriver.lab.environment import DialogueEnv
from codriver.lab.evaluation import evaluate
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.models import features, weights
from codriver.models.rules import RulePolicy
from codriver.models.student import Student
from codriver.simulator.goal import Goal
from codriver.simulator.list_user import ListUser
from codriver.simulator.user import HANG_UP
from codriver.tracker.rules import Tracker
from codriver.understanding.reader import BuiltInReader
from tests.support import HOTELS_CSV, HOTELS_YAML, acts, believe, nbest_lists, write_hotels

HARBOUR = "inform(quarter=harbour)"
LIST = (
    f"offer(hotel=Gull) {HARBOUR} inform(board=breakfast) inform(board=full) inform(parking=1) "
    f"offer(hotel=Mast) {HARBOUR} inform(board=breakfast) inform(parking=0)"
)
IN_PASSING = "impl-conf(quarter=harbour) request(board)"


def with_lists(folder, section="{turn_cost: 2, item_cost: 0.25}", items=HOTELS_CSV):
    return make_task(load_domain(write_hotels(folder, f"{HOTELS_YAML}lists: {section}\n", items)))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return with_lists(tmp_path_factory.mktemp("lists"))


def reply(task, situation):
    return task.actions.perform(RulePolicy(task).choose([situation])[0], situation)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{longest: 21}", "longest.*20"),
        ("{longest: 1}", "longest.*2"),
        ("{item_cost: -1}", "item_cost"),
        ("{turn_cost: .nan}", "turn_cost"),
        ("{item_costs: 1}", "item_costs"),
        ("{wording: {which: '{name}?'}}", "unknown placeholder"),
    ],
)
def test_a_bad_section_is_refused_with_its_line(tmp_path, section, message):
    with pytest.raises(BadInput, match=f"line 14.*{message}"):
        with_lists(tmp_path, section)


def test_only_the_section_turns_lists_on_and_weights_are_tied_to_it(tmp_path, task, hotels):
    assert "present" in with_lists(tmp_path, "").actions.names
    assert "present" not in hotels.actions.names
    with pytest.raises(BadInput, match="paper has no lists"):
        make_task(task.domain, "paper")
    with pytest.raises(BadInput, match=r"other actions.*present"):
        weights.load(weights.dump(Student.untrained(hotels, 0)), task, "old")
    dearer = with_lists(tmp_path, "{item_cost: 3, longest: 4}")
    assert weights.load(weights.dump(Student.untrained(task, 0)), dearer, "same").task is dearer


def test_a_list_carries_its_items_in_acts_and_in_words(task):
    situation = believe(task, HARBOUR)
    assert reply(task, situation) == acts(LIST)
    assert TemplateNlg(task.domain).generate(acts(LIST), situation.belief).splitlines() == [
        "Here are 2 matches with the quarter harbour, with the board breakfast:",
        "1. Gull: with the board full, with parking",
        "2. Mast: without parking",
        "Which one would you like?",
    ]


def test_the_rules_ask_on_when_items_are_dear(tmp_path):
    task = with_lists(tmp_path, "{item_cost: 2}")
    assert reply(task, believe(task, HARBOUR))[0].type == "request"


def test_a_long_list_comes_in_pages_until_none_are_left(tmp_path):
    task, turns, pages = with_lists(tmp_path, "{longest: 3}"), ["hello()"], []
    for _ in range(2):
        said = task.actions.perform("present", believe(task, *turns))
        pages.append([act.value for act in said if act.type == "offer"])
        turns.append((" ".join(map(str, said)), "reqalts()"))
    assert pages == [["Gull", "Mast", "Keep"], ["Chain"]]
    exhausted = reply(task, believe(task, HARBOUR, (LIST, "reqalts()")))
    assert exhausted[-1].type == "canthelp.exception"


def test_a_list_that_is_cut_says_how_many_are_left(tmp_path):
    task, turns, endings = with_lists(tmp_path, "{longest: 2}"), ["hello()"], []
    for _ in range(2):
        said = task.actions.perform("present", situation := believe(task, *turns))
        endings.append(TemplateNlg(task.domain).generate(said, situation.belief).splitlines()[3:-1])
        turns.append((" ".join(map(str, said)), "reqalts()"))
    assert endings == [["I have 2 more, if you ask for others."], []]
    assert BuiltInReader(task.domain).likeliest_acts("others", said) == acts("reqalts()")


@pytest.mark.parametrize("pick", ["Mast", "#2", "#last"])
def test_a_pick_is_followed(task, pick):
    situation = believe(task, HARBOUR, (LIST, f"inform(hotel={pick}) request(phone)"))
    assert reply(task, situation) == acts("offer(hotel=Mast) inform(phone=0102)")


def test_a_pick_means_the_branch_that_was_listed(task):
    listed = "offer(hotel=Gull) offer(hotel=Mast) offer(hotel=Chain)"
    turns = "inform(board=breakfast)", (listed, "inform(hotel=Chain) request(phone)")
    assert reply(task, believe(task, *turns)) == acts("offer(hotel=Chain) inform(phone=0105)")


def test_a_position_holds_after_other_turns_and_means_nothing_without_a_list(task, hotels):
    turns = HARBOUR, (LIST, "request(phone)")
    assert reply(task, believe(task, *turns)) == acts("request(hotel)")
    turns += (("request(hotel)", "inform(hotel=#2)"), ("offer(hotel=Mast)", "inform(hotel=#1)"))
    assert reply(task, believe(task, *turns))[0].value == "Gull"
    for stray in (believe(task, "inform(hotel=#1)"), believe(task, (LIST, "inform(hotel=#3)"))):
        assert stray.belief.goals == {}
    position = acts("inform(hotel=#1)")
    assert validate_nbest(hotels.domain, [Hypothesis(1.0, position)], "")[1] == [*position]


def test_a_listed_name_outweighs_a_likelier_stranger(task):
    heard = {"inform(hotel=Keep)": 0.6, "inform(hotel=Mast)": 0.3}
    assert believe(task, HARBOUR, (LIST, heard)).constraints == (("hotel", "Mast"),)


def test_going_along_confirms_in_passing_and_no_undoes(task, hotels):
    unsure = {HARBOUR: 0.4}

    def chance(task, *turns):
        return believe(task, unsure, *turns).belief.goals.get("quarter", {}).get("harbour", 0.0)

    assert task.actions.perform("implicit_request_board", believe(task, unsure)) == acts(IN_PASSING)
    answered = IN_PASSING, "inform(board=full)"
    assert chance(task, answered) > 0.85 > chance(task) == chance(hotels, answered)
    assert chance(task, (IN_PASSING, "")) == pytest.approx(chance(task))
    assert chance(task, (IN_PASSING, "negate()")) == 0


@pytest.mark.parametrize(
    ("said", "text", "meant"),
    [
        (LIST, "the second one", "inform(hotel=#2)"),
        (LIST, "I'll take the 2nd, please", "inform(hotel=#2)"),
        (LIST, "2", "inform(hotel=#2)"),
        (LIST, "number one", "inform(hotel=#1)"),
        (LIST, "the last hotel", "inform(hotel=#last)"),
        (LIST, "mast please", "inform(hotel=Mast)"),
        (LIST, "what's the phone of the first?", "inform(hotel=#1) request(phone)"),
        (LIST, "not the first one", "deny(hotel=#1)"),
        (LIST, "wait a second", ""),
        (LIST, "first I need the port", HARBOUR),
        (LIST, "it is the first time", ""),
        ("request(hotel)", "two please", "inform(hotel=#2)"),
        ("request(board)", "2", ""),
        ("repeat()", "the second", "inform(hotel=#2)"),
        ("impl-conf(quarter=hills) request(parking)", "no, the port", f"negate() {HARBOUR}"),
    ],
)
def test_a_typed_caller_picks_by_name_or_position(task, said, text, meant):
    assert {*BuiltInReader(task.domain).likeliest_acts(text, acts(said))} == {*acts(meant)}


def test_a_name_or_value_keeps_its_ordinal(tmp_path):
    task = with_lists(tmp_path, items=f"{HOTELS_CSV}The First Place,hills,second,0,1\n")
    read = BuiltInReader(task.domain).likeliest_acts
    assert read("the first place", acts(LIST)) == acts("inform(hotel=The First Place)")
    assert read("second", acts("request(board)")) == acts("inform(board=second)")


def caller_wanting(task, **wishes):
    """Its patience lasts for one wrong answer, and it has stated every wish but the first."""
    user = ListUser(task.domain, Goal(wishes, ("phone",)), Random(0), 5)
    for slot in list(wishes)[1:]:
        user.respond(acts(f"request({slot})"))
    return user


def test_the_simulated_caller_picks_what_meets_a_wish_that_it_never_stated(task):
    user = caller_wanting(task, parking="0", quarter="harbour")
    assert user.respond(acts(LIST)) == acts("inform(hotel=Mast) request(phone)")
    assert user.respond(acts("offer(hotel=Mast) inform(phone=0102)")) == HANG_UP
    assert user.satisfied

    user = caller_wanting(task, parking="0", quarter="harbour")
    user.respond(acts(LIST))
    assert user.respond(acts("offer(hotel=Gull) inform(phone=0101)")) == HANG_UP
    assert not user.satisfied


def test_a_list_with_nothing_suitable_annoys_only_if_it_ignores_a_stated_wish(task):
    assert caller_wanting(task, board="half").respond(acts(LIST)) == acts("inform(board=half)")
    assert caller_wanting(task, parking="0", board="half").respond(acts(LIST)) == HANG_UP


def test_the_simulated_caller_objects_to_a_wrong_value_in_passing(task):
    assert caller_wanting(task, quarter="hills").respond(acts(IN_PASSING))[:1] == acts("negate()")
    content = caller_wanting(task, quarter="harbour")
    assert content.respond(acts(IN_PASSING))[:1] == acts("inform(this=dontcare)")


def test_without_noise_the_rules_serve_every_caller(tmp_path):
    spec, items = ((BUILT_IN / name).read_text() for name in (SPEC_FILE, "venues.csv"))
    task = make_task(load_domain(write_hotels(tmp_path, f"{spec}lists:\n", items)))
    assert evaluate(task, RulePolicy(task), 200, 0, noise=False).success == 1


@pytest.mark.parametrize(("strategy", "ask"), [("guided", None), ("eapc", "failing")])
def test_the_caller_and_the_learner_count_the_same_turns_and_items(task, strategy, ask):
    training = TrainingLoop(task, RulePolicy(task), TrainingConfig(strategy, ask=ask))
    outcomes, dialogues = zip(*map(training.run_dialogue, range(25)), strict=True)
    turns = [turn for dialogue in dialogues for turn in dialogue]
    items = sum(len(items_of(turn.acts)) for turn in turns)
    earned = 30 * sum(outcome.success for outcome in outcomes) - 2 * len(turns) - 0.25 * items
    assert items > 0
    assert sum(o.reward for o in outcomes) == training.learner.memory.rewards.sum() == earned


def test_the_environment_pays_for_items_and_carries_out_any_action(tmp_path):
    with_lists(tmp_path)
    environment, chance, items = DialogueEnv(tmp_path), np.random.default_rng(0), 0
    for seed in range(150):
        environment.reset(seed=seed)
        total, over = 0.0, False
        while not over:
            seen, reward, over, _, _ = environment.step(chance.integers(environment.action_space.n))
            total += reward
            assert seen in environment.observation_space
        assert total == environment.episode.outcome.reward
        items += environment.episode.caller.items
    assert items > 0


@given(st.data())
def test_whatever_follows_a_list_every_legal_action_has_words(task, data):
    situation, said = believe(task, HARBOUR), acts(LIST)
    for _ in range(3):
        heard, _ = validate_nbest(task.domain, data.draw(nbest_lists(task.domain)), "")
        belief = Tracker(task.domain).update(situation.belief, said, heard)
        situation = Situation(task.domain, belief)
        assert len(features.featurize(situation)) == features.width(task.domain)
        legal = np.array(task.actions.names)[task.actions.legal(situation)].tolist()
        replies = [task.actions.perform(name, situation) for name in legal]
        assert all(TemplateNlg(task.domain).generate(each, belief) for each in replies)
        assert reply(task, situation) in replies
        said = data.draw(st.sampled_from(replies))
