"""A gRPC server with tokens, health and reflection, for services written as plain methods."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any, ClassVar, Protocol

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from codriver import limits
from codriver.errors import BadInput, CodriverError
from codriver.runtime.faults import authorize, statuses_of
from codriver.runtime.settings import Address, Certificate

HEALTH_INTERVAL = 0.25
LIVENESS = "liveness"
Context = grpc.aio.ServicerContext[Any, Any]


class Service(Protocol):
    """Has an async method for each of its descriptor's, from the request to the response."""

    descriptor: ClassVar[ServiceDescriptor]


class GrpcServer:
    def __init__(self, address: Address, certificate: Certificate | None, flag: str) -> None:
        self._server = grpc.aio.server(
            options=[
                ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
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
        self._health = health.aio.HealthServicer()
        self._names: list[str] = []

    def add(self, service: Service, token: str) -> None:
        descriptor = service.descriptor
        handlers = {
            m.name: _handler(m, getattr(service, m.name), token) for m in descriptor.methods
        }
        generic = grpc.method_handlers_generic_handler(descriptor.full_name, handlers)
        self._server.add_generic_rpc_handlers([generic])
        self._names.append(descriptor.full_name)

    async def start(self, ready: Callable[[], bool], alive: Callable[[], bool]) -> None:
        """Health says `ready` of the server and each service, and `alive` of the name LIVENESS."""
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        listed = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(listed, self._server)
        self._reporting = asyncio.create_task(self._report(ready, alive))
        await self._server.start()

    async def _report(self, ready: Callable[[], bool], alive: Callable[[], bool]) -> None:
        states = health_pb2.HealthCheckResponse
        while True:
            for name, well in {**dict.fromkeys(["", *self._names], ready), LIVENESS: alive}.items():
                await self._health.set(name, states.SERVING if well() else states.NOT_SERVING)
            await asyncio.sleep(HEALTH_INTERVAL)

    async def stop(self, grace: float) -> None:
        self._reporting.cancel()
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace)


def _handler(method: MethodDescriptor, call: Callable[[Any], Any], token: str) -> Any:
    request_type = GetMessageClass(method.input_type)

    def parsed(data: bytes) -> Message:
        try:
            return request_type.FromString(data)
        except DecodeError as error:
            raise BadInput(f"the request is not a {method.input_type.name}") from error

    def checked(data: Any, context: Context) -> Message | AsyncIterator[Message]:
        metadata = dict(tuple(context.invocation_metadata() or ()))
        authorize(str(metadata.get("authorization", "")), token)
        return (parsed(each) async for each in data) if method.client_streaming else parsed(data)

    async def unary(data: bytes, context: Context) -> bytes:
        try:
            response: Message = await call(checked(data, context))
        except CodriverError as error:
            await context.abort(statuses_of(error)[1], str(error))
        return response.SerializeToString()

    async def streaming(data: Any, context: Context) -> AsyncIterator[bytes]:
        try:
            async with aclosing(call(checked(data, context))) as responses:
                async for response in responses:
                    yield response.SerializeToString()
        except CodriverError as error:
            await context.abort(statuses_of(error)[1], str(error))

    if method.client_streaming:
        return grpc.stream_stream_rpc_method_handler(streaming)
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(streaming)
    return grpc.unary_unary_rpc_method_handler(unary)
