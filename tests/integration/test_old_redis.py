"""A Redis that is older than the log is brought up to date before it is used."""

import secrets
import time
from contextlib import ExitStack, closing
from functools import partial
from math import nan

import pytest
from kafka.errors import KafkaTimeoutError

from codriver import limits
from codriver.dialogue.events import (
    ActionProposed,
    BudgetSet,
    DialogueEnded,
    DialogueStarted,
    DomainSet,
    PolicyPublished,
    SystemSpoke,
)
from codriver.errors import BadInput, NotFound, Unavailable
from codriver.messaging.kafka import rebuild
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.history import read_log
from codriver.messaging.kafka.offsets import Resumption, StoredOffsets
from codriver.messaging.kafka.redis_catch_up import CatchUp
from codriver.serving.workers import Worker
from codriver.settings import Settings
from codriver.storage import budget, pins, records
from codriver.storage.logins import Login, Logins
from codriver.storage.ports import Settlement
from codriver.storage.redis import outbox as outbox_module
from codriver.storage.redis.keyspace import Keyspace
from codriver.storage.redis.membership import Membership
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.store import RedisStore
from codriver.storage.sorted_log import SortedLog
from tests.redis_faults import TimeMachine, client_of
from tests.support import eventually, spoke


class Process:
    """What each service has. It carries its outbox only when it must, or when a test says so."""

    def __init__(self, settings, *, checked=True):
        self._held = held = ExitStack()
        self.brokers = Brokers(settings)
        self.keyspace = held.enter_context(closing(Keyspace(settings)))
        self.membership = Membership(self.keyspace, "learner")
        resumption = Resumption(self.keyspace, self.membership.replica, 20.0)
        self.bus = held.enter_context(closing(KafkaBus(self.brokers, resumption)))
        self.outbox = held.enter_context(closing(Outbox(self.keyspace, self.bus)))
        self.store = RedisStore(self.keyspace, outbox=self.outbox)
        self.logins = Logins(self.store, "owner")
        records.bind_domain(self.store, DomainSet("default", (), (), "", time.time()))
        self.catch_up = held.enter_context(
            closing(CatchUp(self.brokers, self.keyspace, self.outbox))
        )
        if checked:
            self.lacked = self.catch_up.run()
            worker = Worker("check", partial(self.catch_up.step, routinely=False))
            worker.start()
            held.callback(worker.join, 60)
            held.callback(worker.stop)

    def talk(self, dialogue, turn=1, **fields):
        now = time.time()
        self.store.open(DialogueStarted(dialogue, now, "Hello", dialogue.startswith("sim")), 99)
        reply = spoke(dialogue, turn, now, now + 60, **fields)
        [settled] = self.store.settle([Settlement(reply, reply._replace(teacher=""))], now)
        return settled

    def publish(self, *versions):
        for version in versions:
            self.store.publish(PolicyPublished(version, 1.0, trusted=True), b"weights %d" % version)

    def close(self):
        self._held.close()


@pytest.fixture
def machine(program, tmp_path, closer):
    program("redis-server")
    return closer(TimeMachine(tmp_path))


@pytest.fixture
def process(kafka, machine, closer, monkeypatch):
    monkeypatch.setattr("codriver.storage.redis.stale_guard.PATIENCE", 60.0)
    monkeypatch.setattr(outbox_module, "PATIENCE", 60.0)
    prefix = f"t{secrets.token_hex(4)}"
    settings = Settings(**kafka.settings, **machine.settings, prefix=prefix, partitions=2)
    Brokers(settings).create_topics()
    return lambda **options: closer(Process(settings, **options))


def state(store, *dialogues):
    status = store.status()
    return status, [(store.dialogue(name), store.replies(name)) for name in dialogues]


def have_a_past(writer, machine):
    """Returns the keys of a login that is revoked and of one that is not."""
    store = writer.store
    budget.set_budget(store, 10)
    keys = [writer.logins.add(Login(name, "teacher")) for name in ("Ana", "Bo")]
    writer.publish(1, 2)
    pins.pin(store, 1)
    undone = writer.talk("old", teacher="t", advice="offer")
    writer.talk("judged")
    store.end("judged", False, time.time())
    store.ask(ActionProposed(*spoke("old", 2)[:3]), time.time() + 60, {"Ana": 1})
    writer.outbox.flush()
    machine.remember()

    writer.talk("old", 2, teacher="t", text="the first reply")
    store.revise(undone, undone._replace(teacher="", advice="", revision=1), time.time())
    for name in ("sim-0", "sim-1"):
        writer.talk(name, teacher="t")
    store.end("sim-0", True, time.time())
    store.end("judged", True, time.time())
    writer.publish(3, 4, 5)
    pins.pin(store, 4)
    budget.top_up(store, 7)
    writer.logins.revoke("Ana")
    return keys


