"""The one thing that rules, checkpoints and model teachers have in common."""

from collections.abc import Sequence
from typing import Protocol

from codriver.dialogue.situation import Situation


class Chooser(Protocol):
    def choose(self, situations: Sequence[Situation]) -> list[str]:
        """The name of an action for each situation."""
