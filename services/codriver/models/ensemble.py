"""A few small networks run as one, each sharing its weights between the slots.

Whatever is learned about confirming one slot then holds for confirming any, which is why a few
examples go a long way, and why a domain with more slots needs few more.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from codriver.models.scorer import Numbers

threadpool_limits(1, "blas")  # Threads would only fight, and their number would change the sums.

MEMBERS, HIDDEN = 5, 32
IDENTITY = 0.3  # How strongly a slot's own bias counts: slots differ only if the data insists.
WEIGHTS = 4  # The parameters that come before the biases.
Ensemble = list[Numbers]  # The parameters of `forward`, each indexed first by member.


class Layout(NamedTuple):
    """Where the features go in, and where each action's output is.

    The hidden layer has a row for the dialogue as a whole, and one for each slot. Each row has an
    output for each kind of action. A last output is the value of the state.
    """

    shared: int  # Features of the whole dialogue, which come before the slots'.
    per_slot: int
    askable: NDArray[np.intp]  # Places among the slots.
    rows: int
    columns: int
    outputs: NDArray[np.intp]

    def arrange(self, states: Numbers) -> tuple[Numbers, Numbers]:
        """Feature vectors as (the context that every row sees, each row's own features)."""
        slots = states[:, self.shared :].reshape(len(states), -1, self.per_slot)
        askable = slots.take(self.askable, axis=1)
        pooled = askable.sum(axis=1) / len(self.askable), askable.max(axis=1), askable.min(axis=1)
        own = np.zeros((len(states), self.rows, self.per_slot), np.float32)
        own[:, 1:] = slots
        return np.concatenate((states[:, : self.shared], *pooled), axis=1), own

    def random(self, seed: int, spread: float) -> Ensemble:
        """`spread` scales the outputs."""
        generator, context = np.random.default_rng(seed), self.shared + 3 * self.per_slot
        shapes = [
            ((context, HIDDEN), context**-0.5),
            ((self.per_slot, HIDDEN), self.per_slot**-0.5),
            ((1, self.rows, HIDDEN), 0.1),
            ((HIDDEN, self.columns), spread * HIDDEN**-0.5),
            ((1, 1, HIDDEN), 0.1),
            ((1, self.columns), 0.0),
        ]
        return [generator.uniform(-b, b, (MEMBERS, *size)).astype(np.float32) for size, b in shapes]

    def run(self, ensemble: Ensemble, states: Numbers) -> Numbers:
        """Indexed by member, situation and action, with the state's value as a last action."""
        outputs: Numbers = forward(ensemble, *self.arrange(states), _relu)
        return outputs.take(self.outputs, axis=2)


def _relu(values: Numbers) -> Numbers:
    return np.maximum(values, 0, out=values)


def forward(parameters: Sequence[Any], context: Any, own: Any, relu: Callable[[Any], Any]) -> Any:
    """Every row's outputs, by member and situation. It takes numpy's arrays or torch's tensors."""
    from_context, from_slot, identity, to_output, hidden_bias, output_bias = parameters
    members, (count, rows, _) = len(from_slot), own.shape
    hidden = (own.reshape(count * rows, -1) @ from_slot).reshape(members, count, rows, HIDDEN)
    hidden = hidden + (context @ from_context)[:, :, None]
    hidden += hidden_bias + IDENTITY * identity
    outputs = relu(hidden).reshape(members, -1, HIDDEN) @ to_output + output_bias
    return outputs.reshape(members, count, -1)
