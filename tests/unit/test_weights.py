import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.errors import BadInput
from codriver.models import features, weights
from codriver.models.student import ARCHITECTURES, Student
from tests.support import HOTELS_CSV, HOTELS_YAML, write_hotels


@pytest.fixture(params=ARCHITECTURES)
def student(hotels, request):
    return replace(
        Student.untrained(hotels, 5, request.param), version=3, trusted=True, exploration=0.1
    )


def test_weights_come_back_whole_when_items_and_values_have_changed(student, tmp_path):
    changed = load_domain(write_hotels(tmp_path, items=HOTELS_CSV + "New,airport,none,1,9"))
    loaded = weights.load(weights.dump(student), make_task(changed), "file")
    assert (loaded.version, loaded.trusted, loaded.exploration) == (3, True, 0.1)
    np.testing.assert_equal(loaded.scorer.tensors, student.scorer.tensors)


def test_weights_are_tied_to_slots_actions_and_features(
    student, restaurants, tmp_path, monkeypatch
):
    data, domain = weights.dump(student), student.task.domain
    unasked = HOTELS_YAML.replace("board: {role: search", "board: {ask: false, role: search")
    for task, message in [
        (restaurants, "trained for the slots board, parking"),
        (make_task(domain, "paper"), "trained with --preset default"),
        (make_task(load_domain(write_hotels(tmp_path, unasked))), "these differ: request_board"),
    ]:
        with pytest.raises(BadInput, match=f"file: .*{message}"):
            weights.load(data, task, "file")
    monkeypatch.setattr(features, "VERSION", 99)
    with pytest.raises(BadInput, match="features 99"):
        weights.load(data, student.task, "file")


def test_unsound_weights_are_refused(student):
    def changed(change):
        scorer = student.scorer.with_tensors([change(tensor) for tensor in student.scorer.tensors])
        return weights.dump(replace(student, scorer=scorer))

    for data, message in [
        (pickle.dumps({"q": 1}), "not a codriver weights file"),
        (weights.dump(student)[:-1], "cut short"),
        (changed(lambda tensor: tensor * np.nan), "not finite"),
        (changed(lambda tensor: tensor[..., 1:].copy()), "do not fit"),
    ]:
        with pytest.raises(BadInput, match=message):
            weights.load(data, student.task, "file")


@given(st.data())
def test_a_damaged_byte_never_changes_the_network(student, data):
    damaged = bytearray(weights.dump(student))
    damaged[data.draw(st.integers(0, 1_500) | st.integers(0, len(damaged) - 1))] ^= 1
    try:
        loaded = weights.load(bytes(damaged), student.task, "file")
    except BadInput as error:
        assert str(error).startswith("file: ")
    else:
        assert all(map(np.array_equal, loaded.scorer.tensors, student.scorer.tensors))
