"""From a WAV file to scored texts. Only a gateway that takes audio imports this."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import soundfile
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.signal import resample

from codriver import limits
from codriver.dialogue.acts import Texts
from codriver.errors import BadInput, Overloaded, TooLarge
from codriver.serving import http_client

RATE = 16_000
SILENCE = 1e-3  # A range of samples below this holds no speech, and Whisper would invent some.
SHORTEST = RATE // 10  # Samples. Less holds no word, and OpenAI refuses it.
# Words of an error that is about the owner's settings. "secret" stands where the key was echoed.
SETTINGS = re.compile(r"model|deployment|key|auth|secret|version|quota|billing|credit", re.I)
Samples = NDArray[np.float32]  # Mono, at RATE.
Recogniser = Callable[[Samples], Awaitable[Texts]]


def read_wav(data: bytes) -> Samples:
    # libsndfile reads dozens of formats. Only its WAV parser should meet outside bytes.
    if data[:4] not in (b"RIFF", b"RIFX", b"RF64") or data[8:12] != b"WAVE":
        raise BadInput("audio: not a WAV file; send the file's own bytes, in no form or encoding")
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            rate, frames = file.samplerate, file.frames
            if frames > limits.AUDIO_SECONDS * rate:
                seconds = f"{frames / rate:,.1f} is over the limit of {limits.AUDIO_SECONDS}"
                raise TooLarge(f"audio seconds: {seconds}")
            channels = file.read(frames, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise BadInput(f"audio: the WAV file cannot be read: {error.error_string}") from error
    if not np.isfinite(channels).all():
        raise BadInput("audio: some samples are not numbers")
    if not (length := len(channels) * RATE // rate):
        return np.zeros(0, np.float32)
    # Some programs save floats on the scale of integers.
    mono = (channels / max(1.0, np.abs(channels).max())).mean(axis=1)
    return np.asarray(resample(mono, length), np.float32).clip(-1, 1)


class Speech:
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._places = asyncio.Semaphore(limits.WAITING_AUDIO)

    async def __call__(self, wav: bytes) -> Texts:
        if self._places.locked():
            raise Overloaded(f"waiting audio: the limit of {limits.WAITING_AUDIO} turns is reached")
        async with self._places:
            samples = await asyncio.to_thread(read_wav, wav)
            if len(samples) < SHORTEST or np.ptp(samples) < SILENCE:
                return []
            return await self._recogniser(samples)


def on_a_thread(transcribe: Callable[[Samples], Texts]) -> Recogniser:
    """One file at a time. One whose turn expires while it queues is never begun."""
    thread = ThreadPoolExecutor(1, "speech")
    return lambda samples: asyncio.wrap_future(thread.submit(transcribe, samples))


class _Transcription(BaseModel):
    text: str


class Endpoint:
    """Any OpenAI-compatible transcription API. It gives one text, with no score."""

    def __init__(self, url: str, model: str, key: str | None, language: str) -> None:
        address = http_client.endpoint(url, "audio/transcriptions", "--transcribe-url")
        self._service = http_client.HttpClient("the transcription endpoint", address, key)
        self._model = model
        # Left to guess, a model often takes a short turn for another language. OpenAI's
        # gpt-transcribe wants a list.
        named = [] if language == "auto" else [{"language": language}, {"languages[]": language}]
        self._language = http_client.Variants(r"\blanguages?\b", [*named, {}])

    async def __call__(self, samples: Samples) -> Texts:
        soundfile.write(wav := io.BytesIO(), samples, RATE, "PCM_16", format="WAV")
        files = {"file": ("turn.wav", wav.getvalue(), "audio/wav")}
        try:
            answer = await self._service.ask(
                _Transcription,
                lambda chosen: {"data": {"model": self._model, **chosen}, "files": files},
                self._language,
            )
        except http_client.Refused as error:
            problem = f"audio: the transcription endpoint refused it: {error.said}"
            if error.status == 413:
                raise TooLarge(problem) from None
            if error.status in (*http_client.INVALID, 415) and _blames_the_audio(error.said):
                raise BadInput(problem) from None
            raise
        return [(answer.text.strip(), 1.0)]


def _blames_the_audio(said: str) -> bool:
    """Some makers also answer 400 to a wrong key or model, which no caller can put right."""
    return "(param: file)" in said or not SETTINGS.search(said)
