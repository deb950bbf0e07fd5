"""The acts that a sentence's mentions add up to."""

from bisect import bisect
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS, Act, Acts, slot_in_question
from codriver.dialogue.lists import items_of
from codriver.domain.domain import Domain
from codriver.domain.english import english
from codriver.understanding.lexicon import Lexicon
from codriver.understanding.mentions import Clause, Mention
from codriver.understanding.positions import Positions
from codriver.understanding.scope import REACH, is_checking, is_excepted, is_negated
from codriver.understanding.words import Effort, is_number

PLAIN_CUES = (
    "hello", "affirm", "negate", "ack", "repeat", "restart", "reqmore", "reqalts", "thankyou", "bye"
)  # fmt: skip
SHORT_ANSWER = 3  # Words.
DETAILS_AT_ONCE = 3  # In answer to "tell me more".
BELIEVABLE = 0.75  # Nobody is hung up on, or sent back to the start, for a less sure spelling.


class Clue(NamedTuple):
    """How an act was arrived at."""

    sure: float = 1.0
    named: bool = False  # The slot was named too, as in "thai food", or a name introduced.
    synonym: bool = False
    rival: bool = False  # One of several items that a part of a name fits.


class Reading(NamedTuple):
    clues: dict[Act, Clue]
    strange: float  # The share of words that were neither the domain's nor everyday English.
    shrug: bool  # It holds a piece of "I don't care", as a recogniser may leave of one.


class Prompt:
    """What the system has just said, worked out once for every text and clause of a turn."""

    def __init__(self, said: Acts, name_slot: str) -> None:
        self.acts, self.kinds = {*said}, {act.type for act in said}
        self.asked = slot_in_question(said)
        self.implied = {act.slot for act in said if act.type == "impl-conf"}
        self.choosing = self.asked == name_slot or bool(items_of(said))
        # Until an item is offered, "does it have parking?" can only be a wish.
        self.has_an_item = self.kinds.isdisjoint(("welcomemsg", "request"))


