"""Measures when a policy presents a list, and what it earns, at a low and a high cost per item.

Usage: python -m benchmarks.lists tune DOMAIN_DIR
       python -m benchmarks.lists learn DOMAIN_DIR [FIRST_SEED SEEDS]

`tune` prints the thresholds that TUNED holds for San Francisco, and `learn` compares with them.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.guided import seeds_from
from codriver.dialogue.actions import Chooser
from codriver.dialogue.lists import items_of
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import Task, make_task
from codriver.domain.domain import Domain, load_domain
from codriver.domain.spec import Lists
from codriver.domain.table import read_csv
from codriver.lab.evaluation import evaluate
from codriver.lab.measures import estimate
from codriver.lab.training import TrainingConfig, train
from codriver.models.list_rules import ListRules
from codriver.models.rules import RulePolicy, Thresholds
from scripts.search import climb
from scripts.tune_rules import TUNING_SEED

ITEM_COSTS = (0.1, 1.0)
TUNING_CALLERS, TEST_CALLERS = 2_000, 3_000
DIALOGUES = 4_000
LEAST_GAIN = 0.05


@dataclass(frozen=True)
class TunableLists(ListRules):
    """With further thresholds, which make the tuned policy a harder baseline."""

    present_late_up_to: int = 10  # Matches, from the caller's turn number `late_from`.
    late_from: int = 6
    present_from: int = 2  # One match is presented as an offer with all its facts.
    present_open_slots: int = 0  # With fewer slots unsettled than these, offer one item.

    def worth_presenting(self, situation: Situation) -> bool:
        known, late = situation.known, situation.belief.turn >= self.late_from
        most = self.present_late_up_to if late else self.present_up_to
        unsettled = sum(slot not in known for slot in situation.domain.askable)
        return (
            not situation.fits
            and self.present_from <= len(situation.matches) <= most
            and unsettled >= self.present_open_slots
            and all(situation.slots[slot].chance >= self.present_sure_above for slot in known)
        )


def among(*values: float) -> Callable[[Any], Sequence[float]]:
    return lambda current: values


def around(chance: float) -> list[float]:
    return [round(min(1.0, max(0.0, chance + step)), 2) for step in (-0.15, 0.15)]


LISTING = {
    "present_up_to": among(0, 2, 3, 5, 10, 20, 40, 1_000),
    "present_late_up_to": among(0, 2, 3, 5, 10, 20, 1_000),
    "late_from": among(3, 6, 9),
    "present_from": among(1, 2),
    "present_open_slots": among(0, 1, 2, 3, 4),
    "present_sure_above": around,
    "implicit_below": around,
    "implicit_above": around,
}
ASKING = {
    "confirm_unasked_below": around,
    "confirm_below": around,
    "unmatched_doubt": around,
    "confirm_dontcare_below": around,
    "confirm_guess_above": around,
    "other_above": around,
    "enough_constraints": among(3, 4),
    "open_slots": among(0, 1),
}
TUNED: dict[float, tuple[Thresholds, ListRules]] = {
    0.1: (
        Thresholds(),
        TunableLists(
            10, present_late_up_to=0, present_open_slots=3, implicit_below=1.0, implicit_above=0.35
        ),
    ),
    1.0: (
        Thresholds(),
        TunableLists(
            5, present_late_up_to=2, late_from=3, present_open_slots=4, implicit_below=1.0
        ),
    ),
}


class Figures(NamedTuple):
    reward: float
    success: float
    turns: float
    items_a_list: float
    items_a_call: float


class Watched:
    """A policy, with a record of the length of each list that it shows."""

    def __init__(self, task: Task, policy: Chooser) -> None:
        self._actions, self._policy = task.actions, policy
        self.lengths: list[int] = []

    def choose(self, situations: Sequence[Situation]) -> list[str]:
        chosen = self._policy.choose(situations)
        replies = map(self._actions.perform, chosen, situations)
        self.lengths += [len(items) for items in map(items_of, replies) if items]
        return chosen


def measure(task: Task, policy: Chooser, seed: int) -> Figures:
    watched = Watched(task, policy)
    success, turns, reward = evaluate(task, watched, TEST_CALLERS, seed)
    length = fmean(watched.lengths) if watched.lengths else 0.0
    return Figures(reward, success, turns, length, sum(watched.lengths) / TEST_CALLERS)


@cache
def task_at(folder: Path, item_cost: float) -> Task:
    spec = load_domain(folder).spec.model_copy(update={"lists": Lists(item_cost=item_cost)})
    return make_task(Domain(spec, read_csv(folder / spec.venues, spec.slots)))


def tune(task: Task) -> tuple[Thresholds, ListRules]:
    """Those for listing and those for asking in turn, from the defaults, until neither gains."""

    @cache
    def reward(asking: Thresholds, listing: ListRules) -> float:
        policy = RulePolicy(task, asking, listing)
        return evaluate(task, policy, TUNING_CALLERS, TUNING_SEED).reward

    assert task.domain.spec.lists
    most = ListRules.at(task.domain.spec.lists).present_up_to
    best, last = (Thresholds(), TunableLists(most, present_late_up_to=most)), None
    while best != last:
        asking, listing = last = best
        listing = climb(listing, LISTING, partial(reward, asking), LEAST_GAIN)
        asking = climb(asking, ASKING, lambda a, fixed=listing: reward(a, fixed), LEAST_GAIN)
        best = asking, listing
    return best


def student_of(task: Task, teacher: Chooser, seed: int) -> Chooser:
    config = TrainingConfig(dialogues=DIALOGUES, test_every=0, test_dialogues=1, seed=seed)
    return train(task, teacher, config).student


def compare(folder: Path, item_cost: float, seed: int) -> dict[str, Figures]:
    """On the same test callers, whom neither tuning nor training has met."""
    task = task_at(folder, item_cost)
    tuned = RulePolicy(task, *TUNED[item_cost])
    policies: dict[str, Chooser] = {
        "never a list": RulePolicy(task, lists=ListRules(present_up_to=0)),
        "default thresholds": RulePolicy(task),
        "tuned thresholds": tuned,
        "learned": student_of(task, tuned, seed),
    }
    return {name: measure(task, policy, seed) for name, policy in policies.items()}


def show(title: str, by_seed: Any) -> None:
    cells = ("{:7.3f} ± {:.3f}".format(*estimate(column)) for column in np.transpose(by_seed))
    print(f"{title:<32}", *cells, flush=True)


def learn(folder: Path, seeds: range) -> None:
    learned = []
    for item_cost in ITEM_COSTS:
        runs = [compare(folder, item_cost, seed) for seed in seeds]
        figures = {name: np.array([run[name] for run in runs]) for name in runs[0]}
        for name, by_seed in figures.items():
            show(f"{item_cost}: {name}", by_seed)
        show(f"{item_cost}: learned less tuned", figures["learned"] - figures["tuned thresholds"])
        learned.append(figures["learned"])
    show("learned: dear less cheap", learned[-1] - learned[0])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["tune", folder]:
            for cost in ITEM_COSTS:
                print(cost, *tune(task_at(Path(folder), cost)), sep="\n")
        case ["learn", folder, *seeds]:
            print(" " * 32, *(f"{name:>15}" for name in Figures._fields))
            learn(Path(folder), seeds_from(seeds))
        case _:
            sys.exit(__doc__)
