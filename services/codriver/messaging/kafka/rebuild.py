"""What `codriver replay` does to Kafka and Redis, apart from learning."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from codriver.dialogue.events import IN_TRANSIT, DialogueEnded, DomainSet, SystemSpoke
from codriver.errors import BadInput, NotFound
from codriver.messaging import codec
from codriver.messaging.kafka.brokers import LEARNER, Brokers
from codriver.messaging.kafka.bus import KafkaBus
from codriver.messaging.kafka.offsets import StoredOffsets
from codriver.messaging.kafka.redis_catch_up import CatchUp
from codriver.settings import Settings
from codriver.storage import records
from codriver.storage.ports import Store
from codriver.storage.redis.keyspace import PAGE, Keyspace
from codriver.storage.redis.outbox import Outbox
from codriver.storage.redis.repair import REPAIRED, Repair
from codriver.storage.redis.store import RedisStore
from codriver.storage.sorted_log import SortedLog


@contextmanager
def _keyspace(settings: Settings) -> Iterator[Keyspace]:
    with closing(Keyspace(settings)) as keyspace:
        keyspace.check()
        yield keyspace


def holds_system(settings: Settings) -> bool:
    with _keyspace(settings) as keyspace:
        return bool(records.read(RedisStore(keyspace), records.DOMAIN))


def check_empty(settings: Settings) -> None:
    if holds_system(settings):
        raise BadInput(f"--redis: already holds the system '{settings.prefix}'; give an empty one")


@contextmanager
def empty_redis(
    settings: Settings, sorted_log: SortedLog, *, cut_short: bool
) -> Iterator[tuple[Store, str]]:
    """If the log was `cut_short` on purpose, the learner is not to take in the rest of it later."""
    check_empty(settings)
    with _keyspace(settings) as keyspace:
        keyspace.clear()  # What a replay that did not finish has left.
        if settings.kafka and (_seed(brokers := Brokers(settings), sorted_log) or cut_short):
            StoredOffsets(keyspace, LEARNER).save(brokers.ends(SystemSpoke, DialogueEnded))
        yield RedisStore(keyspace), f"Redis at {keyspace.place}"


def repair(settings: Settings, sorted_log: SortedLog | None) -> Counter[str]:
    """Brings Redis up to an exported log and to Kafka's. Returns how many events it lacked."""
    lacked: Counter[str] = Counter()
    with _keyspace(settings) as keyspace, ExitStack() as held:
        if sorted_log is not None:
            _check_same_system(RedisStore(keyspace), sorted_log, settings.prefix)
            for kind in REPAIRED:
                for page in sorted_log.pages(kind, PAGE):
                    lacked[codec.KINDS[kind]] += Repair(keyspace).put_back(kind, page)
        if settings.kafka:
            (brokers := Brokers(settings)).create_topics()
            if sorted_log is not None and _seed(brokers, sorted_log):
                keyspace.command("DEL", keyspace.keys.offsets)  # They were another Kafka's.
            outbox = Outbox(keyspace, held.enter_context(closing(KafkaBus(brokers))))
            catch_up = held.enter_context(closing(CatchUp(brokers, keyspace, outbox)))
            lacked += catch_up.run(whole_log=True)
            outbox.relay_abandoned()
    return +lacked


def _check_same_system(store: Store, sorted_log: SortedLog, prefix: str) -> None:
    """A system that was rebuilt has a domain record of its own, but the log's dialogues."""
    stored = codec.decode_stored(bytes.fromhex(records.read(store, records.DOMAIN)))
    if stored in sorted_log.of_kind(DomainSet):
        return
    for started, _, _ in sorted_log.histories():
        with suppress(NotFound):
            if store.dialogue(started.dialogue).started == started:
                return
    raise BadInput(f"--redis: already holds the system '{prefix}', and this log is another's")


def _seed(brokers: Brokers, sorted_log: SortedLog) -> bool:
    """A new Kafka gets the history too, without the events that ask for a reply."""
    brokers.create_topics()
    if brokers.has_history():
        return False
    with closing(KafkaBus(brokers)) as bus:
        sorted_log.copy_to(bus, without=(*IN_TRANSIT, DomainSet))
        bus.publish(sorted_log.of_kind(DomainSet))  # Last, since it shows that there is a history.
    return True