class Grammar:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._lexicon = Lexicon(domain)
        self._positions = Positions(domain.name_slot, domain.spec.item)
        self._yes_no = self._lexicon.yes_no
        self._searched = {*domain.search_slots}
        self._details = [name for name, slot in domain.slots.items() if slot.role == "detail"]

    def read(self, text: str, said: Prompt, effort: Effort) -> Reading:
        asked = said.asked
        clues: dict[Act, Clue] = {}
        strange = length = 0
        shrug = False
        for clause in self._lexicon.clauses(text, effort):
            if self._domain.spec.lists:
                clause = self._positions.marked(clause, said.choosing)
            if clause.mentions:
                stated = self._values(clause, said)
                stated |= self._indifference(clause, asked)
                stated |= self._slots(clause, said)
                clues |= stated | _plain_acts(clause, stated, self._domain.name_slot)
            strange, length = strange + len(clause.strange), length + len(clause.words)
            shrug |= not english().shrugs.isdisjoint(clause.words)
        for kind, slot, value in list(clues):
            if kind == "inform" and value != DONTCARE:  # "Anywhere. Well, in the north."
                clues.pop(Act(kind, slot, DONTCARE), None)
                clues.pop(Act(kind, THIS if slot == asked else slot, DONTCARE), None)
        if asked in self._yes_no and "request" in said.kinds:
            yes, no = self._yes_no[asked]
            answers = {"affirm": Act("inform", asked, yes), "negate": Act("inform", asked, no)}
            # After an implicit confirmation, the no of "no, the north" is about that.
            settled = (asked, THIS, *said.implied)
            if not any(act.slot in settled for act in clues):
                clues = {answers.get(act.type, act): clue for act, clue in clues.items()}
        if {*clues} == {Act("ack")} and "expl-conf" in said.kinds:
            clues = {Act("affirm"): clues[Act("ack")]}  # "Is that right?" "Okay."
        if "reqmore" in said.kinds and {*clues} - {Act("thankyou"), Act("ack")} == {Act("negate")}:
            clues[Act("bye")] = Clue()  # "What else can I do?" "Nothing, thanks."
        if {*clues} == {Act("reqmore")} and said.has_an_item:
            clues |= {Act("request", slot): Clue() for slot in self._details[:DETAILS_AT_ONCE]}
        telling = [act for act in clues if act.type != "ack"][-limits.ACTS_PER_HYPOTHESIS :]
        return Reading(
            {act: clues[act] for act in telling or clues}, strange / max(length, 1), shrug
        )

    def _values(self, clause: Clause, said: Prompt) -> dict[Act, Clue]:
        clues, mentions, asked = {}, clause.mentions, said.asked
        for at, mention in enumerate(mentions):
            options = mention.meaning.values
            if not options:
                continue
            beside = [m for m in clause.near(at, REACH) if m.meaning.slots and m is not mention]
            beside.sort(key=lambda other: (other.distance(mention), other.start < mention.start))
            named = [slot for other in beside for slot in other.meaning.slots]
            by_slot = dict(reversed(options))
            slot = next(filter(by_slot.__contains__, (*named, asked)), options[0][0])
            value = by_slot[slot]
            if slot not in named and value != DONTCARE and _is_just_a_word(mention, clause, asked):
                continue
            mention.used = True
            for other in beside:
                other.used |= slot in other.meaning.slots
            if at and mentions[at - 1].end == mention.start and mentions[at - 1].cues("beyond"):
                continue  # A search is for equal values, and "under 500" does not mean 500.
            is_name = slot == self._domain.name_slot
            about_an_item = not is_name and said.has_an_item
            kind = "confirm" if about_an_item and is_checking(clause, at) else "inform"
            kind = "deny" if is_negated(mentions, at) else kind
            meant = [value]
            if mention.partial:
                offered = [name for _, name in options if ("offer", slot, name) in said.acts]
                meant = offered or [name for _, name in options]
            meant_so = slot in named or (is_name and _is_introduced(clause, at))
            clue = Clue(
                mention.sure / len(meant), meant_so, mention.meaning.synonym, len(meant) > 1
            )
            for value in meant:
                if kind == "inform" or value != DONTCARE:
                    clues[Act(kind, slot, value)] = clue
            if kind == "deny" and (Act("request", slot) in said.acts or is_excepted(mentions, at)):
                clues[Act("inform", slot, DONTCARE)] = clue  # Any other value will do.
        return clues

    def _indifference(self, clause: Clause, asked: str) -> dict[Act, Clue]:
        if clause.first_cue.keys().isdisjoint(("any", "dontcare")):
            return {}
        clues, mentions = {}, clause.mentions
        last = max((at for at, m in enumerate(mentions) if m.used and m.meaning.values), default=0)
        for at, cue in enumerate(mentions):
            if cue.used or not cue.cues("any", "dontcare"):
                continue
            near = [
                mention
                for mention in clause.near(at, REACH + 2)
                if not mention.used and mention.meaning.slots
                # "Parking and any area" says nothing of the kind about parking.
                if mention.start > cue.start or cue.cues("dontcare")
            ]
            if about := [m for m in near if not self._searched.isdisjoint(m.meaning.slots)]:
                first = min(about, key=lambda m: (m.start < cue.start, m.distance(cue)))
                for mention in self._joined(clause, first):
                    mention.used = True
                    slots = [s for s in mention.meaning.slots if s in self._searched]
                    slot = min(slots, key=lambda s: (s != asked, s not in self._domain.askable))
                    clues[Act("inform", slot, DONTCARE)] = Clue(min(cue.sure, mention.sure), True)
            elif near and near[-1].start > cue.start and cue.cues("dontcare"):
                near[-1].used = True  # "I don't need the address."
            elif asked and not clues and not (at < last and _is_about_a_value(mentions, at)):
                clues[Act("inform", THIS, DONTCARE)] = Clue(cue.sure)
        return clues

    def _joined(self, clause: Clause, first: Mention) -> list[Mention]:
        """This search slot and those that follow it, as in "any area or price"."""
        chain, mentions = [first], clause.mentions
        for at in range(bisect(mentions, first.start, key=attrgetter("start")), len(mentions)):
            mention = mentions[at]
            between = clause.words[chain[-1].end : mention.start]
            if len(between) > REACH or not english().joining.issuperset(between):
                break
            if not (mention.used or self._searched.isdisjoint(mention.meaning.slots)):
                chain.append(mention)
        return chain

    def _slots(self, clause: Clause, said: Prompt) -> dict[Act, Clue]:
        clues, mentions, asked = {}, clause.mentions, said.asked
        if not any(mention.meaning.slots for mention in mentions):
            return {}
        asking = "ask" in clause.first_cue
        stating = any(mention.used and mention.meaning.values for mention in mentions)
        by_name = any(self._domain.name_slot in dict(m.meaning.values) for m in mentions)
        previous: Mention | None = None
        for first, second in pairwise(mentions):  # "How much memory" is not about the price.
            first.used |= first.cues("ask") and first.end == second.start and _is_a_slot(second)
        for at, mention in enumerate(mentions):
            if mention.used or not mention.meaning.slots:
                continue
            # Of the slots that share a word, the one with that very name.
            slot, clue = mention.meaning.slots[0], Clue(mention.sure, named=True)
            wondering = (said.has_an_item or by_name) and is_checking(clause, at, "ask")
            if previous and previous.end == mention.start and previous.meaning.slots[0] == slot:
                mention.negated = previous.negated  # "No wheelchair access" is one mention.
            elif slot in self._yes_no and not wondering:
                refused = is_negated(mentions, at, "negate")
                clues[Act("inform", slot, self._yes_no[slot][refused])] = clue
            elif self._domain.slots[slot].role == "detail" or slot in self._yes_no or asking:
                clues[Act("request", slot)] = clue
            elif not (stating or slot == asked or mention.start - 1 in clause.strange):
                clues[Act("request", slot)] = clue  # "Martian food" is a wish, not a question.
            previous = mention
        return clues


