"""The noisy channel: what the caller meant goes in, and a scored n-best list comes out.

channel.json holds counts from DSTC2 train (scripts/fit_channel.py). A list is drawn in the order
of those counts: the top score with the top hypothesis's kind of error, given the kind of utterance
and whether the last one was misheard; then the length; then each lower hypothesis and its score.
"""

import json
from bisect import bisect
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random

from codriver.dialogue.acts import DONTCARE, THIS, VALUED_TYPES, Act, Acts, Hypothesis
from codriver.domain.domain import Domain

COUNTS = Path(__file__).with_suffix(".json")
SCORE_EDGES = (0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96, 0.995, 1.0)
SHARE_STEPS = 10
ATTEMPTS = 4  # At drawing an error that the list does not hold yet.


def utterance_kind(acts: Acts) -> str:
    types = {act.type for act in acts}
    if informs := [act for act in acts if act.type == "inform"]:
        if all(act.value == DONTCARE for act in informs):
            return "dontcare"
        return "value" if len(acts) == 1 else "values"
    if types & {"affirm", "negate"}:
        return "yes-no"
    return next((kind for kind in ("request", "reqalts", "bye") if kind in types), "other")


@cache
def _tables() -> dict[str, tuple[list[str], list[float]]]:
    counts: dict[str, dict[str, float]] = json.loads(COUNTS.read_text())
    return {key: (list(row), list(accumulate(row.values()))) for key, row in counts.items()}


class Channel:
    """For one call. Errors come in runs, so it remembers whether the last turn was misheard."""

    def __init__(self, domain: Domain, chance: Random) -> None:
        self._domain = domain
        self._chance = chance
        self._tables = _tables()
        self._misheard = False

    def transmit(self, meant: Acts) -> list[Hypothesis]:
        kind = utterance_kind(meant)
        history = "misheard" if self._misheard else "heard"
        band, error = self._draw(f"top {kind} {history}").split()
        low, high = SCORE_EDGES[int(band) : int(band) + 2]
        score = self._chance.uniform(low, high)
        top = self._corrupt(meant, error)
        self._misheard = top != meant

        listed = {frozenset(top): Hypothesis(score, top)}
        left, truth = 1.0 - score, frozenset(meant)
        for rank in range(2, int(self._draw(f"length {band}")) + 1):
            place = "second" if rank == 2 else "later"
            share = (int(self._draw(f"share {place} {band}")) + self._chance.random()) / SHARE_STEPS
            score = min(score, left * share)
            for _ in range(ATTEMPTS):
                state = "found" if truth in listed else "missing"
                acts = self._corrupt(meant, self._draw(f"{place} {kind} {state}"))
                if frozenset(acts) not in listed:
                    listed[frozenset(acts)] = Hypothesis(score, acts)
                    left -= score
                    break
        total = 1.0 - left
        return [Hypothesis(score / total, acts) for score, acts in listed.values()]

    def _draw(self, table: str) -> str:
        outcomes, totals = self._tables[table]
        return outcomes[bisect(totals, self._chance.random() * totals[-1])]

    def _corrupt(self, meant: Acts, error: str) -> Acts:
        if error == "correct":
            return meant
        if error == "null":
            return ()
        if error == "insert" or not meant:
            return tuple(dict.fromkeys((*meant, self._spurious("inserted"))))
        victim = self._chance.choice([act for act in meant if act.slot] or meant)
        rest = tuple(act for act in meant if act != victim)
        if error == "drop":
            return rest
        substitutes = error == "substitute" and victim.slot and victim.slot != THIS
        stranger = self._confused(victim) if substitutes else self._spurious("replacing")
        return tuple(dict.fromkeys((*rest, stranger)))

    def _confused(self, act: Act) -> Act:
        if act.type == "request":
            return Act(act.type, self._other_than(act.slot, tuple(self._domain.slots)))
        if act.value != DONTCARE and self._draw("substitute") == DONTCARE:
            return act._replace(value=DONTCARE)
        return act._replace(value=self._other_than(act.value, self._domain.values[act.slot]))

    def _other_than(self, taken: str, choices: tuple[str, ...]) -> str:
        while (choice := self._chance.choice(choices)) == taken and len(choices) > 1:
            pass
        return choice

    def _spurious(self, table: str) -> Act:
        kind, domain = self._draw(table), self._domain
        if kind == THIS:
            return Act("inform", THIS, DONTCARE)
        if kind == DONTCARE:
            return Act("inform", self._chance.choice(domain.askable), DONTCARE)
        if kind == "request":
            return Act(kind, self._chance.choice(tuple(domain.slots)))
        if kind in VALUED_TYPES or kind == "name":
            slot = domain.name_slot if kind == "name" else self._chance.choice(domain.askable)
            value = self._chance.choice(domain.values[slot])
            return Act("inform" if kind == "name" else kind, slot, value)
        return Act(kind)
