"""Spoken dialogues, with synthesised speech."""

import io
import json
import shutil
import subprocess
from email.parser import BytesParser

import grpc
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from codriver import limits
from codriver.client import Client
from codriver.errors import Unavailable
from codriver.grpc_client import OPTIONS
from codriver.understanding.speech import read_wav
from codriver.understanding.whisper import Whisper
from codriver.v1.gateway_pb2 import ConverseRequest
from codriver.v1.gateway_pb2_grpc import GatewayServiceStub
from tests.front_ends import outside_service, rasa_parse, write_mapped
from tests.support import PATIENCE

MODEL = "openai/whisper-tiny"
WISH = "I want a cheap Italian restaurant in the centre of town."


def spoken(text):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    return subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text])


def saved_as(wav, rate, subtype, channels=1):
    samples, old_rate = soundfile.read(io.BytesIO(wav))
    tracks = np.stack([resample_poly(samples, rate, old_rate).clip(-1, 1)] * channels, axis=1)
    soundfile.write(file := io.BytesIO(), tracks, rate, subtype, format="WAV")
    return file.getvalue()


def client_of(server):
    return Client(str(server.http.base_url), server.tokens["api_token"], timeout=PATIENCE)


@pytest.fixture(scope="module")
def server(serve):
    return serve("--whisper", "--whisper-model", MODEL, "--turn-deadline", PATIENCE)


def test_a_spoken_dialogue_finds_an_item_and_its_phone_number(server):
    with client_of(server) as client:
        dialogue = client.start()
        offer = dialogue.say_audio(saved_as(spoken(WISH), 8_000, "ULAW"))
        assert offer.acts[0].value == "The Amber Compass" and "Italian" in offer.user_text
        question = saved_as(spoken("What is the phone number?"), 48_000, "FLOAT", channels=2)
        assert "01632 960931" in dialogue.say_audio(question).text
        assert dialogue.say_audio(spoken("Thank you, goodbye.")).ended


def test_audio_comes_in_pieces_over_a_stream(server):
    wav, size = spoken(WISH), 60_000
    pieces = [
        ConverseRequest(audio=wav[at : at + size], more=at + size < len(wav))
        for at in range(0, len(wav), size)
    ]
    with grpc.insecure_channel(server.addresses["grpc"], OPTIONS) as channel:
        metadata = [("authorization", f"Bearer {server.tokens['api_token']}")]
        _, offer = GatewayServiceStub(channel).Converse(iter(pieces), PATIENCE, metadata)
    assert len(pieces) > 1 and offer.acts[0].value == "The Amber Compass"


def test_audio_past_the_limit_is_refused(server):
    content = bytes(limits.AUDIO_BYTES + 1)
    response = server.http.post(f"/v1/{server.begin()}/turns/1/audio", content=content)
    assert (response.status_code, "audio bytes" in response.text) == (413, True)


def test_whisper_scores_rival_texts_and_hears_none_in_hiss():
    whisper = Whisper(MODEL)
    texts, scores = zip(
        *whisper.transcribe(read_wav(spoken("Thai food in the north"))), strict=True
    )
    assert "thai food in the north" in texts[0].lower() and len(texts) > 2
    assert [*scores] == sorted(set(scores), reverse=True) and sum(scores) == pytest.approx(1)
    hiss = np.random.default_rng(0).normal(0, 0.003, 32_000).astype(np.float32)
    assert whisper.transcribe(hiss) == []


def test_an_endpoint_transcribes_and_rasa_reads_once_a_turn(serve, tmp_path):
    wav = saved_as(spoken("Thai"), 8_000, "ULAW", channels=2)
    with outside_service() as endpoint, outside_service() as rasa:
        server = serve(
            *("--transcribe-url", f"{endpoint.url}/v1", "--transcribe-model", "their-model"),
            *("--transcribe-key", "s3cret", "--rasa-url", rasa.url, "--rasa-token", "s3cret"),
            *("--domain", write_mapped(tmp_path), "--log-level", "debug"),
        )
        rasa.answer = lambda _: (200, rasa_parse({"search": 1}, ("cuisine", "vegan", 1)))
        with client_of(server) as client:
            dialogue = client.start()
            endpoint.answer = lambda _: (401, {"error": {"message": "Incorrect key: s3cret"}})
            with pytest.raises(Unavailable, match=r"endpoint answered HTTP 401$"):
                dialogue.say_audio(wav)
            endpoint.answer = lambda _: (429, {}, ("Retry-After", "6.5"))
            busy = server.http.post(f"/v1/dialogues/{dialogue.id}/turns/1/audio", content=wav)
            assert (busy.status_code, busy.headers["Retry-After"]) == (503, "7")
            endpoint.answer = lambda _: (200, {"text": " No meat."})
            reply = dialogue.say_audio(wav)
            dialogue.turn = 0
            assert dialogue.say_audio(wav) == reply
    assert (reply.user_text, reply.acts[0].value) == ("No meat.", "vegan")
    assert [json.loads(body) for *_, body in rasa.requests] == [{"text": "No meat."}]
    _, _, (path, headers, body) = endpoint.requests
    assert (path, headers["Authorization"]) == ("/v1/audio/transcriptions", "Bearer s3cret")
    form = BytesParser().parsebytes(f"Content-Type: {headers['Content-Type']}\n\n".encode() + body)
    model, language, file = (part.get_payload(decode=True) for part in form.get_payload())
    assert (model, soundfile.info(io.BytesIO(file)).samplerate) == (b"their-model", 16_000)
    log = server.errors.read_text()
    assert language == b"en" and "HTTP 401: Incorrect key: [secret]" in log and "s3cret" not in log


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--transcribe-url", "http://127.0.0.1:1"], "give both"),
        (["--transcribe-language", "English"], "such as en"),
        (["--rasa-url", "localhost:5005"], "give a URL with http"),
        (["--whisper", "--whisper-model", "."], "--whisper-model: cannot load"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(refused, flags, message):
    assert message in refused("serve", "--http", ":0", "--grpc", ":0", *flags)
