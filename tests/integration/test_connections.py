"""The limits on connections, on real sockets. Those on time are scaled down."""

import asyncio
import json
import logging
import select
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from types import SimpleNamespace

import grpc
import pytest
import uvloop
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from starlette.applications import Starlette

from codriver import limits
from codriver.gateway.routing import json_route, read_body
from codriver.serving import http_connection, http_server
from codriver.serving.grpc_server import GrpcServer
from codriver.serving.http_server import HttpServer
from codriver.settings import Address, Certificate
from codriver.v1 import gateway_pb2 as pb
from codriver.v1.gateway_pb2_grpc import GatewayServiceStub
from tests.support import eventually

ANY_PORT, MOST, PATIENCE = Address("127.0.0.1", 0), 20, 60
GET = b"GET /small HTTP/1.1\r\n\r\n"
UPLOAD = b"POST /upload HTTP/1.1\r\n"
HTTP2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes.fromhex("000000040000000000 000000040100000000")
TOKEN = (("authorization", "Bearer token"),)
STATUS = "/codriver.v1.GatewayService/GetStatus"


class Ports:
    """Both servers, on a loop in another thread. Some calls wait until `released` is set."""

    descriptor = pb.DESCRIPTOR.services_by_name["GatewayService"]

    def __init__(self, stack):
        self.stack, self.held, self.well = stack, 0, True
        self.loop, self.released = uvloop.new_event_loop(), asyncio.Event()
        (thread := threading.Thread(target=self.loop.run_forever)).start()
        stack.callback(thread.join)
        stack.callback(self.loop.call_soon_threadsafe, self.loop.stop)

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(PATIENCE)

    def release(self):
        self.loop.call_soon_threadsafe(self.released.set)

    async def hold(self, _):
        self.held += 1
        await self.released.wait()

    async def GetStatus(self, _):
        return pb.GetStatusResponse()

    async def GetDialogue(self, request):
        await self.hold(request)
        return pb.GetDialogueResponse()

    def http(self, certificate=None, grace=1):
        async def upload(request):
            return len(await read_body(request, bytes))

        async def text(request):
            return "x" * (4_000_000 if request.url.path == "/large" else 1)

        async def start():
            routes = [json_route("GET", path, text) for path in ("/small", "/large")]
            routes += [json_route("POST", "/upload", upload), json_route("GET", "/held", self.hold)]
            routes.append(json_route("GET", "/broken", lambda _: {}["gone"]))
            self.server = HttpServer(ANY_PORT, certificate, "--http", MOST)
            self.server.start(Starlette(routes=routes), grace)

        self.run(start())
        self.stack.callback(lambda: self.run(self.server.stop()))

    def grpc(self):
        async def start():
            self.server = GrpcServer(ANY_PORT, None, "--grpc", MOST)
            self.server.add(self, "token")
            await self.server.start(lambda: self.well, {"liveness": lambda: True})

        self.run(start())
        self.stack.callback(lambda: self.run(self.server.stop(0)))

    def connect(self, sent=b""):
        client = self.stack.enter_context(socket.create_connection(self.server.address, PATIENCE))
        with suppress(ConnectionError):
            client.sendall(sent)
        return client

    def channel(self):
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 100),
        ]
        return self.stack.enter_context(grpc.insecure_channel(str(self.server.address), options))


@pytest.fixture
def ports(caplog, monkeypatch):
    monkeypatch.setattr(http_server, "SWEEP", 0.05)
    with ExitStack() as stack:
        yield Ports(stack)
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.WARNING]


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 1)
    monkeypatch.setattr(http_connection, "LINGER", 0.05)


@pytest.fixture
def clock(monkeypatch):
    """The HTTP server's time, which passes only when the test adds to its `now`."""
    stopped = SimpleNamespace(now=0.0, monotonic=lambda: stopped.now)
    for module in (http_connection, http_server):
        monkeypatch.setattr(module, "time", stopped)
    return stopped


@pytest.fixture
def patient(monkeypatch):
    """So that only the lack of room can close a connection."""
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 10 * PATIENCE)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 10 * PATIENCE)


def answer(client):
    (response := HTTPResponse(client)).begin()
    return response.status, json.loads(response.read())


def until_closed(client):
    received = b""
    with suppress(ConnectionError):
        while piece := client.recv(1 << 20):
            received += piece
    return received


def head(size):
    return b"GET /small HTTP/1.1\r\nx: ".ljust(size - 4, b"y") + b"\r\n\r\n"


