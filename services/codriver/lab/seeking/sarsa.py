"""SARSA(λ) with replacing traces, on tiles of the slots and log(hits). It does not see the turn."""

import math
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from codriver.lab.seeking.states import (
    ACTIONS,
    HITS,
    ITEMS,
    SLOTS,
    START,
    Policy,
    State,
    World,
    greedy,
    legal,
    new_policy,
)

# The published settings.
DIALOGUES, RATE, DISCOUNT, TRACE_DECAY = 96_000, 0.2, 0.95, 0.9
HALVINGS = 6  # Of exploration, over the whole of training.

TILINGS = 4  # `value` is written out for this many.
_BANDS = math.ceil(math.log2(ITEMS)) + 1  # Each spans a doubling of the hits.
_SHAPE = (len(SLOTS), len(ACTIONS), TILINGS, _BANDS)
_BAND = (np.log2(HITS)[:, None] + np.arange(TILINGS) / TILINGS).astype(int)  # [hits - 1, tiling]
_FIRST_BAND = np.arange(math.prod(_SHAPE)).reshape(_SHAPE)[..., 0]
# The weights that sum to the value of [slots][hits - 1][action].
_TILES: list[list[list[list[int]]]] = (_FIRST_BAND[:, None] + _BAND[:, None]).tolist()


def learn(
    world: World, rng: Random, checkpoints: Sequence[int], fixed_rate: bool = False
) -> Iterator[Policy]:
    """Yields the greedy policy after each of those numbers of dialogues.

    The rate halves along with exploration unless it is fixed.
    """
    weights, dialogues = [0.0] * math.prod(_SHAPE), max(checkpoints)
    tiles, wanted = np.array(_TILES), set(checkpoints)
    for done in range(dialogues):
        exploration = 0.5 ** (HALVINGS * done / dialogues)
        _talk(world, weights, rng, exploration, RATE if fixed_rate else RATE * exploration)
        if done + 1 in wanted:
            policy = new_policy()
            policy[:-1] = greedy(np.array(weights)[tiles].sum(axis=3).transpose(2, 0, 1))
            yield policy


def _talk(world: World, weights: list[float], rng: Random, exploration: float, rate: float) -> None:
    # Lists and floats: on four weights at a time they are several times faster than arrays.
    def value(tiles: list[int]) -> float:
        a, b, c, d = tiles
        return weights[a] + weights[b] + weights[c] + weights[d]

    def choose(state: State) -> tuple[int, list[int]]:
        tiles, actions = _TILES[state[1]][state[2] - 1], legal(state)
        if rng.random() < exploration:
            action = rng.choice(actions)
        else:
            values = [value(tiles[action]) for action in actions]
            action = actions[values.index(max(values))]
        return action, tiles[action]

    # A trace is its entry over `newest`, so all of them decay when that one number grows.
    traces: dict[int, float] = {}
    newest, total = 1.0, 0.0
    state: State | None = START
    action, tiles = choose(START)
    while state:
        for tile in tiles:
            traces[tile] = newest
        expected = value(tiles)
        state, reward = world.step(state, action)
        total += reward
        if state:
            action, tiles = choose(state)
        # As published, the whole reward comes at the end.
        error = (DISCOUNT * value(tiles) if state else total) - expected
        step = rate / TILINGS * error / newest
        for tile, trace in traces.items():
            weights[tile] += step * trace
        newest /= DISCOUNT * TRACE_DECAY
