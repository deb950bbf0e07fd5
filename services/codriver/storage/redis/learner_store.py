"""The learner's part of the store in Redis: its replay memory, versions and notes."""

from collections.abc import Iterator, Mapping, Sequence

from codriver.dialogue.events import PolicyPublished
from codriver.messaging.codec import encode
from codriver.storage import damage, ports
from codriver.storage.ports import MemoryEvent
from codriver.storage.redis.keyspace import PAGE, Arguments, Keyspace, pairs


class RedisLearnerStore:
    def __init__(self, keyspace: Keyspace, replica: str) -> None:
        """With a `replica`, it can be written to only while that one leads."""
        self._run, self._command, self._hash = keyspace.run, keyspace.command, keyspace.hash
        self._keys, self._replica = keyspace.keys, replica

    def remember(self, events: Sequence[MemoryEvent], horizon: float) -> None:
        arguments: Arguments = []
        for event in events:
            time, dialogue, turn, lesson = ports.place_in_memory(event)
            arguments += [f"{turn} {dialogue}", time, int(lesson), event.revision, encode(event)]
        self._run("remember", self._replica, horizon, *arguments)

    def recall(self) -> Iterator[MemoryEvent]:
        cursor, stored = None, {}
        while cursor != b"0":
            cursor, page = self._command("HSCAN", self._keys.memory, cursor or 0, "COUNT", PAGE)
            for key, data in pairs(page):
                stored[f"the replay memory's row '{key.decode(errors='replace')}'"] = data
        events = damage.all_intact(stored.items(), MemoryEvent)
        return iter(sorted(events, key=ports.place_in_memory))

    def publish(self, published: PolicyPublished, weights: bytes) -> None:
        version, outdated = published.version, ports.outdated(self._kept(), published.version)
        self._run("publish", self._replica, version, encode(published), weights, *outdated)

    def versions(self) -> list[PolicyPublished]:
        stored = self._hash(self._keys.versions).items()
        named = ((f"policy version {version}", data) for version, data in stored)
        return sorted(damage.all_intact(named, PolicyPublished), reverse=True)

    def weights(self, above: int = 0, up_to: int = 2**62) -> Iterator[tuple[int, bytes]]:
        for version in sorted((v for v in self._kept() if above < v <= up_to), reverse=True):
            if data := self._command("HGET", self._keys.weights, version):
                yield version, data

    def save_notes(self, notes: Mapping[str, bytes]) -> None:
        self._run("save_notes", self._replica, *(part for note in notes.items() for part in note))

    def notes(self) -> dict[str, bytes]:
        return self._hash(self._keys.notes)

    def _kept(self) -> list[int]:
        names = self._command("HKEYS", self._keys.weights)
        return [int(version) for version in names if version.isdigit()]
