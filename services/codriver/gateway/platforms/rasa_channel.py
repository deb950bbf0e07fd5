"""Rasa's REST channel, so that chat clients made for Rasa work."""

import re
from contextlib import suppress

from pydantic import BaseModel, ConfigDict, RootModel
from pydantic_core import from_json

from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.gateway.platforms.webhook import Webhook
from codriver.understanding.intents import Intent, Interpreter, entities_in

# /intent@0.9{"entity": "value"}. Rasa reads past whatever follows.
BUTTON = re.compile(r"\s*/([^{@]+)(?:@([0-9.]+))?\s*(\{.*\})?", re.DOTALL)
SESSION_START = "session_start"
DEFAULT_SENDER = "default"


class RasaReply(BaseModel):
    recipient_id: str
    text: str


class RasaReplies(RootModel[list[RasaReply]]):
    pass


class RasaMessage(Webhook):
    """Take a turn from a client of Rasa's REST channel."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    platform = "rasa"
    path = "/webhooks/rest/webhook"
    response = RasaReplies
    token_in_url = True
    probe = "/webhooks/rest/"
    streams = True

    sender: str | None = None
    message: str
    message_id: str | None = None

    def session_name(self) -> str:
        return self.sender or DEFAULT_SENDER

    def request_id(self) -> str:
        return self.message_id or ""

    def opens(self) -> bool:
        button = BUTTON.match(self.message)
        return button is not None and button[1].strip() == SESSION_START

    def turn(self, interpreter: Interpreter) -> CallerInput:
        CallerInput(self.message).check()  # Before its JSON is read.
        button = BUTTON.match(self.message)
        name = button[1].strip() if button else ""
        if not button or (len(name.split()) != 1 and not interpreter.knows(name)):
            return CallerInput(self.message)  # Words, which may begin with a slash.
        # A part that cannot be read is treated as Rasa treats it. A caller may have typed it.
        confidence, entities = 0.0, []
        with suppress(ValueError):
            confidence = min(float(button[2] or 1), 1.0)
            entities = entities_in(from_json(button[3] or "{}", allow_inf_nan=False))
        return CallerInput(
            self.message, interpreter.hypotheses([Intent(name, confidence, entities)])
        )

    def answer(self, reply: Fields) -> list[Fields]:
        return [{"recipient_id": self.session_name(), "text": reply["text"]}]
