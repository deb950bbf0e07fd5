"""The format of domain.yaml."""

import re
import string
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
)

from codriver import limits
from codriver.dialogue.acts import THIS, USER_TYPES, VALUED_TYPES, Act, Acts
from codriver.domain.normal_forms import normalized

FORMAT = 1


def fold(text: str) -> str:
    """The form in which values are compared. Case, spacing, a full stop and .0 do not count."""
    plain = " ".join(normalized("NFKC", text).split()).casefold().removesuffix(".")
    return plain[:-2] if plain.endswith(".0") and plain[:-2].removeprefix("-").isdigit() else plain


def slot_name(header: str) -> str:
    """The slot that a column heading stands for: ' Price Range' is price_range."""
    return re.sub(r"\W+", "_", fold(header)).strip("_")


def _check_slot_name(name: str) -> str:
    if not name or name != slot_name(name) or name == THIS:
        raise ValueError(f"a slot's name is lower-case letters, digits and _, and not '{THIS}'")
    return name


def _placeholders(*names: str) -> AfterValidator:
    """Checks a template. Any may have {item}."""
    allowed = ("item", *names)

    def check(text: str) -> str:
        for _, name, layout, conversion in string.Formatter().parse(text):
            if name is not None and (name not in allowed or layout or conversion):
                choices = ", ".join(f"{{{choice}}}" for choice in allowed)
                raise ValueError(f"unknown placeholder {{{name}}}; allowed here: {choices}")
        return text

    return AfterValidator(check)


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
SlotName = Annotated[str, AfterValidator(_check_slot_name)]
Sentence = Annotated[Text, _placeholders()]
SlotText = Annotated[Text, _placeholders("label")]
ValueText = Annotated[Text, _placeholders("label", "value")]
AnswerText = Annotated[Text, _placeholders("label", "value", "name")]
WishText = Annotated[Text, _placeholders("wishes")]
OfferText = Annotated[Text, _placeholders("name", "wishes")]
EntryText = Annotated[Text, _placeholders("number", "name", "wishes")]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SlotSpec(Strict):
    role: Literal["name", "search", "detail"]
    ask: bool = True
    label: Text | None = None
    words: list[Text] = []
    question: SlotText = "Which {label} would you like?"
    phrase: ValueText = "with the {label} {value}"
    answer: AnswerText = "The {label} of {name} is {value}."
    values: list[Text] = []
    synonyms: dict[Text, list[Text]] = {}
    spoken: dict[Text, Text] = {}


class Wording(Strict):
    welcome: Sentence = "Hello. What kind of {item} are you looking for?"
    offer: OfferText = "{name} is a good {item} {wishes}."
    unknown: AnswerText = "I do not have the {label} of {name}."
    canthelp: WishText = "Sorry, I know of no {item} {wishes}."
    exhausted: WishText = "Sorry, I know of no other {item} {wishes}."
    confirm: WishText = "So, one {wishes}. Is that right?"
    confirm_any: SlotText = "So any {label} will do. Is that right?"
    select: WishText = "Would you like one {wishes}?"
    any: SlotText = "with any {label}"
    reqmore: Sentence = "What else can I help you with?"
    go_ahead: Sentence = "Go ahead. You can ask about this {item}, or for another."
    repeat: Sentence = "Sorry, I did not catch that. Could you say it again?"
    hold_on: Sentence = "One moment, please."
    bye: Sentence = "Thank you for calling. Goodbye."


class ListWording(Strict):
    heading: Annotated[Text, _placeholders("count", "wishes")] = (
        "Here are {count} matches {wishes}:"
    )
    entry: EntryText = "{number}. {name}: {wishes}"
    more: Annotated[Text, _placeholders("count")] = "I have {count} more, if you ask for others."
    which: Sentence = "Which one would you like?"
    implicit: WishText = "Okay, one {wishes}."


# A success earns 30, so at any higher cost no dialogue would be worth holding.
Cost = Annotated[float, Field(ge=0, le=30, allow_inf_nan=False)]


class Lists(Strict):
    turn_cost: Cost = 1.0
    item_cost: Cost = 0.3
    longest: Annotated[int, Field(ge=2, le=limits.LONGEST_LIST)] = 10
    wording: ListWording = ListWording()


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


class PlatformMapping(Strict):
    """What another platform's intents and entities mean."""

    intents: dict[str, Meaning] = {}
    entities: dict[str, str] = {}


def _on_if_named(section: object) -> object:
    """A bare `lists:` turns them on, with the defaults."""
    return {} if section in (None, "") else section


class DomainSpec(Strict):
    format: Annotated[int, Field(ge=FORMAT, le=FORMAT)] = FORMAT
    item: Text = "place"
    venues: Text = "venues.csv"
    slots: dict[SlotName, SlotSpec]
    wording: Wording = Wording()
    lists: Annotated[Lists | None, BeforeValidator(_on_if_named)] = None
    mapping: PlatformMapping = PlatformMapping()
