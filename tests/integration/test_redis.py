"""What is particular to the store on Redis."""

import asyncio
import signal
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
import redis as redis_py

from codriver import limits
from codriver.dialogue.events import (
    ActionProposed,
    DialogueEnded,
    DialogueStarted,
    PolicyPinned,
    PolicyPublished,
    SystemSpoke,
)
from codriver.errors import BadInput, NotFound, Unavailable
from codriver.messaging import codec
from codriver.storage import budget, pins, records
from codriver.storage.damage import report_damage
from codriver.storage.logins import Login, Logins
from codriver.storage.ports import Settlement
from codriver.storage.redis import membership
from codriver.storage.redis.membership import Membership
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.repair import Repair
from codriver.storage.redis.store import RedisStore
from tests.integration.running import in_loop
from tests.support import PATIENCE, eventually, spoke


def set_up(keys, *dialogues):
    store = RedisStore(keys)
    store.swap(records.DOMAIN, "", "set")
    store.swap("budget", "", "5")
    for dialogue in dialogues:
        store.open(DialogueStarted(dialogue, 0.0, ""), 100)
    return store


def test_when_the_reply_to_a_debit_is_lost_the_budget_falls_once(keyspace, monkeypatch):
    store, read, lost = set_up(keyspace(), "d"), redis_py.Connection.read_response, []

    def lose_one(connection, *arguments, **options):
        response = read(connection, *arguments, **options)
        if not lost:
            lost.append(response)
            raise redis_py.ConnectionError("reset")
        return response

    monkeypatch.setattr(redis_py.Connection, "read_response", lose_one)
    assert store.settle([Settlement(taught := spoke(teacher="t"), spoke())], 2.0) == [taught]
    assert (lost[0][1], store.budget_left()) == ([0], 4)


def test_what_was_answered_survives_a_kill_and_the_next_call_works(redis, keyspace):
    store = set_up(keys := keyspace(), "d")
    [reply] = store.settle([Settlement(spoke(teacher="t"), spoke())], 2.0)
    redis.kill()
    with pytest.raises(Unavailable, match="Redis is not working"):
        store.status()
    redis.start()

    def loaded():
        try:
            return keys.check() is None
        except Unavailable:
            return False

    eventually(loaded)
    assert (store.replies("d"), store.budget_left()) == ([reply], 4)


def test_a_redis_that_hangs_is_waited_for_once_and_not_by_each_request(redis, keyspace):
    store = set_up(keyspace())
    redis.child.send_signal(signal.SIGSTOP)
    try:
        for message in ("Timeout", "not answering"):
            with pytest.raises(Unavailable, match=message):
                store.status()
    finally:
        redis.child.send_signal(signal.SIGCONT)


def test_a_wiped_redis_takes_no_dialogue_and_says_what_to_do(keyspace):
    store = set_up(keys := keyspace(), "d")
    keys.clear()
    for attempt in (
        lambda: store.open(DialogueStarted("e", 0, ""), 9),
        lambda: store.dialogue("d"),
    ):
        with pytest.raises(Unavailable, match="codriver replay"):
            attempt()
    assert Membership(keys, "learner").lead() == ""


def test_a_learner_that_has_lost_its_place_cannot_write(keyspace, monkeypatch):
    monkeypatch.setattr(membership, "LEASE", PATIENCE)
    set_up(keys := keyspace())
    first, second = Membership(keys, "learner"), Membership(keys, "learner")
    term, stale = first.lead(), RedisStore(keys, first.replica)
    assert term and (second.lead(), first.lead()) == ("", term)
    stale.publish(PolicyPublished(1, 1.0), b"first")
    monkeypatch.setattr(membership, "LEASE", 0.0)
    assert second.lead()
    for write in (
        lambda: stale.publish(PolicyPublished(2, 1.0), b"stale"),
        lambda: stale.remember([spoke()], 0.0),
        lambda: stale.save_notes({"a": b""}),
    ):
        with pytest.raises(Unavailable, match="no longer the learner"):
            write()
    assert (list(stale.weights()), list(stale.recall()), stale.notes()) == ([(1, b"first")], [], {})
    assert first.lead() not in ("", term)


