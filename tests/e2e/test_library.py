"""docs/library.md, and the public API as a program of its own meets it."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import codriver as package

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/library.md").read_text()
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
WATCHED = """
import json, sys, threading
import codriver
bot = codriver.Bot(codriver.load_domain(), **json.loads(sys.argv[1]))
events = []
sys.addaudithook(lambda event, _: events.append(event))
dialogue = bot.start()
assert [dialogue.say(text).ended for text in ("cheap thai", "north", "bye")][-1]
seen = [event for event in events if event.startswith(("open", "socket", "subprocess", "_thread"))]
print(json.dumps([seen, threading.active_count(), [*sys.modules]]))
"""


def python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def test_the_examples_print_what_they_say_and_a_bot_stays_light(codriver, tmp_path):
    _, *train = shlex.split(re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1])
    codriver(*train, "--test-dialogues", 10)
    (tmp_path / "examples.py").write_text(EXAMPLES)
    printed = python("examples.py", cwd=tmp_path).splitlines()
    promised = re.findall(r"^ *print\(.*\)(?:  # (.*))?$", EXAMPLES, re.MULTILINE)
    assert [line[: len(start)] for line, start in zip(printed, promised, strict=True)] == promised

    for options, absent in [({}, {"numpy"}), ({"weights": "run/policy.safetensors"}, set())]:
        seen, threads, modules = json.loads(
            python("-c", WATCHED, json.dumps(options), cwd=tmp_path)
        )
        assert (seen, threads) == ([], 1)
        assert {"torch", "grpc", "sqlite3", "httpx", *absent}.isdisjoint(modules)


def test_the_page_names_the_whole_public_api():
    rows = PAGE.split("| In `codriver` | Is |")[1].split("\n\n")[0]
    listed = re.findall(r"`(\w+)", "".join(re.findall(r"^\| (.*?) \|", rows, re.MULTILINE)))
    assert {*listed, "client"} == {*package.__all__} == {*dir(package)}
    assert all(getattr(package, name) for name in package.__all__)
    assert not hasattr(package, "Pipeline")
