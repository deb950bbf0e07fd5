"""Companion teaching by direct calls: the pipeline and the learner, one dialogue at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from codriver import draws
from codriver.bot import make_pipeline
from codriver.dialogue.actions import Chooser
from codriver.dialogue.events import RULES, TEACHER, DialogueEnded, SystemSpoke
from codriver.dialogue.task import Task
from codriver.dialogue.turn import Turn
from codriver.lab.episode import Episode, Outcome
from codriver.lab.evaluation import Means, evaluate
from codriver.learner.learner import new_learner
from codriver.learner.method import LearnerConfig
from codriver.models.rules import RulePolicy
from codriver.models.strategies import strategy_named
from codriver.models.student import Student
from codriver.policy.policy import Policy
from codriver.settings import DEFAULT_BUDGET, Settings
from codriver.simulator.caller import Caller, call_name
from codriver.teacher.arbiter import Arbiter
from codriver.teacher.model_teacher import BudgetedTeacher, ModelTeacher


@dataclass(frozen=True)
class TrainingConfig:
    strategy: str = Settings.strategy
    budget: int = DEFAULT_BUDGET
    dialogues: int = 2_000
    test_every: int = 500
    test_dialogues: int = 1_000
    seed: int = 0
    ask: str | None = None
    also_test: tuple[int, ...] = ()
    slips: float = 0.0  # The share of the teacher's answers that are random.
    reported: float = 1.0  # The share of dialogues whose outcome the learner is told.
    fallback: bool = False  # The rules answer where the student is not trusted, as in `serve`.
    trials: float = Settings.trials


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
        self._task, self._config, self._callers, self._report = task, config, callers, report
        self.roll_backs: dict[int, int] = {}  # The version gone back to, by dialogues done.
        strategy, seed = strategy_named(config.strategy, config.ask), config.seed
        learning = LearnerConfig(strategy, seed, config.fallback, trials=config.trials)
        self.learner = new_learner(task, learning)
        self.policy = Policy(self.learner.student, seed)
        arbiter = Arbiter(task, strategy, fallback=config.fallback, seed=seed)

        def choose(turn: Turn) -> str | None:
            if draws.uniform(seed, *turn.utterance[:2], "slip") < config.slips:
                chance = draws.generator(seed, *turn.utterance[:2], "slipped")
                return chance.choice(arbiter.choices(turn))
            return teacher.choose([turn.situation])[0] if teacher else None

        # A lesson that only repeats the fallback says nothing of departures from it.
        name = RULES if type(teacher) is RulePolicy else TEACHER
        self.teacher = BudgetedTeacher(ModelTeacher(name, choose), arbiter, config.budget)
        consult = self.teacher.consult if teacher else None
        self._pipeline = make_pipeline(task, arbiter, student=self.policy.propose, teacher=consult)

    def run_dialogue(self, number: int) -> tuple[Outcome, list[SystemSpoke]]:
        """Hold one dialogue, then learn from it."""
        dialogue, replies = call_name(self._config.seed, number), []
        episode = Episode(self._callers(self._task.domain, dialogue), number)
        while not episode.over:
            self._pipeline.run([episode.turn])
            replies.append(reply := episode.turn.reply())
            self.learner.observe(reply)
            episode.say(reply.acts)
        outcome = episode.outcome
        told = draws.uniform(self._config.seed, dialogue, "report") < self._config.reported
        success = self._report(outcome.success) if told else None
        self.learner.observe(DialogueEnded(dialogue, outcome.turns, number, success))
        self.learner.catch_up()
        if self.learner.restored is not None:
            self.roll_backs[number + 1] = self.learner.restored
        self.policy.student = self.learner.next_version()
        return outcome, replies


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
                task, run.student, config.test_dialogues, config.seed, fallback=config.fallback
            )
        progress(run)
    return run
