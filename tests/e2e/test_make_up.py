import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from stack.process import free_port
from tests.e2e.conftest import request
from tests.support import eventually

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_stack_comes_up_restarts_what_dies_and_outlives_its_redis(program, codriver, tmp_path):
    def make(*target):
        result = subprocess.run(
            ["make", "--old-file=setup", *target],
            cwd=ROOT,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def processes():
        return [pid for pid, _ in json.loads((data / "stack/pids.json").read_text())]

    program("java"), program("redis-server")
    data, http = tmp_path / "codriver-data", f"127.0.0.1:{free_port()}"
    variables = {"CODRIVER_DATA": str(data), "CODRIVER_HTTP": http, "CODRIVER_GRPC": ":0"}
    variables |= {"CODRIVER_BUDGET": "20", "CODRIVER_ASK": "early"}
    try:
        assert http in make("up")
        assert request("GET", f"http://{http}/readyz").is_success
        eventually(lambda: request("GET", f"http://{http}/healthz").is_success)
        victim = processes()[-2]
        psutil.Process(victim).kill()
        eventually(lambda: victim not in processes())
        assert "Budget left 0" in codriver("simulate", "--dialogues", 40)
        assert "01632 960" in codriver("chat", stdin="cheap italian in the centre\nphone?\n")
        codriver("export", "--out", "log.jsonl")
        started = processes()
        assert len(started) == 9 and "is down" in make("down")
        assert not any(
            psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie" for pid in started
        )
        shutil.rmtree(data / "stack/redis")
        make("up")
        status = json.loads(codriver("status", "--json"))
        assert (status["dialogues"], status["budget_spent"]) == (41, 20)
        make("down")
        shutil.rmtree(data / "stack")
        make("up", f"LOG={tmp_path / 'log.jsonl'}")
        assert json.loads(codriver("status", "--json"))["dialogues"] == 41
        codriver("export", "--out", "again.jsonl")
        events = map(json.loads, (tmp_path / "again.jsonl").read_text().splitlines())
        starts = [event["dialogue_started"] for event in events if "dialogue_started" in event]
        assert len({start["dialogue"] for start in starts}) == 41  # The log may hold one twice.
    finally:
        make("down")
