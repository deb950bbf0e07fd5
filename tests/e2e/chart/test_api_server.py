"""The Helm chart, put to a real API server."""

import json
import re
import secrets
from contextlib import ExitStack
from functools import partial

import pytest
import yaml

from stack.process import HOST, Process, free_port
from tests.e2e.chart.manifests import CHART, EVERYTHING, container_of, decoded, pods
from tests.e2e.containers import CHECKOUT

pytestmark = pytest.mark.slow
(DOCUMENTED,) = re.findall(
    r"^```yaml\n(kafka:.*?)^```", (CHECKOUT / "docs/deploying.md").read_text(), re.S | re.M
)


@pytest.fixture(scope="module")
def kubectl(program, tool, home, certificates):
    """Reaches an API server whose namespace `strict` enforces the restricted Pod Security Standard.

    There is no node, so nothing that it accepts is run.
    """
    store, peer, port = f"http://{HOST}:{free_port()}", f"http://{HOST}:{free_port()}", free_port()
    token, pem = secrets.token_hex(16), certificates / "server.pem"
    (home / "tokens.csv").write_text(f"{token},owner,owner,system:masters\n")
    etcd = [program("etcd"), "--data-dir", home / "etcd", "--listen-peer-urls", peer]
    etcd += ["--listen-client-urls", store, "--advertise-client-urls", store]
    server = [program("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={port}"]
    server += [f"--bind-address={HOST}", f"--advertise-address={HOST}"]
    server += [f"--tls-cert-file={pem}", f"--tls-private-key-file={pem}"]
    server += [f"--service-account-key-file={pem}", f"--service-account-signing-key-file={pem}"]
    server += ["--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"]
    server += [f"--token-auth-file={home / 'tokens.csv'}", "--authorization-mode=RBAC"]
    server += ["--endpoint-reconciler-type=none"]
    run = partial(tool, "kubectl")
    place = f"--server=https://{HOST}:{port}", f"--certificate-authority={certificates / 'ca.pem'}"
    run("config", "set-cluster", "test", *place)
    run("config", "set-credentials", "test", f"--token={token}")
    run("config", "set-context", "test", "--cluster=test", "--user=test", "--namespace=strict")
    run("config", "use-context", "test")
    with ExitStack() as stack:
        for name, command in {"etcd": etcd, "apiserver": server}.items():
            process = Process(home / f"{name}.log", command, lambda: True)
            process.start()
            stack.callback(process.kill)
        process.wait_until_ready(lambda: run("get", "--raw=/readyz", refused=None) == "ok")
        run("create", "namespace", "strict")
        run("label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
        run("create", "serviceaccount", "default")
        yield run


@pytest.mark.parametrize(
    "values", [{}, yaml.safe_load(DOCUMENTED), EVERYTHING], ids=["trial", "docs", "everything"]
)
def test_helm_and_a_restricted_api_server_accept_it(values, tool, render, kubectl):
    tool("helm", "lint", "--strict", CHART, "--values=-", given=values)
    objects = render(values, release="1." + "long" * 12)
    items = [*objects, *pods(objects).values()]
    create = partial(kubectl, "create", "--dry-run=server", "--validate=strict", "--filename=-")
    answer = create(given={"apiVersion": "v1", "kind": "List", "items": items})
    assert answer.count("created (server dry run)") == len(items)

    lax = pods(objects)["gateway"]
    del container_of(lax)["securityContext"]
    assert "violates PodSecurity" in create(given=lax, refused=True)


def test_generated_secrets_survive_an_upgrade(tool, kubectl):
    def deploy(release, values):
        tool("helm", "upgrade", "--install", release, CHART, "--values=-", given=values)
        return decoded(json.loads(kubectl("get", "secret", release, "--output=json")))

    first, other = deploy("codriver", {}), deploy("codriver-other", {})
    assert set(first) == {"apiToken", "teacherToken", "kafkaPassword", "redisPassword"}
    assert len({*first.values(), *other.values()}) == 8
    assert deploy("codriver", {"settings": {"budget": 5}}) == first
    assert deploy("codriver", {"secrets": {"apiToken": "007"}}) == first | {"apiToken": "007"}
    outside = {"kafka": {"address": "a:1"}, "redis": {"address": "b:2"}}
    assert set(deploy("codriver", outside)) == {"apiToken", "teacherToken"}
