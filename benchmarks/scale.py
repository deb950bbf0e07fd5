"""`serve` at ten times the usual size, past its capacity, and over a million turns."""

import asyncio
import resource
import time
from collections import Counter, defaultdict
from itertools import count, cycle, islice
from unittest.mock import patch

import uvloop

from benchmarks.calls import DOMAIN, Refused, load, script
from benchmarks.reporting import report
from benchmarks.systems import memory, rest, scratch, serve
from codriver.dialogue.events import DialogueEnded
from codriver.dialogue.task import make_task
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.learner import learner
from codriver.learner.method import LearnerConfig
from codriver.models.strategies import STRATEGIES

CROWD, RUSH = 5_000, 1


def tenfold():
    with scratch() as home:
        opened, flags = 0, ("--max-open-dialogues", 200_000)
        for size in (10_000, 100_000):
            with serve(home / "data", *flags) as system:
                uvloop.run(_leave_open(system.client(), size - opened))
                rest(system.pid)
                title, opened = f"{size:,} open dialogues", size
                report(f"{title}, 1 at once", load(system.client(), 1))
                report(f"{title}, own memory", f"{memory(system.pid).own:.0f} MB")
                report(f"{title}, the console's live page", system.page("live"))
            with serve(home / "data", *flags) as system:
                report(f"{title}, restart", f"{system.start_seconds:.1f} s")
    for size in (2_000, 20_000, 200_000):
        with patch.object(learner, "MEMORY", size):
            _with_replay_memory(size)


async def _leave_open(client, dialogues):
    async def caller():
        await (connection := client()).connect()
        for number in numbers:
            await connection.say(await connection.start(number), 1, script(number)[1])
        await connection.close()

    numbers = iter(range(dialogues))
    await asyncio.gather(*(caller() for _ in range(64)))


def _with_replay_memory(size):
    """Its size is not a setting, so this is the learner alone."""
    training = TrainingLoop(make_task(DOMAIN), None, TrainingConfig())
    calls = [training.run_dialogue(number) for number in range(100)]

    def events():
        for number, (outcome, replies) in zip(count(), cycle(calls)):
            for reply in replies:
                utterance = reply.utterance._replace(dialogue=str(number), time=number)
                yield reply._replace(utterance=utterance, belief=reply.belief._replace())
            yield DialogueEnded(str(number), len(replies), number, outcome.success)

    live = learner.Learner(training.policy.student, LearnerConfig(STRATEGIES["guided"], 0))
    log, started = events(), time.process_time()
    for event in islice(log, 2 * size):
        live.recall(event)
    filled, turns = time.process_time(), 0
    while turns < 2_000:
        live.observe(event := next(log))
        turns += not isinstance(event, DialogueEnded)
        live.catch_up()
    arrays = sum(getattr(part, "nbytes", 0) for part in vars(live.memory).values())
    report(
        f"A replay memory of {len(live.memory):,} turns",
        f"{arrays / 1e6:.1f} MB of arrays, {1e6 * (filled - started) / size / 2:.0f} µs to take "
        f"an event in, {1e3 * (time.process_time() - filled) / turns:.2f} ms to learn from a turn",
    )


def crowd():
    """Callers come faster than they can be served. Those who are let in do as a 429 asks."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with scratch() as home, serve(home / "data") as system:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * CROWD), most))
        rest(system.pid)
        for connected in (True, False):
            counts, waits = uvloop.run(_crowd(system.client(), connected))
            kind = "open connections" if connected else "new connections"
            report(f"{CROWD:,} callers within {RUSH} s, on {kind}", dict(counts))
            report("    slowest seconds", {wait: round(max(waits[wait]), 1) for wait in waits})
            report("    dialogues left open", system.get("v1/status").json()["open_dialogues"])


async def _crowd(client, connected):
    counts, waits, connections = Counter(), defaultdict(list), [client() for _ in range(CROWD)]
    for connection in connections if connected else ():
        await connection.connect()

    async def caller(number, connection):
        await asyncio.sleep(RUSH * number / CROWD)
        rang, dialogue = time.perf_counter(), None
        if not connected:
            await connection.connect()
        try:
            dialogue = await connection.start(number)
        except Refused as refusal:
            counts[f"not let in ({refusal})"] += 1
        waits["start"].append(time.perf_counter() - rang)
        if dialogue:
            for turn, act in enumerate(script(number), 1):
                sent = time.perf_counter()
                while not await said(connection, dialogue, turn, act):
                    await asyncio.sleep(1)
                waits["turn"].append(time.perf_counter() - sent)
            await connection.end(dialogue)
            counts["finished"] += 1
        await connection.close()

    async def said(connection, *turn):
        try:
            return await connection.say(*turn)
        except Refused:
            counts["turns sent again"] += 1

    await asyncio.gather(*map(caller, count(), connections))
    return counts, waits


def soak():
    """A million turns. It takes about ten minutes."""
    with scratch() as home:
        with serve(home / "data") as system:
            turns = 0
            while turns < 1_000_000:
                turns += (run := load(system.client(), 64, seconds=30)).turns
                report(f"After {turns:,} turns", f"{memory(system.pid).own:.0f} MB own, {run}")
        report("The data folder", f"{(home / 'data/codriver.db').stat().st_size / 1e6:,.0f} MB")
        with serve(home / "data") as system:
            report("serve, restart", f"{system.start_seconds:.1f} s")
