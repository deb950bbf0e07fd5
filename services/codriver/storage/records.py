"""What the owner sets, kept as records in the store. Each change is logged."""

import base64
import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from codriver.dialogue.events import BudgetSet, DialogueStarted, DomainSet, Event, PolicyPinned
from codriver.dialogue.task import Task
from codriver.domain.domain import BUILT_IN, SPEC_FILE
from codriver.errors import BadInput, NotFound, OutOfOrder
from codriver.messaging import codec
from codriver.settings import DEFAULT_BUDGET
from codriver.storage.ports import BUDGET, PINNED, Dialogue, Store, budget_of

DOMAIN = "domain"
LOGGED_PIN = "logged pin"  # The last pinned version whose weights were logged.
PERIODS, WORDS = "session periods", "words "  # Each holds a list, as JSON.
FORGOTTEN = "forgotten"  # A dialogue that ended by this time may have left no trace in the store.


def read(store: Store, name: str) -> str:
    return store.records(name).get(name, "")


def change(
    store: Store,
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


def set_budget(store: Store, setting: int) -> None:
    """What has been spent or topped up stays, so the same setting again changes nothing."""
    _change_budget(store, lambda total, top_ups: (setting + top_ups, top_ups))


def topped_up(store: Store) -> int:
    """The sum of all top-ups. It only ever grows."""
    return budget_of(read(store, BUDGET))[1]


def top_up(store: Store, turns: int, seen: int | None = None) -> None:
    """`seen` is what `topped_up` was when the owner decided. With it, a repeat adds nothing."""

    def raised(total: int, top_ups: int) -> tuple[int, int]:
        if seen is not None and seen != top_ups:
            if seen + turns == top_ups:
                return total, top_ups
            raise OutOfOrder("the budget has been topped up meanwhile, so nothing more was added")
        step = turns + max(0, store.status().budget_spent - total)
        return total + step, top_ups + step

    _change_budget(store, raised)


def start_budget(store: Store, setting: int | None) -> None:
    if setting is not None or not read(store, BUDGET):
        set_budget(store, DEFAULT_BUDGET if setting is None else setting)


def budget_record(budget: BudgetSet) -> str:
    return f"{budget.total} {budget.top_ups}"


def _change_budget(store: Store, new: Callable[[int, int], tuple[int, int]]) -> None:
    def logged(value: str) -> BudgetSet:
        total, top_ups = budget_of(value)
        return BudgetSet(total, time.time(), top_ups)

    change(store, BUDGET, lambda old: "{} {}".format(*new(*budget_of(old))), logged)


def pinned(store: Store) -> int:
    return int(read(store, PINNED) or 0)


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


def _pin_of(store: Store, version: int) -> PolicyPinned | None:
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


def continue_series(store: Store, started: DialogueStarted) -> None:
    """For a dialogue that is put back, or the next simulated call would have its id."""
    series, _, number = started.dialogue.rpartition("-")
    if started.simulated and number.isdecimal():
        store.take_numbers(series, max(0, int(number) + 1 - store.take_numbers(series, 0).start))


def dialogue_or_ending(store: Store, dialogue: str) -> Dialogue:
    """One that has been evicted comes back blank, but for its id and its ending."""
    try:
        return store.dialogue(dialogue)
    except NotFound as missing:
        if missing.ending is None:
            raise
        return Dialogue(DialogueStarted(dialogue, 0.0, ""), None, missing.ending)


def describe(task: Task, folder: Path | None) -> DomainSet:
    folder, digest = folder or BUILT_IN, hashlib.sha256()
    for name in (SPEC_FILE, task.domain.spec.venues):
        digest.update((folder / name).read_bytes())
    slots, actions = task.domain.informable, task.actions.names
    return DomainSet(task.preset, slots, actions, digest.hexdigest(), time.time())


def bind_domain(store: Store, domain: DomainSet) -> None:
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
