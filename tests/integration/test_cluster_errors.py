"""What a team's own Kafka and Redis may be set to, and that each refusal gives its own cause."""

import logging
import re
import secrets
import ssl
import traceback
from contextlib import closing

import pytest
from kafka import errors
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from codriver.dialogue.events import DialogueStarted
from codriver.errors import BadInput, CodriverError, Unavailable
from codriver.messaging.kafka import brokers as brokers_module
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.errors import outages
from codriver.messaging.kafka.history import read_log
from codriver.settings import Settings
from codriver.storage.ports import Settlement
from codriver.storage.redis.membership import Membership
from codriver.storage.redis.outbox import Outbox
from stack.process import free_port
from tests.integration.test_redis import set_up
from tests.redis_faults import client_of, works
from tests.support import eventually, spoke

SECRET = "hunter2"


def refusal(action):
    with pytest.raises(CodriverError) as caught:
        action()
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.fixture
def secure(kafka, certificates):
    def new(**changes):
        tls = {"kafka": f"127.0.0.1:{kafka.tls_port}", "kafka_ca": certificates / "ca.pem"}
        return Brokers(
            Settings(**kafka.settings | tls | {"kafka_mechanism": "SCRAM-SHA-512"} | changes)
        )

    return new


def test_each_failure_to_connect_to_kafka_has_its_cause(kafka, secure, certificates, monkeypatch):
    def says(cause, **wrong):
        """The client tries for all the time that it has, so it gets only as much as it needs."""
        for doublings in range(8):
            monkeypatch.setattr(brokers_module, "TIMEOUT_MS", 250 << doublings)
            if re.search(cause, said := refusal(secure(**wrong).admin)):
                return
        pytest.fail(said)

    says("ECONNREFUSED; check that a broker listens", kafka=f"127.0.0.1:{free_port()}")
    says("certificate verify failed", kafka_ca=certificates / "other-ca.pem")
    says("not valid for 'localhost'", kafka=f"localhost:{kafka.tls_port}")
    says("check that this port speaks TLS", kafka=kafka.settings["kafka"])
    says("check --kafka-tls", kafka_ca=None)
    # The broker hangs up on these, which on a busy machine may be all that the client sees.
    says("(UnsupportedSaslMechanism|disconnected).*--kafka-mechanism", kafka_mechanism="PLAIN")
    says("(invalid credentials|disconnected).*--kafka-password", kafka_password=SECRET)
    says("needs --kafka-user", kafka_user=None, kafka_password=None)


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        (errors.UnsupportedSaslMechanismError, "check --kafka-mechanism"),
        (errors.SaslAuthenticationFailedError, "check --kafka-user and --kafka-password"),
        (errors.KafkaConnectionError, "check --kafka-tls"),
    ],
)
def test_a_last_attempt_that_is_cut_short_does_not_hide_the_cause(cause, advice):
    def connect():
        with outages():
            for failure in (cause("the reason"), errors.RequestTimedOutError()):
                logging.getLogger("kafka.net.manager").warning("failed: %s", failure)
            raise errors.KafkaTimeoutError

    assert f"the reason; {advice}" in refusal(connect)


def test_a_kafka_user_is_told_what_its_acls_lack(brokers, secure, caplog):
    def allow(*operations):
        prefixed = ACLResourcePatternType.PREFIXED
        topics = ResourcePattern(ResourceType.TOPIC, brokers.prefix, prefixed)
        allowed = ACLPermissionType.ALLOW
        admin.create_acls([ACL(f"User:{user}", "*", what, allowed, topics) for what in operations])

    user = secrets.token_hex(4)
    with closing(brokers.admin()) as admin:
        login = UserScramCredentialUpsertion(user, ScramMechanism.SCRAM_SHA_512, SECRET)
        admin.alter_user_scram_credentials([login])
        limited = secure(kafka_user=user, kafka_password=SECRET, prefix=brokers.prefix)
        eventually(lambda: "may not create the topic" in refusal(limited.create_topics))
        allow(ACLOperation.READ)
        eventually(lambda: brokers.topic(DialogueStarted) in topics_of(limited))
    limited.create_topics()
    assert "a power cut can lose turns: [Error 29] TopicAuthorizationFailed" in caplog.text
    with closing(KafkaBus(limited)) as bus:
        denied = refusal(lambda: bus.publish([DialogueStarted("d", 1.0, "")]))
        assert "TopicAuthorizationFailed" in denied and "check the ACLs" in denied
        subscription = bus.subscribe("tracker", [DialogueStarted])
        assert "GroupAuthorizationFailed" in refusal(
            lambda: eventually(lambda: subscription.poll(1, 1))
        )


