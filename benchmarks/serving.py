"""Live turns beside Rasa and a bare relay: `serve`, and the services on Kafka."""

from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from operator import attrgetter

import psutil

from benchmarks import peers
from benchmarks.calls import Grpc, Http, Rasa, Typed, load
from benchmarks.reporting import ROUNDS, compare, report
from benchmarks.systems import TOKEN, memory, progress, rest, scratch, serve
from codriver.settings import Settings
from stack.servers import Kafka, Redis
from stack.services import Services

RATE, TAIL = attrgetter("rate"), attrgetter("tail")
WARM_UP = 5


def on_one_machine():
    with scratch() as home, peers.rasa(home) as rasa, serve(home / "data") as system:
        theirs = partial(Rasa, rasa.address)
        rest(system.pid)
        load(theirs, 1, WARM_UP)
        report("HTTP, 1 at once, a new system's first seconds", load(system.client(), 1, WARM_UP))
        for callers in (1, 64):
            before = progress(system.listening.grpc)
            learning, paused, peer = zip(
                *(_round(system, theirs, callers) for _ in range(ROUNDS)), strict=True
            )
            after = progress(system.listening.grpc)
            title = f"HTTP, {callers} at once"
            compare(f"{title}, against Rasa", [*zip(learning, peer, strict=True)], RATE)
            compare(f"{title}, p99 against paused", [*zip(learning, paused, strict=True)], TAIL)
            report("    versions published", after.version - before.version)
            report(
                "    turns with no update", f"{sum(run.skipped for run in learning) / ROUNDS:.0%}"
            )
        for callers in (1, 64):
            report(f"HTTP with text, {callers} at once", load(system.client(Typed), callers))
            report(f"gRPC, {callers} at once", load(system.client(Grpc, "grpc"), callers))


def _round(system, theirs, callers):
    """The learner finishes what it owes in between, so that it slows no other run."""
    learning = _learning(system.listening.grpc, system.client(), callers)
    system.pause_learning(True)
    rest(system.pid)
    paused, peer = load(system.client(), callers), load(theirs, callers)
    system.pause_learning(False)
    rest(system.pid)
    return learning, paused, peer


def _learning(learner, client, callers, **more):
    """With the share of its turns that the learner had made no update for by its end."""
    before, run, after = progress(learner), load(client, callers, **more), progress(learner)
    behind = [found.updates_owed + found.updates_skipped for found in (before, after)]
    return run._replace(skipped=max(0, behind[1] - behind[0]) / run.turns)


def resident():
    """After the same load, which is enough to fill the replay memory."""
    with scratch() as home, peers.rasa(home) as rasa, serve(home / "data") as system:
        rest(system.pid)
        sizes = []
        for client, pid in (
            (system.client(), system.pid),
            (partial(Rasa, rasa.address), rasa.child.pid),
        ):
            load(client, 64, seconds=20)
            sizes.append(memory(pid).resident)
        compare(f"Resident MB, with torch {version('torch')}, against Rasa", [sizes], show=round)


def on_kafka():
    """Even idle, the stack would slow a peer, so Rasa runs before it and the relay after it."""
    with scratch() as home, ExitStack() as stack:
        with peers.rasa(home) as rasa:
            _, *theirs = (load(partial(Rasa, rasa.address), 64) for _ in range(1 + ROUNDS))
        servers = Kafka(home), Redis(home)
        for server in servers:
            server.start()
            stack.callback(server.stop)
        settings = servers[0].settings | servers[1].settings
        services = Services(home, settings | {"api_token": TOKEN, "teacher_token": TOKEN})
        stack.callback(services.stop)
        services.start()
        services.wait_until_answering()
        [gateway], [learner] = services.named("gateway"), services.named("learner")
        ours = partial(Http, gateway.ports["http"], TOKEN)
        processes = {p.name: psutil.Process(p.child.pid) for p in (*servers, *services.all)}
        [processes["trainer"]] = processes[learner.name].children()
        load(ours, 256, 2 * WARM_UP)

        pairs, spent = [], dict.fromkeys(processes, 0.0)
        for peer in theirs:
            rest(learner.child.pid)
            before = {n: _cpu(p) for n, p in processes.items()}
            pairs.append((_learning(learner.ports["grpc"], ours, 256, seconds=10), peer))
            spent = {n: spent[n] + _cpu(p) - before[n] for n, p in processes.items()}
        turns = sum(run.turns for run, _ in pairs)
        compare("Kafka stack, 256 at once, against Rasa with 64", pairs, RATE)
        report("    turns with no update", f"{sum(run.skipped for run, _ in pairs) / ROUNDS:.0%}")
        report("    CPU ms a turn", {name: round(1e3 * s / turns, 2) for name, s in spent.items()})

        rest(learner.child.pid)
        medians = [load(ours, 1).median for _ in range(ROUNDS)]
        services.stop()
        with peers.bare_relay(Settings(**settings, prefix="relay")) as relay:
            pairs = [(median, relay()) for median in medians]
        compare("Kafka stack, median ms, against a bare relay", pairs, show="{:.2f}".format)


def _cpu(process):
    return sum(process.cpu_times()[:2])
