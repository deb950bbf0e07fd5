"""The budget's total, which the owner sets and tops up. `Turns` spends it."""

import time
from collections.abc import Callable

from codriver.dialogue.events import BudgetSet
from codriver.errors import OutOfOrder
from codriver.settings import DEFAULT_BUDGET
from codriver.storage.ports import BUDGET, Records, Store, budget_of
from codriver.storage.records import change, read


def set_budget(store: Records, setting: int) -> None:
    """What has been spent or topped up stays, so the same setting again changes nothing."""
    _change_budget(store, lambda total, top_ups: (setting + top_ups, top_ups))


def topped_up(store: Records) -> int:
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


def start_budget(store: Records, setting: int | None) -> None:
    if setting is not None or not read(store, BUDGET):
        set_budget(store, DEFAULT_BUDGET if setting is None else setting)


def budget_record(budget: BudgetSet) -> str:
    return f"{budget.total} {budget.top_ups}"


def _change_budget(store: Records, new: Callable[[int, int], tuple[int, int]]) -> None:
    def logged(value: str) -> BudgetSet:
        total, top_ups = budget_of(value)
        return BudgetSet(total, time.time(), top_ups)

    change(store, BUDGET, lambda old: "{} {}".format(*new(*budget_of(old))), logged)
