"""`codriver backup` and `restore`, and what the other commands say of a damaged folder."""

import json
import os
import shutil
import sqlite3
import stat
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from codriver.errors import BadInput
from codriver.storage.data_folder import DataFolder
from codriver.storage.sqlite import backups
from codriver.storage.sqlite.opening import opened
from tests.e2e.conftest import run_codriver
from tests.support import eventually

SCRIPT = ["cheap", "italian", "centre", "phone number"]


@pytest.fixture(scope="module")
def saved(serve):
    """A stopped system, and a backup that was made while four callers rang it."""
    server, answered, stopping = serve("--budget", 40), {}, threading.Event()
    server.backup, home = server.data.with_name("backup.zip"), server.data.parent

    def keep_calling():
        for _ in range(2_000):
            path = server.begin()
            for turn, text in enumerate(SCRIPT, 1):
                answered[path, turn] = server.post(f"{path}/turns", turn=turn, text=text)["text"]
            server.post(f"{path}/end", success=True)
            if stopping.is_set():
                break

    body, owner = {"name": "Ada", "role": "teacher"}, server.tokens["teacher_token"]
    added = server.http.post("/console/api/logins", json=body, headers=bearer(owner))
    server.key = added.json()["key"]
    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(keep_calling) for _ in range(4)]
        try:
            server.wait_for(lambda status: status["policy_version"] and len(answered) > 100)
            server.before = dict(answered)
            server.made = run_codriver(
                "backup", "--data", server.data, "--out", server.backup, cwd=home
            )
            server.refusal = run_codriver("restore", server.backup, "--data", server.data, cwd=home)
            so_far = len(answered)
            eventually(lambda: len(answered) > so_far + 4 * len(SCRIPT))  # Of a new dialogue.
        finally:
            stopping.set()
        for caller in callers:
            caller.result()
    server.status = server.get("status")
    assert server.stop() == 0
    return server


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def private(path):
    return stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def query(database, statement):
    with closing(sqlite3.connect(database)) as sql:
        return sql.execute(statement).fetchall()


def test_a_backup_made_under_load_is_served_from(saved, serve, codriver, tmp_path):
    assert (saved.made.returncode, saved.made.stderr) == (0, "")
    assert [path.name for path in saved.data.parent.glob(".*")] == []
    data = tmp_path / "new"
    assert "Logins  Ada" in codriver("restore", saved.backup, "--data", data)
    assert all(map(private, [saved.backup, data, data / "codriver.db", data / "tokens.json"]))
    counts = "SELECT count(*) FROM replies UNION SELECT count(*) FROM log WHERE kind='system_spoke'"
    assert len(query(data / "codriver.db", counts)) == 1

    server = serve(data=data)
    assert server.tokens == saved.tokens
    for (path, turn), text in saved.before.items():
        assert server.get(path)["turns"][turn]["text"] == text
    status = server.get("status")
    assert status["policy_version"] and status["budget_left"] + status["budget_spent"] == 40
    assert server.http.get("/console/api/me", headers=bearer(saved.key)).is_success
    assert server.post(f"{server.begin()}/turns", turn=1, text="thai")["text"]
    assert server.stop() == 0


def test_a_folder_that_is_served_is_not_restored_into(saved):
    assert saved.refusal.returncode and "another codriver is serving" in saved.refusal.stderr
    assert not [*saved.data.glob("replaced-*")]


def test_a_login_revoked_since_the_backup_stays_revoked(saved, codriver, tmp_path):
    data = shutil.copytree(saved.data, tmp_path / "data")
    codriver("login", "revoke", "Ada", "--data", data)
    with opened(other := DataFolder(tmp_path / "other")):
        pass
    codriver("backup", "--data", other.path, "--out", "without-ada.zip")
    codriver("restore", "without-ada.zip", "--data", data)
    assert "Logins  none" in codriver("restore", saved.backup, "--data", data)


def test_a_write_ahead_log_outlives_its_emptied_database(saved, tmp_path):
    folder, warnings = DataFolder(shutil.copytree(saved.data, tmp_path / "data")), []
    folder.database.write_bytes(b"")
    (folder.path / "codriver.db-wal").write_bytes(b"the latest turns")
    aside = backups.restore(saved.backup, folder, warnings.append)
    assert (aside / "codriver.db-wal").read_bytes() == b"the latest turns"
    assert "revoked since the backup work again" in warnings[0]


def test_a_missing_write_ahead_log_is_noticed(saved, tmp_path):
    folder = DataFolder(shutil.copytree(saved.data, tmp_path / "data"))
    (folder.path / "codriver.db-wal").unlink(missing_ok=True)
    (folder.path / "codriver.db-shm").touch()
    with pytest.raises(BadInput, match="db-wal is missing"), opened(folder):
        pass


