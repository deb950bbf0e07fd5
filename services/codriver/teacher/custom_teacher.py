"""A user's own teacher, given as an object."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from codriver.dialogue.turn import Pipeline, Turn
from codriver.errors import method_of
from codriver.teacher.arbiter import Arbiter


class Briefing(NamedTuple):
    """What a teacher is told about a turn."""

    dialogue_id: str
    turn: int
    user_text: str
    wishes: Mapping[str, str]  # By slot, as the bot believes them.
    matches: Sequence[str]  # The names of the items that meet those wishes.
    choices: Mapping[str, str]  # By action, the reply that it would give.
    default: str  # The action that the bot takes if the teacher passes.


class Teacher(Protocol):
    def choose(self, briefing: Briefing, /) -> str | None:
        """One of the briefing's choices, which costs a turn of the budget. None passes."""


def ask_custom(
    teacher: Teacher, pipeline: Pipeline, arbiter: Arbiter
) -> Callable[[Turn], str | None]:
    choose: Callable[[Briefing], str | None] = method_of("teacher", teacher, "choose")

    def ask(turn: Turn) -> str | None:
        given, found = turn.utterance, turn.situation
        known = given.dialogue, given.turn, given.text, dict(found.constraints), found.matches
        choices = arbiter.previews(turn, pipeline)
        return choose(Briefing(*known, choices, arbiter.untaught(turn).action))

    return ask
