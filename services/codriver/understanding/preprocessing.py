"""What takes time before a turn can enter the pipeline: a recogniser, and an outside reader."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from anyio import CapacityLimiter
from anyio.to_thread import run_sync

from codriver import limits
from codriver.dialogue.acts import Acts, Hypothesis, Texts
from codriver.dialogue.caller_input import CallerInput
from codriver.errors import BadInput, Unavailable
from codriver.settings import Settings
from codriver.understanding.reader import Read

log = logging.getLogger(__name__)
READING_THREADS = 64
Transcribe = Callable[[bytes], Awaitable[Texts]]
SlowRead = Callable[[Texts, Acts], Awaitable[Sequence[Hypothesis]]]


class Preprocessor(NamedTuple):
    transcribe: Transcribe | None = None
    read: SlowRead | None = None  # It takes the place of the built-in reader.

    def is_needed(self, given: CallerInput) -> bool:
        return given.audio is not None or bool(self.read and not given.hypotheses)

    async def prepare(self, given: CallerInput, said: Acts) -> CallerInput:
        if given.audio is not None:
            if self.transcribe is None:
                raise BadInput(
                    "audio: the gateway takes none without --whisper or --transcribe-url"
                )
            given = given._replace(nbest=_fitting(await self.transcribe(given.audio)), audio=None)
        if self.read and given.texts is not None:
            given = given._replace(hypotheses=await self.read(given.texts, said))
        return given


def on_threads(read: Read) -> SlowRead:
    """For a custom reader. One that hangs holds up neither other turns nor a shutdown."""
    threads = CapacityLimiter(READING_THREADS)

    async def slowly(texts: Texts, said: Acts) -> Sequence[Hypothesis]:
        try:
            return await run_sync(read, texts, said, abandon_on_cancel=True, limiter=threads)
        except Exception as error:  # It is not the caller's fault, nor for their eyes.
            log.exception("the custom reader failed")
            raise Unavailable("the reader failed; the server's log says why") from error

    return slowly


def transcriber_for(settings: Settings) -> Transcribe | None:
    if not (settings.whisper or settings.transcribe_url):
        return None

    from codriver.understanding.speech import Endpoint, Speech, on_a_thread

    if settings.transcribe_url and settings.transcribe_model:
        url, model = settings.transcribe_url, settings.transcribe_model
        return Speech(Endpoint(url, model, settings.transcribe_key, settings.transcribe_language))
    try:
        from codriver.understanding.whisper import Whisper
    except ModuleNotFoundError as error:
        advice = "pip install 'codriver[speech]'"
        raise BadInput(f"--whisper needs the speech extra: {advice}") from error
    return Speech(on_a_thread(Whisper(settings.whisper_model).transcribe))


def _fitting(texts: Texts) -> Texts:
    """A recogniser that rambles is not the caller's fault, so it is cut short, not refused."""
    room = min(limits.TEXT_CHARACTERS, limits.NBEST_CHARACTERS // max(1, len(texts)))
    return [(text[:room], score) for text, score in texts]
