"""From whatever a front end sent to scored acts."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.acts import Acts, Hypothesis
from codriver.dialogue.nbest import HIGHEST, LOWEST
from codriver.domain.domain import Domain
from codriver.errors import BadInput
from codriver.understanding.reader import BuiltInReader

Texts = Sequence[tuple[str, float]]  # Each with its probability.
Transcriber = Callable[[bytes], Awaitable[Texts]]
Reader = Callable[[Texts], Awaitable[Sequence[Hypothesis]]]


class Input(NamedTuple):
    """A caller's turn. `hypotheses` are read, or else `nbest`, or else `text`."""

    text: str | None = None
    hypotheses: Sequence[Hypothesis] | None = None
    nbest: Texts | None = None
    audio: bytes | None = None  # A WAV file.

    @property
    def texts(self) -> Texts:
        return self.nbest or ([(self.text, 1.0)] if self.text else [])

    @property
    def words(self) -> str:
        return max(self.nbest, key=lambda pair: pair[1])[0] if self.nbest else self.text or ""

    def check(self) -> None:
        if self == NOTHING:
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


NOTHING = Input()


class Hearing:
    def __init__(
        self, domain: Domain, transcriber: Transcriber | None = None, reader: Reader | None = None
    ) -> None:
        """`reader` takes the place of the built-in understanding."""
        self._understanding = BuiltInReader(domain)
        self._transcriber, self._reader = transcriber, reader

    def takes_time(self, given: Input) -> bool:
        """Whether it must go through `prepare`."""
        return given.audio is not None or bool(self._reader and not given.hypotheses)

    async def prepare(self, given: Input) -> Input:
        if given.audio is not None:
            if self._transcriber is None:
                raise BadInput(
                    "audio: the gateway takes none without --whisper or --transcribe-url"
                )
            given = Input(nbest=_fitting(await self._transcriber(given.audio)))
        if self._reader and not given.hypotheses:
            given = given._replace(hypotheses=await self._reader(given.texts))
        return given

    def listen(self, given: Input, said: Acts) -> Sequence[Hypothesis]:
        return given.hypotheses or self._understanding.hear(given.texts, said)


def _fitting(texts: Texts) -> Texts:
    """A recogniser that rambles is not the caller's fault, so it is cut short, not refused."""
    room = min(limits.TEXT_CHARACTERS, limits.NBEST_CHARACTERS // max(1, len(texts)))
    return [(text[:room], score) for text, score in texts]
