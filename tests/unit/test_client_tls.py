"""Which servers' certificates codriver trusts."""

import ssl
import subprocess

import pytest

from codriver.client import Client
from codriver.errors import BadInput, Unavailable
from codriver.serving.tls import client_context
from tests.front_ends import outside_service
from tests.outside_apis import CHOICE, KEY, choose, completion


@pytest.fixture(scope="module")
def plain_ca(tmp_path_factory):
    """A CA with no key usage, and a server's context that it has signed for."""
    folder = tmp_path_factory.mktemp("plain-ca")
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for rest in (
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1",
    ):
        subprocess.run(f"{new} {rest}".split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return folder / "ca.pem", context


def test_a_plain_ca_is_trusted_under_the_flags_of_python_3_13(plain_ca, monkeypatch):
    def as_in_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    authority, context = plain_ca
    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    with outside_service(context) as service:
        service.answer = lambda _: (200, {"turns": 1, "success": None, "dialogue_id": "d"})
        with Client(service.url, KEY, ca=str(authority)) as client:
            assert client.end_session("rasa", "s", None).turns == 1
        service.answer = lambda _: completion(CHOICE)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        assert choose(service.url) == ["offer"]


def test_a_certificate_that_is_not_trusted_is_refused_with_the_cause(plain_ca):
    cause = "certificate verify failed: unable to get local issuer"
    with outside_service(plain_ca[1]) as service:
        with pytest.raises(Unavailable, match=cause):
            choose(service.url)
        with Client(service.url, KEY) as client, pytest.raises(Unavailable, match=cause):
            client.start()
    assert service.requests == []


def test_a_ca_file_that_holds_no_certificate_is_named():
    with pytest.raises(BadInput, match="cannot be read as PEM"):
        client_context(__file__)