def _is_a_slot(mention: Mention) -> bool:
    return bool(mention.meaning.slots) and not mention.meaning.cues


def _plain_acts(clause: Clause, stated: dict[Act, Clue], name_slot: str) -> dict[Act, Clue]:
    cues = {
        cue: Clue(mention.sure)
        for mention in clause.mentions
        if not mention.used and mention.sure >= BELIEVABLE
        for cue in mention.meaning.cues
    }
    if not cues:
        return {}
    kinds = {act.type for act in stated}
    if "suggest" in cues and any(a.type == "inform" and a.slot != name_slot for a in stated):
        cues["reqalts"] = cues["suggest"]  # "How about thai?", but not "How about the address?"
    if "request" in kinds:
        cues.pop("repeat", None)  # "Repeat the phone number."
    if "nothing" in cues and not stated:
        cues["negate"] = cues["nothing"]
    return {Act(cue): cues[cue] for cue in PLAIN_CUES if cue in cues}


def _is_just_a_word(mention: Mention, clause: Clause, asked: str) -> bool:
    """A value such as "other", "2" or "M" needs its slot beside it, or to be a short answer."""
    first = clause.words[mention.start]
    slight = mention.end - mention.start == 1 and (is_number(first) or first in english().grammar)
    if not (slight or mention.meaning.cues):
        return False
    if asked in dict(mention.meaning.values):
        return len(clause.words) > SHORT_ANSWER and not is_number(first)
    return bool(mention.meaning.cues) or len(clause.words) > 1


def _is_introduced(clause: Clause, at: int) -> bool:
    """After a word such as "about" or a question, or whole and with nothing odd around it."""
    name = clause.mentions[at]
    lead = [m for m in clause.near(at, 1) if m.start < name.start]
    if any(mention.cues("called", "suggest", "ask", "check") for mention in lead):
        return True
    return not (name.partial or clause.values > 1 or clause.strange)


def _is_about_a_value(mentions: list[Mention], at: int) -> bool:
    """Neither "any thai place" nor "I don't care about thai" leaves the question open."""
    cue, following = mentions[at : at + 2]
    is_a_value = following.used and following.meaning.values
    about = following.start == cue.end and following.cues("called") and not is_a_value
    return about or not cue.cues("dontcare")
