"""What happens in a dialogue. protos/codriver/v1/events.proto is the same, on the wire."""

from collections.abc import Collection
from typing import NamedTuple

from codriver.dialogue.acts import Acts, Hypothesis
from codriver.dialogue.belief import Belief

CHOOSERS = ("student", "teacher", "fallback", "takeover", "shadow")  # Of a reply.
STUDENT, TEACHER, FALLBACK, TAKEOVER, SHADOW = CHOOSERS
RULES = "rules"  # As a teacher's name.


class Report(NamedTuple):
    """In shadow mode, what the team's own bot answered."""

    acts: Acts
    text: str = ""


class Utterance(NamedTuple):
    """One attempt at a caller's turn. A retry is another attempt, with a later deadline."""

    dialogue: str
    turn: int
    time: float
    deadline: float
    hypotheses: tuple[Hypothesis, ...]
    text: str = ""
    ignored: Acts = ()  # Acts that were left out because the domain lacks their slot or value.
    request: str = ""  # Names a platform's request, so that its retry is not another turn.
    report: Report | None = None


NO_UTTERANCE = Utterance("", 0, 0.0, 0.0, ())  # For a call that is about no dialogue.


class Proposal(NamedTuple):
    action: str
    probability: float  # With which the student chose it, exploration included.
    best: str  # What it would have chosen without exploring.
    version: int
    trusted: bool  # Whether it may answer this turn.
    wary: bool = False  # It has been rolled back, and should ask more for now.
    # What decides whether to ask the teacher.
    importance: float = 0.0  # The best action's expected reward, less the worst's.
    outlook: float = 0.0  # The expected reward for success.
    doubt: float = 0.0
    lessons: int = 0  # The teacher's examples that it has had.
    pinned: bool = False  # Action, version and trust are then the pinned version's.
    departure: str = ""  # From the rules, if `action` makes one that is for outcomes to judge.
    share: float = 0.0  # Of dialogues in which that is made. `trusted` says whether this is one.


class DialogueStarted(NamedTuple):
    dialogue: str
    time: float
    text: str
    simulated: bool = False
    shadow: bool = False
    request: str = ""  # Names the platform's request that opened it, so its retry opens no other.


class UserSpoke(NamedTuple):
    utterance: Utterance
    belief: Belief  # As it stood before this turn.
    said: Acts  # The system's turn that this one answers.


class BeliefUpdated(NamedTuple):
    utterance: Utterance
    belief: Belief


class ActionProposed(NamedTuple):
    utterance: Utterance
    belief: Belief
    proposal: Proposal


class Lesson(NamedTuple):
    teacher: str = ""
    advice: str = ""
    critique: float = 0.0


class SystemSpoke(NamedTuple):
    utterance: Utterance
    belief: Belief
    proposal: Proposal
    action: str  # Empty if the reply is none of the student's actions.
    acts: Acts
    text: str
    chosen_by: str
    probability: float
    teacher: str = ""  # Who was paid one turn of the budget for this one, if anybody.
    advice: str = ""  # The action that the student should learn to take here.
    critique: float = 0.0
    ended: bool = False
    agent: str = ""  # Who had taken the dialogue over, if anybody.
    seconds: float = 0.0  # That people spent on this turn.
    unanswered: str = ""  # Why no teacher answered, although the student asked.
    revision: int = 0  # A lesson may be undone or given later. The highest revision holds.
    revised: float = 0.0
    replaced: Lesson | None = None  # Another teacher's, which comes back if this one is undone.

    @property
    def is_lesson(self) -> bool:
        return bool(self.teacher or self.advice)

    @property
    def author(self) -> str:
        """Of its lesson. One given in a takeover is not paid for, so it has no `teacher`."""
        return self.teacher or self.agent

    @property
    def example(self) -> str:
        """The action to imitate, if there is one."""
        return self.advice or (self.action if self.chosen_by in (FALLBACK, SHADOW) else "")

    @property
    def copies_the_rules(self) -> bool:
        """Whether its example is only what the built-in rules would do."""
        return self.teacher == RULES if self.advice else self.chosen_by == FALLBACK

    @property
    def agreed(self) -> bool | None:
        """Whether the student's own choice was the teacher's, or the shadowed bot's."""
        if not (self.is_lesson or self.chosen_by == SHADOW):
            return None
        return bool(self.example) and self.example == self.proposal.best

    def ending(self, time: float) -> "DialogueEnded | None":
        """What a goodbye does to its dialogue."""
        return DialogueEnded(*self.utterance[:2], time, None) if self.ended else None


class DialogueEnded(NamedTuple):
    dialogue: str
    turns: int
    time: float
    success: bool | None
    revision: int = 0  # An outcome may come late or be corrected. The highest revision holds.


class PolicyPublished(NamedTuple):
    version: int
    time: float
    restores: int = 0  # The earlier version that the brake went back to, if it did.
    trusted: bool = False
    lessons: int = 0


class PolicyPinned(NamedTuple):
    version: int  # 0 unpins.
    time: float
    published: PolicyPublished | None = None  # Older logs lack this and the weights.
    weights: str = ""  # Its weights file, in base64.


class LoginRevoked(NamedTuple):
    name: str
    login: str  # Its id, which a later login of the same name does not share.
    time: float


class DomainSet(NamedTuple):
    preset: str
    slots: tuple[str, ...]
    actions: tuple[str, ...]
    checksum: str
    time: float


class BudgetSet(NamedTuple):
    total: int
    time: float
    top_ups: int = 0


Event = (
    DialogueStarted
    | UserSpoke
    | BeliefUpdated
    | ActionProposed
    | SystemSpoke
    | DialogueEnded
    | PolicyPublished
    | PolicyPinned
    | DomainSet
    | BudgetSet
    | LoginRevoked
)
Kinds = Collection[type[Event]]
SYSTEM_WIDE = (PolicyPublished, PolicyPinned, BudgetSet, DomainSet, LoginRevoked)
IN_TRANSIT = (UserSpoke, BeliefUpdated, ActionProposed)  # A turn's reply holds all that they do.


def dialogue_of(event: Event) -> str:
    """Empty for an event that concerns the whole system."""
    dialogue: str = getattr(getattr(event, "utterance", event), "dialogue", "")
    return dialogue


def time_of(event: Event) -> float:
    time: float = getattr(event, "utterance", event).time  # type: ignore[union-attr]
    return time


def logged_at(event: Event) -> float:
    """A revision is later than the turn that it revises."""
    return getattr(event, "revised", 0.0) or time_of(event)
