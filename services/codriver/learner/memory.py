"""The learner's copy of the replay memory, as arrays to sample from.

A transition is a revisable record keyed by (dialogue, turn). Its parts may come in any order and
more than once. It can be sampled when what followed is known: the next turn, or the outcome. So
the last turn of a dialogue whose outcome nobody reported is never learned from.
"""

import heapq
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from codriver.dialogue.events import STUDENT, DialogueEnded, SystemSpoke
from codriver.dialogue.lists import items_of
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import SUCCESS_REWARD, Task, cost
from codriver.models import features

Key = tuple[str, int]
PENDING, FINAL = -1, -2  # In place of the next turn's row.
Column = TypeVar("Column")


class Transitions(NamedTuple, Generic[Column]):
    states: Column
    legal: Column
    actions: Column
    rewards: Column
    costs: Column  # Of the turn and its list. The reward has them taken off already.
    critiques: Column
    taught: Column  # A teacher was paid for the turn.
    shown: Column  # The action was not the student's own.
    next_states: Column
    next_legal: Column
    final: Column


class Memory:
    def __init__(self, task: Task, capacity: int) -> None:
        self._task = task
        self._capacity = capacity
        self.states = np.zeros((capacity, features.width(task.domain)), np.float32)
        self.legal = np.ones((capacity, len(task.actions)), bool)
        self.sensible = self.legal.copy()
        #: Which of some logged times are not to be sampled.
        self.excludes: Callable[[NDArray[np.float64]], Any] = lambda times: False
        self._times = np.zeros(capacity)
        self.actions = np.zeros(capacity, np.int64)
        self.rewards = np.zeros(capacity, np.float32)
        self._costs = np.zeros(capacity, np.float32)
        self._critiques = np.zeros(capacity, np.float32)
        self._taught = np.zeros(capacity, bool)
        self._shown = np.zeros(capacity, bool)
        self.following = np.full(capacity, PENDING)
        self._rows: dict[Key, int] = {}
        self._by_age: list[tuple[float, Key]] = []
        self._endings: dict[str, DialogueEnded] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, key: Key) -> bool:
        return key in self._rows

    @property
    def horizon(self) -> float:
        """Turns logged before this time have been evicted."""
        return self._by_age[0][0] if len(self) == self._capacity else 0.0

    def add(self, turn: SystemSpoke) -> int | None:
        """Returns the turn's row, or None if it is held already, too old, or has no action."""
        key = dialogue, number = turn.utterance.dialogue, turn.utterance.turn
        age = (turn.utterance.time, key)
        too_old = len(self) == self._capacity and age < self._by_age[0]
        if key in self._rows or too_old or not turn.action:
            return None
        situation = Situation.of(self._task.domain, turn.belief)
        state, action = features.vector(situation), self._task.actions.index[turn.action]
        row = self._rows[key] = self._evict() if len(self) == self._capacity else len(self)
        heapq.heappush(self._by_age, age)
        self.states[row] = state
        self.sensible[row] = self._task.actions.sensible(situation)
        self.legal[row] = self.sensible[row] if self._task.actions.masked else True
        self._times[row] = turn.utterance.time
        self.actions[row] = action
        self._costs[row] = cost(self._task.domain, 1, len(items_of(turn.acts)))
        self.revise(turn)
        self._link(dialogue, number)
        self._link(dialogue, number - 1)
        return row

    def revise(self, turn: SystemSpoke) -> None:
        """What was said has happened. Only what a teacher made of it can change."""
        if (row := self._rows.get(turn.utterance[:2])) is not None:
            self._critiques[row] = turn.critique
            self._taught[row] = bool(turn.teacher)
            self._shown[row] = turn.chosen_by != STUDENT and turn.example == turn.action

    def end(self, ending: DialogueEnded) -> bool:
        """Returns whether this told the memory anything new."""
        known = self._endings.get(ending.dialogue)
        if known is not None and known.revision >= ending.revision:
            return False
        self._endings[ending.dialogue] = ending
        if len(self._endings) > self._capacity:
            del self._endings[next(iter(self._endings))]
        self._link(ending.dialogue, ending.turns)
        return True

    def time_of(self, dialogue: str) -> float:
        """Of its first turn, or 0 if that has been evicted."""
        row = self._rows.get((dialogue, 1))
        return 0.0 if row is None else float(self._times[row])

    def withhold(self, dialogue: str) -> None:
        """As if its outcome had not been reported. A correction counts again."""
        if (ending := self._endings.get(dialogue)) is not None:
            self._endings[dialogue] = ending._replace(success=None)
            self._link(dialogue, ending.turns)

    def ready(self) -> NDArray[np.intp]:
        held = slice(len(self))
        known = self.following[held] != PENDING
        return np.flatnonzero(known & np.logical_not(self.excludes(self._times[held])))

    def had_choice(self, row: int) -> bool:
        return bool(np.count_nonzero(self.legal[row]) > 1)

    def gather(self, rows: NDArray[np.intp]) -> Transitions[NDArray[Any]]:
        following = self.following[rows]
        final = following == FINAL
        following = np.where(final, rows, following)
        own = (self.states, self.legal, self.actions, self.rewards, self._costs, self._critiques)
        parts = [part[rows] for part in (*own, self._taught, self._shown)]
        parts += [self.states[following], self.legal[following], final]
        return Transitions(*parts)

    def _link(self, dialogue: str, number: int) -> None:
        if (row := self._rows.get((dialogue, number))) is None:
            return
        self.rewards[row] = -self._costs[row]
        self.following[row] = self._rows.get((dialogue, number + 1), PENDING)
        ending = self._endings.get(dialogue)
        if ending is not None and ending.turns == number and ending.success is not None:
            self.rewards[row] += SUCCESS_REWARD * ending.success
            self.following[row] = FINAL

    def _evict(self) -> int:
        _, (dialogue, number) = heapq.heappop(self._by_age)
        row = self._rows.pop((dialogue, number))
        self._link(dialogue, number - 1)  # Clocks can step back, so it may still be here.
        return row
