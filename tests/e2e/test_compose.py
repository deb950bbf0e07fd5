"""docker-compose.yml: what Compose makes of it, and its commands as local processes."""

import json
import os
import subprocess
from contextlib import closing
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import redis

from codriver.errors import Unavailable
from codriver.messaging.kafka.brokers import Brokers
from codriver.settings import CLUSTER, SERVICES, SERVING, Settings
from stack.programs import POM
from tests.e2e.containers import CHECKOUT, Container, Containers, hotel_offered, stopped_cleanly


@pytest.fixture(scope="module")
def config(program):
    def services(*flags, **variables):
        command = [program("docker-compose"), "--file", CHECKOUT / "docker-compose.yml", *flags]
        command += ["--env-file", os.devnull, "config", "--format", "json"]
        result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        # `config` writes a file that Compose could read again, so it doubles each $.
        return json.loads(result.stdout.replace("$$", "$"))["services"]

    return services


class Service(Container):
    def __init__(self, among, name, spec):
        self.spec = spec
        mounts = {
            v["target"]: Path(v["source"]) if v["type"] == "bind" else among.volume(v["source"])
            for v in spec["volumes"]
        }
        variables = {k: v for k, v in spec.get("environment", {}).items() if v is not None}
        start = spec["entrypoint"], spec["command"] or []
        super().__init__(among, name, spec["image"], *start, variables, mounts)

    def healthy(self):
        kind, *test = self.spec["healthcheck"]["test"]
        return self.exec(*(["sh", "-c"] if kind == "CMD-SHELL" else []), *test).returncode == 0

    def reach(self, condition):
        if condition == "service_healthy":
            self.wait_until_ready(self.healthy)
        elif condition == "service_completed_successfully":
            assert self.child.wait(240) == 0, self.log.read_text()


def test_with_nothing_set_only_the_gateway_is_published_and_on_loopback(config):
    services = config()
    assert set(services) == {*SERVICES, "kafka", "redis", "passwords"}
    published = {
        (name, port["host_ip"], port["published"], port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }
    assert published == {
        ("gateway", "127.0.0.1", "8080", 8080),
        ("gateway", "127.0.0.1", "50051", 50051),
    }
    variables = services["gateway"]["environment"]
    # A published port cannot reach the container's own loopback.
    assert variables["CODRIVER_HTTP"] == "0.0.0.0:8080"
    assert variables["CODRIVER_GRPC"] == "0.0.0.0:50051"
    assert not any(variables[f"CODRIVER_{name}"] for name in ("API_TOKEN", "TEACHER_TOKEN"))
    assert not variables["CODRIVER_DOMAIN"]
    assert all(Path(v["source"]).is_dir() for v in services["gateway"]["volumes"] if "bind" in v)
    assert f"<version>{services['kafka']['image'].partition(':')[2]}<" in POM.read_text()


def test_every_setting_reaches_every_service_or_is_the_deployments_own(config):
    given = {f"CODRIVER_{name.upper()}": f"my-{name}" for name in SERVING + CLUSTER}
    services = config(**given)
    for name in SERVICES:
        variables = services[name]["environment"]
        kept_back = {
            key.removeprefix("CODRIVER_").split("_")[0]
            for key, value in given.items()
            if variables.get(key) != value
        }
        places = {"DATA", "DOMAIN", "GRPC", "HEALTH", "HTTP", "KAFKA", "METRICS", "REDIS", "TLS"}
        assert kept_back == places | {"WHISPER"}  # The image has no speech extra.


@pytest.mark.slow
def test_its_commands_answer_a_turn_and_learn_from_callers(
    config, program, hotels_folder, tmp_path
):
    variables = {"DOMAIN": str(hotels_folder), "BUDGET": "77", "CALLS": "20"}
    specs = config("--profile", "callers", **{f"CODRIVER_{k}": v for k, v in variables.items()})
    needs = {name: spec.get("depends_on", {}) for name, spec in specs.items()}
    with closing(Containers(tmp_path, specs, program)) as containers:
        up = {name: Service(containers, name, spec) for name, spec in specs.items()}
        gateway = up["gateway"]
        assert not any(up[name].healthy() for name in ("kafka", "redis", "gateway", "tracker"))
        for name in TopologicalSorter(needs).static_order():
            for other, need in needs[name].items():
                up[other].reach(need["condition"])
            up[name].start()
        up["callers"].reach("service_completed_successfully")
        assert "20 dialogues" in up["callers"].log.read_text()
        assert all(up[name].healthy() for name in SERVICES)

        token = json.loads(gateway.exec("cat", "/data/tokens.json").stdout)["api_token"]
        assert hotel_offered(gateway, token) == ["Chain"]
        status = json.loads(gateway.exec("codriver", "status", "--json").stdout)
        assert 0 <= status["budget_left"] < 77
        exported = gateway.exec("codriver", "export", "--out", "/data/log.jsonl")
        assert exported.returncode == 0, exported.stderr
        assert "in the hills" in gateway.exec("cat", "/data/log.jsonl").stdout

        passwords = gateway.exec("cat", "/run/passwords/codriver.yaml").stdout
        up["passwords"].start()  # As each `docker compose up` does.
        up["passwords"].reach("service_completed_successfully")
        assert gateway.exec("cat", "/run/passwords/codriver.yaml").stdout == passwords
        with pytest.raises(redis.AuthenticationError):
            redis.Redis.from_url(gateway.mapped("redis://redis:6379")).ping()
        with pytest.raises(Unavailable):
            Brokers(Settings(kafka=gateway.mapped("kafka:9092"))).create_topics()

        assert stopped_cleanly([gateway])
        assert stopped_cleanly([up[name] for name in SERVICES])
        assert list(containers.volume("redis").rglob("*.aof"))
        assert list(containers.volume("kafka").glob("codriver.*"))
