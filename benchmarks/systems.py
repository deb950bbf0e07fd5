"""codriver as users run it."""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import grpc
import httpx
import psutil

from benchmarks.calls import Http
from codriver.grpc_client import OPTIONS, GrpcClient
from codriver.storage.data_folder import DataFolder
from codriver.v1.learner_pb2 import GetProgressRequest, SetPausedRequest
from codriver.v1.learner_pb2_grpc import LearnerServiceStub

CODRIVER = Path(sys.executable).with_name("codriver")
TOKEN = "benchmark"


def timed(*command, repeats=1):
    """The least wall seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run([*map(str, command)], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="codriver-bench-") as folder:
        yield Path(folder)


def _family(pid):
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


class Memory(NamedTuple):
    """Megabytes, of a process and its children."""

    resident: float  # A file that several of them have mapped counts once.
    own: float  # Without files, whose pages the kernel may drop, and so hide a leak.


def memory(pid):
    own, files = 0, {}
    for part in (part for process in _family(pid) for part in process.memory_maps()):
        own += part.anonymous + part.swap
        files[part.path] = max(files.get(part.path, 0), part.rss - part.anonymous)
    return Memory((own + sum(files.values())) / 1e6, own / 1e6)


def rest(pid):
    """Returns once a process and its children have next to nothing to do."""

    def spent():
        return sum(sum(process.cpu_times()[:2]) for process in _family(pid))

    before = -1.0
    while (now := spent()) - before > 0.05:
        before = now
        time.sleep(0.5)


def _learner(address, method, request):
    with grpc.insecure_channel(address, OPTIONS) as channel:
        return GrpcClient(channel, TOKEN).call(
            getattr(LearnerServiceStub(channel), method), request
        )


def progress(address):
    return _learner(address, "GetProgress", GetProgressRequest())


class Served:
    def __init__(self, process, data, seconds):
        self.pid, self.start_seconds = process.pid, seconds
        self.listening = DataFolder(data).listening()

    def client(self, kind=Http, port="http"):
        return partial(kind, getattr(self.listening, port), TOKEN)

    def pause_learning(self, paused):
        _learner(self.listening.grpc, "SetPaused", SetPausedRequest(paused=paused))

    def page(self, name):
        took = [1e3 * self.get(f"console/api/{name}").elapsed.total_seconds() for _ in range(5)]
        return f"{took[0]:.0f} ms, then {min(took):.0f} ms"

    def get(self, path):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        answer = httpx.get(f"{self.listening.url}/{path}", headers=headers, trust_env=False)
        return answer.raise_for_status()


@contextmanager
def serve(data, *flags):
    tokens = ["--api-token", TOKEN, "--teacher-token", TOKEN]
    command = [CODRIVER, "serve", "--data", data, "--http", ":0", "--grpc", ":0", *tokens, *flags]
    started = time.perf_counter()
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield Served(process, data, time.perf_counter() - started)
        finally:
            process.terminate()
