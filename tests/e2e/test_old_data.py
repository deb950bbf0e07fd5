"""What an earlier release stored opens whole. tests/old_data/ has it, and the script that made it.

A change of format keeps these tests passing by a migration, never by a new archive.
"""

import json
import tarfile
from contextlib import ExitStack, closing
from pathlib import Path

import grpc
import pytest
from kafka import OffsetAndMetadata, TopicPartition
from redis import Redis

from codriver.dialogue.events import SystemSpoke
from codriver.dialogue.situation import Situation
from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.grpc_client import OPTIONS, GrpcClient
from codriver.messaging.kafka.brokers import Brokers
from codriver.models import weights
from codriver.settings import Settings
from codriver.storage.log_file import read_log
from codriver.v1.learner_pb2 import GetProgressRequest
from codriver.v1.learner_pb2_grpc import LearnerServiceStub
from stack.services import Services
from tests.e2e.conftest import request
from tests.support import eventually

ARCHIVE = Path(__file__).parents[1] / "old_data/db4df99.tar.xz"
DECADES = 900_000_000  # Seconds of --idle-timeout, so that the call left open is still open.
COUNTS = ("budget_left", "budget_spent", "dialogues", "open_dialogues", "teacher_turns", "success")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    return tmp_path / "old"


def read(path):
    return json.loads(path.read_text())


def within(then, now):
    """Whether all that was said then is still said. Newer code may add fields."""
    if isinstance(then, dict):
        return all(within(value, now[name]) for name, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(within, then, now))
    return then == now


class Running:
    def __init__(self, http, learner, tokens):
        self._http, self._learner, self._tokens = http, learner, tokens

    def request(self, path, key, **body):
        method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {key}"}
        url = f"http://{self._http}/{path}"
        return request(method, url, json=body, headers=headers)

    def api(self, path, **body):
        token = self._tokens["api_token"]
        return self.request(f"v1/{path}", token, **body).raise_for_status().json()

    def console(self, path, **body):
        token = self._tokens["teacher_token"]
        return self.request(f"console/api/{path}", token, **body).raise_for_status().json()

    def progress(self):
        with grpc.insecure_channel(self._learner, OPTIONS) as channel:
            call = LearnerServiceStub(channel).GetProgress
            return GrpcClient(channel, self._tokens["teacher_token"]).call(
                call, GetProgressRequest()
            )


def check_history(system, facts):
    status = system.api("status")
    assert [status[name] for name in COUNTS] == [facts["status"][name] for name in COUNTS]
    assert status["budget_left"] + status["budget_spent"] == 20 + 7  # The setting and the top-up.
    for dialogue, transcript in facts["transcripts"].items():
        assert within(transcript, system.api(f"dialogues/{dialogue}"))
    assert system.console(f"dialogues/{facts['failed']}")["turns"][0]["lesson_by"] == "Ada"

    path = f"dialogues/{facts['open']}/turns"
    again = system.api(path, turn=2, text="something else")
    assert again["text"] == facts["transcripts"][facts["open"]]["turns"][2]["text"]
    assert "Otter Hollow" in system.api(path, turn=3, text="for tents")["text"]


def check_whole_system(system, facts):
    turns = facts["status"]["teacher_turns"] + facts["status"]["fallback_turns"]
    assert eventually(lambda: system.progress().memory) == turns
    assert system.progress().version >= max(facts["versions"])
    versions = system.console("dashboard")["versions"]
    assert {kept["version"] for kept in versions} >= {*facts["versions"]}
    assert [kept["version"] for kept in versions if kept["pinned"]] == [facts["pinned"]]

    check_history(system, facts)
    answered = system.api(f"dialogues/{facts['open']}")["turns"][3]
    assert answered["policy_version"] == facts["pinned"] < max(facts["versions"])

    me = {name: system.request("console/api/me", key) for name, key in facts["keys"].items()}
    assert within({"name": "Ada", "role": "teacher"}, me["Ada"].json())
    assert within({"name": "Ben", "role": "tester"}, me["Ben"].json())
    assert me["Cy"].status_code == 401

    before = system.progress().version
    system.console(f"dialogues/{facts['helped']}/turns/1/correct", action="request_lodging")
    eventually(lambda: system.progress().version > before)


