"""Finds a pick from a list by its position, as in "the second one" and "number 2"."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter

from codriver.dialogue.lists import LAST, POSITION
from codriver.domain.english import english
from codriver.understanding.mentions import Clause, Meaning, Mention
from codriver.understanding.words import Words, words_of

SUFFIXES = ("st", "nd", "rd", "th")  # "2nd" is read as two words.


class Positions:
    def __init__(self, name_slot: str, item: str) -> None:
        self._name_slot = name_slot
        self._nouns = {*english().list_nouns, *words_of(item)[-1:]}
        self._ordinals = {word: f"#{n}" for n, word in enumerate(english().ordinals, 1)}
        self._ordinals["last"] = LAST

    def marked(self, clause: Clause, choosing: bool) -> Clause:
        """With each position as a mention of a name. `choosing`: a pick has just been invited."""
        mentions = clause.mentions.copy()
        for start, end, position in self._spans(clause.words, choosing):
            first = bisect_right(mentions, start, key=attrgetter("end"))
            last = bisect_left(mentions, end, first, key=attrgetter("start"))
            values = [m for m in mentions[first:last] if m.meaning.values]
            # A value or a name keeps its words: "First Light", or "the first" as a floor.
            longer = any(m.start < start or m.end > end or m.end - m.start > 1 for m in values)
            plain = choosing or not self._nouns.isdisjoint(clause.words[start:end])
            if POSITION.fullmatch(position) and not longer and (plain or not values):
                mentions[first:last] = [Mention(start, end, Meaning([(self._name_slot, position)]))]
        return clause if mentions == clause.mentions else Clause(clause.words, mentions)

    def _spans(self, words: Words, choosing: bool) -> Iterator[tuple[int, int, str]]:
        telling = [word for word in words if word not in english().pick_words]
        if choosing and len(telling) == 1 and (telling[0].isdigit() or telling[0] == "one"):
            yield 0, len(words), _numbered(telling[0])
            return
        for at, word in enumerate(words):
            before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
            if before in english().numbering and (word.isdigit() or word == "one"):
                yield at - 1, at + 1, _numbered(word)
            elif word in self._ordinals or (word.isdigit() and after in SUFFIXES):
                end = at + 1 + word.isdigit()
                position = self._ordinals.get(word, f"#{word}")
                following = "".join(words[end : end + 1])
                if following in self._nouns:
                    yield at, end + 1, position
                elif before in ("the", "") and _ends_a_phrase(following, opening=not before):
                    yield at, end, position


def _numbered(word: str) -> str:
    return "#1" if word == "one" else f"#{word}"


def _ends_a_phrase(word: str, opening: bool) -> bool:
    """So neither "the first time" nor "first I need a table" is a pick."""
    return word in ("", "please") or (not opening and word in english().grammar)
