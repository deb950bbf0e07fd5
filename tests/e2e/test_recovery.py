"""The services, on a Redis that goes back in time and a Kafka that forgets."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest

from codriver.messaging.kafka.brokers import Brokers
from codriver.settings import Settings
from stack.audit import audit, topic
from stack.process import HOST
from tests.e2e.conftest import request, run_codriver
from tests.e2e.test_services import TOKENS, Deployment, metrics
from tests.redis_faults import TimeMachine, start, works
from tests.support import eventually

pytestmark = pytest.mark.slow


class System(Deployment):
    def run(self, *arguments):
        variables = self.variables | {"CODRIVER_GRPC": self.named("gateway")[0].ports["grpc"]}
        result = run_codriver(*arguments, cwd=self.folder, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def console(self, key, path, **body):
        url, headers = (
            f"http://{self.gateways[0]}/console/api/{path}",
            {"Authorization": f"Bearer {key}"},
        )
        return request("POST", url, json=body, headers=headers)

    def signs_in(self, key):
        """None while it is not served."""
        return {200: True, 401: False, 503: None}[self.console(key, "inbox/leave").status_code]

    def kill(self):
        for process in self.services.all:
            process.kill()

    def start(self):
        self.services.start()
        self.services.wait_until_answering()

    def settled(self):
        return eventually(lambda: not audit(self.settings, {}, {}).problems)


class Events:
    """What happens after the moment that Redis goes back to, and must not be undone."""

    def __init__(self, system, name, remember):
        self._system, store = system, system.store
        self.revoked = system.run("login", "add", name)
        system.simulate(dialogues=5, callers=5)
        remember()
        system.console("owner", "budget", turns=30).raise_for_status()
        newest = max((published.version for published in store.versions()), default=0)
        system.simulate(dialogues=15, callers=5)
        self.pinned = eventually(lambda: [v for v, _ in store.weights(above=newest)])[0]
        system.console("owner", "pin", version=self.pinned).raise_for_status()
        self.dialogue = f"dialogues/{system.post('dialogues').json()['dialogue_id']}"
        self.reply = system.post(f"{self.dialogue}/turns", turn=1, text="thai").json()
        system.run("login", "revoke", name)
        self.status, self.newest = store.status(), store.versions()[0].version

    def check(self):
        system = self._system
        assert eventually(lambda: {system.signs_in(self.revoked)} - {None}) == {False}
        assert system.post(f"{self.dialogue}/turns", turn=1, text="cheap").json() == self.reply
        assert eventually(lambda: works(system.store.status)) == self.status
        eventually(lambda: system.health() == 200)
        assert metrics(system.named("policy")[0])["codriver_loaded_version"] == self.pinned
        assert {call.policy_version for call in system.simulate(dialogues=5, callers=5)} == {
            self.pinned
        }
        eventually(lambda: system.store.versions()[0].version > self.newest)
        system.settled()
        published = {(p.version, p.time) for p in topic(system.settings, "policy_published")}
        assert len(published) == len(dict(published))


@pytest.fixture(scope="module")
def machine(program, tmp_path_factory):
    program("redis-server")
    with closing(TimeMachine(tmp_path_factory.mktemp("machine"))) as machine:
        yield machine


@pytest.fixture(scope="module")
def system(deployment, machine, tmp_path_factory):
    settings = deployment(
        **TOKENS, **machine.settings, budget=20, ask="early", publish_interval=0.2
    )
    with ExitStack() as stack:
        yield System(tmp_path_factory.mktemp("system"), settings, stack)


def test_running_services_follow_a_failover_to_a_replica_that_lags(system, machine):
    events = Events(system, "Ana", machine.remember)
    machine.fail_over_and_demote()
    system.keyspace.close()
    events.check()
    assert any("older than the log" in process.log.read_text() for process in system.services.all)


def test_services_start_on_an_older_file_and_without_their_offsets(system, machine):
    def asked():
        return [len(topic(system.settings, kind)) for kind in ("belief_updated", "action_proposed")]

    events = Events(system, "Bo", machine.remember)
    system.services.stop()
    machine.restart_from_an_older_file()
    with closing(Brokers(Settings(**system.settings)).admin()) as admin:
        groups = [
            f"{system.settings['prefix']}.{name}"
            for name in ("tracker", "policy", "teacher", "learner")
        ]
        assert set(admin.delete_groups(groups).values()) == {"OK"}
    before, turns = asked(), system.store.status()
    system.start()
    system.settled()
    assert asked() == before and turns.dialogues < events.status.dialogues
    events.check()


def test_a_backup_brings_back_kafka_and_redis(system, machine, program):
    """The commands of docs/deploying.md."""

    def save_redis():
        password = {"REDISCLI_AUTH": system.settings["redis_password"]}
        command = [
            program("redis-cli"),
            "-h",
            HOST,
            "-p",
            str(machine.primary.port),
            "--rdb",
            "redis.rdb",
        ]
        subprocess.run(command, cwd=system.folder, env=os.environ | password, check=True)

    kept = system.run("login", "add", "Di")
    events = Events(system, "Cy", save_redis)
    system.run("export", "--out", "log.jsonl")

    system.kill()
    machine.primary.kill()
    shutil.rmtree(machine.primary.data)
    with closing(Brokers(Settings(**system.settings)).admin()) as admin:
        ours = [name for name in admin.list_topics() if name.startswith(system.settings["prefix"])]
        admin.delete_topics(ours)
        eventually(lambda: not {*ours} & {*admin.list_topics()})

    machine.primary.data.mkdir()
    shutil.copy(system.folder / "redis.rdb", machine.primary.data / "appendonly.aof")
    start(machine.primary)
    put_back = json.loads(system.run("replay", "log.jsonl", "--json"))["put_back"]
    assert (put_back["dialogue_started"], put_back["login_revoked"]) == (16, 1)
    system.start()
    events.check()
    assert system.signs_in(kept)


def test_a_pinned_version_answers_after_redis_is_lost_and_replayed(system):
    events = Events(system, "Ed", lambda: None)
    system.keyspace.clear()
    assert ", pinned" in system.run("replay", "--until", "2999-01-01")
    [policy] = system.named("policy")
    policy.stop()
    policy.start()
    policy.wait_until_ready()
    events.check()
