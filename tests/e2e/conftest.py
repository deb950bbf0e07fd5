import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support import PATIENCE, eventually

CODRIVER = Path(sys.executable).with_name("codriver")


def run_codriver(*arguments, cwd, stdin="", **variables):
    return subprocess.run(
        [CODRIVER, *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )


@pytest.fixture
def codriver(tmp_path):
    """Runs the command in an empty folder, and returns its output. It must succeed."""

    def run(*arguments, **options):
        result = run_codriver(*arguments, cwd=tmp_path, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def refused(tmp_path):
    """Runs a command that must fail with a message, and write nothing. Returns the message."""

    def run(*arguments, **options):
        before = sorted(tmp_path.rglob("*"))
        result = run_codriver(*arguments, cwd=tmp_path, **options)
        assert result.returncode != 0 and "Traceback" not in result.stderr, result.stderr
        assert sorted(tmp_path.rglob("*")) == before
        return result.stderr

    return run


def request(method, url, **options):
    """By default httpx waits for 5 s, and may go through a proxy."""
    return httpx.request(method, url, timeout=PATIENCE, trust_env=False, **options)


class Server:
    """A real `codriver serve` on loopback, which keeps its ports across restarts."""

    def __init__(self, data, *flags):
        self.data, self.flags = data, flags
        self.addresses = {"http": "127.0.0.1:0", "grpc": "127.0.0.1:0"}
        self.errors = data.with_suffix(".stderr")
        self.start()

    def start(self):
        places = ["--http", self.addresses["http"], "--grpc", self.addresses["grpc"]]
        command = [CODRIVER, "serve", "--data", self.data, *places, *map(str, self.flags)]
        with self.errors.open("a") as errors:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors)
        assert self.process.stdout.readline(), self.errors.read_text()
        self.addresses = json.loads((self.data / "listening.json").read_text())
        self.tokens = json.loads((self.data / "tokens.json").read_text())
        self.http = httpx.Client(
            base_url=f"http://{self.addresses['http']}",
            headers={"Authorization": f"Bearer {self.tokens['api_token']}"},
            timeout=PATIENCE,
            trust_env=False,
        )

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        try:
            self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.kill()
        return self.process.returncode

    def check_and_stop(self):
        if self.process.poll() is None:
            assert self.stop() == 0
        assert "Traceback" not in self.errors.read_text()

    def post(self, path, **body):
        return self.http.post(f"/v1/{path}", json=body).raise_for_status().json()

    def get(self, path):
        return self.http.get(f"/v1/{path}").raise_for_status().json()

    def begin(self):
        return f"dialogues/{self.post('dialogues')['dialogue_id']}"

    def wait_for(self, condition):
        eventually(lambda: condition(self.get("status")))


def stop_cleanly(servers):
    with ExitStack() as checks:
        for server in servers:
            checks.callback(server.check_and_stop)


@pytest.fixture(scope="module")
def servers():
    yield (started := [])
    stop_cleanly(started)


@pytest.fixture(autouse=True)
def own_servers_stop(servers):
    """With the test that started them. They would go on learning at the next one's expense."""
    shared = len(servers)
    yield
    servers[:], own = servers[:shared], servers[shared:]
    stop_cleanly(own)


@pytest.fixture(scope="module")
def serve(servers, tmp_path_factory):
    def start(*flags, data=None):
        servers.append(Server(data or tmp_path_factory.mktemp("server") / "data", *flags))
        return servers[-1]

    return start
