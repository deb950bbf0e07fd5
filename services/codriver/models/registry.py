"""Policies by name, for `--teacher` and `evaluate`. A new one is a line in NAMED."""

from collections.abc import Callable
from pathlib import Path

from codriver.dialogue.events import RULES
from codriver.dialogue.task import Task
from codriver.errors import BadInput
from codriver.models.chooser import Chooser
from codriver.models.rules import RulePolicy

PAPER_TEACHER = Path(__file__).with_name("paper-teacher.safetensors")


def _checkpoint(path: Path, task: Task) -> Chooser:
    from codriver.models import weights  # The rules run without numpy.

    return weights.load_file(path, task)


def _paper(task: Task) -> Chooser:
    if task.preset != "paper":
        raise BadInput("the paper teacher knows only the paper's actions; add --preset paper")
    return _checkpoint(PAPER_TEACHER, task)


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
    return _checkpoint(Path(name), task)
