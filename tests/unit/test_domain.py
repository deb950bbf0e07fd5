import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import codriver
from codriver.domain.domain import load_domain
from codriver.errors import BadInput
from tests.support import HOTELS_CSV, HOTELS_YAML, write_hotels


def test_an_item_is_all_the_rows_with_its_name(hotels):
    items = hotels.domain.items
    assert len(items) == 4
    assert items.values("Gull", "board") == ("breakfast", "full")
    assert items.values("Keep", "phone") == ()


def test_two_branches_of_one_name_are_not_mixed(hotels):
    items = hotels.domain.items
    assert items.matching((("quarter", "hills"), ("board", "breakfast"))) == ()
    assert items.values("Chain", "phone", (("quarter", "old town"),)) == ("0105",)


def test_values_are_found_by_synonym_and_in_any_case(hotels):
    assert [hotels.domain.value("quarter", said) for said in ("Old  Town", "DOCKS", "moon")] == [
        "old town",
        "harbour",
        None,
    ]


@given(st.data())
def test_every_constraint_narrows_the_result(restaurants, data):
    domain = restaurants.domain
    slots = data.draw(st.lists(st.sampled_from(domain.informable), unique=True))
    wanted = tuple((slot, data.draw(st.sampled_from(domain.values[slot][:8]))) for slot in slots)
    expected = [row["name"] for row in domain.items.rows if all(row[s] == v for s, v in wanted)]
    assert list(domain.items.matching(wanted)) == expected


def test_a_misspelt_slot_is_never_dropped_from_a_search(hotels):
    with pytest.raises(KeyError):
        hotels.domain.items.matching((("quater", "hills"),))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  board:", "  baord:", r"line 8: slots.baord: .*no such column; did you mean 'board'"),
        ("  board: {role: search}\n", "", "column 'board' that is not a slot"),
        ("    synonyms:", "    synonims:", "line 7: slots.quarter.synonims: unknown field"),
        ("{harbour: [", "{harbor: [", "line 7: .*did you mean 'harbour'"),
        ("[port, docks]", "[hills]", "'hills' already means 'hills'"),
        ("{role: detail}", "{role: name}", "exactly one needs 'role: name'"),
        ("{role: detail}", "{role: info}", "line 13: slots.phone.role"),
        ("called {value}", "called {value.__class__}", "line 3: .*unknown placeholder"),
        ("called {value}", "called {", "line 3: slots.hotel.phrase"),
        ("item: hotel", "item: hotel\nitem: inn", "line 2: 'item' is given twice"),
        ("item: hotel", "item: [hotel", r"line \d: "),
        ("item: hotel", "format: 2", "line 1: format"),
        ("item: hotel", "item: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        ("item: hotel", "item: &loop [*loop]", "nested deeper"),
        ("airport]", "dontcare]", "built in"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_spec_is_refused_with_its_place(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=f"domain.yaml.*{message}"):
        load_domain(write_hotels(tmp_path, HOTELS_YAML.replace(old, new)))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Pier,harbor,full,1,1", "'harbor' is not among the values of quarter.*'harbour'"),
        (",hills,full,1,1", "the item has no hotel"),
        ("Pier,hills,dontcare,1,1", "reserved"),
    ],
)
def test_a_bad_item_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(BadInput, match=f"venues.csv, line 8: .*{message}"):
        load_domain(write_hotels(tmp_path, items=HOTELS_CSV + row))


@given(
    st.integers(0, len(HOTELS_YAML)), st.integers(0, 12), st.text("ab:{}[]\n -&*\"'!", max_size=3)
)
def test_any_edit_gives_a_domain_or_a_clear_error(tmp_path, at, cut, typed):
    write_hotels(tmp_path, HOTELS_YAML[:at] + typed + HOTELS_YAML[at + cut :])
    try:
        assert len(load_domain(tmp_path).items) == 4
    except BadInput as error:
        assert str(tmp_path) in str(error)


def test_the_built_in_domain_is_invented_and_has_dstc2s_slots(restaurants):
    domain = restaurants.domain
    assert {*domain.slots} == {"name", "area", "food", "pricerange", "addr", "phone", "postcode"}
    assert len(domain.items) == 110
    assert all(re.fullmatch(r"01632 960\d{3}", row["phone"]) for row in domain.items.rows)


def test_the_built_in_domain_is_spread_as_cambridge_is(restaurants, real_domain):
    ours, real = restaurants.domain.items.rows, load_domain(real_domain("Cam")).items.rows
    for slot in restaurants.domain.search_slots:
        assert Counter(row[slot] for row in ours) == Counter(row[slot] for row in real)
    assert not {row["name"].lower() for row in ours} & {row["name"] for row in real}


def test_no_slot_name_is_written_in_code():
    names = re.compile(r"""["'](area|food|pricerange|addr|phone|postcode)["']""")
    sources = Path(codriver.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if names.search(source.read_text())] == []
