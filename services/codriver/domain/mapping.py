"""The part of domain.yaml that says what another platform's intents and entities mean."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from codriver import limits
from codriver.dialogue.acts import DONTCARE, THIS, USER_TYPES, VALUED_TYPES, Act, Acts

if TYPE_CHECKING:
    from codriver.domain.domain import Domain


def parse_act(text: object) -> Act:
    """`bye`, `request(phone)` or `inform(area=north)`. With no slot, entities fill it in."""
    found = isinstance(text, str) and re.fullmatch(r"([^(]*)(?:\(([^=]*)(?:=(.*))?\))?", text)
    if not found:
        raise ValueError("write an act as bye, request(phone) or inform(area=north)")
    act = Act(*(part.strip() for part in found.groups("")))
    if act.type not in USER_TYPES:
        raise ValueError(f"'{act.type}' is not one of {', '.join(USER_TYPES)}")
    if act.type in VALUED_TYPES:
        if bool(act.slot) != bool(act.value):
            raise ValueError(f"write {act.type}(SLOT=VALUE), or {act.type} to take the entities")
    elif act.value or (act.slot and act.type != "request"):
        raise ValueError(f"{act.type} takes no {'value' if act.value else 'slot'}")
    return act


def _parse_acts(given: object) -> Acts:
    listed = given if isinstance(given, list) else [given]
    if len(listed) > limits.ACTS_PER_HYPOTHESIS:
        raise ValueError(f"over the limit of {limits.ACTS_PER_HYPOTHESIS} acts")
    return tuple(map(parse_act, listed))


Meaning = Annotated[
    Acts, PlainValidator(_parse_acts), PlainSerializer(lambda acts: [*map(str, acts)])
]


class PlatformMapping(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    intents: dict[str, Meaning] = {}
    entities: dict[str, str] = {}

    def problems(self, domain: "Domain") -> Iterator[tuple[tuple[str, ...], str]]:
        """Each with its place in the mapping."""
        for entity, slot in self.entities.items():
            if slot not in domain.slots:
                yield ("entities", entity), f"'{slot}' is not a slot"
        for intent, acts in self.intents.items():
            for _, slot, value in acts:
                if slot in ("", THIS):
                    continue
                if slot not in domain.slots:
                    yield ("intents", intent), f"'{slot}' is not a slot"
                elif value and slot not in domain.informable:
                    yield ("intents", intent), f"callers cannot search by {slot}"
                elif value and value != DONTCARE and domain.value(slot, value) is None:
                    yield ("intents", intent), f"'{value}' is not a value of {slot}"
