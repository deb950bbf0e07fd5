"""What a student's networks have in common, whichever way they were trained."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from codriver.dialogue.situation import Situation

Numbers = NDArray[np.float32]


class Scores(NamedTuple):
    """A row for each situation and, but for `doubt`, a column for each action."""

    preference: Numbers  # The student takes the highest. Minus infinity where it never would.
    values: Numbers  # The expected reward.
    outlook: Numbers  # The expected reward for success alone or, with no head for that, `values`.
    doubt: Numbers  # From 0, when sure of what to do, to 1.


class Scorer(Protocol):
    """It never changes once it is made."""

    @property
    def architecture(self) -> str: ...

    @property
    def tensors(self) -> list[Numbers]: ...

    def with_tensors(self, tensors: list[Numbers]) -> Self: ...

    def score(self, situations: Sequence[Situation]) -> Scores: ...
