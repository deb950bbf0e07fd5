"""The state that services share. Each operation is atomic, and safe to repeat."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from codriver.dialogue.events import (
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    SystemSpoke,
    Utterance,
)

Memorable = SystemSpoke | DialogueEnded
KEPT_VERSIONS = 100
RECENT_OUTCOMES = 100


class Dialogue(NamedTuple):
    started: DialogueStarted
    last: SystemSpoke | None
    ending: DialogueEnded | None

    @property
    def turns(self) -> int:
        return self.last.utterance.turn if self.last else 0


class Settlement(NamedTuple):
    reply: SystemSpoke
    if_unpaid: SystemSpoke | None = None  # Given instead, if the budget cannot pay the teacher.


class Question(NamedTuple):
    turn: ActionProposed
    deadline: float


class Status(NamedTuple):
    budget_left: int
    budget_spent: int
    policy_version: int
    trusted: bool
    dialogues: int
    open_dialogues: int
    student_turns: int
    teacher_turns: int
    fallback_turns: int
    success: float | None


class Store(Protocol):
    def open(self, started: DialogueStarted, most_open: int) -> None:
        """Raises Overloaded at the limit."""

    def dialogue(self, dialogue: str) -> Dialogue:
        """Raises NotFound."""

    def reply(self, dialogue: str, turn: int) -> SystemSpoke | None: ...

    def replies(self, dialogue: str) -> list[SystemSpoke]: ...

    def settle(self, settlements: Sequence[Settlement], now: float) -> list[SystemSpoke | None]:
        """Record each reply and debit its teacher, in one step.

        Whoever comes second gets the first reply and pays nothing. None means that the attempt
        has expired or the dialogue has ended: nothing was recorded or paid.
        """

    def expire(self, utterance: Utterance) -> SystemSpoke | None:
        """Stop this attempt from ever settling, unless it has; then return its reply."""

    def end(self, dialogue: str, success: bool | None, now: float) -> DialogueEnded:
        """An unknown outcome never replaces a known one. Raises NotFound."""

    def idle(self, since: float) -> list[str]:
        """Open dialogues in which nothing has happened since then."""

    def ask(self, questions: Sequence[Question]) -> None: ...

    def questions(self) -> list[Question]:
        """Soonest deadline first."""

    def question(self, dialogue: str, turn: int) -> Question | None: ...

    def drop_questions(self, turns: Sequence[Utterance]) -> None: ...

    def set_budget(self, total: int) -> None:
        """What has been spent stays spent, so setting the same total again refills nothing."""

    def budget_total(self) -> int | None:
        """None until it is first set."""

    def budget_left(self) -> int: ...

    def remember(self, events: Sequence[Memorable], horizon: float) -> None:
        """Add to the replay memory, and evict what is older than `horizon`, bar paid lessons."""

    def recall(self) -> Iterator[Memorable]:
        """The replay memory, oldest first."""

    def save_weights(self, version: int, trusted: bool, data: bytes) -> None:
        """Only the newest KEPT_VERSIONS stay."""

    def weights(self, above: int = 0) -> Iterator[tuple[int, bytes]]:
        """Versions above this one, newest first."""

    def save_notes(self, notes: Mapping[str, bytes]) -> None:
        """The learner's own state. These replace all that were there."""

    def notes(self) -> dict[str, bytes]: ...

    def take_numbers(self, series: str, count: int) -> range:
        """The next numbers of a series, never given out before."""

    def status(self) -> Status: ...
