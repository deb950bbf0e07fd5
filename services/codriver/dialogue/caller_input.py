"""A caller's turn, in whichever form a front end sent it."""

from collections.abc import Sequence
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import Hypothesis, Texts
from codriver.dialogue.events import Report, Utterance
from codriver.dialogue.nbest import HIGHEST, LOWEST
from codriver.errors import BadInput


class CallerInput(NamedTuple):
    """A caller's turn. `hypotheses` are read, or else `nbest`, or else `text`."""

    text: str | None = None
    hypotheses: Sequence[Hypothesis] | None = None
    nbest: Texts | None = None
    audio: bytes | None = None  # A WAV file.
    report: Report | None = None  # In shadow mode.

    @property
    def texts(self) -> Texts | None:
        """What is to be read. None if it has been read already."""
        if self.hypotheses:
            return None
        return self.nbest or ([(self.text, 1.0)] if self.text else [])

    @property
    def words(self) -> str:
        return max(self.nbest, key=lambda pair: pair[1])[0] if self.nbest else self.text or ""

    def utterance(self, dialogue: str, turn: int, time: float, deadline: float) -> Utterance:
        meant = (*(self.hypotheses or ()),)
        return Utterance(dialogue, turn, time, deadline, meant, self.words, report=self.report)

    def check(self) -> None:
        if self[:4] == (None,) * 4:
            raise BadInput("send either text or hypotheses, or an nbest list")
        limits.enforce("text: characters", len(self.text or ""), limits.TEXT_CHARACTERS)
        if self.audio is not None and (self.text or self.hypotheses or self.nbest):
            raise BadInput("audio: send it alone")
        if self.nbest:
            limits.enforce("nbest: hypotheses", len(self.nbest), limits.HYPOTHESES)
            for at, (text, score) in enumerate(self.nbest):
                limits.enforce(f"nbest[{at}].text: characters", len(text), limits.TEXT_CHARACTERS)
                if not LOWEST <= score <= HIGHEST:
                    raise BadInput(f"nbest[{at}].score: {score} is not between 0 and 1")
            total = sum(len(text) for text, _ in self.nbest)
            limits.enforce("nbest: characters in all", total, limits.NBEST_CHARACTERS)
