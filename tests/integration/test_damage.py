"""A damaged row or page of the database costs only its own. Worse damage is refused by name."""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx
import pytest

from codriver import bootstrap
from codriver.dialogue.events import ActionProposed, DialogueEnded, DialogueStarted, SystemSpoke
from codriver.errors import BadInput, NotFound, Unavailable
from codriver.messaging import codec
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.settings import Settings
from codriver.storage import budget, pins, records
from codriver.storage.damage import report_damage
from codriver.storage.data_folder import DataFolder
from codriver.storage.logins import Login, Logins
from codriver.storage.sqlite import backups, integrity
from codriver.storage.sqlite import database as database_module
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.opening import opened
from codriver.storage.sqlite.raw_pages import PAGE, Pages
from codriver.storage.sqlite.store import SqliteStore
from tests.integration.running import begin, in_loop, overrides, say, simulate, until
from tests.support import PATIENCE

STORY = (DialogueStarted, SystemSpoke, DialogueEnded)
NOISE = b"\x0d\x00\x00\x00\x09" + bytes(range(256)) * 15  # It starts as an intact page does.


def served(folder):
    settings = {"publish_interval": 0.01, "ask": "early", "budget": 30}
    return bootstrap.serve(
        Settings(data=folder.path, http=":0", grpc=":0", **settings), overrides()
    )


