"""A user's own search, given as an object."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Protocol

from codriver.domain.domain import Domain
from codriver.domain.items import Constraints
from codriver.errors import BadInput, CodriverError, Unavailable, method_of


class Search(Protocol):
    def find(self, wishes: Mapping[str, str], matches: Sequence[str], /) -> Iterable[str]:
        """Which of the table's `matches` to offer, best first."""


def with_search(domain: Domain, search: Search | None) -> Domain:
    if not isinstance(domain, Domain):
        raise BadInput(f"domain: give what load_domain returns, not {domain!r:.60}")
    searched = copy(domain)
    searched.find = None if search is None else method_of("search", search, "find")
    return searched if searched.find or domain.find else domain


class TurnSearch:
    """Stands in for the table during one turn, in which the same wishes find the same items."""

    def __init__(self, domain: Domain) -> None:
        self._items, self._find, self.values = domain.items, domain.find, domain.items.values
        self.found: dict[tuple[Constraints, Constraints], Sequence[str]] = {}

    def matching(self, constraints: Constraints, unwanted: Constraints = ()) -> Sequence[str]:
        if (key := (constraints, unwanted)) not in self.found:
            self.found[key] = self._ask(*key)
        return self.found[key]

    def fits(self, name: str, constraints: Constraints, unwanted: Constraints = ()) -> bool:
        return bool(name) and name in self.matching(constraints, unwanted)

    def _ask(self, constraints: Constraints, unwanted: Constraints) -> Sequence[str]:
        matches = self._items.matching(constraints, unwanted)
        if self._find is None:
            return matches
        try:
            names = self._find(dict(constraints), matches)
        except Unavailable as error:  # It must not pass for the store's, and fail a whole batch.
            raise CodriverError(f"search: {error}") from error
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise BadInput(f"search: `find` must give a list of names, not {names!r:.60}")
        for name in (names := [*names]):
            if name not in self._items:
                raise BadInput(f"search: {name!r:.60} is not the name of an item in the table")
        # The bot will say that they meet the wishes, so they must.
        return tuple(n for n in dict.fromkeys(names) if self._items.fits(n, constraints, unwanted))
