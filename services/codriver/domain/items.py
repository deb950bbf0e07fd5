"""The item database. An item is every row with its name, so a slot can hold several values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import overload

Constraints = tuple[tuple[str, str], ...]
Row = dict[str, str]  # A missing value has no key.
SMALL = 1_000  # Rows. Up to here a search's result is cheaper to list once than to read lazily.
RARE = 1_000  # A value in fewer than one row of this many is not worth a stored set of bits.


class Matches(Sequence[str]):
    """The items that a search found. Names are looked up only as far as someone reads."""

    def __init__(self, bits: int, names: Sequence[str]) -> None:
        self._bits, self._names, self._count = bits, names, bits.bit_count()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        bits = self._bits
        while bits:
            highest = bits.bit_length() - 1
            yield self._names[highest]
            bits ^= 1 << highest

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        wanted = range(self._count)[index]
        if isinstance(wanted, int):
            return next(islice(self, wanted, None))
        first = tuple(islice(self, max(wanted, default=-1) + 1))
        return tuple(first[position] for position in wanted)


class Items:
    """A set of rows is an integer with a bit for each, so a search is a few ANDs at any size.

    An item's rows have neighbouring bits, and the first item has the highest.
    """

    def __init__(self, rows: list[Row], name_slot: str, searchable: tuple[str, ...]) -> None:
        self.rows = rows
        self._by_name: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            self._by_name[row[name_slot]].append(row)
        groups = list(self._by_name.values())[::-1]
        by_bit = [row for group in groups for row in group]
        self._names = [row[name_slot] for row in by_bit]
        self._all = (1 << len(rows)) - 1
        self._tops = self._as_bits(end - 1 for end in accumulate(map(len, groups)))
        self._lower = self._all ^ self._tops
        self._places: dict[str, dict[str, list[int]]] = {s: defaultdict(list) for s in searchable}
        for bit, row in enumerate(by_bit):
            for slot in searchable:
                if slot in row:
                    self._places[slot][row[slot]].append(bit)
        self._frequent = {
            (slot, value): self._as_bits(places)
            for slot, by_value in self._places.items()
            for value, places in by_value.items()
            if len(places) * RARE >= len(rows)
        }
        self.matching = lru_cache(maxsize=4096)(self.matching)  # type: ignore[method-assign]

    def __len__(self) -> int:
        return len(self._by_name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._by_name

    def rows_with(self, slot: str, value: str) -> int:
        return len(self._places[slot].get(value, ()))

    def matching(self, constraints: Constraints, unwanted: Constraints = ()) -> Sequence[str]:
        """Items with a row that meets every constraint and holds nothing unwanted, in order."""
        bits = self._all
        for pair in constraints:
            bits &= self._holding(pair)
        for pair in unwanted:
            bits ^= bits & self._holding(pair)
        if self._lower:  # Adding carries any of an item's lower bits into its top one.
            bits = (((bits & self._lower) + self._lower) | bits) & self._tops
        found = Matches(bits, self._names)
        return tuple(found) if len(self.rows) <= SMALL else found

    def _holding(self, pair: tuple[str, str]) -> int:
        if pair in self._frequent:
            return self._frequent[pair]
        places = self._places[pair[0]].get(pair[1], ())
        return 1 << places[0] if len(places) == 1 else self._as_bits(places)

    def _as_bits(self, places: Iterable[int]) -> int:
        packed = bytearray(len(self.rows) // 8 + 1)
        for place in places:
            packed[place >> 3] |= 1 << (place & 7)
        return int.from_bytes(packed, "little")

    def fits(self, name: str, constraints: Constraints, unwanted: Constraints = ()) -> bool:
        return any(row.items().isdisjoint(unwanted) for row in self._rows_of(name, constraints))

    def values(self, name: str, slot: str, constraints: Constraints = ()) -> tuple[str, ...]:
        """What the item holds in a slot. Constraints tell two branches of one name apart."""
        others = tuple(pair for pair in constraints if pair[0] != slot)
        return tuple(dict.fromkeys(row[slot] for row in self._rows_of(name, others) if slot in row))

    def _rows_of(self, name: str, constraints: Constraints) -> list[Row]:
        wanted = dict(constraints).items()
        return [row for row in self._by_name.get(name, ()) if wanted <= row.items()]
