"""The learner on the bus and over gRPC. It runs on a thread of its own."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from math import inf

from codriver.dialogue.events import DialogueEnded, Event, SystemSpoke
from codriver.dialogue.task import Task
from codriver.errors import OutOfOrder
from codriver.learner import checkpoint
from codriver.learner.learner import Learner
from codriver.learner.method import LearnerConfig
from codriver.learner.trainer import GATHERING, TrainerProcess, load_torch
from codriver.messaging.bus import BATCH, Bus, Consumer
from codriver.settings import Settings
from codriver.storage.ports import MemoryEvent, Store
from codriver.v1 import learner_pb2 as pb

log = logging.getLogger(__name__)
IDLE_WAIT = 0.1
LONGEST_INTAKE = 20  # Batches, after which it learns even if more are waiting.


class LearnerService:
    descriptor = pb.DESCRIPTOR.services_by_name["LearnerService"]

    def __init__(
        self,
        task: Task,
        bus: Bus,
        store: Store,
        settings: Settings,
        lead: Callable[[], str],
        trainer: TrainerProcess | None,
    ) -> None:
        """`lead` gives this replica's term as the learner, or nothing while another has that."""
        self._task, self._bus, self._store = task, bus, store
        config = LearnerConfig.of(settings)
        if trainer and config.strategy.uses_trainer:
            config = config._replace(trainer=partial(trainer.run, self._keep_up))
        self._config, self._settings, self._lead = config, settings, lead
        self.learner: Learner | None = None  # Resumed by the first step, off the start-up path.
        self._term: str | None = None
        self._consumer: Consumer | None = None
        self.paused = False
        self._busy = self._urgent = False
        self._unsaved: int | None = None  # While a version is not stored: the one it restores.
        self._published_at = -inf
        self._endings: dict[str, DialogueEnded] = {}

    @property
    def idle(self) -> str:
        """Why it is not learning, although nothing is wrong with it."""
        if self.paused:
            return "the learner is paused"
        if self.learner and self.learner.record.brake.applied:
            return "success fell, and the brake is on until the restored version has been measured"
        return "this learner is standing by" if self._term == "" else ""

    def step(self) -> None:
        if (term := self._lead()) != self._term:
            self._change_term(term)
        if not term:
            time.sleep(IDLE_WAIT)
            return
        learner = self._resumed()
        if self._consumer is None:
            kinds = (SystemSpoke, DialogueEnded)
            self._consumer = Consumer(self._bus, "learner", kinds, self._take_in)
        for _ in range(LONGEST_INTAKE):  # The log comes first, so that no lesson is left waiting.
            self._busy = self._consumer.step(0.0 if self._busy else IDLE_WAIT) == BATCH
            if not self._busy:
                break
        if self.paused:
            time.sleep(GATHERING)
            return
        if self._settings.lock_step:
            for dialogue, ending in list(self._endings.items()):
                if all((dialogue, turn + 1) in learner.memory for turn in range(ending.turns)):
                    del self._endings[dialogue]
                    learner.catch_up()
                    self._make_version(learner)
            self._save(learner)
            return
        urgent, self._urgent = self._urgent, False  # What comes in meanwhile is for the next round.
        self._busy = learner.learn()
        due = time.monotonic() - self._published_at >= self._settings.publish_interval
        if due or urgent or learner.restored is not None:
            self._flush(learner)
        if not self._busy:
            time.sleep(GATHERING)

    def _keep_up(self) -> None:
        """While the trainer works. A backlog taken in at once would slow the turns beside it."""
        if self._consumer and self.learner and not self._settings.lock_step:
            self._consumer.step()

    def close(self) -> None:
        """Outcomes change the student's record even when they make no new version."""
        if (learner := self.learner) is not None and self._lead() == self._term:
            self._flush(learner)
            checkpoint.save_record(self._store, learner)

    def _change_term(self, term: str) -> None:
        """Another replica may have learned meanwhile, so this one starts again from the store."""
        if self._consumer is not None:
            self._consumer.close()
        self._term, self._consumer, self.learner, self._unsaved = term, None, None, None
        log.info("this replica is the learner" if term else "this learner is standing by")

    def _flush(self, learner: Learner) -> None:
        """Publish what has been learned since the last version, if anything."""
        if learner.has_news:
            self._make_version(learner)
        self._save(learner)

    def _take_in(self, events: Sequence[MemoryEvent]) -> list[Event]:
        learner = self._resumed()
        events = [learner.observe(event) for event in events]
        for event in events:
            if isinstance(event, SystemSpoke):
                paced = event.is_lesson and self._config.strategy.paced
                self._urgent |= paced or event.revision > 0
            elif self._settings.lock_step and event.success is not None:
                self._endings[event.dialogue] = event
        self._store.remember(events, learner.memory.horizon)
        return []

    def _make_version(self, learner: Learner) -> None:
        self._unsaved = learner.restored or self._unsaved or 0
        if not learner.next_version().finite():
            log.error("learning has diverged; going back to the last published version")
            self.learner = self._unsaved = None

    def _save(self, learner: Learner) -> None:
        if self._unsaved is not None:
            checkpoint.save(self._store, learner, time.time(), restores=self._unsaved)
            self._unsaved, self._published_at = None, time.monotonic()

    def _resumed(self) -> Learner:
        if self.learner is None:
            learner = checkpoint.resume(self._store, self._task, self._config)
            self._config.trainer(load_torch)
            self.learner = learner
        return self.learner

    async def GetProgress(self, request: pb.GetProgressRequest) -> pb.GetProgressResponse:
        progress = pb.GetProgressResponse(paused=self.paused, standby=self._term == "")
        if learner := self.learner:
            progress.version, progress.trusted = learner.student.version, learner.student.trusted
            progress.memory, progress.updates_owed = len(learner.memory), learner.owed
            progress.updates_skipped = learner.skipped
            if (brake := learner.record.brake).applied and brake.good:
                progress.rolled_back_to = brake.good.version
        return progress

    async def SetPaused(self, request: pb.SetPausedRequest) -> pb.SetPausedResponse:
        if self._term == "":
            raise OutOfOrder("this replica is standing by; call the active learner")
        self.paused = request.paused
        return pb.SetPausedResponse()
