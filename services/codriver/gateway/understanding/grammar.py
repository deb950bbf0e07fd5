"""The acts that a sentence's mentions add up to."""

from itertools import pairwise
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS, Act, Acts, slot_in_question
from codriver.dialogue.domain import Domain
from codriver.dialogue.english import english
from codriver.dialogue.lists import items_of
from codriver.gateway.understanding.lexicon import Clause, Lexicon, Mention
from codriver.gateway.understanding.positions import Positions
from codriver.gateway.understanding.words import is_number

PLAIN_CUES = (
    "hello", "affirm", "negate", "ack", "repeat", "restart", "reqmore", "reqalts", "thankyou", "bye"
)  # fmt: skip
REACH = 2  # How many unknown words may stand between a cue and the thing it is about.
SHORT_ANSWER = 3  # Words.
DETAILS_AT_ONCE = 3  # In answer to "tell me more".
BELIEVABLE = 0.75  # Nobody is hung up on, or sent back to the start, for a less sure spelling.


class Clue(NamedTuple):
    """How an act was arrived at."""

    sure: float = 1.0
    named: bool = False  # The slot was named too, as in "thai food", or a name introduced.
    synonym: bool = False
    rival: bool = False  # One of several venues that a part of a name fits.


class Reading(NamedTuple):
    clues: dict[Act, Clue]
    strange: float  # The share of words that were neither the domain's nor everyday English.
    shrug: bool  # It holds a piece of "I don't care", as a recogniser may leave of one.


