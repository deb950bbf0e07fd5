"""What it costs to sync each turn: `serve` beside an earlier commit's, which did not.

git worktree add ../old db4df99
python -m benchmarks.sync ../old [--slow-ms 10]

With --slow-ms, strace makes each sync of both take that much longer.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from pathlib import Path
from statistics import median

import psutil

from benchmarks.calls import Http, load
from benchmarks.reporting import ROUNDS, compare, report
from benchmarks.systems import TOKEN, rest, scratch
from codriver.storage.data_folder import DataFolder

SYNCS = "fsync,fdatasync"


@contextmanager
def serve(source, data, slow_ms):
    flags = ["--http", ":0", "--grpc", ":0", "--api-token", TOKEN, "--teacher-token", TOKEN]
    command = [sys.executable, "-m", "codriver", "serve", "--data", str(data), *flags]
    if slow_ms:
        delay = f"inject={SYNCS}:delay_exit={slow_ms * 1000}"
        tracing = ["-f", "--seccomp-bpf", "-o", os.devnull, "-e", f"trace={SYNCS}", "-e", delay]
        command = ["strace", *tracing, *command]
    variables = os.environ | {"PYTHONPATH": str(source / "services")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as started:
        assert started.stdout.readline()
        process = psutil.Process(started.pid)
        process = process.children()[0] if slow_ms else process
        try:
            yield process, partial(Http, DataFolder(data).listening().http, TOKEN)
        finally:
            process.terminate()


def bare_sync_ms(path):
    took = []
    with path.open("wb", buffering=0) as file:
        for _ in range(200):
            os.pwrite(file.fileno(), bytes(32_768), 0)
            began = time.perf_counter()
            os.fdatasync(file.fileno())
            took.append(1e3 * (time.perf_counter() - began))
    return median(took)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("old", type=Path)
    parser.add_argument("--slow-ms", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=ROUNDS, choices=range(1, 20, 2))
    given = parser.parse_args()
    with (
        scratch() as home,
        serve(Path(__file__).parents[1], home / "new", given.slow_ms) as new,
        serve(given.old, home / "old", given.slow_ms) as old,
    ):
        report("One sync of this disk, ms", f"{bare_sync_ms(home / 'bare'):.2f} + {given.slow_ms}")

        def run(system, callers):
            """A learner finishes what it owes, so that it slows no other run."""
            process, client = system
            measured = load(client, callers)
            rest(process.pid)
            return measured

        run(new, 1), run(old, 1)  # To warm up, and to spend the budget.
        for callers in (1, 64):
            pairs = [(run(new, callers), run(old, callers)) for _ in range(given.rounds)]
            for figure in ("rate", "tail"):
                compare(f"{callers} at once, {figure}, against no sync", pairs, attrgetter(figure))


if __name__ == "__main__":
    main()
