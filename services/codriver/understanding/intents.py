"""Another platform's intents and entities as scored acts, by the domain's `mapping`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, FiniteFloat, JsonValue

from codriver import limits
from codriver.dialogue.acts import USER_TYPES, VALUED_TYPES, Act, Acts, Hypothesis
from codriver.dialogue.nbest import likeliest
from codriver.domain.domain import Domain
from codriver.domain.spec import slot_name
from codriver.domain.table import as_text

# An intent that is named after an act needs no line. In Rasa's projects, `deny` is a plain no.
BUILT_IN = {kind: (Act(kind),) for kind in USER_TYPES} | {"deny": (Act("negate"),)}
# Each value in a list repeats the names above it, so only so much of them is kept.
NAMES, NAME_CHARACTERS = 5, 100
RANKED = 10  # Intents that are read from a ranking.
Confidence = Annotated[FiniteFloat, AfterValidator(lambda score: min(max(score, 0.0), 1.0))]

_slot_name = lru_cache(maxsize=256)(slot_name)


class Entity(NamedTuple):
    names: tuple[str, ...]  # Its own, then that of its role or part.
    value: str
    confidence: float = 1.0


class Intent(NamedTuple):
    name: str
    confidence: float | None
    entities: Sequence[Entity] = ()


def entities_in(
    value: JsonValue, names: tuple[str, ...] = (), confidence: float = 1.0
) -> list[Entity]:
    """A platform's value may be a scalar, a list, an object of parts, empty or null."""
    found: list[Entity] = []

    def gather(value: JsonValue, names: tuple[str, ...]) -> None:
        if isinstance(value, dict):
            for name, part in value.items():
                gather(part, (*names[-NAMES + 1 :], name[:NAME_CHARACTERS]))
        elif isinstance(value, list):
            for each in value:
                gather(each, names)
        elif text := as_text(value):
            found.append(Entity(names, text, confidence))

    gather(value, names)
    return found


class Interpreter:
    def __init__(self, domain: Domain) -> None:
        self._slots, self._entities = domain.slots, domain.spec.mapping.entities
        self._intents = BUILT_IN | domain.spec.mapping.intents

    def knows(self, intent: str) -> bool:
        return intent in self._intents

    def hypotheses(self, ranking: Sequence[Intent], heard: float = 1.0) -> list[Hypothesis]:
        """`ranking` has the platform's choice first. `heard` is its confidence in the words.

        Lex scores each intent on its own, so the others only share what the first leaves.
        """
        if not ranking:
            return likeliest([])
        first = 1.0 if ranking[0].confidence is None else ranking[0].confidence
        others = [intent.confidence or 0.0 for intent in ranking[1:RANKED]]
        scale = (1 - first) / total if (total := sum(others)) > 1 - first else 1.0
        scores = [first, *(score * scale for score in others)]
        return likeliest(
            Hypothesis(heard * score * share, acts)
            for intent, score in zip(ranking, scores, strict=False)
            for share, acts in self._readings(intent)
        )

    def _readings(self, intent: Intent) -> Iterator[Hypothesis]:
        """The least sure entities drop out first, so each is there as often as its confidence."""
        if not (meaning := self._intents.get(intent.name)):
            yield Hypothesis(1.0, ())
            return
        limits.enforce("entities", len(intent.entities), limits.ACTS_PER_HYPOTHESIS)
        levels = sorted({1.0, *(entity.confidence for entity in intent.entities)}, reverse=True)
        for level, below in zip(levels, [*levels[1:], 0.0], strict=True):
            sure = [entity for entity in intent.entities if entity.confidence >= level]
            yield Hypothesis(level - below, self._acts(meaning, sure))

    def _acts(self, meaning: Acts, entities: Sequence[Entity]) -> Acts:
        blank = [a.type for a in meaning if a.type in (*VALUED_TYPES, "request") and not a.slot]
        acts = [act for act in meaning if act.slot or act.type not in blank]
        kind = next((kind for kind in blank if kind != "request"), "inform")
        for names, value, _ in entities:
            slot = self._slot(names)
            if slot is None and "request" in blank:
                acts.append(Act("request", self._slot((value[:NAME_CHARACTERS],)) or value))
            elif name := slot or ".".join(names):  # One that is no slot is reported as ignored.
                acts.append(Act(kind, name, value))
        return tuple(dict.fromkeys(acts))

    def _slot(self, names: tuple[str, ...]) -> str | None:
        mapped = (self._entities.get(name) for name in (".".join(names), *names))
        return next((s for s in (*mapped, *map(_slot_name, names)) if s in self._slots), None)
