"""Finds a running system and calls it over gRPC."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from codriver.errors import BadInput, CodriverError, Unavailable
from codriver.settings import Address, Settings
from codriver.storage.data_folder import DataFolder, Listening
from codriver.v1 import gateway_pb2 as pb
from codriver.v1.gateway_pb2_grpc import GatewayServiceStub
from codriver.v1.owner_pb2_grpc import OwnerServiceStub
from codriver.v1.simulator_pb2_grpc import SimulatorServiceStub

CONNECT_DEADLINE = 5.0
CALL_DEADLINE = 60.0
OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # Contact the given address and no other.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),  # By default it grows to two minutes.
]
SILENCE = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.CANCELLED,
)


class GrpcClient:
    def __init__(self, channel: grpc.Channel, token: str) -> None:
        self.gateway = GatewayServiceStub(channel)
        self.simulator = SimulatorServiceStub(channel)
        self.owner = OwnerServiceStub(channel)
        self._metadata = (("authorization", f"Bearer {token}"),)

    def call(self, method: Any, request: Any, deadline: float = CALL_DEADLINE) -> Any:
        """Waits for the connection, so that the first call after a restart does not fail."""
        return method(request, timeout=deadline, metadata=self._metadata, wait_for_ready=True)

    def status(self) -> pb.GetStatusResponse:
        status: pb.GetStatusResponse = self.call(self.gateway.GetStatus, pb.GetStatusRequest())
        return status


class GrpcDialogue:
    def __init__(self, client: GrpcClient) -> None:
        started = client.call(client.gateway.StartDialogue, pb.StartDialogueRequest())
        self._client, self._id, self._turn = client, started.dialogue_id, 0
        self.welcome: str = started.text

    def say(self, text: str) -> Any:
        self._turn += 1
        request = pb.TakeTurnRequest(dialogue_id=self._id, turn=self._turn, text=text)
        return self._client.call(self._client.gateway.TakeTurn, request)

    def end(self, success: bool | None) -> None:
        request = pb.EndDialogueRequest(dialogue_id=self._id, success=success)
        self._client.call(self._client.gateway.EndDialogue, request)


def is_ready(address: str) -> bool:
    with grpc.insecure_channel(address, OPTIONS) as channel:
        return not _why_not_ready(channel, CONNECT_DEADLINE)


def _why_not_ready(channel: grpc.Channel, deadline: float) -> str:
    """gRPC gives the cause, such as a refused certificate, only to a call that fails."""
    health: Any = HealthStub(channel)
    try:
        answer = health.Check(HealthCheckRequest(), timeout=deadline)
    except grpc.RpcError as error:
        return f" ({error.details()})"
    return "" if answer.status == HealthCheckResponse.SERVING else " (it is not serving)"


def locate(settings: Settings) -> Listening | None:
    running = DataFolder(settings.data).listening()
    given = Address.parse(settings.grpc)
    named = settings.given["grpc"] and given.port  # With port 0, only the server knows.
    if not named or (running and running.grpc == str(given)):
        return running
    return Listening(http="", grpc=str(given))


@contextmanager
def connected(
    settings: Settings, token_name: str = "api_token", *, simulator: bool = False
) -> Iterator[GrpcClient]:
    if (found := locate(settings)) is None:
        raise Unavailable(
            f"nothing is serving from {settings.data}; start `codriver serve`, or give --grpc"
        )
    variable, token = f"CODRIVER_{token_name.upper()}", getattr(settings, token_name)
    if not (token := token or getattr(DataFolder(settings.data).stored_tokens(), token_name, "")):
        raise BadInput(f"there is no token in {settings.data}; set {variable}")
    target = found.simulator if simulator and found.simulator else found.grpc
    if found.tls or settings.grpc_tls or settings.grpc_ca:
        trusted = settings.grpc_ca.read_bytes() if settings.grpc_ca else None
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted), OPTIONS)
    else:
        channel = grpc.insecure_channel(target, OPTIONS)
    with channel:
        try:
            grpc.channel_ready_future(channel).result(CONNECT_DEADLINE)
            yield GrpcClient(channel, token)
        except grpc.FutureTimeoutError as error:
            problem = f"no answer from {target}; with TLS, check --grpc-ca"
            raise Unavailable(f"{problem}{_why_not_ready(channel, 1.0)}") from error
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise BadInput(f"{target} refused the token; set {variable}") from error
            if error.code() == grpc.StatusCode.UNIMPLEMENTED:
                raise BadInput(f"--grpc: {target} is another of the services") from error
            silent = f"no answer from {target}: " if error.code() in SILENCE else ""
            raise CodriverError(f"{silent}{error.details()}") from error
