"""Values to give the Helm chart, and ways to read what it renders."""

import base64
import re

from tests.e2e.containers import CHECKOUT

CHART = CHECKOUT / "charts/codriver"
AWKWARD = 'a: "b" #c\n{{ d }} $(HOME) \\ <é>'
EVERYTHING = {
    "image": {"repository": "example.test/codriver", "tag": "1.10", "pullSecrets": ["007"]},
    "settings": {
        "teacher": "human,llm",
        "llm_url": "https://example.test/v1",
        "llm_model": AWKWARD,
        "budget": 1_000_000,
        "seed": 0,
        "fallback": False,
        "turn_deadline": 40.5,
    },
    "domain": {"volume": {"persistentVolumeClaim": {"claimName": "domains"}}, "subPath": "1e3"},
    "secrets": {"existing": "true"},
    "tls": {"secret": "null"},
    "kafka": {"address": "a:1,b:2", "user": "no", "mechanism": "SCRAM-SHA-512", "caSecret": "1"},
    "redis": {"address": "rediss://c:3", "caSecret": "2"},
    "autoscaling": {"enabled": True},
    "gatewayService": {"type": "LoadBalancer", "annotations": {"note": AWKWARD}},
    "networkPolicy": {"metricsFrom": [], "egress": [{"ports": [{"port": 443}]}]},
    "podAnnotations": {"note": AWKWARD},
    "nodeSelector": {"fast": "true"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
}


def of_kind(objects, *kinds):
    return {
        each["metadata"]["labels"].get("app.kubernetes.io/component"): each
        for each in objects
        if each["kind"] in kinds
    }


def pods(objects):
    """As their controllers would make them."""
    made = {}
    for name, owner in of_kind(objects, "Deployment", "StatefulSet").items():
        template = owner["spec"]["template"]
        claims = [
            each["metadata"]["name"] for each in owner["spec"].get("volumeClaimTemplates", [])
        ]
        volumes = [{"name": n, "persistentVolumeClaim": {"claimName": n}} for n in claims]
        made[name] = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": template["metadata"] | {"name": owner["metadata"]["name"]},
            "spec": template["spec"] | {"volumes": template["spec"]["volumes"] + volumes},
        }
    return made


def container_of(pod):
    (container,) = pod["spec"]["containers"]
    return container


def expanded(text, variables):
    """Kubernetes's rule for $(NAME) and $$."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: variables[m[1]] if m[1] else "$", text)


def environment(pod, secret):
    variables = {}
    for each in container_of(pod)["env"]:
        if "value" in each:
            variables[each["name"]] = expanded(each["value"], variables)
            continue
        source = each["valueFrom"]["secretKeyRef"]
        if source["key"] in secret or not source["optional"]:
            variables[each["name"]] = secret[source["key"]]
    return variables


def decoded(secret):
    return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
