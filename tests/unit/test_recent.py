from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.belief import Belief
from codriver.dialogue.situation import Situation
from codriver.recent import Recent


@given(st.lists(st.integers(0, 30)), st.integers(1, 8))
def test_it_holds_the_latest_entries_and_no_more_than_twice_its_size(keys, size):
    recent, latest = Recent(size), {}
    for stamp, key in enumerate(keys, 1):
        latest[key] = recent.put(key, stamp)
    held = {key: recent.get(key) for key in latest if recent.get(key)}
    assert held.items() <= latest.items()
    assert {*keys[-size:]} <= {*held} and len(held) <= 2 * size


def test_a_situation_is_shared_only_within_its_domain_and_action_set(restaurants, paper, hotels):
    belief = Belief()
    situation = Situation.of(restaurants.domain, belief)
    assert Situation.of(restaurants.domain, belief) is situation
    assert Situation.of(hotels.domain, belief).domain is hotels.domain
    for task in (restaurants, paper):
        assert len(task.actions.sensible(situation)) == len(task.actions)
