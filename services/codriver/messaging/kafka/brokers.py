"""One deployment's topics in Kafka, and the clients that reach them."""

import logging
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource

from codriver.dialogue.events import IN_TRANSIT, SYSTEM_WIDE, DomainSet, Event
from codriver.errors import BadInput
from codriver.messaging import codec
from codriver.messaging.kafka.errors import outages
from codriver.serving.tls import client_context
from codriver.settings import Settings

log = logging.getLogger(__name__)
TIMEOUT = 5.0
TIMEOUT_MS = int(TIMEOUT * 1000)
METADATA_AGE_MS = 10_000  # So that added partitions are found soon.
DELIVERY = 20.0  # Seconds for which the producer keeps trying to deliver an event.
CLOCKS = 60.0  # Seconds by which a record's timestamp may be before its event's time.
LEARNER, TURN_PATH = "learner", {"tracker", "policy", "teacher"}  # Services, and their groups.
REPLICAS = 3
FLUSH = "flush.messages"


class Brokers:
    def __init__(self, settings: Settings) -> None:
        assert settings.kafka is not None
        self.prefix, self._place = settings.prefix, settings.kafka
        self._partitions = settings.partitions
        if bool(settings.kafka_user) != bool(settings.kafka_password):
            raise BadInput("--kafka-user and --kafka-password: give both, or neither")
        tls = settings.kafka_tls or settings.kafka_ca is not None
        transport = "SSL" if tls else "PLAINTEXT"
        self._shared: dict[str, Any] = {
            "bootstrap_servers": [address.strip() for address in settings.kafka.split(",")],
            "client_id": f"codriver-{settings.prefix}",
            "security_protocol": f"SASL_{transport}" if settings.kafka_user else transport,
            "ssl_context": client_context(settings.kafka_ca) if tls else None,
            "sasl_mechanism": settings.kafka_mechanism if settings.kafka_user else None,
            "sasl_plain_username": settings.kafka_user,
            "sasl_plain_password": settings.kafka_password,
            "bootstrap_timeout_ms": TIMEOUT_MS,
            "reconnect_backoff_max_ms": 500,  # By default it grows to 30 s.
            "metadata_max_age_ms": METADATA_AGE_MS,
        }

    def topic(self, kind: type[Event]) -> str:
        return f"{self.prefix}.{codec.KINDS[kind]}"

    def admin(self) -> Any:
        return self._client(KafkaAdminClient, request_timeout_ms=TIMEOUT_MS)

    def producer(self) -> Any:
        return self._client(
            KafkaProducer,
            acks="all",
            # Every consumer copes with repeats and any order, so sequence numbers would add only
            # a state in which the producer can fail for good.
            enable_idempotence=False,
            request_timeout_ms=TIMEOUT_MS,
            delivery_timeout_ms=int(DELIVERY * 1000),
            max_block_ms=TIMEOUT_MS,
            batch_size=262_144,
            max_in_flight_requests_per_connection=1,  # What comes meanwhile shares the next.
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )

    def reader(self) -> Any:
        """For what is there already. A fetch that waited for more would hold up the next."""
        return self.consumer(fetch_max_wait_ms=0)

    def consumer(self, group: str | None = None, **more: int) -> Any:
        if group == LEARNER:  # No caller waits for it, so it takes larger, cheaper batches.
            more |= {"fetch_min_bytes": 262_144, "fetch_max_wait_ms": 50}
        return self._client(
            KafkaConsumer,
            group_id=group and f"{self.prefix}.{group}",
            enable_auto_commit=False,
            auto_offset_reset="latest" if group in TURN_PATH else "earliest",
            session_timeout_ms=6_000,  # The least that a broker allows by default.
            heartbeat_interval_ms=500,  # Also how soon a member hears of a rebalance.
            max_poll_interval_ms=60_000,
            request_timeout_ms=2 * TIMEOUT_MS,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            **more,
        )

    def _client(self, kind: Any, **more: Any) -> Any:
        with outages(f"--kafka: cannot connect to {self._place}"):
            return kind(**self._shared, **more)

    def create_topics(self) -> None:
        """Whatever its owner has set on a topic that exists is left as it is."""
        with closing(self.admin()) as admin, outages():
            existing = set(admin.list_topics())
            replicas = min(REPLICAS, len(admin.describe_cluster()["brokers"]))
            configs = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
            for kind in codec.KINDS:
                if (topic := self.topic(kind)) in existing:
                    continue
                shape: dict[str, Any] = {
                    "num_partitions": 1 if kind in SYSTEM_WIDE else self._partitions,
                    "replication_factor": replicas,
                    "configs": configs | {"min.insync.replicas": str(max(1, replicas - 1))},
                }
                if replicas == 1 and kind not in IN_TRANSIT:
                    shape["configs"][FLUSH] = "1"
                try:
                    admin.create_topics({topic: shape})
                except errors.TopicAlreadyExistsError:
                    log.debug("another replica has just made %s", topic)
                except errors.TopicAuthorizationFailedError as error:
                    raise BadInput(f"--kafka-user: may not create the topic {topic}") from error
            kept = {self.topic(kind) for kind in codec.KINDS if kind not in IN_TRANSIT}
            _flush_lone_topics(admin, sorted(kept & existing))

    def partitions(self, consumer: Any, *kinds: type[Event]) -> list[TopicPartition]:
        with outages():
            found = {
                topic: consumer.partitions_for_topic(topic) for topic in map(self.topic, kinds)
            }
        return [TopicPartition(topic, at) for topic in found for at in sorted(found[topic])]

    def ends(self, *kinds: type[Event]) -> dict[TopicPartition, int]:
        with closing(self.reader()) as reader, outages():
            partitions = self.partitions(reader, *kinds)
            return reader.end_offsets(partitions) if partitions else {}

    def has_history(self) -> bool:
        return any(self.ends(DomainSet).values())


def offsets_at(
    consumer: Any, ends: Mapping[TopicPartition, int], time: float
) -> dict[TopicPartition, int]:
    """Of each partition's first record from then on, or else its end."""
    found = consumer.offsets_for_times(dict.fromkeys(ends, max(0, int(time * 1000))), TIMEOUT_MS)
    return {at: found[at].offset if found.get(at) else end for at, end in ends.items()}


def _flush_lone_topics(admin: Any, topics: list[str]) -> None:
    """Kafka relies on replicas, not on the disk. With none, a power cut loses what it has taken."""
    lone = [
        ConfigResource("topic", topic["name"], {FLUSH: "1"})
        for topic in (admin.describe_topics(topics) if topics else ())
        if any(len(partition["replica_nodes"]) == 1 for partition in topic["partitions"])
    ]
    if not lone:
        return
    configs = admin.describe_configs(lone)["topic"]  # Only those that somebody has set.
    if unset := [topic for topic in lone if FLUSH not in configs[topic.name]]:
        results = admin.alter_configs(unset, raise_on_unknown=False)["topic"]
        if refused := {topic: result for topic, result in results.items() if result != "OK"}:
            log.warning(
                "cannot check or set %s=1 on %s, without which a power cut can lose turns: %s",
                *(FLUSH, ", ".join(refused), min(refused.values())),
            )
