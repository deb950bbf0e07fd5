"""Sampled dialogues."""

from collections import Counter
from random import Random

from codriver.lab.seeking.states import ITEMS, PRESENT, SLOTS, START, Policy, State
from codriver.lab.seeking.task import BIGRAMS, Condition, effect


class Simulator:
    def __init__(self, condition: Condition, rng: Random) -> None:
        self._condition, self._draw = condition, rng.random
        self._monotonic = condition.database == "monotonic"
        # One entry for each percent, so that drawing an answer is one look-up.
        answers = {a: [*Counter(row).elements()] for a, row in BIGRAMS[condition.noise].items()}
        self._effects = [
            {a: [effect(slots, a, x) for x in answers[a]] for a in {*slots.legal} - {PRESENT}}
            for slots in SLOTS
        ]

    def step(self, state: State, action: int) -> tuple[State | None, float]:
        turns, slots, hits = state
        if action == PRESENT:
            return None, self._condition.reward(SLOTS[slots], 1, hits)
        # Always three draws, so two policies that meet one caller stay in step.
        draw = self._draw
        answer, first, second = draw(), draw(), draw()
        slots, added, emptied = self._effects[slots][action][int(answer * 100)]
        if not self._monotonic:
            if added or emptied:
                hits = 1 + int(first * ITEMS)
        elif added:
            hits = 1 + int(first * hits)
            if added == 2:
                hits = 1 + int(second * hits)
        return (turns + 1, slots, hits), -self._condition.turn_penalty


def play(condition: Condition, policy: Policy, dialogues: int, seed: str) -> list[float]:
    """Each test dialogue's reward. Under one seed, every policy meets the same callers."""
    rng = Random()
    simulator, rewards = Simulator(condition, rng), []
    for caller in range(dialogues):
        rng.seed(f"test {seed} {caller}")
        state: State | None = START
        total = 0.0
        while state:
            turns, slots, hits = state
            state, reward = simulator.step(state, int(policy[turns, slots, hits - 1]))
            total += reward
        rewards.append(total)
    return rewards