def contents(database):
    store = SqliteStore(bus := EmbeddedBus(database))
    ids = [id for (id,) in database.run("SELECT id FROM dialogues")]
    return SimpleNamespace(
        log=[*bus.everything()],
        status=store.status(),
        dialogues={id: (store.dialogue(id), store.replies(id)) for id in ids},
        memory=[*store.recall()],
        weights=dict(store.weights()),
        notes=store.notes(),
        logins=Logins(store, "").ids(),
        budget=records.read(store, "budget"),
        next_simulated=database.run("SELECT * FROM counters WHERE name LIKE 'series %'"),
    )


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A stopped system with lessons, three versions, a pin, a top-up, a login and an open call."""
    folder = DataFolder(tmp_path_factory.mktemp("original"))

    async def live():
        async with served(folder) as system:
            while len(system.store.versions()) < 3:
                newest = system.store.status().policy_version
                await simulate(system, 5)
                await until(lambda at=newest: system.store.status().policy_version > at)
            pins.pin(system.store, system.store.versions()[-2].version)
            budget.top_up(system.store, 9)
            Logins(system.store, "owner").add(Login("Ada", "teacher"))
            folder.open_call = begin(system)
            for turn, text in enumerate(["cheap", "thai"], 1):
                await say(system, folder.open_call, turn, text)
            await until(lambda: system.bus.cursor("learner") == system.bus.head())

    asyncio.run(asyncio.wait_for(live(), PATIENCE))
    with opened(folder) as database:
        folder.held = contents(database)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    """A copy to damage."""
    report_damage.cache_clear()
    yield DataFolder(shutil.copytree(original.path, tmp_path / "data"))
    report_damage.cache_clear()


def change(folder, statement, *parameters):
    with closing(sqlite3.connect(folder.database)) as sql, sql:
        return sql.execute(statement, parameters).fetchall()


def pages(folder, table, kind):
    query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ? ORDER BY path"
    return [number for (number,) in change(folder, query, table, kind)]


def middle(items):
    return items[len(items) // 2]


def overwrite(folder, *numbers, data=bytes(PAGE)):
    with folder.database.open("r+b") as file:
        for number in numbers:
            file.seek((number - 1) * PAGE)
            file.write(data)


@contextmanager
def restored(folder, findings):
    """The way out that every refusal names."""
    backups.back_up(folder, backup := folder.path.with_name("backup.zip"), findings.append)
    backups.restore(backup, folder, print)
    with opened(folder) as database:
        yield database


def exported(folder, findings):
    with backups.log_of(folder, findings.append) as log:
        return [*log.everything()]


def test_the_pages_hold_the_rows_that_sqlite_reads_also_in_its_log(folder):
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as sql:
        sql.executemany(  # Of every length at which a row spills onto other pages.
            "INSERT INTO notes VALUES (?, randomblob(?))",
            [(f"n{size}", size) for size in (*range(4_045, 4_065), *range(8_130, 8_160), 20_000)],
        )
        sql.execute("INSERT INTO records VALUES ('long', ?)", ["é" * 3_000])
        sql.execute("UPDATE dialogues SET revision = -300, expired = 5e12 WHERE rowid = 1")
        sql.execute("DELETE FROM memory WHERE rowid % 2")
        copy = shutil.copytree(folder.path, folder.path.with_name("copy"))
        tables = ("replies", "dialogues", "memory", "notes", "records")
        stored = [row for table in tables for row in sql.execute(f"SELECT * FROM {table}")]
        [(remembered,)] = sql.execute("SELECT count(*) FROM memory")
    with closing(Pages(copy / "codriver.db")) as found:
        rows = [tuple(values) for _, values in found.rows()]
        assert ([*found.damaged()], found.missing()) == ([], 0)
    assert {*stored} <= {*rows} and sum(len(row) == 6 for row in rows) == remembered


def test_a_recovery_knows_every_table(database):
    tables = {name for (name,) in database.run("SELECT name FROM sqlite_schema WHERE type='table'")}
    kept = {"log", "dialogues", "replies", "memory", "weights", "notes", "records"}
    assert tables == kept | {"cursors", "counters", "questions"}, "teach recovery.py the new one"


def check_loss(table, found, held):
    """Only weights, notes and logins are stored once. The log keeps all but unanswered attempts."""
    assert (found.dialogues, found.budget) == (held.dialogues, held.budget)
    evicted = [event for event in held.memory if event not in found.memory]
    assert not evicted or table == "memory"  # Its oldest turns look as if they had been evicted.
    assert len(evicted) < 12 and not any(getattr(event, "is_lesson", False) for event in evicted)
    assert (found.status, found.next_simulated) == (held.status, held.next_simulated)
    assert found.logins == held.logins or table == "records"
    assert found.notes == held.notes or table == "notes"
    assert found.weights == held.weights or table == "weights"
    story = [[event for event in each.log if isinstance(event, STORY)] for each in (found, held)]
    assert len(story[0]) == len(story[1]) and all(event in story[0] for event in story[1])
    assert found.log == held.log or table == "log"


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        *((table, "leaf") for table in ("log", "replies", "dialogues", "memory", "weights")),
        *((table, "leaf") for table in ("notes", "questions", "records", "counters", "cursors")),
        *((table, "internal") for table in ("log", "replies", "memory")),
        ("sqlite_autoindex_replies_1", "leaf"),
    ],
)
def test_a_start_repairs_one_zeroed_page_and_names_it(original, folder, caplog, table, kind):
    overwrite(folder, number := middle(pages(folder, table, kind)))
    damaged = folder.database.read_bytes()
    with opened(folder) as database:
        check_loss(table if kind == "leaf" else "", found := contents(database), original.held)
    for version in original.held.weights.keys() - found.weights.keys():
        assert f"policy version {version} is lost" in caplog.text
    assert f"page {number}, of the table " in caplog.text
    assert [path.read_bytes() for path in folder.path.glob("replaced-*/*.db")] == [damaged]
    assert integrity.check_whole(folder.database) == ""


@pytest.mark.slow
def test_no_page_costs_more_than_its_own(original, tmp_path):
    query = (
        "SELECT pageno, tbl_name FROM dbstat JOIN sqlite_schema USING (name) WHERE pagetype != ?"
    )
    for number, table in change(original, query, "overflow"):
        folder = DataFolder(shutil.copytree(original.path, tmp_path / "data"))
        overwrite(folder, number, data=NOISE if number % 3 == 0 else bytes(PAGE))
        with opened(folder) as database:
            check_loss(table, contents(database), original.held)
        shutil.rmtree(folder.path)


def test_a_version_with_a_zeroed_page_is_the_only_one_lost(original, folder, caplog):
    overwrite(folder, pages(folder, "weights", "overflow")[3])
    oldest, *others = sorted(original.held.weights)
    with opened(folder) as database:
        assert contents(database).weights == {at: original.held.weights[at] for at in others}
    assert f"policy version {oldest} is damaged" in caplog.text


@pytest.mark.parametrize("kind", ["leaf", "internal"])
def test_export_gives_all_else_and_names_what_is_lost(original, folder, kind):
    number, log = middle(pages(folder, "log", kind)), original.held.log
    [(rows,)] = change(folder, "SELECT ncell FROM dbstat WHERE pageno = ?", number)
    overwrite(folder, number)
    before, events = folder.database.read_bytes(), exported(folder, findings := [])
    assert f"page {number}, of the table log, is damaged" in findings
    assert folder.database.read_bytes() == before
    if kind == "internal":
        assert events == log
        return
    first = next(at for at, event in enumerate(log) if events[at] != event)
    kept = log[:first] + log[first + rows :]
    assert events[: len(kept)] == kept
    assert f"the log has lost its entries {first + 1} to {first + rows}" in findings
    copies = [event for event in log[first : first + rows] if isinstance(event, STORY)]
    assert len(events) == len(kept) + len(copies) and all(event in events for event in copies)


def cut(folder, table, column="event", where="rowid = 3"):
    change(folder, f"UPDATE {table} SET {column} = substr({column}, 1, 9) WHERE {where}")


def test_a_cut_row_of_each_table_is_skipped_and_named(original, folder, caplog):
    held, call = original.held, original.open_call
    newest = max(held.weights)
    last = held.dialogues[call][1][-1]
    question = codec.encode(ActionProposed(*last[:3]))
    change(folder, "INSERT INTO questions VALUES ('a', 1, 'Ada', ?)", question[:9])
    change(folder, "INSERT INTO questions VALUES (?, 2, 'Ada', ?)", call, question)
    cut(folder, "log")
    cut(folder, "memory", where=f"dialogue = '{call}' AND turn = 1")
    cut(folder, "weights", where=f"version = {newest}")
    cut(folder, "replies", where=f"dialogue = '{call}' AND turn = 2")
    cut(folder, "dialogues", "started", f"id = '{call}'")
    change(folder, "UPDATE replies SET mark = CAST(x'5bff' AS TEXT) WHERE rowid = 1")
    names = [
        "the log's entry 3",
        f"the memory of turn 1 of the dialogue {call}",
        f"policy version {newest}",
        f"turn 2 of the dialogue {call}",
        f"the start of the dialogue {call}",
        "the question of the dialogue a",
    ]
    with restored(folder, findings := []) as database:
        assert sorted(findings) == sorted(f"{name} is damaged" for name in names)
        found, store = contents(database), SqliteStore(EmbeddedBus(database))
        assert found.log == held.log[:2] + held.log[3:]
        assert len(found.memory) == len(held.memory) - 1
        assert {kept.version for kept in store.versions()} == {*held.weights} - {newest}
        assert [question.turn.utterance.dialogue for question in store.questions()] == [call]
        assert database.run("SELECT count(*) FROM questions") == [(1,)]
        assert len(store.finished(0, 1_000)) == len(held.dialogues) - 2
        assert (store.dialogue(call).turns, len(store.replies(call))) == (2, 1)
        with pytest.raises(NotFound, match=f"turn 2 of the dialogue {call} is damaged"):
            store.reply(call, 2)
    assert all(caplog.text.count(f"{name} is damaged") == 1 for name in names)


@pytest.mark.parametrize("name", ["budget", "pinned", "domain", "login Ada"])
def test_a_damaged_record_comes_back_from_the_log_unless_it_is_secret(
    original, folder, caplog, name
):
    change(folder, "UPDATE records SET value = '?' WHERE name = ?", name)
    with closing(Database(folder.database)) as database:
        assert name not in SqliteStore(EmbeddedBus(database)).records("")
    with opened(folder) as database:
        check_loss("records" if name == "login Ada" else "", contents(database), original.held)
        assert database.run("SELECT count(*) FROM records WHERE name = 'domain'") == [(1,)]
    assert f"the record '{name}' is damaged" in caplog.text


async def console_pages(system, dialogue):
    headers = {"Authorization": f"Bearer {system.tokens.teacher_token}"}
    async with httpx.AsyncClient(base_url=system.listening.url, trust_env=False) as http:
        paths = ("dashboard", "review", "live", "logins", f"dialogues/{dialogue}")
        return {
            (await http.get(f"/console/api/{path}", headers=headers, timeout=60)).status_code
            for path in paths
        }


@in_loop
async def test_callers_and_the_console_are_served_around_damaged_rows(original, folder):
    call = original.open_call
    for table in ("log", "memory", "replies"):
        cut(folder, table)
    cut(folder, "weights", where=f"version = {max(original.held.weights)}")
    cut(folder, "replies", where=f"dialogue = '{call}' AND turn = 2")
    async with served(folder) as system:
        assert await console_pages(system, call) == {200}
        await say(system, call, 3, "in the centre")
        assert {*system.store.reply(call, 3).belief.goals} == {"pricerange", "area"}
        await until(lambda: system.learner.learner and system.process.ready())


@in_loop
async def test_an_old_page_of_a_large_database_costs_its_rows_until_a_restart(
    original, folder, monkeypatch, caplog
):
    monkeypatch.setattr(integrity, "WHOLE_UP_TO", 0)
    monkeypatch.setattr(integrity, "NEWEST", 2)
    overwrite(folder, pages(folder, "replies", "leaf")[1])
    async with served(folder) as system:
        turns = {id: len(system.store.replies(id)) for id in original.held.dialogues}
        [hurt, *_] = (id for id in turns if turns[id] < len(original.held.dialogues[id][1]))
        assert await console_pages(system, hurt) == {200}
        assert f"of the dialogue {hurt} is damaged" in caplog.text
        assert not [*folder.path.glob("replaced-*")] and not system.bus.database.broken
    with opened(folder) as database:
        assert contents(database).dialogues == original.held.dialogues
    assert not folder.suspect.exists()


@in_loop
async def test_health_is_red_once_a_write_has_met_a_damaged_page(folder, monkeypatch):
    overwrite(folder, pages(folder, "sqlite_autoindex_dialogues_1", "leaf")[-1])
    monkeypatch.setattr(integrity, "check_for_start", lambda path: "")  # As if it came later.
    async with served(folder) as system:
        with pytest.raises(Unavailable, match="damaged page; restart"):
            begin(system)
        system.process.scheduler.run()
        assert not system.process.ready() and not system.process.alive()
    async with served(folder) as system:
        assert (await say(system, begin(system)))["turn"] == 1


def tear(folder):
    """As a copy made under writes: the tree leads to pages that were not there yet."""
    overwrite(folder, *pages(folder, "log", "leaf")[-3:], *pages(folder, "replies", "leaf")[-2:])


HARMS = {
    "is missing": lambda folder: folder.database.unlink(),
    "is empty": lambda folder: os.truncate(folder.database, 0),
    "is cut short, to 100 bytes": lambda folder: os.truncate(folder.database, 100),
    "cut short .database disk image": lambda folder: os.truncate(folder.database, 60 * PAGE),
    "file is not a database": lambda folder: overwrite(folder, 1),
    "a copy made while it was served": tear,
}


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("cause", HARMS)
def test_worse_damage_is_refused_with_the_way_out_and_left_as_it_is(
    folder, monkeypatch, cause, large
):
    monkeypatch.setattr(integrity, "WHOLE_UP_TO", 0 if large else integrity.WHOLE_UP_TO)
    HARMS[cause](folder)
    folder.used.unlink()  # Older folders lack it.
    before = {path: path.read_bytes() for path in folder.path.iterdir()}
    for _ in range(2):
        with pytest.raises(BadInput, match=f"{cause}.*codriver restore"), opened(folder):
            pass
    assert before == {path: path.read_bytes() for path in before}


def test_a_repair_that_would_lose_a_turn_is_left_to_the_owner(original, folder):
    call = original.open_call
    for table in ("replies", "memory"):
        change(folder, f"DELETE FROM {table} WHERE dialogue = ? AND turn = 1", call)
    change(folder, "DELETE FROM log WHERE kind = 'system_spoke' AND instr(event, ?)", call.encode())
    overwrite(folder, *pages(folder, "counters", "leaf"))
    with pytest.raises(BadInput, match="codriver backup"), opened(folder):
        pass
    with restored(folder, findings := []):
        assert f"turn 1 of the dialogue {call} is lost" in findings


def test_an_empty_file_does_not_cost_its_write_ahead_log(folder):
    os.truncate(folder.database, 0)
    (wal := folder.path / "codriver.db-wal").write_bytes(b"the last turns")
    with pytest.raises(BadInput, match="is empty"), opened(folder):
        pass
    with pytest.raises(BadInput, match="is empty"):
        exported(folder, [])
    assert wal.read_bytes() == b"the last turns"


@pytest.mark.parametrize("harm", [tear, lambda folder: overwrite(folder, 1)])
def test_backup_and_restore_lead_from_a_refused_folder_to_a_working_one(original, folder, harm):
    harm(folder)
    with restored(folder, findings := []) as database:
        found = contents(database)
    assert "is damaged" in findings[0] and len(findings) > 1
    for part in ("dialogues", "status", "weights", "logins", "notes"):
        assert getattr(found, part) == getattr(original.held, part)
    assert folder.tokens_file.read_bytes() == original.tokens_file.read_bytes()


def test_half_a_file_gives_what_it_holds(original, folder):
    os.truncate(folder.database, folder.database.stat().st_size // 2 + 1_000)
    with restored(folder, findings := []) as database:
        log = contents(database).log
    assert any("pages of the file are missing" in finding for finding in findings)
    assert log[:10] == original.held.log[:10]


def test_a_crash_in_the_first_start_leaves_a_folder_that_is_still_new(tmp_path, monkeypatch):
    folder, at_crash = DataFolder(tmp_path / "data"), []

    def crashing(place, **options):
        at_crash.append(shutil.copytree(folder.path, tmp_path / f"crash {len(at_crash)}"))
        return connect(place, **options)

    connect = database_module.connect
    with monkeypatch.context() as patch:
        patch.setattr(database_module, "connect", crashing)
        with opened(folder):
            pass
    assert len(at_crash) == 2  # Before the tables are made, and before the folder counts as used.
    for path in at_crash:
        with opened(DataFolder(path)) as database:
            assert contents(database).log == []


def test_a_folder_with_only_tokens_is_new(tmp_path):
    (folder := DataFolder(tmp_path)).tokens(None, None)  # As `codriver service` leaves it.
    with opened(folder):
        pass
    for path in (folder.tokens_file, tmp_path / "tokens.lock", folder.database):
        path.unlink()
    with pytest.raises(BadInput, match="is missing"), opened(folder):
        pass
