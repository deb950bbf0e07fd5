"""Dialogue acts, with DSTC2's types."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

DONTCARE = "dontcare"
THIS = "this"  # Stands for the slot that the system has just asked about.
NOT_AVAILABLE = "not available"

USER_TYPES = (
    "inform", "request", "confirm", "deny", "affirm", "negate", "reqalts", "reqmore",
    "repeat", "restart", "hello", "ack", "thankyou", "bye",
)  # fmt: skip
VALUED_TYPES = frozenset({"inform", "confirm", "deny"})
QUESTION_TYPES = frozenset({"request", "expl-conf", "select"})
ANSWER_TYPES = frozenset({"offer", "canthelp", "canthelp.exception"})


class Act(NamedTuple):
    type: str
    slot: str = ""
    value: str = ""

    def __str__(self) -> str:
        return f"{self.type}({self.slot}{'=' if self.value else ''}{self.value})"


Acts = tuple[Act, ...]
Texts = Sequence[tuple[str, float]]  # What a caller may have said, each with its probability.
Fields = dict[str, Any]  # What a protobuf message's constructor takes, and also its shape in JSON.
WELCOME: Acts = (Act("welcomemsg"),)
GOODBYE: Acts = (Act("bye"),)


class Hypothesis(NamedTuple):
    """One reading of what the caller said. No acts is the null act."""

    score: float
    acts: Acts


def slot_in_question(said: Acts) -> str:
    """The slot that `this` refers to after the system said these acts, or ''."""
    for act in reversed(said):
        if act.type in QUESTION_TYPES:
            return act.slot
    return ""


def act_fields(acts: Acts) -> list[Fields]:
    """Unused keys are left out."""
    return [{key: text for key, text in zip(Act._fields, act, strict=True) if text} for act in acts]


def hypothesis_fields(hypotheses: Iterable[Hypothesis]) -> list[Fields]:
    return [{"score": score, "acts": act_fields(acts)} for score, acts in hypotheses]
