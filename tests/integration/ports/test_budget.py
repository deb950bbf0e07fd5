"""The budget's total, which is kept in `Records` and spent by `Turns`."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from codriver.errors import OutOfOrder
from codriver.settings import DEFAULT_BUDGET
from codriver.storage import budget, records
from tests.integration.ports.shorthand import lesson


def test_any_budget_setting_keeps_the_top_ups(store):
    lefts = []
    for setting in (10, 10, None, 4):
        budget.start_budget(store, setting)
        lefts.append(store.budget_left())
        budget.top_up(store, 1)
    assert lefts == [10, 11, 12, 7]


def test_a_store_with_no_budget_has_none_until_it_starts_with_the_default(store):
    store.swap("budget", "5 0", "")
    assert (store.budget_left(), store.status().budget_left, budget.topped_up(store)) == (0, 0, 0)
    budget.start_budget(store, None)
    assert store.budget_left() == DEFAULT_BUDGET


def test_a_record_with_only_a_total_has_no_top_ups(store):
    store.swap("budget", "5 0", "12")
    assert (store.budget_left(), store.status().budget_left, budget.topped_up(store)) == (12, 12, 0)


def test_each_change_is_logged_with_its_time_and_rebuilds_the_record(store):
    began = time.time()
    budget.top_up(store, 3)
    for _ in range(2):
        budget.set_budget(store, 10)
    logged = store.logged()
    assert [(event.total, event.top_ups) for event in logged] == [(8, 3), (13, 3)]
    assert began <= logged[0].time <= logged[1].time
    assert budget.budget_record(logged[1]) == records.read(store, "budget")


def test_a_top_up_that_names_what_was_seen_is_added_once(store):
    before, seen = store.budget_left(), budget.topped_up(store)
    with ThreadPoolExecutor(4) as replicas:
        list(replicas.map(lambda _: budget.top_up(store, 100, seen), range(8)))
    with pytest.raises(OutOfOrder, match="topped up meanwhile"):
        budget.top_up(store, 7, seen)
    assert store.budget_left() == before + 100 and len(store.logged()) == 1
    budget.top_up(store, 100, budget.topped_up(store))
    assert store.budget_left() == before + 200


def test_a_top_up_gives_all_its_turns_also_when_more_is_spent_than_the_total(store):
    store.settle([lesson(turn=turn) for turn in (1, 2, 3)], 2.0)
    budget.set_budget(store, 1)
    assert store.budget_left() == 0
    budget.top_up(store, 10)
    assert store.budget_left() == 10
    budget.start_budget(store, 1)
    assert store.budget_left() == 10
