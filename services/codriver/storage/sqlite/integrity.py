"""Looks for damage in a database, and changes nothing. Each check gives a cause, or nothing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from google.protobuf.message import DecodeError

from codriver.errors import Unavailable
from codriver.storage.sqlite.database import FORMAT, Damaged, Database
from codriver.storage.sqlite.raw_pages import PAGE
from codriver.storage.sqlite.reader import is_intact_record
from codriver.v1 import events_pb2

WHOLE_UP_TO = 64 * 2**20  # Bytes. A start reads only the working part of a larger database.
NEWEST = 30_000  # Rows of each long table that count as its working part.
SHORT_TABLES = ("cursors", "counters", "questions", "records", "memory", "weights", "notes")
NEWEST_ROWS = (
    "SELECT length(event) FROM log ORDER BY position DESC",
    "SELECT length(event) FROM replies ORDER BY rowid DESC",
    "SELECT turn FROM replies ORDER BY dialogue DESC",
    "SELECT turns FROM dialogues ORDER BY rowid DESC",
    "SELECT id FROM dialogues ORDER BY id DESC",
    "SELECT changed FROM dialogues WHERE changed NOT NULL ORDER BY changed DESC",
    "SELECT ended FROM dialogues WHERE success NOT NULL ORDER BY ended DESC",
    """SELECT (SELECT length(event) FROM replies WHERE dialogue = id AND turn = turns)
       FROM dialogues WHERE ended IS NULL""",
)
#: What each row that holds an event is called, and where it is.
EVENTS = (
    "'the log''s entry ' || position, event FROM log",
    "'the start of the dialogue ' || id, started FROM dialogues",
    "'turn ' || turn || ' of the dialogue ' || dialogue, event FROM replies",
    "'the memory of turn ' || turn || ' of the dialogue ' || dialogue, event FROM memory",
    "'the question of the dialogue ' || dialogue, event FROM questions",
    "'policy version ' || version, event FROM weights",
)


def lacks_pages(path: Path) -> str:
    """Ask this first: SQLite takes such a file for a new one, and deletes its write-ahead log."""
    if not path.exists():
        return "is missing"
    if (size := path.stat().st_size) < PAGE:
        return f"is cut short, to {size} bytes" if size else "is empty"
    return ""


def check_for_start(path: Path) -> str:
    return _check(path, _whole if path.stat().st_size <= WHOLE_UP_TO else _working_part)


def check_whole(path: Path) -> str:
    return _check(path, _whole)


def check_log(path: Path) -> str:
    return _check(path, lambda database: _verdict(database, "quick_check(log)"))


def _check(path: Path, check: Callable[[Database], str]) -> str:
    try:
        with closing(Database(path, read_only=True)) as database:
            return check(database) if database.run("PRAGMA user_version") == [(FORMAT,)] else ""
    except Damaged as error:
        return str(error.__cause__)
    except Unavailable as error:
        if "no such " not in str(error):  # A table or a column.
            raise
        return str(error.__cause__)


def _verdict(database: Database, pragma: str) -> str:
    [(verdict,), *_] = database.run(f"PRAGMA {pragma}")
    return "" if verdict == "ok" else next(x for x in verdict.splitlines() if "***" not in x)


def _whole(database: Database) -> str:
    return _verdict(database, "integrity_check(1)") or _working_part(database)


def _working_part(database: Database) -> str:
    """What turns write to, which is also what a copy of a live file tears."""
    for table in SHORT_TABLES:
        if verdict := _verdict(database, f"quick_check({table})"):
            return verdict
    for rows in NEWEST_ROWS:
        database.run(f"SELECT * FROM ({rows} LIMIT {NEWEST})")
    for name, value in database.run("SELECT * FROM records"):
        if not is_intact_record(name, value):
            return f"the record '{name}' cannot be read"
    bad = """SELECT name FROM counters WHERE typeof(value) != 'integer' UNION SELECT name
             FROM cursors WHERE position > (SELECT ifnull(max(position), 0) FROM log)"""
    return next((f"the count '{name}' is wrong" for (name,) in database.run(bad)), "")


def damaged_rows(path: Path) -> Iterator[str]:
    """Of a database whose pages are intact."""
    with closing(Database(path, read_only=True)) as database:
        for rows in EVENTS:
            with database as sql:
                yield from (name for name, data in sql.execute(f"SELECT {rows}") if _bad(data))


def _bad(event: bytes) -> bool:
    """Many times as quick as decoding it."""
    try:
        return events_pb2.Event.FromString(event).WhichOneof("kind") is None
    except (DecodeError, TypeError):
        return True
