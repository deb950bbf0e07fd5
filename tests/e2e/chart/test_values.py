"""What the Helm chart makes of its values."""

import json
import re
from importlib.metadata import version

import pytest
import yaml

from codriver.dialogue.task import PRESETS
from codriver.models.strategies import ASKS, STRATEGIES
from codriver.settings import CLUSTER, SERVICES, SERVING, Settings
from stack.programs import POM
from tests.e2e.chart.manifests import (
    AWKWARD,
    CHART,
    EVERYTHING,
    container_of,
    environment,
    of_kind,
    pods,
)


def test_values_arrive_as_they_were_given(render):
    objects = render(EVERYTHING)
    assert not of_kind(objects, "Secret", "StatefulSet")
    secret = {key: key for key in ("apiToken", "teacherToken", "kafkaPassword", "llmKey")}
    teacher = pods(objects)["teacher"]
    variables = environment(teacher, secret)
    assert set(variables) <= {f"CODRIVER_{name.upper()}" for name in SERVING + CLUSTER}
    expected = {
        "LLM_MODEL": AWKWARD,
        "LLM_KEY": "llmKey",
        "BUDGET": "1000000",
        "SEED": "0",
        "FALLBACK": "false",
        "TURN_DEADLINE": "40.5",
        "KAFKA_USER": "no",
        "KAFKA_PASSWORD": "kafkaPassword",
        "REDIS": "rediss://c:3",
        "REDIS_PASSWORD": None,
        "API_TOKEN": None,
    }
    assert {name: variables.get(f"CODRIVER_{name}") for name in expected} == expected
    volumes = {each["name"]: each for each in teacher["spec"]["volumes"]}
    mounted = {m["mountPath"]: volumes[m["name"]] for m in container_of(teacher)["volumeMounts"]}
    for name, source in {
        "TLS_CERT": "null",
        "TLS_KEY": "null",
        "KAFKA_CA": "1",
        "REDIS_CA": "2",
    }.items():
        folder = variables[f"CODRIVER_{name}"].rpartition("/")[0]
        assert mounted[folder]["secret"] == {"secretName": source}
    assert mounted[variables["CODRIVER_DOMAIN"]]["persistentVolumeClaim"]["claimName"] == "domains"
    assert container_of(teacher)["image"] == "example.test/codriver:1.10"
    assert teacher["spec"]["terminationGracePeriodSeconds"] == 61


def test_only_services_that_scale_are_autoscaled_and_have_budgets(render):
    scalable, objects = {"gateway", "tracker", "policy", "teacher"}, render(EVERYTHING)
    assert set(of_kind(objects, "HorizontalPodAutoscaler")) == scalable
    assert set(of_kind(objects, "PodDisruptionBudget")) == scalable
    fixed = {n for n, each in of_kind(objects, "Deployment").items() if "replicas" in each["spec"]}
    assert fixed == set(SERVICES) - scalable


def test_the_network_policy_opens_only_what_was_asked_for(render):
    def policies(values):
        return {n: p["spec"] for n, p in of_kind(render(values), "NetworkPolicy").items()}

    assert {} not in policies({})["release"]["egress"]
    assert {} in policies({"redis": {"address": "b:2"}})["release"]["egress"]
    assert policies(EVERYTHING)["release"]["egress"][2:] == EVERYTHING["networkPolicy"]["egress"]
    (closed,) = policies({"networkPolicy": {"gatewayFrom": [], "metricsFrom": []}}).values()
    assert closed["ingress"] == [{"from": [{"podSelector": closed["podSelector"]}]}]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"setings": {}}, "setings"),
        ({"settings": {"budget": -1}}, "budget"),
        ({"settings": {"strategy": "best"}}, "strategy"),
        ({"settings": {"api_token": "in-the-open"}}, "api_token"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"secrets": {"apiToken": "two words"}}, "apiToken"),
        ({"secrets": {"existing": "mine", "apiToken": "ignored"}}, "apiToken"),
        ({"secrets": {"kafkaPassword": 'a"b'}}, "kafkaPassword"),
        ({"kafka": {"address": "no-port"}}, "address"),
        ({"kafka": {"tls": True}}, "tls"),
        ({"kafka": {"address": "a:1", "user": "me"}}, "kafkaPassword"),
        ({"redis": {"address": "redis://:password@b:2"}}, "address"),
        ({"redis": {"address": "b:2", "caSecret": "ca"}}, "address"),
        ({"domain": {"volume": {"configMap": "hotels"}}}, "configMap"),
        ({"services": {"gateway": {"replicas": 0}}}, "replicas"),
        ({"services": {"learner": {"maxReplicas": 2}}}, "maxReplicas"),
        ({"services": {"policy": {"replicas": 7}}}, "partitions"),
        ({"autoscaling": {"enabled": True}, "services": {"gateway": {"replicas": 7}}}, "below"),
    ],
)
def test_bad_values_are_refused_by_name(values, named, tool):
    assert named in tool("helm", "template", CHART, "--values=-", given=values, refused=True)


def test_the_chart_keeps_up_with_the_product():
    chart, values = (yaml.safe_load((CHART / f"{n}.yaml").read_text()) for n in ("Chart", "values"))
    assert chart["appVersion"] == version("codriver")
    assert f"<version>{values['kafka']['trial']['image'].partition(':')[2]}<" in POM.read_text()
    assert all(getattr(Settings, name) == value for name, value in values["settings"].items())
    schema = json.loads((CHART / "values.schema.json").read_text())
    settings = schema["properties"]["settings"]["properties"]
    for name, choices in {"strategy": STRATEGIES, "ask": ASKS, "preset": PRESETS}.items():
        assert settings[name]["enum"] == list(choices)
    elsewhere = r"(kafka|redis|tls|whisper).*|.*_(token|key)|data|domain|grpc|health|http|metrics"
    assert set(settings) == {n for n in SERVING + CLUSTER if not re.fullmatch(elsewhere, n)}
