"""The gradient steps of `guided`. Each function takes arrays and gives new ones, and keeps nothing.

So they can run in another process, and torch is imported only where they do.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codriver.models.ensemble import MEMBERS, WEIGHTS, Ensemble, Layout, forward
from codriver.models.guided_networks import NEVER, REWARD_UNIT, GuidedNetworks, expected_rewards
from codriver.models.scorer import Numbers

Rows = NDArray[np.intp]
EXAMPLE_RATE, EXAMPLE_DECAY = 0.01, 0.1
SLIPS = 0.01  # Added to the teacher's chance in the loss, so that a slip cannot dominate it.
CRITIC_RATE, CRITIC_DECAY = 0.003, 3.0
AVERAGING = 0.05  # The student gets a running mean of the critic, without the last steps' noise.
TRACE, TRACE_STEPS = 0.5, 6
CHUNK = 256  # States that are scored at once. More would not fit the cache.


class TrainState(NamedTuple):
    """An ensemble, and what Adam remembers of its last steps."""

    ensemble: Ensemble
    moments: Sequence[Numbers] = ()


class Examples(NamedTuple):
    states: Numbers
    sensible: NDArray[np.bool_]
    actions: Rows
    weights: Numbers  # How often each member draws it: the members' resampling.


class Experience(NamedTuple):
    states: Numbers
    sensible: NDArray[np.bool_]
    actions: Rows
    rewards: Numbers
    following: Rows  # The next turn's row, or less than 0.
    final: NDArray[np.bool_]
    ceiling: float  # No future is worth more.


def imitate(layout: Layout, imitator: TrainState, examples: Examples, batches: Rows) -> TrainState:
    """A step for each row of `batches`."""
    import torch

    mask = np.where(examples.sensible, 0, NEVER)
    columns = (examples.states, mask, examples.actions, examples.weights)
    scale = len(mask) / batches.shape[1]

    def loss(outputs: Any, mask: Any, actions: Any, weights: Any) -> Any:
        chances = (outputs[..., :-1] + mask).softmax(dim=-1)
        return -(torch.log(_of_actions(chances, actions) + SLIPS) * weights.T).sum() * scale

    *_, trained = _descend(layout, imitator, EXAMPLE_RATE, EXAMPLE_DECAY, loss, columns, batches)
    return trained


def criticise(
    networks: GuidedNetworks, critic: TrainState, experience: Experience, batches: Rows, seed: int
) -> tuple[TrainState, Ensemble]:
    """A step for each row of `batches`. It also moves the running mean that `networks` has."""
    layout, held = networks.layout, len(experience.states)
    returns = _returns(networks, experience) / REWARD_UNIT
    weights = np.random.default_rng(seed).poisson(1, (held, MEMBERS)).astype(np.float32)
    columns = (experience.states, experience.actions, returns, weights)
    decay = CRITIC_DECAY / max(held, 1_000)  # The prior counts for less as evidence mounts.

    def loss(outputs: Any, actions: Any, returns: Any, weights: Any) -> Any:
        errors = _of_actions(expected_rewards(outputs), actions) - returns
        return (errors.square() * weights.T).sum() / len(actions)

    averaged = [part.copy() for part in networks.critic]
    for trained in _descend(layout, critic, CRITIC_RATE, decay, loss, columns, batches):
        for mean, latest in zip(averaged, trained.ensemble, strict=True):
            mean += AVERAGING * (latest - mean)
    return trained, averaged


def _returns(networks: GuidedNetworks, experience: Experience) -> Numbers:
    """Watkins's Q(λ) targets: follow each dialogue for as long as it did what we now would."""
    states, sensible, actions, rewards, following, final, ceiling = experience
    best, values = np.empty_like(actions), np.empty_like(rewards)
    for start in range(0, len(states), CHUNK):
        scores = networks.score(states[at := slice(start, start + CHUNK)], sensible[at])
        best[at] = scores.preference.argmax(axis=1)
        values[at] = np.take_along_axis(scores.values, best[at, None], 1)[:, 0].clip(max=ceiling)
    trace = (TRACE * (best == actions)).astype(np.float32)
    returns = np.where(final, rewards, values)  # Until what follows is known.
    middle = np.flatnonzero(following >= 0)
    after = following[middle]
    for _ in range(TRACE_STEPS):
        future = values[after] + trace[after] * (returns[after] - values[after])
        returns[middle] = rewards[middle] + future
    return returns


def _descend(
    layout: Layout,
    start: TrainState,
    rate: float,
    decay: float,
    loss: Callable[..., Any],
    columns: Iterable[NDArray[Any]],
    batches: Rows,
) -> Iterator[TrainState]:
    """Yields one TrainState after each step, which the next changes. The first column is states."""
    import torch

    from codriver.models.network import Adam

    parameters, outputs = [*map(torch.tensor, start.ensemble)], torch.from_numpy(layout.outputs)
    ensemble = [parameter.numpy() for parameter in parameters]
    adam = Adam(parameters, rate, [*map(torch.tensor, start.moments)])
    training = TrainState(ensemble, [moment.numpy() for moment in adam.moments])

    for rows in batches:
        states, *targets = (column.take(rows, axis=0) for column in columns)
        context, own, *wanted = map(torch.from_numpy, (*layout.arrange(states), *targets))
        given = forward(parameters, context, own, torch.relu_).index_select(2, outputs)
        adam.minimize(loss(given, *wanted), decay, WEIGHTS)
        yield training


def _of_actions(by_member: Any, actions: Any) -> Any:
    """Each member's output for one action in each situation."""
    return by_member.gather(2, actions.expand(MEMBERS, -1).unsqueeze(2)).squeeze(2)
