"""Plain English to dialogue acts, from the domain's values and synonyms."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS, Act, Acts, slot_in_question
from codriver.dialogue.domain import Domain
from codriver.dialogue.english import english
from codriver.dialogue.spec import fold

Words = tuple[str, ...]
PLAIN_CUES = (
    "hello", "affirm", "negate", "ack", "repeat", "restart", "reqmore", "reqalts", "thankyou", "bye"
)  # fmt: skip
CLAUSE_END = re.compile(r"[,;.!?]\s")
REACH = 2  # How many unknown words may stand between a cue and the thing it is about.


@dataclass
class Meaning:
    """All that one phrase can stand for."""

    values: list[tuple[str, str]] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    cues: list[str] = field(default_factory=list)


@dataclass
class Mention:
    start: int
    end: int
    meaning: Meaning
    used: bool = False
    negated: bool = False

    def distance(self, other: "Mention") -> int:
        return max(other.start - self.end, self.start - other.end)


def words_of(text: str) -> Words:
    """Accents and apostrophes go. Symbols that tell values apart, as in C# and $$, stay."""
    letters = unicodedata.normalize("NFKD", fold(text).replace("&", " and "))
    return tuple(re.findall(r"[^\W_]+[+#]*|[$£€*★]+", re.sub("['’\u0300-\u036f]", "", letters)))


