"""Finds the values, slots and cues that a text mentions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from codriver.dialogue.acts import DONTCARE
from codriver.domain.domain import Domain
from codriver.domain.english import english
from codriver.understanding.mentions import Clause, Meaning, Mention
from codriver.understanding.names import Names
from codriver.understanding.words import Effort, Speller, Spelt, Words, longest_by_opening, words_of

CLAUSE_END = re.compile(r"[,;.!?]\s")
# How sure a part of a name is, by whether it has one word or more.
ONE_WORD_OF_A_NAME, WORDS_OF_A_NAME = 0.7, 0.9
NOTHING = Meaning()


class Lexicon:
    def __init__(self, domain: Domain) -> None:
        self._name_slot = domain.name_slot
        self.yes_no = {
            slot: pair
            for slot in domain.search_slots
            if (pair := english().yes_and_no(list(domain.values[slot])))
        }
        phrases: dict[Words, Meaning] = defaultdict(Meaning)
        for slot in domain.search_slots:
            for value in () if slot in self.yes_no else domain.values[slot]:
                phrases[words_of(value)].values.append((slot, value))
        for slot in domain.search_slots:
            for value, synonyms in domain.slots[slot].synonyms.items():
                for form in map(words_of, synonyms):
                    if slot not in self.yes_no or not english().is_yes_or_no(" ".join(form)):
                        meaning = phrases[form]
                        meaning.synonym |= not meaning.values
                        meaning.values.append((slot, domain.value(slot, value) or DONTCARE))
        called = [(name, word) for name in domain.slots for word in (name, domain.label(name))]
        # "How much" asks for a price rather than for a price range.
        details_first = sorted(domain.slots.items(), key=lambda pair: pair[1].role != "detail")
        called += [(name, word) for name, spec in details_first for word in spec.words]
        for name, word in called:
            phrases[words_of(word)].slots.append(name)
        for phrase, meaning in phrases.items():  # "How much" asks, just as "how" does.
            if meaning.slots and phrase[:1] in [(word,) for word in english().cues["ask"]]:
                meaning.cues.add("ask")
        own_words = [*(word for phrase in phrases for word in phrase), *words_of(domain.spec.item)]
        for cue, texts in english().cues.items():
            for text in texts:
                phrases[words_of(text)].cues.add(cue)
        for phrase, meaning in list(phrases.items()):  # "Seafood" for "sea food".
            if len(phrase) == 2 and "".join(phrase).isalpha() and not meaning.cues:
                phrases.setdefault(("".join(phrase),), meaning)
        self._phrases = dict(phrases)
        self._longest = longest_by_opening(phrases)
        self._speller = Speller(own_words, (word for phrase in phrases for word in phrase))
        self._names = Names(domain, self._speller.known)
        self._joints = {
            words_of(before)[-1:] + words_of(after)[:1]
            for values in domain.values.values()
            for value in values
            for before, after in pairwise(CLAUSE_END.split(value))
        }

    def clauses(self, text: str, effort: Effort) -> Iterator[Clause]:
        words: list[str] = []
        for part in map(words_of, CLAUSE_END.split(text)):
            # A value with a stop of its own, such as "St. John's", does not end a clause.
            if words and (words[-1], *part[:1]) not in self._joints:
                yield self._clause(words, effort)
                words = []
            words += part
        if words:
            yield self._clause(words, effort)

    def _clause(self, given: list[str], effort: Effort) -> Clause:
        """The longest known phrases, from left to right."""
        spelt = [part for word in given for part in self._settled(word, effort)]
        written, words, sure, names, sure_of_names = zip(*spelt, strict=True)
        mentions, start = [], 0
        while start < len(words):
            phrase, name = self._phrase(words, written, start), self._name(names, start)
            if phrase:
                phrase.sure *= min(sure[start : phrase.end])
            if name:
                name.sure *= min(sure_of_names[start : name.end])
            if found := _likelier(phrase, name) if phrase and name else phrase or name:
                mentions.append(found)
            start = found.end if found else start + 1
        alone = sum([bool(mention.meaning.values) for mention in mentions]) == 1
        for mention in mentions:
            if self._is_no_name(mention, words, alone):
                meaning = mention.meaning
                values = [pair for pair in meaning.values if pair[0] != self._name_slot]
                mention.meaning = Meaning(values, meaning.slots, meaning.cues, meaning.synonym)
        return Clause(words, [m for m in mentions if m.meaning != NOTHING])

    def _settled(self, word: str, effort: Effort) -> list[Spelt]:
        if word not in effort.settled:
            phrases, names = self._speller, self._names.speller
            effort.settled[word] = [
                Spelt(
                    part,
                    *self._spelt(part, phrases, names, effort),
                    *self._spelt(part, names, phrases, effort),
                )
                for part in self._undone(word)
            ]
        return effort.settled[word]

    def _undone(self, word: str) -> Words:
        stem = None if word in self._names.speller.known else self._speller.opposite(word)
        return (english().cues["not"][0], stem) if stem else (word,)

    def _spelt(
        self, word: str, speller: Speller, other: Speller, effort: Effort
    ) -> tuple[str, float]:
        if word in speller.known or word in english().grammar:
            return word, 1.0
        if word in other.known and speller is self._names.speller:
            return word, 1.0
        meant, sure = speller.correct(word, effort)
        # What is spelt right as part of a name is not a slip for something else.
        return (meant, sure) if sure == 1.0 or (sure and word not in other.known) else (word, 1.0)

    def _phrase(self, words: Words, written: Words, start: int) -> Mention | None:
        end = min(len(words), start + self._longest.get(words[start : start + 2], 1))
        while end > start and words[start:end] not in self._phrases:
            end -= 1
        pair = written[start : start + 2]
        joined = ("".join(pair),)  # "Sea food" for "seafood", but "in expensive" is two words.
        splits = len(pair) == 2 and joined[0].isalpha() and pair[0] not in english().grammar
        if end < start + 2 and splits and joined in self._phrases:
            return Mention(start, start + 2, self._phrases[joined])
        return Mention(start, end, self._phrases[words[start:end]]) if end > start else None

    def _name(self, words: Words, start: int) -> Mention | None:
        end, names, whole = self._names.find(words, start)
        if not names:
            return None
        sure = 1.0 if whole else WORDS_OF_A_NAME if end > start + 1 else ONE_WORD_OF_A_NAME
        meaning = Meaning([(self._name_slot, name) for name in names])
        return Mention(start, end, meaning, sure, partial=not whole)

    def _is_no_name(self, mention: Mention, words: Words, alone: bool) -> bool:
        """A name that is likelier just words, as in "can I ask" or "cheap, with a garden".

        `alone`: no other mention of its clause may be a value.
        """
        start, end = mention.start, mention.end
        if not mention.meaning.values or mention.meaning.values[-1][0] != self._name_slot:
            return False
        if end - start == len(words):
            return False
        telling = self._names.is_telling(words[start:end])
        if end - start > 1 and (telling or mention.sure == 1.0):
            return False
        before = words[start - 1] if start else ""
        if before in english().cues["named"] or (telling and before in english().cues["called"]):
            return False
        if not alone:
            return True
        if not telling:
            return before not in english().cues["called"] or mention.sure < 1.0
        return mention.sure < 1.0 and before in english().articles


def _likelier(phrase: Mention, name: Mention) -> Mention:
    if (phrase.end, phrase.sure) == (name.end, name.sure):
        phrase.meaning = replace(phrase.meaning, values=phrase.meaning.values + name.meaning.values)
    return name if (name.end, name.sure) > (phrase.end, phrase.sure) else phrase
