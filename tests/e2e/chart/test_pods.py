"""The commands of the Helm chart's pods, run as processes."""

import os
import socket
from contextlib import closing
from functools import partial

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from codriver.grpc_client import OPTIONS
from codriver.settings import SERVICES, Address
from tests.e2e.chart.manifests import container_of, decoded, environment, expanded, of_kind, pods
from tests.e2e.containers import Container, Containers, hotel_offered, stopped_cleanly


def passes(container, spec, probe):
    if "tcpSocket" in probe:
        ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
        address = container.mapped(f"127.0.0.1:{ports[probe['tcpSocket']['port']]}")
        with socket.socket() as connection:
            return connection.connect_ex(Address.parse(address)) == 0
    address = container.mapped(f"127.0.0.1:{probe['grpc']['port']}")
    request = HealthCheckRequest(service=probe["grpc"].get("service"))
    with grpc.insecure_channel(address, OPTIONS) as channel:
        try:
            answer = HealthStub(channel).Check(request, timeout=5)
        except grpc.RpcError:
            return False
    return answer.status == HealthCheckResponse.SERVING


@pytest.mark.slow
def test_the_trials_pods_answer_a_turn_as_processes(render, program, hotels_folder, tmp_path):
    objects = render({"domain": {"volume": {"configMap": {"name": "hotels"}}}})
    secret, made = decoded(of_kind(objects, "Secret")[None]), pods(objects)
    hosts = {name: each["metadata"]["name"] for name, each in of_kind(objects, "Service").items()}
    with closing(Containers(tmp_path, hosts.values(), program)) as containers:
        up = {}
        for name, pod in made.items():
            spec, variables = container_of(pod), environment(pod, secret)
            mounts = {
                m["mountPath"]: containers.volume(name, m["name"], m.get("subPath", ""))
                for m in spec["volumeMounts"]
            }
            mounts |= {"/domain": hotels_folder} if "/domain" in mounts else {}
            # A pod's root is read-only, so a service that wrote its data folder would fail there.
            variables["CODRIVER_DATA"] = f"{os.devnull}/data"
            start = spec.get("command"), [expanded(w, variables) for w in spec.get("args", [])]
            up[name] = Container(containers, hosts[name], spec["image"], *start, variables, mounts)
        # In turn, since nothing here would restart a service that gave up waiting for Kafka.
        for names in (("kafka", "redis"), SERVICES):
            for name in names:
                up[name].start()
            for name in names:
                spec = container_of(made[name])
                for probe in (value for key, value in spec.items() if key.endswith("Probe")):
                    up[name].wait_until_ready(partial(passes, up[name], spec, probe))
        assert hotel_offered(up["gateway"], secret["apiToken"]) == ["Chain"]
        assert up["gateway"].exec("codriver", "policy", "list").returncode == 0
        assert stopped_cleanly([up[name] for name in SERVICES])
        assert list(containers.volume("redis", "data").rglob("*.aof"))
        assert list(containers.volume("kafka", "data").rglob("codriver.*"))
