"""A turn on its way through the pipeline. bot.py has the steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import GOODBYE, Acts, Texts
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import ActionProposed, Proposal, Report, SystemSpoke, Utterance
from codriver.dialogue.situation import Situation

NO_PROPOSAL = Proposal("", 1.0, "", 0, False)  # Where there is no student.


class Decision(NamedTuple):
    """Who answers a turn, and how. SystemSpoke explains the fields."""

    action: str
    chosen_by: str
    probability: float = 1.0
    teacher: str = ""
    advice: str = ""
    critique: float = 0.0
    agent: str = ""
    unanswered: str = ""
    verbatim: Report | None = None  # An agent's or another bot's own reply. No step changes it.


class Turn:
    """Each step fills in a field, or changes one. Only what an event holds crosses services."""

    situation: Situation
    decision: Decision | None = None  # It stays None while the turn waits for a teacher.
    acts: Acts = ()
    text: str = ""

    def __init__(
        self,
        utterance: Utterance,
        belief: Belief,
        said: Acts = (),
        texts: Texts | None = None,
        proposal: Proposal = NO_PROPOSAL,
    ) -> None:
        """`said` is the reply that this answers. `texts` are the caller's words, if to be read."""
        self.utterance, self.belief, self.proposal = utterance, belief, proposal
        self.said, self.texts = said, texts

    @property
    def is_last(self) -> bool:
        return self.utterance.turn >= limits.LIVE_TURNS

    def proposed(self) -> ActionProposed:
        return ActionProposed(self.utterance, self.belief, self.proposal)

    def reply(self) -> SystemSpoke:
        assert self.decision is not None
        action, *how, agent, unanswered, verbatim = self.decision
        acts, text = verbatim or (self.acts, self.text)
        ended = GOODBYE[0] in acts or self.is_last
        fields = (*self.proposed(), action, acts, text, *how, ended, agent)
        return SystemSpoke(*fields, unanswered=unanswered)  # type: ignore[arg-type, misc]


#: It takes a batch. If some of the turns go no further, it returns those that do.
Step = Callable[[Sequence[Turn]], Sequence[Turn] | None]


class Pipeline:
    def __init__(self, *steps: Step) -> None:
        self._steps = steps
        self._places = {getattr(step, "__name__", None): at for at, step in enumerate(steps)}

    def run(self, turns: Sequence[Turn], first: str = "", until: str = "") -> None:
        """The steps from `first` on, and before `until`. By default, all of them."""
        start = self._places[first] if first else 0
        _run(self._steps[start : self._places[until] if until else None], turns)

    def resume(self, event: ActionProposed | SystemSpoke) -> Turn:
        """A turn as it stood once it had its proposal."""
        turn = Turn(event.utterance, event.belief, proposal=event.proposal)
        self.run([turn], "search", until="propose")
        return turn

    def reply(self, turn: Turn, decision: Decision) -> SystemSpoke:
        """What a decision would have the bot say. It leaves the turn as it is."""
        decided = Turn(turn.utterance, turn.belief, proposal=turn.proposal)
        decided.situation, decided.decision = turn.situation, decision
        _run(self._steps[self._places["arbitrate"] + 1 :], [] if decision.verbatim else [decided])
        return decided.reply()


def _run(steps: Sequence[Step], turns: Sequence[Turn]) -> None:
    for step in steps:
        if turns and (going_on := step(turns)) is not None:
            turns = going_on
