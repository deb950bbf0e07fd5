"""Events and beliefs to and from protobuf."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import attrgetter
from typing import Any, get_args

from google.protobuf.message import DecodeError
from pydantic.alias_generators import to_snake

from codriver.dialogue import events
from codriver.dialogue.acts import Act, Acts, Fields, Hypothesis, act_fields, hypothesis_fields
from codriver.dialogue.belief import Belief, Chances, Found
from codriver.errors import BadInput
from codriver.recent import Recent
from codriver.v1 import acts_pb2, events_pb2

FORMAT = 1
KINDS: dict[type[Any], str] = {kind: to_snake(kind.__name__) for kind in get_args(events.Event)}
Convert = Callable[[Any], Any]

# One utterance and one belief go into each of a turn's events, and its reply is written three
# times and read back for the next turn. None of them ever changes, so each is converted once,
# in either direction.
_converted: Recent[tuple[object, Any]] = Recent(1_024)
_decoded: Recent[events.Event] = Recent(512)


def encode(event: events.Event) -> bytes:
    data: bytes = _once(_serialized, event)
    return data


def encode_stored(event: events.Event) -> bytes:
    """For a store that will soon read it back."""
    _decoded.put(data := encode(event), event)
    return data


def _once(convert: Convert, record: object) -> Any:
    return (_converted.get(id(record)) or _converted.put(id(record), (record, convert(record))))[1]


def _serialized(event: events.Event) -> bytes:
    kind: Fields = {KINDS[type(event)]: _message_fields(event)}
    return events_pb2.Event(format=FORMAT, **kind).SerializeToString()


def decode(data: bytes) -> events.Event:
    try:
        message = events_pb2.Event.FromString(data)
    except DecodeError as error:
        raise BadInput("not an event") from error
    _converted.put(id(event := from_message(message)), (event, data))
    return event


def decode_as(data: bytes, kind: type[events.Event]) -> events.Event:
    if not isinstance(event := decode(data), kind):
        raise BadInput(f"it is a {type(event).__name__}")
    return event


def decode_stored(data: bytes) -> Any:
    """For a store, which knows what kind of event it put where."""
    return _decoded.get(data) or _decoded.put(data, decode(data))


def from_message(message: events_pb2.Event) -> events.Event:
    kind = message.WhichOneof("kind")
    if message.format != FORMAT or kind is None:
        raise BadInput(f"an event of format {message.format}; this codriver reads {FORMAT}")
    event: events.Event = _from_message(_TYPES[kind], getattr(message, kind))
    return event


def read_acts(messages: Iterable[acts_pb2.Act]) -> Acts:
    return tuple([Act(act.type, act.slot, act.value) for act in messages])


def read_hypotheses(messages: Iterable[acts_pb2.Hypothesis]) -> tuple[Hypothesis, ...]:
    return tuple([Hypothesis(entry.score, read_acts(entry.acts[:])) for entry in messages])


def read_belief(message: acts_pb2.Belief) -> Belief:
    belief: Belief = _from_message(Belief, message)
    return belief


def fields_of(record: Any) -> Fields:
    """Named tuples and their messages have the same field names."""
    fields = dict(zip(record._fields, record, strict=True))
    if not fields.get("found", True):  # Only a custom search has one.
        del fields["found"]
    return fields | {name: _WRITERS[name](fields[name]) for name in fields.keys() & _WRITERS.keys()}


def _message_fields(record: Any) -> Fields:
    """Without the empty ones, which protobuf would not write. A `success` of false is not empty."""
    return {
        name: _MESSAGE_WRITERS[name](value) if name in _MESSAGE_WRITERS else value
        for name, value in zip(record._fields, record, strict=True)
        if value or name == "success"
    }


def _from_message(kind: Any, message: Any) -> Any:
    return kind._make([read(message) for read in _readers(kind)])


@cache
def _readers(kind: Any) -> list[Convert]:
    return [_READERS.get(name) or attrgetter(name) for name in kind._fields]


def _read_part(kind: Any, message: Any) -> Any:
    """The next event of the turn will carry it on as it is."""
    return _converted.put(id(record := _from_message(kind, message)), (record, message))[0]


def _if_there(kind: Any, message: Any, name: str) -> Any:
    return _from_message(kind, getattr(message, name)) if message.HasField(name) else None


def _chance_fields(chances: Chances) -> Fields | None:
    return {"keys": list(chances), "chances": list(chances.values())} if chances else None


def _read_chances(message: acts_pb2.Chances) -> Chances:
    keys, chances = message.keys[:], [p for p in message.chances[:] if 0 <= p <= 1.000001]
    if not len(keys) == len(chances) == len(message.chances):
        raise BadInput("belief: each key needs one chance, between 0 and 1")
    return dict(zip(keys, chances, strict=True))


_TYPES = {name: kind for kind, name in KINDS.items()}
_ACT_LISTS = ("acts", "said", "answer", "ignored", "ruled_out")
_TEXT_LISTS = ("shown", "listed", "names", "slots", "actions")
_CHANCES = ("method", "requested", "heard", "mentioned", "checked")
_WRITERS: dict[str, Any] = {
    **dict.fromkeys(("utterance", "belief", "proposal"), fields_of),
    **dict.fromkeys(_ACT_LISTS, act_fields),
    **dict.fromkeys(_CHANCES, _chance_fields),
    "hypotheses": hypothesis_fields,
    **dict.fromkeys(
        ("report", "replaced", "published", "found"), lambda part: part and fields_of(part)
    ),
    "goals": lambda goals: [{"slot": s, "values": _chance_fields(c)} for s, c in goals.items()],
}
_MESSAGE_WRITERS = _WRITERS | {
    "utterance": partial(_once, lambda record: events_pb2.Utterance(**_message_fields(record))),
    "belief": partial(_once, lambda record: acts_pb2.Belief(**_message_fields(record))),
}
_READERS: dict[str, Any] = {
    **{name: lambda m, name=name: read_acts(getattr(m, name)[:]) for name in _ACT_LISTS},
    **{
        name: lambda m, name=name: _read_chances(getattr(m, name)) if m.HasField(name) else {}
        for name in _CHANCES
    },
    "utterance": lambda m: _read_part(events.Utterance, m.utterance),
    "proposal": lambda m: _from_message(events.Proposal, m.proposal),
    "report": lambda m: _if_there(events.Report, m, "report"),
    "found": lambda m: _if_there(Found, m, "found"),
    "replaced": lambda m: _if_there(events.Lesson, m, "replaced"),
    "published": lambda m: _if_there(events.PolicyPublished, m, "published"),
    "belief": lambda m: _read_part(Belief, m.belief),
    "hypotheses": lambda m: read_hypotheses(m.hypotheses[:]),
    "goals": lambda m: {
        goal.slot: _read_chances(goal.values) for goal in m.goals[:] if goal.values.keys
    },
    **{name: lambda m, name=name: tuple(getattr(m, name)[:]) for name in _TEXT_LISTS},
    "asked": lambda m: dict(m.asked) if m.asked else {},
    "success": lambda m: m.success if m.HasField("success") else None,
}
