"""A learner in the store: its newest version, its record and its replay memory."""

import logging
from dataclasses import replace
from itertools import chain

from pydantic import ValidationError

from codriver.dialogue.events import PolicyPublished
from codriver.dialogue.task import Task
from codriver.learner.learner import Learner, Record
from codriver.learner.method import LearnerConfig
from codriver.models import weights
from codriver.models.student import Student
from codriver.storage.damage import report_damage
from codriver.storage.ports import Store, place_in_memory

log = logging.getLogger(__name__)
RECORD = "record"


def save(store: Store, learner: Learner, now: float, restores: int = 0) -> None:
    student = learner.student
    save_record(store, learner)
    published = PolicyPublished(student.version, now, restores, student.trusted, student.lessons)
    store.publish(published, weights.dump(student))


def save_record(store: Store, learner: Learner) -> None:
    notes = {f"version {number}": weights.dump(kept) for number, kept in learner.kept.items()}
    store.save_notes({RECORD: learner.record.model_dump_json().encode(), **notes})


def resume(store: Store, task: Task, config: LearnerConfig) -> Learner:
    notes, start = store.notes(), weights.first_intact(store.weights(), task)
    if start is not None and start.scorer.architecture != config.strategy.architecture:
        log.warning("this strategy needs another network; a new student learns the lessons")
        start = None
    if start is None:
        start, notes = Student.untrained(task, config.seed, config.strategy.architecture), {}
    newest = max([start.version, *(published.version for published in store.versions())])
    learner = Learner(replace(start, version=newest), config, _record(notes))
    brake = learner.record.brake
    for version in {each.version for each in brake.kept_versions}:
        if kept := _kept(store, task, notes, version):
            learner.kept[version] = kept
        else:
            brake.forget(version)
    for event in store.recall():
        try:
            learner.recall(event)
        except (LookupError, ValueError, ArithmeticError):  # Damage that still reads as an event.
            _, dialogue, turn, _ = place_in_memory(event)
            report_damage(f"turn {turn} of dialogue {dialogue} in the replay memory")
    return learner


def _record(notes: dict[str, bytes]) -> Record:
    try:
        return Record.model_validate_json(notes.get(RECORD, b"{}"))
    except ValidationError:
        log.error("the student's record is damaged, so it has to earn trust again")
        return Record()


def _kept(store: Store, task: Task, notes: dict[str, bytes], version: int) -> Student | None:
    """The brake's own copy or, if that is damaged, the published one."""
    own = [(version, notes.get(f"version {version}", b""))]
    kept = weights.first_intact(chain(own, store.weights(version - 1, version)), task)
    if kept is None:
        log.error("the brake can no longer go back to policy version %d", version)
    return kept
