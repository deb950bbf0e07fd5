import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from codriver.dialogue.domain import load_domain
from codriver.dialogue.task import make_task
from codriver.importer.folder import import_domain
from tests.support import write_hotels

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("CODRIVER_") and name != "CODRIVER_DATASETS":
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def restaurants():
    return make_task(load_domain())


@pytest.fixture(scope="session")
def paper():
    return make_task(load_domain(), "paper")


@pytest.fixture(scope="session")
def hotels_folder(tmp_path_factory):
    return write_hotels(tmp_path_factory.mktemp("hotels"))


@pytest.fixture(scope="session")
def hotels(hotels_folder):
    return make_task(load_domain(hotels_folder))


@pytest.fixture(scope="session")
def datasets():
    folder = Path(os.environ.get("CODRIVER_DATASETS", "unset"))
    if not (folder / "dstc2-train-dev.tar.xz").is_file():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set CODRIVER_DATASETS to a folder with DSTC2 and the PyDial databases")
    return folder.absolute()


@pytest.fixture(scope="session")
def dstc2(datasets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    with tarfile.open(datasets / "dstc2-train-dev.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dstc2"


@pytest.fixture(scope="session")
def real_domain(datasets, tmp_path_factory):
    def imported(city):
        out, stem = tmp_path_factory.mktemp(city), f"{datasets}/domains/{city}Restaurants"
        import_domain(Path(f"{stem}-dbase.db"), Path(f"{stem}-rules.json"), out)
        return out

    return imported
