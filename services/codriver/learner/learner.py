"""Takes in logged turns and outcomes, owes one update for each turn, and turns out students."""

from collections.abc import Iterable

import numpy as np

from codriver import draws
from codriver.dialogue.events import TEACHER, DialogueEnded, SystemSpoke
from codriver.dialogue.features import featurize
from codriver.dialogue.situation import Situation
from codriver.dialogue.strategies import Strategy
from codriver.learner.critique import PredictedCritique
from codriver.learner.dqn import Dqn, Tuning
from codriver.learner.memory import Memory
from codriver.learner.trust import Trust
from codriver.models.student import Student

MOST_OWED = 5_000  # A learner that falls further behind than this lets the rest go.


class Learner:
    def __init__(
        self,
        start: Student,
        strategy: Strategy,
        seed: int,
        *,
        imitate: bool = False,
        tuning: Tuning | None = None,
    ) -> None:
        """`imitate` is for a student behind the fallback, which must learn by watching."""
        self._task = start.task
        self._tuning = tuning or Tuning()
        self.memory = Memory(start.task, self._tuning.memory)
        self.trust = Trust(start.trusted, self._tuning.memory)
        self.version = start.version
        self.owed = 0
        self._turns = 0
        self._imitate = imitate
        self._dqn = Dqn(start.network, self._tuning, imitate)
        self._critique = PredictedCritique(len(start.task.actions), seed)
        self._strategy = strategy
        self._chance = np.random.default_rng(draws.derive(seed, "replay", start.version))

    def observe(self, event: SystemSpoke | DialogueEnded) -> None:
        """Seeing an event again changes nothing."""
        if isinstance(event, DialogueEnded):
            if self.memory.end(event):
                self.trust.note_ending(event)
            return
        if self._strategy.predicts_critique and event.chosen_by == TEACHER:
            state = np.array(featurize(Situation(self._task.domain, event.belief)), np.float32)
            key = event.utterance.dialogue, event.utterance.turn
            self._critique.add_example(key, state, self._task.actions.index[event.action])
        if (row := self.memory.add(event)) is not None:
            self.trust.note_turn(event, had_choice=bool(self.memory.legal[row].sum() > 1))
            self._turns += 1
            self.owed = min(self.owed + 1, MOST_OWED)

    def recall(self, events: Iterable[SystemSpoke | DialogueEnded]) -> None:
        """Refill the memory after a restart. These were learned from, and judged, before it."""
        earned = self.trust.earned
        for event in events:
            self.observe(event)
        self.owed, self.trust.earned = 0, earned

    def learn(self, most: int = MOST_OWED) -> int:
        """Make the updates owed, up to `most`, and return how many were made."""
        ready, made = self.memory.ready(), 0
        if len(ready) < self._tuning.batch:
            self.owed = 0  # Too few to fill a batch.
        while count := min(self.owed, most - made, self._dqn.updates_before_copy):
            rows = ready[self._chance.integers(len(ready), size=(count, self._tuning.batch))]
            batches = self.memory.gather(rows)
            self._dqn.update(batches, self._critique.extra_reward(batches))
            self.owed -= count
            made += count
        return made

    def graduate(self) -> Student:
        """The next version."""
        self.version += 1
        tuning = self._tuning
        # Behind the fallback, random actions would undo the trust that the student has earned.
        left = 0.0 if self._imitate else max(0.0, 1 - self._turns / tuning.exploration_turns)
        first, last = self._strategy.exploration, tuning.last_exploration
        exploration = last + (first - last) * left
        network = self._dqn.network.copy()
        return Student(self._task, network, self.version, self.trust.earned, exploration)
