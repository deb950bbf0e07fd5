import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codriver.domain.table import read_csv, tidy, write_csv
from codriver.errors import BadInput

CLEAN = 'name,area,phone\nCafé Un,north,01632 960001\n"Two, Too",south,\n'
COLUMNS = {
    "name": ["Café Un", "Two, Too"],
    "area": ["north", "south"],
    "phone": ["01632 960001", ""],
}
SEMICOLONS = "name;area;phone\nCafé Un;north;01632 960001\nTwo, Too;south;\n"


def read(tmp_path, content):
    path = tmp_path / "venues.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_csv(path)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("name,area,phone", " Name , AREA,Phone "),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("\n", ",,\n"),
        "Our venues, May\n\n" + CLEAN,
        "Our venues,,\n" + CLEAN,
        CLEAN + "name,area,phone\n",
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, saved):
    assert read(tmp_path, saved).columns == COLUMNS


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "is empty"),
        ("name,area\n", "has no items"),
        (CLEAN + "Three,east\n", "line 4: the header has 3 cells and this row has 2"),
        (CLEAN + "Three, Tree,east,1\n", "line 4: the header has 3 cells and this row has 4"),
        ('name,area,phone\nOne,north,"1\nTwo,south,2\n', "line 2: .*quote left open"),
        ("name,Name\na,b\n", "two columns are headed 'name'"),
        (CLEAN.encode("latin-1"), "line 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, saved, message):
    with pytest.raises(BadInput, match=f"venues.csv.*{message}"):
        read(tmp_path, saved)


cells = st.text(st.sampled_from("ab ,;|\t\"'=+-@é1"), max_size=8).map(tidy)


@given(st.lists(st.tuples(cells.filter(bool), cells, cells), min_size=1, max_size=6))
def test_what_is_written_is_read_back_and_holds_no_formula(tmp_path, rows):
    written = write_csv(["name", "area", "phone"], rows)
    assert list(zip(*read(tmp_path, written).columns.values(), strict=True)) == rows
    cells = [cell for row in csv.reader(io.StringIO(written)) for cell in row if cell]
    assert all(cell[0] not in "=+-@" or (cell[0] == "-" and cell[1:].isdigit()) for cell in cells)


def test_a_negative_number_is_written_bare_and_a_sum_is_not():
    written = write_csv("abcd", [["-44.2", "-1e-05", "-1+2", "'-3"]])
    assert written == "a,b,c,d\n-44.2,-1e-05,'-1+2,''-3\n"


@given(st.text(st.sampled_from('ab,;"\n\r\t\0'), max_size=40))
def test_any_text_is_a_rectangular_table_or_a_clear_error(tmp_path, text):
    try:
        table = read(tmp_path, text)
    except BadInput as error:
        assert "venues.csv" in str(error)
    else:
        assert all(len(column) == len(table.places) for column in table.columns.values())
