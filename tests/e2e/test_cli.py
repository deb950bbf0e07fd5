import csv
import json
import re
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from codriver.cli.app import app
from tests.support import HOTELS_YAML, write_hotels

SHORT = ("--dialogues", 60, "--test-every", 30, "--test-dialogues", 40, "--budget", 50)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_train_writes_its_files_and_one_seed_repeats_under_any_hash_seed_or_threads(
    codriver, tmp_path
):
    for out, seed, hash_seed in [("a", 1, "1"), ("b", 1, "2"), ("c", 2, "1")]:
        variables = {"PYTHONHASHSEED": hash_seed, "OPENBLAS_NUM_THREADS": hash_seed}
        codriver("train", "--out", out, "--seed", seed, *SHORT, **variables)
    for name in ("dialogues.csv", "tests.csv", "policy.safetensors", "report.html"):
        a, b, c = ((tmp_path / out / name).read_bytes() for out in "abc")
        assert a == b != c

    dialogues, tests = rows(tmp_path / "a/dialogues.csv"), rows(tmp_path / "a/tests.csv")
    assert list(dialogues[0]) == ["dialogue", "success", "turns", "reward", "taught_turns"]
    assert [int(row["dialogue"]) for row in dialogues] == list(range(1, 61))
    assert all(int(r["reward"]) == 30 * int(r["success"]) - int(r["turns"]) for r in dialogues)
    assert sum(int(row["taught_turns"]) for row in dialogues) == 50
    assert [row["dialogue"] for row in tests] == ["30", "60"]

    weights, flags = "a/policy.safetensors", ("--dialogues", 40, "--seed", 1, "--json")
    means = json.loads(codriver("evaluate", weights, "--fallback", *flags))
    assert means == pytest.approx(
        {key: float(tests[1][key]) for key in ("success", "turns", "reward")}
    )

    shutil.copy(tmp_path / weights, tmp_path / "<b>.safetensors")
    codriver("train", "--out", "d", "--teacher", "<b>.safetensors", "--strategy", "ca", *SHORT)
    assert "Teacher: &lt;b&gt;.safetensors" in (tmp_path / "d/report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "fallback"),
    [
        ("", True),
        ("--no-fallback", False),
        ("--preset paper", False),
        ("--preset paper --fallback", True),
    ],
)
def test_train_has_the_fallback_unless_it_runs_as_published(tmp_path, flags, fallback):
    """With no lessons, only the rules could make these callers succeed."""
    sizes = "--budget 0 --dialogues 20 --test-dialogues 40 --strategy none"
    result = CliRunner().invoke(app, ["train", "--out", str(tmp_path), *f"{sizes} {flags}".split()])
    assert ("behind the fallback" in result.output) == fallback, result.output
    assert (float(rows(tmp_path / "tests.csv")[0]["success"]) > 0.7) == fallback


@pytest.mark.slow
def test_the_paper_preset_is_as_it_was_calibrated(codriver, tmp_path):
    def success(policy):
        flags = ("--preset", "paper", "--dialogues", 4_000, "--json", "--report", "report.html")
        return json.loads(codriver("evaluate", policy, *flags))["success"]

    assert success("paper") == pytest.approx(0.78, abs=0.03)
    assert success("rules") >= 0.86
    assert "data:image/svg+xml" in (tmp_path / "report.html").read_text()


def test_a_flag_beats_a_variable_which_beats_the_file(codriver, tmp_path):
    (tmp_path / "settings.yaml").write_text("seed: 1\nturn-deadline: 3\n")

    def result(*flags, **variables):
        return codriver("evaluate", "rules", "--dialogues", 30, *flags, **variables)

    seeds = [result("--seed", seed) for seed in (1, 2, 3)]
    assert len({*seeds}) == 3
    assert [
        result(CODRIVER_CONFIG="settings.yaml"),
        result("--config", "settings.yaml", CODRIVER_SEED="2"),
        result("--config", "settings.yaml", "--seed", 3, CODRIVER_SEED="2"),
    ] == seeds


