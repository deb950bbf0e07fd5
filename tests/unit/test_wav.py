import asyncio
import io
import threading

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from codriver import limits
from codriver.errors import BadInput, Overloaded
from codriver.understanding.speech import RATE, Speech, on_a_thread, read_wav


def tone(rate, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


def wav(samples, rate=RATE, subtype="PCM_16", format="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    return file.getvalue()


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW", "ALAW"])
@pytest.mark.parametrize(("rate", "channels", "format"), [(8_000, 1, "WAV"), (44_100, 2, "WAVEX")])
def test_each_way_of_saving_gives_the_same_sound(subtype, rate, channels, format):
    saved = wav(np.stack([tone(rate)] * channels, axis=1), rate, subtype, format)
    assert read_wav(saved) == pytest.approx(tone(RATE), abs=0.03)


def test_a_recording_that_was_piped_has_no_length_in_its_header():
    saved = bytearray(wav(tone(RATE)))
    saved[4:8] = saved[40:44] = b"\xff\xff\xff\x7f"
    assert read_wav(bytes(saved)) == pytest.approx(tone(RATE), abs=0.001)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a WAV"),
        (wav(tone(RATE), format="FLAC"), "not a WAV"),
        (wav(tone(RATE))[:20], "cannot be read"),
        (wav(np.zeros(31), rate=1), "audio seconds: 31.0 is over the limit of 30"),
        (wav(np.full(9, np.nan), subtype="FLOAT"), "not numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_audio_is_named(data, message):
    with pytest.raises(BadInput, match=message):
        read_wav(data)


@given(st.dictionaries(st.integers(12, 60), st.integers(0, 255), max_size=4), st.integers(0, 400))
def test_a_damaged_file_is_refused_or_is_sound_within_the_limits(damage, length):
    saved = bytearray(wav(tone(8_000, 0.01), 8_000, "FLOAT"))
    for place, byte in damage.items():
        saved[place] = byte
    try:
        samples = read_wav(bytes(saved[: len(saved) - length]))
    except BadInput:
        return
    assert len(samples) <= limits.AUDIO_SECONDS * RATE and (np.abs(samples) <= 1).all()


def test_a_busy_recogniser_leaves_the_loop_free_and_its_queue_is_bounded():
    release = threading.Event()

    async def run():
        speech = Speech(on_a_thread(lambda _: [("freed" if release.wait(60) else "stuck", 1)]))
        assert await speech(wav(np.zeros(RATE))) == await speech(wav(np.zeros(0))) == []
        turns = [
            asyncio.create_task(speech(wav(tone(RATE)))) for _ in range(limits.WAITING_AUDIO + 1)
        ]
        with pytest.raises(Overloaded, match="waiting audio"):
            await turns.pop()
        release.set()
        return await asyncio.gather(*turns)

    assert asyncio.run(run()) == [[("freed", 1)]] * limits.WAITING_AUDIO
