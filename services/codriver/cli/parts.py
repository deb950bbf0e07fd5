"""Builds each service on a bus and a store, when it is first wanted.

Some imports are local, so that a process loads no library that it will not use.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codriver.dialogue.strategies import strategy_named
from codriver.dialogue.task import Task, make_task
from codriver.domain.domain import Domain, load_domain
from codriver.errors import BadInput
from codriver.gateway.gateway import Gateway
from codriver.gateway.service import GatewayService
from codriver.messaging.bus import Bus
from codriver.messaging.turn_client import Manners, TurnClient
from codriver.models.registry import teacher_named
from codriver.models.rules import RulePolicy
from codriver.settings import HUMAN, LLM, Settings
from codriver.simulator.service import SimulatorService
from codriver.storage import records
from codriver.storage.ports import Store
from codriver.teacher.arbiter import Arbiter
from codriver.teacher.inbox import Inbox
from codriver.teacher.pacing import Pacing
from codriver.teacher.service import TeacherService
from codriver.teacher.teachers import ModelTeacher, People, Teacher
from codriver.tracker.service import TrackerService
from codriver.understanding.hearing import Hearing, Reader, Transcriber

if TYPE_CHECKING:
    from codriver.learner.service import LearnerService
    from codriver.policy.service import PolicyService


class Kit(NamedTuple):
    task: Task
    teachers: list[Teacher]
    transcriber: Transcriber | None


def load_kit(settings: Settings, services: Collection[str]) -> Kit:
    """All that these services load. This checks their settings, and touches nothing."""
    task = make_task(load_domain(settings.domain), settings.preset)
    teachers = hire(settings, task) if "teacher" in services else []
    return Kit(task, teachers, _transcriber(settings) if "gateway" in services else None)


def hire(settings: Settings, task: Task) -> list[Teacher]:
    """The chain of teachers."""
    teachers: list[Teacher] = []
    for name in map(str.strip, settings.teacher.split(",")):
        if name == HUMAN:
            teachers.append(People())
        elif name == LLM:
            from codriver.teacher.language_model import LanguageModel

            teachers.append(LanguageModel.of(settings, task.domain))
        elif Path(name).name in (HUMAN, LLM):
            raise BadInput(f"--teacher: a weights file cannot be called '{Path(name).name}'")
        else:
            teachers.append(ModelTeacher(Path(name).name, teacher_named(name, task)))
    return teachers


def _transcriber(settings: Settings) -> Transcriber | None:
    if not (settings.whisper or settings.transcribe_url):
        return None

    from codriver.understanding.speech import Endpoint, Speech, on_a_thread

    if settings.transcribe_url and settings.transcribe_model:
        url, model = settings.transcribe_url, settings.transcribe_model
        return Speech(Endpoint(url, model, settings.transcribe_key, settings.transcribe_language))
    try:
        from codriver.understanding.whisper import Whisper
    except ModuleNotFoundError as error:
        raise BadInput(
            "--whisper needs the speech extra: pip install 'codriver[speech]'"
        ) from error
    return Speech(on_a_thread(Whisper(settings.whisper_model).transcribe))


def _reader(settings: Settings, domain: Domain) -> Reader | None:
    if not settings.rasa_url:
        return None

    from codriver.understanding.rasa_nlu import RasaNlu

    return RasaNlu(domain, settings.rasa_url, settings.rasa_token)


class Parts:
    def __init__(
        self, settings: Settings, kit: Kit, bus: Bus, store: Store, lead: Callable[[], str]
    ) -> None:
        self.settings, self.task, self.bus, self.store = settings, kit.task, bus, store
        self.strategy = strategy_named(settings.strategy, settings.ask)
        self._kit, self._lead = kit, lead

    @cached_property
    def turn_client(self) -> TurnClient:
        settings = self.settings
        manners = Manners(
            settings.turn_deadline, settings.idle_timeout, settings.max_open_dialogues
        )
        return TurnClient(self.task.domain, self.bus, self.store, manners)

    @cached_property
    def gateway(self) -> Gateway:
        domain, s = self.task.domain, self.settings
        hearing = Hearing(domain, self._kit.transcriber, _reader(s, domain))
        return Gateway(domain, self.turn_client, self.store, hearing, s.share, self.logged)

    async def logged(self) -> None:
        """Returns once all that this process has had the store log is safe."""

    @cached_property
    def gateway_service(self) -> GatewayService:
        return GatewayService(self.gateway)

    @cached_property
    def simulator(self) -> SimulatorService:
        patience = self.settings.turn_deadline if self.settings.lock_step else None
        return SimulatorService(
            self.task.domain, self.turn_client, self.store, patience, self.learning
        )

    async def learning(self) -> None:
        """Returns once the learner has started, if it is in this process."""

    @cached_property
    def tracker(self) -> TrackerService:
        return TrackerService(self.task.domain, self.bus)

    @cached_property
    def policy(self) -> PolicyService:
        from codriver.models.student import Student
        from codriver.policy.service import PolicyService

        seed = self.settings.seed
        untrained = Student.untrained(self.task, seed, self.strategy.architecture)
        return PolicyService(untrained, self.bus, self.store, seed, self.settings.lock_step)

    @cached_property
    def inbox(self) -> Inbox:
        fallback = RulePolicy(self.task) if self.settings.fallback else None
        arbiter = Arbiter(self.task, self.strategy, fallback, self.settings.seed)
        return Inbox(self.task, self.store, arbiter, self.settings.teacher_wait)

    @cached_property
    def teacher(self) -> TeacherService:
        records.start_budget(self.store, self.settings.budget)
        records.log_old_pin(self.store)
        paced = self.strategy.ask == "unsure" and not self.settings.lock_step
        pacing = Pacing() if paced else None
        return TeacherService(
            self.task, self.bus, self.store, self.inbox, self._kit.teachers, pacing
        )

    @cached_property
    def learner(self) -> LearnerService:
        from codriver.learner.method import LearnerConfig
        from codriver.learner.service import LearnerService, PublishSchedule

        s = self.settings
        config = LearnerConfig(self.strategy, s.seed, s.fallback, trials=s.trials)
        schedule = PublishSchedule(s.publish_interval, s.lock_step)
        return LearnerService(self.task, self.bus, self.store, config, schedule, self._lead)
