"""Trains and tests every policy in every condition."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple

from joblib import Parallel, delayed

from codriver.lab.seeking import model_based, sarsa
from codriver.lab.seeking.exact import discounted_policy, true_model
from codriver.lab.seeking.planning import best_policy, expected_reward
from codriver.lab.seeking.simulator import Simulator, play
from codriver.lab.seeking.states import Policy, World
from codriver.lab.seeking.task import CONDITIONS, Condition
from codriver.lab.seeking.thresholds import THRESHOLDS, threshold_policy

TEST_DIALOGUES = 550
FIXED_RATE, DISCOUNTED = "fixed-rate sarsa", "discounted optimum"
CHECKPOINTS = (100, 300, 1_000, 3_000, 9_600, 16_000, 32_000, 64_000)


class Algorithm(NamedTuple):
    learn: Callable[[World, Random, Sequence[int]], Iterator[Policy]]
    dialogues: int


LEARNERS = {
    "sarsa": Algorithm(sarsa.learn, sarsa.DIALOGUES),
    FIXED_RATE: Algorithm(partial(sarsa.learn, fixed_rate=True), sarsa.DIALOGUES),
    "ours": Algorithm(model_based.learn, sarsa.DIALOGUES // 10),
}


@dataclass(frozen=True)
class StudyConfig:
    seeds: range
    learners: dict[str, Algorithm]
    conditions: Sequence[Condition] = CONDITIONS


class Score(NamedTuple):
    policy: Policy
    exact: float
    tests: list[float]
    curve: dict[int, float]  # The exact reward, by dialogues of training.


SeedRun = dict[str, Score]  # By policy. "threshold" is the best of the four.
Results = dict[Condition, list[SeedRun]]  # A run for each seed.


def study_config(quick: bool, seeds: int | None = None) -> StudyConfig:
    learners = {name: LEARNERS[name] for name in LEARNERS if not (quick and name == FIXED_RATE)}
    return StudyConfig(range(seeds or (1 if quick else 5)), learners)


def run_study(
    config: StudyConfig, jobs: int = -1, progress: Callable[[int], None] = lambda done: None
) -> Results:
    cases = [(condition, seed) for condition in config.conditions for seed in config.seeds]
    results: Results = {condition: [] for condition in config.conditions}
    with Parallel(n_jobs=jobs, return_as="generator", batch_size=1) as parallel:
        for done, run in enumerate(parallel(delayed(_run)(config, *case) for case in cases)):
            results[cases[done][0]].append(run)
            progress(done + 1)
    return results


def _run(config: StudyConfig, condition: Condition, seed: int) -> SeedRun:
    model, label = true_model(condition), f"{seed} {' '.join(condition.cells)}"

    def score(policy: Policy, curve: dict[int, float] | None = None) -> Score:
        tests = play(condition, policy, TEST_DIALOGUES, label)
        return Score(policy, expected_reward(model, policy), tests, curve or {})

    run = {name: score(threshold_policy(*limits)) for name, limits in THRESHOLDS.items()}
    run["threshold"] = max(run.values(), key=lambda each: each.exact)
    for name, (learn, dialogues) in config.learners.items():
        checkpoints = [*(done for done in CHECKPOINTS if done < dialogues), dialogues]
        world = Simulator(condition, Random(f"train {label}"))
        policies = list(learn(world, Random(f"explore {label}"), checkpoints))
        rewards = [expected_reward(model, policy) for policy in policies]
        run[name] = score(policies[-1], dict(zip(checkpoints, rewards, strict=True)))
    run[DISCOUNTED] = score(discounted_policy(condition, sarsa.DISCOUNT))
    run["optimum"] = score(best_policy(model))
    return run