class Understanding:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._yes_no = {
            slot: pair
            for slot in domain.search_slots
            if (pair := english().yes_and_no(list(domain.values[slot])))
        }
        phrases: dict[Words, Meaning] = defaultdict(Meaning)
        for slot in domain.informable:
            if slot not in self._yes_no:
                for value in domain.values[slot]:
                    for form in self._forms(slot, value):
                        phrases[form].values.append((slot, value))
        called = [(name, word) for name in domain.slots for word in (name, domain.label(name))]
        called += [(name, word) for name, spec in domain.slots.items() for word in spec.words]
        for name, word in called:
            phrases[words_of(word)].slots.append(name)
        for cue, texts in english().cues.items():
            for text in texts:
                phrases[words_of(text)].cues.append(cue)
        self._phrases = dict(phrases)
        self._joints = {
            words_of(before)[-1:] + words_of(after)[:1]
            for values in domain.values.values()
            for value in values
            for before, after in pairwise(CLAUSE_END.split(value))
        }
        self._longest: dict[str, int] = {}
        for phrase in filter(None, phrases):
            self._longest[phrase[0]] = max(len(phrase), self._longest.get(phrase[0], 0))

    def read(self, text: str, said: Acts) -> Acts:
        """The acts in what the caller wrote, given what the system has just said."""
        asked = slot_in_question(said)
        acts: list[Act] = []
        for mentions, length in self._clauses(text):
            acts += self._values(mentions, asked, length)
            acts += self._indifference(mentions, asked)
            acts += self._slots(mentions)
            cues = [cue for mention in mentions if not mention.used for cue in mention.meaning.cues]
            if "suggest" in cues and any(act.type == "inform" for act in acts):
                cues.append("reqalts")  # "How about thai?", but not "How about the address?"
            acts += [Act(cue) for cue in PLAIN_CUES if cue in cues]
        if asked in self._yes_no and any(act.type == "request" for act in said):
            yes, no = self._yes_no[asked]
            answers = {"affirm": Act("inform", asked, yes), "negate": Act("inform", asked, no)}
            if not any(act.slot in (asked, THIS) for act in acts):
                acts = [answers.get(act.type, act) for act in acts]
        if Act("reqmore") in said and {*acts} - {Act("thankyou")} == {Act("negate")}:
            acts.append(Act("bye"))  # "Anything else?" "No, thanks."
        telling = tuple(dict.fromkeys(act for act in acts if act.type != "ack"))
        return telling[-limits.ACTS_PER_HYPOTHESIS :] or tuple(acts[:1])

    def _clauses(self, text: str) -> Iterator[tuple[list[Mention], int]]:
        """The mentions in each clause, and its length in words."""
        words: Words = ()
        for part in map(words_of, CLAUSE_END.split(text)):
            # A value with a stop of its own, such as "St. John's", does not end a clause.
            if words and (words[-1:] + part[:1]) not in self._joints:
                yield self._mentions(words), len(words)
                words = ()
            words += part
        yield self._mentions(words), len(words)

    def _forms(self, slot: str, value: str) -> list[Words]:
        spec = self._domain.slots[slot]
        forms = [words_of(text) for text in (value, *spec.synonyms.get(value, ()))]
        if spec.role == "name":  # People drop "the" and "restaurant" from a name.
            spare = ("the", self._domain.spec.item.casefold())
            short = forms[0][1:] if forms[0][:1] == ("the",) else forms[0]
            short = short[:-1] if short and short[-1] in spare else short
            if short and short[0] not in english().common and len("".join(short)) > 3:
                forms.append(short)
        return list(dict.fromkeys(forms))

    def _mentions(self, words: Words) -> list[Mention]:
        """The longest known phrases, from left to right."""
        mentions, start = [], 0
        while start < len(words):
            end = min(len(words), start + self._longest.get(words[start], 0))
            while end > start and words[start:end] not in self._phrases:
                end -= 1
            if end > start:
                mentions.append(Mention(start, end, self._phrases[words[start:end]]))
            start = max(end, start + 1)
        for mention in mentions:
            if self._is_just_a_word(mention, words, mentions):
                values = [v for v in mention.meaning.values if v[0] != self._domain.name_slot]
                mention.meaning = replace(mention.meaning, values=values)
        return mentions

    def _is_just_a_word(self, mention: Mention, words: Words, mentions: list[Mention]) -> bool:
        """A one-word name that nobody introduced, as in "can I ask" or "a 3 star hotel"."""
        start = mention.start
        if mention.end - start > 1 or len(words) == 1:
            return False
        if start > 0 and words[start - 1] in english().cues["called"]:
            return False
        others = (other for other in mentions if other is not mention)
        return words[start] in english().common or any(other.meaning.values for other in others)

    def _values(self, mentions: list[Mention], asked: str, length: int) -> list[Act]:
        acts = []
        checking = bool(mentions) and mentions[0].start == 0 and "check" in mentions[0].meaning.cues
        for mention in mentions:
            options = mention.meaning.values
            if not options:
                continue
            beside = [m for m in mentions if m is not mention and m.distance(mention) <= REACH]
            named = [slot for other in beside for slot in other.meaning.slots]
            slot, value = min(options, key=lambda o: (o[0] not in named, o[0] != asked))
            if mention.meaning.cues and slot not in named and (slot != asked or length > 3):
                continue  # A value such as "other" or "fine" is more often just a word.
            mention.used = True
            for other in beside:
                other.used |= slot in other.meaning.slots
            kind = "confirm" if checking else "inform"
            acts.append(Act("deny" if self._negated(mentions, mention) else kind, slot, value))
        return acts

    def _negated(self, mentions: list[Mention], target: Mention) -> bool:
        """After "not", or joined by "or" to something that is negated."""
        before = [
            mention
            for mention in mentions
            if mention.start < target.start
            and not {"called", "dontcare"} & {*mention.meaning.cues}
            and not (mention.used and not mention.meaning.values and mention.meaning.slots)
        ]
        if before and before[-1].distance(target) <= REACH + 1:
            cues = before[-1].meaning.cues
            joined = "or" in cues and len(before) > 1 and before[-2].negated
            target.negated = "not" in cues or joined
            before[-1].used |= target.negated
        return target.negated

    def _indifference(self, mentions: list[Mention], asked: str) -> list[Act]:
        acts = []
        for cue in mentions:
            if "dontcare" not in cue.meaning.cues:
                continue
            about = [
                mention
                for mention in mentions
                if not mention.used and {*mention.meaning.slots} & {*self._domain.search_slots}
            ]
            near = [mention for mention in about if mention.distance(cue) <= REACH + 2]
            if near:
                chain = [min(near, key=cue.distance)]
                for mention in about:  # "Any area or price."
                    if mention.start > chain[-1].start and mention.distance(chain[-1]) <= REACH:
                        chain.append(mention)
                for mention in chain:
                    mention.used = True
                    slots = [s for s in mention.meaning.slots if s in self._domain.search_slots]
                    slot = min(slots, key=lambda slot: slot not in self._domain.askable)
                    acts.append(Act("inform", slot, DONTCARE))
            elif asked and not acts and not self._is_about_a_value(mentions, cue, asked):
                acts.append(Act("inform", THIS, DONTCARE))
        return acts

    def _is_about_a_value(self, mentions: list[Mention], cue: Mention, asked: str) -> bool:
        """'Any thai place' is not indifference."""
        return any(
            mention.used
            and mention.meaning.values
            and (mention.start > cue.start or mention.meaning.values[0][0] == asked)
            for mention in mentions
        )

    def _slots(self, mentions: list[Mention]) -> list[Act]:
        acts = []
        cues = {cue for mention in mentions for cue in mention.meaning.cues}
        stating = any(mention.used and mention.meaning.values for mention in mentions)
        for mention in mentions:
            if mention.used or not mention.meaning.slots:
                continue
            # Of the slots that share a word, the one with that very name.
            slot = mention.meaning.slots[0]
            if slot in self._yes_no and not cues & {"ask", "check"}:
                refusal = [m for m in mentions if {"not", "negate"} & {*m.meaning.cues}]
                refusal = [m for m in refusal if m.distance(mention) <= REACH]
                for cue in refusal:
                    cue.used = True
                acts.append(Act("inform", slot, self._yes_no[slot][bool(refusal)]))
            elif self._domain.slots[slot].role == "detail" or "ask" in cues or not stating:
                acts.append(Act("request", slot))
        return acts
