"""Training beside Stable-Baselines3, and each command on a small and a large input."""

import gc
import os
import sys
import tarfile
import time
from pathlib import Path

from benchmarks import peers
from benchmarks.calls import DOMAIN
from benchmarks.items import invent
from benchmarks.reporting import ROUNDS, compare, report
from benchmarks.systems import CODRIVER, TOKEN, rest, scratch, serve, timed
from codriver.cli.app import YOUNG_OBJECTS
from codriver.dialogue.task import make_task
from codriver.lab.evaluation import evaluate
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.models.rules import RulePolicy

WHOLE = "{:,.0f}".format


def training():
    gc.set_threshold(YOUNG_OBJECTS)  # As the command does. The peer has it too.
    pairs = []
    for seed in range(ROUNDS):
        training = TrainingLoop(make_task(DOMAIN, "paper"), None, TrainingConfig("none", seed=seed))
        started = time.process_time()
        turns = sum(training.run_dialogue(number)[0].turns for number in range(2_000))
        pairs.append((turns / (time.process_time() - started), peers.stable_baselines(turns, seed)))
    compare(
        "train --strategy none, turns a CPU second, against Stable-Baselines3", pairs, show=WHOLE
    )
    task, rates = make_task(DOMAIN), []
    for seed in range(ROUNDS):
        started = time.process_time()
        turns = 2_000 * evaluate(task, RulePolicy(task), 2_000, seed).turns
        rates.append(turns / (time.process_time() - started))
    report("Simulator, tracker and rules, turns a CPU second", ", ".join(map(WHOLE, sorted(rates))))


def commands():
    ours, bare = timed(CODRIVER, "--help", repeats=9), timed(sys.executable, "-c", "", repeats=9)
    report("--help", f"{ours:.3f} s, {ours - bare:.3f} s more than a bare Python")
    with scratch() as home:
        for rows in (110, 100_000):
            _on_items(home, rows)
        for dialogues in (300, 3_000):
            _on_log(home / f"log-{dialogues}", dialogues)
        _on_calls(home)


def _time(title, *arguments):
    report(title, f"{timed(CODRIVER, *arguments):.1f} s")


def _on_items(home, rows):
    items, folder, size = home / f"{rows}.csv", home / f"domain-{rows}", f"{rows:,} items"
    invent(items, rows)
    _time(f"domain import, {size}", "domain", "import", "--venues", items, "--out", folder)
    _time(f"evaluate, 1,000 dialogues, {size}", "evaluate", "rules", "--domain", folder)
    _time(f"train, 2,000 dialogues, {size}", "train", "--domain", folder, "--out", home / "run")


def _on_log(data, dialogues):
    size, log = f"{dialogues:,} dialogues", data.with_suffix(".jsonl")
    with serve(data) as system:
        rest(system.pid)
        calls = ["--data", data, "--api-token", TOKEN, "--dialogues", dialogues]
        _time(f"simulate, {size}", "simulate", *calls)
    with serve(data) as system:
        report(f"serve, restart, {size}", f"{system.start_seconds:.1f} s")
        rest(system.pid)
        for page in ("dashboard", "review"):
            report(f"Console, {page}, {size}", system.page(page))
    _time(f"export, {size}", "export", "--data", data, "--out", log)
    _time(f"replay, {size}", "replay", log, "--data", f"{data}-again")


def _on_calls(home):
    archive = Path(os.environ.get("CODRIVER_DATASETS", ""), "dstc2-train-dev.tar.xz")
    if not archive.exists():
        report("track", "not run; set CODRIVER_DATASETS")
        return
    with tarfile.open(archive) as calls:
        calls.extractall(home, filter="data")
    for part in ("dev", "train"):
        for heard in ("slu", "asr"):
            track = ["track", home / "dstc2" / part, "--input", heard, "--out", home / "out.json"]
            _time(f"track --input {heard}, DSTC2 {part}", *track)
