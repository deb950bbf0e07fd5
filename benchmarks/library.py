"""`codriver.Bot`: its first reply from the start of Python, and its turns."""

import random
import sys
import time

import codriver
from benchmarks.items import SIZES, invent, script
from benchmarks.reporting import report
from benchmarks.systems import CODRIVER, scratch, timed
from codriver.domain.importer.folder import import_domain

FIRST_REPLY = "import codriver as c; c.Bot(c.load_domain({!r}), weights={!r}).start().say('cheap')"


def bot():
    with scratch() as home:
        weights = str(home / "run/policy.safetensors")
        for rows in SIZES:
            invent(home / "items.csv", rows)
            domain, _ = import_domain(home / "items.csv", None, folder := home / f"domain-{rows}")
            short = ["--dialogues", 200, "--test-dialogues", 1]
            timed(CODRIVER, "train", "--domain", folder, "--out", home / "run", *short)
            for name, file in (("the rules", None), ("weights", weights)):
                first = timed(
                    sys.executable, "-c", FIRST_REPLY.format(str(folder), file), repeats=3
                )
                turn = _turn_seconds(codriver.Bot(domain, weights=file), domain)
                figures = f"first reply after {first:.2f} s, {1e3 * turn:.2f} ms a typed turn"
                report(f"Bot with {name}, {rows:,} items", figures)


def _turn_seconds(bot, domain):
    scripts = [script(domain, random.Random(number)) for number in range(300)]
    started = time.process_time()
    replies = [reply for texts in scripts for reply in map(bot.start().say, texts)]
    return (time.process_time() - started) / len(replies)
