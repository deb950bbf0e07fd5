"""Understanding by a team's own Rasa server."""

import asyncio

from pydantic import AliasChoices, BaseModel, Field, JsonValue

from codriver.dialogue.acts import Acts, Hypothesis, Texts
from codriver.dialogue.nbest import likeliest
from codriver.domain.domain import Domain
from codriver.serving import http_client
from codriver.understanding.intents import Confidence, Intent, Interpreter, entities_in

FALLBACK = "nlu_fallback"
PARSED = 5  # Texts of an n-best list. Rasa takes one a request.


class _Intent(BaseModel):
    name: str | None = None
    confidence: Confidence | None = None


class _Entity(BaseModel):
    entity: str
    value: JsonValue = None
    role: str | None = None
    confidence: Confidence | None = Field(
        None, validation_alias=AliasChoices("confidence_entity", "confidence")
    )


class Parse(BaseModel):
    intent: _Intent | None
    intent_ranking: list[_Intent] = []
    entities: list[_Entity] = []

    def ranking(self) -> list[Intent]:
        if self.intent is None or self.intent.name == FALLBACK:
            return []  # Its confidence is only the threshold that the others missed.
        entities = [
            entity
            for found in self.entities
            for entity in entities_in(
                found.value,
                (found.entity, found.role) if found.role else (found.entity,),
                1.0 if found.confidence is None else found.confidence,
            )
        ]
        others = [other for other in self.intent_ranking if other.name != self.intent.name]
        return [Intent(i.name or "", i.confidence, entities) for i in (self.intent, *others)]


class RasaNlu:
    def __init__(self, domain: Domain, url: str, token: str | None) -> None:
        address = http_client.endpoint(url, "model/parse", "--rasa-url")
        if token:
            address = address.copy_set_param("token", token)
        self._interpreter = Interpreter(domain)
        self._service = http_client.HttpClient("Rasa", address)

    async def read(self, texts: Texts, said: Acts) -> list[Hypothesis]:
        # Rasa finds a confident intent even in an empty text.
        best = sorted((p for p in texts if p[0].strip()), key=lambda pair: -pair[1])[:PARSED]
        total = max(1.0, sum(score for _, score in texts))
        readings = await asyncio.gather(*(self._read(text, p / total) for text, p in best))
        return likeliest(hypothesis for reading in readings for hypothesis in reading)

    async def _read(self, text: str, chance: float) -> list[Hypothesis]:
        parse = await self._service.ask(Parse, lambda _: {"json": {"text": text}})
        readings = self._interpreter.hypotheses(parse.ranking())
        return [Hypothesis(chance * score, acts) for score, acts in readings]
