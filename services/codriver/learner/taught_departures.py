"""Which departures from the rules the lessons support."""

from collections import Counter

from codriver.dialogue.events import SystemSpoke, logged_at
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task
from codriver.learner.memory import Key
from codriver.models.departures import departure_of
from codriver.models.rules import RulePolicy


class TaughtDepartures:
    """An example counts for the departure that it makes, and against one that it overrules."""

    def __init__(self, task: Task) -> None:
        self._task, self._rules = task, RulePolicy(task)
        self._lessons: dict[Key, tuple[float, dict[str, int]]] = {}  # When, and the votes.
        self._totals: Counter[str] = Counter()

    def votes(self, turn: SystemSpoke) -> dict[str, int]:
        situation = Situation.of(self._task.domain, turn.belief)
        [usual] = self._rules.choose([situation])
        # Another bot's past calls may have had no student beside them.
        wanted, made = (
            departure_of(self._task, situation, usual, action or usual)
            for action in (turn.proposal.best, turn.example)
        )
        return {name: vote for name, vote in {wanted: -1, made: 1}.items() if name}

    def add(self, lesson: SystemSpoke) -> None:
        """The rules always side with themselves, so they have no vote."""
        if (key := lesson.utterance[:2]) not in self._lessons and not lesson.copies_the_rules:
            self._lessons[key] = logged_at(lesson), (votes := self.votes(lesson))
            self._totals.update(votes)

    def forget(self, key: Key) -> None:
        self._totals.subtract(self._lessons.pop(key, (0.0, {}))[1])

    def supported(self, shadowed: Counter[str]) -> tuple[str, ...]:
        """`shadowed` holds the votes of another bot's turns."""
        (totals := self._totals.copy()).update(shadowed)
        return tuple(sorted(+totals))

    def supported_after(self, moment: float) -> tuple[str, ...]:
        totals: Counter[str] = Counter()
        for given, votes in self._lessons.values():
            if given > moment:
                totals.update(votes)
        return tuple(sorted(+totals))
