import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.domain.items import SMALL, Items

PAIRS = st.tuples(st.sampled_from(["name", "x", "y"]), st.sampled_from("abcde"))
ROWS = st.fixed_dictionaries(
    {"name": st.sampled_from("abcd")}, optional=dict.fromkeys("xy", st.sampled_from("abc"))
)


@pytest.mark.parametrize("padding", [0, 3 * SMALL])
@given(
    st.lists(ROWS, min_size=1, max_size=12), st.sets(PAIRS, max_size=2), st.sets(PAIRS, max_size=2)
)
def test_a_search_finds_what_reading_every_row_finds(padding, rows, wanted, unwanted):
    rows = rows + [{"name": f"other {n // 2}", "x": "e"} for n in range(padding)]
    fitting = {r["name"] for r in rows if wanted <= r.items() and not unwanted & r.items()}
    expected = [name for name in dict.fromkeys(row["name"] for row in rows) if name in fitting]
    found = Items(rows, "name", ("x", "y", "name")).matching((*wanted,), (*unwanted,))
    assert (list(found), len(found), list(found[1:3])) == (expected, len(expected), expected[1:3])
    assert not expected or (found[0], found[-1]) == (expected[0], expected[-1])
