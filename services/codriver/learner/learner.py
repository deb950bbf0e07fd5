"""Takes in logged turns and outcomes, judges the student by them, and turns out new versions."""

import logging
import zlib
from collections import Counter
from pkgutil import resolve_name

from pydantic import BaseModel

from codriver.dialogue.events import SHADOW, STUDENT, DialogueEnded, SystemSpoke, logged_at
from codriver.dialogue.task import Task
from codriver.learner.brake import Brake, TimedVersion
from codriver.learner.clock import Clock
from codriver.learner.memory import Key, Memory
from codriver.learner.method import LearnerConfig, Method
from codriver.learner.one_sided_outcomes import OneSidedCheck
from codriver.learner.taught_departures import TaughtDepartures
from codriver.learner.trials import Trials
from codriver.learner.trust import Trust, keep_latest
from codriver.models.departures import NO_DEPARTURES, Departures
from codriver.models.student import Student

log = logging.getLogger(__name__)
MEMORY = 20_000
MOST_OWED = 5_000  # A learner that falls further behind than this lets the rest go.
LAST_EXPLORATION, EXPLORATION_TURNS = 0.01, 10_000


class Record(BaseModel):
    """What has been measured of the student. It outlives the turns that it was measured on."""

    trust: Trust = Trust()
    brake: Brake = Brake()
    experience: int = 0
    outrun: float = 0.0  # The share of turns that the learner has not worked through.
    shadowed: Counter[str] = Counter()  # Another bot's votes on departures.


