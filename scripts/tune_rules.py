"""Tunes one preset's rule thresholds on reward, on the built-in domain and any others.

Usage: python -m scripts.tune_rules PRESET [DOMAIN_DIR ...]
"""

import sys
from dataclasses import fields
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.lab.evaluation import evaluate
from codriver.models.rules import TUNED, RulePolicy, Thresholds
from scripts.search import climb

DIALOGUES = 8_000
TUNING_SEED = 999  # No reported figure uses it.


def reward(preset: str, folders: list[Path | None], thresholds: Thresholds) -> float:
    tasks = [make_task(load_domain(folder), preset) for folder in folders]
    each = DIALOGUES // len(tasks)
    return fmean(evaluate(t, RulePolicy(t, thresholds), each, TUNING_SEED).reward for t in tasks)


def nearby(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return sorted({max(0, value + step) for step in (-2, -1, 1, 2)})
    return sorted({round(min(1, max(0, value + step)), 2) for step in (-0.3, -0.08, 0.08, 0.3)})


if __name__ == "__main__":
    preset, folders = sys.argv[1], [None, *map(Path, sys.argv[2:])]
    around = {field.name: nearby for field in fields(Thresholds)}
    print(climb(TUNED[preset], around, partial(reward, preset, folders), least_gain=0.01))
