"""Dialogflow, Lex and Rasa's chat clients, against a real server."""

import itertools
import json
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.conftest import request
from tests.front_ends import (
    dialogflow,
    lex,
    lex_reading,
    lex_slot,
    outside_service,
    write_mapped,
)
from tests.support import PATIENCE, eventually

WISHES = {"cuisine": "italian", "price": "cheap", "area": "centre"}


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    return write_mapped(tmp_path_factory.mktemp("mapped"))


@pytest.fixture(scope="module")
def server(serve, mapped):
    return serve("--domain", mapped)


def hook(server, name, payload):
    return server.http.post(f"/webhooks/{name}", json=payload).raise_for_status().json()


def chat(server, sender, message, **more):
    (reply,) = hook(server, "rest/webhook", {"sender": sender, "message": message, **more})
    assert reply["recipient_id"] == sender
    return reply["text"]


def end(server, platform, session, **outcome):
    """The transcript of the session's latest dialogue."""
    ending = server.post("sessions/end", platform=platform, session=session, **outcome)
    return server.get(f"dialogues/{ending['dialogue_id']}")


def test_a_dialogflow_session_survives_retries_and_a_restart(server):
    sent = [dialogflow("a", "order_taxi"), dialogflow("a", "search", WISHES | {"guests": 2})]
    replies = [hook(server, "dialogflow", payload) for payload in sent]
    ignored = replies[1]["payload"]["codriver"]["ignored"]
    assert ignored == [{"type": "inform", "slot": "guests", "value": "2"}]
    server.stop(kill=True)
    server.start()
    sent += [dialogflow("a", "ask_phone"), dialogflow("a", "goodbye")]
    replies += [hook(server, "dialogflow", payload) for payload in sent[2:]]
    assert "01632 960931" in replies[2]["fulfillmentText"]
    assert [hook(server, "dialogflow", payload) for payload in sent] == replies
    record = end(server, "dialogflow", sent[0]["session"], success=True)
    assert (len(record["turns"]), record["success"]) == (5, True)
    assert record["turns"][1]["hypotheses"] == [{"score": 1, "acts": []}]

    again = hook(server, "dialogflow", dialogflow("a", "hello"))["payload"]["codriver"]
    assert again["turn"] == 1 and not again["ended"]
    assert hook(server, "dialogflow", sent[-1]) == replies[-1]
    assert len(end(server, "dialogflow", sent[0]["session"])["turns"]) == 2


@pytest.fixture
def lex_function(server, monkeypatch):
    monkeypatch.setenv("CODRIVER_URL", f"http://{server.addresses['http']}/")
    monkeypatch.setenv("CODRIVER_API_TOKEN", server.tokens["api_token"])
    return runpy.run_path(Path(__file__).parents[2] / "examples/lex_lambda.py")["lambda_handler"]


def test_a_lex_session_through_the_example_function(server, lex_function):
    slots = {name: lex_slot(value) for name, value in WISHES.items()}
    attributes, replies = {"theirs": "kept"}, []
    # Each event has the same words and originatingRequestId, yet is a turn of its own.
    for name, filled in [("search", slots), ("ask_phone", {}), ("goodbye", {})]:
        event = lex("b", lex_reading(name, 1, **filled), attributes=attributes)
        replies.append(lex_function(event, None))
        assert lex_function(event, None) == replies[-1]
        attributes = replies[-1]["sessionState"]["sessionAttributes"]
    actions = [reply["sessionState"]["dialogAction"]["type"] for reply in replies]
    assert actions == ["ElicitIntent", "ElicitIntent", "Close"]
    assert replies[2]["sessionState"]["intent"] == {"name": "goodbye", "state": "Fulfilled"}
    assert "01632 960931" in replies[1]["messages"][0]["content"] and attributes["theirs"] == "kept"
    path = f"dialogues/{attributes['codriver_dialogue_id']}/end"
    assert server.post(path, success=False) == {"turns": 3, "success": False}


def test_the_example_function_reports_the_gateways_own_error(server, lex_function, monkeypatch):
    monkeypatch.setenv("CODRIVER_API_TOKEN", "wrong")
    with pytest.raises(RuntimeError, match=r"HTTP 401: .*send the right token"):
        lex_function(lex("b", lex_reading("search")), None)


def welcome(session, text="WELCOME", parameters=None):
    name = "Default Welcome Intent"
    return dialogflow(session, name, parameters, queryText=text, action="input.welcome")


def said(server, payload):
    return hook(server, "dialogflow", payload)["payload"]["codriver"]


@pytest.mark.parametrize("event", ["WELCOME", "TELEPHONY_WELCOME", "Welcome", ""])
def test_dialogflows_welcome_event_greets_and_forgets_old_wishes_once(server, event):
    old = said(server, dialogflow(name := f"g{event}", "search", WISHES))
    greeting = said(server, opening := welcome(name, event))
    assert (greeting["turn"], greeting["acts"]) == (0, [{"type": "welcomemsg"}])
    assert greeting["text"].startswith("Hello.")
    assert server.get(f"dialogues/{old['dialogue_id']}")["ended"]
    first = said(server, dialogflow(name, "search", {"cuisine": "thai"}))
    assert (first["turn"], first["acts"][0]["type"]) == (1, "request")
    assert said(server, opening) == greeting  # A late retry.
    second = said(server, dialogflow(name, "search", {"area": "north"}))
    assert (second["dialogue_id"], second["turn"]) == (greeting["dialogue_id"], 2)


def test_a_typed_hi_is_greeted_at_first_and_later_costs_no_wish(server):
    assert said(server, welcome("h", "hi"))["acts"] == [{"type": "welcomemsg"}]
    said(server, dialogflow("h", "search", WISHES))
    assert said(server, welcome("h", "hi"))["turn"] == 2
    assert "01632 960931" in said(server, dialogflow("h", "ask_phone"))["text"]


