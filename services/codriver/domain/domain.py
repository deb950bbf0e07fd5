"""A domain: slots with their values and wording, and the items that callers search."""

from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from itertools import chain
from os import PathLike
from pathlib import Path

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS
from codriver.documents import YamlFile
from codriver.domain.english import english
from codriver.domain.items import Items, Row
from codriver.domain.spec import DomainSpec, fold
from codriver.domain.table import Table, read_csv
from codriver.errors import BadInput

BUILT_IN = Path(__file__).with_name("built_in") / "restaurants"
SPEC_FILE = "domain.yaml"
PADDING = 100  # Spaces that a front end may leave around a value.


class SpecError(BadInput):
    """A fault in the spec, with the field's location so that the loader can give its line."""

    def __init__(self, location: tuple[str, ...], problem: str) -> None:
        super().__init__(f"{'.'.join(location)}: {problem}")
        self.location = location


class Domain:
    def __init__(self, spec: DomainSpec, table: Table, folder: Path = BUILT_IN) -> None:
        _check_slots(spec, table)
        self.spec, self.folder = spec, folder
        self.slots = spec.slots
        self.name_slot = next(name for name, slot in spec.slots.items() if slot.role == "name")
        # Sorted, so that weights do not depend on the order in which a file lists its slots.
        self.search_slots = tuple(sorted(n for n, s in spec.slots.items() if s.role == "search"))
        self.askable = tuple(name for name in self.search_slots if spec.slots[name].ask)
        self.informable = (*self.search_slots, self.name_slot)
        self._spellings = {slot: _spellings(spec, slot) for slot in self.informable}
        self.items = Items(self._rows(table), self.name_slot, self.informable)
        self.find: Callable[..., Iterable[str]] | None = None  # Of a custom search.
        self.values = {slot: tuple(known.values()) for slot, known in self._spellings.items()}
        for slot in self.informable:
            self._add_synonyms(slot)
        words = chain(self.slots, *self._spellings.values())
        self._longest = 3 * max(map(len, words)) + PADDING  # A letter may come in three parts.

    def could_know(self, text: str) -> bool:
        """Whether it is short enough to be a slot or a value, and so worth folding."""
        return len(text) <= self._longest

    def value(self, slot: str, said: str) -> str | None:
        """The domain's own spelling of a value or synonym, or None if the slot lacks it."""
        known = self._spellings[slot]
        return known.get(said) or known.get(fold(said))

    def label(self, slot: str) -> str:
        return self.slots[slot].label or slot.replace("_", " ")

    def spoken(self, slot: str, value: str) -> str:
        return self.slots[slot].spoken.get(value, value)

    def _rows(self, table: Table) -> list[Row]:
        rows: list[Row] = [{} for _ in table.places]
        for name in self.slots:
            stored: dict[str, str] = {}  # Each distinct cell is worked out once.
            for position, cell in enumerate(table.columns[name]):
                if cell not in stored:
                    missing = is_missing(cell)
                    stored[cell] = "" if missing else self._stored(table, position, name, cell)
                if stored[cell]:
                    rows[position][name] = stored[cell]
        for position, row in enumerate(rows):
            if self.name_slot not in row:
                raise table.error(position, f"the item has no {self.name_slot}")
        return rows

    def _stored(self, table: Table, position: int, name: str, cell: str) -> str:
        slot = self.slots[name]
        if slot.role == "detail":
            return cell
        known, key = self._spellings[name], fold(cell)
        if key == DONTCARE:
            raise table.error(position, f"{name}: '{DONTCARE}' is reserved; leave the cell empty")
        if slot.role == "search" and slot.values and key not in known:
            raise table.error(
                position,
                f"'{cell}' is not among the values of {name} in {SPEC_FILE}"
                f"{hint(key, known) or '; add it there'}",
            )
        return known.setdefault(key, cell)

    def _add_synonyms(self, name: str) -> None:
        slot, known = self.slots[name], self._spellings[name]
        if not known:
            raise SpecError(("slots", name), "has no values, here or in the items")
        for field, keyed in (("spoken", slot.spoken), ("synonyms", slot.synonyms)):
            for value in keyed:
                if fold(value) not in known and (field, value) != ("synonyms", DONTCARE):
                    problem = f"not a value of {name}{hint(fold(value), known)}"
                    raise SpecError(("slots", name, field, value), problem)
        for value, synonyms in slot.synonyms.items():
            meant = known.get(fold(value), DONTCARE)
            for synonym in synonyms:
                if (taken := known.setdefault(fold(synonym), meant)) != meant:
                    problem = f"'{synonym}' already means '{taken}'"
                    raise SpecError(("slots", name, "synonyms", value), problem)


