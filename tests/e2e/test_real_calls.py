"""On the 506 real calls of DSTC2 dev, and the real Cambridge database."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from codriver.dialogue.acts import hypothesis_fields
from codriver.lab.dstc2 import find_logs, read_call
from tests.e2e.conftest import CODRIVER


def test_the_tracker_meets_its_targets_on_dev(codriver, datasets, dstc2, tmp_path):
    items, ontology = datasets / "domains/CamRestaurants-dbase.db", dstc2 / "ontology_dstc2.json"
    codriver("domain", "import", "--venues", items, "--ontology", ontology, "--out", "cam")
    printed = codriver("track", dstc2 / "dev", "--domain", "cam", "--out", "track.json")
    joint, method, requested = map(float, re.findall(r"accuracy (\S+)", printed))
    assert joint >= 0.625 and method >= 0.86 and requested >= 0.90
    assert "over 3,836" in printed  # The challenge's own count of turns on schedule 2.
    sessions = json.loads((tmp_path / "track.json").read_text())["sessions"]
    assert (len(sessions), sum(len(session["turns"]) for session in sessions)) == (506, 3_934)


def test_understanding_meets_its_targets_on_dev(codriver, datasets, dstc2):
    items, ontology = datasets / "domains/CamRestaurants-dbase.db", dstc2 / "ontology_dstc2.json"
    codriver("domain", "import", "--venues", items, "--ontology", ontology, "--out", "cam")
    printed = codriver("track", dstc2 / "dev", "--domain", "cam", "--input", "asr", "--out", "t")
    assert float(re.search(r"joint goal +accuracy (\S+)", printed)[1]) >= 0.70
    assert float(re.search(r"F1 (\S+)", printed)[1]) >= 0.93


@pytest.mark.slow
def test_real_calls_then_a_typed_one_while_simulated_callers_train(
    serve, codriver, real_domain, dstc2
):
    server = serve("--domain", real_domain("Cam"), "--teacher", "rules", "--publish-interval", 0.2)

    def replay(log):
        path, turns = server.begin(), read_call(log).log.turns
        return [
            server.post(f"{path}/turns", turn=number, hypotheses=hypothesis_fields(turn.hypotheses))
            for number, turn in enumerate(turns, 1)
        ]

    with ThreadPoolExecutor(4) as pool:
        replies = [reply for call in pool.map(replay, find_logs(dstc2 / "dev")) for reply in call]
    assert len(replies) == 3_934 and all(reply["text"] and reply["acts"] for reply in replies)

    before = server.get("status")
    typed = "a cheap chinese place in the centre\nwhat's the phone number?\nthanks, bye\ny\n"
    command = [CODRIVER, "simulate", "--data", server.data, "--dialogues", "100000"]
    with subprocess.Popen(command) as training:
        try:
            server.wait_for(lambda status: status["dialogues"] > before["dialogues"] + 200)
            talk = codriver("chat", "--data", server.data, stdin=typed)
            server.wait_for(lambda status: status["policy_version"] > before["policy_version"])
            assert training.poll() is None
        finally:
            training.terminate()
    assert "The phone number of golden house is 01842 753771." in talk and "Goodbye" in talk
