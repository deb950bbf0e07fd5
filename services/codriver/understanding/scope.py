"""Whether a negation or a question reaches the mention at some place in a clause."""

from collections.abc import Iterator

from codriver.understanding.mentions import Clause, Mention

REACH = 2  # How many unknown words may stand between a cue and the thing it is about.


def is_checking(clause: Clause, at: int, *also: str) -> bool:
    """After "is it", unless that is part of a question such as "where is it"."""
    first, opening = clause.first_cue, clause.mentions[0]
    if not at or first.get("seek", at) < at:
        return False
    if opening.start == 0 and opening.cues("inverted"):
        return True  # "Are pets allowed?"
    opener = min(first.get("ask", at), first.get("check", at))
    return opener < at and clause.mentions[opener].cues("check", *also)


def is_negated(mentions: list[Mention], at: int, *also: str) -> bool:
    """After "not", or joined by "or" to something that is negated. It marks both mentions."""
    target = mentions[at]
    cue_at = next(_telling(mentions, at, at - REACH - 2), None)
    if cue_at is not None and (gap := target.start - mentions[cue_at].end) <= REACH + 1:
        cue = mentions[cue_at]
        other = next(_telling(mentions, cue_at, 0), None) if cue.cues("or") else None
        joined = other is not None and mentions[other].negated
        adjoining = gap == 0 and cue.cues(*also)
        target.negated = cue.cues("not") or joined or adjoining or is_excepted(mentions, at)
        cue.used |= target.negated
    return target.negated


def is_excepted(mentions: list[Mention], at: int) -> bool:
    """As in "any food but thai"."""
    if at < 3 or not (mentions[at - 3].cues("any") and mentions[at - 1].cues("but", "not")):
        return False
    return any(slot in mentions[at - 2].meaning.slots for slot, _ in mentions[at].meaning.values)


def _telling(mentions: list[Mention], before: int, first: int) -> Iterator[int]:
    """Backwards, the places of the mentions that a negation does not simply pass over."""
    for at in range(before - 1, max(first, 0) - 1, -1):
        mention = mentions[at]
        names_a_slot = mention.used and mention.meaning.slots and not mention.meaning.values
        if not (names_a_slot or mention.cues("called", "any", "inverted")):
            yield at
