"""Payloads in the makers' shapes, a domain that maps them, and a stand-in for outside services."""

import json
import shutil
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from codriver.domain.domain import BUILT_IN

MAPPING = """
mapping:
  intents:
    search: inform
    ask_phone: request(phone)
    ask: request
    anything: inform(this=dontcare)
    not_that: deny
    goodbye: [thankyou, bye]
  entities:
    cuisine: food
    price: pricerange
    place.district: area
"""


def write_mapped(folder, mapping=MAPPING):
    shutil.copytree(BUILT_IN, folder, dirs_exist_ok=True)
    with (folder / "domain.yaml").open("a") as file:
        file.write(mapping)
    return folder


def dialogflow(session, intent, parameters=None, **result):
    return {
        "responseId": str(uuid4()),
        "session": f"projects/bot/agent/sessions/{session}",
        "queryResult": {
            "queryText": "the caller's words",
            "parameters": parameters or {},
            "allRequiredParamsPresent": True,
            "fulfillmentMessages": [{"text": {"text": [""]}}],
            "outputContexts": [],
            "intent": {"name": f"projects/bot/agent/intents/{uuid4()}", "displayName": intent},
            "intentDetectionConfidence": 1,
            "languageCode": "en",
            **result,
        },
        "originalDetectIntentRequest": {"payload": {}},
    }


def lex_slot(value):
    spellings = {"originalValue": value, "interpretedValue": value, "resolvedValues": [value]}
    return {"shape": "Scalar", "value": spellings}


def lex_reading(name, confidence=None, /, **slots):
    intent = {"name": name, "slots": slots, "state": "InProgress", "confirmationState": "None"}
    scored = {} if confidence is None else {"nluConfidence": confidence}
    return {"intent": intent, "interpretationSource": "Lex", **scored}


def lex(session, *readings, attributes=None):
    return {
        "messageVersion": "1.0",
        "invocationSource": "DialogCodeHook",
        "inputMode": "Text",
        "responseContentType": "text/plain; charset=utf-8",
        "sessionId": session,
        "inputTranscript": "the caller's words",
        "bot": {"id": "B", "name": "bot", "localeId": "en_GB", "version": "DRAFT", "aliasId": "A"},
        "interpretations": list(readings),
        "transcriptions": [{"transcription": "the caller's words", "transcriptionConfidence": 1.0}],
        "sessionState": {
            "sessionAttributes": attributes or {},
            "intent": readings[0]["intent"],
            "originatingRequestId": "7be9976e-50df-4e07-9d99-670445c55102",
        },
    }


def rasa_parse(ranking, *entities):
    """As Rasa 3.6 answers. An entity is (name, value, confidence); a lookup table's has none."""
    intents = [{"name": name, "confidence": score} for name, score in ranking.items()]
    found = [
        {"entity": name, "start": 0, "end": 4, "value": value}
        | ({"confidence_entity": p, "extractor": "DIETClassifier"} if p else {})
        for name, value, p in entities
    ]
    return {"text": "...", "intent": intents[0], "entities": found, "intent_ranking": intents}


@contextmanager
def outside_service(tls=None):
    """Set its `answer`, from a request's body to a status, JSON or bytes, and any headers.

    It keeps its `requests`.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.append((self.path, self.headers, body))
            status, answer, *headers = server.answer(body)
            content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            with suppress(ConnectionError):  # Its client may have given up.
                self.send_response(status)
                for name, value in headers:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
