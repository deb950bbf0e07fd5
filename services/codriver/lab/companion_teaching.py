"""The protocol of Chen et al. (2017), with the schemes of Chang et al. (2017) and `guided`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from codriver.lab.measures import (
    HITTING_LINE,
    Estimate,
    estimate,
    hitting_time,
    risk_index,
    worst_window,
)
from codriver.lab.study import Result, Setting
from codriver.lab.training import TrainingConfig
from codriver.models.strategies import ASKS

SETTING = Setting(preset="paper", teacher="paper")
PUBLISHED_BUDGET, GUIDED_BUDGET = 1_500, 150
MAIN = ("none", "ca", "ea", "eapc", "guided")
EARLY, OPENING, SAFE_UNTIL = 100, 1_000, 2_000  # Counts of dialogues.

# Chen et al.'s own figures, partly read off their plots.
PAPER_TESTS = {
    500: {"none": 0.46, "ca": 0.50, "ea": 0.60, "eapc": 0.68},
    6_000: {"none": 0.71, "ca": 0.70, "ea": 0.75, "eapc": 0.77},
}
PAPER_TRAINING = {1_000: {"none": 0.55, "ca": 0.56, "ea": 0.68, "eapc": 0.71}}


@dataclass(frozen=True)
class Protocol:
    arms: dict[str, TrainingConfig]
    seeds: range


def protocol(quick: bool, seeds: int | None = None) -> Protocol:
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
    return Protocol(arms, range(10, 10 + (seeds or (3 if quick else 10))))


class Summary(NamedTuple):
    """Means over seeds. A test that the arm did not take is None."""

    taught_turns: Estimate
    failed_in_1000: Estimate
    worst_100: Estimate
    risk_index: Estimate
    hitting_time: float
    test_100: Estimate | None
    test_500: Estimate | None
    test_1000: Estimate | None
    test_2000: Estimate | None
    test_6000: Estimate | None


def summarize(results: list[Result]) -> Summary:
    success = np.array([result.success for result in results])
    tests = {done: [result.tests[done][0] for result in results] for done in results[0].tests}
    # The fitted curve has one bend, so the early tests count only if the line is crossed early.
    regular = [done for done in tests if done > EARLY]
    slow = regular and np.mean(tests[regular[0]]) < HITTING_LINE
    fitted = regular if slow else list(tests)
    return Summary(
        estimate([sum(result.taught) for result in results]),
        estimate((1 - success[:, :OPENING]).sum(axis=1)),
        worst_window(success[:, :SAFE_UNTIL], 100),
        estimate(risk_index(success)),
        hitting_time(fitted, np.mean([tests[done] for done in fitted], axis=1)),
        *(estimate(tests[n]) if n in tests else None for n in (100, 500, 1_000, 2_000, 6_000)),
    )
