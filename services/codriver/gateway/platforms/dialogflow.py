"""Dialogflow ES's fulfillment webhook."""

import re

from pydantic import JsonValue
from pydantic_core import to_json

from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.gateway.platforms.webhook import CamelCase, SessionName, Webhook
from codriver.gateway.schema import SessionReply
from codriver.understanding.intents import Confidence, Intent, Interpreter, entities_in

# An event's name comes in place of the caller's words: WELCOME, TELEPHONY_WELCOME and the like.
WELCOME_EVENT = re.compile(r"([A-Z_]+_)?WELCOME")
WELCOME_ACTION, WELCOME_INTENT = "input.welcome", "Default Welcome Intent"  # Every agent's.
RESPONSE_BYTES = 65_536  # Dialogflow drops a larger response.
SAFE_CHARACTERS = 4_000  # Two texts of this length and the caller's fit, however they are escaped.


class DialogflowIntent(CamelCase):
    display_name: str = ""
    is_fallback: bool = False
    end_interaction: bool = False


class DialogflowResult(CamelCase):
    query_text: str = ""
    action: str = ""
    intent: DialogflowIntent | None = None
    intent_detection_confidence: Confidence | None = None
    speech_recognition_confidence: Confidence | None = None
    parameters: dict[str, JsonValue] | None = None


class DialogflowPayload(CamelCase):
    codriver: SessionReply


class DialogflowResponse(CamelCase):
    fulfillment_text: str
    payload: DialogflowPayload
    end_interaction: bool = False


class DialogflowRequest(CamelCase, Webhook):
    """Take a turn from Dialogflow ES's fulfillment webhook."""

    platform = "dialogflow"
    path = "/webhooks/dialogflow"
    response = DialogflowResponse
    deadline = 4.0  # Dialogflow gives up after 5.

    session: SessionName
    response_id: str = ""
    query_result: DialogflowResult

    def session_name(self) -> str:
        return self.session

    def request_id(self) -> str:
        return self.response_id

    def turn(self, interpreter: Interpreter) -> CallerInput:
        result, ranking = self.query_result, []
        if result.intent and not result.intent.is_fallback:
            name, entities = result.intent.display_name, entities_in(result.parameters)
            if not interpreter.knows(name) and (self.greets() or self.closes()):
                name = "hello" if self.greets() else "bye"
            ranking = [Intent(name, result.intent_detection_confidence, entities)]
        heard = result.speech_recognition_confidence or 1.0  # 0 means that it is not set.
        return CallerInput(result.query_text, interpreter.hypotheses(ranking, heard))

    def opens(self) -> bool:
        """A typed "hi" matches the welcome intent too, and must not cost the caller's wishes."""
        text, intent = self.query_result.query_text, self.query_result.intent
        if intent and intent.is_fallback:
            return False
        if self.greets():  # Events' names have no case, and a client may send none.
            text = text.upper() or "WELCOME"
        return WELCOME_EVENT.fullmatch(text) is not None

    def greets(self) -> bool:
        result = self.query_result
        name = result.intent and result.intent.display_name
        return result.action == WELCOME_ACTION or name == WELCOME_INTENT

    def closes(self) -> bool:
        return bool(self.query_result.intent and self.query_result.intent.end_interaction)

    def answer(self, reply: Fields) -> Fields:
        if len(to_json(response := _response(reply))) <= RESPONSE_BYTES:
            return response
        if len(text := reply["text"]) > SAFE_CHARACTERS:  # The end holds the question.
            text = f"{text[: SAFE_CHARACTERS // 2]}…{text[-SAFE_CHARACTERS // 2 :]}"
        return _response(reply | {"text": text, "acts": [], "ignored": []})


def _response(reply: Fields) -> Fields:
    # Only the v2beta1 API lists this field, so it goes in no reply that can do without it.
    ending = {"endInteraction": True} if reply["ended"] else {}
    return {"fulfillmentText": reply["text"], "payload": {"codriver": reply}, **ending}
