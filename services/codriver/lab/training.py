"""Companion teaching by direct calls: the services' own logic, one dialogue at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from codriver import draws
from codriver.dialogue.events import BeliefUpdated, DialogueEnded, SystemSpoke, Utterance
from codriver.dialogue.strategies import strategy_named
from codriver.dialogue.task import Task
from codriver.lab.episode import Episode, Outcome
from codriver.lab.evaluation import Means, evaluate
from codriver.learner.learner import Learner
from codriver.learner.method import LearnerConfig
from codriver.models.chooser import Chooser
from codriver.models.rules import RulePolicy
from codriver.models.student import Student
from codriver.policy.policy import Policy
from codriver.settings import DEFAULT_BUDGET, Settings
from codriver.simulator.caller import CallConditions, Caller, call_name
from codriver.teacher.arbiter import Advice, Arbiter


@dataclass(frozen=True)
class TrainingConfig:
    strategy: str = Settings.strategy
    budget: int = DEFAULT_BUDGET
    dialogues: int = 2_000
    test_every: int = 500
    test_dialogues: int = 1_000
    seed: int = 0
    conditions: CallConditions = field(default_factory=CallConditions)
    ask: str | None = None
    also_test: tuple[int, ...] = ()
    slips: float = 0.0  # The share of the teacher's answers that are random.
    reported: float = 1.0  # The share of dialogues whose outcome the learner is told.
    fallback: bool = False  # The rules answer where the student is not trusted, as in `serve`.


class Trained(NamedTuple):
    outcome: Outcome
    taught_turns: int


@dataclass
class Run:
    student: Student
    roll_backs: dict[int, int]
    dialogues: list[Trained] = field(default_factory=list)
    tests: dict[int, Means] = field(default_factory=dict)


class TrainingLoop:
    def __init__(
        self,
        task: Task,
        teacher: Chooser | None,
        config: TrainingConfig,
        callers: type[Caller] = Caller,
        report: Callable[[bool], bool | None] = lambda success: success,
    ) -> None:
        """`report` is what the front end says of an outcome."""
        self._callers, self._report = callers, report
        strategy = strategy_named(config.strategy, config.ask)
        self.budget = config.budget
        self.roll_backs: dict[int, int] = {}  # The version gone back to, by dialogues done.
        self._task, self._teacher, self._config = task, teacher, config
        untrained = Student.untrained(task, config.seed, strategy.architecture)
        self.learner = Learner(untrained, LearnerConfig(strategy, config.seed, config.fallback))
        self.policy = Policy(untrained, config.seed)
        fallback = RulePolicy(task) if config.fallback else None
        self._arbiter = Arbiter(task, strategy, fallback, config.seed)

    def run_dialogue(self, number: int) -> tuple[Outcome, list[SystemSpoke]]:
        """Hold one dialogue, then learn from it."""
        dialogue = call_name(self._config.seed, number)
        episode = Episode(self._task, dialogue, self._config.conditions, self._callers)
        replies = []
        while not episode.over:
            replies.append(self._answer(episode, time=number))
            self.learner.observe(replies[-1])
            episode.say(replies[-1].acts)
        outcome = episode.outcome
        told = draws.uniform(self._config.seed, episode.dialogue, "report") < self._config.reported
        success = self._report(outcome.success) if told else None
        self.learner.observe(DialogueEnded(episode.dialogue, outcome.turns, number, success))
        self.learner.catch_up()
        if self.learner.restored is not None:
            self.roll_backs[number + 1] = self.learner.restored
        self.policy.student = self.learner.next_version()
        return outcome, replies

    def _answer(self, episode: Episode, time: float) -> SystemSpoke:
        situation, arbiter = episode.situation, self._arbiter
        belief = situation.belief
        utterance = Utterance(episode.dialogue, belief.turn, time, time, tuple(episode.heard))
        [turn] = self.policy.propose([BeliefUpdated(utterance, belief)])
        if self._teacher and self.budget > 0 and arbiter.wants_advice(turn, situation):
            self.budget -= 1
            [action] = self._teacher.choose([situation])
            if draws.uniform(self._config.seed, *utterance[:2], "slip") < self._config.slips:
                chance = draws.generator(self._config.seed, *utterance[:2], "slipped")
                action = chance.choice(arbiter.choices(situation))
            return arbiter.taught(turn, situation, Advice("teacher", action))
        return arbiter.untaught(turn, situation)


def train(
    task: Task,
    teacher: Chooser | None,
    config: TrainingConfig,
    progress: Callable[[Run], None] = lambda run: None,
) -> Run:
    training = TrainingLoop(task, teacher, config)
    run = Run(training.policy.student, training.roll_backs)
    for done in range(1, config.dialogues + 1):
        outcome, replies = training.run_dialogue(done - 1)
        run.student = training.policy.student
        run.dialogues.append(Trained(outcome, sum(bool(reply.teacher) for reply in replies)))
        due = config.test_every and done % config.test_every == 0
        if due or done == config.dialogues or done in config.also_test:
            run.tests[done] = evaluate(
                task, run.student, config.test_dialogues, config.seed, config.conditions
            )
        progress(run)
    return run
