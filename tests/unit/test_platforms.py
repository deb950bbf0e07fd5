import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from codriver.dialogue.nbest import validate_nbest
from codriver.domain.domain import load_domain
from codriver.domain.spec import parse_act
from codriver.errors import BadInput, TooLarge, Unavailable
from codriver.gateway.platforms import PLATFORMS
from codriver.understanding.intents import Interpreter
from codriver.understanding.rasa_nlu import Parse, RasaNlu
from tests.front_ends import (
    dialogflow,
    lex,
    lex_reading,
    lex_slot,
    outside_service,
    rasa_parse,
    write_mapped,
)


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    return load_domain(write_mapped(tmp_path_factory.mktemp("mapped")))


def scores(hypotheses):
    return {" ".join(map(str, acts)): round(score, 4) for score, acts in hypotheses}


def heard(domain, platform, payload):
    call = PLATFORMS[platform].model_validate_json(json.dumps(payload))
    return call.turn(Interpreter(domain)).hypotheses


@pytest.mark.parametrize(
    ("intent", "parameters", "meant"),
    [
        ("search", {"cuisine": "thai", "price": "", "area": None}, "inform(food=thai)"),
        (
            "search",
            {"cuisine": ["thai", "greek"], "price": []},
            "inform(food=thai) inform(food=greek)",
        ),
        ("search", {"place": {"district": "north", "city": ""}}, "inform(area=north)"),
        ("search", {"Area": "north", "guests": 4.0}, "inform(area=north) inform(guests=4)"),
        ("search", {}, ""),
        ("not_that", {"cuisine": "thai"}, "deny(food=thai)"),
        ("deny", {"cuisine": "thai"}, "negate() inform(food=thai)"),
        ("ask", {"detail": "phone", "name": "Gull"}, "request(phone) inform(name=Gull)"),
        ("anything", {}, "inform(this=dontcare)"),
        ("goodbye", {}, "thankyou() bye()"),
        ("affirm", {}, "affirm()"),
        ("order_pizza", {"cuisine": "italian"}, ""),
    ],
)
def test_an_intent_and_its_entities_as_acts(domain, intent, parameters, meant):
    assert scores(heard(domain, "dialogflow", dialogflow("s", intent, parameters))) == {meant: 1}


@pytest.mark.parametrize(
    ("result", "meant"),
    [
        ({"intentDetectionConfidence": 0.8, "speechRecognitionConfidence": 0.0}, {"affirm()": 0.8}),
        ({"intentDetectionConfidence": 0.8, "speechRecognitionConfidence": 0.5}, {"affirm()": 0.4}),
        ({"intent": {"displayName": "affirm", "isFallback": True}}, {"": 1}),
        ({"intent": None}, {"": 1}),
    ],
)
def test_dialogflows_confidences(domain, result, meant):
    payload = dialogflow("s", "affirm")
    payload["queryResult"] |= result
    assert scores(heard(domain, "dialogflow", payload)) == meant


@pytest.mark.parametrize("wrap", [float, str, lambda score: {"score": score}])
def test_lexs_rivals_share_what_its_choice_leaves(domain, wrap):
    slots = {
        "cuisine": {"shape": "List", **lex_slot("thai"), "values": [lex_slot("greek")]},
        "place": {"shape": "Composite", "subSlots": {"district": lex_slot("north"), "city": None}},
        "price": {"value": {"originalValue": "budget", "resolvedValues": []}},
        "name": None,
    }
    rivals = lex_reading("affirm", wrap(0.6)), lex_reading("repeat", wrap(0.2))
    event = lex(
        "s", lex_reading("search", wrap(0.8), **slots), lex_reading("FallbackIntent"), *rivals
    )
    assert scores(heard(domain, "lex", event)) == {
        "inform(food=greek) inform(area=north) inform(pricerange=budget)": 0.8,
        "affirm()": 0.15,
        "repeat()": 0.05,
    }
    assert scores(heard(domain, "lex", lex("s", lex_reading("FallbackIntent"), *rivals))) == {"": 1}