def with_headers(count):
    return b"GET /small HTTP/1.1\r\n" + b"x: y\r\n" * count + b"\r\n"


def with_url(size):
    return b"GET " + b"/small?".ljust(size, b"x") + b" HTTP/1.1\r\n\r\n"


def in_chunks(count, trailer=b""):
    chunks = b"1\r\nx\r\n" * count
    return UPLOAD + b"transfer-encoding: chunked\r\n\r\n" + chunks + b"0\r\n" + trailer + b"\r\n"


@pytest.mark.parametrize(
    ("request_of", "limit", "status", "name"),
    [
        (head, limits.HEADER_BYTES, 431, "header bytes"),
        (with_headers, limits.HEADERS, 431, "headers"),
        (with_url, limits.URL_BYTES, 414, "URL bytes"),
        (in_chunks, limits.BODY_CHUNKS, 413, "body chunks"),
    ],
)
def test_a_request_passes_at_a_limit_and_is_refused_by_name_past_it(
    ports, request_of, limit, status, name
):
    ports.http()
    client = ports.connect()
    for _ in range(2):
        client.sendall(request_of(limit))
        assert answer(client)[0] == 200
    client.sendall(request_of(limit + 1))
    assert answer(client) == (status, {"error": f"{name}: over the limit of {limit:,}"})


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (lambda: head(16 << 20), 431),
        (lambda: b"\r\n" * 100_000, 431),
        (lambda: in_chunks(1, trailer=b"x: " + b"y" * 100_000), 431),
        (lambda: b"\x16\x03\x01 hello", 400),
        (lambda: "GET /é HTTP/1.1\r\n\r\n".encode(), 400),
    ],
    ids=["header", "blank lines", "trailer", "TLS", "not ASCII"],
)
def test_what_is_no_request_is_refused_and_closed(ports, hasty, monkeypatch, sent, status):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", PATIENCE)
    ports.http()
    client = ports.connect(sent())
    assert answer(client)[0] == status
    assert until_closed(client) == b""


def test_pipelined_requests_are_answered_up_to_the_limit(ports):
    ports.http()
    received = until_closed(ports.connect(GET * 1_000))
    assert received.count(b"200 OK") == limits.PIPELINED_REQUESTS
    assert received.endswith(b'"pipelined requests: over the limit of 32"}')


def test_pipelined_requests_are_answered_in_order_each_with_its_own_body(ports):
    ports.http()
    sizes = (3, 300_000, 0, 5)
    uploads = [UPLOAD + b"content-length: %d\r\n\r\n" % size + bytes(size) for size in sizes]
    last = b"HEAD /small HTTP/1.1\r\nconnection: close\r\n\r\n"
    received = until_closed(ports.connect(b"".join([*uploads, last])))
    bodies = [each.partition(b"\r\n\r\n")[2] for each in received.split(b"HTTP/1.1 200 OK")[1:]]
    assert bodies == [b"3", b"300000", b"0", b"5", b""]


def test_a_client_that_asks_before_it_sends_a_body_is_told_to_go_on(ports):
    ports.http()
    client = ports.connect(UPLOAD + b"Expect: 100-continue\r\ncontent-length: 2\r\n\r\n")
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(b"hi")
    assert answer(client) == (200, 2)


def test_an_http_1_0_client_gets_a_dated_answer_and_is_closed(ports, patient):
    ports.http()
    received = until_closed(ports.connect(b"GET /sm%61ll?x=1 HTTP/1.0\r\n\r\n"))
    assert received.endswith(b' GMT\r\nconnection: close\r\n\r\n"x"')


def test_a_handler_that_fails_is_logged_and_costs_only_its_request(ports, caplog):
    ports.http()
    received = until_closed(
        ports.connect(b"GET /broken HTTP/1.1\r\n\r\nGET /small HTTP/1.0\r\n\r\n")
    )
    assert received.startswith(b"HTTP/1.1 500 ") and b"Server ErrorHTTP/1.1 200 OK" in received
    assert "KeyError: 'gone'" in caplog.text
    caplog.clear()


def test_a_stop_closes_idle_connections_and_answers_whole_requests(ports, patient):
    ports.http(grace=PATIENCE)
    idle, busy = ports.connect(GET), ports.connect(b"GET /held HTTP/1.1\r\n\r\n")
    assert answer(idle)[0] == 200
    eventually(lambda: ports.held)
    stopping = asyncio.run_coroutine_threadsafe(ports.server.stop(), ports.loop)
    ports.server.stop = lambda: asyncio.sleep(0)  # The fixture would stop it again.
    assert until_closed(idle) == b"" and not stopping.done()
    ports.release()
    assert until_closed(busy).endswith(b"connection: close\r\n\r\nnull")
    stopping.result(PATIENCE)


