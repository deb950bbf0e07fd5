"""Amazon Lex V2's events, as a Lambda function passes them on."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue

from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.gateway.platforms.webhook import CamelCase, SessionName, Webhook
from codriver.understanding.intents import Confidence, Intent, Interpreter, entities_in

DIALOGUE, TURN = "codriver_dialogue_id", "codriver_turn"  # Session attributes.
MESSAGES, MESSAGE_LENGTH = 10, 1_024  # Lex's limits on a reply. It counts UTF-16 code units.


class LexScore(CamelCase):
    score: Confidence | None = None


Score = Confidence | LexScore | None  # Bare in Lambda's events, and wrapped in the runtime API.


def _number(score: Score) -> float | None:
    return score.score if isinstance(score, LexScore) else score


class LexValue(CamelCase):
    interpreted_value: str | None = None
    resolved_values: list[str] | None = None
    original_value: str | None = None


class LexSlot(CamelCase):
    value: LexValue | None = None
    values: "list[LexSlot | None] | None" = None
    sub_slots: "dict[str, LexSlot | None] | None" = None


def _plain(slot: LexSlot | None) -> JsonValue:
    if slot and slot.values:
        return [_plain(each) for each in slot.values]
    if slot and slot.sub_slots:
        return {name: _plain(part) for name, part in slot.sub_slots.items()}
    if slot and (value := slot.value):
        resolved = value.resolved_values
        return value.interpreted_value or (resolved[0] if resolved else value.original_value)
    return None


class LexIntent(CamelCase):
    name: str
    slots: dict[str, LexSlot | None] | None = None


class LexInterpretation(CamelCase):
    intent: LexIntent | None = None
    nlu_confidence: Score = None

    def plain(self) -> Intent:
        intent = self.intent or LexIntent(name="")
        slots = {name: _plain(slot) for name, slot in (intent.slots or {}).items()}
        return Intent(intent.name, _number(self.nlu_confidence), entities_in(slots))


class LexTranscription(CamelCase):
    transcription_confidence: Score = None


class LexState(CamelCase):
    intent: LexIntent | None = None
    session_attributes: dict[str, str] | None = None
    originating_request_id: str | None = None


class LexAction(CamelCase):
    type: Literal["ElicitIntent", "Close"]


class LexNextState(CamelCase):
    dialog_action: LexAction
    session_attributes: dict[str, str]
    intent: dict[str, str] | None = None


class LexMessage(CamelCase):
    content_type: Literal["PlainText"]
    content: str


class LexResponse(CamelCase):
    session_state: LexNextState
    messages: list[LexMessage]


class LexEvent(CamelCase, Webhook):
    """Take a turn from an Amazon Lex V2 event. The reply is the Lambda function's response."""

    platform = "lex"
    path = "/webhooks/lex"
    response = LexResponse
    deadline = 25.0  # Lex waits 30 for its function.

    session_id: SessionName
    input_transcript: str | None = None
    interpretations: list[LexInterpretation] | None = None
    transcriptions: list[LexTranscription] | None = None
    session_state: LexState = LexState()

    def session_name(self) -> str:
        return self.session_id

    def request_id(self) -> str:
        """Lex keeps one id through an intent's turns, so the last reply's turn tells them apart."""
        state = self.session_state
        ours = [(state.session_attributes or {}).get(name) for name in (DIALOGUE, TURN)]
        origin = state.originating_request_id
        return repr([origin, *ours, self.input_transcript]) if origin else ""

    def _ranking(self) -> list[LexInterpretation]:
        """An intent that a client or a flow has set comes with no interpretations."""
        return self.interpretations or [LexInterpretation(intent=self.session_state.intent)]

    def turn(self, interpreter: Interpreter) -> CallerInput:
        ranking = [interpretation.plain() for interpretation in self._ranking()]
        heard = self.transcriptions and _number(self.transcriptions[0].transcription_confidence)
        return CallerInput(self.input_transcript, interpreter.hypotheses(ranking, heard or 1.0))

    def answer(self, reply: Fields) -> Fields:
        ours = {DIALOGUE: reply["dialogue_id"], TURN: str(reply["turn"])}
        state: Fields = {
            "dialogAction": {"type": "Close" if reply["ended"] else "ElicitIntent"},
            "sessionAttributes": (self.session_state.session_attributes or {}) | ours,
        }
        if reply["ended"]:
            intents = (self.session_state.intent, *(each.intent for each in self._ranking()))
            name = next((intent.name for intent in intents if intent), "FallbackIntent")
            state["intent"] = {"name": name, "state": "Fulfilled"}
        parts = [*_split(reply["text"])]
        if len(parts) > MESSAGES:  # The last one holds the question.
            parts[MESSAGES - 2 : -1] = ["…"]
        messages = [{"contentType": "PlainText", "content": part} for part in parts]
        return {"sessionState": state, "messages": messages}


def _split(text: str) -> Iterator[str]:
    """Into parts that each fit a message, at the end of a line if it can, or else of a word."""
    while text := text.strip():
        units = text[:MESSAGE_LENGTH].encode("utf-16-le")[: 2 * MESSAGE_LENGTH]
        if (part := units.decode("utf-16-le", "ignore")) != text:
            part = part.rpartition("\n")[0] or part.rpartition(" ")[0] or part
        yield part
        text = text[len(part) :]
