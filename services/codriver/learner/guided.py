"""How the `guided` student learns: examples train its imitator, and outcomes train its critic.

The two never share a gradient. So the student is as good as its imitation from the first
examples, and the critic's early guesses, which are what sinks a DQN, have no say until it has
experience. docs/methods.md gives the evidence for each part.
"""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from codriver import draws
from codriver.dialogue.events import SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import SUCCESS_REWARD
from codriver.learner.gradient_steps import Examples, Experience, TrainState, criticise, imitate
from codriver.learner.memory import FINAL, Key, Memory
from codriver.learner.method import LearnerConfig
from codriver.models.ensemble import MEMBERS
from codriver.models.features import vector
from codriver.models.guided_scorer import GuidedScorer
from codriver.models.student import Student

# Imitation.
EXAMPLE_BATCH, FEWEST_STEPS, STEPS_PER_EXAMPLE, MOST_STEPS = 256, 15, 3, 60
FRESH_STEPS = 200
FALLBACK_EXAMPLES, FALLBACK_WEIGHT = 1_000, 0.3
NEAR = 2.5  # A squared distance between states. Settling one more slot moves a state by about 4.

# Experience.
ROUND, TURNS_PER_UPDATE, BATCH = 256, 2, 128
RELIANCE, FIRST_RELIANCE_AT, FULL_RELIANCE_AT = 3.0, 100, 1_600


class Example(NamedTuple):
    row: tuple[Any, ...]  # Of Examples.
    copies_the_rules: bool
    overrules_them: bool  # A lesson from anybody else.


class Guided:
    def __init__(self, start: Student, config: LearnerConfig) -> None:
        assert isinstance(start.scorer, GuidedScorer)
        self._task, self.scorer = start.task, start.scorer
        self._seed, self._trainer = config.seed, config.trainer
        self._imitator = TrainState(start.scorer.networks.imitator)
        self._critic = TrainState(start.scorer.networks.critic)
        self._chance = np.random.default_rng(draws.derive(config.seed, "replay", start.version))
        self._lessons: dict[Key, Example] = {}
        self._fallbacks: dict[Key, Example] = {}
        self._unlearned: Counter[str] = Counter()
        self._fallback = config.fallback
        self._corrections: list[Example] = []  # Since the last round.

    def watch(self, turn: SystemSpoke) -> None:
        key, paid = turn.utterance[:2], bool(turn.advice)
        examples, actions = self._lessons if paid else self._fallbacks, self._task.actions
        situation = Situation.of(self._task.domain, turn.belief)
        sensible = np.array(actions.sensible(situation))
        action = actions.sensible_form(turn.example, situation)
        if key in examples or action is None or sensible.sum() < 2:
            return
        resampling = np.random.default_rng(draws.derive(self._seed, *key, "resample"))
        weights = resampling.poisson(1, MEMBERS) * (1.0 if paid else FALLBACK_WEIGHT)
        row = vector(situation), sensible, actions.index[action], weights.astype(np.float32)
        examples[key] = Example(row, turn.copies_the_rules, paid and not turn.copies_the_rules)
        if self._fallback and examples[key].overrules_them and turn.revision:
            self._corrections.append(examples[key])
        if len(self._fallbacks) > FALLBACK_EXAMPLES:
            del self._fallbacks[next(iter(self._fallbacks))]
        # Free examples come in thousands, and each adds less once they no longer fit in a batch.
        plentiful = not paid and len(examples) > EXAMPLE_BATCH
        self._unlearned["plentiful" if plentiful else "scarce"] += 1

    def forget(self, key: Key) -> None:
        self._fallbacks.pop(key, None)
        self._unlearned["retracted"] += self._lessons.pop(key, None) is not None

    def learn(self, memory: Memory, owed: int, experience: int) -> int:
        unlearned = self._unlearned
        # More steps would leave a trace of a retracted lesson, and hardly move what it is sure of.
        if self._ignores_a_correction() or unlearned["retracted"]:
            blank = GuidedScorer.untrained(self._task, self._seed).networks.imitator
            self._imitate(TrainState(blank), FRESH_STEPS)
            return 0
        if unlearned["scarce"] or unlearned["plentiful"] >= FEWEST_STEPS:
            steps = STEPS_PER_EXAMPLE * unlearned["scarce"] + unlearned["plentiful"]
            self._imitate(self._imitator, min(max(FEWEST_STEPS, steps), MOST_STEPS))
            return 0  # Publish this before anything slower: each turn of delay spends budget.
        if owed < ROUND:
            return 0
        covered = min(owed, 2 * ROUND)
        self._criticise(memory, covered // TURNS_PER_UPDATE)
        share = min(1.0, experience / FULL_RELIANCE_AT) if experience >= FIRST_RELIANCE_AT else 0.0
        self._change(reliance=np.array([RELIANCE * share], np.float32))
        return covered

    def _ignores_a_correction(self) -> bool:
        corrections, self._corrections = self._corrections, []
        if not corrections:
            return False
        taught = _stacked([example.row for example in corrections])
        scores = self.scorer.networks.score(taught.states, taught.sensible)
        return bool((scores.preference.argmax(axis=1) != taught.actions).any())

    def _change(self, **parts: Any) -> None:
        self.scorer = GuidedScorer(self._task, replace(self.scorer.networks, **parts))

    def _imitate(self, imitator: TrainState, steps: int) -> None:
        learned = self._unlearned.copy()
        if rows := _not_overruled([*self._lessons.values(), *self._fallbacks.values()]):
            examples = _stacked(rows)
            size, layout = min(len(rows), EXAMPLE_BATCH), self.scorer.networks.layout
            batches = [self._chance.choice(len(rows), size, replace=False) for _ in range(steps)]
            imitator = self._trainer(imitate, layout, imitator, examples, np.array(batches))
        self._imitator = imitator
        self._unlearned -= learned
        self._change(imitator=imitator.ensemble)

    def _criticise(self, memory: Memory, steps: int) -> None:
        if len(ready := memory.ready()) < BATCH:
            return
        columns = (memory.states, memory.sensible, memory.actions, memory.rewards, memory.following)
        held: list[Any] = [column[: len(memory)] for column in (*columns, columns[-1] == FINAL)]
        self._critic, averaged = self._trainer(
            criticise,
            self.scorer.networks,
            self._critic,
            Experience._make([*held, SUCCESS_REWARD]),
            self._chance.choice(ready, (steps, BATCH)),
            self._seed,
        )
        self._change(critic=averaged)


def _stacked(rows: list[tuple[Any, ...]]) -> Examples:
    return Examples(*map(np.array, zip(*rows, strict=True)))


def _not_overruled(examples: list[Example]) -> list[tuple[Any, ...]]:
    """The rules answer a common situation so often that they would drown any correction of it."""
    lessons = [example.row for example in examples if example.overrules_them]
    copies = [example.row for example in examples if example.copies_the_rules]
    if not (lessons and copies):
        return [example.row for example in examples]
    copied, taught = _stacked(copies), _stacked(lessons)
    sizes = np.square(copied.states).sum(axis=1)[:, None] + np.square(taught.states).sum(axis=1)
    near = sizes - 2 * copied.states @ taught.states.T < NEAR
    differs = copied.actions[:, None] != taught.actions
    overruled = iter((near & differs).sum(axis=1) > (near & ~differs).sum(axis=1))
    return [each.row for each in examples if not (each.copies_the_rules and next(overruled))]
