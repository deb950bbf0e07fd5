"""What a turn means in a domain with lists, given what the system has shown and said."""

from collections.abc import Sequence

from codriver.dialogue.acts import Act, Acts, Hypothesis, slot_in_question
from codriver.dialogue.belief import Belief
from codriver.dialogue.lists import by_name

# Both are chosen, not fitted: DSTC2 has no lists.
PICK_ODDS = 10.0  # A name that was misheard is seldom one of the few on the list.
TACIT = 0.7  # Going along with an implicit confirmation counts as this share of a yes.


def in_context(
    hypotheses: Sequence[Hypothesis], belief: Belief, name_slot: str
) -> list[Hypothesis]:
    """Positions become names, picks gain weight, and tacit agreement is spelt out."""
    named = [Hypothesis(p, by_name(acts, name_slot, belief.listed)) for p, acts in hypotheses]
    # Once an item is on offer, a listed name is no likelier than any other change of mind.
    picks = {Act("inform", name_slot, name) for name in belief.listed if not belief.offered}
    odds = [p * (1.0 if picks.isdisjoint(acts) else PICK_ODDS) for p, acts in named]
    total = sum(odds) + max(0.0, 1.0 - sum(p for p, _ in named))
    weighed = []
    for share, (_, acts) in zip(odds, named, strict=True):
        if agreed := _agreed(belief.said, acts):
            weighed.append(Hypothesis(share / total * TACIT, (*acts, *agreed)))
            share *= 1.0 - TACIT
        weighed.append(Hypothesis(share / total, acts))
    return weighed


def _agreed(said: Acts, acts: Acts) -> Acts:
    """The values confirmed in passing, if the caller went on without a word against them."""
    asked = slot_in_question(said)
    went_on = any(act.type == "affirm" or act[:2] == ("inform", asked) for act in acts)
    if not went_on or Act("negate") in acts:
        return ()
    raised = {act.slot for act in acts}
    return tuple(
        act._replace(type="inform")
        for act in said
        if act.type == "impl-conf" and act.slot not in raised
    )
