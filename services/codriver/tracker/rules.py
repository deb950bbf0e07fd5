"""The tracking rules: new evidence raises a value and discounts the others; denial lowers it.

This is the family of Sun et al. (2014). Before it is applied, a recogniser's score is weighed by
its context: a new value is likelier to be real after "I cannot help with that" than after an
offer. A score of 1 stays 1 in any context, so typed input is always believed.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from codriver.dialogue.acts import ANSWER_TYPES, DONTCARE, QUESTION_TYPES, Act, Acts, Hypothesis
from codriver.dialogue.belief import Belief, Chances
from codriver.dialogue.lists import items_of
from codriver.domain.domain import Domain
from codriver.tracker.context import in_context

NEGLIGIBLE = 1e-4
NEWS = 0.1  # A rise in probability that counts as having learned something.


@dataclass(frozen=True)
class TrackerWeights:
    """Factors on the odds of the evidence. scripts/fit_tracker.py fits them to DSTC2 train."""

    sharpness: float = 0.8  # The one exponent: below 1, it evens out the recogniser's scores.
    value: float = 1.6
    dontcare: float = 2.5
    slot_empty: float = 2.0
    slot_refused: float = 4.0  # The system has just said that it cannot help with the old value.
    after_offer: float = 0.5
    request: float = 2.4
    request_passed_over: float = 0.25  # On the probability, when an offer left it unanswered.
    byconstraints: float = 3.1
    byname: float = 1.0
    byalternatives: float = 1.5
    finished: float = 2.0


class Evidence:
    """An n-best list, summed by what it says."""

    def __init__(self, name_slot: str, said: Acts, hypotheses: Sequence[Hypothesis]) -> None:
        self.given: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.denied: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.refused: dict[Act, float] = defaultdict(float)  # Outright, not by a bare no.
        self.requested: dict[str, float] = defaultdict(float)
        self.checked: dict[str, float] = defaultdict(float)
        self.method: dict[str, float] = defaultdict(float)
        self.heard: dict[str, float] = defaultdict(float)
        self._name_slot = name_slot
        self._to_confirm = [act for act in said if act.type in ("expl-conf", "impl-conf")]
        for score, acts in hypotheses:
            self._add(score, acts)

    def _add(self, score: float, acts: Acts) -> None:
        types = dict.fromkeys(act.type for act in acts)
        informed: dict[str, list[str]] = {}
        for kind, slot, value in acts:
            if kind == "inform":
                informed.setdefault(slot, []).append(value)
            elif kind == "request":
                self.requested[slot] += score
            elif kind == "confirm":
                self.checked[slot] += score / sum(act[:2] == (kind, slot) for act in acts)
            elif kind == "deny":
                self.denied[slot][value] += score
                self.refused[Act(kind, slot, value)] += score
                if slot == self._name_slot:
                    types["reqalts"] = None
        for kind, slot, value in self._to_confirm:
            if slot in informed:
                continue
            if "negate" in types and len(self._to_confirm) == 1:  # Of several, which was wrong?
                self.denied[slot][value] += score
            elif "affirm" in types and kind == "expl-conf":
                self.given[slot][value] += score
        for slot, values in informed.items():
            for value in values:
                self.given[slot][value] += score / len(values)

        if "reqalts" in types:
            self.method["byalternatives"] += score
        elif "bye" in types:
            self.method["finished"] += score
        elif informed:
            named = informed.get(self._name_slot, [DONTCARE]) != [DONTCARE]
            self.method["byname" if named else "byconstraints"] += score
        if informed or "request" in types or "reqalts" in types:
            types.pop("bye", None)  # Whoever still wants something has not left.
        for kind in types or ("null",):
            self.heard[kind] += score


class Tracker:
    def __init__(self, domain: Domain, weights: TrackerWeights | None = None) -> None:
        self._domain = domain
        self._weights = weights or TrackerWeights()

    def update(self, belief: Belief, said: Acts, hypotheses: Sequence[Hypothesis]) -> Belief:
        """The belief after the system said `said` and the caller gave this valid n-best list."""
        name_slot = self._domain.name_slot
        old = _after_speaking(belief, said)
        if self._domain.spec.lists:
            old = _after_listing(old, name_slot)
            hypotheses = in_context(hypotheses, old, name_slot)
        evidence = Evidence(name_slot, said, hypotheses)
        if evidence.heard.get("restart", 0.0) > 0.5:
            old = Belief(turn=old.turn, said=said, stalls=old.stalls)

        goals, mentioned = dict(old.goals), {}
        for slot in self._domain.informable:
            if slot in evidence.given or slot in evidence.denied:
                before = old.goals.get(slot, {})
                given = self._weigh_values(slot, evidence.given[slot], before, old)
                goals[slot] = _shift(before, given, evidence.denied[slot])
                mentioned[slot] = sum(given.values())

        kept = min(1.0, self._weights.request_passed_over) if _offers(said) else 1.0
        requested = {s: p * kept for s, p in old.requested.items() if p * kept >= NEGLIGIBLE}
        for slot, score in evidence.requested.items():
            chance = self._weigh({slot: score}, {slot: self._weights.request})[slot]
            requested[slot] = _either(chance, requested.get(slot, 0.0))

        factors = {method: getattr(self._weights, method) for method in evidence.method}
        method = self._weigh(evidence.method, factors)
        wants_other = _either(evidence.heard.get("reqalts", 0.0), old.wants_other)
        learned = (
            wants_other - old.wants_other > NEWS
            or _rose(requested, old.requested)
            or any(_rose(goals[slot], old.goals.get(slot, {})) for slot in mentioned)
        )
        return old._replace(
            found=None,
            turn=old.turn + 1,
            goals={slot: values for slot, values in goals.items() if values},
            method=_summing_to_one(_shift(old.method, method, {})),
            requested=requested,
            ruled_out=_ruled_out(old.ruled_out, evidence),
            wants_other=wants_other,
            heard=dict(evidence.heard),
            mentioned=mentioned,
            checked=dict(evidence.checked),
            stalls=old.stalls + (not learned),
        )

    def _weigh_values(self, slot: str, scores: Chances, before: Chances, old: Belief) -> Chances:
        weights = self._weights
        factor = weights.slot_empty ** (1.0 - sum(before.values()))
        if any(act.type == "canthelp" and act.slot == slot for act in old.said):
            factor *= weights.slot_refused
        if _offers(old.said):
            factor *= weights.after_offer
        factors = {
            v: factor * (weights.dontcare if v == DONTCARE else weights.value) for v in scores
        }
        return self._weigh(scores, factors)

    def _weigh(self, scores: Chances, factors: Mapping[str, float]) -> Chances:
        sharpness = self._weights.sharpness
        odds = {key: factors[key] * score**sharpness for key, score in scores.items()}
        total = sum(odds.values()) + max(0.0, 1.0 - sum(scores.values())) ** sharpness
        return {key: share / total for key, share in odds.items()}


def _after_speaking(belief: Belief, said: Acts) -> Belief:
    """What the system's own turn changes, before the caller's is considered."""
    offered, shown = belief.offered, belief.shown
    answered = any(act.type in ANSWER_TYPES for act in said)
    told = {act.slot for act in said if act.type in ("inform", "offer")}
    for act in said:
        if act.type == "offer":
            offered = act.value
            shown = shown if offered in shown else (*shown, offered)
    asked = dict(belief.asked)
    for slot in dict.fromkeys(act.slot for act in said if act.type in QUESTION_TYPES):
        asked[slot] = asked.get(slot, 0) + 1
    return belief._replace(
        requested={slot: chance for slot, chance in belief.requested.items() if slot not in told},
        wants_other=0.0 if answered else belief.wants_other,
        said=said,
        answer=said if answered else belief.answer,
        repeats=belief.repeats + 1 if said == belief.said else 0,
        offered=offered,
        shown=shown,
        asked=asked,
    )


def _after_listing(belief: Belief, name_slot: str) -> Belief:
    """A list puts no one item on offer, and it opens the choice again."""
    if not (items := items_of(belief.said)):
        return belief
    goals = {slot: values for slot, values in belief.goals.items() if slot != name_slot}
    return belief._replace(listed=tuple(items), offered="", goals=goals)


def _ruled_out(before: Acts, evidence: Evidence) -> Acts:
    refused = [act for act, score in evidence.refused.items() if score > 0.5]
    return tuple(
        act
        for act in dict.fromkeys((*before, *refused))
        if evidence.given[act.slot].get(act.value, 0.0) <= 0.5
    )


def _offers(said: Acts) -> bool:
    return any(act.type == "offer" for act in said)


def _shift(before: Chances, given: Chances, denied: Chances) -> Chances:
    kept = max(0.0, 1.0 - sum(given.values()))
    after = {v: p * kept * max(0.0, 1.0 - denied.get(v, 0.0)) for v, p in before.items()}
    for value, chance in given.items():
        after[value] = after.get(value, 0.0) + chance
    ranked = sorted(after.items(), key=itemgetter(1), reverse=True)
    return {value: min(chance, 1.0) for value, chance in ranked if chance >= NEGLIGIBLE}


def _summing_to_one(chances: Chances) -> Chances:
    total = sum(chances.values())
    return {key: chance / total for key, chance in chances.items()}


def _either(first: float, second: float) -> float:
    return min(1.0, first + (1.0 - first) * second)


def _rose(now: Chances, before: Chances) -> bool:
    return any(chance - before.get(key, 0.0) > NEWS for key, chance in now.items())
