"""Finds items by their names, or by a part of one."""

from collections.abc import Container, Iterable, Iterator
from itertools import chain

from codriver.domain.domain import Domain
from codriver.domain.english import english
from codriver.understanding.words import Speller, Words, longest_by_opening, words_of

NAMESAKES = 3  # A part that more items share than this names none of them.
LONGEST_PART = 4


class Names:
    def __init__(self, domain: Domain, taken: Container[str]) -> None:
        """`taken` holds the words that mean something else in this domain."""
        self._common, self._taken = english().common, taken
        spare = ("the", *words_of(domain.spec.item))
        synonyms = domain.slots[domain.name_slot].synonyms
        spelt = [(words_of(name), name) for name in domain.values[domain.name_slot]]
        spelt += [
            (words_of(synonym), domain.value(domain.name_slot, name) or name)
            for name, others in synonyms.items()
            for synonym in others
        ]
        self.whole: dict[Words, str] = dict(reversed(spelt))
        self.parts: dict[Words, tuple[str, ...]] = {}
        for words, name in spelt:
            short = words[words[:1] == ("the",) :]  # People drop "the" and "hotel" from a name.
            short = short[:-1] if short and short[-1] in spare else short
            if len(short) > 1 or self.is_telling(short):
                self.whole.setdefault(short, name)
            for part in _parts(short):
                owners = self.parts.get(part, ())
                if len(owners) <= NAMESAKES and name not in owners:
                    self.parts[part] = (*owners, name)
        self._longest = longest_by_opening(chain(self.whole, self.parts))
        self.speller = Speller(word for words, _ in spelt for word in words)

    def find(self, words: Words, start: int) -> tuple[int, tuple[str, ...], bool]:
        """Where the longest name from here ends, whose it may be, and whether it is whole."""
        if words[start] in self.speller.known:
            last = min(len(words), start + self._longest.get(words[start : start + 2], 1))
            for end in range(last, start, -1):
                said = words[start:end]
                if said in self.whole:
                    return end, (self.whole[said],), True
                if 0 < len(self.parts.get(said, ())) <= NAMESAKES and self.is_telling(said):
                    return end, self.parts[said], False
        return start, (), False

    def is_telling(self, words: Iterable[str]) -> bool:
        """One of these words has no other business in a sentence."""
        return any(
            len(word) > 2
            and word.isalpha()
            and word not in self._common
            and word not in self._taken
            for word in words
        )


def _parts(words: Words) -> Iterator[Words]:
    for start in range(len(words)):
        for end in range(start + 1, min(len(words), start + LONGEST_PART) + 1):
            if english().grammar.isdisjoint((words[start], words[end - 1])):
                yield words[start:end]
