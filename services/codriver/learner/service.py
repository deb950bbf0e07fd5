"""The learner on the bus and over gRPC. It runs on a thread of its own."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from codriver.dialogue.events import DialogueEnded, Event, PolicyPublished, SystemSpoke
from codriver.dialogue.strategies import Strategy
from codriver.dialogue.task import Task
from codriver.learner.learner import Learner, Record
from codriver.models import weights
from codriver.models.student import Student
from codriver.runtime.bus import BATCH, Bus, Consumer
from codriver.runtime.store import Memorable, Store
from codriver.v1 import learner_pb2 as pb

log = logging.getLogger(__name__)
IDLE_WAIT = 0.1
RECORD = "record"


@dataclass(frozen=True)
class Course:
    strategy: Strategy
    seed: int
    shielded: bool
    publish_interval: float
    lock_step: bool  # Learn and publish when each dialogue is complete, as `train` does.


class LearnerService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["LearnerService"]

    def __init__(
        self,
        task: Task,
        bus: Bus,
        store: Store,
        course: Course,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._task, self._bus, self._store = task, bus, store
        self._course, self._clock = course, clock
        self.learner: Learner | None = None  # Resumed by the first step, off the start-up path.
        self._paused = False
        self._busy = self._urgent = False
        self._published_at = 0.0
        self._endings: dict[str, DialogueEnded] = {}
        self._consumer = Consumer(bus, "learner", (SystemSpoke, DialogueEnded), self._take_in)

    def step(self) -> None:
        learner = self._resumed()
        while self._consumer.step(0.0 if self._busy else IDLE_WAIT) == BATCH:
            self._busy = True  # Catch up with the log first, so that lessons are not left waiting.
        self._busy = False
        if self._paused:
            return
        if self._course.lock_step:
            for dialogue, ending in list(self._endings.items()):
                if all((dialogue, turn + 1) in learner.memory for turn in range(ending.turns)):
                    del self._endings[dialogue]
                    learner.catch_up()
                    self._publish(learner)
            return
        self._busy = learner.learn()
        due = self._clock() - self._published_at >= self._course.publish_interval
        if due or self._urgent or learner.restored is not None:
            self._flush()

    def close(self) -> None:
        """Outcomes change the student's record even when they make no new version."""
        self._flush()
        if self.learner is not None:
            self._save_record(self.learner)

    def _flush(self) -> None:
        """Publish what has been learned since the last version, if anything."""
        self._urgent = False
        if self.learner is not None and self.learner.has_news:
            self._publish(self.learner)

    def _take_in(self, events: Sequence[Memorable]) -> list[Event]:
        learner = self._resumed()
        for event in events:
            learner.observe(event)
            if isinstance(event, SystemSpoke):
                # Until it has the lesson, a student that asks when unsure would pay for it again.
                self._urgent |= bool(event.teacher) and self._course.strategy.ask == "unsure"
            elif self._course.lock_step and event.success is not None:
                self._endings[event.dialogue] = event
        self._store.remember(events, learner.memory.horizon)
        return []

    def _publish(self, learner: Learner) -> None:
        restores, student = learner.restored or 0, learner.graduate()
        if not student.finite():
            log.error("learning has diverged; going back to the last published version")
            self.learner = None
            return
        self._save_record(learner)
        self._store.save_weights(student.version, student.trusted, weights.dump(student))
        self._published_at = self._clock()
        self._bus.publish([PolicyPublished(student.version, self._published_at, restores)])

    def _save_record(self, learner: Learner) -> None:
        notes = {f"version {number}": weights.dump(kept) for number, kept in learner.kept.items()}
        self._store.save_notes({RECORD: learner.record.model_dump_json().encode(), **notes})

    def _resumed(self) -> Learner:
        if self.learner is None:
            task, course, notes = self._task, self._course, self._store.notes()
            architecture = course.strategy.architecture
            start = weights.first_sound(self._store.weights(), task)
            if start is not None and start.scorer.architecture != architecture:
                log.warning("this strategy needs another network; a new student learns the lessons")
                start = None
            if start is None:
                start, notes = Student.untrained(task, course.seed, architecture), {}
            start = replace(start, version=self._store.status().policy_version)
            learner = Learner(start, course.strategy, course.seed, shielded=course.shielded)
            if RECORD in notes:
                learner.record = Record.model_validate_json(notes.pop(RECORD))
                kept = (weights.load(data, task, f"kept {name}") for name, data in notes.items())
                learner.kept = {student.version: student for student in kept}
            learner.recall(self._store.recall())
            self.learner = learner
        return self.learner

    async def GetProgress(self, request: pb.GetProgressRequest) -> pb.GetProgressResponse:
        progress = pb.GetProgressResponse(paused=self._paused)
        if learner := self.learner:
            progress.version, progress.trusted = learner.student.version, learner.student.trusted
            progress.memory, progress.updates_owed = len(learner.memory), learner.owed
            if (brake := learner.record.brake).applied and brake.good:
                progress.rolled_back_to = brake.good.version
        return progress

    async def SetPaused(self, request: pb.SetPausedRequest) -> pb.SetPausedResponse:
        self._paused = request.paused
        return pb.SetPausedResponse()
