import json
import os
import subprocess

import pytest
import yaml

from tests.e2e.chart.manifests import CHART


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def tool(program, home):
    """With a home of its own and no other variables, so that it knows of no real cluster."""

    def run(name, *words, given=None, refused=False):
        result = subprocess.run(
            [program(name), *words],
            env={"HOME": home, "KUBECONFIG": home / "kubeconfig", "PATH": os.environ["PATH"]},
            input=json.dumps(given or {}),
            capture_output=True,
            text=True,
            timeout=120,
        )
        if refused is not None:
            assert bool(result.returncode) == refused, result.stdout + result.stderr
        return result.stderr if refused else result.stdout

    return run


@pytest.fixture(scope="module")
def render(tool):
    def objects(values=None, release="codriver"):
        text = tool("helm", "template", release, CHART, "--values=-", given=values)
        return [each for each in yaml.safe_load_all(text) if each]

    return objects
