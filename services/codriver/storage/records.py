"""Reading and changing the store's records, and the one that ties it to a domain."""

import hashlib
import time
from collections.abc import Callable

from codriver.dialogue.events import DialogueStarted, DomainSet, Event
from codriver.dialogue.task import Task
from codriver.domain.domain import SPEC_FILE
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.storage.ports import PINNED, Records

DOMAIN = "domain"
LOGGED_PIN = "logged pin"  # The last pinned version whose weights were logged.
PERIODS, WORDS = "session periods", "words "  # Each holds a list, as JSON.
FORGOTTEN = "forgotten"  # A dialogue that ended by this time may have left no trace in the store.


def read(store: Records, name: str) -> str:
    return store.records(name).get(name, "")


def change(
    store: Records,
    name: str,
    new: Callable[[str], str],
    event: Callable[[str], Event] | None = None,
) -> None:
    """`new` makes the value from the old one, and `event` the log's entry from the new one."""
    while (value := new(old := read(store, name))) != old:
        if store.swap(name, old, value, *([event(value)] if event else [])):
            return
    if event:  # This may repeat a change that has not reached the log yet.
        store.swap(name, old, old)


def pinned(store: Records) -> int:
    return int(read(store, PINNED) or 0)


def continue_series(store: Records, started: DialogueStarted) -> None:
    """For a dialogue that is put back, or the next simulated call would have its id."""
    series, _, number = started.dialogue.rpartition("-")
    if started.simulated and number.isdecimal():
        store.take_numbers(series, max(0, int(number) + 1 - store.take_numbers(series, 0).start))


def domain_event(task: Task) -> DomainSet:
    folder, checksum = task.domain.folder, hashlib.sha256()
    for name in (SPEC_FILE, task.domain.spec.venues):
        checksum.update((folder / name).read_bytes())
    slots, actions = task.domain.informable, task.actions.names
    return DomainSet(task.preset, slots, actions, checksum.hexdigest(), time.time())


def bind_domain(store: Records, domain: DomainSet) -> None:
    """Items, values and wording may change under what was learned. Slots and actions may not."""

    def checked(old: str) -> str:
        if old:
            stored = codec.decode_stored(bytes.fromhex(old))
            if mismatch := task_mismatch(stored, domain):
                raise BadInput(
                    f"--domain: this system has learned with {mismatch}. Go back to that "
                    "domain and preset, or start a new --data folder (on Kafka, a new --prefix)"
                )
            if stored.checksum == domain.checksum:
                return old
        return codec.encode(domain).hex()

    change(store, DOMAIN, checked, lambda _: domain)


def task_mismatch(old: DomainSet, new: DomainSet) -> str:
    """The old task and how the new one differs, for an error. Empty if they are the same."""
    if (old.preset, old.slots, old.actions) == (new.preset, new.slots, new.actions):
        return ""
    changed = ", ".join(sorted({*old.actions} ^ {*new.actions})) or "only their order"
    slots = ", ".join(old.slots)
    return f"--preset {old.preset} and the slots {slots}; now these actions differ: {changed}"
