"""Keeps one-sided outcomes from being learned from."""

from codriver.dialogue.outcomes import FEWEST_JUDGED, JUDGED, one_sided
from codriver.learner.trust import keep_latest


class OneSidedCheck:
    def __init__(self) -> None:
        self._latest: dict[str, bool] = {}  # By dialogue, so that a correction replaces one.
        self.one_sided = False

    @property
    def fair(self) -> bool:
        """Enough have come to say so."""
        return len(self._latest) >= FEWEST_JUDGED and not self.one_sided

    def note(self, dialogue: str, success: bool) -> list[str]:
        """The dialogues whose outcomes this one shows to be one-sided, earlier ones included."""
        keep_latest(self._latest, dialogue, success, JUDGED)
        known, self.one_sided = self.one_sided, one_sided(self._latest.values())
        if not self.one_sided:
            return []
        return [dialogue] if known else [*self._latest]