@pytest.mark.parametrize(
    ("message", "meant"),
    [('/search{"cuisine": "thai"}', "inform(food=thai)"), ("/restart", "restart()"), ("/x{", "")],
)
def test_a_rasa_button_names_its_intent(domain, message, meant):
    assert scores(heard(domain, "rasa", {"sender": 7, "message": message})) == {meant: 1}


@pytest.mark.parametrize(
    ("message", "meant"),
    [
        ('/search@0.9{"cuisine": "thai"}', {"inform(food=thai)": 0.9}),
        (' /search {"cuisine": "thai"} please', {"inform(food=thai)": 1}),
        ("/affirm@7", {"affirm()": 1}),
        ("/affirm@high", {"affirm()": 1}),
        ('/affirm@0.5{"cuisine": }', {"affirm()": 0.5}),
        ("/affirm@1.2.3", {"": 1}),
    ],
)
def test_a_rasa_button_is_read_as_rasa_reads_it(domain, message, meant):
    assert scores(heard(domain, "rasa", {"message": message})) == meant


def test_words_after_a_slash_are_left_to_the_understanding(domain):
    assert heard(domain, "rasa", {"message": "/cheap thai food"}) is None


def test_a_lex_event_may_have_its_intent_in_its_state_alone(domain):
    event = lex("s", lex_reading("search", cuisine=lex_slot("thai")))
    del event["interpretations"], event["inputTranscript"], event["transcriptions"]
    assert scores(heard(domain, "lex", event)) == {"inform(food=thai)": 1}


def answered(platform, payload, text, acts=()):
    reply = {"dialogue_id": "d", "turn": 1, "text": text, "acts": acts, "ended": False}
    return PLATFORMS[platform].model_validate(payload).answer(reply)


