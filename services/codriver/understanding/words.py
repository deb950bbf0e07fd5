"""Text to words, and a misspelt word to the one that was meant."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from codriver import limits
from codriver.domain.english import english
from codriver.domain.normal_forms import normalized

Words = tuple[str, ...]
SILENT = re.compile("['’\u0300-\u036f]|(?<=\\d),(?=\\d{3}\\b)")
SIGNS = str.maketrans({"&": " and ", "\u2212": "-", "\u2013": "-", "\u2044": "/"})
# A dash or a stop that touches what comes before it, as in 2-3 or no.5, is only punctuation.
NUMBER = r"(?:(?<![\w%+)-])-)?(?:\d+|(?<![\w.])(?=\.\d))(?:[.,/]\d+)*\+*"
WORD = re.compile(rf"{NUMBER}|[^\W\d_]+[+#]*|[$£€*★]+")
SIGNED_PRICE = re.compile(r"(?<!\w)-([$£€])(?=\d)")
SPOKEN_POINT = re.compile(r"(?<!\S)(-?\d+|one) point ((?:\d+|one)(?: \d)*)(?!\S)")
SPOKEN_SIGN = re.compile(r"(?<!\S)(?:minus|negative) (\d\S*|one\b)")
BARE_POINT, BARE_ZERO = re.compile(r"(?<!\d)\."), re.compile(r"(?<!\S)(-?\d+)\.0(?!\S)")
NOT_WHOLE = re.compile("[.,]|point|minus|negative")
SHORTEST = 4  # Any shorter word is one slip away from too many others.
LONG = 8  # A word of this length may have two slips.


def words_of(text: str) -> Words:
    """Accents and apostrophes go, and 16GB is two words. Symbols as in C# and $$ stay."""
    letters = SILENT.sub("", normalized("NFKD", text).casefold().translate(SIGNS))
    numbers = english().numbers
    found = WORD.findall(SIGNED_PRICE.sub(r"\1-", letters))
    return tuple(_with_whole_numbers(" ".join([numbers.get(w, w) for w in found])).split())


def _with_whole_numbers(words: str) -> str:
    """A number is one word, with its sign and its fraction, so that no part passes for a value."""

    def digits(spoken: str) -> str:
        return spoken.replace("one", "1").replace(" ", "")

    if not NOT_WHOLE.search(words):
        return words
    words = BARE_POINT.sub("0.", words.replace(",", "."))
    words = SPOKEN_POINT.sub(lambda found: digits(f"{found[1]}.{found[2]}"), words)
    words = SPOKEN_SIGN.sub(lambda found: digits(f"-{found[1]}"), words)
    return BARE_ZERO.sub(r"\1", words)


def is_number(word: str) -> bool:
    return word.removeprefix("-")[:1].isdigit()


def longest_by_opening(phrases: Iterable[Words]) -> dict[Words, int]:
    """For each first two words, the length of the longest phrase that starts with them."""
    return {phrase[:2]: len(phrase) for phrase in sorted(phrases, key=len) if len(phrase) > 1}


class Spelt(NamedTuple):
    """A word as it was written, and what it would be in a phrase and in a name."""

    written: str
    word: str
    sure: float
    name: str
    sure_of_name: float


@dataclass
class Effort:
    """What one turn may still spend on spelling, and the words that it has settled."""

    comparisons: int = limits.SPELLING_COMPARISONS
    settled: dict[str, list[Spelt]] = field(default_factory=dict)


class Speller:
    """Compares a word only with those that share an end with it, so size hardly matters."""

    def __init__(self, vocabulary: Iterable[str], minor: Iterable[str] = ()) -> None:
        """A minor word loses a tie."""
        self.known = dict.fromkeys(minor, True) | dict.fromkeys(vocabulary, False)
        self._alike: dict[str, list[str]] = defaultdict(list)
        for word in self.known:
            if len(word) >= SHORTEST - 1 and word.isalpha():
                for end in _ends(word):
                    self._alike[end].append(word)

    def opposite(self, word: str) -> str | None:
        """The known word that this unknown one denies, as "unfurnished" does "furnished"."""
        if word in self.known or word in english().common:
            return None
        stems = (word.removeprefix(prefix) for prefix in english().opposites)
        return next((s for s in stems if len(s) > SHORTEST and self.known.get(s) is False), None)

    def correct(self, word: str, effort: Effort) -> tuple[str, float]:
        """The nearest known word and how sure that is, or the same word and 0."""
        for plain in (word.removesuffix("s"), word.removesuffix("es"), f"{word}s"):
            if plain in self.known and len(plain) >= SHORTEST - 1:
                return plain, 1.0
        if len(word) < SHORTEST or word in english().common:
            return word, 0.0
        for stem in (word.removesuffix("ing"), word.removesuffix("ed")):
            if stem in self.known and len(stem) >= SHORTEST:
                return stem, 1.0 - 1 / len(word)
        allowed = 1 + (len(word) >= LONG)
        groups = [self._alike[end] for end in _ends(word) if end in self._alike]
        if (comparisons := sum(map(len, groups))) > effort.comparisons:
            return word, 0.0
        effort.comparisons -= comparisons
        near = [
            (slips, self.known[other], other)
            for group in groups
            for other, slips, _ in process.extract(
                word, group, scorer=OSA.distance, score_cutoff=allowed, limit=2
            )
            if len(other) >= SHORTEST and not _are_opposites(word, other)
        ]
        if not near:
            return word, 0.0
        slips, minor, meant = min(near)
        rivals = {other for *rank, other in near if rank == [slips, minor]}
        return meant, (1.0 - slips / len(word)) / len(rivals)


def _are_opposites(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    return any(prefix + shorter == longer for prefix in english().opposites)


def _ends(word: str) -> list[str]:
    """One slip leaves one of these whole. A short word must keep its first letter."""
    if len(word) <= SHORTEST + 1:
        short = [f"{word[:2]}_", f"{word[0]}_{word[-1]}"]
        return short if len(word) <= SHORTEST else [*short, word[:3], f"{word[0]}_{word[-2:]}"]
    return [word[:3], f"{word[0]}_{word[-2:]}", *([f"_{word[-6:]}"] if len(word) >= LONG else [])]
