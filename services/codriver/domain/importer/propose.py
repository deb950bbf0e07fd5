"""Proposes a domain's slots, synonyms and wording from a table and an optional ontology."""

from collections import Counter
from dataclasses import replace
from typing import Any

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS
from codriver.domain.domain import hint
from codriver.domain.importer import guess
from codriver.domain.importer.guess import distinct
from codriver.domain.importer.sources import Ontology
from codriver.domain.importer.wording import heading_words, wording
from codriver.domain.spec import DomainSpec, SlotSpec, fold, slot_name
from codriver.domain.table import Table
from codriver.errors import BadInput

LISTED_VALUES = 500  # More than this are left to the items, so that domain.yaml stays readable.


def propose(
    table: Table, ontology: Ontology | None, name: str | None, item: str | None
) -> tuple[DomainSpec, Table, list[str]]:
    """The spec, the table with one column for each slot, and notes on guesses and omissions."""
    if THIS in table.columns:
        raise BadInput(f"{table.path}: a column cannot be called '{THIS}'; rename it")
    name = slot_name(name) if name else guess.name_column(table)
    if name not in table.columns:
        raise BadInput(f"--name: {table.path} has no column '{name}'{hint(name, table.columns)}")
    notes = [] if ontology else ["There is no ontology, so the slots' roles are guesses."]
    rows, items = len(table.places), len({fold(cell) for cell in table.columns[name]})
    lists: list[str] = []
    if ontology is None:
        table, lists = guess.with_lists_split(table, name)
    table = guess.with_one_yes_and_no(table)
    ontology = ontology or guess.roles(table, name)
    for slot in ontology.slots:
        if slot in table.unreadable:
            raise BadInput(table.unreadable[slot])
        if slot not in table.columns:
            problem = f"has no column for the ontology's slot '{slot}'{hint(slot, table.columns)}"
            raise BadInput(f"{table.path}: {problem}")
    searched = len(ontology.informable.keys() - {name})
    limits.enforce(f"{table.path}: search slots", searched, limits.SEARCH_SLOTS)
    wanted = {name, *ontology.slots}
    kept = [column for column in table.columns if column in wanted]
    if left_out := [column for column in table.columns if column not in wanted]:
        notes.append(f"Columns left out: {', '.join(left_out)}.")
    notes += [f"Left out a column: {problem}." for problem in table.unreadable.values()]
    if items < rows:
        notes.append(
            f"Rows with the same {name} are one item, so {rows:,} rows make "
            f"{items:,}. If another column names the items, give it as --name."
        )
    notes += [f"{column}: a cell with a list was read as several values." for column in lists]
    item = (item or ontology.type or "").strip()
    if not item:
        item = guess.item_of(table, name)
        notes.append(f"Replies call each one '{item}'; --item gives another word.")

    slots, uses = {}, heading_words(kept)
    for column in kept:
        listed = [v for v in ontology.informable.get(column, []) if fold(v) != DONTCARE]
        fields: dict[str, Any]
        if column == name:
            present = {fold(cell) for cell in table.columns[column]} if listed else set()
            others = [value for value in distinct(listed) if fold(value) not in present]
            fields = {"role": "name", "phrase": "called {value}", "values": others}
        elif column in ontology.informable:
            values = _values(listed, table.columns[column])
            if listed and (extra := values[len(distinct(listed)) :]):
                notes.append(f"{column}: added values that the ontology lacks: {', '.join(extra)}.")
            asked = ontology.system_requestable is None or column in ontology.system_requestable
            fields = {"role": "search", "ask": asked}
            written = values if listed or len(values) <= LISTED_VALUES else []
            fields |= wording(column, written, uses, examples=not listed)
        else:
            fields = {"role": "detail", **wording(column, [], uses)}
        slots[column] = SlotSpec(**fields)
    table = replace(table, columns={column: table.columns[column] for column in kept})
    return DomainSpec(item=item, slots=slots), table, notes


def _values(listed: list[str], cells: list[str]) -> list[str]:
    """The ontology's values, then the table's from the commonest down, as usually spelt."""
    spellings = Counter(cells)
    counts: Counter[str] = Counter()
    for cell, count in spellings.items():
        counts[fold(cell)] += count
    ranked = sorted(spellings, key=lambda cell: (-spellings[cell], cell.isupper()))
    ranked.sort(key=lambda cell: (-counts[fold(cell)], fold(cell)))
    return distinct([*listed, *ranked])
