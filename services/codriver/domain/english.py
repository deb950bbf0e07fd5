"""The English word lists in word_lists/."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from codriver.documents import YamlFile
from codriver.domain.spec import Strict, fold

FOLDER = Path(__file__).with_name("word_lists")
WordSet = Annotated[frozenset[str], BeforeValidator(str.split)]


class English(Strict):
    """What loading a domain and understanding a caller draw on."""

    missing: frozenset[str]
    totals: frozenset[str]
    yes_values: list[str]
    no_values: list[str]
    numbers: dict[str, str]
    ordinals: list[str]
    list_nouns: WordSet
    numbering: WordSet
    pick_words: WordSet
    cues: dict[str, list[str]]
    opposites: list[str]
    shrugs: WordSet
    articles: WordSet
    joining: WordSet
    grammar: WordSet
    common: WordSet

    def is_yes_or_no(self, value: str) -> bool:
        return fold(value) in self.yes_values or fold(value) in self.no_values

    def yes_and_no(self, values: list[str]) -> tuple[str, str] | None:
        """The two values of a yes-or-no slot, in that order; None for any other slot."""
        if len(values) != 2:
            return None
        yes = [value for value in values if fold(value) in self.yes_values]
        no = [value for value in values if fold(value) in self.no_values]
        return (yes[0], no[0]) if yes and no else None


class Column(Strict):
    """What callers say about a commonly seen column, and how replies word it."""

    headings: list[str]
    role: Literal["search", "detail"] | None = None  # None leaves it to the values.
    label: str | None = None
    words: tuple[str, ...] = ()
    any: tuple[str, ...] = ()  # Ways to say that any value will do.
    means: dict[str, str] = Field(default={})  # What a value stands for in this column.
    question: str | None = None
    phrase: str | None = None
    answer: str | None = None
    when_yes: str | None = None
    when_no: str | None = None


class Glossary(Strict):
    """What the importer draws on."""

    name_columns: list[str]
    id_columns: list[str]
    items: dict[str, list[str]]
    units: dict[str, str]
    verbs: dict[str, list[str]]
    adjective_endings: list[str]
    columns: list[Column]
    values: list[list[str]]


@cache
def english() -> English:
    words = YamlFile(FOLDER / "english.yaml").validate(English)
    return words.model_copy(update={"common": words.common | words.grammar})


@cache
def glossary() -> Glossary:
    return YamlFile(FOLDER / "glossary.yaml").validate(Glossary)