def test_chat_and_check_work_on_any_domain_with_nothing_running(codriver, hotels_folder):
    assert "4 items in 6 rows" in codriver("domain", "check", hotels_folder)
    typed = "by the docks, no parking\nany\nphone?\nbye\n"
    assert "The phone of Mast is 0102." in codriver("chat", "--domain", hotels_folder, stdin=typed)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --out o --strategy best", "'--strategy'.*'best' is not one of"),
        ("train --out o --ask often", "'--ask'.*'often' is not one of"),
        ("reproduce companion-teaching --out junk.txt", "junk.txt: is a file"),
        ("train --out o --preset real", "'--preset'.*'real'"),
        ("train --out o --teacher paper", "--teacher: .*--preset paper"),
        ("train --out o --teacher junk.txt", "--teacher: junk.txt: not a codriver weights file"),
        ("train --out o --budget -1", "'--budget'"),
        ("train --out junk.txt", "junk.txt: is a file"),
        ("train --out junk.txt/o", "junk.txt/o: cannot be written"),
        ("train --out o --domain .", "domain.yaml, line 8: slots.bored"),
        ("train --out o --config junk.txt", "junk.txt, line 1: 'colour' is not one of"),
        ("train --out o --config bad.yaml", "bad.yaml, line 2: budget: .*integer"),
        ("train --out half", "half/report.html: is a folder"),
        ("evaluate missing.safetensors", "'missing.safetensors' is not a weights file"),
        ("evaluate rules --dialogues 0", "'--dialogues'"),
        ("domain check nowhere", "nowhere: not a domain folder"),
        ("domain import --venues gone.csv --out o", "gone.csv: No such file"),
        ("domain import --venues venues.csv --ontology junk.txt --out o", "junk.txt: Invalid JSON"),
        ("track . --out o.json", "no log.json below it"),
        ("track . --out o.json --input audio", "'--input'.*'audio'"),
        ("serve --http 80x", "'--http'.*'80x' is not HOST:PORT"),
        ("serve --turn-deadline nan", "'--turn-deadline'"),
        ("serve --domain .", "domain.yaml, line 8"),
        ("status", "nothing is serving from codriver-data"),
        ("export --out log.jsonl", "holds no log"),
        ("export --out log.jsonl --since yesterday", "'--since'.*such as 2027"),
        ("export --out log.jsonl --kafka x --prefix A.b", "'--prefix'.*lower-case"),
        ("replay --data o", "give the file that `codriver export` wrote"),
        ("replay gone.jsonl --data o", "gone.jsonl: No such file"),
        ("replay bad.yaml --data o", "bad.yaml, line 1: not JSON"),
        ("service tracker", "needs --kafka and --redis"),
        ("service trucker", "'trucker' is not one of"),
        ("service tracker --grpc :0 --kafka x --redis x --kafka-user u --api-token t", "both"),
        ("serve --tls-cert junk.txt", "give both"),
        ("serve --tls-cert junk.txt --tls-key junk.txt", "not a PEM certificate"),
        ("serve --teacher human,llm", "needs --llm-url"),
        ("serve --teacher llm --llm-model m --llm-url nowhere", "'--llm-url'.*give a URL"),
        ("policy list", "nothing is serving"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(refused, tmp_path, command, message):
    write_hotels(tmp_path, HOTELS_YAML.replace("board:", "bored:"))
    (tmp_path / "junk.txt").write_text("colour: red\n")
    (tmp_path / "bad.yaml").write_text("seed: 1\nbudget: lots\n")
    (tmp_path / "half/report.html").mkdir(parents=True)
    assert re.search(message, refused(*command.split()))


def test_help_imports_nothing_heavy():
    program = "import sys, codriver.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"torch", "numpy", "grpc", "pydantic", "matplotlib", "rich", "yaml"} & {
        *loaded.split()
    }


def test_the_demo_ends_by_itself_with_a_dialogue_and_a_report(codriver, tmp_path):
    printed = codriver("demo", "--dialogues", 300)
    assert "budget left" in printed and "01632 960" in printed
    assert [path.name for path in tmp_path.rglob("*")] == ["codriver-demo", "report.html"]
