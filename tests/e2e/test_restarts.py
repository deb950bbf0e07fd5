import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import grpc
import httpx
import pytest

from codriver.v1 import teacher_pb2, teacher_pb2_grpc
from tests.support import eventually

SCRIPT = ["cheap", "italian", "centre", "phone number", "thanks"]
BUDGET = 200


@pytest.mark.slow
def test_after_six_kills_each_answered_turn_is_logged_remembered_and_paid_once(
    serve, codriver, tmp_path
):
    server = serve("--budget", BUDGET, "--strategy", "eapc", "--publish-interval", 0.05)
    answered, stopping = {}, threading.Event()

    def persist(path, **body):
        def attempt():
            with suppress(httpx.TransportError):
                return server.post(path, **body)

        return eventually(attempt)

    def keep_calling():
        for _ in range(400):
            if stopping.is_set():
                break
            dialogue = persist("dialogues")["dialogue_id"]
            for turn, text in enumerate(SCRIPT, 1):
                reply = persist(f"dialogues/{dialogue}/turns", turn=turn, text=text)
                answered[dialogue, turn] = reply["text"]
            persist(f"dialogues/{dialogue}/end", success=True)

    versions = []
    with ThreadPoolExecutor(6) as pool:
        callers = [pool.submit(keep_calling) for _ in range(6)]
        try:
            for kill in range(1, 7):
                server.wait_for(lambda status, kill=kill: status["dialogues"] >= 25 * kill)
                server.wait_for(lambda status, kill=kill: kill < 3 or status["policy_version"])
                versions.append(server.get("status")["policy_version"])
                server.stop(kill=True)
                server.start()
        finally:
            stopping.set()
        for caller in callers:
            caller.result()

    def remembered():
        with closing(sqlite3.connect(server.data / "codriver.db")) as database:
            return sorted(database.execute("SELECT dialogue, turn FROM memory WHERE turn > 0"))

    server.wait_for(lambda status: len(remembered()) >= len(answered))
    assert remembered() == sorted(answered)
    assert versions == sorted(versions) and versions[-1] > 0

    codriver("export", "--data", server.data, "--out", "log.jsonl")
    events = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    spoken = [event["system_spoke"] for event in events if "system_spoke" in event]
    logged = {(r["utterance"]["dialogue"], r["utterance"]["turn"]): r for r in spoken}
    assert {key: reply["text"] for key, reply in logged.items()} == answered
    lessons = [reply for reply in logged.values() if reply["teacher"]]
    assert len(lessons) == BUDGET == server.get("status")["budget_spent"]
    assert all(lesson["action"] and lesson["critique"] == 1 for lesson in lessons)


def test_a_question_for_a_person_survives_a_kill(serve):
    server = serve(
        "--teacher", "human", "--budget", 3, "--teacher-wait", 90, "--turn-deadline", 120
    )

    def teach(method, request):
        with grpc.insecure_channel(
            server.addresses["grpc"], [("grpc.enable_http_proxy", 0)]
        ) as channel:
            call = getattr(teacher_pb2_grpc.TeacherServiceStub(channel), method)
            metadata = [("authorization", f"Bearer {server.tokens['teacher_token']}")]
            return call(request, timeout=60, metadata=metadata, wait_for_ready=True)

    def questions():
        return teach("ListQuestions", teacher_pb2.ListQuestionsRequest()).questions

    path = server.begin()
    questions()
    with ThreadPoolExecutor(1) as pool:
        cut_off = pool.submit(server.post, f"{path}/turns", turn=1, text="thai")
        server.wait_for(lambda status: questions())
        server.stop(kill=True)
        assert isinstance(cut_off.exception(), httpx.TransportError)
    server.start()
    dialogue = questions()[0].turn.utterance.dialogue
    teach("Answer", teacher_pb2.AnswerRequest(dialogue_id=dialogue, turn=1, action="request_area"))
    reply = server.post(f"{path}/turns", turn=1, text="thai")
    assert reply["acts"] == [{"type": "request", "slot": "area"}]
    assert server.get("status")["budget_left"] == 2
