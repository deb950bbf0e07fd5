"""Callers in a closed loop, over each interface. All of them hold the same kind of dialogue."""

import asyncio
import itertools
import json
import random
import time
from statistics import median, quantiles
from typing import NamedTuple

import grpc
import uvloop

from codriver.domain.domain import load_domain
from codriver.v1 import gateway_pb2, gateway_pb2_grpc

DOMAIN, SECONDS = load_domain(), 5
NUMBERS, ENDINGS = itertools.count(), itertools.count()


def helped():
    """Outcomes that are all alike would not be learned from."""
    return next(ENDINGS) % 10 > 0


class Refused(Exception):
    """HTTP 429."""


class Load(NamedTuple):
    rate: float
    median: float
    tail: float
    turns: int
    skipped: float = 0.0

    def __str__(self):
        return f"{self.rate:,.0f} turns/s, median {self.median:.2f} ms, p99 {self.tail:.1f} ms"


def script(number):
    """Seven turns as (type, slot, value, score). Scores vary, so that no two states are alike."""
    draw = random.Random(number)
    wanted = draw.choice(DOMAIN.items.rows)
    slots = sorted(DOMAIN.askable, key=lambda slot: slot != "food")[:3]
    acts = [("hello", "", ""), *(("inform", slot, wanted[slot]) for slot in slots)]
    acts += [("request", "phone", ""), ("reqalts", "", ""), ("thankyou", "", "")]
    return [(*act, draw.uniform(0.6, 1.0)) for act in acts]


class Http:
    """Bare sockets, because a client library would take more time than the server does."""

    def __init__(self, address, token=""):
        self._address, self._token = address, token

    async def connect(self):
        self._reader, self._writer = await asyncio.open_connection(*self._address.split(":"))

    async def close(self):
        self._writer.close()

    async def post(self, path, body):
        data = json.dumps(body)
        head = f"POST {path} HTTP/1.1\r\nHost: peer\r\nAuthorization: Bearer {self._token}\r\n"
        self._writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n{data}".encode())
        answer = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        length = int(answer.split(b"content-length: ")[1].split()[0])
        reply = json.loads(await self._reader.readexactly(length))
        if answer.startswith(b"http/1.1 429"):
            raise Refused(reply["error"])
        assert answer.startswith(b"http/1.1 200"), reply
        return reply

    async def start(self, number):
        return (await self.post("/v1/dialogues", {}))["dialogue_id"]

    async def say(self, dialogue, turn, act):
        return (await self.post(f"/v1/dialogues/{dialogue}/turns", self.body(turn, *act)))["text"]

    async def end(self, dialogue):
        await self.post(f"/v1/dialogues/{dialogue}/end", {"success": helped()})

    def body(self, turn, kind, slot, value, score):
        acts = [{"type": kind, "slot": slot, "value": value}]
        return {"turn": turn, "hypotheses": [{"score": score, "acts": acts}]}


class Typed(Http):
    def body(self, turn, kind, slot, value, score):
        words = {"request": "what is the phone number", "reqalts": "is there another one"}
        return {"turn": turn, "text": f"{value}, please" if value else words.get(kind, kind)}


class Rasa(Http):
    async def start(self, number):
        return f"caller-{number}"

    async def say(self, dialogue, turn, act):
        kind, slot, value, _ = act
        message = f"/{kind}{json.dumps({slot: value}) if value else ''}"
        [reply] = await self.post(
            "/webhooks/rest/webhook", {"sender": dialogue, "message": message}
        )
        return reply["text"]

    async def end(self, dialogue):
        pass


class Grpc(Http):
    async def connect(self):
        self._channel = grpc.aio.insecure_channel(self._address, [("grpc.enable_http_proxy", 0)])
        self._stub = gateway_pb2_grpc.GatewayServiceStub(self._channel)
        self._options = {"metadata": (("authorization", f"Bearer {self._token}"),), "timeout": 30}

    async def close(self):
        await self._channel.close()

    async def start(self, number):
        request = gateway_pb2.StartDialogueRequest()
        return (await self._stub.StartDialogue(request, **self._options)).dialogue_id

    async def say(self, dialogue, turn, act):
        request = gateway_pb2.TakeTurnRequest(dialogue_id=dialogue, **self.body(turn, *act))
        return (await self._stub.TakeTurn(request, **self._options)).text

    async def end(self, dialogue):
        request = gateway_pb2.EndDialogueRequest(dialogue_id=dialogue, success=helped())
        await self._stub.EndDialogue(request, **self._options)


def load(client, callers, seconds=SECONDS):
    """`client()` makes each caller's. Starts and ends take time, and do not count as turns."""
    latencies = []

    async def caller(stop):
        await (connection := client()).connect()
        while time.perf_counter() < stop:
            dialogue = await connection.start(number := next(NUMBERS))
            for turn, act in enumerate(script(number), 1):
                sent = time.perf_counter()
                assert await connection.say(dialogue, turn, act)
                latencies.append(1e3 * (time.perf_counter() - sent))
            await connection.end(dialogue)
        await connection.close()

    async def everybody():
        await asyncio.gather(*(caller(started + seconds) for _ in range(callers)))

    started = time.perf_counter()
    uvloop.run(everybody())
    rate = len(latencies) / (time.perf_counter() - started)
    return Load(rate, median(latencies), quantiles(latencies, n=100)[-1], len(latencies))