def lex_messages(text):
    messages = answered("lex", lex("s", lex_reading("search")), text)["messages"]
    contents = [message["content"] for message in messages]
    assert 1 <= len(contents) <= 10
    assert all(1 <= len(content.encode("utf-16-le")) // 2 <= 1_024 for content in contents)
    return contents


def test_a_long_list_reaches_lex_whole_and_in_whole_lines():
    text = "\n".join(f"{n}. {'Venue ' * 12}in the north" for n in range(1, 21))
    assert len(contents := lex_messages(text)) == 2 and "\n".join(contents) == text


@given(st.lists(st.tuples(st.sampled_from("a \n😀é"), st.integers(1, 1_100)), max_size=4))
def test_any_reply_fits_lexs_messages_and_loses_only_spaces(runs):
    text = "".join(letter * count for letter, count in runs) + "?"
    assert "".join("".join(lex_messages(text)).split()) == "".join(text.split())


def test_a_reply_past_a_platforms_limit_keeps_its_start_and_its_question():
    text = "I found these:\n" + "\n".join(["界" * 1_000] * 20) + "\nWhich one?"
    first, *_, last = lex_messages(text)
    assert first.startswith("I found these:") and last.endswith("Which one?")
    response = answered("dialogflow", dialogflow("s", "search"), text, [{"value": text}])
    assert len(json.dumps(response, ensure_ascii=False).encode()) <= 65_536
    start, end = response["fulfillmentText"].split("…")
    assert text.startswith(start) and text.endswith(end) and end.endswith("Which one?")


def test_too_many_entities_are_refused(domain):
    with pytest.raises(TooLarge, match="entities: 21"):
        heard(domain, "dialogflow", dialogflow("s", "search", {"cuisine": ["thai"] * 21}))


@pytest.mark.parametrize(
    ("parse", "meant"),
    [
        (
            rasa_parse(
                {"search": 0.9, "joke": 0.1},
                ("cuisine", "thai", 0.5),
                ("area", "north", 0.7),
                ("cuisine", "thai", None),
            ),
            {"inform(area=north) inform(food=thai)": 0.63, "inform(food=thai)": 0.27, "": 0.1},
        ),
        (rasa_parse({"nlu_fallback": 0.5, "affirm": 0.4}), {"": 1}),
        ({"intent": {"name": None, "confidence": 0.0}}, {"": 1}),
        (
            {
                "intent": {"name": "search"},
                "entities": [
                    {"entity": "place", "role": "district", "value": "east", "confidence": 0.6}
                ],
            },
            {"inform(area=east)": 0.6, "": 0.4},
        ),
    ],
)
def test_rasas_parses(domain, parse, meant):
    assert scores(Interpreter(domain).hypotheses(Parse(**parse).ranking())) == meant


def test_rasa_parses_each_text_that_has_words(domain):
    with outside_service() as rasa:
        rasa.answer = lambda body: (200, rasa_parse({json.loads(body)["text"]: 1}))
        texts = [("affirm", 0.6), (" ", 0.1), ("repeat", 0.3)]
        hypotheses = asyncio.run(RasaNlu(domain, rasa.url, "a&b").read(texts, ()))
    assert scores(hypotheses) == {"affirm()": 0.6, "repeat()": 0.3}
    assert [path for path, *_ in rasa.requests] == ["/model/parse?token=a%26b"] * 2


@pytest.mark.parametrize(("status", "cause"), [(401, "HTTP 401"), (200, "JSON")])
def test_rasas_failure_is_named_without_its_token(domain, status, cause):
    with outside_service() as rasa, pytest.raises(Unavailable, match=cause) as caught:
        rasa.answer = lambda _: (status, {"message": "s3cret"})
        asyncio.run(RasaNlu(domain, rasa.url, "s3cret").read([("hi", 1)], ()))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("act", "problem"),
    [
        ("greet", "'greet' is not one of"),
        ("request(fax)", "'fax' is not a slot"),
        ("inform(food)", "SLOT=VALUE"),
        ("inform(food=martian)", "'martian' is not a value of food"),
        ("inform(phone=1)", "cannot search by phone"),
        ("bye(now)", "takes no slot"),
        ("{a: b}", "write an act as"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_line(tmp_path, act, problem):
    folder = write_mapped(tmp_path, f"mapping:\n  intents:\n    x: {act}\n")
    line = len((folder / "domain.yaml").read_text().splitlines())
    with pytest.raises(BadInput, match=f"line {line}: .*{problem}"):
        load_domain(folder)


@given(st.lists(st.sampled_from(["inform", "request", "bye", *"()= ", "a", "é\n"])).map("".join))
def test_an_act_is_refused_or_reads_back_as_itself(text):
    try:
        act = parse_act(text)
    except ValueError:
        return
    assert parse_act(str(act)) == act


NAMES = st.sampled_from(["cuisine", "place", "district", "value", "values", "name", "search", ""])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | NAMES | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@given(st.sampled_from([*PLATFORMS]), st.integers(0, 999), JSON)
def test_a_payload_with_any_part_changed_is_refused_or_gives_sound_acts(domain, name, at, value):
    payload = {
        "dialogflow": dialogflow("s", "ask", {"cuisine": value}),
        "lex": lex("s", lex_reading("search", 0.9, price=lex_slot("cheap")), lex_reading("ask", 1)),
        "rasa": {"sender": "s", "message": f'/search{{"cuisine": {json.dumps(value)}}}', "x": 0},
    }[name]
    spots = [*places(payload)]
    holder, key = spots[at % len(spots)]
    holder[key] = json.loads(json.dumps(value))
    with suppress(ValidationError, TooLarge):
        hypotheses = heard(domain, name, payload) or []
        assert len(validate_nbest(domain, hypotheses, "food")[0]) == len(hypotheses)
        assert sum(score for score, _ in hypotheses) <= 1 + 1e-9