def is_missing(cell: str) -> bool:
    return not cell or cell.casefold() in english().missing


def hint(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word, list(choices), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def load_domain(place: str | PathLike[str] | None = None) -> Domain:
    """Read a domain folder. By default it is the built-in "restaurants".

    That name and "laptops", given as text, are the built-in domains unless a folder has the name.
    """
    folder = BUILT_IN if place is None else Path(place)
    if place in ("restaurants", "laptops") and not folder.exists():
        folder = BUILT_IN.with_name(folder.name)
    if not folder.is_dir():
        raise BadInput(f"{folder}: not a domain folder; `codriver domain import` makes one")
    source = YamlFile(folder / SPEC_FILE)
    spec = source.validate(DomainSpec)
    try:
        domain = Domain(spec, read_csv(folder / spec.venues, spec.slots), folder)
    except SpecError as error:
        raise source.error(error.location, str(error)) from error
    for location, problem in _mapping_problems(domain):
        raise source.error(("mapping", *location), problem)
    return domain


def _mapping_problems(domain: Domain) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each with its place in the mapping."""
    for entity, slot in domain.spec.mapping.entities.items():
        if slot not in domain.slots:
            yield ("entities", entity), f"'{slot}' is not a slot"
    for intent, acts in domain.spec.mapping.intents.items():
        for _, slot, value in acts:
            if slot in ("", THIS):
                continue
            if slot not in domain.slots:
                yield ("intents", intent), f"'{slot}' is not a slot"
            elif value and slot not in domain.informable:
                yield ("intents", intent), f"callers cannot search by {slot}"
            elif value and value != DONTCARE and domain.value(slot, value) is None:
                yield ("intents", intent), f"'{value}' is not a value of {slot}"


def _check_slots(spec: DomainSpec, table: Table) -> None:
    roles = [slot.role for slot in spec.slots.values()]
    if roles.count("name") != 1:
        raise SpecError(("slots",), f"exactly one needs 'role: name', not {roles.count('name')}")
    if not any(slot.role == "search" and slot.ask for slot in spec.slots.values()):
        raise SpecError(("slots",), "at least one needs 'role: search', without 'ask: false'")
    if roles.count("search") > limits.SEARCH_SLOTS:
        raise SpecError(("slots",), f"over the limit of {limits.SEARCH_SLOTS} search slots")
    for name, slot in spec.slots.items():
        if name not in table.columns:
            problem = f"{table.path.name} has no such column{hint(name, table.columns)}"
            raise SpecError(("slots", name), problem)
        if slot.role == "detail" and (slot.values or slot.synonyms):
            raise SpecError(("slots", name), "only a search or name slot has values and synonyms")
    for column in table.columns:
        if column not in spec.slots:
            problem = (
                f"{table.path.name} has a column '{column}' that is not a slot; "
                f"add the slot or delete the column{hint(column, spec.slots)}"
            )
            raise SpecError(("slots",), problem)


def _spellings(spec: DomainSpec, slot: str) -> dict[str, str]:
    known = {fold(value): value for value in spec.slots[slot].values}
    if DONTCARE in known:
        raise SpecError(("slots", slot, "values"), f"'{DONTCARE}' is built in; do not list it")
    return known
