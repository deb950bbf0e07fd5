"""Reads rows straight from the pages of a damaged database, as sqlite.org/fileformat.html has them.

SQLite gives up at the first bad page, and cannot reach the intact ones that hang below it.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from codriver.storage.sqlite.database import wal_of

PAGE = 4_096  # SQLite's default, which every database of ours has.
FILE_HEADER, WAL_HEADER, FRAME_HEADER = 100, 32, 24
INDEX_BRANCH, TABLE_BRANCH, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}  # By serial type.
CONSTANTS = {0: None, 8: 0, 9: 1}
FIRST_PAGE = "page 1, which lists the tables"  # Without it, the others cannot be checked.
UNREADABLE = (ValueError, IndexError, struct.error)
Row = tuple[int | None, list[Any]]  # With its rowid, unless it is from an index.


class Pages:
    """Only for a file that this process has no connection to: closing it drops SQLite's locks."""

    def __init__(self, path: Path) -> None:
        self._files = [file.open("rb") for file in (path, wal_of(path)) if file.exists()]
        self._places: dict[int, int] = {}  # In the write-ahead log, of pages that are newer there.
        if len(self._files) == 2:
            self._read_wal()
        self._count = max([-(-path.stat().st_size // PAGE), *self._places])

    def _read_wal(self) -> None:
        wal, pending = self._files[1], {}
        salt = wal.read(WAL_HEADER)[16:24]
        while len(frame := wal.read(FRAME_HEADER + PAGE)) == FRAME_HEADER + PAGE:
            number, commits, its_salt = struct.unpack_from(">II8s", frame)
            if its_salt == salt and number < 2**26:
                pending[number] = wal.tell() - PAGE
                if commits:
                    self._places.update(pending)
                    pending = {}

    def close(self) -> None:
        for file in self._files:
            file.close()

    def missing(self) -> int:
        """How many pages the file is shorter than its header says."""
        header = self._page(1)
        return max(0, _word(header, 28) - self._count) if header.startswith(b"SQLite") else 0

    def damaged(self) -> Iterator[str]:
        """Names each page that a table or an index leads to, and that is not one of its own."""
        try:
            schema = (row for leaf in self._children(1) or [1] for _, row in self._rows_of(leaf))
            roots = [(root, table) for _, _, table, root, _ in schema]
        except UNREADABLE:
            yield FIRST_PAGE
            return
        seen: set[int] = set()
        for root, table in roots:
            ahead = [root]
            while ahead:
                number = ahead.pop()
                try:
                    if number in seen:
                        raise ValueError("two branches lead to it")
                    seen.add(number)
                    ahead += self._children(number)
                except (*UNREADABLE, TypeError):
                    yield f"page {number}, of the table {table}"

    def rows(self) -> Iterator[Row]:
        """From every page that is in use, in no order. A value that is cut short is empty."""
        free = self._free()
        for number in range(2, self._count + 1):
            if number not in free:
                with suppress(*UNREADABLE):
                    yield from self._rows_of(number)

    def _page(self, number: int) -> bytes:
        """What cannot be read is zeros."""
        in_wal = number in self._places
        place = self._places[number] if in_wal else (number - 1) * PAGE
        try:
            return os.pread(self._files[in_wal].fileno(), PAGE, place).ljust(PAGE, b"\0")
        except OSError:
            return bytes(PAGE)

    def _free(self) -> set[int]:
        free: set[int] = set()
        trunk = _word(self._page(1), 32)
        while trunk and trunk not in free:
            page = self._page(trunk)
            if (leaves := _word(page, 4)) > PAGE // 4 - 2:
                break
            free.update([trunk], struct.unpack_from(f">{leaves}I", page, 8))
            trunk = _word(page, 0)
        return free

    def _cells(self, number: int) -> tuple[bytes, int, tuple[int, ...]]:
        """A page, its kind, and where each of its cells starts."""
        page, start = self._page(number), FILE_HEADER if number == 1 else 0
        kind, _, count = struct.unpack_from(">BHH", page, start)
        if kind not in (INDEX_BRANCH, TABLE_BRANCH, INDEX_LEAF, TABLE_LEAF):
            raise ValueError("not a page of a tree")
        start += 8 if kind in (INDEX_LEAF, TABLE_LEAF) else 12
        return page, kind, struct.unpack_from(f">{count}H", page, start)

    def _children(self, number: int) -> list[int]:
        page, kind, cells = self._cells(number)
        if cells and not 2 * len(cells) < min(cells) <= max(cells) < PAGE:
            raise ValueError("a cell is outside its page")
        if kind in (INDEX_LEAF, TABLE_LEAF):
            return []
        return [_word(page, at) for at in (*cells, 8)]

    def _rows_of(self, number: int) -> Iterator[Row]:
        page, kind, cells = self._cells(number)
        for at in cells if kind != TABLE_BRANCH else ():
            with suppress(*UNREADABLE):
                size, at = _varint(page, at + 4 * (kind == INDEX_BRANCH))
                rowid, at = _varint(page, at) if kind == TABLE_LEAF else (None, at)
                yield rowid, _values(self._payload(page, at, size, kind))

    def _payload(self, page: bytes, at: int, size: int, kind: int) -> bytes:
        most = PAGE - 35 if kind == TABLE_LEAF else (PAGE - 12) * 64 // 255 - 23
        if size <= most:
            return page[at : at + size]
        least = (PAGE - 12) * 32 // 255 - 23
        if (here := least + (size - least) % (PAGE - 4)) > most:
            here = least
        parts, seen, following = [page[at : at + here]], {0}, _word(page, at + here)
        while following not in seen and following <= self._count:
            seen.add(following)
            parts.append((overflow := self._page(following))[4:])
            following = _word(overflow, 0)
        return b"".join(parts)[:size]


def _values(record: bytes) -> list[Any]:
    start, at = _varint(record, 0)
    values: list[Any] = []
    header_end = start
    while at < header_end:
        serial, at = _varint(record, at)
        size = (serial - 12) // 2 if serial >= 12 else 8 * (serial == 7)
        size = INTEGER_BYTES.get(serial, size)
        data, start = record[start : start + size], start + size
        if serial >= 12:
            data = data if len(data) == size else b""
            values.append(data.decode(errors="replace") if serial % 2 else data)
        elif serial == 7:
            values += struct.unpack(">d", data)
        else:
            values.append(CONSTANTS.get(serial, int.from_bytes(data, signed=True)))
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing starts. None of ours needs a ninth byte."""
    number = 0
    for length, byte in enumerate(data[at : at + 8], 1):
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            return number, at + length
    raise ValueError("not a number")


def _word(data: bytes, at: int) -> int:
    return int(struct.unpack_from(">I", data, at)[0])
