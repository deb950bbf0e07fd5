"""What the learner stored is damaged. That costs the damaged item, and learning goes on."""

from dataclasses import replace

import pytest

from codriver.dialogue.events import PolicyPublished
from codriver.learner import checkpoint
from codriver.learner.method import LearnerConfig
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.models import weights
from codriver.models.strategies import STRATEGIES
from codriver.models.student import Student
from codriver.policy.policy import Policy
from codriver.policy.service import PolicyService
from codriver.storage.sqlite.store import SqliteStore
from tests.learning import behind_fallback, earn_trust, hold, pass_the_brake
from tests.support import spoke


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


@pytest.fixture
def bus(database):
    return EmbeddedBus(database)


@pytest.fixture
def store(bus, hotels):
    """Its brake has version 1 to go back to."""
    store, learner = SqliteStore(bus), behind_fallback(hotels)
    earn_trust(learner)
    learner.next_version()
    pass_the_brake(learner)
    checkpoint.save(store, learner, 1.0)
    learner.next_version()
    checkpoint.save(store, learner, 2.0)
    store.remember([spoke("a"), spoke("b")], 0.0)
    return store


def resumed(store, task):
    """It has been through what would apply the brake."""
    learner = checkpoint.resume(store, task, LearnerConfig(STRATEGIES["guided"], 0, fallback=True))
    held = len(learner.memory)
    for number in range(40):
        hold(learner, f"failed{number}", False)
    return learner, held


@pytest.mark.parametrize("both_copies", [False, True])
def test_a_damaged_version_of_the_brakes(store, hotels, caplog, both_copies):
    notes = store.notes()
    store.save_notes(notes | {"version 1": (damaged := flipped(notes["version 1"]))})
    if both_copies:
        store.publish(PolicyPublished(1, 1.0), damaged)
    learner, held = resumed(store, hotels)
    assert (held, learner.restored) == (2, None if both_copies else 1)
    assert "policy version 1: is damaged" in caplog.text


def test_a_damaged_record(store, hotels, caplog):
    store.save_notes(store.notes() | {"record": store.notes()["record"][:-9]})
    learner, held = resumed(store, hotels)
    assert (held, learner.student.version) == (2, 2) and not learner.next_version().trusted
    assert "the student's record is damaged" in caplog.text


def test_a_remembered_turn_that_reads_but_makes_no_sense(store, hotels, caplog):
    store.remember([spoke("bent", action="nffer"), spoke("odd", teacher="t", advice="nffer")], 0.0)
    learner, _ = resumed(store, hotels)
    assert ("a", 1) in learner.memory and learner.restored == 1
    assert all(f"of dialogue {name} in the replay" in caplog.text for name in ("bent", "odd"))


def test_a_damaged_pinned_version_does_not_let_a_newer_one_answer(store, bus, hotels, caplog):
    untrained = Student.untrained(hotels, 0, "guided")
    store.publish(PolicyPublished(3, 3.0), weights.dump(replace(untrained, version=3)))
    store.publish(PolicyPublished(2, 2.0), flipped(next(store.weights(1, 2))[1]))
    store.swap("pinned", "", "2")
    assert PolicyService(None, Policy(untrained, 0), bus, store).policy.pinned.version == 1
    assert "policy version 2: is damaged" in caplog.text
