"""A process's ports: gRPC, HTTP for the gateway, and those for probes and metrics."""

import asyncio
import resource
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AsyncExitStack, closing
from math import ceil

from starlette.types import ASGIApp

from codriver import limits
from codriver.serving.grpc_server import LIVENESS, GrpcServer, Service
from codriver.serving.health import HealthChecks, Synced
from codriver.serving.http_server import HttpServer
from codriver.serving.metrics_app import metrics_app
from codriver.settings import Address, Certificate, Settings

SHARES = {"http": 12, "grpc": 6, "metrics": 1, "health": 1}  # Of the file descriptors.


class Listeners:
    def __init__(self, settings: Settings, stack: AsyncExitStack, *, http: bool) -> None:
        """Binds the ports. `stack` closes them, last opened first."""
        self._stack, certificate = stack, settings.certificate()
        self._grace = ceil(settings.turn_deadline) + 1  # Every turn has its reply or error by then.
        optional = [port for port in ("health", "metrics") if getattr(settings, port)]
        room = _connections_by_port(["grpc", *optional, *(["http"] if http else [])])

        def bound(port: str) -> tuple[Address, Certificate | None, str, int]:
            # Kubernetes's gRPC probes cannot speak TLS, and the metrics are no secret.
            tls = certificate if port in ("http", "grpc") else None
            return Address.parse(getattr(settings, port)), tls, f"--{port}", room[port]

        self._http = stack.enter_context(closing(HttpServer(*bound("http")))) if http else None
        self._grpc: list[GrpcServer] = []
        for port in ("grpc", "health") if settings.health else ("grpc",):
            self._grpc.append(server := GrpcServer(*bound(port)))
            stack.push_async_callback(server.close)
        if settings.metrics:
            metrics = stack.enter_context(closing(HttpServer(*bound("metrics"))))
            metrics.start(metrics_app(), grace=1)
            stack.push_async_callback(metrics.stop)
        self.http = str(self._http.address) if self._http else ""
        self.grpc = str(self._grpc[0].address)

    async def open(
        self,
        services: Iterable[tuple[Service, str]],
        app: ASGIApp | None,
        health: HealthChecks,
        named: Mapping[str, Callable[[], bool]],
        synced: Synced | None,
    ) -> None:
        """Each service comes with its token. `named` are gRPC health checks other than readiness.

        `synced` is for a store whose writes return before they are on the disk.
        """
        for service, token in services:
            self._grpc[0].add(service, token, synced)
        if self._http and app:
            self._http.start(app, self._grace, synced)
        for server in self._grpc:
            await server.start(health.ready, {LIVENESS: health.alive, **named})
        self._stack.push_async_callback(self._drain)

    async def _drain(self) -> None:
        stops = [server.stop(self._grace) for server in self._grpc]
        await asyncio.gather(*stops, *([self._http.stop()] if self._http else []))


def _connections_by_port(ports: Collection[str]) -> dict[str, int]:
    """How many each may hold. It first raises the limit on open files, which is usually 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # With twice the files, the rest of the process is not held to the spare ones.
    wanted = 2 * limits.OPEN_CONNECTIONS
    files = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    room = min(limits.OPEN_CONNECTIONS, max(files - limits.SPARE_FILES, files // 2))
    shares = sum(SHARES[port] for port in ports)
    return {port: room * SHARES[port] // shares for port in ports}
