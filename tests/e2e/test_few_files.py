import resource
import socket
from contextlib import ExitStack

import psutil

from codriver.grpc_client import is_ready
from codriver.settings import Address
from stack.process import free_port
from tests.e2e import conftest
from tests.support import eventually

FILES = 256


def test_silent_connections_on_every_port_leave_files_and_room_for_callers(
    serve, monkeypatch, tmp_path
):
    limited = tmp_path / "codriver"
    limited.write_text(f'#!/bin/sh\nulimit -n {FILES}\nexec "{conftest.CODRIVER}" "$@"\n')
    limited.chmod(0o700)
    monkeypatch.setattr(conftest, "CODRIVER", limited)
    health, metrics = (f"127.0.0.1:{free_port()}" for _ in range(2))
    server = serve("--health", health, "--metrics", metrics)
    process = psutil.Process(server.process.pid)
    assert process.rlimit(resource.RLIMIT_NOFILE) == (FILES, FILES)
    crowds = {server.addresses["http"]: FILES, server.addresses["grpc"]: FILES}
    with ExitStack() as silent:
        for address, count in {**crowds, health: 30, metrics: 30}.items():
            for _ in range(count):
                silent.enter_context(socket.create_connection(Address.parse(address)))
        assert server.post(f"{server.begin()}/turns", turn=1, text="cheap")["turn"] == 1
        assert process.num_fds() < FILES - 32
        eventually(lambda: is_ready(server.addresses["grpc"]) and is_ready(health))
        scraped = conftest.request("GET", f"http://{metrics}/metrics")
        assert "codriver_open_dialogues 1.0" in scraped.text
    assert server.stop() == 0
    assert "open files" not in server.errors.read_text()