def test_an_entry_whose_process_has_died_is_carried_by_another(keyspace):
    def die(events):
        raise Unavailable("Kafka is down")

    set_up(keys := keyspace(), "d")
    with pytest.raises(Unavailable):
        Outbox(keys, SimpleNamespace(publish=die)).relay_abandoned(0.0)
    carried = []
    other = Outbox(keys, SimpleNamespace(publish=carried.extend))
    other.relay_abandoned(3_600.0)
    assert carried == []
    eventually(lambda: other.relay_abandoned(0.01) or carried)
    assert carried == [DialogueStarted("d", 0.0, "")]
    assert keys.do(lambda client: client.xlen(keys.keys.outbox)) == 0


def test_finished_dialogues_are_bounded_and_leave_nothing_behind(keyspace, monkeypatch):
    monkeypatch.setattr(limits, "FINISHED_DIALOGUES", 2)
    monkeypatch.setattr(limits, "EVICTED_DIALOGUES", 1)
    store = set_up(keys := keyspace(), *"vwxyz")
    for name in "vwxy":
        store.settle([Settlement(spoke(name))], 1.0)
        store.end(name, True, time.time())
    with pytest.raises(NotFound, match="only in the log"):
        store.dialogue("w")
    with pytest.raises(NotFound, match="there is no dialogue"):
        store.end("v", False, time.time())
    fields = keys.do(lambda client: client.hkeys(keys.keys.dialogues))
    assert [field for field in fields if field[-1:] not in b"xyz"] == [b"evicted w"]
    assert keys.do(lambda client: client.llen(keys.keys.evicted)) == 1
    assert store.status().dialogues == 5


def test_an_evicted_dialogue_takes_a_late_outcome_and_does_not_start_again(keyspace, monkeypatch):
    monkeypatch.setattr(limits, "FINISHED_DIALOGUES", 1)
    store, logged = set_up(keys := keyspace(), "d", "e"), []
    store.settle([Settlement(spoke("d"))], 1.0)
    store.end("d", None, 2.0)
    store.end("e", None, 3.0)
    store.open(DialogueStarted("d", 4.0, ""), 100)
    late, corrected = DialogueEnded("d", 1, 5.0, False, 1), DialogueEnded("d", 1, 7.0, True, 2)
    reports = [(False, 5.0), (None, 6.0), (True, 7.0), (True, 8.0)]
    assert [store.end("d", *report) for report in reports] == [late, late, corrected, corrected]
    outbox = Outbox(keys, SimpleNamespace(publish=logged.extend))
    outbox.relay_abandoned(0.0)
    assert (logged[4:], store.status().success, store.live(9)) == ([late, corrected], 1.0, [])


def test_keys_of_another_format_are_refused(keyspace):
    keys = keyspace(prefix="future")
    keys.do(lambda client: client.set("future:format", 2))
    with pytest.raises(BadInput, match="keys have format 2"):
        keys.check()


def test_tls_and_a_password(redis, keyspace, certificates):
    url = f"rediss://127.0.0.1:{redis.tls_port}"
    keyspace(redis=url, redis_ca=certificates / "ca.pem").check()
    with pytest.raises(BadInput, match="CERTIFICATE_VERIFY_FAILED"):
        keyspace(redis=url, redis_ca=certificates / "other-ca.pem").check()
    with pytest.raises(BadInput, match="--redis-password") as caught:
        keyspace(redis=f"redis://:hunter2@127.0.0.1:{redis.port}").check()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("junk", [b"", b"\xff\xff", codec.encode(PolicyPinned(1, 1.0))])
