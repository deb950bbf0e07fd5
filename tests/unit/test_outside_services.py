"""Chat and transcription APIs, as stand-ins that answer in their makers' shapes."""

import asyncio
import io
import json
import socket
import time
from email.utils import formatdate
from urllib.parse import quote

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from codriver import limits
from codriver.client import Client
from codriver.errors import BadInput, TooLarge, Unavailable
from codriver.serving.http_client_errors import message_in, retry_after_in, without_secrets
from codriver.teacher.chat_api import ChatApi
from codriver.understanding.speech import RATE, Endpoint, Speech
from tests.front_ends import outside_service
from tests.outside_apis import CHOICE, KEY, choose, completion, mistral_error, openai_error


@pytest.fixture
def service():
    with outside_service() as server:
        yield server


def mistral(request):
    known = {"model", "messages", "response_format", "max_tokens"}
    return next((mistral_error(field) for field in request.keys() - known), None)


def openai_reasoning(request):
    problem = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    return "max_tokens" in request and openai_error(problem, param="max_tokens")


def without_schemas(request):
    schema = request["response_format"]["type"] == "json_schema"
    return schema and openai_error("This response_format type is unavailable now")


def gemini_without_json(request):
    error = {"code": 400, "message": "JSON mode is not enabled", "status": "INVALID_ARGUMENT"}
    return "response_format" in request and (400, [{"error": error}])


def vllm_with_a_small_gemma(request):
    if request["messages"][0]["role"] == "system":
        return 400, {"object": "error", "message": "System role not supported", "code": 400}
    capped = request.keys() & {"max_tokens", "max_completion_tokens"}
    return capped and openai_error("This model's maximum context length is 2048 tokens.")


@pytest.mark.parametrize(
    ("refusal", "attempts", "kept"),
    [
        (mistral, 1, {"response_format", "max_tokens"}),  # Also the only cap that Ollama obeys.
        (openai_reasoning, 2, {"response_format", "max_completion_tokens"}),
        (without_schemas, 2, {"response_format", "max_tokens"}),
        (gemini_without_json, 3, {"max_tokens"}),
        (vllm_with_a_small_gemma, 4, {"response_format"}),
    ],
)
def test_a_refused_parameter_is_asked_for_another_way_from_then_on(
    service, refusal, attempts, kept
):
    service.answer = lambda body: refusal(json.loads(body)) or completion(CHOICE)
    assert choose(service.url, times=2) == ["offer", "offer"]
    assert len(service.requests) == attempts + 1
    last = json.loads(service.requests[-1][2])
    assert last.keys() == {"model", "messages", *kept} and "Coach." in str(last["messages"])


def test_attempts_end_and_a_way_that_never_worked_is_not_kept(service):
    async def run():
        api = ChatApi(service.url, "m", KEY)
        service.answer = lambda _: openai_error("max_tokens, response_format and system role")
        with pytest.raises(Unavailable, match="HTTP 400"):
            await api.choose("Coach.", "{}", ["offer"])
        service.answer = lambda _: completion(CHOICE)
        await api.choose("Coach.", "{}", ["offer"])

    asyncio.run(run())
    first, *others, last = (body for *_, body in service.requests)
    assert len(others) == 5 and last == first


