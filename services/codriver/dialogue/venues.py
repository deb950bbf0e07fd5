"""The venue database. A venue is every row with its name, so a slot can hold several values."""

from collections import defaultdict
from functools import lru_cache

Constraints = tuple[tuple[str, str], ...]
Row = dict[str, str]  # A missing value has no key.


class Venues:
    def __init__(self, rows: list[Row], name_slot: str, searchable: tuple[str, ...]) -> None:
        self.rows = rows
        self._name_slot = name_slot
        self._by_name: dict[str, list[Row]] = defaultdict(list)
        self._index: dict[str, dict[str, set[int]]] = {
            slot: defaultdict(set) for slot in searchable
        }
        for position, row in enumerate(rows):
            self._by_name[row[name_slot]].append(row)
            for slot in searchable:
                if slot in row:
                    self._index[slot][row[slot]].add(position)
        self.matching = lru_cache(maxsize=4096)(self._matching)

    def __len__(self) -> int:
        return len(self._by_name)

    def _matching(self, constraints: Constraints, unwanted: Constraints = ()) -> tuple[str, ...]:
        """Venues with a row that meets every constraint and holds nothing unwanted, in order."""
        found = sorted((self._index[s].get(value, set()) for s, value in constraints), key=len)
        positions = found[0].intersection(*found[1:]) if found else set(range(len(self.rows)))
        positions.difference_update(*(self._index[s].get(value, ()) for s, value in unwanted))
        return tuple(dict.fromkeys(self.rows[at][self._name_slot] for at in sorted(positions)))

    def fits(self, name: str, constraints: Constraints, unwanted: Constraints = ()) -> bool:
        return any(row.items().isdisjoint(unwanted) for row in self._rows_of(name, constraints))

    def values(self, name: str, slot: str, constraints: Constraints = ()) -> tuple[str, ...]:
        """What the venue holds in a slot. Constraints tell two branches of one name apart."""
        others = tuple(pair for pair in constraints if pair[0] != slot)
        return tuple(dict.fromkeys(row[slot] for row in self._rows_of(name, others) if slot in row))

    def _rows_of(self, name: str, constraints: Constraints) -> list[Row]:
        wanted = dict(constraints).items()
        return [row for row in self._by_name.get(name, ()) if wanted <= row.items()]
