"""The built wheel, and the generated code inside it."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import httpx
import pytest

from tests.e2e.test_library import EXAMPLES

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd=ROOT):
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_generated_code_is_current(tmp_path):
    run("make", "protos", f"PROTOS_OUT={tmp_path}")
    fresh, kept = (
        {path.name: path.read_text() for path in (root / "codriver/v1").glob("*_pb2*")}
        for root in (tmp_path, ROOT / "services")
    )
    assert fresh == kept and "gateway_pb2.py" in kept


@pytest.mark.slow
def test_the_wheel_runs_alone_at_its_lowest_declared_versions(tmp_path):
    import torch

    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    floors = [requirement.replace(">=", "==") for requirement in declared]
    backend = ["--torch-backend", "cpu"] if torch.__version__.endswith("+cpu") else []
    run(UV, "build", "--wheel", "--out-dir", tmp_path)
    run(UV, "venv", "--python", sys.executable, tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(UV, "pip", "install", "--python", python, *backend, *tmp_path.glob("*.whl"), *floors)

    codriver = python.with_name("codriver")
    assert "report.html" in run(codriver, "demo", "--dialogues", 20, cwd=tmp_path)
    printed = run(codriver, "evaluate", "paper", "--preset", "paper", "--json", cwd=tmp_path)
    assert json.loads(printed)["success"] > 0.7
    shipped = zipfile.ZipFile(*tmp_path.glob("*.whl")).namelist()
    tracked = run("git", "ls-files", cwd=ROOT / "services").splitlines()
    assert {*tracked} - {*shipped} == {"codriver/domain/built_in/laptops"}  # A link, to a folder.
    (tmp_path / "examples.py").write_text(EXAMPLES)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    assert "Success" in run("env", "-u", "PYTHONPATH", *mypy, "examples.py", cwd=tmp_path)
    first, *_ = EXAMPLES.split("\nstudent =")
    assert "Which brand" in run(python, "-c", first, cwd=tmp_path)
    command = [codriver, "serve", "--http", ":0", "--grpc", ":0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.split()[1] for line in server.stdout if "Console" in line)
            for page, words in (("", "<title>codriver"), ("teach.js", "On duty")):
                assert words in httpx.get(link + page, trust_env=False, timeout=300).text
        finally:
            server.terminate()
    where = run(
        python, "-c", "import codriver.lab.environment as e; print(e.__file__)", cwd=tmp_path
    )
    assert where.startswith(f"{tmp_path}{os.sep}env")
