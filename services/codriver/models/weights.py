"""A student as a safetensors file, tied to its slots, action set and feature version."""

import logging
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import safetensors.numpy

from codriver import files, limits
from codriver.dialogue.task import Task
from codriver.errors import BadInput
from codriver.models import features
from codriver.models.scorer import Scorer
from codriver.models.student import ARCHITECTURES, Student
from codriver.models.weights_file import KEY, Header, checksum, unpack

log = logging.getLogger(__name__)
FORMAT = 1
STUDENT_FIELDS = ("version", "trusted", "wary", "exploration", "lessons", "departures")


def dump(student: Student) -> bytes:
    tensors, task = student.scorer.tensors, student.task
    header = Header(
        format=FORMAT,
        features=features.VERSION,
        architecture=student.scorer.architecture,
        preset=task.preset,
        slots=task.domain.informable,
        actions=task.actions.names,
        **{name: getattr(student, name) for name in STUDENT_FIELDS},
        sha256=checksum(tensors, student.departures),
    )
    named = {f"t{position}": tensor for position, tensor in enumerate(tensors)}
    return safetensors.numpy.save(named, {KEY: header.model_dump_json(exclude_none=True)})


def load(data: bytes, task: Task, source: str) -> Student:
    """`source` names the weights in errors."""
    header, named = unpack(data, source)
    if problem := _mismatch(header, task):
        raise BadInput(f"{source}: {problem}")
    blank = _blank(task, header.architecture)
    layout = {f"t{at}": (like.shape, like.dtype) for at, like in enumerate(blank.tensors)}
    if layout != {name: (tensor.shape, tensor.dtype) for name, tensor in named.items()}:
        raise BadInput(f"{source}: its tensors do not fit the network")
    tensors = [named[name].copy() for name in layout]
    if checksum(tensors, header.departures) != header.sha256:
        raise BadInput(f"{source}: is damaged; its checksum does not match")
    fields = {name: getattr(header, name) for name in STUDENT_FIELDS}
    if not (student := Student(task, blank.with_tensors(tensors), **fields)).finite():
        raise BadInput(f"{source}: holds numbers that are not finite")
    return student


def load_file(path: Path, task: Task) -> Student:
    return load(files.read_bytes(path, limits.DOCUMENT_BYTES), task, str(path))


def first_intact(versions: Iterable[tuple[int, bytes]], task: Task) -> Student | None:
    """The first of these stored versions that passes every check."""
    for version, data in versions:
        try:
            return load(data, task, f"policy version {version}")
        except BadInput as error:
            log.error("refused %s", error)
    return None


@lru_cache(maxsize=4)
def _blank(task: Task, architecture: str) -> Scorer:
    return Student.untrained(task, 0, architecture).scorer


def _mismatch(header: Header, task: Task) -> str | None:
    if (header.format, header.features) != (FORMAT, features.VERSION):
        return (
            f"has format {header.format} and features {header.features}; "
            f"this codriver reads format {FORMAT} and features {features.VERSION}"
        )
    if header.architecture not in ARCHITECTURES:
        return f"holds a kind of network that this codriver lacks: {header.architecture[:40]}"
    if header.slots != task.domain.informable:
        return (
            f"was trained for the slots {', '.join(header.slots)}, "
            f"and this domain has {', '.join(task.domain.informable)}"
        )
    if header.preset != task.preset:
        return f"was trained with --preset {header.preset}, and this is --preset {task.preset}"
    if header.actions != task.actions.names:
        changed = sorted({*header.actions} ^ {*task.actions.names})
        return f"was trained for other actions; these differ: {', '.join(changed)}"
    return None
