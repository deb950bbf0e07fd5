"""gRPC's health service. In the library's, one watcher who does not read holds up every report."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Any

from grpc_health.v1 import health_pb2
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from codriver.errors import NotFound

INTERVAL = 0.25


class HealthService:
    descriptor: Any = health_pb2.DESCRIPTOR.services_by_name["Health"]

    def __init__(self, checks: Mapping[str, Callable[[], bool]]) -> None:
        self._well: dict[str, bool] = {}
        self._changed = asyncio.Event()
        self._reporting = asyncio.create_task(self._report(checks))

    async def _report(self, checks: Mapping[str, Callable[[], bool]]) -> None:
        while True:
            self._set({name: check() for name, check in checks.items()})
            await asyncio.sleep(INTERVAL)

    def stop(self) -> None:
        self._reporting.cancel()
        self._set(dict.fromkeys(self._well, False))

    def _set(self, well: dict[str, bool]) -> None:
        if well != self._well:
            self._changed.set()
            self._well, self._changed = well, asyncio.Event()

    def _status(self, name: str) -> HealthCheckResponse:
        states = HealthCheckResponse
        known = {True: states.SERVING, False: states.NOT_SERVING, None: states.SERVICE_UNKNOWN}
        return HealthCheckResponse(status=known[self._well.get(name)])

    async def Check(self, request: HealthCheckRequest) -> HealthCheckResponse:
        if request.service not in self._well:
            raise NotFound(f"service: '{request.service[:200]}' is not known")
        return self._status(request.service)

    async def Watch(self, request: HealthCheckRequest) -> AsyncGenerator[HealthCheckResponse]:
        last = None
        while True:
            changed = self._changed
            if (status := self._status(request.service)) != last:
                yield (last := status)
            await changed.wait()
