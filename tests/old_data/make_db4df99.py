"""Made db4df99.tar.xz, which holds what that commit stored. It runs only with that commit's code:

    git worktree add ../old db4df99
    PYTHONPATH=../old/services:../old python tests/old_data/make_db4df99.py

The archive is never made again by newer code. Its tokens and keys open nothing but itself.
"""

import itertools
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import redis
from codriver.dialogue.domain import load_domain
from codriver.runtime import wire
from codriver.runtime.cluster.brokers import Brokers
from codriver.runtime.log_file import read_log
from codriver.runtime.settings import Settings

from codriver.dialogue.situation import Situation
from codriver.dialogue.task import make_task
from codriver.models import weights
from stack.servers import Kafka, Redis
from stack.services import Services

CODRIVER = [sys.executable, "-m", "codriver"]
BUDGET, TOP_UP, PREFIX = 20, 7, "old"
CALL = ["a cheap one", "by the lake", "for tents", "what is the phone number", "thanks, bye"]


def codriver(*arguments):
    command = [*CODRIVER, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_domain(out, scratch):
    kinds = itertools.product(
        ["lake", "forest", "coast"], ["cheap", "moderate", "expensive"], ["tents", "cabins"]
    )
    names = itertools.product(
        ["Otter", "Heron", "Badger", "Pike", "Wren", "Marten"], ["Hollow", "Meadow", "Landing"]
    )
    rows = [
        f"{' '.join(name)},{','.join(kind)},555-01{at:02}"
        for at, (name, kind) in enumerate(zip(names, kinds, strict=True))
    ]
    (table := scratch / "campsites.csv").write_text(
        "\n".join(["name,setting,price,lodging,phone", *rows, ""])
    )
    codriver("domain", "import", "--venues", table, "--out", out)


class Owner:
    """Gives a running system a history, and notes what it then says of itself."""

    def __init__(self, address, tokens):
        headers = {"Authorization": f"Bearer {tokens['api_token']}"}
        self.http = httpx.Client(base_url=f"http://{address}", headers=headers, trust_env=False)
        self.tokens = tokens

    def api(self, path, body=None):
        return self._call(f"/v1/{path}", body, self.tokens["api_token"])

    def console(self, path, body=None, key=None):
        return self._call(f"/console/api/{path}", body, key or self.tokens["teacher_token"])

    def _call(self, path, body, key):
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {key}"}
        response = self.http.request(method, path, json=body, headers=headers, timeout=60)
        return response.raise_for_status().json()

    def call(self, texts):
        dialogue = self.api("dialogues", {})["dialogue_id"]
        for turn, text in enumerate(texts, 1):
            self.api(f"dialogues/{dialogue}/turns", {"turn": turn, "text": text})
        return dialogue

    def versions(self):
        return [kept["version"] for kept in self.console("dashboard")["versions"]]

    def next_version(self, after):
        while (version := max(self.versions(), default=0)) <= after:
            time.sleep(0.1)
        return version

    def make_history(self, simulate):
        simulate()
        pinned = self.next_version(0)
        self.console("pin", {"version": pinned})
        self.console("budget", {"turns": TOP_UP})
        roles = {"Ada": "teacher", "Ben": "tester", "Cy": "teacher"}
        keys = {n: self.console("logins", {"name": n, "role": r})["key"] for n, r in roles.items()}
        self.console("logins/revoke", {"name": "Cy"})
        helped, failed = self.call(CALL), self.call(CALL[:2])
        self.api(f"dialogues/{helped}/end", {"success": True})
        self.api(f"dialogues/{failed}/end", {"success": False})
        lesson = {"action": "request_lodging"}
        self.console(f"dialogues/{failed}/turns/1/correct", lesson, keys["Ada"])
        self.next_version(pinned)
        return {"pinned": pinned, "keys": keys, "helped": helped, "failed": failed}

    def leave_a_call_open(self, facts):
        facts |= {"open": self.call(CALL[:2]), "tokens": self.tokens}
        time.sleep(5)  # For the learner, and for the services to save their offsets.
        calls = (facts[name] for name in ("helped", "failed", "open"))
        facts["transcripts"] = {call: self.api(f"dialogues/{call}") for call in calls}
        return facts | {"versions": self.versions(), "status": self.api("status")}


@contextmanager
def serving(data, domain):
    flags = ["--data", data, "--domain", domain, "--http", ":0", "--grpc", ":0"]
    command = [*CODRIVER, "serve", *flags, "--budget", BUDGET, "--publish-interval", 3]
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            listening, tokens = (
                json.loads((data / f"{name}.json").read_text()) for name in ("listening", "tokens")
            )
            yield process, Owner(listening["http"], tokens)
        finally:
            process.terminate()


def write_data_folder(out):
    """Its last server is killed, so that the open call is only in SQLite's write-ahead log."""
    data, domain = out / "data", out / "domain"
    with serving(data, domain) as (_, owner):
        facts = owner.make_history(lambda: codriver("simulate", "--data", data, "--dialogues", 12))
    with serving(data, domain) as (process, owner):
        facts = owner.leave_a_call_open(facts)
        codriver("export", "--data", data, "--out", out / "log.jsonl")
        process.kill()
    (out / "serve.json").write_text(json.dumps(facts, indent=1))


def write_cluster(out, scratch):
    tokens = {"api_token": "front-end", "teacher_token": "owner"}
    with ExitStack() as stack:
        servers = Kafka(scratch), Redis(scratch)
        for server in servers:
            server.start()
            stack.callback(server.stop)
            server.wait_until_ready()
        settings = servers[0].settings | servers[1].settings | {"prefix": PREFIX, "partitions": 2}
        own = {"domain": out / "domain", "budget": BUDGET, "publish_interval": 3}
        services = Services(scratch, settings | tokens | own)
        stack.callback(services.stop)
        services.start()
        services.wait_until_answering()
        [gateway], [simulator] = services.named("gateway"), services.named("simulator")
        place = ["--grpc", simulator.ports["grpc"], "--api-token", tokens["api_token"]]
        owner = Owner(gateway.ports["http"], tokens)
        facts = owner.make_history(lambda: codriver("simulate", *place, "--dialogues", 12))
        facts = owner.leave_a_call_open(facts)
        services.stop()
        (out / "cluster.json").write_text(json.dumps(facts, indent=1))
        (out / "redis.json").write_text(json.dumps(redis_keys(servers[1])))
        (out / "kafka.json").write_text(json.dumps(kafka_topics(Brokers(Settings(**settings)))))


def redis_keys(server):
    """As DUMP gives them, without the prefix."""
    with redis.Redis(port=server.port, password=server.settings["redis_password"]) as client:
        lasting = (key for key in client.scan_iter() if client.ttl(key) == -1)
        return {key.decode().removeprefix(PREFIX): client.dump(key).hex() for key in lasting}


def kafka_topics(brokers):
    """Each partition's records, and each group's place in it, without the prefix."""
    records, offsets = [], {}
    with closing(brokers.consumer()) as consumer:
        partitions = [at for kind in wire.KINDS for at in brokers.partitions(consumer, kind)]
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        total = sum(consumer.end_offsets(partitions).values())
        for r in itertools.islice(consumer, total):
            topic = r.topic.removeprefix(PREFIX)
            records.append([topic, r.partition, r.timestamp, r.key.hex(), r.value.hex()])
    for group in ("tracker", "policy", "teacher", "learner"):
        with closing(brokers.consumer(group)) as consumer:
            offsets[group] = [
                [at.topic.removeprefix(PREFIX), at.partition, offset]
                for at in partitions
                if (offset := consumer.committed(at))
            ]
    return {"records": records, "offsets": offsets}


def write_weights(out, scratch):
    """With what each chooses in the situations of the exported log."""
    task, choices = make_task(load_domain(out / "domain")), {}
    replies = [e for e in read_log(out / "log.jsonl", print) if hasattr(e, "chosen_by")]
    situations = [Situation.of(task.domain, reply.belief) for reply in replies]
    for strategy in ("guided", "eapc"):
        run = ["--dialogues", 300, "--test-every", 0, "--test-dialogues", 10]
        flags = ["--domain", out / "domain", "--strategy", strategy, "--out", scratch / strategy]
        codriver("train", *flags, *run)
        path = (scratch / strategy / "policy.safetensors").rename(out / f"{strategy}.safetensors")
        choices[strategy] = weights.load_file(path, task).choose(situations)
    (out / "choices.json").write_text(json.dumps(choices))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    with tempfile.TemporaryDirectory() as home:
        (out := Path(home, "out")).mkdir()
        write_domain(out / "domain", scratch := Path(home))
        write_data_folder(out)
        write_cluster(out, scratch)
        write_weights(out, scratch)
        with tarfile.open(Path(__file__).with_name("db4df99.tar.xz"), "w:xz") as archive:
            for path in sorted(out.iterdir()):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main()
