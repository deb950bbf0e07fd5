"""The part of domain.yaml that says what another platform's intents and entities mean."""

import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from codriver import limits
from codriver.dialogue.acts import USER_TYPES, VALUED_TYPES, Act, Acts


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
