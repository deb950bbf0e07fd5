import json
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from codriver.grpc_client import OPTIONS, connected
from codriver.settings import Settings
from codriver.v1 import gateway_pb2, learner_pb2, policy_pb2, teacher_pb2, tracker_pb2
from codriver.v1.gateway_pb2_grpc import GatewayServiceStub
from codriver.v1.learner_pb2_grpc import LearnerServiceStub
from codriver.v1.policy_pb2_grpc import PolicyServiceStub
from codriver.v1.teacher_pb2_grpc import TeacherServiceStub
from codriver.v1.tracker_pb2_grpc import TrackerServiceStub


@pytest.fixture(scope="module")
def server(serve):
    return serve()


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.addresses["grpc"], OPTIONS) as opened:
        yield opened


@pytest.fixture
def call(server):
    def make(method, request, token="api_token"):
        metadata = [("authorization", f"Bearer {server.tokens.get(token)}")]
        return method(request, timeout=60, metadata=metadata)

    return make


def test_every_service_is_listed_and_healthy(channel):
    names = ["Gateway", "Tracker", "Policy", "Teacher", "Learner", "Simulator", "Owner"]
    services = {f"codriver.v1.{name}Service" for name in names}
    assert services < {*ProtoReflectionDescriptorDatabase(channel).get_services()}
    for service in services:
        request = health_pb2.HealthCheckRequest(service=service)
        status = health_pb2_grpc.HealthStub(channel).Check(request, timeout=60).status
        assert status == health_pb2.HealthCheckResponse.SERVING


def test_the_services_can_be_used_directly(channel, call):
    heard = [{"score": 1, "acts": [{"type": "inform", "slot": "food", "value": "vegan"}]}]
    belief = call(
        TrackerServiceStub(channel).Track, tracker_pb2.TrackRequest(hypotheses=heard)
    ).belief
    assert (belief.goals[0].slot, belief.goals[0].values.keys) == ("food", ["vegan"])
    proposal = call(PolicyServiceStub(channel).Propose, policy_pb2.ProposeRequest(belief=belief))
    assert proposal.action == max(proposal.values, key=proposal.values.get) and proposal.acts
    request = teacher_pb2.AdviseRequest(belief=belief)
    advice = call(TeacherServiceStub(channel).Advise, request, "teacher_token")
    assert [(act.type, act.value) for act in advice.acts] == [("canthelp", "vegan")]
    learner = LearnerServiceStub(channel)
    for paused in (True, False):
        call(learner.SetPaused, learner_pb2.SetPausedRequest(paused=paused), "teacher_token")
        progress = call(learner.GetProgress, learner_pb2.GetProgressRequest(), "teacher_token")
        assert progress.paused == paused


def test_the_gateway_is_the_same_over_grpc_and_http(server, channel, call):
    gateway = GatewayServiceStub(channel)
    dialogue = call(gateway.StartDialogue, gateway_pb2.StartDialogueRequest()).dialogue_id
    reply = call(
        gateway.TakeTurn, gateway_pb2.TakeTurnRequest(dialogue_id=dialogue, turn=1, text="thai")
    )
    assert server.post(f"dialogues/{dialogue}/turns", turn=1, text="?")["text"] == reply.text
    call(gateway.EndDialogue, gateway_pb2.EndDialogueRequest(dialogue_id=dialogue))
    record = call(gateway.GetDialogue, gateway_pb2.GetDialogueRequest(dialogue_id=dialogue))
    assert (record.turns[1].user_text, record.ended, record.HasField("success")) == (
        "thai",
        True,
        False,
    )


