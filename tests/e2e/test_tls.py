import json
import ssl

import httpx
import pytest

from tests.e2e.conftest import request


def test_both_ports_speak_only_tls_and_need_the_token(serve, certificates, codriver, refused):
    pem, authority = certificates / "server.pem", certificates / "ca.pem"
    server = serve("--tls-cert", pem, "--tls-key", pem)
    place = ("--data", server.data)
    assert (
        json.loads(codriver("status", *place, "--grpc-ca", authority, "--json"))["dialogues"] == 0
    )
    distrust = refused("status", *place, "--grpc-ca", certificates / "other-ca.pem")
    assert "CERTIFICATE_VERIFY_FAILED" in distrust.partition("check --grpc-ca")[2]
    assert "refused the token" in refused(
        "status", *place, "--grpc-ca", authority, "--api-token", "x"
    )
    trust = ssl.create_default_context(cafile=authority)
    url = f"https://{server.addresses['http']}/healthz"
    assert request("GET", url, verify=trust).status_code == 200
    with pytest.raises(httpx.TransportError):
        server.get("status")
