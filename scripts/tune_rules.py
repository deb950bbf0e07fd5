"""Tunes the rule policy's thresholds on reward, for one preset, on the built-in domain.

Usage: python -m scripts.tune_rules PRESET [DIALOGUES]
"""

import sys
from dataclasses import fields
from functools import partial
from typing import Any

from codriver.dialogue.domain import load_domain
from codriver.dialogue.task import make_task
from codriver.lab.evaluation import evaluate
from codriver.models.rules import TUNED, RulePolicy, Thresholds
from scripts.search import climb

TUNING_SEED = 999  # No reported figure uses it.


def reward(preset: str, dialogues: int, thresholds: Thresholds) -> float:
    task = make_task(load_domain(), preset)
    return evaluate(task, RulePolicy(task, thresholds), dialogues, TUNING_SEED).reward


def nearby(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return sorted({max(0, value + step) for step in (-2, -1, 1, 2)})
    return sorted({round(min(1, max(0, value + step)), 2) for step in (-0.3, -0.08, 0.08, 0.3)})


if __name__ == "__main__":
    preset, dialogues = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 10_000
    around = {field.name: nearby for field in fields(Thresholds)}
    print(climb(TUNED[preset], around, partial(reward, preset, dialogues), least_gain=0.01))
