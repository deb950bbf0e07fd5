"""Proposes a domain's slots, synonyms and wording from a table and an optional ontology."""

from collections import Counter
from dataclasses import replace
from typing import Any

from codriver.dialogue.acts import DONTCARE, THIS
from codriver.dialogue.domain import hint, is_missing
from codriver.dialogue.english import Column, english
from codriver.dialogue.spec import DomainSpec, SlotSpec, Wording, fold, slot_name
from codriver.dialogue.table import Table
from codriver.errors import BadInput
from codriver.importer.sources import Ontology

LONGEST_SEARCH_VALUE = 40  # Characters. Anything longer is prose, which nobody searches by.


def propose(
    table: Table, ontology: Ontology | None, name: str | None
) -> tuple[DomainSpec, list[str]]:
    """The spec, and notes on whatever was guessed or left out."""
    if THIS in table.columns:
        raise BadInput(f"{table.path}: a column cannot be called '{THIS}'; rename it")
    name = slot_name(name) if name else _name_column(table)
    if name not in table.columns:
        raise BadInput(f"--name: {table.path} has no column '{name}'{hint(name, table.columns)}")
    notes = [] if ontology else ["There is no ontology, so the slots' roles are guesses."]
    ontology = ontology or _guess_ontology(table, name)
    for slot in ontology.slots:
        if slot in table.unreadable:
            raise BadInput(table.unreadable[slot])
        if slot not in table.columns:
            problem = f"has no column for the ontology's slot '{slot}'{hint(slot, table.columns)}"
            raise BadInput(f"{table.path}: {problem}")
    kept = [column for column in table.columns if column == name or column in ontology.slots]
    if left_out := [column for column in table.columns if column not in kept]:
        notes.append(f"Columns left out: {', '.join(left_out)}.")
    notes += [f"Left out a column: {problem}." for problem in table.unreadable.values()]
    if (venues := len({fold(cell) for cell in table.columns[name]})) < len(table.places):
        notes.append(
            f"Rows with the same {name} are one venue, so {len(table.places):,} rows make "
            f"{venues:,}. If another column names the venues, give it as --name."
        )

    slots = {}
    for column in kept:
        listed = [v for v in ontology.informable.get(column, []) if fold(v) != DONTCARE]
        fields: dict[str, Any]
        if column == name:
            present = {fold(cell) for cell in table.columns[column]}
            others = [value for value in _distinct(listed) if fold(value) not in present]
            fields = {"role": "name", "phrase": "called {value}", "values": others}
        elif column in ontology.informable:
            values = _distinct([*listed, *_commonest_first(table.columns[column])])
            if listed and (extra := values[len(_distinct(listed)) :]):
                notes.append(f"{column}: added values that the ontology lacks: {', '.join(extra)}.")
            asked = ontology.system_requestable is None or column in ontology.system_requestable
            fields = {"role": "search", "ask": asked, **_wording(column, values)}
        else:
            fields = {"role": "detail", **_wording(column, [])}
        slots[column] = SlotSpec(**fields)
    item = (ontology.type or "").strip() or "place"
    return DomainSpec(item=item, slots=slots, wording=Wording()), notes


def _name_column(table: Table) -> str:
    words = english()
    candidates = [column for column in table.columns if column not in words.id_columns]
    if exact := [heading for heading in words.name_columns if heading in candidates]:
        return exact[0]
    named = [column for column in candidates if {*column.split("_")} & {*words.name_columns}]
    wordy = [c for c in candidates if all(any(map(str.isalpha, v)) for v in table.columns[c])]
    variety = {column: len({*table.columns[column]}) / len(table.places) for column in candidates}
    if len(named) == 1 and variety[named[0]] > 0.5:
        return named[0]
    if not named and (varied := [column for column in wordy if variety[column] > 0.5]):
        return varied[0]
    raise BadInput(f"{table.path}: cannot tell which column names the venues; give it as --name")


def with_one_yes_and_no(table: Table) -> Table:
    """A column of Yes, TRUE and no has two values, not three."""
    words, columns = english(), dict(table.columns)
    for name, cells in columns.items():
        answers = {cell: fold(cell) for cell in dict.fromkeys(cells) if not is_missing(cell)}
        if {*answers.values()} <= {*words.yes_values, *words.no_values}:
            first: dict[bool, str] = {}
            same = {c: first.setdefault(a in words.yes_values, c) for c, a in answers.items()}
            columns[name] = [same.get(cell, cell) for cell in cells]
    return replace(table, columns=columns)


def _guess_ontology(table: Table, name: str) -> Ontology:
    """A column is searchable if its values are short and shared between venues."""
    columns = {
        column: [cell for cell in cells if not is_missing(cell)]
        for column, cells in table.columns.items()
        if column != name and column not in english().id_columns
    }
    searchable = []
    for column, cells in columns.items():
        values, known = _distinct(cells), _known_column(column)
        short = all(len(value) <= LONGEST_SEARCH_VALUE for value in values)
        shared = 1 < len(values) <= len(cells) / 2
        if values and short and (bool(known.question) if known else shared):
            searchable.append(column)
    if not searchable:
        raise BadInput(
            f"{table.path}: no column has values that several venues share, so there is nothing "
            "to search by; add venues, or name the informable slots in an --ontology"
        )
    return Ontology(informable={column: [] for column in searchable}, requestable=list(columns))


def _known_column(column: str) -> Column | None:
    return next((known for known in english().columns if column in known.headings), None)


def _wording(column: str, values: list[str]) -> dict[str, Any]:
    known = _known_column(column) or Column(headings=[], label=column.replace("_", " "), words=[])
    fields = known.model_dump(include={"label", "words", "question", "phrase", "answer"})
    taken = {fold(value) for value in values}
    synonyms: dict[str, list[str]] = {}
    for value in values:
        for word in english().values.get(fold(value), []):
            if word not in taken:
                taken.add(word)
                synonyms.setdefault(value, []).append(word)
    if pair := english().yes_and_no(values):
        yes, no = pair
        synonyms = {v: [word] for v, word in ((yes, "yes"), (no, "no")) if fold(v) != word}
        fields |= {
            "question": known.question or "Would you like one with {label}?",
            "phrase": "{value}",
            "answer": "{name} is a {item} {value}.",
            "spoken": {
                yes: known.when_yes or f"with {known.label}",
                no: known.when_no or f"without {known.label}",
            },
        }
    elif known.when_yes:  # That wording only reads well with yes and no.
        fields |= {"question": None, "answer": None}
    fields = {key: value for key, value in fields.items() if value is not None}
    return {**fields, "values": values, "synonyms": synonyms}


def _commonest_first(cells: list[str]) -> list[str]:
    return [cell for cell, _ in Counter(cells).most_common()]


def _distinct(values: list[str]) -> list[str]:
    """The first spelling of each value."""
    spellings: dict[str, str] = {}
    for value in values:
        if not is_missing(value):
            spellings.setdefault(fold(value), value)
    return list(spellings.values())
