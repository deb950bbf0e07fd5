"""Has a model choose one of several names, through any OpenAI-compatible chat API."""

import re
from contextlib import suppress

from pydantic import BaseModel, Field, JsonValue, ValidationError

from codriver.errors import Unavailable
from codriver.serving import http_client
from codriver.serving.http_client import Parameters, Refused, Variants

ANSWER_TOKENS = 2_048  # A reasoning model's thoughts count towards this.
# OpenAI's reasoning models refuse the first name and say so. Mistral refuses the second, and
# Ollama ignores it, so it cannot come first. vLLM refuses a cap that its context has no room for.
TOKEN_CAP = Variants(
    r"max_(completion_)?tokens|maximum context length",
    [{"max_tokens": ANSWER_TOKENS}, {"max_completion_tokens": ANSWER_TOKENS}, {}],
)
# A refusal of one conversation, after which the model may well answer about the next.
THIS_CONVERSATION = re.compile(
    r"content.(filter|policy)|invalid_prompt|context.(length|size|window)|too (long|large)",
    re.IGNORECASE,
)
CUT_OFF = "its answer was cut off at the limit on tokens"
UNFINISHED = {
    "length": CUT_OFF,
    "model_length": CUT_OFF,
    "content_filter": "a content filter withheld its answer",
    "error": "it failed while it answered",
}


class _Part(BaseModel):
    type: str = "text"
    text: JsonValue = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None  # Mistral's reasoning models answer in parts.
    refusal: str | None = None

    def words(self) -> str:
        """Without the thoughts, which some servers leave in front of the answer."""
        if isinstance(content := self.content or "", list):
            content = "".join(str(part.text) for part in content if part.type == "text")
        return content.rpartition("</think>")[2]


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Answer(BaseModel):
    action: str


class ChatApi:
    def __init__(self, url: str, model: str, key: str | None) -> None:
        address = http_client.endpoint(url, "chat/completions", "--llm-url")
        self._client = http_client.HttpClient("the chat endpoint", address, key)
        self._model = model

    async def choose(self, instructions: str, question: str, actions: list[str]) -> str:
        try:
            completion = await self._client.ask(
                _Completion,
                lambda chosen: {"json": {"model": self._model, **chosen}},
                _messages(instructions, question),
                _format(actions),
                TOKEN_CAP,
            )
        except Refused as error:
            if error.status in (*http_client.INVALID, 413) and THIS_CONVERSATION.search(error.said):
                raise Unavailable("it refused this conversation") from None
            raise
        return self._read(completion.choices[0], actions)

    def _read(self, choice: _Choice, actions: list[str]) -> str:
        message, quote = choice.message or _Message(), self._client.quote
        if message.refusal:
            raise Unavailable(f"it refused: {quote(message.refusal)}")
        if choice.finish_reason in UNFINISHED:
            raise Unavailable(UNFINISHED[choice.finish_reason])
        if not (words := message.words().strip()):
            raise Unavailable("its answer is empty")
        if len(named := _actions_in(words)) != 1:
            raise Unavailable(f"its answer is not the JSON that was asked for: {quote(words)}")
        if (action := named.pop()) not in actions:
            raise Unavailable(f"its answer is not a legal action: {quote(action)}")
        return action


def _messages(instructions: str, question: str) -> Variants:
    """The chat templates of some models, such as Gemma 2, have no system role."""
    apart = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    joined = [{"role": "user", "content": f"{instructions}\n\n{question}"}]
    complaint = r"system role|support 'system'|roles must alternate|developer instruction"
    return Variants(complaint, [{"messages": apart}, {"messages": joined}])


def _format(actions: list[str]) -> Variants:
    schema = {
        "type": "object",
        "properties": {"action": {"type": "string", "enum": actions}},
        "required": ["action"],
        "additionalProperties": False,
    }
    strict = {"name": "choice", "strict": True, "schema": schema}
    ways: list[Parameters] = [
        {"response_format": {"type": "json_schema", "json_schema": strict}},
        {"response_format": {"type": "json_object"}},
        {},
    ]
    return Variants(r"response.?format|json.(schema|object|mode)|structured output", ways)


def _actions_in(words: str) -> set[str]:
    """A model that was held to no schema, as Anthropic's are not, puts prose or a fence around."""
    named = set()
    for candidate in re.findall(r"\{[^{}]*\}", words):
        with suppress(ValidationError):
            named.add(_Answer.model_validate_json(candidate).action)
    return named