def test_a_welcome_that_carries_wishes_is_the_new_dialogues_first_turn(server):
    said(server, dialogflow("i", "search", {"cuisine": "thai"}))
    reply = said(server, opening := welcome("i", parameters=WISHES))
    assert (reply["turn"], reply["acts"][0]["value"]) == (1, "The Amber Compass")
    assert said(server, opening) == reply
    assert said(server, welcome("i", parameters={"name": "Bob", "page": "home"}))["turn"] == 0


@pytest.mark.parametrize(
    ("intent", "marked", "words"),
    [("goodbye", False, "Goodbye"), ("hang up", True, "Goodbye"), ("ask_phone", True, "01632")],
)
def test_dialogflow_and_codriver_agree_on_when_a_call_ends(server, intent, marked, words):
    offer = hook(server, "dialogflow", dialogflow(name := f"j{intent}", "search", WISHES))
    assert "endInteraction" not in offer
    last = dialogflow(name, intent)
    last["queryResult"]["intent"]["endInteraction"] = marked
    reply = hook(server, "dialogflow", last)
    assert reply["endInteraction"] is True and words.lower() in reply["fulfillmentText"].lower()
    assert hook(server, "dialogflow", last) == reply
    assert said(server, dialogflow(name, "search", {"cuisine": "thai"}))["turn"] == 1


def test_rasas_session_start_greets_and_forgets_old_wishes(server):
    fresh = chat(server, "never here before", "thai")
    chat(server, "k", "cheap italian in the centre")
    assert chat(server, "k", "/session_start").startswith("Hello.")
    assert chat(server, "k", "thai") == fresh
    assert len(end(server, "rasa", "k")["turns"]) == 2


def test_rasas_probe_default_sender_and_stream(server):
    base = f"{server.http.base_url}/webhooks/rest/"
    assert request("GET", base).json() == {"status": "ok"}
    (reply,) = hook(server, "rest/webhook", {"message": "cheap italian in the centre"})
    assert reply["recipient_id"] == "default"
    body = {"sender": None, "message": "/ask_phone", "metadata": {}}
    (line,) = server.http.post(f"{base}webhook?stream=true", json=body).text.splitlines()
    assert "01632 960931" in json.loads(line)["text"]


def test_a_rasa_client_needs_only_a_url(server):
    url = f"{server.http.base_url}/webhooks/rest/webhook?token={server.tokens['api_token']}"
    first = {"sender": "c", "message": "cheap italian in the centre"}
    assert "The Amber Compass" in request("POST", url, json=first).json()[0]["text"]
    assert "The Amber Compass" not in chat(server, "somebody else", "/ask_phone")
    for _ in range(2):
        assert "01632 960931" in chat(server, "c", "/ask_phone", message_id="m")
    assert len(end(server, "rasa", "c")["turns"]) == 3


def test_of_messages_at_once_none_is_lost_and_no_retry_counts(server):
    texts = ["thai", "north", "cheap", "hello"]
    with ThreadPoolExecutor(12) as pool:
        replies = [*pool.map(lambda text: chat(server, "d", text, message_id=text), texts * 3)]
    turns = end(server, "rasa", "d")["turns"][1:]
    assert sorted(turn["user_text"] for turn in turns) == sorted(texts)
    assert replies == [{t["user_text"]: t["text"] for t in turns}[text] for text in texts * 3]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/webhooks/rest/webhook", {"sender": "e"}, 400, "message: Field required"),
        ("/webhooks/rest/webhook", {"sender": "e", "message": "a" * 2_001}, 413, "text: char"),
        ("/webhooks/dialogflow", {"session": "e"}, 400, "queryResult: Field required"),
        ("/webhooks/lex", {"sessionId": "", "interpretations": []}, 400, "sessionId: "),
        ("/v1/sessions/end", {"platform": "alexa", "session": "e"}, 400, "dialogflow, lex, rasa"),
        ("/v1/sessions/end", {"platform": "rasa", "session": "e"}, 404, "no recent dialogue"),
    ],
)
def test_a_bad_request_is_named_and_starts_nothing(server, path, body, status, message):
    before = server.get("status")["dialogues"]
    response = server.http.post(path, json=body)
    assert (response.status_code, message in response.json()["error"]) == (status, True)
    assert server.get("status")["dialogues"] == before


def test_dialogflows_deadline_holds_while_a_teacher_thinks(serve, mapped, codriver, tmp_path):
    def answered_after_asking():
        """The deadline is Dialogflow's own, so a busy machine may need another try."""
        asked = len(model.requests)
        payload = dialogflow(f"f{next(sessions)}", "search", {"cuisine": "italian"})
        response = server.http.post("/webhooks/dialogflow", json=payload)
        assert response.status_code in (200, 504)
        return response.is_success and len(model.requests) == asked + 1 and response.json()

    done, sessions = threading.Event(), itertools.count()
    with outside_service() as model:
        model.answer = lambda _: (done.wait(PATIENCE) and 500, {})
        teacher = "--teacher", "llm", "--llm-url", model.url, "--llm-model", "slow"
        server = serve("--domain", mapped, "--ask", "early", *teacher)
        reply = eventually(answered_after_asking)
        done.set()
    assert reply["fulfillmentText"]
    server.stop()
    codriver("export", "--data", server.data, "--out", "log.jsonl")
    events = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    *_, spoke = (event["system_spoke"] for event in events if "system_spoke" in event)
    assert spoke["utterance"]["dialogue"] == reply["payload"]["codriver"]["dialogue_id"]
    assert spoke["chosen_by"] == "fallback"
    assert spoke["utterance"]["deadline"] - spoke["utterance"]["time"] < 5