@pytest.mark.parametrize(
    ("going_back", "reader"),
    [
        pytest.param("restart_from_an_older_file", "restarted", marks=pytest.mark.slow),
        ("restart_from_an_older_file", "idle"),
        pytest.param("fail_over_and_demote", "writer", marks=pytest.mark.slow),
        ("fail_over_and_leave_the_old_primary", "idle"),
        ("go_back_under_open_connections", "writer"),
    ],
)
def test_the_first_request_already_finds_all_that_was_acknowledged(
    process, machine, going_back, reader
):
    writer = process()
    other = process() if reader == "idle" else writer
    revoked, kept = have_a_past(writer, machine)
    dialogues = ("old", "judged", "sim-0", "sim-1")
    before = state(writer.store, *dialogues)
    other.membership.heartbeat(working=True)
    if reader == "restarted":
        writer.close()
    getattr(machine, going_back)()
    if reader == "restarted":
        other = process()
    elif going_back == "fail_over_and_leave_the_old_primary":
        other.keyspace.follow_address()

    store = other.store
    assert (other.logins.holder(revoked), other.logins.holder(kept)) == (None, ("Bo", "teacher"))
    assert state(store, *dialogues) == before
    assert (before[0].budget_spent, before[0].budget_left, before[0].success) == (3, 14, 1.0)
    assert other.talk("old", 2, text="a second reply").text == "the first reply"
    assert (records.pinned(store), next(store.weights())) == (4, (4, b"weights 4"))
    assert (store.questions(), store.take_numbers("sim", 1)) == ([], range(2, 3))
    assert store.versions()[0].version == 5
    with pytest.raises(NotFound, match="version 5 is not kept"):
        pins.pin(store, 5)
    other.publish(6)
    assert [published.version for published in store.versions()] == [6, 4, 2, 1]
    with client_of(machine.primary) as primary:
        assert primary.hexists(other.keyspace.keys.weights, 6)


def test_what_is_still_in_the_outbox_is_not_lost_with_it(process, machine):
    writer = process()
    budget.set_budget(writer.store, 10)
    machine.remember()
    reply = writer.talk("d", teacher="t")
    ending = writer.store.end("d", True, time.time())
    assert not [e for _, e in read_log(writer.brokers, 0) if isinstance(e, SystemSpoke)]
    machine.restart_from_an_older_file()
    assert writer.store.dialogue("d")[1:3] == (reply, ending)
    assert writer.store.budget_left() == 9


def test_a_change_is_not_acknowledged_until_kafka_has_it(process, monkeypatch):
    def down(events):
        raise Unavailable("no broker")

    writer = process()
    key = writer.logins.add(Login("Ana", "teacher"))
    [login] = writer.logins.ids().values()
    with monkeypatch.context() as patch:
        patch.setattr(writer.bus, "publish", down)
        for _ in range(2):
            with pytest.raises(Unavailable, match=r"not yet safe in the log.*no broker"):
                writer.logins.revoke("Ana", login)
        assert writer.logins.holder(key) is None
    writer.logins.revoke("Ana", login)
    assert [e.name for _, e in read_log(writer.brokers, 0) if hasattr(e, "login")] == ["Ana"]


def test_while_the_log_cannot_be_read_an_older_redis_is_not_used(process, machine, monkeypatch):
    def down(*arguments):
        raise KafkaTimeoutError("no broker")

    writer = process()
    revoked, _ = have_a_past(writer, machine)
    with monkeypatch.context() as patch:
        patch.setattr(writer.catch_up._consumer, "end_offsets", down)
        machine.restart_from_an_older_file()
        with pytest.raises(Unavailable, match="cannot be compared with the log"):
            writer.logins.holder(revoked)
    eventually(lambda: writer.keyspace.guard.is_verified)
    assert writer.logins.holder(revoked) is None


