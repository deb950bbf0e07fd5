"""Guesses, from a table alone, which column names the items and what the others are for."""

import re
from collections import Counter
from dataclasses import replace
from itertools import product

from codriver.domain.domain import is_missing
from codriver.domain.english import english, glossary
from codriver.domain.importer.sources import Ontology, check_size, rows_of
from codriver.domain.importer.wording import Heading
from codriver.domain.spec import fold
from codriver.domain.table import Table
from codriver.errors import BadInput

LONGEST_SEARCH_VALUE = 40  # Characters. Anything longer is prose, which nobody searches by.
MOST_NUMBERS = 8  # A column with more different numbers is a measure, such as a price.
QUESTIONS = 3  # Callers will answer about this many before they want an offer.
NUMBER = re.compile(r"\W{0,2}\d[\d\W]*\w{0,7}")
LIST_MARK = re.compile(r"\s*[;|]\s*|,\s+|,(?=\D)")


def distinct(cells: list[str]) -> list[str]:
    """The first spelling of each value."""
    spellings: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if not is_missing(cell):
            spellings.setdefault(fold(cell), cell)
    return list(spellings.values())


def name_column(table: Table) -> str:
    words = glossary()
    candidates = [column for column in table.columns if not _is_id(column)]
    if exact := [heading for heading in words.name_columns if heading in candidates]:
        return exact[0]
    named = [column for column in candidates if {*column.split("_")} & {*words.name_columns}]
    variety = {column: len({*table.columns[column]}) / len(table.places) for column in candidates}
    if len(named) == 1 and variety[named[0]] > 0.5:
        return named[0]
    varied = [
        column
        for column in candidates
        if variety[column] > 0.5 and Heading(column).known.role != "detail"
        if _mostly_words(table.columns[column])
    ]
    if not named and varied:  # "Model" names a laptop better than "Brand" does, or a code.
        return min(varied, key=lambda c: (bool(Heading(c).known.headings), _are_codes(table, c)))
    raise BadInput(f"{table.path}: cannot tell which column names the items; give it as --name")


def item_of(table: Table, name: str) -> str:
    """What the things are: what the name's heading calls them, or what other headings imply."""
    words = glossary()
    vague = {*words.name_columns, "model", "full", "first", "last", "short", "display", "of"}
    if own := [word for word in name.split("_") if word not in vague and word.isalpha()]:
        return " ".join(own)
    headings = {Heading(column).key for column in table.columns}
    return next((item for item, signs in words.items.items() if headings & {*signs}), "option")


def with_one_yes_and_no(table: Table) -> Table:
    """A column of Yes, TRUE and no has two values, not three."""
    words, columns = english(), dict(table.columns)
    for name, cells in columns.items():
        answers = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
        if all(map(words.is_yes_or_no, answers)):
            first: dict[bool, str] = {}
            same = {c: first.setdefault(fold(c) in words.yes_values, c) for c in answers}
            columns[name] = [same.get(cell, cell) for cell in cells]
    return replace(table, columns=columns)


def with_lists_split(table: Table, name: str) -> tuple[Table, list[str]]:
    """A cell such as "English; Polish" becomes a row for each. Returns the columns that had any."""
    lists = {
        column: parts
        for column, cells in table.columns.items()
        if column != name and Heading(column).known.role != "detail"
        if (parts := _as_lists(cells))
    }
    if not lists:
        return table, []
    counts = [
        rows_of(f"{table.path}, {place}", (lists[c][table.columns[c][at]] for c in lists))
        for at, place in enumerate(table.places)
    ]
    check_size(table.path, len(table.columns), sum(counts))
    rows: list[tuple[str, ...]] = []
    places: list[str] = []
    for position, cells in enumerate(zip(*table.columns.values(), strict=True)):
        pairs = zip(table.columns, cells, strict=True)
        options = [lists[column][cell] if column in lists else [cell] for column, cell in pairs]
        rows += product(*options)
        places += [table.places[position]] * counts[position]
    columns = dict(zip(table.columns, map(list, zip(*rows, strict=True)), strict=True))
    return replace(table, columns=columns, places=places), list(lists)


def roles(table: Table, name: str) -> Ontology:
    """A column is searchable if its values are short and shared between items."""
    values = {
        column: distinct(cells)
        for column, cells in table.columns.items()
        if column != name and not _is_id(column)
    }
    values = {column: found for column, found in values.items() if found}
    searchable = [c for c in values if _is_searchable(table, name, c, values[c])]
    if not searchable:
        raise BadInput(
            f"{table.path}: no column has values that several items share, so there is nothing "
            "to search by; add items, or name the informable slots in an --ontology"
        )

    def awkwardness(column: str) -> tuple[bool, bool, bool]:
        """Of two equally good questions, people put the one that matters more further left."""
        sparse = sum(map(is_missing, table.columns[column])) > len(table.places) / 2
        closed = english().yes_and_no(values[column]) is not None
        return sparse or len(values[column]) < 2, closed, _are_numbers(values[column])

    return Ontology(
        informable={column: [] for column in searchable},
        requestable=list(values),
        system_requestable=sorted(searchable, key=awkwardness)[:QUESTIONS],
    )


def _is_searchable(table: Table, name: str, column: str, values: list[str]) -> bool:
    role = Heading(column).known.role
    if role == "detail" or any(len(value) > LONGEST_SEARCH_VALUE for value in values):
        return False
    if role == "search" or english().yes_and_no(values):
        return True
    pairs = {*zip(table.columns[name], table.columns[column], strict=True)}
    filled = sum(not is_missing(cell) for _, cell in pairs)
    if _are_numbers(values):
        return 1 < len(values) <= min(MOST_NUMBERS, filled / 2)
    return 1 < len(values) <= filled * (0.75 if filled <= 20 else 0.5)


def _as_lists(cells: list[str]) -> dict[str, list[str]] | None:
    """Items of a list turn up in several places in it. The parts of "Leeds, UK" do not."""
    if not LIST_MARK.search("\n".join(cells)):
        return None
    parts = {c: [p for p in LIST_MARK.split(c) if p] or [""] for c in dict.fromkeys(cells)}
    first = {fold(items[0]) for items in parts.values()}
    later = {fold(item) for items in parts.values() for item in items[1:]}
    uses = Counter(fold(item) for cell in cells for item in parts[cell] if item)
    short = all(len(item) <= LONGEST_SEARCH_VALUE for item in uses)
    shared = len(uses) <= uses.total() / 2 and not _are_numbers(list(uses))
    return parts if first & later and short and shared else None


def _is_id(column: str) -> bool:
    return column in glossary().id_columns or column.endswith("_id")


def _are_numbers(values: list[str]) -> bool:
    return sum(bool(NUMBER.fullmatch(value)) for value in values) > 0.8 * len(values)


def _are_codes(table: Table, column: str) -> bool:
    return all(" " not in cell and any(map(str.isdigit, cell)) for cell in table.columns[column])


def _mostly_words(cells: list[str]) -> bool:
    return sum(any(map(str.isalpha, cell)) for cell in cells) >= 0.8 * len(cells)