def test_a_refused_body_is_not_read_for_ever(ports, patient):
    ports.http()
    client = ports.connect(b"POST /small HTTP/1.1\r\ncontent-length: 99999999999\r\n\r\n")
    for _ in range(2 * limits.AUDIO_BYTES >> 20):
        with suppress(ConnectionError):
            client.sendall(bytes(1 << 20))
    assert until_closed(client).count(b"HTTP/1.1") == 1


def test_silent_and_half_sent_connections_are_closed_and_a_slow_answer_is_not(ports, clock):
    def when_the_time_is_up(client):
        def has_news():
            clock.now += limits.REQUEST_SECONDS
            return select.select([client], [], [], 0)[0]

        eventually(has_news)
        return client

    ports.http()
    waiting, silent = ports.connect(b"GET /held HTTP/1.1\r\n\r\n"), ports.connect()
    again = ports.connect(GET)
    assert answer(again)[0] == 200
    again.sendall(b"GET /sm")
    body = ports.connect(UPLOAD + b"content-length: 9000000\r\n\r\n" + bytes(8_000_000))
    half_sent, connections = (ports.connect(UPLOAD), again, body), ports.server._connections.open
    eventually(lambda: ports.held and sum(each._receiving for each in [*connections]) == 3)
    refusal = {"error": f"request seconds: over the limit of {limits.REQUEST_SECONDS}"}
    for client in half_sent:
        assert answer(when_the_time_is_up(client)) == (408, refusal)
        assert until_closed(when_the_time_is_up(client)) == b""
    assert until_closed(when_the_time_is_up(silent)) == b""
    ports.release()
    assert answer(waiting)[0] == 200


@pytest.mark.parametrize("start", [UPLOAD + b"x: ", UPLOAD + b"content-length: 9999\r\n\r\n"])
def test_a_trickle_does_not_keep_a_request_open(ports, hasty, start):
    ports.http()
    client = ports.connect(start)
    with pytest.raises(ConnectionError):
        eventually(lambda: client.sendall(b"y"), PATIENCE)


def test_a_body_that_keeps_coming_may_take_longer_than_a_request(ports, clock):
    ports.http()
    step, seconds = limits.BODY_BYTES_A_SECOND * 5, 5
    client = ports.connect(UPLOAD + b"content-length: %d\r\n\r\n" % (8 * step))
    (connection,) = eventually(lambda: [*ports.server._connections.open])
    for _ in range(8):
        clock.now += seconds
        client.sendall(bytes(step))
        eventually(lambda: connection.due >= clock.now + limits.REQUEST_SECONDS)
    assert answer(client) == (200, 8 * step)


@pytest.mark.parametrize("sent", [GET, b"GET /large HTTP/1.1\r\n\r\n" * 10], ids=["idle", "unread"])
def test_a_client_that_neither_sends_nor_reads_is_dropped(ports, patient, monkeypatch, sent):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.2)
    ports.http()
    ports.connect(sent).recv(1)
    eventually(lambda: not ports.server._connections.open, PATIENCE)


@pytest.mark.parametrize("flood", [b"", b"GET /", GET], ids=["silent", "half-sent", "kept alive"])
def test_waiting_connections_make_room_for_a_caller(ports, patient, flood):
    ports.http()
    busy = ports.connect(b"GET /held HTTP/1.1\r\n\r\n")
    eventually(lambda: ports.held)
    others = [ports.connect(flood) for _ in range(2 * MOST)]
    assert answer(ports.connect(GET))[0] == 200
    until_closed(others[0])
    ports.release()
    assert answer(busy)[0] == 200
    assert len(ports.server._connections.open) <= MOST + 1


def test_silent_connections_do_not_displace_a_caller_between_turns(ports, patient):
    ports.http()
    caller = ports.connect(GET)
    assert answer(caller)[0] == 200
    until_closed([ports.connect() for _ in range(2 * MOST)][MOST - 1])
    caller.sendall(GET)
    assert answer(caller)[0] == 200


