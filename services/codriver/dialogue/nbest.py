"""Checks an n-best list from outside, and puts it in the domain's terms."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS, USER_TYPES, VALUED_TYPES, Act, Acts, Hypothesis
from codriver.dialogue.lists import POSITION
from codriver.domain.domain import Domain
from codriver.domain.spec import fold, slot_name
from codriver.errors import BadInput

LOWEST, HIGHEST = -1e-6, 1.01  # Real recognisers round to just outside 0 and 1.
NEGLIGIBLE = 1e-4


def validate_nbest(
    domain: Domain, hypotheses: Sequence[Hypothesis], asked: str
) -> tuple[list[Hypothesis], list[Act]]:
    """The list as the tracker takes it, and the acts left out because the domain lacks them.

    `asked` is the slot that `this` stands for. Scores that sum to more than 1 are scaled down.
    """
    limits.enforce("hypotheses", len(hypotheses), limits.HYPOTHESES)
    valid: list[Hypothesis] = []
    ignored: dict[Act, None] = {}
    for position, (score, acts) in enumerate(hypotheses):
        if not LOWEST <= score <= HIGHEST:
            problem = f"{score} is not a probability between 0 and 1"
            raise BadInput(f"hypotheses[{position}].score: {problem}")
        limits.enforce(f"hypotheses[{position}].acts", len(acts), limits.ACTS_PER_HYPOTHESIS)
        kept: dict[Act, None] = {}
        for index, act in enumerate(acts):
            if problem := _misshapen(act):
                raise BadInput(f"hypotheses[{position}].acts[{index}].{problem}")
            if (known := _in_domain(domain, act, asked)) is None:
                ignored[act] = None
            else:
                kept[known] = None
        valid.append(Hypothesis(max(score, 0.0), tuple(kept)))
    total = math.fsum(score for score, _ in valid)
    if total > 1 + 1e-9:
        valid = [Hypothesis(score / total, acts) for score, acts in valid]
    return valid, list(ignored)


def likeliest(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Those with the same acts are one. Never an empty list, which would let the text be read."""
    scores: dict[Acts, float] = defaultdict(float)
    first: dict[frozenset[Act], Acts] = {}
    for score, acts in hypotheses:
        scores[first.setdefault(frozenset(acts), acts)] += score
    ranked = sorted(scores.items(), key=lambda pair: -pair[1])[: limits.HYPOTHESES]
    found = [Hypothesis(min(p, 1.0), acts) for acts, p in ranked if p >= NEGLIGIBLE]
    return found or [Hypothesis(1.0, ())]


def respelled(domain: Domain, act: Act) -> Act:
    """With its value in the domain's spelling, if the domain has it."""
    possible = act.slot in domain.informable and domain.could_know(act.value)
    known = domain.value(act.slot, act.value) if possible else None
    return act._replace(value=known) if known else act


def _misshapen(act: Act) -> str:
    if act.type not in USER_TYPES:
        return f"type: '{act.type[:40]}' is not one of {', '.join(USER_TYPES)}"
    if (act.type in VALUED_TYPES or act.type == "request") and not act.slot:
        return f"slot: {act.type} needs a slot"
    if act.type in VALUED_TYPES and not act.value:
        return f"value: {act.type} needs a value"
    return ""


def _in_domain(domain: Domain, act: Act, asked: str) -> Act | None:
    if act.type != "request" and act.type not in VALUED_TYPES:
        return Act(act.type)
    if not (
        domain.could_know(act.slot) and (act.type == "request" or domain.could_know(act.value))
    ):
        return None
    slot = act.slot if act.slot in domain.slots else slot_name(act.slot)
    slot = asked if slot == THIS else slot
    if act.type == "request":
        return Act(act.type, slot) if slot in domain.slots else None
    if slot not in domain.informable:
        return None
    if domain.spec.lists and slot == domain.name_slot and POSITION.fullmatch(act.value):
        return Act(act.type, slot, act.value)  # Only the tracker knows the list.
    value = act.value if act.value == DONTCARE else domain.value(slot, act.value)
    if value is None and not (act.value.isascii() and fold(act.value) == DONTCARE):
        return None
    return Act(act.type, slot, value or DONTCARE)
