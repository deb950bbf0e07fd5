"""Who is on duty. Each of a person's tabs shows that by itself, and a pause holds for them all."""

from codriver.storage import records
from codriver.storage.ports import PRESENT, Records

PAUSED = "paused "


def stay(store: Records, teacher: str, tab: str, until: float) -> None:
    records.change(store, _name(teacher, tab), lambda _: repr(until))


def leave(store: Records, teacher: str, tab: str, now: float) -> None:
    records.change(store, _name(teacher, tab), lambda old: old and repr(min(float(old), now)))


def pause(store: Records, teacher: str, *, paused: bool) -> None:
    records.change(store, PAUSED + teacher, lambda _: "yes" if paused else "")


def is_paused(store: Records, teacher: str) -> bool:
    return bool(records.read(store, PAUSED + teacher))


def on_duty(store: Records, since: float) -> list[str]:
    tabs = [name for name, until in store.records(PRESENT).items() if float(until) > since]
    teachers = {name.removeprefix(PRESENT).partition("\n")[0] for name in tabs}
    paused = store.records(PAUSED) if teachers else {}
    return sorted(teacher for teacher in teachers if PAUSED + teacher not in paused)


def forget_tabs(store: Records, before: float) -> None:
    for name, until in store.records(PRESENT).items():
        if float(until) < before:
            store.swap(name, until, "")


def _name(teacher: str, tab: str) -> str:
    return f"{PRESENT}{teacher}\n{tab}"
