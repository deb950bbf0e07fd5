"""Turns the readings of a recogniser's n-best list into scored hypotheses.

Adding up the recogniser's scores overrates a value that it often invents and underrates one that
answers the question. So the values of each slot compete in a log-linear model. No feature names a
word, a slot or a value, so one set of weights serves every domain.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS, Act, Acts, Hypothesis, slot_in_question
from codriver.dialogue.nbest import NEGLIGIBLE
from codriver.domain.domain import Domain
from codriver.understanding.grammar import Reading

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # Written by scripts/fit_reader.py.
WEIGHTS: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
EVENNESS = 0.75  # A recogniser is too sure of its order. This exponent evens the scores out.
# The weights were fitted to a poor telephone recogniser. So that a better one is not overruled,
# this share of each chance is the recogniser's own.
OWN_SHARE = 0.1
FLOOR = 0.01  # Keeps the logarithms finite.
AVERAGED = (
    "doubt", "named", "synonym", "strange", "company", "twice", "stray_name", "bare_after_details"
)  # fmt: skip
Features = dict[str, float]


class ScoredReading(NamedTuple):
    chance: float
    reading: Reading


def evened(heard: Sequence[ScoredReading]) -> list[ScoredReading]:
    """The same total, shared more evenly."""
    total = sum(chance for chance, _ in heard) / sum(chance**EVENNESS for chance, _ in heard)
    return [ScoredReading(total * chance**EVENNESS, reading) for chance, reading in heard]


def _plain_chances(heard: Sequence[ScoredReading]) -> dict[Act, float]:
    chances: dict[Act, float] = defaultdict(float)
    for chance, reading in heard:
        per_slot = Counter(act[:2] for act in reading.clues)
        for act, clue in reading.clues.items():
            chances[act] += chance * clue.sure / (1 if clue.rival else per_slot[act[:2]])
    return chances


class Weigher:
    def __init__(self, domain: Domain) -> None:
        self._name_slot = domain.name_slot
        self._items = domain.items
        self._usual = {
            slot: len(domain.items.rows) / len(domain.values[slot]) for slot in domain.search_slots
        }

    def chances(self, heard: Sequence[ScoredReading], said: Acts) -> dict[Act, float]:
        """For each `inform` in the list, the chance that the caller meant it."""
        features = self.features(heard, said)
        odds = {
            act: math.exp(sum(WEIGHTS[name] * amount for name, amount in amounts.items()))
            for act, amounts in features.items()
        }
        totals: dict[str, float] = defaultdict(lambda: 1.0)
        for act, share in odds.items():
            totals[act.slot] += share
        plain = _plain_chances(heard)
        return {
            act: (1 - OWN_SHARE) * share / totals[act.slot] + OWN_SHARE * plain[act]
            for act, share in odds.items()
        }

    def features(self, heard: Sequence[ScoredReading], said: Acts) -> dict[Act, Features]:
        sums: dict[Act, Features] = defaultdict(lambda: defaultdict(float))
        in_slot: Features = defaultdict(float)
        other_business = 0.0
        detailed = any(kind == "inform" and slot not in self._usual for kind, slot, _ in said)
        asked = slot_in_question(said)
        for (raw, _), (chance, reading) in zip(heard, evened(heard), strict=True):
            informs = [act for act in reading.clues if act.type == "inform"]
            per_slot = Counter(act.slot for act in informs)
            other_business += chance * any(act.type in ("request", "bye") for act in reading.clues)
            if reading.shrug and asked and asked not in per_slot:
                sums[Act("inform", asked, DONTCARE)]["shrug"] += chance
            for act in informs:
                clue, share, tally = reading.clues[act], chance / per_slot[act.slot], sums[act]
                in_slot[act.slot] += share
                tally["share"] += share
                tally["raw"] += raw / per_slot[act.slot]
                tally["texts"] += 1 / len(heard)
                tally["doubt"] += share * (1.0 - clue.sure)
                tally["named"] += share * clue.named
                tally["synonym"] += share * clue.synonym
                tally["strange"] += share * reading.strange
                tally["company"] += share * (len(per_slot) > 1)
                tally["bare_after_details"] += share * (detailed and not clue.named)
                tally["twice"] += share * (per_slot[act.slot] > 1)
                tally["stray_name"] += share * (act.slot == self._name_slot and not clue.named)
        rivals = Counter(act.slot for act in sums)
        confusion = 1.0 - max(chance for chance, _ in heard)
        weighed = {*nlargest(limits.WEIGHED_VALUES, sums, key=lambda act: sums[act]["share"])}
        return {
            act: {
                "bias": 1.0,
                "share": math.log(tally["share"] + FLOOR),
                "raw_share": math.log(tally["raw"] + FLOOR),
                "share_when_asked": math.log(tally["share"] + FLOOR) * (act.slot == asked),
                "texts": tally["texts"],
                "shrug": tally["shrug"],
                "slot_unheard": math.log(max(0.0, 1.0 - in_slot[act.slot]) + FLOOR),
                "rivals": math.log(rivals[act.slot]),
                "confusion": confusion,
                "other_business": other_business,
                **{name: tally[name] / (tally["share"] or 1.0) for name in AVERAGED},
                **self._context(act, said, asked),
            }
            for act, tally in sums.items()
            if act in weighed
        }

    def _context(self, act: Act, said: Acts, asked: str) -> Features:
        _, slot, value = act
        kinds = {kind for kind, _, _ in said}
        of_slot = {kind for kind, about, _ in said if about == slot}
        of_value = {kind for kind in of_slot if (kind, slot, value) in said}
        searched = slot in self._usual and value != DONTCARE
        rows = self._items.rows_with(slot, value) if searched else 0
        plenty = math.log((rows + 1) / (self._usual[slot] + 1)) if searched else 0.0
        plenty = max(-1.0, min(plenty, 3.0))
        refused = "canthelp" in of_slot
        return {
            "dontcare": value == DONTCARE,
            "plenty": plenty,
            "plenty_after_refusal": plenty * ("canthelp" in kinds),
            "no_item": searched and not rows,
            "no_item_after_refusal": searched and not rows and "canthelp" in kinds,
            "opening": "welcomemsg" in kinds,
            "slot_asked": slot == asked,
            "slot_requested": "request" in of_slot,
            "other_slot_asked": bool(asked) and slot != asked,
            "slot_refused": refused,
            "other_slot_refused": "canthelp" in kinds and not refused,
            "value_refused": "canthelp" in of_value,
            "value_said": bool(of_value) and "canthelp" not in of_value,
            "slot_in_doubt": bool(of_slot & {"expl-conf", "select"}) and not of_value,
            "after_offer": "offer" in kinds,
        }


def resolved(reading: Reading, asked: str) -> Reading:
    """With `this` replaced by its slot, so that "any" and "any area" add up."""
    clues = {
        act._replace(slot=asked) if act.slot == THIS else act: clue
        for act, clue in reading.clues.items()
    }
    return reading._replace(clues=clues)


def at_its_word(chance: float, reading: Reading) -> list[Hypothesis]:
    """One text. An act is in as much of the score as it is sure, and rivals take turns."""
    spans, taken = {}, 0.0
    for act, clue in reading.clues.items():
        start = taken if clue.rival else 0.0
        spans[act] = (start, min(1.0, start + clue.sure))
        taken = spans[act][1] if clue.rival else taken
    cuts = sorted({0.0, 1.0, *(end for _, end in spans.values())})
    return [
        Hypothesis(chance * (high - low), tuple(a for a, (s, e) in spans.items() if s <= low < e))
        for low, high in pairwise(cuts)
    ]


def arranged(heard: Sequence[ScoredReading], chances: Mapping[Act, float]) -> list[Hypothesis]:
    """Hypotheses in which each `inform` has its chance, beside the acts that it was heard with."""
    pieces = [
        (score, tuple(act for act in acts if act.type != "inform"), reading)
        for chance, reading in evened(heard)
        for score, acts in at_its_word(chance, reading)
    ]
    for act, left in sorted(chances.items(), key=lambda pair: -pair[1]):
        pieces.sort(key=lambda piece: (act not in piece[2].clues, bool(piece[1])))
        for position, (score, acts, reading) in enumerate(pieces):
            if left < NEGLIGIBLE:
                break
            if not any(other[:2] == act[:2] for other in acts):
                pieces[position] = (min(score, left), (*acts, act), reading)
                if score > left:
                    pieces.append((score - left, acts, reading))
                left -= score
    return [Hypothesis(score, acts) for score, acts, _ in pieces]
