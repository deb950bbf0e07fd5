import sqlite3
from contextlib import closing

import pytest

from codriver.errors import BadInput
from codriver.storage.sqlite.database import Database


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "has format 3"),
        ("PRAGMA user_version = 1", "has format 1; `codriver export` its log"),
        ("PRAGMA application_id = 1", "not a codriver"),
    ],
)
def test_another_format_is_refused_and_left_alone(database, statement, message):
    database.close()
    with closing(sqlite3.connect(database.path)) as other:
        other.execute(statement)
    before = database.path.read_bytes()
    with pytest.raises(BadInput, match=message):
        Database(database.path)
    assert database.path.read_bytes() == before
