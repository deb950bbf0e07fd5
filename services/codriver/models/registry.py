"""Policies by name, for `--teacher` and `evaluate`. A new one is a line in NAMED."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from codriver.dialogue.actions import Chooser
from codriver.dialogue.events import RULES
from codriver.dialogue.task import Task
from codriver.errors import BadInput
from codriver.models.rules import RulePolicy

if TYPE_CHECKING:
    from codriver.models.student import Student

PAPER_TEACHER = Path(__file__).with_name("paper-teacher.safetensors")


def student_in(path: str | PathLike[str], task: Task) -> "Student":
    from codriver.models import weights  # The rules run without numpy.

    return weights.load_file(Path(path), task)


def _paper(task: Task) -> Chooser:
    if task.preset != "paper":
        raise BadInput("the paper teacher knows only the paper's actions; add --preset paper")
    return student_in(PAPER_TEACHER, task)


NAMED: dict[str, Callable[[Task], Chooser]] = {RULES: RulePolicy, "paper": _paper}


def teacher_named(name: str, task: Task) -> Chooser:
    try:
        return chooser_named(name, task)
    except BadInput as error:
        raise BadInput(f"--teacher: {error}") from error


def chooser_named(name: str, task: Task) -> Chooser:
    if name in NAMED:
        return NAMED[name](task)
    if not Path(name).is_file():
        raise BadInput(f"'{name}' is not a weights file, nor one of {', '.join(NAMED)}")
    return student_in(name, task)
