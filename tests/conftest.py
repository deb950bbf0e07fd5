import os
import secrets
import tarfile
from pathlib import Path

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from hypothesis import HealthCheck, Phase, settings

from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.domain.importer.folder import import_domain
from codriver.errors import Unavailable
from stack.programs import program as find_program
from stack.servers import Kafka, Redis
from tests.support import write_hotels

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# For `make mutants`, which needs only to know whether a test fails.
settings.register_profile("quick", max_examples=15, phases=[Phase.explicit, Phase.generate])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"in CI a skip is a failure: {report.longrepr}"
    return report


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
        pytest.skip("set CODRIVER_DATASETS to a folder with DSTC2 and the PyDial databases")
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


@pytest.fixture(scope="session")
def program():
    def found(name):
        try:
            return find_program(name)
        except Unavailable as error:
            pytest.skip(str(error))

    return found


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """ca.pem signed server.pem, which holds a key and a certificate for loopback.

    plain-ca.pem is the same CA with no key usage, as `openssl req -x509` makes one.
    """
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    full = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    kept = [extension for extension in full.extensions if extension.oid != x509.KeyUsage.oid]
    dates = full.not_valid_before_utc, full.not_valid_after_utc
    plain = x509.CertificateBuilder(
        full.issuer,
        full.subject,
        full.public_key(),
        1,
        *(date.replace(tzinfo=None) for date in dates),
        kept,
    )
    signer = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    pem = plain.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    (folder / "plain-ca.pem").write_bytes(pem)
    issued = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(  # Kafka reads no other form.
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    return folder


def running(kind, folder, certificates):
    try:
        server = kind(folder, certificates / "server.pem")
    except Unavailable as error:
        pytest.skip(str(error))
    server.start()
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, certificates):
    yield from running(Kafka, tmp_path_factory.mktemp("kafka"), certificates)


@pytest.fixture(scope="session")
def redis(tmp_path_factory, certificates):
    yield from running(Redis, tmp_path_factory.mktemp("redis"), certificates)


@pytest.fixture(scope="session")
def deployment(kafka, redis):
    """Makes the settings of a new deployment. All of them share one Kafka and one Redis."""

    def settings(**more):
        prefix = f"t{secrets.token_hex(4)}"
        return {**kafka.settings, **redis.settings, "prefix": prefix, "partitions": 3, **more}

    return settings
