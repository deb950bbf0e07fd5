"""The study's arms, and their runs. Each run is saved as it ends, so a study can be resumed."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from joblib import Parallel, delayed
from pydantic import BaseModel

from codriver import files
from codriver.dialogue.task import load_task
from codriver.documents import read_json
from codriver.errors import BadInput
from codriver.lab.evaluation import evaluate
from codriver.lab.training import TrainingConfig, train
from codriver.models.registry import chooser_named
from codriver.models.strategies import ASKS

PUBLISHED_BUDGET, GUIDED_BUDGET = 1_500, 150
MAIN = ("none", "ca", "ea", "eapc", "guided")
EARLY, OPENING, SAFE_UNTIL = 100, 1_000, 2_000  # Counts of dialogues.


@dataclass(frozen=True)
class StudyConfig:
    arms: dict[str, TrainingConfig]
    seeds: range
    preset: str = "paper"
    teacher: str = "paper"
    domain: Path | None = None


class Result(BaseModel):
    success: list[int]
    taught: list[int]
    tests: dict[int, tuple[float, float, float]]  # Success, turns and reward.
    roll_backs: int


Results = dict[str, list[Result]]  # By arm, and then by seed.


def study_config(quick: bool, seeds: int | None = None) -> StudyConfig:
    """Seeds count from 10. Nothing was tuned on those."""
    long = TrainingConfig(budget=PUBLISHED_BUDGET, dialogues=6_000, also_test=(1, EARLY))
    short = replace(long, dialogues=OPENING, test_every=250, test_dialogues=300, also_test=(1,))
    if quick:
        long = replace(long, dialogues=SAFE_UNTIL, test_dialogues=300)
    arms = {name: replace(long, strategy=name) for name in MAIN}
    arms["guided"] = guided = replace(arms["guided"], budget=GUIDED_BUDGET)
    if not quick:
        for strategy in ("ca", "ea", "eapc"):
            for ask in (ask for ask in ASKS if ask not in ("early", "unsure")):
                arms[f"{strategy}, {ask}"] = replace(short, strategy=strategy, ask=ask)
        arms["eapc, 150 turns"] = replace(short, strategy="eapc", budget=GUIDED_BUDGET)
        tried = replace(guided, dialogues=SAFE_UNTIL, test_every=1_000)
        arms["guided, 15% of answers random"] = replace(tried, slips=0.15)
        arms["guided, 30% of outcomes known"] = replace(tried, reported=0.3)
        arms["guided, no teaching"] = replace(tried, budget=0)
    return StudyConfig(arms, range(10, 10 + (seeds or (3 if quick else 10))))


def run_study(
    study: StudyConfig, folder: Path, jobs: int, progress: Callable[[int], None] = lambda _: None
) -> Results:
    paths, missing = {name: list[Path]() for name in study.arms}, []
    for name, arm in study.arms.items():
        for config in (replace(arm, seed=seed) for seed in study.seeds):
            # The name holds all that was asked for, so a changed run is never taken for done.
            asked = study.preset, study.teacher, study.domain, config
            digest = hashlib.sha256(repr(asked).encode()).hexdigest()[:12]
            paths[name].append(path := folder / f"{config.strategy}-{config.seed}-{digest}.json")
            missing += [] if _is_intact(path) else [(config, path)]
    progress(done := len(study.arms) * len(study.seeds) - len(missing))
    with Parallel(n_jobs=jobs, return_as="generator_unordered", batch_size=1) as parallel:
        for _ in parallel(delayed(_run)(study, config, path) for config, path in missing):
            progress(done := done + 1)
    return {name: [read_json(path, Result) for path in paths[name]] for name in paths}


def teachers_success(study: StudyConfig) -> float:
    """On the callers that the students are tested on."""
    task, callers = load_task(study.domain, study.preset), study.arms["guided"].test_dialogues
    teacher = chooser_named(study.teacher, task)
    return fmean(evaluate(task, teacher, callers, seed).success for seed in study.seeds)


def _is_intact(path: Path) -> bool:
    try:
        read_json(path, Result)
    except BadInput:
        return False
    return True


def _run(study: StudyConfig, config: TrainingConfig, path: Path) -> None:
    task = load_task(study.domain, study.preset)
    run = train(task, chooser_named(study.teacher, task), config)
    result = Result(
        success=[trained.outcome.success for trained in run.dialogues],
        taught=[trained.taught_turns for trained in run.dialogues],
        tests={done: tuple(means) for done, means in run.tests.items()},
        roll_backs=len(run.roll_backs),
    )
    files.write(path, result.model_dump_json())