def topics_of(brokers):
    with closing(brokers.admin()) as admin:
        return admin.list_topics()


def test_a_plain_ca_is_trusted_under_the_flags_of_python_3_13(
    brokers, secure, redis, keyspace, certificates, monkeypatch
):
    def as_in_3_13(*arguments, create=ssl.create_default_context, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    plain = certificates / "plain-ca.pem"
    keyspace(redis=f"rediss://127.0.0.1:{redis.tls_port}", redis_ca=plain).check()
    assert list(read_log(secure(kafka_ca=plain, prefix=brokers.prefix), 0)) == []


def test_each_failure_to_use_redis_has_its_cause(redis, keyspace, certificates):
    def says(**wrong):
        return refusal(lambda: keyspace(**wrong).check())

    tls, ca = f"rediss://127.0.0.1:{redis.tls_port}", certificates / "ca.pem"
    assert "Connection refused" in says(redis=f"redis://:{SECRET}@127.0.0.1:{free_port()}")
    assert "certificate verify failed" in says(redis=tls, redis_ca=certificates / "other-ca.pem")
    assert "not valid for 'localhost'" in says(
        redis=f"rediss://localhost:{redis.tls_port}", redis_ca=ca
    )
    assert "rediss://" in says(redis=f"127.0.0.1:{redis.tls_port}")
    assert "invalid username-password pair" in says(redis_password=SECRET)
    assert "check --redis-password" in says(redis_password=None)
    for password in (f"1/{SECRET}", f"{SECRET}#x", f"{SECRET}?x", f"[{SECRET}]"):
        assert "percent-encoded" in says(redis=f"redis://:{password}@127.0.0.1:{redis.port}")


@pytest.mark.parametrize(
    ("fault", "cure", "cause"),
    [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "used memory > 'maxmemory'"),
        ("REPLICAOF 127.0.0.1 {}", "REPLICAOF NO ONE", "read only replica"),
        (
            "CONFIG SET min-replicas-to-write 1",
            "CONFIG SET min-replicas-to-write 0",
            "good replicas",
        ),
    ],
)
def test_a_redis_that_stops_taking_writes_says_why(redis, keyspace, fault, cure, cause):
    store, started = set_up(keyspace()), DialogueStarted("d", 1.0, "")
    with client_of(redis) as client:
        client.execute_command(*fault.format(free_port()).split())
        try:
            with pytest.raises(Unavailable, match=cause):
                store.open(started, 9)
        finally:
            client.execute_command(*cure.split())
    eventually(lambda: works(lambda: store.open(started, 9)))
    assert store.live(9) == ["d"]


def test_a_redis_user_needs_nothing_dangerous_and_only_its_own_keys(redis, keyspace, kafka_bus):
    user = secrets.token_hex(4)
    with client_of(redis) as client:
        client.execute_command(
            "ACL", "SETUSER", user, "on", f">{SECRET}", f"~{user}:*", "+@all", "-@dangerous"
        )
    settings = {"redis": f"redis://{user}@127.0.0.1:{redis.port}", "redis_password": SECRET}
    (keys := keyspace(**settings, prefix=user)).check()
    store, reply = set_up(keys, "d"), spoke(teacher="t")
    assert store.settle([Settlement(reply, spoke())], 2.0) == [reply]
    assert Membership(keys, "learner").lead() and store.status().budget_spent == 1
    Outbox(keys, kafka_bus).relay_abandoned(0.0)
    keys.follow_address()
    keys.clear()
    with pytest.raises(BadInput, match=r"no permissions to access.*this --prefix's keys") as caught:
        keyspace(**settings, prefix="other").check()
    assert "password" not in str(caught.value)
