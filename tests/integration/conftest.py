from contextlib import closing

import pytest

from codriver.runtime.embedded.database import Database


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "codriver.db")) as opened:
        yield opened
