"""Checks the log and the store against what callers were told.

It reads Kafka and Redis with their own clients, and uses none of codriver's code but the protos.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import redis
from kafka import KafkaConsumer, TopicPartition

from codriver.v1.events_pb2 import Event

MEMORY = 20_000


class Audit(NamedTuple):
    problems: list[str]
    turns: int
    repeats: int  # Entries that delivery "at least once" put in the log again.
    paid: int


def topic(settings: Mapping[str, Any], kind: str) -> list[Any]:
    consumer = KafkaConsumer(
        bootstrap_servers=settings["kafka"],
        security_protocol="SASL_PLAINTEXT",
        sasl_mechanism="PLAIN",
        sasl_plain_username=settings["kafka_user"],
        sasl_plain_password=settings["kafka_password"],
        auto_offset_reset="earliest",
    )
    with closing(consumer):
        name, found = f"{settings['prefix']}.{kind}", []
        partitions = [TopicPartition(name, at) for at in consumer.partitions_for_topic(name)]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        while any(consumer.position(partition) < ends[partition] for partition in partitions):
            for records in consumer.poll(1_000, 5_000).values():
                found += [getattr(Event.FromString(record.value), kind) for record in records]
    return found


def audit(
    settings: Mapping[str, Any],
    replies: Mapping[tuple[str, int], str],
    outcomes: Mapping[str, bool],
) -> Audit:
    spoken, logged = topic(settings, "system_spoke"), {}
    problems: list[str] = []

    def expect(problem: str, cases: list[Any]) -> None:
        problems.extend([f"{len(cases)} {problem}, such as {cases[0]}"] if cases else [])

    firsts: dict[tuple[str, int, int], Any] = {}
    differing = []
    for reply in sorted(spoken, key=lambda reply: reply.revision):
        logged[key := (reply.utterance.dialogue, reply.utterance.turn)] = reply
        if firsts.setdefault((*key, reply.revision), reply) != reply:
            differing.append(reply)
    expect("turns have two different replies", [r.utterance.dialogue for r in differing])
    expect("answered turns are not in the log", [key for key in replies if key not in logged])
    untrue = [key for key in replies if key in logged and logged[key].text != replies[key]]
    expect("answered turns are logged with another reply", untrue)
    expect("turns follow a gap", [(d, n) for d, n in logged if n > 1 and (d, n - 1) not in logged])

    endings = defaultdict(list)
    for ending in topic(settings, "dialogue_ended"):
        known = ending.success if ending.HasField("success") else None
        endings[ending.dialogue].append((ending.revision, known))
    lost = [name for name in outcomes if max(endings[name], default=(0, None))[1] != outcomes[name]]
    expect("reported outcomes are not in the log", lost)

    host, port = settings["redis"].split(":")
    client: Any = redis.Redis(host, int(port), password=settings["redis_password"])
    with closing(client):
        spent = int(client.hget(f"{settings['prefix']}:counters", "spent") or 0)
        total = int(client.hget(f"{settings['prefix']}:records", "budget").split()[0])
        stored = [Event.FromString(data) for data in client.hvals(f"{settings['prefix']}:memory")]

    paid = sum(bool(reply.teacher) for reply in logged.values())
    granted = max(budget.total for budget in topic(settings, "budget_set"))
    if not paid == spent <= total == granted:
        problems.append(f"the log pays {paid} of {granted} turns, and Redis {spent} of {total}")

    turns = [event.system_spoke.utterance for event in stored if event.HasField("system_spoke")]
    remembered = {(utterance.dialogue, utterance.turn) for utterance in turns}
    newest = sorted(logged, key=lambda key: logged[key].utterance.time)[-MEMORY:]
    wanted = {*newest, *(key for key, reply in logged.items() if reply.advice)}
    expect("transitions are doubled", [None] * (len(turns) - len(remembered)))
    expect("transitions are not in the replay memory", sorted(wanted - remembered))
    expect("transitions should not be in the replay memory", sorted(remembered - wanted))
    return Audit(problems, len(logged), len(spoken) - len(firsts), paid)
