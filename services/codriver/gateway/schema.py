"""The HTTP API's bodies. They check requests, type the client and make the OpenAPI document."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from codriver.dialogue.acts import Act, Hypothesis
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import Report
from codriver.domain.table import as_text

Success = Annotated[bool | None, Field(description="Left out or null when it is unknown.")]
Probability = Annotated[float, Field(description="From 0 to 1. A sum over 1 is scaled down.")]


class Body(BaseModel):
    # A misspelt "succes" must not pass for an unknown outcome, nor "false" for true.
    model_config = ConfigDict(extra="forbid", strict=True)


class ActBody(Body):
    """A dialogue act, with DSTC2's types. Unused keys are left out."""

    type: str
    slot: str | None = None
    value: Annotated[
        str, BeforeValidator(as_text, json_schema_input_type=str | float | bool | None)
    ] = ""

    def plain(self) -> Act:
        return Act(self.type, self.slot or "", self.value)


class HypothesisBody(Body):
    """One reading of what the caller said. No acts is the null act."""

    score: Probability
    acts: list[ActBody] = []

    def plain(self) -> Hypothesis:
        return Hypothesis(self.score, tuple(act.plain() for act in self.acts))


class ScoredText(Body):
    """What a speech recogniser may have heard."""

    text: str
    score: Probability


class StartBody(Body):
    """It may be empty."""

    shadow: bool = Field(False, description="Your own bot answers, unless the reply says not.")


class BotBody(Body):
    """What your own bot answered."""

    acts: list[ActBody]
    text: str = ""

    def plain(self) -> Report:
        return Report(tuple(act.plain() for act in self.acts), self.text)


class InputBody(Body):
    text: str | None = None
    nbest: list[ScoredText] | None = None
    hypotheses: list[HypothesisBody] | None = None
    bot: BotBody | None = Field(None, description="In a shadow dialogue, and only there.")

    def plain(self) -> CallerInput:
        heard = None if self.hypotheses is None else [entry.plain() for entry in self.hypotheses]
        nbest = None if self.nbest is None else [(each.text, each.score) for each in self.nbest]
        return CallerInput(self.text, heard, nbest, report=self.bot.plain() if self.bot else None)


class TurnBody(InputBody):
    """The gateway reads hypotheses, or else nbest, or else text."""

    turn: int = Field(lt=2**32, description="From 1, with no gaps.")


class EndBody(Body):
    success: Success = None


class EndSessionBody(EndBody):
    platform: str = Field(description="dialogflow, lex or rasa.")
    session: str = Field(description="Dialogflow's session, Lex's sessionId or Rasa's sender.")


class Spoken(BaseModel):
    turn: int
    text: str
    acts: list[ActBody]


class Welcome(Spoken):
    dialogue_id: str
    shadow: bool = Field(False, description="Whether your own bot is to answer this dialogue.")


class Reply(Spoken):
    ended: bool
    ignored: list[ActBody] = Field(description="The caller's acts that the domain lacks.")
    user_text: str = Field(description="The caller's words, as they were logged.")
    agreed: bool | None = Field(None, description="In a shadow dialogue: with your bot's answer.")


class SessionReply(Reply):
    dialogue_id: str


class Ending(BaseModel):
    turns: int
    success: Success


class SessionEnding(Ending):
    dialogue_id: str


class Exchange(Spoken):
    """What the caller said, and the reply. Turn 0 is the welcome."""

    user_text: str = ""
    hypotheses: list[HypothesisBody] = []
    action: str = ""
    chosen_by: str = ""
    teacher: str = Field("", description="Who was paid for this turn, if anybody.")
    policy_version: int = 0


class Transcript(BaseModel):
    turns: list[Exchange]
    ended: bool
    success: Success
    shadow: bool = Field(description="Whether your own bot answers this dialogue.")


class Health(BaseModel):
    status: str


class Fault(BaseModel):
    error: str = Field(description="Names the field, limit or service at fault.")