class Grammar:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._lexicon = Lexicon(domain)
        self._positions = Positions(domain.name_slot, domain.spec.item)
        self._yes_no = self._lexicon.yes_no
        self._details = [name for name, slot in domain.slots.items() if slot.role == "detail"]

    def read(self, text: str, said: Acts) -> Reading:
        asked = slot_in_question(said)
        clues: dict[Act, Clue] = {}
        strange = length = 0
        shrug = False
        for clause in self._lexicon.clauses(text):
            if self._domain.spec.lists:
                self._positions.mark(
                    clause, asked == self._domain.name_slot or bool(items_of(said))
                )
            stated = self._values(clause, said, asked)
            stated |= self._indifference(clause, asked)
            stated |= self._slots(clause, said, asked)
            clues |= stated | _plain_acts(clause, stated, self._domain.name_slot)
            strange, length = strange + len(clause.strange), length + len(clause.words)
            shrug |= not english().shrugs.isdisjoint(clause.words)
        for kind, slot, value in list(clues):
            if kind == "inform" and value != DONTCARE:  # "Anywhere. Well, in the north."
                clues.pop(Act(kind, slot, DONTCARE), None)
                clues.pop(Act(kind, THIS if slot == asked else slot, DONTCARE), None)
        if asked in self._yes_no and any(act.type == "request" for act in said):
            yes, no = self._yes_no[asked]
            answers = {"affirm": Act("inform", asked, yes), "negate": Act("inform", asked, no)}
            # After an implicit confirmation, the no of "no, the north" is about that.
            settled = (asked, THIS, *(act.slot for act in said if act.type == "impl-conf"))
            if not any(act.slot in settled for act in clues):
                clues = {answers.get(act.type, act): clue for act, clue in clues.items()}
        if {*clues} == {Act("ack")} and any(act.type == "expl-conf" for act in said):
            clues = {Act("affirm"): clues[Act("ack")]}  # "Is that right?" "Okay."
        if Act("reqmore") in said and {*clues} - {Act("thankyou"), Act("ack")} == {Act("negate")}:
            clues[Act("bye")] = Clue()  # "What else can I do?" "Nothing, thanks."
        if {*clues} == {Act("reqmore")} and _has_a_venue(said):
            clues |= {Act("request", slot): Clue() for slot in self._details[:DETAILS_AT_ONCE]}
        telling = [act for act in clues if act.type != "ack"][-limits.ACTS_PER_HYPOTHESIS :]
        return Reading(
            {act: clues[act] for act in telling or clues}, strange / max(length, 1), shrug
        )

    def _values(self, clause: Clause, said: Acts, asked: str) -> dict[Act, Clue]:
        clues, mentions = {}, clause.mentions
        for mention in mentions:
            options = mention.meaning.values
            if not options:
                continue
            beside = [m for m in mentions if m is not mention and m.distance(mention) <= REACH]
            beside.sort(key=lambda other: (other.distance(mention), other.start < mention.start))
            named = [slot for other in beside for slot in other.meaning.slots]
            order = [*named, asked, *(slot for slot, _ in options)]
            slot, value = min(options, key=lambda option: order.index(option[0]))
            if slot not in named and value != DONTCARE and _is_just_a_word(mention, clause, asked):
                continue
            mention.used = True
            for other in beside:
                other.used |= slot in other.meaning.slots
            if any(m.cues("beyond") and m.end == mention.start for m in beside):
                continue  # A search is for equal values, and "under 500" does not mean 500.
            is_name = slot == self._domain.name_slot
            about_a_venue = not is_name and _has_a_venue(said)
            kind = "confirm" if about_a_venue and _is_checking(clause, mention) else "inform"
            kind = "deny" if _negated(mentions, mention) else kind
            meant = [value]
            if mention.partial:
                offered = [name for _, name in options if Act("offer", slot, name) in said]
                meant = offered or [name for _, name in options]
            meant_so = slot in named or (is_name and _is_introduced(clause, mention))
            clue = Clue(
                mention.sure / len(meant), meant_so, mention.meaning.synonym, len(meant) > 1
            )
            for value in meant:
                if kind == "inform" or value != DONTCARE:
                    clues[Act(kind, slot, value)] = clue
            if kind == "deny" and (Act("request", slot) in said or _is_excepted(mentions, mention)):
                clues[Act("inform", slot, DONTCARE)] = clue  # Any other value will do.
        return clues

    def _indifference(self, clause: Clause, asked: str) -> dict[Act, Clue]:
        clues, mentions = {}, clause.mentions
        for cue in mentions:
            if cue.used or not cue.cues("any", "dontcare"):
                continue
            near = [
                mention
                for mention in mentions
                if not mention.used and mention.meaning.slots
                if mention.distance(cue) <= REACH + 2
                # "Parking and any area" says nothing of the kind about parking.
                if mention.start > cue.start or cue.cues("dontcare")
            ]
            about = [m for m in near if {*m.meaning.slots} & {*self._domain.search_slots}]
            if about:
                chain = [min(about, key=lambda m: (m.start < cue.start, m.distance(cue)))]
                for mention in mentions:  # "Any area or price."
                    between = clause.words[chain[-1].end : mention.start]
                    follows = mention.start > chain[-1].start and len(between) <= REACH
                    searched = {*mention.meaning.slots} & {*self._domain.search_slots}
                    joined = {*between} <= english().joining
                    if follows and searched and joined and not mention.used:
                        chain.append(mention)
                for mention in chain:
                    mention.used = True
                    slots = [s for s in mention.meaning.slots if s in self._domain.search_slots]
                    slot = min(slots, key=lambda s: (s != asked, s not in self._domain.askable))
                    clues[Act("inform", slot, DONTCARE)] = Clue(min(cue.sure, mention.sure), True)
            elif near and near[-1].start > cue.start and cue.cues("dontcare"):
                near[-1].used = True  # "I don't need the address."
            elif asked and not clues and not _is_about_a_value(clause, cue):
                clues[Act("inform", THIS, DONTCARE)] = Clue(cue.sure)
        return clues

    def _slots(self, clause: Clause, said: Acts, asked: str) -> dict[Act, Clue]:
        clues, mentions = {}, clause.mentions
        asking = any(mention.cues("ask") for mention in mentions)
        stating = any(mention.used and mention.meaning.values for mention in mentions)
        by_name = any(s == self._domain.name_slot for m in mentions for s, _ in m.meaning.values)
        previous: Mention | None = None
        for first, second in pairwise(mentions):  # "How much memory" is not about the price.
            first.used |= first.cues("ask") and first.end == second.start and _is_a_slot(second)
        for mention in mentions:
            if mention.used or not mention.meaning.slots:
                continue
            # Of the slots that share a word, the one with that very name.
            slot, clue = mention.meaning.slots[0], Clue(mention.sure, named=True)
            wondering = _is_checking(clause, mention, "ask") and (_has_a_venue(said) or by_name)
            if previous and previous.end == mention.start and previous.meaning.slots[0] == slot:
                mention.negated = previous.negated  # "No wheelchair access" is one mention.
            elif slot in self._yes_no and not wondering:
                refused = _negated(mentions, mention, "negate")
                clues[Act("inform", slot, self._yes_no[slot][refused])] = clue
            elif self._domain.slots[slot].role == "detail" or slot in self._yes_no or asking:
                clues[Act("request", slot)] = clue
            elif not (stating or slot == asked or mention.start - 1 in clause.strange):
                clues[Act("request", slot)] = clue  # "Martian food" is a wish, not a question.
            previous = mention
        return clues