class Learner:
    def __init__(self, start: Student, config: LearnerConfig, record: Record | None = None) -> None:
        self._task, self._config = start.task, config
        self._strategy, self._fallback = config.strategy, config.fallback
        self._braked = config.fallback or config.strategy.always_braked
        self.memory = Memory(start.task, MEMORY)
        self.memory.excludes = lambda times: self.record.brake.excludes(times)
        self.record = record or Record()
        self.kept: dict[int, Student] = {}  # The versions that the brake may go back to.
        self.student = start
        self.restored: int | None = None  # Set by a roll-back, until the next version is made.
        self.owed = self.skipped = 0
        self._turns, self._clock = 0, Clock()
        self._clock.advance(self.record.brake.latest)
        self._taught, self._trials = TaughtDepartures(start.task), Trials(start.task)
        self._outcomes = OneSidedCheck()
        self._led: dict[str, bool] = {}
        self._lessons: dict[Key, SystemSpoke] = {}
        self._lessons_had = start.lessons
        self._revisions: dict[Key, int] = {}
        self._method: Method = resolve_name(config.strategy.method)(start, config)

    def observe(self, event: SystemSpoke | DialogueEnded) -> SystemSpoke | DialogueEnded:
        """Returns the event as it is to be remembered. Seeing it again changes nothing."""
        event, record = self._clock.stamp(event), self.record
        if isinstance(event, DialogueEnded):
            if self._end(event) and event.success is not None and event.dialogue in self._led:
                self._judge(event.dialogue, event.success)
        elif (row := self._take_in(event)) is not None:
            self.skipped += self.owed == MOST_OWED
            self.owed = min(self.owed + 1, MOST_OWED)
            if event.utterance.turn == 1:
                record.brake.note_dialogue()
            if self._fallback and event.chosen_by != STUDENT and self.memory.had_choice(row):
                situation = zlib.crc32(self.memory.states[row].round(2).tobytes())
                record.trust.note_choice(situation, event.proposal.best == event.action)
                if event.chosen_by == SHADOW and event.example:
                    record.shadowed.update(self._taught.votes(event))
        if self._outcomes.fair:
            record.trust.consider()
        return event

    def recall(self, event: SystemSpoke | DialogueEnded) -> None:
        """Refill the memory after a restart. This was judged before it."""
        self._end(event) if isinstance(event, DialogueEnded) else self._take_in(event)
        self.skipped = round(self.record.outrun * self._turns)

    def learn(self) -> bool:
        """Do a round of the work that is owed, and return whether there was any.

        Callers can outrun the learner. Outcomes then count only as far as it has worked through
        them, or the student would rely on a critic that has hardly been trained.
        """
        record = self.record
        record.outrun = (self.skipped + self.owed) / max(1, self._turns)
        return self._round(round(record.experience * (1 - record.outrun)))

    def catch_up(self) -> None:
        while self._round(self.record.experience):
            pass

    def _round(self, experience: int) -> bool:
        self._lessons_had = len(self._lessons)  # More may come in during the round.
        if self.record.brake.applied:
            return False
        before = self._method.scorer
        covered = self._method.learn(self.memory, self.owed, experience)
        self.owed = max(0, self.owed - covered)  # A roll-back meanwhile cancels what was owed.
        return covered > 0 or self._method.scorer is not before

    @property
    def has_news(self) -> bool:
        """Whether the next version would differ from the last."""
        last, record = self.student, self.record
        return (
            self._method.scorer is not last.scorer
            or (record.trust.earned, record.brake.applied) != (last.trusted, last.wary)
            # Pacing waits to hear that a lesson has been taken in, also if it changed nothing.
            or (self._strategy.paced and self._lessons_had != last.lessons)
            or (self._departures() or NO_DEPARTURES) != (last.departures or NO_DEPARTURES)
        )

    def _departures(self) -> Departures | None:
        trust, brake = self.record.trust, self.record.brake
        if not self._fallback:
            return None
        if trust.lost is not None:
            return Departures(taught=self._taught.supported({}, after=trust.lost))
        guarded = trust.earned and brake.can_apply and self._outcomes.fair
        on_trial, share = self._trials.planned(self._config.trials if guarded else 0.0)
        return Departures(
            taught=self._taught.supported(self.record.shadowed),
            proven=self._trials.proven(),
            on_trial=on_trial,
            trial_share=share,
        )

    def next_version(self) -> Student:
        first = self._strategy.exploration
        last = min(first, LAST_EXPLORATION)
        # Behind the fallback, random actions would undo the trust that the student has earned.
        left = 0.0 if self._fallback else max(0.0, 1 - self._turns / EXPLORATION_TURNS)
        self.restored = None
        self.student = Student(
            self._task,
            self._method.scorer,
            version=self.student.version + 1,
            trusted=self.record.trust.earned,
            wary=self.record.brake.applied,
            exploration=last + (first - last) * left,
            lessons=self._lessons_had,
            departures=self._departures(),
        )
        return self.student

    def _take_in(self, turn: SystemSpoke) -> int | None:
        key, (dialogue, _, time, *_) = turn.utterance[:2], turn.utterance
        if turn.revision < (known := self._revisions.get(key, 0)):
            return None
        if turn.revision > known:
            self._revisions[key] = turn.revision
            self._clock.advance(turn.revised)
            self._taught.forget(key)
            self._lessons.pop(key, None)
            self._method.forget(key)
            self.memory.revise(turn)
        row = self.memory.add(turn)
        if turn.example and not self.record.brake.excludes(logged_at(turn)):
            if turn.advice or row is not None:  # A lesson counts, however old.
                self._method.watch(turn)
            if turn.advice:
                self._lessons[key] = turn
                self._taught.add(turn)
        if row is not None:
            spoke = turn.chosen_by == STUDENT and not turn.proposal.pinned
            own = spoke and self.memory.had_choice(row)
            keep_latest(self._led, dialogue, own or self._led.get(dialogue, False), MEMORY)
            self._turns += 1
            self._clock.advance(time)
            if self._fallback and not self.record.brake.excludes(time):
                self._trials.add(turn)
        return row

    def _end(self, ending: DialogueEnded) -> bool:
        """Returns whether it is news."""
        if not self.memory.end(ending):
            return False
        if self._fallback and ending.turns and ending.success is not None:
            self._trials.end(ending.dialogue, ending.turns, ending.success)
            unfair = self._outcomes.note(ending.dialogue, ending.success)
            if len(unfair) > 1:
                log.warning("the reported outcomes are one-sided, so they are not learned from")
            for dialogue in unfair:
                self.memory.withhold(dialogue)
                self._trials.end(dialogue, 0, None)
        return True

    def _judge(self, dialogue: str, success: bool) -> None:
        record, led = self.record, self._led[dialogue]
        trust, brake = record.trust, record.brake
        record.experience += led and not self._outcomes.one_sided
        trust.note_outcome(dialogue, success, led, self.memory.time_of)
        if distrusted := trust.underperforms:
            trust.lose(self._clock.now)
            log.warning("the student does worse than the teacher and the rules did; they take over")
            record.experience = 0
        if not self._braked:
            return
        if led or brake.applied:
            brake.note_outcome(dialogue, success, self.memory.time_of(dialogue))
        if brake.alarmed or (distrusted and brake.can_apply):
            self._roll_back()
        elif brake.close_batch(TimedVersion(version=self.student.version, time=self._clock.now)):
            self.kept[self.student.version] = self.student
            self.kept = {each.version: self.kept[each.version] for each in brake.kept_versions}

    def _roll_back(self) -> None:
        brake = self.record.brake
        brake.apply(self._clock.now)
        assert brake.good is not None
        self.restored, self.owed = brake.good.version, 0
        log.warning("success has fallen; going back to policy version %d", self.restored)
        good = self.kept[self.restored]
        self._method = resolve_name(self._strategy.method)(good, self._config)
        self._trials = Trials(self._task)
        for departure in {*self.record.shadowed} - {*(good.departures or NO_DEPARTURES).taught}:
            del self.record.shadowed[departure]
        for key, lesson in self._lessons.items():
            if brake.excludes(logged_at(lesson)):
                self._taught.forget(key)
            else:
                self._method.watch(lesson)


def new_learner(task: Task, config: LearnerConfig) -> Learner:
    return Learner(Student.untrained(task, config.seed, config.strategy.architecture), config)
