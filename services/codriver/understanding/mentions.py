"""A clause, and the mentions in it.

A text may hold a thousand mentions. So what is asked for each of them either looks only at its
neighbours, or is worked out once for the clause.
"""

from dataclasses import dataclass, field

from codriver.domain.english import english
from codriver.understanding.words import Words


@dataclass(slots=True)
class Meaning:
    """All that one phrase can stand for."""

    values: list[tuple[str, str]] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    cues: set[str] = field(default_factory=set)
    synonym: bool = False


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    meaning: Meaning
    sure: float = 1.0
    partial: bool = False  # Part of a name. The values are then rivals.
    used: bool = False
    negated: bool = False

    def distance(self, other: "Mention") -> int:
        return max(other.start - self.end, self.start - other.end)

    def cues(self, *kinds: str) -> bool:
        return not self.meaning.cues.isdisjoint(kinds)


class Clause:
    def __init__(self, words: Words, mentions: list[Mention]) -> None:
        """The mentions are in order, and do not overlap."""
        self.words, self.mentions = words, mentions
        self.first_cue: dict[str, int] = {}  # The first mention with each kind of cue.
        self.values = 0  # How many of the mentions may be one.
        for at, mention in enumerate(mentions):
            self.values += bool(mention.meaning.values)
            for cue in mention.meaning.cues:
                self.first_cue.setdefault(cue, at)
        common = english().common
        # Where the words stand that are neither the domain's nor everyday English.
        self.strange = {at for at, word in enumerate(words) if word not in common}
        for mention in mentions:
            self.strange.difference_update(range(mention.start, mention.end))

    def near(self, at: int, reach: int) -> list[Mention]:
        """The mentions with at most `reach` words between them and this one, which is included."""
        centre = self.mentions[at]
        first, last = centre.start - reach, centre.end + reach
        around = self.mentions[max(0, at - reach - 1) : at + reach + 2]
        return [mention for mention in around if mention.end >= first and mention.start <= last]
