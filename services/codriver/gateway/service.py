"""The gateway over gRPC."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

from codriver import limits
from codriver.dialogue.acts import Fields
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import Report
from codriver.errors import BadInput, Expired, Unavailable
from codriver.gateway.gateway import Gateway
from codriver.messaging import codec
from codriver.v1 import gateway_pb2 as pb


class GatewayService:
    descriptor = pb.DESCRIPTOR.services_by_name["GatewayService"]

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._silences: set[asyncio.Timeout] = set()
        self._stopping = False

    def stop(self) -> None:
        """Close each stream once it has no turn in hand, or it would hold the process up."""
        self._stopping = True
        for silence in self._silences:
            if not silence.expired():
                silence.reschedule(0)

    async def StartDialogue(self, request: pb.StartDialogueRequest) -> pb.StartDialogueResponse:
        return pb.StartDialogueResponse(**self._gateway.start(shadow=request.shadow))

    async def TakeTurn(self, request: pb.TakeTurnRequest) -> pb.TakeTurnResponse:
        bot, given = request.bot, _input(request)
        limits.enforce("bot.acts", len(bot.acts), limits.REPORTED_ACTS)
        if request.HasField("bot"):
            given = given._replace(report=Report(codec.read_acts(bot.acts), bot.text))
        reply = await self._gateway.take_turn(request.dialogue_id, request.turn, given)
        return pb.TakeTurnResponse(**reply)

    async def Converse(
        self, requests: AsyncIterator[pb.ConverseRequest]
    ) -> AsyncGenerator[pb.ConverseResponse]:
        yield (reply := _streamed(self._gateway.start()))
        dialogue, audio = reply.dialogue_id, bytearray()
        while (request := await self._next(requests)) is not None:
            if (audio or request.more) and not request.HasField("audio"):
                raise BadInput("audio: a piece with `more` needs another piece after it")
            if request.HasField("end"):
                if len(request.ListFields()) > 1:
                    raise BadInput("end: send it in a message of its own")
                await self._gateway.end(dialogue, _success(request.end))
                return
            audio += request.audio
            limits.enforce("audio bytes", len(audio), limits.AUDIO_BYTES)
            if not request.more:
                given = _input(request, bytes(audio) if request.HasField("audio") else None)
                audio.clear()
                fields = await self._gateway.take_turn(dialogue, reply.turn + 1, given)
                yield (reply := _streamed(fields | {"dialogue_id": dialogue}))

    async def _next(self, requests: AsyncIterator[pb.ConverseRequest]) -> pb.ConverseRequest | None:
        seconds = 0 if self._stopping else self._gateway.settings.idle_timeout
        try:
            async with asyncio.timeout(seconds) as silence:
                self._silences.add(silence)
                return await anext(requests, None)
        except TimeoutError as error:
            if self._stopping:
                raise Unavailable("the gateway is stopping; go on with TakeTurn") from error
            raise Expired(f"the stream was silent for {seconds:g} s") from error
        finally:
            self._silences.remove(silence)

    async def EndDialogue(self, request: pb.EndDialogueRequest) -> pb.EndDialogueResponse:
        ending = await self._gateway.end(request.dialogue_id, _success(request))
        return pb.EndDialogueResponse(**ending)

    async def EndSession(self, request: pb.EndSessionRequest) -> pb.EndSessionResponse:
        success = _success(request)
        ending = await self._gateway.end_session(request.platform, request.session, success)
        return pb.EndSessionResponse(**ending)

    async def GetDialogue(self, request: pb.GetDialogueRequest) -> pb.GetDialogueResponse:
        read = self._gateway.transcript  # It may run to megabytes.
        return await asyncio.to_thread(lambda: pb.GetDialogueResponse(**read(request.dialogue_id)))

    async def GetStatus(self, request: pb.GetStatusRequest) -> pb.GetStatusResponse:
        return pb.GetStatusResponse(**self._gateway.status())


def _streamed(fields: Fields) -> pb.ConverseResponse:
    """A stream has no shadow mode."""
    return pb.ConverseResponse(**{k: v for k, v in fields.items() if k not in ("shadow", "agreed")})


def _input(
    request: pb.TakeTurnRequest | pb.ConverseRequest, audio: bytes | None = None
) -> CallerInput:
    # An empty entry takes two bytes, so they are counted before they are read.
    limits.enforce("nbest: hypotheses", len(request.nbest), limits.HYPOTHESES)
    limits.enforce("hypotheses", len(request.hypotheses), limits.HYPOTHESES)
    for at, hypothesis in enumerate(request.hypotheses):
        limits.enforce(f"hypotheses[{at}].acts", len(hypothesis.acts), limits.ACTS_PER_HYPOTHESIS)
    # protobuf cannot tell an empty list from none, so both are a turn with nothing heard.
    nbest = [(entry.text, entry.score) for entry in request.nbest]
    return CallerInput(request.text, codec.read_hypotheses(request.hypotheses), nbest, audio)


def _success(request: pb.EndDialogueRequest | pb.EndSessionRequest | pb.Outcome) -> bool | None:
    return request.success if request.HasField("success") else None
