"""A user's own search, given as an object."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import Protocol

from codriver.domain.domain import Domain
from codriver.domain.items import Constraints, Items
from codriver.errors import BadInput, method_of


class Search(Protocol):
    def find(self, wishes: Mapping[str, str], matches: Sequence[str], /) -> Iterable[str]:
        """The names of the items to offer, best first. `matches` are those that the table finds."""


def with_search(domain: Domain, search: Search | None) -> Domain:
    if not isinstance(domain, Domain):
        raise BadInput(f"domain: give what load_domain returns, not {domain!r:.60}")
    if search is None:
        return domain
    find, searched = method_of("search", search, "find"), copy(domain)
    searched.finder = lambda: _CustomFinder(domain.items, find)
    return searched


class _CustomFinder:
    """It serves one turn, in which the same wishes always find the same items."""

    def __init__(self, items: Items, find: Callable[..., Iterable[str]]) -> None:
        self._items, self._find = items, find
        self._found: dict[tuple[Constraints, Constraints], Sequence[str]] = {}

    def matching(self, constraints: Constraints, unwanted: Constraints = ()) -> Sequence[str]:
        if (key := (constraints, unwanted)) not in self._found:
            names = self._find(dict(constraints), self._items.matching(*key))
            if isinstance(names, str) or not isinstance(names, Iterable):
                raise BadInput(f"search: `find` must give a list of names, not {names!r:.60}")
            for name in (names := [*names]):
                if name not in self._items:
                    raise BadInput(f"search: {name!r:.60} is not the name of an item in the table")
            wanted = (n for n in names if not unwanted or self._items.fits(n, (), unwanted))
            self._found[key] = tuple(dict.fromkeys(wanted))
        return self._found[key]

    def fits(self, name: str, constraints: Constraints, unwanted: Constraints = ()) -> bool:
        return bool(name) and name in self.matching(constraints, unwanted)

    def values(self, name: str, slot: str, constraints: Constraints = ()) -> tuple[str, ...]:
        """It may have found an item that has no row to meet the constraints."""
        return self._items.values(name, slot, constraints * self._items.fits(name, constraints))
