"""The state that services share, as a port for each role.

Each operation is atomic, and safe to repeat. One that "logs" an event puts it on the bus in the
same step, so that no crash can leave the store knowing what the log does not. One that lists things
leaves out what is damaged, and names it in the process's log.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Protocol

from codriver.dialogue.acts import WELCOME, Acts
from codriver.dialogue.events import (
    CHOOSERS,
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    Event,
    PolicyPublished,
    SystemSpoke,
    Utterance,
)
from codriver.dialogue.outcomes import JUDGED, one_sided
from codriver.errors import NotFound, OutOfOrder, Overloaded
from codriver.status import Status
from codriver.storage.summaries import SHADOW_AGREED, SPENT, TEACHER_MS, DialogueSummary

MemoryEvent = SystemSpoke | DialogueEnded
Part = DialogueStarted | SystemSpoke | DialogueEnded  # Of a dialogue.
BUDGET, PINNED = "budget", "pinned"  # The records that the store itself reads.
PRESENT = "present "  # Starts the records that last only seconds, and so need no sync.
RECENT_OUTCOMES, SUCCESS_OUTCOMES = JUDGED, 100
NEWEST_VERSIONS = 16


class Evicted(NotFound):
    def __init__(self, record: "DialogueRecord") -> None:
        super().__init__(f"dialogue '{record.started.dialogue}' is now only in the log")
        self.record = record  # It is blank, but for its id and its ending.


class DialogueRecord(NamedTuple):
    started: DialogueStarted
    last: SystemSpoke | None
    ending: DialogueEnded | None
    agent: str = ""  # Who has taken it over, if anybody.

    @property
    def turns(self) -> int:
        return self.last.utterance.turn if self.last else 0

    @property
    def said(self) -> Acts:
        return self.last.acts if self.last else WELCOME

    def ended(self, success: bool | None, now: float) -> DialogueEnded:
        """An unknown outcome never replaces a known one."""
        if self.ending is not None and success in (None, self.ending.success):
            return self.ending
        revision = self.ending.revision + 1 if self.ending else 0
        return DialogueEnded(self.started.dialogue, self.turns, now, success, revision)


class History(NamedTuple):
    started: DialogueStarted
    replies: list[SystemSpoke]
    ending: DialogueEnded | None

    @property
    def after_start(self) -> list[MemoryEvent]:
        return [*self.replies, self.ending] if self.ending else [*self.replies]


class Settlement(NamedTuple):
    reply: SystemSpoke
    if_unpaid: SystemSpoke | None = None  # Given instead, if the budget cannot pay the teacher.


class Question(NamedTuple):
    turn: ActionProposed
    deadline: float
    teacher: str


class Log(Protocol):
    def publish(self, events: Sequence[Event]) -> None:
        """On return, the events outlive this process."""


class Dialogues(Protocol):
    """Each dialogue, from its start to its ending."""

    def open(self, started: DialogueStarted, most_open: int) -> None:
        """Logs it. Raises Overloaded at the limit."""

    def dialogue(self, dialogue: str, /) -> DialogueRecord:
        """Raises NotFound, or its kind Evicted."""

    def hand_over(self, dialogue: str, old: str, new: str) -> bool:
        """Change an open dialogue's agent, if it is still `old`. Returns whether it is `new`."""

    def end(self, dialogue: str, success: bool | None, now: float) -> DialogueEnded:
        """Logs the ending if it is news, also after eviction, and drops any question."""

    def restore(self, histories: Sequence[History]) -> None:
        """Put back dialogues that the log already has, with what they cost."""

    def idle(self, since: float, limit: int) -> list[str]:
        """Open dialogues in which nothing has happened since then."""

    def live(self, limit: int) -> list[str]:
        """Open dialogues, the most lately active first."""


class Turns(Protocol):
    """Each turn's one reply, and the budget that pays for its lesson."""

    def reply(self, dialogue: str, turn: int, /) -> SystemSpoke | None: ...

    def replies(self, dialogue: str, /) -> list[SystemSpoke]: ...

    def settle(self, settlements: Sequence[Settlement], now: float) -> list[SystemSpoke | None]:
        """Record each reply, debit its teacher and drop its question, in one step.

        Whoever comes second gets the first reply and pays nothing. None means that nothing was
        recorded or paid: the attempt has expired, the dialogue has ended, or the reply's agent is
        not the dialogue's.
        """

    def answer(self, settlement: Settlement, now: float) -> SystemSpoke | None:
        """As `settle`, for a reply that no redelivered event would bring back. Logs it."""

    def expire(self, utterance: Utterance) -> SystemSpoke | None:
        """Stop this attempt from ever settling, unless it has; then return its reply."""

    def revise(self, old: SystemSpoke, new: SystemSpoke, now: float) -> None:
        """Replace a reply's lesson, and debit or refund it. Logs it. Raises OutOfOrder."""

    def budget_left(self) -> int: ...