def _is_a_slot(mention: Mention) -> bool:
    return bool(mention.meaning.slots) and not mention.meaning.cues


def _has_a_venue(said: Acts) -> bool:
    """Until one is offered, "does it have parking?" can only be a wish."""
    return not any(act.type in ("welcomemsg", "request") for act in said)


def _plain_acts(clause: Clause, stated: dict[Act, Clue], name_slot: str) -> dict[Act, Clue]:
    cues = {
        cue: Clue(mention.sure)
        for mention in clause.mentions
        if not mention.used and mention.sure >= BELIEVABLE
        for cue in mention.meaning.cues
    }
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
    if any(slot == asked for slot, _ in mention.meaning.values):
        return len(clause.words) > SHORT_ANSWER and not is_number(first)
    return bool(mention.meaning.cues) or len(clause.words) > 1


def _is_introduced(clause: Clause, name: Mention) -> bool:
    """After a word such as "about" or a question, or whole and with nothing odd around it."""
    lead = [m for m in clause.mentions if 0 <= name.start - m.end <= 1]
    if any(mention.cues("called", "suggest", "ask", "check") for mention in lead):
        return True
    others = any(m.meaning.values for m in clause.mentions if m is not name)
    return not (name.partial or others or clause.strange)


def _is_checking(clause: Clause, target: Mention, *also: str) -> bool:
    """After "is it", unless that is part of a question such as "where is it"."""
    before = [m for m in clause.mentions if m.start < target.start]
    if any(mention.cues("seek") for mention in before):
        return False
    if before and before[0].start == 0 and before[0].cues("inverted"):
        return True  # "Are pets allowed?"
    opener = next((mention for mention in before if mention.cues("ask", "check")), None)
    return opener is not None and opener.cues("check", *also)


def _negated(mentions: list[Mention], target: Mention, *also: str) -> bool:
    """After "not", or joined by "or" to something that is negated."""
    before = [
        mention
        for mention in mentions
        if mention.start < target.start
        and not mention.cues("called", "any", "inverted")
        and not (mention.used and not mention.meaning.values and mention.meaning.slots)
    ]
    if before and before[-1].distance(target) <= REACH + 1:
        joined = before[-1].cues("or") and len(before) > 1 and before[-2].negated
        adjoining = before[-1].cues(*also) and before[-1].distance(target) == 0
        excepted = _is_excepted(mentions, target)
        target.negated = before[-1].cues("not") or joined or adjoining or excepted
        before[-1].used |= target.negated
    return target.negated


def _is_excepted(mentions: list[Mention], target: Mention) -> bool:
    """As in "any food but thai"."""
    before = [mention for mention in mentions if mention.start < target.start][-3:]
    if len(before) < 3 or not (before[0].cues("any") and before[2].cues("but", "not")):
        return False
    return any(slot in before[1].meaning.slots for slot, _ in target.meaning.values)


def _is_about_a_value(clause: Clause, cue: Mention) -> bool:
    """Neither "any thai place" nor "I don't care about thai" leaves the question open."""
    following = [m for m in clause.mentions if m.start >= cue.end and m.used and m.meaning.values]
    if not following:
        return False
    between = [m for m in clause.mentions if cue.end <= m.start < following[0].start]
    return not cue.cues("dontcare") or any(m.start == cue.end and m.cues("called") for m in between)
