"""The files that a domain is imported from: items in CSV, JSON or SQLite, and an ontology."""

import sqlite3
from collections.abc import Collection, Iterable, Sized
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, model_validator

from codriver import files, limits
from codriver.documents import parse_json_as_text
from codriver.domain.english import glossary
from codriver.domain.spec import slot_name
from codriver.domain.table import Table, as_cell, build_table, quoted, read_csv
from codriver.errors import BadInput

SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
ROWS_PER_ITEM = 1_000  # Lists in several columns multiply.


Slot = Annotated[str, BeforeValidator(lambda name: slot_name(as_cell(name)))]


class Ontology(BaseModel):
    """The ontology format of DSTC2 and PyDial."""

    informable: dict[Slot, list[Annotated[str, BeforeValidator(as_cell)]]]
    requestable: list[Slot] = []
    system_requestable: list[Slot] | None = None
    type: str | None = None

    @property
    def slots(self) -> list[str]:
        return list(dict.fromkeys([*self.informable, *self.requestable]))

    @model_validator(mode="after")
    def _askable_slots_exist(self) -> "Ontology":
        for slot in self.system_requestable or ():
            if slot not in self.informable:
                raise ValueError(f"system_requestable: '{slot}' is not an informable slot")
        return self


def read_items(path: Path, expected: Collection[str], table: str | None = None) -> Table:
    suffix = path.suffix.lower()
    if suffix in SQLITE_SUFFIXES:
        return _read_sqlite(path, table)
    if table is not None:
        raise BadInput(f"--table: {path} is not a SQLite database")
    if suffix == ".json":
        return _read_json(path)
    if suffix in (".csv", ".tsv", ".txt"):
        found = read_csv(path, expected)
        check_size(path, len(found.columns), len(found.places))
        return found
    raise BadInput(f"{path}: items must be .csv, .tsv, .json, or {', '.join(SQLITE_SUFFIXES)}")


def check_size(path: Path, columns: int, rows: int) -> None:
    """A small file can stand for a vast table, with lists in its cells or a view in SQLite."""
    limits.enforce(f"{path}: table columns", columns, limits.TABLE_COLUMNS)
    limits.enforce(f"{path}: table cells", columns * rows, limits.TABLE_CELLS)


def rows_of(place: str, options: Iterable[Sized]) -> int:
    """How many rows an item makes, given the values in each of its cells."""
    rows = 1
    for values in options:
        limits.enforce(f"{place}: rows", rows := rows * len(values), ROWS_PER_ITEM)
    return rows


def _read_json(path: Path) -> Table:
    records = parse_json_as_text(path, files.read_text(path, limits.TABLE_BYTES))
    if isinstance(records, dict):
        lists = [value for value in records.values() if isinstance(value, list)]
        records = lists[0] if len(lists) == 1 else None
    if not isinstance(records, list):
        raise BadInput(f"{path}: should hold one list of items")
    items: list[tuple[str, dict[str, list[object]]]] = []
    header: dict[str, None] = {}
    total = 0
    for number, record in enumerate(records, 1):
        place = f"item {number}"
        if not isinstance(record, dict):
            raise BadInput(f"{path}, {place}: should be an object")
        header |= dict.fromkeys(options := _options(record))
        total += rows_of(f"{path}, {place}", options.values())
        check_size(path, len(header), total)
        items.append((place, options))
    rows = [
        (place, list(row))
        for place, options in items
        for row in product(*(options.get(column, [None]) for column in header))
    ]
    return _table(path, list(header), rows)


def _options(record: dict[str, object]) -> dict[str, list[object]]:
    """A list of values becomes a row for each."""
    return {
        slot_name(key): (value or [None]) if isinstance(value, list) else [value]
        for key, value in record.items()
    }


def _read_sqlite(path: Path, table: str | None) -> Table:
    if not path.is_file():
        raise BadInput(f"{path}: No such file")
    limits.enforce(f"{path}: size in bytes", path.stat().st_size, limits.TABLE_BYTES)
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            names = [name for (name,) in database.execute(listing) if name[:7] != "sqlite_"]
            chosen = names[0] if table is None and len(names) == 1 else table
            if chosen is None or chosen not in names:
                raise BadInput(f"{path}: choose a table with --table; it has: {', '.join(names)}")
            escaped = chosen.replace('"', '""')
            cursor = database.execute(f'SELECT * FROM "{escaped}"')
            width = len(cursor.description)
            counting = f'SELECT count(*) FROM (SELECT 1 FROM "{escaped}" LIMIT ?)'
            (count,) = database.execute(counting, [limits.TABLE_CELLS // width + 1]).fetchone()
            check_size(path, width, count)
            rows = [(f"row {number}", list(row)) for number, row in enumerate(cursor, 1)]
            return _table(path, [column[0] for column in cursor.description], rows)
    except sqlite3.Error as error:
        raise BadInput(f"{path}: {error}") from error


def _table(path: Path, header: list[str], rows: list[tuple[str, list[object]]]) -> Table:
    """A column of pictures, objects or vast texts is set aside. It matters only as a slot."""
    unreadable: dict[str, str] = {}

    def cell(place: str, column: str, value: object) -> str:
        try:
            # The csv module could not read a longer one back.
            if len(quoted(text := as_cell(value))) > limits.CELL_CHARACTERS:
                raise ValueError(f"is over the limit of {limits.CELL_CHARACTERS:,} cell characters")
            return text
        except ValueError as error:
            unreadable.setdefault(slot_name(column), f"{path}, {place}: {column} {error}")
            return ""

    texts = [(at, [cell(at, *pair) for pair in zip(header, row, strict=True)]) for at, row in rows]
    for name in unreadable.keys() & glossary().name_columns:
        raise BadInput(unreadable[name])
    header = ["" if slot_name(column) in unreadable else column for column in header]
    table = build_table(path, header, [(at, cells) for at, cells in texts if any(cells)])
    return replace(table, unreadable=unreadable)
