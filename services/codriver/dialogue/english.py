"""The English word lists in english.yaml."""

from functools import cache
from pathlib import Path

from codriver.dialogue.spec import Strict, fold
from codriver.documents import YamlFile


class Column(Strict):
    """What callers say about a commonly seen column, and how replies word it."""

    headings: list[str]
    label: str
    words: list[str]
    question: str | None = None
    phrase: str | None = None
    answer: str | None = None
    when_yes: str | None = None
    when_no: str | None = None


class English(Strict):
    missing: frozenset[str]
    yes_values: list[str]
    no_values: list[str]
    name_columns: list[str]
    id_columns: list[str]
    cues: dict[str, list[str]]
    common: frozenset[str]
    columns: list[Column]
    values: dict[str, list[str]]

    def yes_and_no(self, values: list[str]) -> tuple[str, str] | None:
        """The two values of a yes-or-no slot, in that order; None for any other slot."""
        yes = [value for value in values if fold(value) in self.yes_values]
        no = [value for value in values if fold(value) in self.no_values]
        return (yes[0], no[0]) if len(values) == 2 and yes and no else None


@cache
def english() -> English:
    return YamlFile(Path(__file__).with_suffix(".yaml")).validate(English)