def test_no_backup_replaces_a_spreadsheet_or_a_better_backup(saved, codriver, refused, tmp_path):
    with zipfile.ZipFile(tmp_path / "boats.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    assert "not an earlier" in refused("backup", "--data", saved.data, "--out", "boats.xlsx")
    data = shutil.copytree(saved.data, tmp_path / "data")
    os.truncate(data / "codriver.db", 40 * 4_096)
    shutil.copy(saved.backup, tmp_path / "b.zip")
    (tmp_path / "b.zip.before-damage").write_text("from the last time")
    codriver("backup", "--data", data, "--out", "b.zip")
    assert (tmp_path / "b.zip.before-damage1").read_bytes() == saved.backup.read_bytes()


def test_what_a_restore_replaces_is_kept(saved, codriver, tmp_path):
    data = shutil.copytree(saved.data, tmp_path / "data")
    (data / "codriver.db-wal").write_bytes(b"belongs to the old database")
    before = {name: (data / name).read_bytes() for name in ("codriver.db", "codriver.db-wal")}
    printed = codriver("restore", saved.backup, "--data", data)
    [aside] = data.glob("replaced-*")
    assert str(aside) in printed and private(aside)
    assert {name: (aside / name).read_bytes() for name in before} == before
    [(dialogues,)] = query(data / "codriver.db", "SELECT count(*) FROM dialogues")
    assert 0 < dialogues < saved.status["dialogues"]


def test_no_changed_or_cut_backup_is_restored_wrongly(tmp_path):
    with opened(folder := DataFolder(tmp_path / "data")):
        folder.tokens(None, None)
    backups.back_up(folder, backup := tmp_path / "backup.zip", pytest.fail)
    whole, refusals = backup.read_bytes(), 0
    with zipfile.ZipFile(backup) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    places = [
        *range(0, 60, 3),
        *range(60, len(whole), 9_001),
        *range(len(whole) - 330, len(whole), 3),
    ]
    changed = [whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in places]
    for number, data in enumerate([b"", whole[:-1], whole[: len(whole) // 2], *changed]):
        backup.write_bytes(data)
        try:
            backups.restore(backup, target := DataFolder(tmp_path / str(number)), pytest.fail)
        except BadInput as error:
            refusals += 1
            assert "damaged" in str(error) and not target.path.exists()
        else:  # The byte was part of a date, or the like.
            assert {name: (target.path / name).read_bytes() for name in contents} == contents
    assert refusals > len(places) / 2


def test_a_sound_archive_of_a_damaged_database_is_refused(saved, tmp_path):
    folder = DataFolder(shutil.copytree(saved.data, tmp_path / "data"))
    before = folder.database.read_bytes()
    with zipfile.ZipFile(backup := tmp_path / "backup.zip", "w") as archive:
        archive.writestr("codriver.db", before[:4_096] + bytes(4_096) + before[8_192:])
    with pytest.raises(BadInput, match="its database is damaged"):
        backups.restore(backup, folder, pytest.fail)
    assert folder.database.read_bytes() == before


def test_a_backup_that_fails_leaves_the_last_one(saved, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    last = shutil.copy(saved.backup, tmp_path)
    monkeypatch.setattr(zipfile.ZipFile, "write", full)
    with pytest.raises(OSError):
        backups.back_up(DataFolder(saved.data), tmp_path / "backup.zip", print)
    assert [str(path) for path in tmp_path.iterdir()] == [last]
    assert (tmp_path / "backup.zip").read_bytes() == saved.backup.read_bytes()


def test_what_cannot_be_backed_up_is_refused(saved, refused, tmp_path):
    data = shutil.copytree(saved.data, tmp_path / "data")
    (tmp_path / "up/stack").mkdir(parents=True)
    for message, *flags in [
        ("must end in .zip", "--data", data, "--out", data / "codriver.db-wal"),
        ("not an earlier backup", "--data", saved.data, "--out", data / "codriver.db"),
        ("is missing", "--data", "nothing", "--out", "new/backup.zip"),
        ("`codriver export`", "--data", "up", "--out", "backup.zip"),
    ]:
        assert message in refused("backup", *flags)
    assert "docs/deploying.md" in refused("restore", saved.backup, CODRIVER_KAFKA="127.0.0.1:1")


def test_each_command_names_a_zeroed_page_and_goes_on(saved, tmp_path):
    data, backup = shutil.copytree(saved.data, tmp_path / "data"), tmp_path / "backup.zip"
    shutil.copy(saved.backup, backup)
    [(events,)] = query(data / "codriver.db", "SELECT count(*) FROM log")
    with (data / "codriver.db").open("r+b") as file:
        os.pwrite(file.fileno(), bytes(4_096), 4_096)  # The top of the log's tree.
    for command in (["export", "--out", "log"], ["backup", "--out", backup], ["policy", "list"]):
        result = run_codriver(*command, "--data", data, cwd=tmp_path)
        assert result.returncode == 0 and "page 2, of the table log" in result.stderr
    assert f"\n{saved.status['policy_version']:7}  " in result.stdout
    assert len([*map(json.loads, (tmp_path / "log").read_text().splitlines())]) == events
    assert (tmp_path / "backup.zip.before-damage").read_bytes() == saved.backup.read_bytes()


def test_a_version_with_a_changed_bit_is_named_and_cannot_be_pinned(saved, tmp_path):
    data, version = shutil.copytree(saved.data, tmp_path / "data"), saved.status["policy_version"]
    database = sqlite3.connect(data / "codriver.db")
    with closing(database), database.blobopen("weights", "data", version) as blob:
        blob[len(blob) - 9] ^= 1
    for command in (["backup", "--out", "b.zip"], ["policy", "pin", version], ["policy", "list"]):
        result = run_codriver(*command, "--data", data, cwd=tmp_path)
        assert f"policy version {version} is damaged" in result.stderr
        assert result.returncode == ("pin" in command)
    assert f"\n{version:7}  " not in result.stdout


def test_serve_does_not_start_on_an_emptied_database(saved, refused, tmp_path):
    data = shutil.copytree(saved.data, tmp_path / "data")
    os.truncate(data / "codriver.db", 0)
    message = refused("serve", "--data", data, "--http", ":0", "--grpc", ":0")
    assert "codriver.db is empty" in message and "codriver restore" in message
