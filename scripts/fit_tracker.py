"""Fits the tracker's weights by their L2 score.

Usage: python -m scripts.fit_tracker DSTC2_TRAIN_DIR DOMAIN_DIR
"""

import sys
from collections import Counter
from dataclasses import fields
from functools import cache, partial
from pathlib import Path

from codriver.domain.domain import Domain, load_domain
from codriver.lab.dstc2 import LoggedCall, find_logs, read_call
from codriver.lab.scoring import TrackerScores
from codriver.lab.tracking import Exchange, exchanges, follow, from_slu
from codriver.tracker.rules import Tracker, TrackerWeights
from scripts.search import climb


@cache
def corpus(calls: Path, folder: Path) -> tuple[Domain, list[tuple[LoggedCall, list[Exchange]]]]:
    domain = load_domain(folder)
    read = map(read_call, find_logs(calls))
    return domain, [(call, exchanges(domain, call, from_slu, Counter())) for call in read]


def closeness(calls: Path, folder: Path, weights: TrackerWeights) -> float:
    domain, labelled = corpus(calls, folder)
    tracker, scores = Tracker(domain, weights), TrackerScores(domain)
    for call, turns in labelled:
        scores.add(call.log.turns, call.labels or [], follow(tracker, turns))
    return -sum(measure.l2 for measure in scores.measures.values())


def rescaled(weight: float) -> list[float]:
    return [float(f"{weight * factor:.2g}") for factor in (0.5, 0.8, 1.25, 2)]


if __name__ == "__main__":
    from scripts.fit_tracker import closeness as importable  # So that workers keep their cache.

    names = [field.name for field in fields(TrackerWeights)]
    neutral = TrackerWeights(**dict.fromkeys(names, 1.0))
    gain = partial(importable, Path(sys.argv[1]), Path(sys.argv[2]))
    print(climb(neutral, dict.fromkeys(names, rescaled), gain, least_gain=3e-4))
