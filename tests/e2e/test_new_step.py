"""A step that is one new file, named once in bot.py, runs wherever a turn does."""

import csv
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from codriver.client import Client
from tests.e2e.test_services import TOKENS, Deployment

STEP = """\
from codriver.dialogue.acts import GOODBYE


def hang_up(turns):
    for turn in turns:
        if turn.utterance.turn == 2:
            turn.acts = GOODBYE
"""


@pytest.fixture(autouse=True)
def with_the_step(tmp_path, monkeypatch):
    package = shutil.copytree(
        Path(__file__).parents[2] / "services/codriver", tmp_path / "s/codriver"
    )
    (package / "dialogue/hanging_up.py").write_text(STEP)
    source = (package / "bot.py").read_text().replace("act, word)", "act, hang_up, word)")
    (package / "bot.py").write_text(f"{source}\nfrom codriver.dialogue.hanging_up import hang_up\n")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)


def endings(address, token):
    with Client(f"http://{address}", token) as client:
        dialogue = client.start()
        return [dialogue.say(text).ended for text in ("thai", "north")]


def test_chat_train_and_serve_run_it(codriver, serve, tmp_path):
    assert codriver("chat", stdin="thai\nnorth\ncheap\n").endswith("Goodbye.\n")
    codriver("train", "--out", "run", "--dialogues", 10, "--test-dialogues", 10)
    for name in ("dialogues.csv", "tests.csv"):
        rows = csv.DictReader((tmp_path / "run" / name).read_text().splitlines())
        assert max(float(row["turns"]) for row in rows) == 2
    server = serve()
    assert endings(server.addresses["http"], server.tokens["api_token"]) == [False, True]


@pytest.mark.slow
def test_the_services_on_kafka_run_it(deployment, tmp_path):
    with ExitStack() as stack:
        system = Deployment(tmp_path, deployment(**TOKENS), stack)
        assert endings(system.gateways[0], TOKENS["api_token"]) == [False, True]