def test_a_damaged_entry_costs_only_itself_and_is_named(keyspace, caplog, junk):
    def damage(key, field):
        keys.do(lambda client: client.hset(getattr(keys.keys, key), field, junk))

    report_damage.cache_clear()
    store = set_up(keys := keyspace(), *"abcd")
    turns = [spoke(name, turn) for name in "abcd" for turn in (1, 2)]
    store.settle([Settlement(turn) for turn in turns], 1.0)
    store.remember(turns, 0.0)
    for version in (1, 2):
        store.publish(PolicyPublished(version, 1.0), b"weights")
    for name in "ab":
        store.ask(ActionProposed(*spoke(name, 3)[:3]), 9.0, {"ana": 2})
    for name in "cd":
        store.end(name, True, 2.0)
    damage("memory", "1 a"), damage("versions", "2"), damage("questions", "a")
    damage("dialogues", "2 a"), damage("dialogues", "started b"), damage("dialogues", "mark1 d")

    assert list(store.recall()) == turns[1:]
    assert (store.versions(), store.status().policy_version) == ([PolicyPublished(1, 1.0)], 2)
    assert [question.turn.utterance.dialogue for question in store.questions()] == ["b"]
    assert (store.replies("a"), store.dialogue("b").last) == (turns[:1], turns[3])
    assert (store.dialogue("a").turns, store.dialogue("a").last.belief) == (2, turns[0].belief)
    with pytest.raises(NotFound, match="reply 2 of dialogue 'a' is damaged"):
        store.reply("a", 2)
    assert [summary.dialogue for summary in store.finished(0.0, 9)] == ["c"]
    damage("dialogues", "ending c")
    assert [store.end(name, False, 3.0)[:2] for name in "abc"] == [(name, 2) for name in "abc"]
    for name in ("row '1 a'", "version 2", "question of dialogue 'a'", "reply 2 of dialogue 'a'"):
        assert caplog.text.count(f"{name} is damaged") == 1

    counted = store.status()
    assert Repair(keys).put_back(SystemSpoke, list(map(codec.encode, turns))) == 1
    assert (store.replies("a"), store.status()) == (turns[:2], counted)


def test_a_damaged_login_costs_only_itself_and_the_log_mends_a_pin_and_the_budget(keyspace):
    store = set_up(keys := keyspace())
    logins, outbox = Logins(store, ""), Outbox(keys, SimpleNamespace(publish=(log := []).extend))
    ana, bo = (logins.add(Login(name, "teacher")) for name in ("Ana", "Bo"))
    store.publish(PolicyPublished(1, 1.0), b"weights")
    pins.pin(store, 1), budget.top_up(store, 2), outbox.flush()
    for key, field in [("records", "login Ana"), ("records", "budget"), ("weights", 1)]:
        keys.command("HSET", getattr(keys.keys, key), field, b"\xff")
    assert (logins.holder(ana), logins.holder(bo)) == (None, ("Bo", "teacher"))
    assert logins.holder(logins.add(Login("Ana", "tester"))) == ("Ana", "tester")
    assert [Repair(keys).put_back(type(e), [codec.encode(e)]) for e in log * 2] == [
        0,
        1,
        1,
        0,
        0,
        0,
    ]
    assert (store.budget_left(), list(store.weights())) == (7, [(1, b"weights")])


@in_loop
async def test_outcomes_wait_for_the_log_and_share_their_trips(keyspace, monkeypatch):
    monkeypatch.setattr("codriver.storage.redis.outbox.PATIENCE", 60.0)

    async def report(name):
        ending = store.end(name, True, 1.0)
        await outbox.wait_on_loop()
        assert any(ending in trip for trip in trips)

    names, trips = [f"d{number}" for number in range(40)], []
    store = set_up(keys := keyspace(), *names)
    with closing(outbox := Outbox(keys, SimpleNamespace(publish=trips.append))):
        await asyncio.gather(*map(report, names))
    assert sum(map(len, trips)) == 40 and len(trips) < 40