class Questions(Protocol):
    """Turns that wait for a teacher."""

    def ask(self, turn: ActionProposed, deadline: float, capacity: Mapping[str, int]) -> str | None:
        """Put the turn to the first teacher whose `capacity` of questions has room, and name them.

        A turn that is asked again stays with its teacher, if `capacity` has them. None means that
        nobody is free, or that the turn waits for no reply.
        """

    def questions(self) -> list[Question]:
        """Soonest deadline first."""

    def drop_question(self, question: Question) -> None:
        """Unless the turn has been asked again since."""


class Records(Protocol):
    """Small named values, such as the budget's total and the logins."""

    def records(self, prefix: str) -> dict[str, str]: ...

    def swap(self, name: str, old: str, new: str, *events: Event) -> bool:
        """Set a record if it is still `old`, and log the events. Returns whether it is `new`.

        An absent record is an empty one.
        """

    def take_numbers(self, series: str, count: int) -> range:
        """The next numbers of a series, never given out before."""


class ReplayMemory(Protocol):
    """What the learner needs to go on after a restart."""

    def remember(self, events: Sequence[MemoryEvent], horizon: float) -> None:
        """Add to the replay memory, and evict what is older than `horizon`, bar lessons."""

    def recall(self) -> Iterator[MemoryEvent]:
        """The replay memory, oldest first."""

    def save_notes(self, notes: Mapping[str, bytes]) -> None:
        """The learner's own state. These replace all that were there."""

    def notes(self) -> dict[str, bytes]: ...


class Versions(Protocol):
    """The student's published weights."""

    def publish(self, published: PolicyPublished, weights: bytes) -> None:
        """Logs it, and drops the versions that are `outdated`, bar a pinned one."""

    def versions(self) -> list[PolicyPublished]:
        """Newest first."""

    def weights(self, above: int = 0, up_to: int = 2**62) -> Iterator[tuple[int, bytes]]:
        """Newest first."""


class Reports(Protocol):
    """What the console and `status` show."""

    def finished(self, since: float, limit: int) -> list[DialogueSummary]:
        """The last dialogues that ended or were revised after then, oldest first."""

    def mark_reviewed(self, dialogue: str, now: float) -> None:
        """A teacher is done with this finished dialogue."""

    def status(self) -> Status: ...


class Store(Dialogues, Turns, Questions, Records, ReplayMemory, Versions, Reports, Protocol):
    """SQLite and Redis each serve every port, because one step can span several."""


def budget_of(record: str) -> tuple[int, int]:
    """The total, and the top-ups within it."""
    total, _, top_ups = record.partition(" ")
    return int(total or 0), int(top_ups or 0)


def status_of(
    counts: Mapping[str, int],
    budget: str,
    serving: PolicyPublished | None,
    pinned: bool,
    outcomes: Sequence[tuple[bool, int]],
) -> Status:
    """`outcomes` are the recent ones, newest first, each with its dialogue's turns."""
    count = Counter(counts)
    return Status(
        budget_left=max(0, budget_of(budget)[0] - count[SPENT]),
        budget_spent=count[SPENT],
        policy_version=serving.version if serving else 0,
        trusted=bool(serving and serving.trusted),
        pinned=pinned,
        dialogues=count["dialogues"],
        open_dialogues=count["open"],
        **{f"{chooser}_turns": count[chooser] for chooser in CHOOSERS},
        shadow_agreed=count[SHADOW_AGREED],
        teacher_seconds=count[TEACHER_MS] / 1000,
        success=fmean(success for success, _ in outcomes[:SUCCESS_OUTCOMES]) if outcomes else None,
        one_sided=one_sided([success for success, turns in outcomes if turns]),
    )


def outdated(versions: Collection[int], newest: int) -> list[int]:
    """History thins with age: a version lasts twice as long for each factor of 2 in its number."""
    return [v for v in versions if newest - v >= NEWEST_VERSIONS * (v & -v)]


def place_in_memory(event: MemoryEvent) -> tuple[float, str, int, bool]:
    """Its time, dialogue and turn, and whether it is never evicted. An ending is turn 0."""
    if isinstance(event, DialogueEnded):
        return event.time, event.dialogue, 0, False
    return event.utterance.time, event.utterance.dialogue, event.utterance.turn, event.is_lesson


def no_such_dialogue(dialogue: str) -> NotFound:
    return NotFound(f"there is no dialogue '{dialogue[:80]}'")


def too_many_open(most_open: int) -> Overloaded:
    return Overloaded(f"open dialogues: the limit of {most_open:,} is reached")


def not_revised(*, unpaid: bool) -> OutOfOrder:
    return OutOfOrder("the budget is spent" if unpaid else "somebody has just changed that turn")