@pytest.mark.parametrize(
    "content",
    [
        f"```json\n{CHOICE}\n```",
        f"They have said enough.\n\n{CHOICE}",
        f'<think>Or {{"action": "ask"}}?</think>\n{CHOICE}',
        [
            {"type": "thinking", "thinking": [{"type": "text", "text": '{"action": "ask"}'}]},
            {"type": "text", "text": CHOICE},
        ],
    ],
)
def test_the_choice_is_found_among_thoughts_and_fences(service, content):
    service.answer = lambda _: completion(content)
    assert choose(service.url) == ["offer"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (completion(f"<think>Perhaps {CHOICE}, but", "length"), "cut off"),
        (completion("", "model_length"), "cut off"),
        ((200, {"choices": [{"finish_reason": "content_filter"}]}), "content filter"),
        (completion(None), "is empty"),
        (completion(None, refusal="I cannot help."), "refused: I cannot help."),
        (completion(f'{CHOICE} or {{"action": "ask"}}'), "not the JSON"),
        (openai_error("The prompt was filtered.", code="content_filter"), "this conversation"),
        (openai_error("Too much.", code="context_length_exceeded"), "this conversation"),
    ],
)
def test_one_conversations_failure_is_named_and_does_not_rest_the_model(service, answer, cause):
    service.answer = lambda _: answer
    with pytest.raises(Unavailable, match=cause) as caught:
        choose(service.url)
    assert caught.value.retry_after == 0


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        (mistral_error("model", "the caller's words"), "422: body.model: Extra inputs are not"),
        (openai_error(f"Wrong key: {KEY[:8]}***{KEY[-4:]}.", 401), "Wrong key: [secret]"),
        ((400, [{"error": {"message": "API key not valid."}}]), "400: API key not valid."),
        ((404, {"error": "model 'm' not found"}), "404: model 'm' not found"),
        ((529, {"type": "error", "error": {"message": "Overloaded"}}), "529: Overloaded"),
        ((502, f"<h1>Bad\ngateway</h1> Bearer {KEY}".encode()), "<h1>Bad gateway</h1> Bearer [s"),
        ((500, {"odd": KEY}), '500: {"odd": [secret]'),
        ((503, b""), "503: it gave no reason"),
        ((308, b"", ("Location", "/v2")), "308: no redirect is followed; it names /v2"),
        ((200, {"error": {"message": "No credit"}}), "it sent: No credit"),
        ((500, b"x " * 100_000), "x x…"),
        ((200, bytes(limits.OUTSIDE_ANSWER_BYTES + 1)), "with over 1,048,576 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_services_own_words_reach_the_log_without_the_key(service, caplog, answer, logged):
    service.answer = lambda _: answer
    with pytest.raises(Unavailable) as caught:
        choose(service.url)
    (line,) = caplog.messages
    assert logged in line and len(line) < limits.OUTSIDE_ERROR_CHARACTERS + 100
    assert KEY[:8] not in f"{line} {caught.value}" and "caller's words" not in line


def test_an_azure_deployment_gets_its_version_and_its_header(service):
    service.answer = lambda _: completion(CHOICE)
    choose(f"{service.url}/openai/deployments/d?api-version=2024-10-21")
    [(path, headers, _)] = service.requests
    assert path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert headers["api-key"] == KEY


def test_secrets_in_the_url_are_kept_out_too(service, caplog):
    def echo(_):
        path, headers, _ = service.requests[-1]
        return openai_error(f"Denied: {path} {headers['Authorization']} hunter2", 403)

    service.answer = echo
    with pytest.raises(Unavailable, match="owner must check"):
        choose(service.url.replace("//", "//me:hunter2@") + "/v1?key=a%2Fb")
    assert caplog.messages[0].endswith("Denied: [secret] Basic [secret] [secret]")


@given(st.text(), st.integers(0, 520), st.sampled_from([str, json.dumps, quote, repr]), st.text())
def test_no_piece_of_a_secret_survives_wherever_the_cut_falls(before, gap, spell, after):
    body = f"{before}{'x' * gap}{spell(KEY)}{after}".encode()
    line = without_secrets(message_in(body), [KEY])
    assert line.isprintable() and len(line) <= limits.OUTSIDE_ERROR_CHARACTERS
    assert not any(KEY[at : at + 8] in line for at in range(len(KEY) - 7))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "20"}, 20),
        ({"retry-after": "0.5"}, 0.5),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "9" * 400}, 300),
        ({"retry-after": "Fri, 31 Dec 1999 23:59:59 GMT"}, 5),
        *(({"retry-after": junk}, 5) for junk in ("", "soon", "-1", "nan")),
        ({}, 5),
    ],
)
def test_each_form_of_retry_after(headers, seconds):
    assert retry_after_in(headers) == seconds


def test_retry_after_may_be_a_date():
    assert 100 < retry_after_in({"retry-after": formatdate(time.time() + 200, usegmt=True)}) <= 200


def test_a_refused_connection_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="ConnectionRefusedError"):
            choose(f"http://127.0.0.1:{unheard.getsockname()[1]}")


def transcribe(service, seconds=1.0, language="en"):
    tone = np.sin(np.arange(int(seconds * RATE)) / 5) / 2
    soundfile.write(wav := io.BytesIO(), tone, RATE, format="WAV")
    return asyncio.run(Speech(Endpoint(service.url, "m", KEY, language))(wav.getvalue()))


def test_audio_too_short_for_a_word_is_silence_and_is_not_sent(service):
    service.answer = lambda _: (200, {"text": "Yes."})
    assert (transcribe(service, 0.099), service.requests) == ([], [])
    assert transcribe(service, 0.1) == [("Yes.", 1)]


@pytest.mark.parametrize(
    ("language", "refused", "sent"),
    [
        ("fr", [], b'name="language"\r\n\r\nfr'),
        ("en", ["language"], b'name="languages[]"\r\n\r\nen'),
        ("en", ["language", "languages[]"], None),
        ("auto", [], None),
    ],
)
def test_the_language_is_named_as_the_model_takes_it(service, language, refused, sent):
    def answer(body):
        unknown = [name for name in refused if f'name="{name}"'.encode() in body]
        return openai_error(f"Unknown: '{unknown[0]}'") if unknown else (200, {"text": "Oui."})

    service.answer = answer
    assert transcribe(service, language=language) == [("Oui.", 1)]
    body = service.requests[-1][2]
    assert sent in body if sent else b"language" not in body


@pytest.mark.parametrize(
    ("answer", "error", "told"),
    [
        (openai_error("Too short for the model.", param="file"), BadInput, "audio: .*Too short"),
        ((422, {"detail": "Could not decode"}), BadInput, "audio: .*Could not decode"),
        ((413, b"Request Entity Too Large"), TooLarge, "audio: .*Too Large"),
        (openai_error("Invalid model: m"), Unavailable, "owner must check.*HTTP 400$"),
        (openai_error(f"Not valid: {KEY}"), Unavailable, "owner must check.*HTTP 400$"),
        (openai_error("Of org-1", 403), Unavailable, "owner must check.*HTTP 403$"),
        (openai_error("Pay.", 429, code="insufficient_quota"), Unavailable, "owner must check"),
        (openai_error("Slow down, org-1", 429), Unavailable, "^the transcription .*HTTP 429$"),
        (openai_error("Sorry", 500), Unavailable, "^the transcription .*HTTP 500$"),
    ],
)
def test_a_transcription_error_says_who_can_put_it_right(service, answer, error, told):
    service.answer = lambda _: answer
    with pytest.raises(error, match=told):
        transcribe(service)


def test_the_client_repeats_what_a_proxy_said(service):
    service.answer = lambda _: (502, f"no healthy upstream for {KEY}".encode())
    with Client(service.url, KEY) as client, pytest.raises(Unavailable) as caught:
        client.start()
    assert str(caught.value).endswith("no healthy upstream for [secret]")
