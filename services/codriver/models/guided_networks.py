"""The `guided` student: do as the teacher would, unless experience says that something is better.

    preference = log(chance that the teacher would) - caution + reliance * expected gain

It chooses only among the sensible actions, also where the action set has no masks. This is numpy
alone: for one turn torch takes three times as long, and only training needs its gradients.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codriver.models.ensemble import MEMBERS, Ensemble, Layout
from codriver.models.scorer import Numbers, Scores

FLOOR = 0.02  # On the teacher's chance, so that enough reward can outweigh any example.
CAUTION = 0.8  # Against offers: a needless question costs a turn, a wrong answer often the call.
PESSIMISM = 0.7  # A gain counts less by this many of the members' standard deviations.
STAKES = 0.7  # The part of doubt that is about whether to offer; the rest is about the kind.
REWARD_UNIT = 10.0  # The value networks' outputs are in these.
NEVER = np.float32(-np.inf)


@dataclass(frozen=True)
class GuidedNetworks:
    layout: Layout
    imitator: Ensemble
    critic: Ensemble
    reliance: Numbers
    same_kind: Numbers  # 1 for each pair of actions of one kind.
    offers: Numbers  # 1 for each action that is an offer.

    @cached_property
    def _both(self) -> Ensemble:
        return [np.concatenate(pair) for pair in zip(self.imitator, self.critic, strict=True)]

    def score(self, states: Numbers, sensible: NDArray[np.bool_]) -> Scores:
        outputs, mask = self.layout.run(self._both, states), np.where(sensible, 0, NEVER)
        chances = _softmax(outputs[:MEMBERS, :, :-1] + mask).sum(axis=0) / MEMBERS
        estimates = expected_rewards(outputs[MEMBERS:]) * REWARD_UNIT

        # Four equally good questions must not lose to one offer by splitting their vote, so the
        # likeliest action of each kind stands for its whole kind.
        by_kind = chances @ self.same_kind
        leader = (chances.T[:, :, None] * self.same_kind[:, None]).max(axis=0)
        imitation = np.log(by_kind * chances / (leader + 1e-9) + FLOOR) - CAUTION * self.offers
        imitation += mask

        gains = estimates - estimates[:, np.arange(len(states)), imitation.argmax(axis=1), None]
        gain = gains.sum(axis=0) / MEMBERS
        spread = np.sqrt(np.square(gains - gain).sum(axis=0) / (MEMBERS - 1))
        preference = imitation + self.reliance * (gain - PESSIMISM * spread)

        offering = chances @ self.offers
        sure = STAKES * np.maximum(offering, 1 - offering) + (1 - STAKES) * by_kind.max(axis=1)
        values = estimates.sum(axis=0) / MEMBERS
        return Scores(preference, values, values, 1 - sure)


def expected_rewards(outputs: Any) -> Any:
    """An action's output is its advantage, so one that was never tried stays near the rest."""
    return outputs[..., :-1] + outputs[..., -1:]


def _softmax(scores: Numbers) -> Numbers:
    odds: Numbers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds
