"""What `serve` has acknowledged is on the disk, and what that costs the others."""

import asyncio
import errno
import os
import shutil
import sqlite3
import threading
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path

import grpc
import httpx
import pytest

from codriver.dialogue.events import DialogueStarted
from codriver.grpc_client import OPTIONS
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.storage import budget, records
from codriver.storage.data_folder import DataFolder
from codriver.storage.logins import Logins
from codriver.storage.sqlite import backups, wal
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.opening import opened
from codriver.storage.sqlite.store import SqliteStore
from codriver.v1 import gateway_pb2, gateway_pb2_grpc
from codriver.v1.learner_pb2 import SetPausedRequest
from tests.integration.running import begin, in_loop, say, simulate, until


class Disk:
    """Keeps the write-ahead log as each sync found it. A power cut discards all that came later."""

    def __init__(self, folder):
        self.folder, self.log, self.syncs = folder, b"", 0
        self.working, self.error = threading.Event(), None
        self.working.set()

    def sync(self, descriptor):
        found = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        self.syncs += 1
        assert self.working.wait(120)
        if self.error:
            raise self.error
        self.log = found

    @contextmanager
    def after_power_cut(self):
        (left := self.folder / "left").mkdir()
        shutil.copy(self.folder / "at first.db", left / "codriver.db")
        (left / "codriver.db-wal").write_bytes(self.log)
        with closing(Database(left / "codriver.db", read_only=True)) as database:
            yield SqliteStore(EmbeddedBus(database))
        shutil.rmtree(left)


@pytest.fixture
def disk(tmp_path, monkeypatch):
    with opened(DataFolder(tmp_path)):
        pass
    shutil.copy(tmp_path / "codriver.db", tmp_path / "at first.db")
    monkeypatch.setattr(wal, "_sync", (disk := Disk(tmp_path)).sync)
    yield disk
    disk.working.set()


@asynccontextmanager
async def client_of(system):
    async with httpx.AsyncClient(
        base_url=system.listening.url, trust_env=False, timeout=60
    ) as http:

        async def call(path, method="POST", **body):
            owner = path.startswith("console")
            token = system.tokens.teacher_token if owner else system.tokens.api_token
            headers = {"Authorization": f"Bearer {token}"}
            return await http.request(method, f"/{path}", json=body, headers=headers)

        yield call


@in_loop
async def test_whatever_is_acknowledged_survives_a_power_cut(start, disk):
    async with start(budget=50) as system, client_of(system) as call:

        async def caller():
            dialogue = (await call("v1/dialogues")).json()["dialogue_id"]
            with disk.after_power_cut() as store:
                assert store.dialogue(dialogue).turns == 0
            for turn, text in enumerate(["cheap", "thai"], 1):
                reply = await call(f"v1/dialogues/{dialogue}/turns", turn=turn, text=text)
                with disk.after_power_cut() as store:
                    assert store.reply(dialogue, turn).text == reply.json()["text"]
            await call(f"v1/dialogues/{dialogue}/end", success=True)
            with disk.after_power_cut() as store:
                assert store.dialogue(dialogue).ending.success
            return dialogue

        [dialogue, *_] = await asyncio.gather(*(caller() for _ in range(8)))
        version = await until(lambda: system.store.status().policy_version)

        async def owner(path, left, **body):
            assert (await call(f"console/api/{path}", **body)).is_success
            with disk.after_power_cut() as store:
                return left(store)

        def logins(store):
            return [login.name for login in Logins(store, "").all()]

        def advice(store):
            return store.reply(dialogue, 1).advice

        lesson = f"dialogues/{dialogue}/turns/1/correct"
        assert await owner(lesson, advice, action="request_area") == "request_area"
        assert await owner("pin", records.pinned, version=version) == version
        assert await owner("budget", budget.topped_up, turns=5) == 5
        assert await owner("logins", logins, name="Ada", role="teacher") == ["Ada"]
        assert await owner("logins/revoke", logins, name="Ada") == []


@in_loop
async def test_grpc_acknowledges_only_what_survives_a_power_cut(start, disk):
    async with start() as system, grpc.aio.insecure_channel(system.listening.grpc, OPTIONS) as line:
        stub = gateway_pb2_grpc.GatewayServiceStub(line)
        metadata = [("authorization", f"Bearer {system.tokens.api_token}")]
        started = await stub.StartDialogue(gateway_pb2.StartDialogueRequest(), metadata=metadata)
        with disk.after_power_cut() as store:
            assert store.dialogue(started.dialogue_id).turns == 0
        stream = stub.Converse(metadata=metadata)
        dialogue = (await stream.read()).dialogue_id
        await stream.write(gateway_pb2.ConverseRequest(text="cheap"))
        text = (await stream.read()).text
        with disk.after_power_cut() as store:
            assert store.reply(dialogue, 1).text == text
        await stream.write(gateway_pb2.ConverseRequest(end={"success": True}))
        assert await stream.code() == grpc.StatusCode.OK
        with disk.after_power_cut() as store:
            assert store.dialogue(dialogue).ending.success


@in_loop
async def test_turns_are_worked_out_during_a_slow_sync_and_share_the_next(start, disk):
    async with start(budget=0) as system, client_of(system) as call:
        dialogues = [begin(system) for _ in range(32)]
        disk.working.clear()
        turns = [  # Each is sent twice, and a retry must not be told of its reply any sooner.
            asyncio.ensure_future(call(f"v1/dialogues/{dialogue}/turns", turn=1, text="thai"))
            for dialogue in dialogues * 2
        ]
        await until(lambda: system.store.status().fallback_turns == 32)
        assert not any(turn.done() for turn in turns)
        disk.working.set()
        assert all(response.is_success for response in await asyncio.gather(*turns))
        assert disk.syncs in (1, 2)


@in_loop
async def test_nothing_waits_for_a_sync_of_the_learner_or_of_presence(start, disk):
    async with start(budget=20) as system, client_of(system) as call:
        await system.learner.SetPaused(SetPausedRequest(paused=True))
        await simulate(system, 3)
        await call("v1/status", "GET")
        syncs, version = disk.syncs, system.store.status().policy_version
        await system.learner.SetPaused(SetPausedRequest(paused=False))
        await until(lambda: system.store.status().policy_version > version)
        system.inbox.presence.attend("Ada")
        system.bus.database.failing = True
        await until(system.process.ready)
        assert (await call("v1/status", "GET")).is_success and disk.syncs == syncs


@in_loop
async def test_after_a_sync_has_failed_nothing_is_acknowledged(start, disk):
    async with start() as system, client_of(system) as call:
        disk.error = OSError(errno.EIO, "Input/output error")
        path = f"v1/dialogues/{begin(system)}/turns"
        for _ in range(2):
            refusal = await call(path, turn=1, text="thai")
            assert refusal.status_code == 503 and "Input/output error" in refusal.json()["error"]
            disk.error = None
        assert (await call("healthz", "GET")).status_code == 503
        assert not system.process.ready() and not system.process.alive()


@in_loop
async def test_a_disk_that_hangs_is_an_error_until_it_answers(start, disk):
    async with start(turn_deadline=0.3) as system, client_of(system) as call:
        disk.working.clear()
        assert "has not synced" in (await call("v1/dialogues")).json()["error"]
        assert not system.process.ready()
        disk.working.set()
        await until(system.process.ready)


@pytest.mark.parametrize("name", ["codriver.db", "codriver.db-wal"])
@in_loop
async def test_no_turn_is_answered_into_a_deleted_file(start, tmp_path, name):
    async with start() as system, client_of(system) as call:
        await say(system, dialogue := begin(system))
        (tmp_path / name).unlink()
        refusal = await call(f"v1/dialogues/{dialogue}/turns", turn=2, text="thai")
        assert "deleted" in refusal.json()["error"] and not system.process.ready()


def test_a_new_file_is_synced_before_it_is_named_and_its_folder_after(tmp_path, monkeypatch):
    synced, fsync = [], os.fsync

    def noting(descriptor):
        synced.append((os.fstat(descriptor).st_ino, {path.name for path in tmp_path.rglob("*")}))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    with opened(folder := DataFolder(tmp_path / "new/data")) as database:
        folder.tokens(None, None)
        assert database.run("PRAGMA synchronous") == [(2,)]  # As `policy` and `login` find it.

    def names_at_syncs(path):
        return [names for inode, names in synced if inode == path.stat().st_ino]

    for path in (folder.database, folder.tokens_file):
        assert path.name not in names_at_syncs(path)[0]
    for path in (folder.path.parent, folder.path, folder.database, folder.tokens_file):
        assert any(path.name in names for names in names_at_syncs(path.parent))


def test_only_the_writer_checkpoints_and_the_log_stays_short(tmp_path, monkeypatch):
    monkeypatch.setattr(wal, "WAL_BYTES", 2**18)
    folder, writers, connect = DataFolder(tmp_path), [], sqlite3.connect

    def noting(place, **options):
        if str(folder.database) in str(place) and not str(place).endswith("mode=ro"):
            writers.append(place)
        return connect(place, **options)

    def log_sizes(numbers):
        for number in numbers:
            store.open(DialogueStarted(f"d{number}", 1.0, "hello " * 200), 10_000)
            log.checkpoint()
            yield Path(f"{folder.database}-wal").stat().st_size

    with opened(folder) as database, closing(wal.WriteAheadLog(database)) as log:
        monkeypatch.setattr(sqlite3, "connect", noting)
        store = SqliteStore(EmbeddedBus(database))
        assert max(log_sizes(range(100))) < 1.5 * wal.WAL_BYTES
        with closing(Database(folder.database, read_only=True)) as reader, reader:
            reader.run("SELECT count(*) FROM log")  # As a backup does, while it copies.
            assert max(log_sizes(range(100, 150))) > 2 * wal.WAL_BYTES
        assert max([*log_sizes(range(150, 200))][-20:]) < 1.5 * wal.WAL_BYTES
        with backups.log_of(folder, pytest.fail) as log:
            assert len([*log.everything()]) == 200
        backups.back_up(folder, tmp_path / "backup.zip", pytest.fail)
    assert writers == []