def served(serve, old, data):
    flags = ("--domain", old / "domain", "--budget", 20, "--idle-timeout", DECADES)
    server = serve(*flags, data=data)
    return server, Running(server.addresses["http"], server.addresses["grpc"], server.tokens)


def test_a_data_folder_is_served_from(old, serve):
    server, system = served(serve, old, old / "data")
    facts = read(old / "serve.json")
    assert server.tokens == facts["tokens"]
    check_whole_system(system, facts)
    assert server.stop() == 0
    assert "ERROR" not in server.errors.read_text()


def test_a_data_folder_exports_the_log_that_it_did(old, codriver):
    codriver("export", "--data", old / "data", "--out", old / "again.jsonl")
    assert [*read_log(old / "again.jsonl", pytest.fail)] == [
        *read_log(old / "log.jsonl", pytest.fail)
    ]


def test_an_exported_log_is_replayed_and_served_from(old, serve, codriver):
    codriver("replay", old / "log.jsonl", "--domain", old / "domain", "--data", old / "rebuilt")
    server, system = served(serve, old, old / "rebuilt")
    check_history(system, read(old / "serve.json"))
    assert server.stop() == 0


def load_kafka(settings, stored):
    (brokers := Brokers(settings)).create_topics()
    with closing(brokers.producer()) as producer:
        sent = [
            producer.send(
                settings.prefix + topic,
                value=bytes.fromhex(value),
                key=bytes.fromhex(key),
                partition=partition,
                timestamp_ms=stamp,
            )
            for topic, partition, stamp, key, value in stored["records"]
        ]
        for record in sent:
            record.get(60)
    for group, places in stored["offsets"].items():
        offsets = {
            TopicPartition(settings.prefix + topic, partition): OffsetAndMetadata(offset, "", -1)
            for topic, partition, offset in places
        }
        with closing(brokers.consumer(group)) as consumer:
            consumer.assign([*offsets])
            consumer.commit(offsets, timeout_ms=60_000)


@pytest.mark.slow
def test_redis_keys_are_served_from_beside_their_log(old, deployment, redis, tmp_path):
    facts = read(old / "cluster.json")
    own = {"domain": old / "domain", "budget": 20, "idle_timeout": DECADES, "partitions": 2}
    settings = deployment(**facts["tokens"], **own)
    load_kafka(Settings(**settings), read(old / "kafka.json"))
    with Redis(port=redis.port, password=settings["redis_password"]) as client:
        for key, dump in read(old / "redis.json").items():
            client.restore(settings["prefix"] + key, 0, bytes.fromhex(dump))

    with ExitStack() as stack:
        services = Services(tmp_path, settings)
        for process in services.all:
            stack.callback(process.kill)
        services.start()
        services.wait_until_answering()
        [gateway], [learner] = services.named("gateway"), services.named("learner")
        system = Running(gateway.ports["http"], learner.ports["grpc"], facts["tokens"])
        check_whole_system(system, facts)
    assert not [process.name for process in services.all if '"ERROR"' in process.log.read_text()]


@pytest.mark.parametrize("strategy", ["guided", "eapc"])
def test_weights_choose_what_they_chose(old, strategy):
    task = make_task(load_domain(old / "domain"))
    replies = [e for e in read_log(old / "log.jsonl", pytest.fail) if isinstance(e, SystemSpoke)]
    student = weights.load_file(old / f"{strategy}.safetensors", task)
    chosen = student.choose([Situation.of(task.domain, reply.belief) for reply in replies])
    assert chosen == read(old / "choices.json")[strategy] and len({*chosen}) >= 6


def test_a_domain_keeps_its_meaning(old):
    domain = load_domain(old / "domain")
    assert domain.informable == ("lodging", "price", "setting", "name")
    assert (len(domain.items), domain.value("price", "affordable")) == (18, "cheap")