def test_a_stream_answers_each_turn_before_the_next_is_sent(server, channel, call):
    outbox, say = SimpleQueue(), gateway_pb2.ConverseRequest
    replies = call(GatewayServiceStub(channel).Converse, iter(outbox.get, None))
    welcome = next(replies)
    assert (welcome.turn, welcome.acts[0].type) == (0, "welcomemsg")
    nbest = [("cheap italian in the center", 0.3), ("cheap italian in the centre", 0.7)]
    outbox.put(say(nbest=[{"text": text, "score": score} for text, score in nbest]))
    offer = next(replies)
    assert (offer.acts[0].value, offer.user_text) == ("The Amber Compass", nbest[1][0])
    outbox.put(say(hypotheses=[{"score": 1, "acts": [{"type": "request", "slot": "phone"}]}]))
    assert "01632 960931" in next(replies).text
    outbox.put(say(end={}))
    assert list(replies) == []
    outbox.put(None)
    record = server.get(f"dialogues/{welcome.dialogue_id}")
    assert (len(record["turns"]), record["ended"], record["success"]) == (3, True, None)


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ([{"text": "a" * 2_001}], "text: characters"),
        ([{"text": "bye", "end": {}}], "message of its own"),
        ([{"audio": b"RIFF", "more": True}, {"text": "hi"}], "another piece"),
        ([{"audio": b"RIFF", "text": "hi"}], "send it alone"),
        ([{"audio": bytes(65_000), "more": True}] * 200, "audio bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_dialogue_outlives_its_broken_stream(server, channel, call, requests, message):
    sent = (gateway_pb2.ConverseRequest(**fields) for fields in [{"text": "thai"}, *requests])
    replies = call(GatewayServiceStub(channel).Converse, sent)
    dialogue = next(replies).dialogue_id
    with pytest.raises(grpc.RpcError) as caught:
        list(replies)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert message in caught.value.details()
    assert not server.post(f"dialogues/{dialogue}/turns", turn=2, text="north")["ended"]


def test_a_silent_stream_does_not_hold_up_a_stop(serve):
    server, outbox = serve("--turn-deadline", 600), SimpleQueue()
    metadata = [("authorization", f"Bearer {server.tokens['api_token']}")]
    with grpc.insecure_channel(server.addresses["grpc"], OPTIONS) as channel:
        replies = GatewayServiceStub(channel).Converse(iter(outbox.get, None), metadata=metadata)
        next(replies)
        assert server.stop() == 0
        with pytest.raises(grpc.RpcError, match="the gateway is stopping"):
            next(replies)
    outbox.put(None)


def test_a_stream_needs_the_token(server, channel, call):
    before = server.get("status")["dialogues"]
    with pytest.raises(grpc.RpcError) as caught:
        next(call(GatewayServiceStub(channel).Converse, iter([]), "wrong"))
    assert caught.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert server.get("status")["dialogues"] == before


def test_errors_have_their_codes(channel, call):
    gateway, codes = GatewayServiceStub(channel), grpc.StatusCode
    turn = gateway_pb2.TakeTurnRequest
    unsound = policy_pb2.ProposeRequest(
        belief={"method": {"keys": ["none"], "chances": [float("nan")]}}
    )
    for method, request, token, code in [
        (gateway.TakeTurn, turn(), "wrong", codes.UNAUTHENTICATED),
        (
            TeacherServiceStub(channel).Answer,
            teacher_pb2.AnswerRequest(),
            "api_token",
            codes.UNAUTHENTICATED,
        ),
        (gateway.TakeTurn, turn(dialogue_id="x", turn=1), "api_token", codes.NOT_FOUND),
        (
            gateway.EndSession,
            gateway_pb2.EndSessionRequest(platform="lex", session="x"),
            "api_token",
            codes.NOT_FOUND,
        ),
        (gateway.TakeTurn, turn(text="a" * 70_000), "api_token", codes.RESOURCE_EXHAUSTED),
        (PolicyServiceStub(channel).Propose, unsound, "api_token", codes.INVALID_ARGUMENT),
        (
            channel.unary_unary("/codriver.v1.GatewayService/TakeTurn"),
            b"\xff",
            "api_token",
            codes.INVALID_ARGUMENT,
        ),
    ]:
        with pytest.raises(grpc.RpcError) as caught:
            call(method, request, token)
        assert caught.value.code() == code


def test_the_commands_that_talk_to_a_running_system(server, codriver, refused):
    data = ("--data", server.data)
    simulated = json.loads(codriver("simulate", *data, "--dialogues", 30, "--no-noise", "--json"))
    assert simulated["success"] == 1 and simulated["budget_left"] < 1_500
    talk = codriver("chat", *data, stdin="cheap italian in the centre\naddress?\nbye\nno\n")
    assert "The Amber Compass is at 46 Bellows Street." in talk
    place = ("--grpc", server.addresses["grpc"])
    status = codriver("status", *place, "--json", CODRIVER_API_TOKEN=server.tokens["api_token"])
    assert json.loads(status)["success"] == pytest.approx(30 / 31, abs=1e-3)
    assert "refused the token" in refused("status", *place, CODRIVER_API_TOKEN="wrong")


def test_a_second_server_shares_neither_folder_nor_port(server, refused):
    free = ("--http", ":0", "--grpc", ":0")
    assert "another codriver" in refused("serve", *free, "--data", server.data)
    for flag in ("http", "grpc"):
        assert f"--{flag}: cannot listen" in refused(
            "serve", *free, f"--{flag}", server.addresses[flag]
        )
    assert (server.data / "listening.json").exists()


def test_the_first_call_after_a_restart_is_answered(server):
    with connected(Settings(data=server.data)) as remote, ThreadPoolExecutor(1) as pool:
        before = remote.status().dialogues
        server.stop(kill=True)
        waiting = pool.submit(remote.status)
        server.start()
        assert waiting.result().dialogues == before


def test_a_simulation_is_told_when_the_system_stops(serve, refused):
    server = serve()
    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(refused, "simulate", "--data", server.data, "--dialogues", 10**6)
        server.wait_for(lambda status: status["dialogues"] > 10)
        assert server.stop() == 0
        assert "the system is stopping" in calling.result()