def test_a_healthy_redis_raises_no_alarm_whatever_it_has_dropped(process, machine, monkeypatch):
    monkeypatch.setattr(limits, "FINISHED_DIALOGUES", 2)
    monkeypatch.setattr(limits, "EVICTED_DIALOGUES", 1)
    writer = process(checked=False)
    have_a_past(writer, machine)
    writer.logins.add(Login("Ana", "teacher"))
    for name in "abc":
        writer.talk(name, teacher="t")
        writer.store.end(name, True, time.time())
    with monkeypatch.context() as patch:  # A replica whose clock is behind has the last word.
        patch.setattr(time, "time", lambda: 1.0)
        budget.top_up(writer.store, 1)
        pins.pin(writer.store, 0)
    before = state(writer.store, "old"), writer.logins.ids()
    assert writer.catch_up.run() == writer.catch_up.run(whole_log=True) == {}
    assert (state(writer.store, "old"), writer.logins.ids()) == before
    assert len([e for _, e in read_log(writer.brokers, 0) if isinstance(e, BudgetSet)]) == 3


def test_a_redis_that_has_never_been_compared_is_brought_up_to_date_too(process, machine):
    writer = process(checked=False)
    have_a_past(writer, machine)
    before = state(writer.store, "old", "sim-1")
    writer.bus.publish([spoke("x", 2**31), DialogueEnded("y", 1, nan, True)])
    writer.close()
    machine.restart_from_an_older_file()
    assert state((later := process()).store, "old", "sim-1") == before
    assert later.lacked["system_spoke"] == 4


@pytest.mark.parametrize("lost", ["cd", "abcd"])
def test_the_learner_is_given_again_what_its_memory_has_lost(process, machine, lost):
    def take(count):
        taken = []
        while len(taken) < count:
            taken += eventually(partial(subscription.poll, 0.1, 9))
            subscription._last_upkeep = 0.0
            subscription.commit()
        return {event.utterance.dialogue for event in taken}

    learner = process()
    if lost == "abcd":  # Redis goes back to when it had a turn, and the learner had not begun.
        learner.talk("a")
        learner.outbox.flush()
        learner.catch_up.run()
        machine.remember()
    term, subscription = learner.membership.lead(), learner.bus.subscribe("learner", [SystemSpoke])
    for name in "abcd":
        if (name, lost) != ("a", "abcd"):
            learner.talk(name)
            learner.outbox.flush()
        assert take(1) == {name}
        if (name, lost) == ("b", "cd"):
            machine.remember()
    machine.restart_from_an_older_file()
    with pytest.raises(Unavailable, match="no longer the learner"):
        RedisStore(learner.keyspace, learner.membership.replica).save_notes({})
    assert learner.membership.lead() not in ("", term)
    subscription.close()
    subscription = learner.bus.subscribe("learner", [SystemSpoke])
    assert take(len(lost)) == {*lost}


def test_a_kafka_that_has_lost_events_is_reported_and_compared_from_where_it_ends(process, caplog):
    writer = process()
    ahead = dict.fromkeys(writer.brokers.partitions(writer.catch_up._consumer, SystemSpoke), 20)
    for reader in ("redis", "learner"):
        StoredOffsets(writer.keyspace, reader).save(ahead)
    later = process()
    assert "Kafka has lost at least 40 events" in caplog.text
    assert {StoredOffsets(later.keyspace, "redis").read()[at] for at in ahead} == {0}
    assert StoredOffsets(later.keyspace, "learner").read() == {}


def test_an_exported_log_repairs_only_its_own_system(process, machine, closer):
    writer = process()
    revoked, _ = have_a_past(writer, machine)
    before, sorted_log = state(writer.store, "old"), closer(SortedLog(read_log(writer.brokers, 0)))
    writer.close()
    machine.restart_from_an_older_file()
    settings = Settings(**machine.settings, prefix=writer.brokers.prefix)
    others = closer(SortedLog([(0, DialogueStarted("old", 1.0, "Hello"))]))
    with pytest.raises(BadInput, match="this log is another's"):
        rebuild.repair(settings, others)
    assert rebuild.repair(settings, sorted_log)["login_revoked"] == 1
    store = RedisStore(closer(Keyspace(settings)))
    assert (state(store, "old"), Logins(store, "").holder(revoked)) == (before, None)
