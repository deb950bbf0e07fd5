"""Runs many trainings over the cores. Each is saved as it ends, so a study can be resumed."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from joblib import Parallel, delayed
from pydantic import BaseModel

from codriver import files
from codriver.dialogue.task import make_task
from codriver.documents import read_json
from codriver.domain.domain import load_domain
from codriver.errors import BadInput
from codriver.lab.training import TrainingConfig, train
from codriver.models.registry import chooser_named


class Setting(BaseModel, frozen=True):
    preset: str
    teacher: str
    domain: Path | None = None


class Result(BaseModel):
    success: list[int]
    taught: list[int]
    tests: dict[int, tuple[float, float, float]]  # Success, turns and reward.
    roll_backs: int


def run_study(
    setting: Setting,
    arms: Mapping[str, TrainingConfig],
    seeds: range,
    folder: Path,
    jobs: int = -1,
    progress: Callable[[int], None] = lambda done: None,
) -> dict[str, list[Result]]:
    paths, missing = {name: list[Path]() for name in arms}, []
    for name, arm in arms.items():
        for plan in (replace(arm, seed=seed) for seed in seeds):
            # The name holds all that was asked for, so a changed plan is never taken for done.
            digest = hashlib.sha256(repr((setting, plan)).encode()).hexdigest()[:12]
            paths[name].append(path := folder / f"{plan.strategy}-{plan.seed}-{digest}.json")
            missing += [] if _is_sound(path) else [(plan, path)]
    done = len(arms) * len(seeds) - len(missing)
    progress(done)
    with Parallel(n_jobs=jobs, return_as="generator_unordered", batch_size=1) as parallel:
        for _ in parallel(delayed(_run)(setting, plan, path) for plan, path in missing):
            progress(done := done + 1)
    return {name: [read_json(path, Result) for path in paths[name]] for name in arms}


def _is_sound(path: Path) -> bool:
    try:
        read_json(path, Result)
    except BadInput:
        return False
    return True


def _run(setting: Setting, plan: TrainingConfig, path: Path) -> None:
    task = make_task(load_domain(setting.domain), setting.preset)
    run = train(task, chooser_named(setting.teacher, task), plan)
    result = Result(
        success=[trained.outcome.success for trained in run.dialogues],
        taught=[trained.taught_turns for trained in run.dialogues],
        tests={done: tuple(means) for done, means in run.tests.items()},
        roll_backs=len(run.roll_backs),
    )
    files.write(path, result.model_dump_json())
