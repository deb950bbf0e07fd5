import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from codriver.models import weights
from tests.e2e.conftest import run_codriver
from tests.support import PATIENCE

PAPER_WAY = ("--no-fallback", "--seed", 3)


@pytest.fixture(scope="module")
def original(serve):
    """A stopped system that has learned in lock step, with its log beside its data folder."""
    server = serve(*PAPER_WAY, "--lock-step", "--budget", 60, "--turn-deadline", PATIENCE)
    place = ("--data", server.data)
    run_codriver("simulate", *place, "--dialogues", 50, "--callers", 1, cwd=server.data)
    server.wait_for(lambda status: status["policy_version"] == 50)
    server.status, server.log = server.get("status"), server.data.with_name("log.jsonl")
    server.stop()
    run_codriver("export", *place, "--out", server.log, cwd=server.data)
    return server


def table(data, query):
    with closing(sqlite3.connect(data / "codriver.db")) as database:
        return database.execute(query).fetchall()


def tensors(data, task):
    return [tensor.tolist() for tensor in weights.load(data, task, "").scorer.tensors]


def test_a_log_in_any_order_and_with_repeats_rebuilds_the_same_system(
    original, codriver, tmp_path, restaurants, serve
):
    lines = original.log.read_text().splitlines() * 2
    random.Random(0).shuffle(lines)
    (tmp_path / "messy.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines))
    rebuilt = json.loads(codriver("replay", "messy.jsonl", "--data", "copy", *PAPER_WAY, "--json"))
    del rebuilt["memory"]
    assert rebuilt == original.status | {"policy_version": 51}

    memory = "SELECT dialogue, turn, revision, time, lesson FROM memory ORDER BY 1, 2"
    assert table(tmp_path / "copy", memory) == table(original.data, memory)
    newest = "SELECT data FROM weights ORDER BY version DESC LIMIT 1"
    [(copy,)], [(first,)] = table(tmp_path / "copy", newest), table(original.data, newest)
    assert tensors(copy, restaurants) == tensors(first, restaurants)

    server = serve("--budget", 60, data=tmp_path / "copy")
    codriver("simulate", "--data", "copy", "--dialogues", 5)
    status = server.get("status")
    assert (status["dialogues"], status["budget_spent"]) == (55, 60)
    answered = table(tmp_path / "copy", "SELECT count(*) FROM log WHERE kind = 'system_spoke'")
    old_turns = sum('"system_spoke"' in line for line in lines)
    assert (
        answered[0][0] - old_turns
        == sum(status[f"{by}_turns"] for by in ("student", "teacher", "fallback")) - old_turns // 2
    )


def test_retraining_under_another_strategy_gives_one_result_for_one_seed(
    original, codriver, tmp_path
):
    for out, seed in [("a", 1), ("b", 1), ("c", 2)]:
        codriver("replay", original.log, "--strategy", "eapc", "--seed", seed, "--out", out)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c and b"dqn" in a
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]


def test_a_candidate_is_compared_with_the_logged_choices(original, codriver):
    found = json.loads(codriver("replay", original.log, "--compare", "rules", "--json"))
    assert found["by"]["teacher"] == {"turns": 60, "agreement": 1.0}
    assert 0.5 < found["by"]["student"]["agreement"] < 1
    differing = sum(difference["turns"] for difference in found["differences"])
    assert differing == round(found["turns"] * (1 - found["agreement"]))


def test_a_cut_off_last_line_is_reported_and_the_rest_is_used(original, tmp_path):
    (tmp_path / "cut.jsonl").write_bytes((whole := original.log.read_bytes())[:-20])
    result = run_codriver("replay", "cut.jsonl", "--data", "copy", cwd=tmp_path)
    assert f"line {len(whole.splitlines())} is cut off" in result.stderr
    assert "Rebuilt 50 dialogues" in result.stdout


def test_a_span_of_time_is_exported_and_its_broken_dialogues_are_reported(
    original, codriver, tmp_path
):
    events = [json.loads(line) for line in original.log.read_text().splitlines()]
    turns = [event["system_spoke"]["utterance"] for event in events if "system_spoke" in event]
    cut = [turn for turn in turns if turn["turn"] == 2][-10]
    since = datetime.fromtimestamp(cut["time"] - 1e-5, UTC).isoformat()
    codriver("export", "--data", original.data, "--since", since, "--out", "part.jsonl")
    result = run_codriver("replay", "part.jsonl", "--data", "copy", cwd=tmp_path)
    assert "lack turns" in result.stderr and "does not say what the budget is" in result.stderr


def test_what_cannot_be_replayed_is_refused(original, refused, tmp_path, hotels_folder):
    first, *rest = original.log.read_text().splitlines(keepends=True)
    (tmp_path / "holed.jsonl").write_text("".join([first[:30], "\n", *rest]))
    (tmp_path / "future.jsonl").write_text(first.replace('"format":1', '"format":2'))
    (tmp_path / "empty.jsonl").touch()
    for arguments, message in [
        (("holed.jsonl",), "line 1: not JSON"),
        (("future.jsonl",), "line 1: not an event of ours: an event of format 2"),
        (("empty.jsonl",), "holds no events"),
        ((original.log, "--domain", hotels_folder), "give that domain"),
        ((original.log, "--data", original.data), "already holds a system"),
        ((original.log, "--out", original.log), "the log itself"),
    ]:
        assert message in refused("replay", *arguments)


def test_a_stopped_system_can_be_pinned_and_the_log_alone_brings_that_version_back(
    original, codriver, serve, tmp_path
):
    place = ("--data", original.data)
    versions = json.loads(codriver("policy", "list", *place, "--json"))["versions"]
    assert 0 < sum(version["outcomes"] for version in versions) <= 50
    codriver("policy", "pin", 32, *place)
    key = codriver("login", "add", "Ana", *place).strip()
    codriver("login", "revoke", "Ana", *place)
    codriver("export", *place, "--out", "pinned.jsonl")
    logged = (tmp_path / "pinned.jsonl").read_text()
    assert '"login_revoked":{"name":"Ana"' in logged and key not in logged
    assert ", pinned" in codriver("replay", "pinned.jsonl", "--data", "copy")
    pinned = "SELECT event, data FROM weights WHERE version = 32"
    assert table(tmp_path / "copy", pinned) == table(original.data, pinned)
    original.start()
    for server in (original, serve(data=tmp_path / "copy")):
        path = server.begin()
        server.post(f"{path}/turns", turn=1, text="thai")
        assert server.get(path)["turns"][1]["policy_version"] == 32
