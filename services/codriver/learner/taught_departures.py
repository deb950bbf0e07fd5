"""Which departures from the rules the lessons support."""

from collections import Counter
from collections.abc import Mapping
from math import inf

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
        known = (key := lesson.utterance[:2]) in self._lessons
        if not (known or lesson.copies_the_rules) and (votes := self.votes(lesson)):
            self._lessons[key] = logged_at(lesson), votes

    def forget(self, key: Key) -> None:
        self._lessons.pop(key, None)

    def supported(self, shadowed: Mapping[str, int], after: float = -inf) -> tuple[str, ...]:
        """By the lessons given `after` a time, and the votes of another bot's turns."""
        totals = Counter(shadowed)
        for given, votes in self._lessons.values():
            for departure, vote in votes.items() if given > after else ():
                totals[departure] += vote
        return tuple(sorted(+totals))
