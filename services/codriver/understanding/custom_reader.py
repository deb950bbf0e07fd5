"""A user's own reader, given as an object."""

from collections.abc import Sequence
from typing import Protocol

from pydantic import TypeAdapter, ValidationError

from codriver.dialogue.acts import Acts, Hypothesis, Texts
from codriver.dialogue.nbest import likeliest
from codriver.errors import BadInput, explain, method_of
from codriver.understanding.reader import Read


class Reader(Protocol):
    def read(self, text: str, said: Acts, /) -> Sequence[Hypothesis] | None:
        """What a text may mean, after what the bot `said`. None leaves it to the built-in one."""


def with_reader(built_in: Read, reader: Reader | None) -> Read:
    if reader is None:
        return built_in
    read_one, checked = method_of("reader", reader, "read"), TypeAdapter(list[Hypothesis] | None)

    def read(texts: Texts, said: Acts) -> Sequence[Hypothesis]:
        answers = [read_one(text, said) for text, _ in texts]
        try:
            readings = [checked.validate_python(answer) for answer in answers]
        except ValidationError as error:
            raise BadInput(f"reader: `read` must give hypotheses: {explain(error)}") from error
        if all(reading is None for reading in readings):
            return built_in(texts, said)
        total = max(1.0, sum(chance for _, chance in texts))
        return likeliest(
            Hypothesis(chance / total * score, acts)
            for (text, chance), reading in zip(texts, readings, strict=True)
            for score, acts in (built_in([(text, 1.0)], said) if reading is None else reading)
        )

    return read
