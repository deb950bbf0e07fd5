"""What the gateway needs from a platform's request."""

from abc import abstractmethod
from math import inf
from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, StringConstraints
from pydantic.alias_generators import to_camel

from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.understanding.intents import Interpreter

SessionName = Annotated[str, StringConstraints(min_length=1)]


class CamelCase(BaseModel):
    """Unknown fields pass, since the makers add them without notice."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Webhook(BaseModel):
    """A subclass's docstring is its summary in the OpenAPI document."""

    platform: ClassVar[str]
    path: ClassVar[str]
    response: ClassVar[type[BaseModel]]
    deadline: ClassVar[float] = inf  # Seconds. It leaves the network some of the platform's own.
    token_in_url: ClassVar[bool] = False  # For clients that can be given nothing but a URL.
    probe: ClassVar[str] = ""  # Where its clients check the server's health, if they do.
    streams: ClassVar[bool] = False  # Whether ?stream=true asks for each of its messages as a line.

    @abstractmethod
    def session_name(self) -> str: ...

    @abstractmethod
    def request_id(self) -> str:
        """The same in a retry, and in no other request of the session. Empty if there is none."""

    @abstractmethod
    def turn(self, interpreter: Interpreter) -> CallerInput: ...

    def opens(self) -> bool:
        """Whether the platform says that a new conversation begins, whatever went before."""
        return False

    def greets(self) -> bool:
        """Whether it asks for the welcome, should the session have no conversation going on."""
        return False

    def closes(self) -> bool:
        """Whether the platform ends the conversation after this turn, whatever the reply."""
        return False

    @abstractmethod
    def answer(self, reply: Fields) -> object:
        """JSON in the shape of `response`."""
