"""The gateway over gRPC."""

from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from codriver.gateway.gateway import Gateway
from codriver.runtime import wire
from codriver.v1 import gateway_pb2 as pb


class GatewayService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["GatewayService"]

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def StartDialogue(self, request: pb.StartDialogueRequest) -> pb.StartDialogueResponse:
        return pb.StartDialogueResponse(**self._gateway.start())

    async def TakeTurn(self, request: pb.TakeTurnRequest) -> pb.TakeTurnResponse:
        text = request.text if request.HasField("text") else None
        # protobuf cannot tell an empty list from none, so both are a turn with nothing heard.
        hypotheses = wire.read_hypotheses(request.hypotheses)
        reply = await self._gateway.take_turn(request.dialogue_id, request.turn, text, hypotheses)
        return pb.TakeTurnResponse(**reply)

    async def EndDialogue(self, request: pb.EndDialogueRequest) -> pb.EndDialogueResponse:
        success = request.success if request.HasField("success") else None
        return pb.EndDialogueResponse(**self._gateway.end(request.dialogue_id, success))

    async def GetDialogue(self, request: pb.GetDialogueRequest) -> pb.GetDialogueResponse:
        return pb.GetDialogueResponse(**self._gateway.transcript(request.dialogue_id))

    async def GetStatus(self, request: pb.GetStatusRequest) -> pb.GetStatusResponse:
        return pb.GetStatusResponse(**self._gateway.status())
