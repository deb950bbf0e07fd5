"""Each parser, with inputs to start from and what must hold of whatever it accepts."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from codriver.bot import make_pipeline
from codriver.dialogue.acts import (
    WELCOME,
    Act,
    Acts,
    Hypothesis,
    act_fields,
    hypothesis_fields,
)
from codriver.dialogue.belief import Belief
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import (
    NO_UTTERANCE,
    TEACHER,
    BudgetSet,
    DialogueEnded,
    DialogueStarted,
)
from codriver.dialogue.task import make_task
from codriver.dialogue.turn import Decision, Turn
from codriver.domain.domain import SPEC_FILE, Domain, load_domain
from codriver.domain.importer.folder import import_domain
from codriver.errors import BadInput, CodriverError, explain
from codriver.gateway.platforms import PLATFORMS
from codriver.gateway.schema import TurnBody
from codriver.storage.log_file import read_log, write_log
from codriver.storage.sorted_log import SortedLog
from codriver.understanding.intents import Interpreter
from codriver.understanding.reader import BuiltInReader
from tests import front_ends
from tests.support import HOTELS_CSV, HOTELS_YAML, acts, believe, spoke, write_hotels

_home = tempfile.TemporaryDirectory(prefix="codriver-fuzz-")
HOME = Path(_home.name)
LISTS = "lists: {longest: 3}\n"
PROMPTS = [
    WELCOME,
    acts("request(food)"),
    acts("expl-conf(area=east)"),
    acts("offer(name=The Amber Anvil) offer(name=Another)"),
]


class Target(NamedTuple):
    run: Callable[[bytes], None]  # It may raise a CodriverError, and nothing else.
    seeds: Callable[[], list[bytes]]


class Answerer:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.task = domain, make_task(domain)
        self._pipeline = make_pipeline(self.task, read=BuiltInReader(domain).read)

    def take(self, given: CallerInput, said: Acts = WELCOME) -> Acts:
        """Words every sensible reply, and returns the acts that were ignored."""
        given.check()
        utterance = NO_UTTERANCE._replace(hypotheses=given.hypotheses or ())
        self._pipeline.run([turn := Turn(utterance, Belief(), said, given.texts)], until="propose")
        for action in self.task.actions.sensible_names(turn.situation):
            to_json(self._pipeline.reply(turn, Decision(action, TEACHER)).text)
        to_json(hypothesis_fields(turn.utterance.hypotheses))
        return turn.utterance.ignored


@cache
def restaurants() -> Answerer:
    folder = front_ends.write_mapped(HOME / "restaurants", front_ends.MAPPING + LISTS)
    return Answerer(load_domain(folder))


@contextmanager
def accepted() -> Iterator[None]:
    try:
        yield
    except CodriverError as error:
        raise AssertionError("what was accepted is refused later") from error


def written(name: str, data: bytes) -> Path:
    (HOME / name).write_bytes(data)
    return HOME / name


def text(data: bytes) -> None:
    """Each line is one of an n-best list."""
    given = CallerInput(nbest=[(line, 0.3) for line in data.decode(errors="ignore").split("\n")])
    given.check()
    with accepted():
        assert not restaurants().take(given, PROMPTS[len(data) % len(PROMPTS)])


def imported(items: Path, ontology: Path | None = None) -> None:
    domain, _ = import_domain(items, ontology, HOME / "imported", force=True)
    with accepted():
        again = load_domain(HOME / "imported")
        assert (again.items.rows, again.values) == (domain.items.rows, domain.values)
        converse(again)


def converse(domain: Domain) -> None:
    bot = Answerer(domain)
    bot.take(CallerInput(" ".join(domain.items.rows[0].values())[:500]))
    requests = tuple(Act("request", slot) for slot in domain.slots)[:20]
    bot.take(CallerInput(hypotheses=[Hypothesis(1.0, requests)]))


def domain(data: bytes) -> None:
    (write_hotels(HOME) / SPEC_FILE).write_bytes(data)
    loaded = load_domain(HOME)
    with accepted():
        converse(loaded)


def log(data: bytes) -> None:
    events = [*read_log(written("log.jsonl", data), lambda _: None)]
    with accepted():
        write_log(HOME / "again.jsonl", events)
        assert [*read_log(HOME / "again.jsonl", print)] == events
    [*SortedLog(enumerate(events)).histories()]


def log_seeds() -> list[bytes]:
    belief = believe(restaurants().task, {"inform(food=thai) request(phone)": 0.7}).belief
    started, ended = DialogueStarted("d", 1.0, "Hello."), DialogueEnded("d", 1, 2.0, True)
    write_log(HOME / "seed.jsonl", [BudgetSet(5, 1.0, 0), started, spoke(belief=belief), ended])
    return [(HOME / "seed.jsonl").read_bytes()]


def parsed(model: type[BaseModel], data: bytes) -> BaseModel:
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise BadInput(explain(error)) from error


def turn(data: bytes) -> None:
    restaurants().take(parsed(TurnBody, data).plain())


def webhook(platform: str, data: bytes) -> None:
    call, bot = parsed(PLATFORMS[platform], data), restaurants()
    to_json([call.session_name(), call.request_id(), call.opens(), call.greets(), call.closes()])
    bot.take(call.turn(Interpreter(bot.domain)))
    for ended in (False, True):
        to_json(call.answer({"dialogue_id": "d", "turn": 1, "text": "Hello.", "ended": ended}))


def seeds(*examples: object) -> Callable[[], list[bytes]]:
    return lambda: [(e if isinstance(e, str) else json.dumps(e)).encode() for e in examples]


HEADER, *ROWS = (line.split(",") for line in HOTELS_CSV.splitlines())
ITEMS = [dict(zip(["name", *HEADER[1:]], row, strict=True)) for row in ROWS]
TABLE = HOTELS_CSV.replace("hotel", "name")
LEX_SLOTS = {"cuisine": front_ends.lex_slot("thai"), "price": {"values": [None]}}
TARGETS = {
    "text": Target(
        text,
        seeds(
            "I don't want thai or greek, any area but the north. Is it cheep?",
            "the 2nd one\nnumber two please\nwhere is the amber anvl",
            "minus 1 point 5, under £20; I do not care about the price",
        ),
    ),
    "csv": Target(
        lambda data: imported(written("table.csv", data)),
        seeds(TABLE, "Hotels\n\n" + TABLE.replace(",", ";").replace("full", '"half, full"')),
    ),
    "json": Target(
        lambda data: imported(written("table.json", data)),
        seeds(ITEMS, {"hotels": [ITEMS[0] | {"board": ["half", "full"]}, *ITEMS[1:]]}),
    ),
    "ontology": Target(
        lambda data: imported(written("table.csv", TABLE.encode()), written("terms.json", data)),
        seeds(
            {
                "informable": {"quarter": ["hills", "port"], "parking": [0, 1], "name": ["Gone"]},
                "requestable": ["phone"],
                "system_requestable": ["quarter"],
                "type": "hotel",
            }
        ),
    ),
    "domain": Target(
        domain,
        seeds(
            f"{HOTELS_YAML}{LISTS}venues: venues.csv\nwording: {{offer: '{{name}} {{wishes}}'}}\n",
            HOTELS_YAML + "mapping:\n  intents: {a: [inform(board=full), bye]}\n",
        ),
    ),
    "log": Target(log, log_seeds),
    "turn": Target(
        turn,
        seeds(
            {"turn": 1, "nbest": [{"text": "thai", "score": 0.5}, {"text": "any", "score": 0.4}]},
            {"turn": 1, "hypotheses": [{"score": 1, "acts": act_fields(PROMPTS[1])}]},
            {
                "turn": 1,
                "hypotheses": [{"score": 1, "acts": act_fields(acts("deny(name=#2)"))}],
            },
        ),
    ),
    "dialogflow": Target(
        partial(webhook, "dialogflow"),
        seeds(
            front_ends.dialogflow("s", "search", {"cuisine": ["thai"], "place": {"district": 1}})
        ),
    ),
    "lex": Target(
        partial(webhook, "lex"),
        seeds(
            front_ends.lex(
                "s",
                front_ends.lex_reading("search", 0.8, **LEX_SLOTS),
                front_ends.lex_reading("ask", {"score": 0.5}),
            )
        ),
    ),
    "rasa": Target(
        partial(webhook, "rasa"),
        seeds({"sender": "s", "message": '/search@0.9{"cuisine": ["thai", 1.5]}', "message_id": 1}),
    ),
}
