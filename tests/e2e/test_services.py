"""The services as processes, on Kafka and Redis."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import grpc
import psutil
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from prometheus_client.parser import text_string_to_metric_families

from codriver.dialogue.events import PolicyPublished, UserSpoke
from codriver.grpc_client import OPTIONS, GrpcClient
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.models import weights
from codriver.models.rules import RulePolicy
from codriver.models.student import Student
from codriver.settings import Settings
from codriver.storage import budget
from codriver.storage.redis.keyspace import Keyspace
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.store import RedisStore
from codriver.v1.learner_pb2 import GetProgressRequest, SetPausedRequest
from codriver.v1.learner_pb2_grpc import LearnerServiceStub
from codriver.v1.simulator_pb2 import SimulateRequest
from stack.audit import audit
from stack.callers import Callers
from stack.services import Service, Services, variables_of
from tests.e2e.conftest import request
from tests.support import PATIENCE, essence, eventually

TOKENS = {"api_token": "front-end", "teacher_token": "owner"}


class Deployment:
    def __init__(self, folder, settings, stack, replicas=1):
        self.folder, self.settings, self.variables = folder, settings, variables_of(settings)
        self.services = Services(folder, settings, replicas)
        stack.callback(lambda: [process.kill() for process in self.services.all])
        self.keyspace = stack.enter_context(closing(Keyspace(Settings(**settings))))
        self.store, self.named = RedisStore(self.keyspace), self.services.named
        self.gateways = [gateway.ports["http"] for gateway in self.named("gateway")]
        self.services.start()
        self.services.wait_until_answering()
        eventually(lambda: self.health() == 200)

    def post(self, path, gateway=0, **body):
        url, headers = (
            f"http://{self.gateways[gateway]}/v1/{path}",
            {"Authorization": "Bearer front-end"},
        )
        return request("POST", url, json=body, headers=headers)

    def health(self, check="healthz"):
        return request("GET", f"http://{self.gateways[0]}/{check}").status_code

    def simulate(self, **fields):
        with grpc.insecure_channel(self.named("simulator")[0].ports["grpc"], OPTIONS) as channel:
            remote = GrpcClient(channel, "front-end")
            return list(remote.call(remote.simulator.Simulate, SimulateRequest(**fields), PATIENCE))

    def callers(self, domain, count):
        return Callers(domain, self.gateways, "front-end", count, 60)


def metrics(process):
    text = request("GET", f"http://{process.ports['metrics']}/metrics").text
    return {
        s.name: s.value for family in text_string_to_metric_families(text) for s in family.samples
    }


def progress(learner):
    with grpc.insecure_channel(learner.ports["grpc"], OPTIONS) as channel:
        call = LearnerServiceStub(channel).GetProgress
        return GrpcClient(channel, "owner").call(call, GetProgressRequest())


@contextmanager
def learner_paused(system):
    [active] = eventually(lambda: [p for p in system.named("learner") if not progress(p).standby])
    with grpc.insecure_channel(active.ports["grpc"], OPTIONS) as channel:
        owner, call = GrpcClient(channel, "owner"), LearnerServiceStub(channel).SetPaused
        owner.call(call, SetPausedRequest(paused=True))
        try:
            yield
        finally:
            owner.call(call, SetPausedRequest(paused=False))


@pytest.fixture(scope="module")
def system(deployment, tmp_path_factory):
    settings = deployment(**TOKENS, budget=300, publish_interval=0.2, log_level="info")
    with ExitStack() as stack:
        yield Deployment(tmp_path_factory.mktemp("system"), settings, stack, replicas=2)


def test_one_seed_gives_the_same_dialogues_as_direct_calls(deployment, restaurants, tmp_path):
    training = TrainingLoop(
        restaurants,
        RulePolicy(restaurants),
        TrainingConfig("guided", budget=150, seed=4, fallback=True),
    )
    direct = [training.run_dialogue(number)[1] for number in range(60)]
    settings = deployment(**TOKENS, budget=150, seed=4, lock_step=True, turn_deadline=PATIENCE)
    with ExitStack() as stack:
        system = Deployment(tmp_path, settings, stack)
        calls = system.simulate(dialogues=60, callers=1, seed=4)
        assert essence(system.store.replies(call.dialogue_id) for call in calls) == essence(direct)


def has_torch(process):
    return any("libtorch" in part.path for part in process.memory_maps())


def test_each_process_serves_its_own_api_and_only_the_trainer_loads_torch(system):
    for process in system.services.all:
        with grpc.insecure_channel(process.ports["grpc"], OPTIONS) as channel:
            listed = ProtoReflectionDescriptorDatabase(channel).get_services()
        ours = {name.removeprefix("codriver.v1.") for name in listed if "codriver" in name}
        assert ours - {"OwnerService"} == {f"{process.service.title()}Service"}
        service = psutil.Process(process.child.pid)
        assert not has_torch(service)
        assert len(service.children()) == (process.service == "learner")
        eventually(lambda service=service: all(map(has_torch, service.children())))


def test_the_same_turn_at_two_gateways_has_one_reply(system):
    dialogue = system.post("dialogues").json()["dialogue_id"]
    with ThreadPoolExecutor(2) as pool:
        for turn in range(1, 9):

            def say(gateway, turn=turn):
                text = ["thai", "cheap"][gateway]
                return system.post(f"dialogues/{dialogue}/turns", gateway, turn=turn, text=text)

            here, there = (reply.raise_for_status().json() for reply in pool.map(say, (0, 1)))
            assert here == there
    assert [reply.utterance.turn for reply in system.store.replies(dialogue)] == [*range(1, 9)]


def test_metrics_and_logs_tell_what_happened_and_junk_is_counted(system):
    with closing(Brokers(Settings(**system.settings)).producer()) as producer:
        producer.send(Brokers(Settings(**system.settings)).topic(UserSpoke), b"junk").get(60)
    calls = system.simulate(dialogues=100, callers=10)
    gateway, simulator = (metrics(system.named(name)[0]) for name in ("gateway", "simulator"))
    assert gateway["codriver_success"] == sum(call.success for call in calls) / 100
    assert gateway["codriver_budget_left"] + gateway["codriver_budget_spent"] == 300
    assert simulator["codriver_turn_seconds_count"] == sum(call.turns for call in calls)
    trackers = system.named("tracker")
    eventually(lambda: any(metrics(each)["codriver_set_aside_events_total"] for each in trackers))
    eventually(lambda: metrics(system.named("policy")[1])["codriver_loaded_version"])
    eventually(lambda: metrics(system.named("learner")[0])["codriver_consumer_lag"] == 0)
    lines = [json.loads(line) for line in system.named("simulator")[0].log.read_text().splitlines()]
    assert {call.dialogue_id for call in calls} <= {line.get("dialogue") for line in lines}
    secrets = [value for name, value in system.settings.items() if name.endswith("password")]
    assert not any(s in process.log.read_text() for s in secrets for process in system.services.all)


@pytest.mark.slow
def test_a_second_learner_stands_by_and_takes_over_from_one_that_hangs(system):
    [first], second = (
        system.named("learner"),
        Service("learner", system.folder / "second.log", system.settings, {}),
    )
    second.start()
    try:
        second.wait_until_ready()
        system.simulate(dialogues=30, callers=10)
        assert (progress(first).standby, progress(second).standby) == (False, True)
        first.child.send_signal(signal.SIGSTOP)
        eventually(lambda: progress(second).memory)
        first.child.send_signal(signal.SIGCONT)
        eventually(lambda: progress(first).standby)
        calls = system.simulate(dialogues=30, callers=10)
        wanted = {(call.dialogue_id, call.turns) for call in calls}
        eventually(lambda: wanted <= {e[0][:2] for e in system.store.recall()})
    finally:
        first.child.send_signal(signal.SIGCONT)
        assert second.stop() == 0
    eventually(lambda: progress(first).memory)


def test_pin_rolls_every_replica_back_and_unpin_forward(system, codriver, refused):
    def loaded():
        return {metrics(policy)["codriver_loaded_version"] for policy in system.named("policy")}

    while len(system.store.versions()) < 5:
        system.simulate(dialogues=20, callers=10)
    variables = system.variables | {"CODRIVER_GRPC": system.named("gateway")[1].ports["grpc"]}
    with learner_paused(system):  # Or newer versions could displace the one that is chosen.
        versions = json.loads(codriver("policy", "list", "--json", **variables))["versions"]
        old = versions[3]["version"]
        assert f"Version {old} is pinned" in codriver("policy", "pin", old, **variables)
    eventually(lambda: loaded() == {old})
    assert {call.policy_version for call in system.simulate(dialogues=10, callers=5)} == {old}
    assert "pinned" in codriver("policy", "list", **variables)
    assert "is not kept" in refused("policy", "pin", 10**6, **variables)
    assert "refused the token" in refused(
        "policy", "unpin", **variables | {"CODRIVER_TEACHER_TOKEN": "front-end"}
    )
    codriver("policy", "unpin", **variables)
    eventually(lambda: loaded() == {system.store.versions()[0].version})


@pytest.mark.slow
def test_with_redis_wiped_replay_restores_the_memory_and_the_budget(system, codriver):
    def settled():
        return not audit(system.settings, {}, {}).problems

    budget.top_up(system.store, 7)
    system.simulate(dialogues=20, callers=5)
    open_dialogue = system.post("dialogues").json()["dialogue_id"]
    first = system.post(f"dialogues/{open_dialogue}/turns", turn=1, text="thai").json()
    eventually(settled)
    assert "already holds all" in codriver("replay", **system.variables)
    memory, status = list(system.store.recall()), system.store.status()

    system.keyspace.clear()
    assert "codriver replay" in system.post("dialogues").json()["error"]
    eventually(lambda: system.health() == 503)
    assert "Rebuilt" in codriver("replay", **system.variables)
    restored = system.store.status()
    assert list(system.store.recall()) == memory
    relearned = {"policy_version", "trusted"}
    assert restored.model_dump(exclude=relearned) == status.model_dump(exclude=relearned)
    assert restored.policy_version > status.policy_version

    eventually(lambda: system.health() == 200)
    assert system.post(f"dialogues/{open_dialogue}/turns", turn=1, text="?").json() == first
    calls = system.simulate(dialogues=20, callers=5)
    assert system.store.status().dialogues == status.dialogues + len(calls)
    eventually(settled)


@pytest.mark.slow
def test_each_replica_drains_on_sigterm_and_no_caller_gets_an_error(system, restaurants):
    with system.callers(restaurants.domain, 4) as calls:
        for name in ("gateway", "tracker", "policy", "teacher"):
            served = len(calls.replies)
            eventually(lambda served=served: len(calls.replies) > served + 50)
            assert system.named(name)[0].stop() == 0
            system.named(name)[0].start()
            system.named(name)[0].wait_until_ready()
    assert not calls.faults and {*calls.errors} <= {"connection lost"}
    eventually(lambda: not audit(system.settings, calls.replies, calls.outcomes).problems)
    assert not any("Traceback" in p.log.read_text() for p in system.named("gateway"))


def test_the_console_works_across_replicas(system):
    def console(gateway, path, **body):
        url, key = f"http://{system.gateways[gateway]}/console/api/{path}", "Bearer owner"
        response = request("POST", url, json=body, headers={"Authorization": key})
        return response.raise_for_status().json()

    path = f"dialogues/{system.post('dialogues').json()['dialogue_id']}"
    seen = console(0, "budget", turns=1)["topped_up"]
    assert {console(at, "budget", turns=5, seen=seen)["topped_up"] for at in (0, 1)} == {seen + 5}
    console(0, f"{path}/take-over")
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(system.post, f"{path}/turns", turn=1, text="thai")
        [question] = eventually(lambda: console(1, "inbox")["questions"])
        assert question["taken_over"] and question["conversation"][-1]["caller"] == "thai"
        console(1, f"{path}/turns/1/answer", action="request_area")
        assert reply.result().json()["acts"] == [{"type": "request", "slot": "area"}]
    left = console(0, f"{path}/turns/1/correct", action="offer")["budget"]
    assert console(1, f"{path}/turns/1/undo")["budget"] == left + 1
    console(0, "inbox/leave")


@pytest.mark.slow
def test_health_fails_while_a_turn_cannot_be_answered(system):
    for tracker in system.named("tracker"):
        tracker.stop()
    eventually(lambda: system.health() == 503)
    for tracker in system.named("tracker"):
        tracker.start()
    eventually(lambda: system.health() == 200)


def test_health_fails_while_the_learner_is_paused_and_readiness_does_not(system):
    eventually(lambda: system.health() == 200)
    with learner_paused(system):
        eventually(lambda: system.health() == 503)
        eventually(lambda: system.health("readyz") == 200)
    eventually(lambda: system.health() == 200)


@pytest.mark.slow
def test_500_swaps_under_load_fail_no_turn_and_leave_memory_flat(system, restaurants):
    def swap(count):
        for _ in range(count):
            version = max((kept.version for kept in system.store.versions()), default=0) + 1
            data = weights.dump(replace(student, version=version))
            system.store.publish(PolicyPublished(version, 1.0), data)
            outbox.flush()
            eventually(lambda v=version: metrics(policy)["codriver_loaded_version"] == v)
        return metrics(policy)["process_resident_memory_bytes"]

    student, policy = Student.untrained(restaurants, 1, "guided"), system.named("policy")[1]
    [learner] = system.named("learner")
    learner.stop()
    bus = KafkaBus(Brokers(Settings(**system.settings)))
    with closing(bus), system.callers(restaurants.domain, 1) as calls:
        outbox = Outbox(system.keyspace, bus)
        before, after = swap(100), swap(500)
    learner.start()
    learner.wait_until_ready()
    assert calls.replies and not calls.errors and not calls.faults
    assert after - before < 100 * len(weights.dump(student))
