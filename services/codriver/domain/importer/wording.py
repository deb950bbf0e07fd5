"""Proposes what callers may call a slot and its values, and how replies word them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from codriver.dialogue.acts import DONTCARE
from codriver.domain.english import Column, english, glossary
from codriver.domain.spec import SlotSpec, fold

EXAMPLES = 3


class Heading:
    """A column's heading, taken apart: has_free_wifi has a verb, and weight_kg has a unit."""

    def __init__(self, column: str) -> None:
        words, terms = column.split("_"), glossary()
        self.unit = words.pop() if len(words) > 1 and words[-1] in terms.units else ""
        self.verb = words[0] if len(words) > 1 and words[0] in terms.verbs else ""
        self.words = words[bool(self.verb) :]
        self.key = "".join(self.words)
        self.label = " ".join(words)
        if exact := _known().get(self.key):
            self.known = exact
        elif head := _known().get(words[words.index("per") - 1] if "per" in words else words[-1]):
            # A "reception phone" is a phone, but it keeps its own label.
            self.known = Column(
                headings=head.headings, role=head.role, words=head.words, means=head.means
            )
        else:
            self.known = Column(headings=[])


@cache
def _known() -> dict[str, Column]:
    return {heading: column for column in glossary().columns for heading in column.headings}


@cache
def _groups() -> dict[str, list[str]]:
    return {word.replace(" ", ""): group for group in glossary().values for word in group}


def heading_words(columns: Iterable[str]) -> Counter[str]:
    """How many of the headings have each word."""
    return Counter(word for h in map(Heading, columns) for word in {*h.words, h.label, h.unit})


def wording(
    column: str, values: list[str], uses: Counter[str], *, examples: bool = False
) -> dict[str, Any]:
    """A slot's fields. `values` is empty for a detail, and `uses` is from `heading_words`."""
    heading = Heading(column)
    known = heading.known
    fields = known.model_dump(include={"question", "phrase", "answer"}, exclude_none=True)
    fields |= {"label": known.label or heading.label, "words": _words(column, uses, bool(values))}
    synonyms = _synonyms(values, known.means)
    if pair := english().yes_and_no(values):
        fields |= _yes_or_no(heading, *pair)
        synonyms = {
            v: [word] for v, word in zip(pair, ("yes", "no"), strict=True) if fold(v) != word
        }
    else:
        if known.when_yes:  # That question only reads well with yes and no.
            del fields["question"]
        if values and known.any:
            synonyms[DONTCARE] = list(known.any)
        if heading.unit:
            unit = glossary().units[heading.unit]
            for key in ("phrase", "answer"):
                template = fields.get(key, SlotSpec.model_fields[key].default)
                fields[key] = template.replace("{value}", unit)
        if examples and len(values) > 1:  # Callers cannot guess what a stranger's table holds.
            shown = [value.replace("{", "{{").replace("}", "}}") for value in values[:EXAMPLES]]
            question = fields.get("question", SlotSpec.model_fields["question"].default)
            fields["question"] = f"{question} For example, {', '.join(shown[:-1])} or {shown[-1]}."
    return {**fields, "values": values, "synonyms": synonyms}


def _yes_or_no(heading: Heading, yes: str, no: str) -> dict[str, Any]:
    known, thing = heading.known, " ".join(heading.words)
    thing = thing if heading.verb else known.label or thing
    adjective = thing.endswith(tuple(glossary().adjective_endings))
    having, lacking = glossary().verbs[heading.verb or ("is" if adjective else "has")]
    when_yes = known.when_yes or f"{having} {thing}"
    return {
        "question": known.question if known.when_yes else f"Would you like one {when_yes}?",
        "phrase": "{value}",
        "answer": "{name} is one {value}.",
        "spoken": {yes: when_yes, no: known.when_no or f"{lacking} {thing}"},
    }


def _words(column: str, uses: Counter[str], searched: bool) -> list[str]:
    """Known words for the heading, and each word of it that no other heading has."""
    heading = Heading(column)
    # An everyday word may call up a spare detail, but it must not change a search.
    barred = english().common if searched or heading.known.words else english().grammar
    own = [word for word in heading.words if len(word) > 2 and word not in barred]
    words = [*heading.known.words, " ".join(heading.words), *own, heading.unit]
    mine = heading_words([column])
    taken = {word for word in words if uses[word] > mine[word]}
    if heading.known.role == "search":  # "Any price" is about the range, even beside a price.
        taken -= {*heading.known.words}
    spare = {"", column, heading.known.label or heading.label, *english().grammar}
    return [word for word in dict.fromkeys(words) if word not in taken and word not in spare]


def _synonyms(values: list[str], means: dict[str, str]) -> dict[str, list[str]]:
    """The glossary's words for each value, and any word of a longer value that is its alone."""
    owners = Counter(word for value in values for word in {*fold(value).split()})
    taken = {fold(value) for value in values}
    groups = _groups()
    synonyms: dict[str, list[str]] = {}
    for value in values:
        own = [
            word
            for word in fold(value).split()
            if owners[word] == 1 and len(word) > 3 and word.isalpha()
            if word not in english().common and word not in groups
        ]
        meant = means.get(fold(value), fold(value))
        group = groups.get(re.sub(r" |\b-", "", meant), [])  # A hyphen goes, and a minus stays.
        local = [w for w in means if means[w] in group and w not in english().common and len(w) > 3]
        for word in (*group, *local, *own):
            if word not in taken:
                taken.add(word)
                synonyms.setdefault(value, []).append(word)
    return synonyms
