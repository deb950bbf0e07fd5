import pytest

from codriver.dialogue.events import PolicyPublished
from codriver.errors import NotFound
from codriver.storage import pins


def serving(store):
    status = store.status()
    return status.policy_version, status.trusted, status.pinned


def test_a_version_is_logged_and_kept_once_with_its_weights(store):
    assert (store.versions(), list(store.weights())) == ([], [])
    ninth, tenth = PolicyPublished(9, 1.0), PolicyPublished(10, 2.0, 4, True, 7)
    store.publish(ninth, b"\x09")
    store.publish(tenth, b"\x00\xff")
    assert store.logged() == [ninth, tenth]
    store.publish(tenth, b"\x00\xff")
    assert store.versions() == [tenth, ninth]
    assert list(store.weights()) == [(10, b"\x00\xff"), (9, b"\x09")]


def test_old_versions_thin_out_but_a_pinned_one_stays(store):
    for version in range(1, 201):
        store.publish(PolicyPublished(version, 1.0, trusted=version == 3), bytes([version]))
        if version == 3:
            pins.pin(store, 3)
    kept = [published.version for published in store.versions()]
    assert kept[:16] == list(range(200, 184, -1)) and kept[-3:] == [32, 16, 3] and len(kept) < 50
    assert kept == [version for version, _ in store.weights()]
    assert list(store.weights(above=197, up_to=198)) == [(198, bytes([198]))]
    assert serving(store) == (3, True, True)
    with pytest.raises(NotFound, match="version 5 is not kept"):
        pins.pin(store, 5)
    pins.pin(store, 0)
    assert serving(store) == (200, False, False)
