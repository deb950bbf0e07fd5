"""Fits the weights with which understanding scores the values in a recogniser's n-best list.

The loss is the L2 score of the goals that the tracker ends up with, so the tracker's update of one
slot is restated here in a form that has gradients. Check the result with `codriver track`.

Usage: python -m scripts.fit_reader DSTC2_TRAIN_DIR DOMAIN_DIR
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import torch

from codriver.dialogue.acts import DONTCARE
from codriver.domain.domain import Domain, load_domain
from codriver.lab.dstc2 import LoggedCall, find_logs, read_call
from codriver.lab.tracking import spoken, system_acts
from codriver.tracker.rules import Evidence, TrackerWeights
from codriver.understanding.reader import BuiltInReader
from codriver.understanding.weighing import WEIGHTS_FILE, Features, Weigher, arranged

SHRINKAGE = 1e-5  # Keeps a weight small unless many turns speak for it.
# The loss is on beliefs raised to this power, which favours getting the top value right. In
# cross-validation on train, 2.5 gave better accuracy than 1 but was too sure of itself.
DECISIVENESS = 1.75
TRACKER = TrackerWeights()


class Step(NamedTuple):
    """One slot in one turn."""

    heard: dict[str, Features]
    affirmed: dict[str, float]
    denied: dict[str, float]
    context: float  # The tracker's own factor for what the system said.
    truth: str | None


def histories(domain: Domain, calls: list[LoggedCall]) -> list[list[Step]]:
    reader, weigher = BuiltInReader(domain), Weigher(domain)
    found = defaultdict(list)
    for call in calls:
        for turn, label in zip(call.log.turns, call.labels or [], strict=True):
            said = system_acts(domain, turn)
            heard = reader.readings(spoken(turn), said)
            features = weigher.features(heard, said)
            rest = Evidence(domain.name_slot, said, arranged(heard, {}))
            for slot in domain.informable:
                refused = any(act[:2] == ("canthelp", slot) for act in said)
                offered = any(act.type == "offer" for act in said)
                context = TRACKER.slot_refused**refused * TRACKER.after_offer**offered
                values = {act.value: f for act, f in features.items() if act.slot == slot}
                truth = label.goal_labels.get(slot)
                step = Step(values, rest.given[slot], rest.denied[slot], context, truth)
                found[call.path, slot].append(step)
    return [steps for steps in found.values() if any(step.heard for step in steps)]


class Corpus:
    """Tensors by turn, history and value. The longest history is first, and value 0 is none."""

    def __init__(self, found: list[list[Step]]) -> None:
        found = sorted(found, key=len, reverse=True)
        values = [
            [None, *dict.fromkeys(v for s in h for v in (*s.heard, *s.affirmed, s.truth) if v)]
            for h in found
        ]
        self.names = list(next(f for h in found for s in h for f in s.heard.values()))
        self.width, self.turns = max(map(len, values)), []
        for turn in range(len(found[0])):
            steps = [(h[turn], v) for h, v in zip(found, values, strict=True) if len(h) > turn]
            affirmed, denied, factor = torch.zeros(3, len(steps), self.width)
            places, features = [], []
            for row, (step, known) in enumerate(steps):
                for column, value in enumerate(known[1:], 1):
                    own = TRACKER.dontcare if value == DONTCARE else TRACKER.value
                    factor[row, column] = step.context * own
                    affirmed[row, column] = step.affirmed.get(value, 0.0)
                    denied[row, column] = step.denied.get(value, 0.0)
                    if value in step.heard:
                        places.append((row, column))
                        features.append([float(step.heard[value][name]) for name in self.names])
            truth = torch.tensor([known.index(step.truth) for step, known in steps])
            where = tuple(torch.tensor(places, dtype=torch.long).reshape(-1, 2).T)
            table = torch.tensor(features).reshape(-1, len(self.names))
            self.turns.append((where, table, affirmed, denied, factor, truth))

    def loss(self, weights: torch.Tensor) -> torch.Tensor:
        belief = torch.zeros(len(self.turns[0][-1]), self.width)
        total, count = torch.zeros(()), 0
        for where, features, affirmed, denied, factor, truth in self.turns:
            belief = belief[: len(truth)]
            odds = torch.zeros_like(belief).index_put(
                where, (features @ weights).clamp(max=12).exp()
            )
            given = odds / (1 + odds.sum(1, True))
            given = given + affirmed * (1 - given.sum(1, True))
            silent = (1 - given.sum(1, True)).clamp(min=1e-9) ** TRACKER.sharpness
            empty = TRACKER.slot_empty ** (1 - belief.sum(1, True))
            odds = empty * factor * (given + 1e-9) ** TRACKER.sharpness
            given = odds / (silent + odds.sum(1, True))
            belief = belief * (1 - given.sum(1, True)) * (1 - denied) + given
            whole = torch.cat([1 - belief.sum(1, True), belief[:, 1:]], 1)
            whole = whole.clamp(min=0) ** DECISIVENESS
            whole = whole / whole.sum(1, True)
            total = total + (whole - torch.eye(self.width)[truth]).square().sum()
            count += len(truth)
        return total / count


def fit(corpus: Corpus) -> dict[str, float]:
    weights = torch.zeros(len(corpus.names), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        loss = corpus.loss(weights) + SHRINKAGE * weights.square().sum()
        loss.backward()
        return loss

    optimiser.step(step)
    return {name: round(w, 2) for name, w in zip(corpus.names, weights.tolist(), strict=True)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    calls = [read_call(log) for log in find_logs(Path(sys.argv[1]))]
    fitted = fit(Corpus(histories(load_domain(Path(sys.argv[2])), calls)))
    WEIGHTS_FILE.write_text(json.dumps(fitted, indent=2) + "\n")
    print(fitted)
