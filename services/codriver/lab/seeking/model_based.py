"""The learner that results call `ours`: fit a model to the dialogues so far, and plan on it.

It sees states and rewards alone. It assumes three things about any such task, and no numbers:

- how the slots move does not depend on the hits;
- how the hits move depends on the action and on the change in the slots, and is much the same
  from neighbouring numbers of hits;
- an action's reward is a term for the slots plus a term for the hits.
"""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from codriver.lab.seeking.planning import Array, Model, best_policy
from codriver.lab.seeking.states import (
    ACTIONS,
    HITS,
    ITEMS,
    SLOT_COUNT,
    SLOTS,
    START,
    Policy,
    State,
    World,
    legal,
)

WANDERING = 100  # Dialogues of random actions, before there is anything to fit.
REFIT_EVERY = 400
EXPLORATION = 0.1
NEIGHBOURHOOD = 0.1  # The width of the smoothing, in log(hits).
ENDED = -1

# Slots, hits, action, next slots, next hits, reward.
Transition = tuple[int, int, int, int, int, float]
Indices = NDArray[np.intp]
_COUNTS = np.array(SLOTS)
_NEAR = np.exp(-np.abs(np.log(HITS[:, None] / HITS)) / NEIGHBOURHOOD)


def learn(world: World, rng: Random, checkpoints: Sequence[int]) -> Iterator[Policy]:
    """Yields the policy after each of those numbers of dialogues."""
    seen, policy, done = np.empty((0, 6)), None, 0
    for refit in sorted({*checkpoints, *range(WANDERING, max(checkpoints), REFIT_EVERY)}):
        turns = [turn for _ in range(refit - done) for turn in _talk(world, policy, rng)]
        seen, done = np.vstack([seen, turns]), refit
        policy = best_policy(fit(seen))
        if done in checkpoints:
            yield policy


def _talk(world: World, policy: Policy | None, rng: Random) -> Iterator[Transition]:
    state: State | None = START
    while state:
        turns, slots, hits = state
        if policy is None or rng.random() < EXPLORATION:
            action = rng.choice(legal(state))
        else:
            action = int(policy[turns, slots, hits - 1])
        state, reward = world.step(state, action)
        _, next_slots, next_hits = state or (ENDED, ENDED, ENDED)
        yield slots, hits, action, next_slots, next_hits, reward


def fit(turns: Array) -> Model:
    slots, hits, action, next_slots, next_hits = turns[:, :5].astype(np.intp).T
    rewards = np.zeros((len(ACTIONS), len(SLOTS), ITEMS))
    for each in np.unique(action):
        taken = action == each
        rewards[each] = _fit_reward(slots[taken], hits[taken], turns[taken, 5])

    tries = _count((len(ACTIONS), len(SLOTS)), action, slots)
    on = next_slots != ENDED
    slots, hits, action, next_slots, next_hits = (
        column[on] for column in (slots, hits, action, next_slots, next_hits)
    )
    change = (_COUNTS[next_slots] - _COUNTS[slots] + SLOT_COUNT).T
    span = 2 * SLOT_COUNT + 1
    codes = np.ravel_multi_index((action, *change), (len(ACTIONS), span, span))
    kinds, kind = np.unique(codes, return_inverse=True)
    moves = _count((*tries.shape, len(kinds), len(SLOTS)), action, slots, kind, next_slots)
    # An action that was never tried seems to end the dialogue. Exploration puts that right.
    moves /= np.maximum(tries, 1)[..., None, None]
    searches = _count((len(kinds), ITEMS, ITEMS), kind, hits - 1, next_hits - 1)
    return Model(moves, _smooth(searches), rewards)


def _smooth(counts: Array) -> Array:
    """Chances of the next hits. "No change" is borrowed from a neighbour as no change."""
    same = np.eye(ITEMS)
    stayed = counts.diagonal(axis1=1, axis2=2)[..., None]
    pooled = _NEAR @ (counts * (1 - same)) + (_NEAR @ stayed) * same
    return np.asarray(pooled / pooled.sum(axis=2, keepdims=True))


def _fit_reward(slots: Indices, hits: Indices, rewards: Array) -> Array:
    """Least squares, with the hits' term drawn straight across numbers that were not seen."""
    shape = (len(SLOTS), ITEMS)
    counts, sums = _count(shape, slots, hits - 1), _count(shape, slots, hits - 1, weights=rewards)
    gram = np.block([[np.diag(counts.sum(1)), counts], [counts.T, np.diag(counts.sum(0))]])
    bends = np.diff(np.eye(ITEMS), 2, axis=0)
    gram[len(SLOTS) :, len(SLOTS) :] += bends.T @ bends
    # Slots that were never seen get the mean of the others' terms.
    gram[: len(SLOTS), : len(SLOTS)] += 1e-4 * np.eye(len(SLOTS))
    terms = np.linalg.lstsq(gram, np.concatenate([sums.sum(1), sums.sum(0)]))[0]
    return np.asarray(terms[: len(SLOTS), None] + terms[len(SLOTS) :])


def _count(shape: tuple[int, ...], *indices: Indices, weights: Array | None = None) -> Array:
    cells = np.ravel_multi_index(indices, shape)
    return np.bincount(cells, weights, int(np.prod(shape))).reshape(shape).astype(float)
