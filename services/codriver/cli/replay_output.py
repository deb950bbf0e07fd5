"""What each of the three jobs of `codriver replay` prints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from codriver import files
from codriver.cli.display import note, progress
from codriver.dialogue.events import BudgetSet, PolicyPinned
from codriver.dialogue.task import Task
from codriver.errors import BadInput
from codriver.lab import replay
from codriver.lab.log_locations import empty_store
from codriver.learner.learner import new_learner
from codriver.learner.method import LearnerConfig
from codriver.models import weights
from codriver.models.registry import chooser_named
from codriver.settings import Settings
from codriver.storage.sorted_log import SortedLog

DIFFERENCES = 5


class Replay:
    def __init__(self, log: SortedLog, task: Task, settings: Settings, as_json: bool) -> None:
        self._sorted_log, self._task, self._settings, self._as_json = log, task, settings, as_json

    def rebuild(self, *, cut_short: bool = False) -> None:
        sorted_log, learner = (
            self._sorted_log,
            new_learner(self._task, LearnerConfig.of(self._settings)),
        )
        empty = empty_store(self._settings, sorted_log, cut_short=cut_short)
        with empty as (store, place), self._progress() as show:
            partial = replay.rebuild(sorted_log, learner, store, show)
            status = store.status()
        if partial:
            note(f"{partial:,} dialogues lack turns: they are learned from, but not counted.")
        if status.shadow_turns:
            agreed = f"{status.shadow_agreed:,} of the {status.shadow_turns:,} turns"
            note(f"As it learned, the student agreed with {agreed} that another bot answered.")
        if not sorted_log.of_kind(BudgetSet):
            note("The log does not say what the budget is, so the next start sets it.")
        if (pins := sorted_log.of_kind(PolicyPinned)) and pins[-1].version and not status.pinned:
            note(f"Version {pins[-1].version} was pinned. The log lacks its weights, so none is.")
        self._print(
            status.model_dump() | {"memory": len(learner.memory)},
            f"Rebuilt {status.dialogues:,} dialogues into {place}\n"
            f"  Memory  {len(learner.memory):,} turns, {learner.student.lessons:,} lessons\n"
            f"  Budget  {status.budget_spent:,} spent, {status.budget_left:,} left\n"
            f"  Policy  version {status.policy_version}, {'' if status.trusted else 'not '}trusted"
            f"{', pinned' if status.pinned else ''}",
        )

    def retrain(self, out: Path) -> None:
        learner = new_learner(self._task, LearnerConfig.of(self._settings))
        with self._progress() as show:
            dialogues = sum(1 for _ in replay.relearn(self._sorted_log, learner, show))
        files.write(out, weights.dump(learner.student))
        self._print(
            {"dialogues": dialogues, "lessons": learner.student.lessons},
            f"Wrote {out}, trained by {self._settings.strategy} on {dialogues:,} dialogues",
        )

    def compare(self, name: str) -> None:
        candidate = chooser_named(name, self._task)
        with self._progress() as show:
            found = replay.compare(self._sorted_log, self._task, candidate, show)
        if not (turns := found.turns.total()):
            raise BadInput("the log has no turn with a choice of replies")
        shares = {by: found.agreed[by] / count for by, count in sorted(found.turns.items())}
        differences = sorted(found.differences.items(), key=lambda item: (-item[1], item[0]))
        figures = {
            "turns": turns,
            "agreement": found.agreed.total() / turns,
            "by": {by: {"turns": found.turns[by], "agreement": shares[by]} for by in shares},
            "differences": [{"logged": a, "candidate": b, "turns": n} for (a, b), n in differences],
        }
        lines = [f"{name} agrees with {figures['agreement']:.1%} of {turns:,} logged choices"]
        lines += [f"  {shares[by]:6.1%} of the {by}'s {found.turns[by]:,}" for by in shares]
        lines += ["Most often it differs like this"] if differences else []
        lines += [f"  {n:6,}  {b} in place of {a}" for (a, b), n in differences[:DIFFERENCES]]
        self._print(figures, "\n".join(lines))

    @contextmanager
    def _progress(self) -> Iterator[replay.Progress]:
        with progress("Replaying", self._sorted_log.dialogues()) as show:
            yield lambda done: show(done, "")

    def _print(self, figures: dict[str, Any], text: str) -> None:
        typer.echo(json.dumps(figures) if self._as_json else text)
