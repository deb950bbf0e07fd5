"""Finds a running system and calls it over gRPC."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc

from codriver.errors import BadInput, CodriverError, Unavailable
from codriver.runtime.data_folder import DataFolder
from codriver.runtime.settings import Address
from codriver.v1.gateway_pb2 import GetStatusRequest, GetStatusResponse
from codriver.v1.gateway_pb2_grpc import GatewayServiceStub
from codriver.v1.simulator_pb2_grpc import SimulatorServiceStub

CONNECT_DEADLINE = 5.0
CALL_DEADLINE = 60.0
OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # Contact the given address and no other.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),  # By default it grows to two minutes.
]


class Remote:
    def __init__(self, channel: grpc.Channel, token: str) -> None:
        self.gateway = GatewayServiceStub(channel)
        self.simulator = SimulatorServiceStub(channel)
        self._metadata = (("authorization", f"Bearer {token}"),)

    def call(self, method: Any, request: Any, deadline: float = CALL_DEADLINE) -> Any:
        """Waits for the connection, so that the first call after a restart does not fail."""
        return method(request, timeout=deadline, metadata=self._metadata, wait_for_ready=True)

    def status(self, deadline: float = CALL_DEADLINE) -> GetStatusResponse:
        status: GetStatusResponse = self.call(self.gateway.GetStatus, GetStatusRequest(), deadline)
        return status


def locate(data: Path, address: str | None) -> str | None:
    if address and (given := Address.parse(address)).port:  # With port 0, only the server knows.
        return str(given)
    listening = DataFolder(data).listening()
    return listening.grpc if listening else None


@contextmanager
def connected(data: Path, address: str | None, token: str | None) -> Iterator[Remote]:
    if (target := locate(data, address)) is None:
        raise Unavailable(f"nothing is serving from {data}; start `codriver serve`, or give --grpc")
    if (token := token or DataFolder(data).stored_api_token()) is None:
        raise BadInput(f"there is no token in {data}; set CODRIVER_API_TOKEN")
    with grpc.insecure_channel(target, OPTIONS) as channel:
        remote = Remote(channel, token)
        try:
            remote.status(CONNECT_DEADLINE)
            yield remote
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise BadInput(f"{target} refused the token; set CODRIVER_API_TOKEN") from error
            raise CodriverError(f"no answer from {target}: {error.details()}") from error