def test_callers_past_the_limit_wait_for_busy_ones(ports, patient):
    ports.http()
    clients = [ports.connect(b"GET /held HTTP/1.1\r\nconnection: close\r\n\r\n") for _ in range(30)]
    eventually(lambda: ports.held == MOST)
    ports.release()
    assert [answer(client)[0] for client in clients] == [200] * 30


def test_an_unfinished_handshake_is_timed_and_counted(ports, patient, monkeypatch, certificates):
    ports.http(Certificate(certificates / "server.pem", certificates / "server.pem"))
    stalled = [ports.connect(b"\x16\x03\x01\x02") for _ in range(2 * MOST)]
    trust = ssl.create_default_context(cafile=certificates / "ca.pem")
    with trust.wrap_socket(ports.connect(), server_hostname="127.0.0.1") as caller:
        caller.sendall(GET)
        assert answer(caller)[0] == 200
    assert until_closed(stalled[0]) == b""
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.3)
    assert until_closed(ports.connect(b"\x16\x03\x01\x02")) == b""


def code(call, *arguments, **options):
    try:
        call(*arguments, timeout=PATIENCE, **options)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_grpc_metadata_has_the_limit_of_a_header(ports):
    ports.grpc()
    status = GatewayServiceStub(ports.channel()).GetStatus
    sizes = {limits.HEADER_BYTES - 1_000: "OK", limits.HEADER_BYTES: "RESOURCE_EXHAUSTED"}
    for size, expected in sizes.items():
        assert code(status, pb.GetStatusRequest(), metadata=(*TOKEN, ("x", "y" * size))) == expected


def test_silent_and_idle_grpc_connections_are_closed(ports, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 1)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 1)
    ports.grpc()
    silent, half, states = ports.connect(), ports.connect(HTTP2[:10]), []
    status = (channel := ports.channel()).unary_unary(STATUS)
    eventually(lambda: code(status, b"", metadata=TOKEN, wait_for_ready=True) == "OK")
    channel.subscribe(states.append)
    until_closed(silent), until_closed(half)
    eventually(lambda: grpc.ChannelConnectivity.IDLE in states, PATIENCE)
    channel.unsubscribe(states.append)
    monkeypatch.setattr(limits, "REQUEST_SECONDS", PATIENCE)
    assert code(status, b"", metadata=TOKEN, wait_for_ready=True) == "OK"


@pytest.mark.parametrize(
    ("method", "metadata", "problem"),
    [
        (STATUS, (), "send the right token"),
        (STATUS, TOKEN, "no message came within 1 s"),
        ("/grpc.health.v1.Health/Check", (), "no message came"),
        ("/grpc.health.v1.Health/Watch", (), "no message came"),
        ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", (), "no message came"),
    ],
)
def test_a_call_that_never_sends_its_message_is_ended(
    ports, monkeypatch, method, metadata, problem
):
    ports.grpc()
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 1 if metadata else 0.05)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.05)
    ports.stack.callback((over := threading.Event()).set)
    call = ports.channel().stream_stream(method)
    assert problem in call(iter(over.wait, True), metadata=metadata, timeout=PATIENCE).details()


def test_streams_without_a_token_are_limited_for_each_connection(ports):
    ports.grpc()
    health, request = HealthStub(ports.channel()), HealthCheckRequest()
    watches = [health.Watch(request) for _ in range(limits.STREAMS_WITHOUT_A_TOKEN)]
    assert {next(watch).status for watch in watches} == {HealthCheckResponse.SERVING}
    assert code(health.Check, request) == "RESOURCE_EXHAUSTED"
    assert code(HealthStub(ports.channel()).Check, request) == "OK"
    ports.well = False
    assert {next(watch).status for watch in watches} == {HealthCheckResponse.NOT_SERVING}
    watches.pop().cancel()
    eventually(lambda: code(health.Check, request) == "OK")


@pytest.mark.parametrize("flood", [b"", HTTP2], ids=["silent", "idle"])
def test_idle_grpc_connections_make_room_for_a_caller(ports, patient, flood):
    ports.grpc()
    busy = GatewayServiceStub(ports.channel()).GetDialogue.future(
        pb.GetDialogueRequest(), metadata=TOKEN
    )
    eventually(lambda: ports.held)
    others = [ports.connect(flood) for _ in range(2 * MOST)]
    until_closed(others[-1])
    call = ports.channel().unary_unary(STATUS)
    assert code(call, b"", metadata=TOKEN, wait_for_ready=True) == "OK"
    ports.release()
    assert busy.result(PATIENCE) == pb.GetDialogueResponse()
