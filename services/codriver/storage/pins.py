"""Pinning: the owner has a kept version of the student answer in place of the newest."""

import base64
import time

from codriver.dialogue.events import PolicyPinned
from codriver.errors import NotFound, OutOfOrder
from codriver.storage.ports import PINNED, Store, Versions
from codriver.storage.records import LOGGED_PIN, change, pinned


def damaged_versions(store: Versions, above: int = 0, up_to: int = 2**62) -> list[int]:
    from codriver.models.weights_file import is_intact  # A gateway otherwise needs no numpy.

    return [version for version, data in store.weights(above, up_to) if not is_intact(data)]


def pin_if_intact(store: Store, version: int, seen: int | None = None) -> None:
    """The policy would refuse a damaged version, and the newest would answer under its name."""
    if damaged_versions(store, version - 1, version):
        raise NotFound(f"policy version {version} is damaged; pin another")
    pin(store, version, seen)


def pin(store: Store, version: int, seen: int | None = None) -> None:
    """Version 0 unpins. `seen` is the pin that the owner means to replace."""

    def replaced(old: str) -> str:
        if seen is not None and int(old or 0) not in (seen, version):
            raise OutOfOrder("the pin has been changed meanwhile, so it was left as it is")
        return str(version) if version else ""

    if (event := _pin_of(store, version) if version else PolicyPinned(0, time.time())) is None:
        raise NotFound(f"policy version {version} is not kept; see `codriver policy list`")
    change(store, PINNED, replaced, lambda _: event)
    change(store, LOGGED_PIN, lambda _: str(version))


def log_old_pin(store: Store) -> None:
    """Pins used to be logged without their weights."""
    if (version := pinned(store)) and (event := _pin_of(store, version)):
        change(store, LOGGED_PIN, lambda _: str(version), lambda _: event)


def _pin_of(store: Versions, version: int) -> PolicyPinned | None:
    published = next((kept for kept in store.versions() if kept.version == version), None)
    data = dict(store.weights(above=version - 1, up_to=version)).get(version)
    if not (published and data):
        return None
    return PolicyPinned(version, time.time(), published, base64.b64encode(data).decode())


def weights_of(pin: PolicyPinned) -> bytes:
    """Empty if it has none."""
    try:
        return base64.b64decode(pin.weights) if pin.published else b""
    except ValueError:
        return b""
