"""A learner in the store: its newest version, its record and its replay memory."""

import logging
from dataclasses import replace

from codriver.dialogue.events import PolicyPublished
from codriver.dialogue.task import Task
from codriver.learner.learner import Learner, Record
from codriver.learner.method import Course
from codriver.models import weights
from codriver.models.student import Student
from codriver.runtime.store import Store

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


def resume(store: Store, task: Task, course: Course) -> Learner:
    notes, start = store.notes(), weights.first_sound(store.weights(), task)
    if start is not None and start.scorer.architecture != course.strategy.architecture:
        log.warning("this strategy needs another network; a new student learns the lessons")
        start = None
    if start is None:
        start, notes = Student.untrained(task, course.seed, course.strategy.architecture), {}
    newest = max((published.version for published in store.versions()), default=0)
    learner = Learner(replace(start, version=newest), course)
    if RECORD in notes:
        learner.record = Record.model_validate_json(notes.pop(RECORD))
        kept = (weights.load(data, task, f"kept {name}") for name, data in notes.items())
        learner.kept = {student.version: student for student in kept}
    learner.recall(store.recall())
    return learner
