"""A process's ports: gRPC, HTTP for the gateway, and those for probes and metrics."""

import asyncio
import gc
from collections.abc import Collection
from contextlib import AsyncExitStack, closing
from math import ceil

import prometheus_client

from codriver.cli.parts import Parts
from codriver.console.api import Console
from codriver.console.app import console_app
from codriver.gateway.http import http_app
from codriver.gateway.owner import OwnerService
from codriver.serving.grpc_server import LIVENESS, GrpcServer, Service
from codriver.serving.health import HealthChecks
from codriver.serving.http_server import HttpServer
from codriver.serving.metrics import StatusCollector
from codriver.serving.metrics_app import metrics_app
from codriver.serving.open_files import connections_by_port
from codriver.serving.wait_for_sync import Synced, grpc_after_sync, http_after_sync
from codriver.settings import Address, Certificate, Settings
from codriver.storage.data_folder import CONSOLE, Listening, Tokens
from codriver.storage.logins import Logins
from codriver.storage.recent_dialogues import RecentDialogues

OWNERS_SERVICES = ("teacher", "learner")


class Doors:
    def __init__(
        self, settings: Settings, services: Collection[str], stack: AsyncExitStack
    ) -> None:
        """Binds the ports. `stack` closes them, last opened first."""
        self._settings, self._services, self._stack = settings, services, stack
        self.synced: Synced | None = None  # For a store whose writes return before they are synced.
        certificate = settings.certificate()
        served = {"http": "gateway" in services, "grpc": True}
        served |= {"health": bool(settings.health), "metrics": bool(settings.metrics)}
        room = connections_by_port([port for port in served if served[port]])

        def bound(port: str) -> tuple[Address, Certificate | None, str, int]:
            # Kubernetes's gRPC probes cannot speak TLS, and the metrics are no secret.
            tls = certificate if port in ("http", "grpc") else None
            return Address.parse(getattr(settings, port)), tls, f"--{port}", room[port]

        self._http = None
        if served["http"]:
            self._http = stack.enter_context(closing(HttpServer(*bound("http"))))
        self._rpc = GrpcServer(*bound("grpc"))
        self._servers = [self._rpc, *([GrpcServer(*bound("health"))] if served["health"] else [])]
        if served["metrics"]:
            metrics = stack.enter_context(closing(HttpServer(*bound("metrics"))))
            metrics.start(metrics_app(), grace=1)
            stack.push_async_callback(metrics.stop)
        self.listening = Listening(
            http=str(self._http.address) if self._http else "",
            grpc=str(self._rpc.address),
            tls=certificate is not None,
        )

    async def open(self, parts: Parts, tokens: Tokens, checks: HealthChecks) -> None:
        for name in self._services:
            if name != "gateway":
                token = tokens.teacher_token if name in OWNERS_SERVICES else tokens.api_token
                self._add(getattr(parts, name), token)
        if self._http:
            self._open_gateway(self._http, parts, tokens, checks)
        named = {LIVENESS: checks.alive}
        if {"gateway", "learner"} <= {*self._services}:  # This process is the whole system.
            names = ("", parts.learner.descriptor.full_name)
            named |= dict.fromkeys(names, lambda: checks.ready() and not checks.not_learning())
        for server in self._servers:
            await server.start(checks.ready, named)
        self._stack.push_async_callback(self._drain)
        if self._http:
            self._stack.callback(parts.gateway_service.stop)
        if "simulator" in self._services:
            self._stack.callback(setattr, parts.simulator, "stopping", True)
        gc.freeze()  # Or each full collection would stall turns while it walked every library.

    def _open_gateway(
        self, http: HttpServer, parts: Parts, tokens: Tokens, checks: HealthChecks
    ) -> None:
        recent, logins = RecentDialogues(parts.store), Logins(parts.store, tokens.teacher_token)
        self._add(parts.gateway_service, tokens.api_token)
        self._add(OwnerService(parts.store, recent, logins), tokens.teacher_token)
        if self._settings.metrics:
            prometheus_client.REGISTRY.register(collector := StatusCollector(parts.gateway.status))
            self._stack.callback(prometheus_client.REGISTRY.unregister, collector)
        app = http_app(parts.gateway, tokens.api_token, checks)
        console = Console(
            parts.inbox, parts.gateway, parts.turn_client, recent, logins, self._settings
        )
        app.mount(CONSOLE, console_app(console))
        http.start(http_after_sync(app, self.synced) if self.synced else app, self._grace)

    def _add(self, service: Service, token: str) -> None:
        self._rpc.add(grpc_after_sync(service, self.synced) if self.synced else service, token)

    @property
    def _grace(self) -> int:
        """Every turn in flight has its reply or its error by then."""
        return ceil(self._settings.turn_deadline) + 1

    async def _drain(self) -> None:
        stops = [server.stop(self._grace) for server in self._servers]
        await asyncio.gather(*stops, *([self._http.stop()] if self._http else []))
