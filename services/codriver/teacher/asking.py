"""When to spend the budget: the ways of Chang et al. (2017), and `unsure`."""

from collections import deque
from statistics import fmean

from codriver import draws
from codriver.dialogue.turn import Turn

RANDOM_SHARE = 0.6
IMPORTANT_ABOVE, UNCERTAIN_BELOW = 5.0, 10.0
FAILING_BELOW, FAILING_TURNS = 1.2, 25
DOUBT_ABOVE, WARY_DOUBT_ABOVE = 0.1, 0.02
GROUNDING = 25  # Lessons before the student's own doubt counts for anything.


class Asker:
    def __init__(self, when: str, seed: int) -> None:
        """`when` names one of the methods below, or several joined by +, which must all agree."""
        self._tests = [getattr(self, f"_{name}") for name in when.split("+")]
        self._seed = seed
        self._outlooks: deque[float] = deque(maxlen=FAILING_TURNS)

    def asks(self, turn: Turn) -> bool:
        proposal = turn.proposal
        self._outlooks.append(proposal.outlook)
        if proposal.wary and proposal.doubt > WARY_DOUBT_ABOVE:
            return True
        return all(test(turn) for test in self._tests)

    def _early(self, turn: Turn) -> bool:
        return True

    def _random(self, turn: Turn) -> bool:
        return draws.uniform(self._seed, *turn.utterance[:2], "ask") < RANDOM_SHARE

    def _important(self, turn: Turn) -> bool:
        return turn.proposal.importance > IMPORTANT_ABOVE

    def _uncertain(self, turn: Turn) -> bool:
        return turn.proposal.importance < UNCERTAIN_BELOW

    def _failing(self, turn: Turn) -> bool:
        return turn.proposal.outlook < FAILING_BELOW * fmean(self._outlooks)

    def _unsure(self, turn: Turn) -> bool:
        """With spot checks: a student is sure that what it has never been shown is never done."""
        checked = (GROUNDING / max(turn.proposal.lessons, GROUNDING)) ** 2
        luck = draws.uniform(self._seed, *turn.utterance[:2], "ask")
        return turn.proposal.doubt > DOUBT_ABOVE or luck < checked
