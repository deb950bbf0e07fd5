"""A gRPC server with tokens, health and reflection, for services written as plain methods."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing
from math import inf
from typing import Any, Protocol

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha import reflection, reflection_pb2

from codriver import limits
from codriver.errors import BadInput, CodriverError
from codriver.serving.error_statuses import authorize, statuses_of
from codriver.serving.grpc_connections import GrpcConnections
from codriver.serving.grpc_health import HealthService
from codriver.serving.health import Synced
from codriver.settings import Address, Certificate

LIVENESS = "liveness"
Context = grpc.aio.ServicerContext[Any, Any]


class Service(Protocol):
    """Has an async method for each of its descriptor's, from the request to the response."""

    descriptor: ServiceDescriptor


class _Reflection:
    descriptor: Any = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]

    def __init__(self, names: list[str]) -> None:
        self._servicer: Any = reflection.aio.ReflectionServicer(names)

    def ServerReflectionInfo(self, requests: AsyncIterator[Message]) -> Any:
        return self._servicer.ServerReflectionInfo(requests, None)


class GrpcServer:
    def __init__(
        self, address: Address, certificate: Certificate | None, flag: str, most: int
    ) -> None:
        """`most` is the limit on its open connections."""
        self._server = grpc.aio.server(
            options=[
                ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
                ("grpc.max_metadata_size", limits.HEADER_BYTES),
                ("grpc.absolute_max_metadata_size", limits.HEADER_BYTES),
                ("grpc.max_concurrent_streams", limits.STREAMS),
                ("grpc.max_allowed_incoming_connections", most),
                ("grpc.server_handshake_timeout_ms", 1_000 * limits.REQUEST_SECONDS),
                ("grpc.max_connection_idle_ms", 1_000 * limits.IDLE_SECONDS),
                # A ping finds a client that has vanished in the middle of a stream.
                ("grpc.keepalive_time_ms", 1_000 * limits.IDLE_SECONDS),
                ("grpc.so_reuseport", 0),  # Or a second server would silently share the port.
            ]
        )
        try:
            if certificate is None:
                port = self._server.add_insecure_port(str(address))
            else:
                pair = certificate.key.read_bytes(), certificate.chain.read_bytes()
                credentials = grpc.ssl_server_credentials([pair])
                port = self._server.add_secure_port(str(address), credentials)
        except RuntimeError as error:
            raise BadInput(f"{flag}: cannot listen on {address}; is it in use?") from error
        self.address = address._replace(port=port)
        self._connections = GrpcConnections(port, most)
        self._names: list[str] = []
        self._sweeping: asyncio.Task[None] | None = None

    def add(self, service: Service, token: str | None, synced: Synced | None = None) -> None:
        descriptor = service.descriptor
        handlers = {
            m.name: _handler(
                m, getattr(service, m.name), token, self._connections, synced or _at_once
            )
            for m in descriptor.methods
            if hasattr(service, m.name)  # A newer library may describe more of health.
        }
        generic = grpc.method_handlers_generic_handler(descriptor.full_name, handlers)
        self._server.add_generic_rpc_handlers([generic])
        self._names.append(descriptor.full_name)

    async def start(
        self, ready: Callable[[], bool], checks: Mapping[str, Callable[[], bool]]
    ) -> None:
        """Health says `ready` of the server and each service, unless `checks` has their name."""
        self._health = HealthService({**dict.fromkeys(["", *self._names], ready), **checks})
        self.add(self._health, None)
        self.add(_Reflection([*self._names, reflection.SERVICE_NAME]), None)
        self._sweeping = asyncio.create_task(self._connections.sweep())
        await self._server.start()

    async def stop(self, grace: float) -> None:
        self._health.stop()
        await self._server.stop(grace)

    async def close(self) -> None:
        """gRPC frees the port only of a server that has been started."""
        if self._sweeping is None:
            await self._server.start()
            await self._server.stop(None)
        else:
            self._sweeping.cancel()


async def _at_once() -> None:
    """For a service whose writes, if any, are durable when they return."""


def _handler(
    method: MethodDescriptor,
    call: Callable[[Any], Any],
    token: str | None,
    connections: GrpcConnections,
    synced: Synced,
) -> Any:
    """Every method reads its own messages. gRPC would wait for ever for a first one, unchecked."""
    request_type = GetMessageClass(method.input_type)

    async def read(context: Context, seconds: float) -> Message | None:
        try:
            data = await connections.within(seconds, context.read(), "no message came")
            return request_type.FromString(data) if isinstance(data, bytes) else None
        except DecodeError as error:
            raise BadInput(f"the request is not a {method.input_type.name}") from error

    async def messages(context: Context) -> AsyncGenerator[Message]:
        """How long a caller with a token may be silent is the service's own business."""
        seconds = limits.IDLE_SECONDS if token is None else inf
        while (message := await read(context, seconds)) is not None:
            yield message

    async def answer(context: Context) -> bytes | None:
        if method.client_streaming:
            request: object = messages(context)
        elif (request := await read(context, limits.REQUEST_SECONDS)) is None:
            raise BadInput(f"the call ended without a {method.input_type.name}")
        if not method.server_streaming:
            response: Message = await call(request)
            await synced()
            return response.SerializeToString()
        async with aclosing(call(request)) as responses:
            async for response in responses:
                await synced()
                sending = context.write(response.SerializeToString())
                await connections.within(limits.IDLE_SECONDS, sending, "no reply was read")
        await synced()  # The end of a stream acknowledges its outcome.
        return None

    async def handle(_: object, context: Context) -> bytes | None:
        try:
            if token is not None:
                metadata = dict(tuple(context.invocation_metadata() or ()))
                authorize(str(metadata.get("authorization", "")), token)
            with connections.call(context.peer(), has_token=token is not None):
                return await answer(context)
        except CodriverError as error:
            await context.abort(statuses_of(error)[1], str(error))

    if method.server_streaming:
        return grpc.stream_stream_rpc_method_handler(handle)
    return grpc.stream_unary_rpc_method_handler(handle)
