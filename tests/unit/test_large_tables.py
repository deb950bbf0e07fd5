"""A table past a limit is refused by name, and work grows in step with one that is within them."""

import io
import json
import sqlite3
from contextlib import closing

import pytest

from codriver import limits
from codriver.domain.domain import load_domain
from codriver.domain.importer import propose
from codriver.domain.importer.folder import import_domain
from codriver.domain.table import read_csv, write_csv
from codriver.errors import BadInput
from tests.unit.test_worst_text import steps


def wide(folder, columns, cell):
    header = ["name", "area", *(f"column {n}" for n in range(columns))]
    rows = [[f"Inn {row}", ["north", "south"][row % 2], *[cell(row)] * columns] for row in range(4)]
    (folder / "wide.csv").write_text(write_csv(header, rows))
    return folder / "wide.csv"


def imported(path):
    return import_domain(path, None, path.with_name("out"), force=True)


def test_too_many_search_slots_are_refused_before_any_is_worded(tmp_path, monkeypatch):
    monkeypatch.delattr(propose, "wording")
    with pytest.raises(BadInput, match="search slots: 1,001 is over the limit of 50"):
        imported(wide(tmp_path, 1_000, lambda row: ["red", "blue"][row % 2]))


def test_the_work_of_importing_grows_in_step_with_the_columns(tmp_path):
    imported(wide(tmp_path, 1, str))
    few, many = (steps(imported, wide(tmp_path, n, "text {}".format)) for n in (40, 160))
    assert many < 4.2 * few


def test_the_work_of_reading_grows_in_step_with_cells_that_span_lines(tmp_path, monkeypatch):
    copies, original = [], io.StringIO
    path = wide(tmp_path, 1, lambda row: f"a, b, c\n{row}")
    monkeypatch.setattr(io, "StringIO", lambda *a, **k: copies.append(1) or original(*a, **k))
    read_csv(path)
    assert len(copies) == 5  # One for each separator that is tried, and one to read.


def test_too_many_columns_are_refused(tmp_path):
    with pytest.raises(BadInput, match="table columns: 2,002 is over the limit of 2,000"):
        imported(wide(tmp_path, limits.TABLE_COLUMNS, str))
    (path := tmp_path / "sparse.json").write_text(json.dumps([{n: 1} for n in range(20_000)]))
    with pytest.raises(BadInput, match="table columns: 2,001 is over"):
        imported(path)


def test_a_small_file_cannot_stand_for_a_vast_table(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_CELLS", 100)
    with closing(sqlite3.connect(view := tmp_path / "endless.db")) as database:
        endless = "WITH RECURSIVE r(name) AS (SELECT 1 UNION ALL SELECT name + 1 FROM r)"
        database.execute(f"CREATE VIEW v AS {endless} SELECT name FROM r")
    (lists := tmp_path / "lists.json").write_text(json.dumps([dict.fromkeys("abcde", (1, 2))]))
    for path in (view, lists, wide(tmp_path, 4, lambda row: ["red; blue", "blue; red"][row % 2])):
        with pytest.raises(BadInput, match=r"table cells: \d+ is over the limit of 100"):
            imported(path)


def test_a_cell_passes_at_its_limit_and_is_named_past_it(tmp_path):
    imported(wide(tmp_path, 1, lambda row: str(row).ljust(limits.CELL_CHARACTERS, "x")))
    assert len(load_domain(tmp_path / "out").items.rows[0]["column_0"]) == limits.CELL_CHARACTERS
    with pytest.raises(BadInput, match="line 2: cell characters: over the limit of 131,072"):
        imported(wide(tmp_path, 1, lambda _: "x" * (limits.CELL_CHARACTERS + 1)))


def test_a_json_cell_that_could_not_be_loaded_is_left_out_with_a_note(tmp_path):
    story = "=".ljust(limits.CELL_CHARACTERS, "x")  # It would be written with an apostrophe.
    rows = [{"name": f"Inn {n}", "area": "ab"[n % 2], "story": story} for n in range(4)]
    (path := tmp_path / "long.json").write_text(json.dumps(rows))
    assert "item 1: story is over the limit of 131,072" in " ".join(imported(path)[1])
    assert list(load_domain(tmp_path / "out").slots) == ["name", "area"]
