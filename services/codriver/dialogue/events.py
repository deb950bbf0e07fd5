"""What happens in a dialogue. protos/codriver/v1/events.proto is the same, on the wire."""

from typing import NamedTuple

from codriver.dialogue.acts import Acts, Hypothesis
from codriver.dialogue.belief import Belief

STUDENT, TEACHER, FALLBACK = "student", "teacher", "fallback"


class Utterance(NamedTuple):
    """One attempt at a caller's turn. A retry is another attempt, with a later deadline."""

    dialogue: str
    turn: int
    time: float
    deadline: float
    hypotheses: tuple[Hypothesis, ...]
    text: str = ""
    ignored: Acts = ()  # Acts that were left out because the domain lacks their slot or value.


class Proposal(NamedTuple):
    action: str
    probability: float  # With which the student chose it, exploration included.
    best: str  # What it would have chosen without exploring.
    version: int
    trusted: bool
    wary: bool = False  # It has been rolled back, and should ask more for now.
    # What decides whether to ask the teacher.
    importance: float = 0.0  # The best action's expected reward, less the worst's.
    outlook: float = 0.0  # The expected reward for success.
    doubt: float = 0.0
    lessons: int = 0  # The teacher's examples that it has had.


class DialogueStarted(NamedTuple):
    dialogue: str
    time: float
    text: str
    simulated: bool = False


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


class SystemSpoke(NamedTuple):
    utterance: Utterance
    belief: Belief
    proposal: Proposal
    action: str
    acts: Acts
    text: str
    chosen_by: str
    probability: float
    teacher: str = ""  # Who was paid one turn of the budget for this one, if anybody.
    advice: str = ""  # The action that this teacher named.
    critique: float = 0.0
    ended: bool = False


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


class BudgetSet(NamedTuple):
    total: int
    time: float


Event = (
    DialogueStarted
    | UserSpoke
    | BeliefUpdated
    | ActionProposed
    | SystemSpoke
    | DialogueEnded
    | PolicyPublished
    | BudgetSet
)
