"""Times each interface that users call, on a small and a large domain.

Usage: python benchmarks/speed.py
"""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import grpc
import uvloop

from codriver.v1 import gateway_pb2, gateway_pb2_grpc

CODRIVER = Path(sys.executable).with_name("codriver")
SCRIPT = ["hello", "kind7 please", "zone3", "any", "phone number", "anything else", "thanks"]
SECONDS = 5
Call = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]


def timed(title: str, *arguments: object) -> None:
    started = time.perf_counter()
    subprocess.run([CODRIVER, *map(str, arguments)], check=True, capture_output=True)
    print(f"{title:<44}{time.perf_counter() - started:8.2f} s")


def write_venues(path: Path, rows: int) -> None:
    draw = random.Random(rows).randrange
    lines = (f"venue {n},kind{draw(20)},zone{draw(8)},band{draw(3)},0{n}\n" for n in range(rows))
    path.write_text("".join(["name,kind,zone,band,phone\n", *lines]))


async def http_client(address: str, token: str) -> Call:
    """Bare sockets, because a client library would take more time than the server does."""
    reader, writer = await asyncio.open_connection(*address.split(":"))

    async def call(dialogue: str, body: dict[str, Any]) -> dict[str, Any]:
        path = f"/{dialogue}/{'turns' if 'turn' in body else 'end'}" if dialogue else ""
        data = json.dumps(body)
        head = f"POST /v1/dialogues{path} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n"
        writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n{data}".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 200"), answer
        length = int(answer.split(b"content-length: ")[1].split()[0])
        return dict(json.loads(await reader.readexactly(length)))

    return call


async def grpc_client(address: str, token: str) -> Call:
    stub = gateway_pb2_grpc.GatewayServiceStub(grpc.aio.insecure_channel(address))
    options: dict[str, Any] = {"metadata": (("authorization", f"Bearer {token}"),), "timeout": 30}

    async def call(dialogue: str, body: dict[str, Any]) -> dict[str, Any]:
        if not dialogue:
            started = await stub.StartDialogue(gateway_pb2.StartDialogueRequest(), **options)
            return {"dialogue_id": started.dialogue_id}
        if "turn" in body:
            await stub.TakeTurn(
                gateway_pb2.TakeTurnRequest(dialogue_id=dialogue, **body), **options
            )
        else:
            ending = gateway_pb2.EndDialogueRequest(dialogue_id=dialogue, **body)
            await stub.EndDialogue(ending, **options)
        return {}

    return call


async def load(title: str, connect: Callable[[], Awaitable[Call]], callers: int) -> None:
    latencies: list[float] = []
    started = time.perf_counter()

    async def caller() -> None:
        call = await connect()
        while time.perf_counter() < started + SECONDS:
            dialogue = (await call("", {}))["dialogue_id"]
            for turn, text in enumerate(SCRIPT, 1):
                sent = time.perf_counter()
                await call(dialogue, {"turn": turn, "text": text})
                latencies.append(1e3 * (time.perf_counter() - sent))
            await call(dialogue, {"success": True})

    await asyncio.gather(*(caller() for _ in range(callers)))
    rate = len(latencies) / (time.perf_counter() - started)
    tail = quantiles(latencies, n=100)[-1]
    print(f"{title:<44}{rate:8.0f} turns/s, median {median(latencies):.2f} ms, p99 {tail:.1f} ms")


def serve(size: str, domain: Path, data: Path) -> None:
    for title in ("start", "restart"):
        started = time.perf_counter()
        command = [
            CODRIVER,
            "serve",
            "--domain",
            domain,
            "--data",
            data,
            "--http",
            ":0",
            "--grpc",
            ":0",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout and server.stdout.readline()
                print(f"{f'serve, {title}, {size}':<44}{time.perf_counter() - started:8.2f} s")
                if title == "start":
                    uvloop.run(all_loads(size, data))
            finally:
                server.terminate()


async def all_loads(size: str, data: Path) -> None:
    addresses = json.loads((data / "listening.json").read_text())
    token = json.loads((data / "tokens.json").read_text())["api_token"]
    for callers in (1, 64):
        for name, client in (("http", http_client), ("grpc", grpc_client)):
            connect = partial(client, addresses[name], token)
            await load(f"{name}, {callers} at once, {size}", connect, callers)


if __name__ == "__main__":
    timed("--help", "--help")
    for rows in (110, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            size, home = f"{rows:,} venues", Path(scratch)
            venues, domain, data = home / "venues.csv", home / "domain", home / "data"
            write_venues(venues, rows)
            timed(f"domain import, {size}", "domain", "import", "--venues", venues, "--out", domain)
            timed(f"evaluate 1,000 dialogues, {size}", "evaluate", "rules", "--domain", domain)
            timed(
                f"train 2,000 dialogues, {size}", "train", "--domain", domain, "--out", home / "run"
            )
            serve(size, domain, data)
            timed(f"export that log, {size}", "export", "--data", data, "--out", home / "log.jsonl")
