"""Measures `guided` beyond the paper's setting: on other domains, and live.

Usage: python benchmarks/guided.py domain RUNS_DIR DOMAIN_DIR [FIRST_SEED SEEDS]
       python benchmarks/guided.py live CALLERS [FIRST_SEED SEEDS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import uvloop

from codriver import bootstrap
from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.lab.companion_teaching.study import StudyConfig, run_study
from codriver.lab.evaluation import evaluate
from codriver.lab.measures import estimate, worst_window
from codriver.lab.training import TrainingConfig
from codriver.models.rules import RulePolicy
from codriver.settings import Settings
from codriver.v1.simulator_pb2 import SimulateRequest

TEST_CALLERS = 1_000


def show(title: str, figure: tuple[float, float]) -> None:
    print(f"{title:<40}{figure[0]:8.3f} ± {figure[1]:.3f}")


def on_domain(runs: Path, folder: Path, seeds: range) -> None:
    """The rule teacher and 300 turns, against the rules themselves on the same test callers."""
    config = TrainingConfig(budget=300, dialogues=1_000, test_every=0, test_dialogues=TEST_CALLERS)
    study = StudyConfig({"guided": config}, seeds, "default", "rules", folder)
    [results] = run_study(study, runs, jobs=-1).values()
    task = make_task(load_domain(folder))
    rules = np.array([evaluate(task, RulePolicy(task), TEST_CALLERS, seed) for seed in seeds])
    student = np.array([result.tests[1_000] for result in results])
    show("rules: success", estimate(rules[:, 0]))
    show("rules: reward", estimate(rules[:, 2]))
    show("callers served while learning", estimate([np.mean(r.success) for r in results]))
    show("worst window of 100", worst_window([result.success for result in results], 100))
    show("student at 1,000: success", estimate(student[:, 0]))
    show("student at 1,000: reward", estimate(student[:, 2]))
    show("its reward less the rules'", estimate(student[:, 2] - rules[:, 2]))


async def live(seed: int, callers: int) -> tuple[list[bool], list[float]]:
    """`serve --no-fallback` under the paper's preset. Nothing waits for the learner."""
    with tempfile.TemporaryDirectory() as data:
        where = {"data": Path(data), "http": ":0", "grpc": ":0"}
        settings = Settings(
            preset="paper", teacher="paper", budget=150, seed=seed, fallback=False, **where
        )
        async with bootstrap.serve(settings) as system:
            request = SimulateRequest(dialogues=2_000, callers=callers, seed=seed)
            success, students = [], []
            async for call in system.simulator.Simulate(request):
                success.append(call.success)
                if len(success) in (100, 2_000):
                    students.append(system.policy.policy.student)
    return success, [evaluate(s.task, s, TEST_CALLERS, seed).success for s in students]


def served_live(callers: int, seeds: range) -> None:
    curves, tests = zip(*(uvloop.run(live(seed, callers)) for seed in seeds), strict=True)
    show("failed of the first 1,000", estimate([curve[:1_000].count(False) for curve in curves]))
    show("first window of 100", estimate([np.mean(curve[:100]) for curve in curves]))
    show("worst window of 100", worst_window(curves, 100))
    show("student at 100", estimate([test[0] for test in tests]))
    show("student at 2,000", estimate([test[1] for test in tests]))


def seeds_from(given: list[str]) -> range:
    first, count = map(int, given) if given else (20, 10)
    return range(first, first + count)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["domain", runs, folder, *seeds]:
            on_domain(Path(runs), Path(folder), seeds_from(seeds))
        case ["live", callers, *seeds]:
            served_live(int(callers), seeds_from(seeds))
        case _:
            sys.exit(__doc__)
