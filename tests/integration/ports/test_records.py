from concurrent.futures import ThreadPoolExecutor

from codriver.dialogue.events import BudgetSet
from codriver.storage import records


def test_a_record_changes_only_from_what_it_was(store):
    assert store.swap("thing a", "", "1", event := BudgetSet(1, 1.0))
    assert store.swap("thing a", "", "1", event) and not store.swap("thing a", "", "2", event)
    assert store.swap("thing %", "", "2") and store.swap("thing a", "1", "")
    assert (store.records("thing "), store.logged()) == ({"thing %": "2"}, [event])


def test_records_are_found_by_the_very_start_of_their_names(store):
    for name in ("a_b", "a_bc", "axb", "A_b", "za_b"):
        store.swap(name, "", f"of {name}")
    assert (store.records("a_b"), store.records("b_")) == ({"a_b": "of a_b", "a_bc": "of a_bc"}, {})


def test_of_racing_threads_one_sets_a_record_and_no_two_share_a_number(store):
    with ThreadPoolExecutor(4) as pool:
        won = list(pool.map(lambda name: store.swap("winner", "", name), "abcdefgh"))
        taken = list(pool.map(store.take_numbers, "x" * 12, [2] * 12))
    assert won == [name == records.read(store, "winner") for name in "abcdefgh"] and any(won)
    assert sorted(number for numbers in taken for number in numbers) == list(range(24))


def test_each_series_gives_out_its_numbers_once(store):
    assert [store.take_numbers(s, 2) for s in "xxy"] == [range(2), range(2, 4), range(2)]
