"""The owner's controls over gRPC. They need only the store, so they work when nothing else does."""

import asyncio

from codriver.storage import pins
from codriver.storage.damage import report_damage
from codriver.storage.logins import Login, Logins
from codriver.storage.ports import Store
from codriver.storage.recent_dialogues import RecentDialogues
from codriver.v1 import owner_pb2 as pb


class OwnerService:
    descriptor = pb.DESCRIPTOR.services_by_name["OwnerService"]

    def __init__(self, store: Store, recent: RecentDialogues, logins: Logins) -> None:
        self._store, self._recent, self._logins = store, recent, logins

    async def ListVersions(self, request: pb.ListVersionsRequest) -> pb.ListVersionsResponse:
        response = pb.ListVersionsResponse()
        damaged = await asyncio.to_thread(pins.damaged_versions, self._store)
        for published, pinned, outcomes in await asyncio.to_thread(self._recent.versions):
            if published.version in damaged:
                report_damage(f"policy version {published.version}")
                continue
            measured = {"outcomes": len(outcomes), "successes": sum(outcomes)}
            response.versions.add(**published._asdict(), pinned=pinned, **measured)
        return response

    async def Pin(self, request: pb.PinRequest) -> pb.PinResponse:
        pins.pin_if_intact(self._store, request.version)
        return pb.PinResponse()

    async def ListLogins(self, request: pb.ListLoginsRequest) -> pb.ListLoginsResponse:
        logins = [pb.Login(name=name, role=role) for name, role in self._logins.all()]
        return pb.ListLoginsResponse(logins=logins)

    async def AddLogin(self, request: pb.AddLoginRequest) -> pb.AddLoginResponse:
        login = Login(request.login.name, request.login.role)
        return pb.AddLoginResponse(key=self._logins.add(login))

    async def RevokeLogin(self, request: pb.RevokeLoginRequest) -> pb.RevokeLoginResponse:
        self._logins.revoke(request.name)
        return pb.RevokeLoginResponse()
