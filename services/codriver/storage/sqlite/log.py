"""The log as one table. Its order is that of publishing, and nothing is ever deleted.

The end of the log and the groups' places in it are also kept in memory, so that a consumer that
keeps up neither queries nor decodes. A rollback drops that copy.
"""

from collections.abc import Iterator, Sequence

from codriver.dialogue.events import Event, Kinds
from codriver.messaging import codec
from codriver.storage.damage import all_intact
from codriver.storage.sqlite.database import Database

RECENT = 1_024
INSERT = "INSERT INTO log (kind, event) VALUES (?, ?)"


class EventLog:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._recent: dict[int, Event] = {}
        self._head: int | None = None
        self._cursors: dict[str, int] = {}
        database.on_rollback = self.forget

    def publish(self, events: Sequence[Event]) -> None:
        rows = [(codec.KINDS[type(event)], codec.encode(event)) for event in events]
        with self.database.lock:
            position = self.head()
            if len(rows) == 1:  # It is atomic without a savepoint.
                self.database.run(INSERT, *rows[0])
            else:
                with self.database as sql:
                    sql.executemany(INSERT, rows)
            for event in events:
                self._recent[position := position + 1] = event
                self._recent.pop(position - RECENT, None)
            self._head = position
        self.published(events, position)

    def published(self, events: Sequence[Event], head: int) -> None:
        """For a bus, which tells its subscribers."""

    def forget(self) -> None:
        self._recent, self._head, self._cursors = {}, None, {}

    def head(self) -> int:
        with self.database.lock:
            if self._head is None:
                self._head = self.database.run("SELECT ifnull(max(position), 0) FROM log")[0][0]
            return self._head

    def cursor(self, group: str) -> int:
        with self.database.lock:
            if group not in self._cursors:
                rows = self.database.run("SELECT position FROM cursors WHERE name = ?", group)
                self._cursors[group] = rows[0][0] if rows else 0
            return self._cursors[group]

    def move_cursor(self, group: str, position: int) -> None:
        with self.database.lazily_synced():
            self.database.run("REPLACE INTO cursors VALUES (?, ?)", group, position)
            self._cursors[group] = position

    def read(self, after: int, kinds: Kinds, limit: int) -> tuple[list[Event], int]:
        """Events of these kinds, and the position that has been read up to."""
        events: list[Event] = []
        with self.database.lock:
            if after + 1 in self._recent or after >= self.head():
                while len(events) < limit and (event := self._recent.get(after + 1)):
                    after += 1
                    if type(event) in kinds:
                        events.append(event)
                return events, after
            head = self.head()
            rows = self.database.run(
                f"""SELECT position, event FROM log WHERE position > ? AND position <= ?
                    AND {_is_one_of(kinds)} ORDER BY position LIMIT ?""",
                *(after, head, limit),
            )
        named = ((f"the log's entry {position}", data) for position, data in rows)
        return [*all_intact(named, tuple(kinds))], rows[-1][0] if len(rows) == limit else head

    def everything(self) -> Iterator[Event]:
        position, head = 0, self.head()
        while position < head:
            events, position = self.read(position, codec.KINDS, 1_000)
            yield from events

    def count(self, after: int, kinds: Kinds) -> int:
        query = f"SELECT count(*) FROM log WHERE position > ? AND {_is_one_of(kinds)}"
        return int(self.database.run(query, after)[0][0])


def _is_one_of(kinds: Kinds) -> str:
    if len(kinds) == len(codec.KINDS):  # An entry whose kind is damaged is then read all the same.
        return "true"
    return f"kind IN ({', '.join(repr(codec.KINDS[kind]) for kind in kinds)})"
