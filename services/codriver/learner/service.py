"""The learner on the bus and over gRPC. It runs on its own thread, and no turn waits for it."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from codriver.dialogue.events import DialogueEnded, Event, PolicyPublished, SystemSpoke
from codriver.dialogue.strategies import Strategy
from codriver.dialogue.task import Task
from codriver.learner.learner import Learner
from codriver.models import weights
from codriver.models.student import Student
from codriver.runtime.bus import Bus, Consumer
from codriver.runtime.store import Memorable, Store
from codriver.v1 import learner_pb2 as pb

log = logging.getLogger(__name__)
ROUND = 50  # Updates between two looks at the bus.
IDLE_WAIT = 0.1


@dataclass(frozen=True)
class Course:
    strategy: Strategy
    seed: int
    imitate: bool
    publish_interval: float
    lock_step: (
        bool  # Learn only when a dialogue is complete, and publish each time, as `train` does.
    )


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
        self._unpublished = False
        self._published_at = 0.0
        self._endings: dict[str, DialogueEnded] = {}
        self._consumer = Consumer(bus, "learner", (SystemSpoke, DialogueEnded), self._take_in)

    def step(self, wait: float = IDLE_WAIT) -> None:
        learner = self._resumed()
        busy = learner.owed and not (self._paused or self._course.lock_step)
        self._consumer.step(0.0 if busy else wait)
        if self._paused:
            return
        if self._course.lock_step:
            for dialogue, ending in list(self._endings.items()):
                if all((dialogue, turn + 1) in learner.memory for turn in range(ending.turns)):
                    del self._endings[dialogue]
                    learner.learn()
                    self._publish(learner.graduate())
            return
        self._unpublished |= learner.learn(ROUND) > 0
        if self._clock() - self._published_at >= self._course.publish_interval:
            self.flush()

    def flush(self) -> None:
        """Publish what has been learned since the last version, if anything."""
        if self._unpublished and self.learner is not None:
            self._publish(self.learner.graduate())

    def _take_in(self, events: Sequence[Memorable]) -> list[Event]:
        learner = self._resumed()
        for event in events:
            learner.observe(event)
            if (
                self._course.lock_step
                and isinstance(event, DialogueEnded)
                and event.success is not None
            ):
                self._endings[event.dialogue] = event
        self._store.remember(events, learner.memory.horizon)
        return []

    def _publish(self, student: Student) -> None:
        if not student.network.finite():
            log.error("learning has diverged; going back to the last published version")
            self.learner, self._unpublished = None, False
            return
        self._store.save_weights(student.version, student.trusted, weights.dump(student))
        self._published_at, self._unpublished = self._clock(), False
        self._bus.publish([PolicyPublished(student.version, self._published_at)])

    def _resumed(self) -> Learner:
        if self.learner is None:
            task, course = self._task, self._course
            start = weights.first_sound(self._store.weights(), task)
            start = start or Student.untrained(task, course.seed)
            start = replace(start, version=self._store.status().policy_version)
            learner = Learner(start, course.strategy, course.seed, imitate=course.imitate)
            learner.recall(self._store.recall())
            self.learner = learner
        return self.learner

    async def GetProgress(self, request: pb.GetProgressRequest) -> pb.GetProgressResponse:
        progress = pb.GetProgressResponse(paused=self._paused)
        if learner := self.learner:
            progress.version, progress.trusted = learner.version, learner.trust.earned
            progress.memory, progress.updates_owed = len(learner.memory), learner.owed
        return progress

    async def SetPaused(self, request: pb.SetPausedRequest) -> pb.SetPausedResponse:
        self._paused = request.paused
        return pb.SetPausedResponse()
