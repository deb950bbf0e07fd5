from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.events import DialogueEnded
from codriver.learner.memory import Memory
from tests.support import spoke


def filled(task, events, capacity=10):
    memory = Memory(task, capacity)
    for event in events:
        memory.end(event) if isinstance(event, DialogueEnded) else memory.add(event)
    return memory


def transitions(memory):
    """(label, reward, final) for all that can be sampled. A turn's critique is its label."""
    batch = memory.gather(memory.ready())
    return sorted(
        zip(batch.critiques.tolist(), batch.rewards.tolist(), batch.final.tolist(), strict=True)
    )


def dialogue(name, start, turns=3):
    return [spoke(name, turn, start + turn, critique=start + turn) for turn in range(1, turns + 1)]


def test_an_unreported_outcome_is_neither_a_failure_nor_a_success(hotels):
    events = [*dialogue("a", 0), DialogueEnded("a", 3, 4, None)]
    assert transitions(filled(hotels, events)) == [(1, -1, False), (2, -1, False)]


def test_an_outcome_may_come_late_and_be_corrected(hotels):
    events = [*dialogue("a", 0), DialogueEnded("a", 3, 4, None), DialogueEnded("a", 3, 9, True, 1)]
    assert transitions(filled(hotels, events))[-1] == (3, 29, True)
    corrected = [*events, DialogueEnded("a", 3, 9, False, 2)]
    assert transitions(filled(hotels, corrected))[-1] == (3, -1, True)


def test_a_transition_leads_to_the_next_turns_state(hotels):
    memory = filled(hotels, dialogue("a", 0)[::-1])
    batch = memory.gather(memory.ready())
    steps = (batch.next_states - batch.states).sum(axis=1)  # Only the turn count differs.
    assert [round(step, 3) for step in steps.tolist()] == [0.05, 0.05]


EVENTS = [
    *dialogue("a", 0),
    *dialogue("b", 10),
    DialogueEnded("a", 3, 4, None),
    DialogueEnded("a", 3, 20, True, 1),
    DialogueEnded("b", 3, 14, False),
]


@given(st.permutations(EVENTS * 2))
def test_doubled_and_reordered_events_give_one_memory_evicted_by_logged_time(hotels, events):
    memory = filled(hotels, events, capacity=5)
    assert (len(memory), memory.horizon) == (5, 2)
    assert transitions(memory) == [
        (2, -1, False), (3, 29, True), (11, -1, False), (12, -1, False), (13, -1, True),
    ]  # fmt: skip
