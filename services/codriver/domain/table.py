"""Tables of items in CSV, read as people save them and written so that cells stay text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from codriver import files, limits
from codriver.domain.english import english
from codriver.domain.normal_forms import normalized
from codriver.domain.spec import slot_name
from codriver.errors import BadInput

SEPARATORS = ",;\t|"
TITLE_ROWS = 20
# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads it.
FORMULA = re.compile(r"'*[=+\-@]")
NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")  # A number, and so no formula.
KEPT_ZEROS = re.compile(r'="([\d +()-]+)"')  # How exports stop a spreadsheet dropping zeros.


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # Keyed by slot name.
    places: list[str]  # Where each row is in the file, such as "line 7".
    unreadable: dict[str, str] = field(default_factory=dict)  # Columns left out, and why.

    def error(self, row: int, problem: str) -> BadInput:
        return BadInput(f"{self.path}, {self.places[row]}: {problem}")


def tidy(cell: str) -> str:
    return normalized("NFC", " ".join(cell.split()))


def as_cell(value: object) -> str:
    return normalized("NFC", as_text(value))


def as_text(value: object) -> str:
    """A scalar from JSON or SQLite. Values in real databases are not always strings."""
    if isinstance(value, dict | list | bytes):
        raise ValueError("should be text or a number")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else " ".join(str(value).replace("\0", "").split())
    if re.search("[\ud800-\udfff]", text):
        raise ValueError("holds half of a surrogate pair")
    return text


def build_table(path: Path, header: Sequence[str], rows: list[tuple[str, list[str]]]) -> Table:
    if not rows:
        raise BadInput(f"{path}: has no items")
    columns: dict[str, list[str]] = {}
    for position, heading in enumerate(header):
        name = slot_name(heading)
        if name in columns:
            raise BadInput(f"{path}: two columns are headed '{name}'")
        if name:
            columns[name] = [cells[position] for _, cells in rows]
    return Table(path, columns, [place for place, _ in rows])


def read_csv(path: Path, expected: Collection[str] = ()) -> Table:
    """`expected` names columns that should be there, which tells the header from a title."""
    text = files.read_text(path, limits.TABLE_BYTES)
    if "\0" in text:
        raise BadInput(f"{path}: not UTF-8 text; save the file as CSV in UTF-8")
    rows = _rows(path, text, max(SEPARATORS, key=lambda mark: _evenness(text, mark)))
    if not rows:
        raise BadInput(f"{path}: is empty")
    start = _header_position([cells for _, cells in rows[:TITLE_ROWS]], expected)
    header = rows[start][1]
    width = max(position for position, heading in enumerate(header) if heading) + 1
    body = [(place, cells) for place, cells in rows[start + 1 :] if cells != header]
    if len(body) > 1 and _is_a_total(body[-1][1]):
        body.pop()
    for place, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise BadInput(
                f"{path}, {place}: the header has {width} cells and this row has {len(cells)}; "
                "give every column a cell, quote cells that hold the separator, and delete notes"
            )
    return build_table(path, header[:width], body)


def write_csv(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(quoted, row) for row in rows)
    return out.getvalue()


def _rows(path: Path, text: str, separator: str) -> list[tuple[str, list[str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for raw in reader:
            if reader.line_num > line and any(c.count(separator) >= len(raw) - 1 for c in raw):
                _refuse_open_quote(lines[line - 1 : reader.line_num], separator)
            cells = [_unquoted(tidy(cell)) for cell in raw]
            if any(cells):
                rows.append((f"line {line}", cells))
            line = reader.line_num + 1
    except csv.Error as error:
        limit = f"cell characters: over the limit of {limits.CELL_CHARACTERS:,}"
        problem = limit if "field limit" in str(error) else error
        raise BadInput(f"{path}, line {line}: {problem}; is a quote left open?") from error
    return rows


def _refuse_open_quote(lines: list[str], separator: str) -> None:
    """A cell that spans lines and holds a row's worth of separators may have swallowed rows."""
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


def _is_a_total(cells: list[str]) -> bool:
    """Only figures stand beside the word. An item called Total would have some text too."""
    label, *figures = filter(None, cells)
    gaps = not all(cells) and not any(map(str.isalpha, "".join(figures)))
    return gaps and slot_name(label) in english().totals


def quoted(cell: str) -> str:
    """As it is written to a file."""
    return f"'{cell}" if FORMULA.match(cell) and not NEGATIVE.fullmatch(cell) else cell


def _unquoted(cell: str) -> str:
    if cell.startswith('="') and (digits := KEPT_ZEROS.fullmatch(cell)):
        return digits[1]
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _evenness(text: str, separator: str) -> tuple[int, int]:
    """How many early rows this separator cuts to one width, and that width."""
    source = io.StringIO(text[:65_536], newline=None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    widths = [len(cells) for cells in islice(reader, 100) if len(cells) > 1]
    return max(((widths.count(width), width) for width in widths), default=(0, 0))


def _header_position(rows: list[list[str]], expected: Collection[str]) -> int:
    known = [sum(slot_name(cell) in expected for cell in cells) for cells in rows]
    if max(known) > 1:
        return known.index(max(known))
    filled = [sum(map(bool, cells)) for cells in rows]
    # The header fills the table's width, bar a row-number column; a title does not.
    enough = max(filled) - (max(filled) > 3)
    return next(position for position, count in enumerate(filled) if count >= enough)
